package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/engine"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/store"
)

var operations = map[api.Operation]struct {
	needs   auth.Permission
	audited string
}{
	api.OperationApprove:     {auth.DecideGates, "EXECUTION_APPROVED"},
	api.OperationReject:      {auth.DecideGates, "EXECUTION_REJECTED"},
	api.OperationCancel:      {auth.OperateRuns, "EXECUTION_CANCELLED"},
	api.OperationRetry:       {auth.OperateRuns, "EXECUTION_RETRIED"},
	api.OperationAcknowledge: {auth.AcknowledgeRuns, "EXECUTION_ACKNOWLEDGED"},
}

// Operate approves, rejects, cancels, retries or acknowledges a run.
func (s *Service) Operate(ctx context.Context, c *auth.Caller, at At, req api.OperationRequest) (*api.Execution, error) {
	if _, err := c.Authorize(auth.OperateRuns, at.Scope()); err != nil {
		return nil, err
	}
	req.Operation = api.Operation(strings.ToUpper(string(req.Operation)))
	op, ok := operations[req.Operation]
	if !ok {
		return nil, fault.Invalid("operation is %q: use APPLY, REJECT, CANCEL, RETRY or ACKNOWLEDGE", req.Operation)
	}
	who, err := c.Authorize(op.needs, at.Scope())
	if err != nil {
		return nil, err
	}
	if err := checkComment("comment", req.Comment); err != nil {
		return nil, err
	}
	r, err := s.engine.ChangeRun(ctx, at.RunID, func(q *store.Queries, r *store.Run) error {
		if !at.liesIn(r.Place) {
			return noRun(at)
		}
		if err := operate(ctx, q, r, who.Member, req); err != nil {
			return err
		}
		return audit(ctx, q, who, op.audited, link.Run(r), req.Comment)
	})
	if errors.Is(err, store.ErrNotFound) {
		err = noRun(at)
	}
	if err != nil {
		return nil, err
	}
	return s.liveExecution(ctx, r)
}

func operate(ctx context.Context, q *store.Queries, r *store.Run, member store.Member, req api.OperationRequest) error {
	by := api.Decision{Member: member.Person(), Date: store.Now(), Comment: req.Comment}
	switch req.Operation {
	case api.OperationApprove:
		if err := engine.CheckEnabled(ctx, q, r); err != nil {
			return err
		}
		return approve(ctx, q, r, member, req)
	case api.OperationReject:
		return r.Reject(req.ActionExecutionID, by)
	case api.OperationCancel:
		return r.Cancel(by)
	case api.OperationRetry:
		if err := cmp.Or(r.MayRetry(), engine.CheckMayGoOn(ctx, q, r)); err != nil {
			return err
		}
		return r.Retry(by.Member, r.HasSnapshot)
	case api.OperationAcknowledge:
		steps, err := r.Acknowledge()
		for i := 0; err == nil && i < len(steps); i++ {
			err = q.ReleaseState(ctx, steps[i].ID)
		}
		if err != nil {
			return err
		}
		return q.AcknowledgeRecoveredStates(ctx, r.ID)
	}
	return fmt.Errorf("operation %s is listed, but nothing carries it out", req.Operation)
}
