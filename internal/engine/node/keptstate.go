package node

import (
	"bytes"
	"context"

	"github.com/google/uuid"

	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/plan/statefile"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

func stateKey(t run.Target) store.StateKey {
	if t.Artifact != "" {
		return store.StateKey{Artifact: t.Artifact, ArtifactVersion: t.ArtifactVersion, Workspace: t.WorkspaceName()}
	}
	return store.StateKey{Directory: t.Directory, Workspace: t.WorkspaceName()}
}

// createKeptState makes a kept state, from the file that the repository has if there is one.
func createKeptState(ctx context.Context, q *store.Queries, projectID int64, key store.StateKey, committed []byte) (store.State, error) {
	state, err := q.LockStateByKey(ctx, projectID, key)
	if err != nil || state.Version > 0 || state.LockedBy.Valid || state.PersonLock != nil || len(bytes.TrimSpace(committed)) == 0 {
		return state, err
	}
	committed = statefile.Normalise(committed)
	info, err := statefile.Read(committed)
	if err != nil {
		return state, fault.Invalid("the state file in the repository cannot be the first kept state: %v", err)
	}
	err = q.SaveStateVersion(ctx, &state, store.NewStateVersion(info, store.SourceRepository), committed)
	return state, err
}

// saveKeptState saves what a step has made of its kept state. It declines where
// the step has lost its claim and another version has come since.
func saveKeptState(ctx context.Context, q *store.Queries, r *store.Run, step *run.Step, raw []byte) (saved bool, err error) {
	info, err := statefile.Read(raw)
	if err != nil || step.StateID == 0 {
		return false, nil
	}
	state, err := q.LockState(ctx, r.Place.ProjectID, step.StateID)
	if err != nil {
		return false, err
	}
	self := uuid.NullUUID{UUID: step.ID, Valid: true}
	untouched := !state.LockedBy.Valid && state.PersonLock == nil && (state.Step == self || state.Version == step.StateVersion)
	if state.LockedBy != self && !untouched {
		return false, nil
	}
	// Most often the serial alone shows that it has changed.
	if info.Serial == state.Serial {
		if newest, err := q.FindStateFile(ctx, state.ID, state.Version); err != nil || bytes.Equal(newest, raw) {
			return true, err
		}
	}
	version := store.NewStateVersion(info, store.SourceApply)
	if version.Step = self; step.Kind().Script {
		version.Source = store.SourceScript
	}
	return true, q.SaveStateVersion(ctx, &state, version, raw)
}
