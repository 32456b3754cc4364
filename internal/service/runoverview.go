package service

import (
	"cmp"
	"context"
	"time"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/engine"
)

// RunOverview is a run as one member finds it, all of one moment.
type RunOverview struct {
	*api.Execution
	// Attempts holds every action execution, earlier attempts too, by id.
	Attempts map[string]api.ActionExecution
	// Position is the newest event that this takes in. A stream opened there misses nothing.
	Position int64
	// NoApproval says why the caller cannot approve the waiting gate, and NoRetry why nobody can retry the run.
	NoApproval, NoRetry string
	// Recovered holds the attempts that left a recovered state. Unacknowledged says that no admin has dealt with one of them yet.
	Recovered      []api.ActionExecution
	Unacknowledged bool
}

// FindRunOverview returns a run with what the caller may do to it.
func (s *Service) FindRunOverview(ctx context.Context, c *auth.Caller, at At) (*RunOverview, error) {
	who, err := c.Authorize(auth.ViewProject, at.Scope())
	if err != nil {
		return nil, err
	}
	r, err := s.inRun(ctx, c, at, auth.ViewProject)
	if err != nil {
		return nil, err
	}
	o := &RunOverview{Attempts: map[string]api.ActionExecution{}, Position: r.EventSeq}
	if o.Execution, err = s.liveExecution(ctx, r); err != nil {
		return nil, err
	}
	for _, step := range r.Steps {
		o.Attempts[step.ID.String()] = s.actionExecution(r, step)
		if step.Recovered {
			o.Recovered = append(o.Recovered, o.Attempts[step.ID.String()])
		}
	}
	if len(o.Recovered) > 0 {
		if o.Unacknowledged, err = s.db.HasUnacknowledgedState(ctx, r.ID); err != nil {
			return nil, err
		}
	}
	for _, current := range o.ActionExecutions {
		o.Attempts[current.ActionExecutionID] = current
	}
	if gate := r.Gate(); gate != nil {
		_, refusal := c.Authorize(auth.DecideGates, at.Scope())
		if refusal = cmp.Or(refusal, engine.CheckEnabled(ctx, &s.db.Queries, r), mayApprove(ctx, &s.db.Queries, r, who.Member)); refusal != nil {
			o.NoApproval = Explain(refusal).Message
		} else if !time.Now().Before(*gate.Expires) {
			o.NoApproval = "the time for approval is up: run the pipeline again"
		}
	}
	refusal := r.MayRetry()
	if refusal == nil {
		refusal = engine.CheckMayGoOn(ctx, &s.db.Queries, r)
	}
	if refusal != nil {
		if Explain(refusal).Code != api.CodeConflict {
			return nil, refusal
		}
		o.NoRetry = refusal.Error()
	}
	return o, nil
}
