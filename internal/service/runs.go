package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

// StartRun queues a run. A second request with the same non-empty key gives the first one's run.
func (s *Service) StartRun(ctx context.Context, c *auth.Caller, at At, req api.ExecutionRequest, key string) (*api.Execution, error) {
	var r *store.Run
	err := s.db.InTx(ctx, func(q *store.Queries) error {
		who, p, err := inPipeline(ctx, c, at, auth.OperateRuns, q.LockPipeline)
		if err == nil {
			r, err = s.startRequested(ctx, q, p, api.TriggerClick, who.Member, req, key)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.liveExecution(ctx, r)
}

// TriggerRun is StartRun for a trigger token.
func (s *Service) TriggerRun(ctx context.Context, t *auth.Trigger, req api.ExecutionRequest, key string) (*api.Execution, error) {
	var r *store.Run
	err := s.db.InTx(ctx, func(q *store.Queries) error {
		p, err := q.LockPipeline(ctx, t.PipelineID)
		if err == nil {
			r, err = s.startRequested(ctx, q, p, api.TriggerWebhook, t.Member, req, key)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.liveExecution(ctx, r)
}

// startRequested queues the run that a client asks for, in a locked pipeline.
func (s *Service) startRequested(ctx context.Context, q *store.Queries, p *store.Pipeline, trigger api.Trigger, by store.Member, req api.ExecutionRequest, key string) (*store.Run, error) {
	key, badKey := requestKey(trigger, key)
	start, err := runRequest(trigger, by, req)
	if err := cmp.Or(badKey, err); err != nil {
		return nil, err
	}
	return s.engine.StartRun(ctx, q, p, start, key)
}

func runRequest(trigger api.Trigger, by store.Member, req api.ExecutionRequest) (start run.Request, err error) {
	start = run.Request{Trigger: trigger, Creator: new(by.Person()), Comment: req.Comment, Variables: req.Variables, Force: req.Force}
	if req.ToRevision != nil && req.ToRevision.Revision != "HEAD" {
		start.Revision = strings.TrimSpace(req.ToRevision.Revision)
	}
	start.Ref, err = requestedRef(req)
	return start, cmp.Or(checkComment("comment", req.Comment), err)
}

// requestKey keeps a client's Idempotency-Key apart from the keys of other triggers.
// Otherwise a guessed key would show a member's run to a trigger token.
func requestKey(trigger api.Trigger, key string) (string, error) {
	if key == "" {
		return "", nil
	}
	prefix := "request "
	if trigger == api.TriggerWebhook {
		prefix = "trigger request "
	}
	return prefix + key, checkName("Idempotency-Key", key)
}

// requestedRef returns the full ref that a request names, or "" if it names none.
func requestedRef(req api.ExecutionRequest) (string, error) {
	branch, tag := req.Branch != nil && req.Branch.Name != "", req.Tag != nil && req.Tag.Name != ""
	switch {
	case branch && tag:
		return "", fault.Invalid("give a branch or a tag, not both")
	case branch:
		return "refs/heads/" + strings.TrimPrefix(req.Branch.Name, "refs/heads/"), nil
	case tag:
		return "refs/tags/" + strings.TrimPrefix(req.Tag.Name, "refs/tags/"), nil
	default:
		return "", nil
	}
}
