package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

// MaxWait bounds how long FindRun waits.
const MaxWait = 5 * time.Minute

func noRun(at At) error {
	return notFound("execution %d does not exist in pipeline %d", at.RunID, at.PipelineID)
}

// inRun authorizes the caller and finds the run.
func (s *Service) inRun(ctx context.Context, c *Caller, at At, role api.Role) (*store.Run, error) {
	if _, err := c.as(at.Domain, role); err != nil {
		return nil, err
	}
	r, err := s.db.FindRun(ctx, at.RunID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !at.holds(r.Place) {
		return nil, noRun(at)
	}
	return r, err
}

// FindRun answers at once or, given time to wait, as soon as the run has ended or waits for a person.
func (s *Service) FindRun(ctx context.Context, c *Caller, at At, wait time.Duration) (*api.Execution, error) {
	watch := s.hub.watch(at.RunID)
	defer watch.close()
	timeout := time.NewTimer(min(wait, MaxWait))
	defer timeout.Stop()
	for over := wait <= 0; ; {
		changed := watch.interruption()
		r, err := s.inRun(ctx, c, at, api.RoleViewer)
		if err != nil {
			return nil, err
		}
		if over || r.Resting() {
			return s.liveExecution(ctx, r)
		}
		select {
		case <-changed:
		case <-timeout.C:
			over = true
		case <-s.hub.closed:
			over = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Service) FindRuns(ctx context.Context, c *Caller, at At, o api.PageOptions) (*api.ExecutionList, error) {
	if _, err := c.as(at.Domain, api.RoleViewer); err != nil {
		return nil, err
	}
	place, err := s.db.FindPlace(ctx, at.PipelineID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !at.holds(place) {
		err = noPipeline(at)
	}
	if err != nil {
		return nil, err
	}
	w := window(o)
	runs, total, err := s.db.FindRuns(ctx, at.PipelineID, w)
	if err != nil {
		return nil, err
	}
	executions, err := s.liveExecutions(ctx, runs)
	return &api.ExecutionList{Links: s.linksBelow(pipelinePath(place), "/executions"), Page: pageOf(w, len(runs), total), Executions: executions}, err
}

// FindRunsToApprove lists the workspace's runs whose gate the caller may approve now.
func (s *Service) FindRunsToApprove(ctx context.Context, c *Caller, at At) ([]api.Execution, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil || !c.Can(at.Domain, api.RoleApprover) {
		return nil, err
	}
	runs, err := s.db.FindWaitingRuns(ctx, g.Workspace.ID, maxPageSize)
	var mine []api.Execution
	for _, r := range runs {
		if r.MayApprove(r.Gate(), g.Member.Person()) == nil {
			mine = append(mine, *s.execution(r))
		}
	}
	return mine, err
}

func (s *Service) liveExecutions(ctx context.Context, runs []*store.Run) ([]api.Execution, error) {
	executions := make([]api.Execution, len(runs))
	for i, r := range runs {
		e, err := s.liveExecution(ctx, r)
		if err != nil {
			return nil, err
		}
		executions[i] = *e
	}
	return executions, nil
}

// liveExecution adds what the run's own rows do not hold: its place in the queue, and its Applies' progress.
func (s *Service) liveExecution(ctx context.Context, r *store.Run) (*api.Execution, error) {
	e := s.execution(r)
	if r.Status == api.StatusEnqueued {
		first, ok, err := turn(ctx, &s.db.Queries, r)
		if err != nil {
			return nil, err
		}
		e.WaitingFor = "a free worker"
		if ok && first.ID != r.ID {
			e.WaitingFor = fmt.Sprintf("run %d of this pipeline, which is %s", first.ID, first.Status)
		}
	}
	for i, step := range r.Current() {
		if !step.Active() {
			continue
		}
		if step.WaitingFor != "" {
			e.WaitingFor = step.WaitingFor
		}
		if step.Action.Type == api.ActionApply && step.Launched {
			var err error
			if e.ActionExecutions[i].Progress, err = s.db.FindPercent(ctx, r.ID, step.ID); err != nil {
				return nil, err
			}
		}
	}
	return e, nil
}

func (s *Service) pipelineRef(r *store.Run) api.PipelineRef {
	return api.PipelineRef{Links: s.links(pipelinePath(r.Place)), ID: r.PipelineID, Name: r.PipelineName}
}

func (s *Service) execution(r *store.Run) *api.Execution {
	e := &api.Execution{
		Links: s.links(runPath(r.Place, r.ID)), ID: r.ID, Status: r.Status,
		CreateDate: r.Created, StartDate: r.Started, FinishDate: r.Finished,
		TriggeredOn: r.Trigger, Creator: r.Creator, Comment: r.Comment, PullRequest: r.PullRequest,
		ToRevision: r.Commit, ErrorMessage: r.Error,
		Project: api.NameRef{Name: r.Place.Project}, Pipeline: s.pipelineRef(r),
		ActionExecutions: each(r.Current(), func(step *run.Step) api.ActionExecution { return s.actionExecution(r, step) }),
	}
	if r.Commit == nil && r.Requested != "" {
		e.ToRevision = &api.Revision{Revision: r.Requested}
	}
	if name := r.Branch(); name != "" {
		e.Branch = &api.NameRef{Name: name}
	}
	if name := r.Tag(); name != "" {
		e.Tag = &api.NameRef{Name: name}
	}
	return e
}

func (s *Service) actionExecution(r *store.Run, step *run.Step) api.ActionExecution {
	a := api.ActionExecution{
		Links: s.links(stepPath(r, step.ID)), ActionExecutionID: step.ID.String(), Action: step.Action,
		Status: step.Status, WaitingFor: step.WaitingFor, StartDate: step.Started, FinishDate: step.Finished,
		ErrorMessage: step.Error, SkipReason: step.SkipReason, ExitCode: step.ExitCode,
		Attempt: len(step.Previous) + 1, PreviousAttempts: each(step.Previous, uuid.UUID.String), Loop: step.Loop,
		Description: step.Description, WorkingDirectory: step.Target.Directory, TFWorkspace: step.Target.Workspace,
		Plans: each(step.Covers, uuid.UUID.String), RequiredApprovals: step.Required, Approvals: step.Approvals, ExpiryDate: step.Expires,
		Unconfirmed: step.Unconfirmed, Blocking: step.Blocking,
		OutputtedVariables: append([]api.KeyValue{}, step.Exported...),
	}
	if step.Finished != nil {
		a.Progress = 100
	}
	if step.Plan != uuid.Nil {
		a.Plans = []string{step.Plan.String()}
	}
	if n := len(step.Approvals); n > 0 && step.Status == api.StatusSuccessful {
		a.ApproverID, a.ApprovalDate = &step.Approvals[n-1].Member.ID, &step.Approvals[n-1].Date
	}
	if by := step.Terminator; by != nil {
		a.TerminatorID, a.TerminationDate, a.TerminationComment = &by.Member.ID, &by.Date, by.Comment
	}
	if step.Recovered {
		a.RecoveredStateURL = a.URL + "/recovered_state"
	}
	if sum := step.Summary; sum != nil {
		a.Counts, a.Summary, a.Risk, a.DriftCount = &sum.Counts, sum.Text, sum.Risk, len(sum.Drifted)
	}
	return a
}
