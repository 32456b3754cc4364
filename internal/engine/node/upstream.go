package node

import (
	"context"
	"errors"

	"github.com/planward/planward/internal/plan/statefile"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

func (s *stepRecorder) FindKeptState(ctx context.Context, directory, workspace string) ([]byte, error) {
	return store.RetryValue(ctx, s.log, func() ([]byte, error) {
		return findKeptFile(ctx, &s.db.Queries, s.run.Place.ProjectID, directory, workspace)
	})
}

// findKeptFile returns nil where no state is kept.
func findKeptFile(ctx context.Context, q *store.Queries, projectID int64, directory, workspace string) ([]byte, error) {
	state, err := q.FindStateByKey(ctx, projectID, store.StateKey{Directory: directory, Workspace: workspace})
	if err != nil {
		return nil, store.IgnoreNotFound(err)
	}
	return q.FindStateFile(ctx, state.ID, state.Version)
}

// checkUpstream refuses a plan that has read an output which has changed since. Plan is nil for a step that applies none.
func checkUpstream(ctx context.Context, q *store.Queries, r *store.Run, plan *run.Step) error {
	if plan == nil {
		return nil
	}
	for _, read := range r.Input.Upstream[plan.ID] {
		var now map[string]string
		if read.Kept {
			file, err := findKeptFile(ctx, q, r.Place.ProjectID, read.Directory, read.Workspace)
			if err != nil {
				return err
			}
			outputs, _ := statefile.ReadOutputs(file) // Those that can no longer be read have changed.
			now = outputs.Digests()
		} else {
			var err error
			if now, err = q.FindOutputDigests(ctx, r.Place, read, plan); errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
		}
		if err := read.CheckFresh(now); err != nil {
			return err
		}
	}
	return nil
}
