package service

import (
	"context"

	"github.com/google/uuid"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/store"
)

// changeRun is the one way in which a run changes: lock it, let fn call the
// state machine, save it, and do what follows from its new status.
func (s *Service) changeRun(ctx context.Context, id int64, fn func(*store.Queries, *store.Run) error) (r *store.Run, err error) {
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		r, err = s.changeRunIn(ctx, q, id, fn)
		return err
	})
	if err == nil && r.Status != r.Was && r.Status.Ended() {
		s.metrics.runEnded(r.Run)
	}
	return r, err
}

func (s *Service) changeRunIn(ctx context.Context, q *store.Queries, id int64, fn func(*store.Queries, *store.Run) error) (*store.Run, error) {
	r, err := q.LockRun(ctx, id)
	if err != nil {
		return nil, err
	}
	before := knownOf(r)
	if err := fn(q, r); err != nil {
		return nil, err
	}
	if r.Node.Valid && (r.Resting() || r.Status == api.StatusEnqueued) {
		r.Node, r.Fence = uuid.NullUUID{}, r.Fence+1
	}
	if err := q.SaveRun(ctx, r); err != nil {
		return nil, err
	}
	return r, s.afterChange(ctx, q, r, before)
}

// afterChange runs in the transaction that created the run or changed it.
func (s *Service) afterChange(ctx context.Context, q *store.Queries, r *store.Run, before known) error {
	if err := s.announce(ctx, q, r, before); err != nil || r.Status == r.Was {
		return err
	}
	if err := queueReports(ctx, q, r); err != nil {
		return err
	}
	if r.HasSnapshot && r.Status.Ended() && r.MayRetry() != nil && !lost(r) {
		if err := q.DeleteSnapshot(ctx, r.ID); err != nil {
			return err
		}
	}
	return dispatch(ctx, q, r)
}

// lost reports whether a node may yet hand in a result, after which a retry needs the snapshot.
func lost(r *store.Run) bool {
	for _, step := range r.Current() {
		if step.Lost {
			return true
		}
	}
	return false
}

// dispatch makes a job for the run whose turn it has become.
func dispatch(ctx context.Context, q *store.Queries, r *store.Run) error {
	if r.Status != api.StatusEnqueued && !r.Status.Ended() {
		return nil
	}
	next, ok, err := turn(ctx, q, r)
	if err != nil || !ok || next.Status != api.StatusEnqueued || next.ID != r.ID && !r.Status.Ended() {
		return err
	}
	return q.Enqueue(ctx, store.AdvanceRun{RunID: next.ID})
}

// turn returns the run that has the turn in r's queue. A pull request run is a queue of its own.
func turn(ctx context.Context, q *store.Queries, r *store.Run) (store.Queued, bool, error) {
	if r.Trigger == api.TriggerPullRequest {
		return store.Queued{ID: r.ID, Status: r.Status}, true, nil
	}
	return q.FindTurn(ctx, r.PipelineID)
}
