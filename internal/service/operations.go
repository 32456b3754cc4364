package service

import (
	"context"
	"errors"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/store"
)

var operations = map[api.Operation]struct {
	role    api.Role
	audited string
}{
	api.OperationApprove:     {api.RoleApprover, "EXECUTION_APPROVED"},
	api.OperationReject:      {api.RoleApprover, "EXECUTION_REJECTED"},
	api.OperationCancel:      {api.RoleRunner, "EXECUTION_CANCELLED"},
	api.OperationRetry:       {api.RoleRunner, "EXECUTION_RETRIED"},
	api.OperationAcknowledge: {api.RoleAdmin, "EXECUTION_ACKNOWLEDGED"},
}

// Operate approves, rejects, cancels, retries or acknowledges a run.
func (s *Service) Operate(ctx context.Context, c *Caller, at At, req api.OperationRequest) (*api.Execution, error) {
	if _, err := c.as(at.Domain, api.RoleRunner); err != nil {
		return nil, err
	}
	req.Operation = api.Operation(strings.ToUpper(string(req.Operation)))
	op, ok := operations[req.Operation]
	if !ok {
		return nil, invalid("operation is %q: use APPLY, REJECT, CANCEL, RETRY or ACKNOWLEDGE", req.Operation)
	}
	g, err := c.as(at.Domain, op.role)
	if err != nil {
		return nil, err
	}
	if err := checkComment("comment", req.Comment); err != nil {
		return nil, err
	}
	r, err := s.changeRun(ctx, at.RunID, func(q *store.Queries, r *store.Run) error {
		if !at.holds(r.Place) {
			return noRun(at)
		}
		if err := operate(ctx, q, r, req, api.Decision{Member: g.Member.Person(), Date: now(), Comment: req.Comment}); err != nil {
			return err
		}
		return audit(ctx, q, g, op.audited, runPath(r.Place, r.ID), req.Comment)
	})
	if errors.Is(err, store.ErrNotFound) {
		err = noRun(at)
	}
	if err != nil {
		return nil, err
	}
	return s.liveExecution(ctx, r)
}

func operate(ctx context.Context, q *store.Queries, r *store.Run, req api.OperationRequest, by api.Decision) error {
	switch req.Operation {
	case api.OperationApprove:
		return r.Approve(req.ActionExecutionID, by)
	case api.OperationReject:
		return r.Reject(req.ActionExecutionID, by)
	case api.OperationCancel:
		return r.Cancel(by)
	case api.OperationRetry:
		if err := firstError(r.MayRetry(), checkNotOvertaken(ctx, q, r)); err != nil {
			return err
		}
		return r.Retry(by.Member, r.HasSnapshot)
	default:
		steps, err := r.Acknowledge()
		for i := 0; err == nil && i < len(steps); i++ {
			err = q.ReleaseState(ctx, steps[i].ID)
		}
		return err
	}
}

// checkNotOvertaken keeps old code off new state, which it would roll back.
func checkNotOvertaken(ctx context.Context, q *store.Queries, r *store.Run) error {
	newest, err := q.FindLastApplyRun(ctx, r.PipelineID)
	if err == nil && newest > r.ID && r.PullRequest == nil {
		return conflict("run %d of this pipeline has applied since, and this older one would undo that: run the pipeline again", newest)
	}
	return err
}
