package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/planward/planward/internal/executor"
	"github.com/planward/planward/internal/plan/diff"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

const (
	lateWithoutRecord = "The node came back and has no record of this action, so it is not running, and its result is unconfirmed. " +
		"Check the resources, and run the pipeline again."
	lateAfterNewerState = "The node came back with this result after a newer state had been made, which stays and lacks what this apply did. " +
		"Have an admin download the recovered state, and import or remove what only that one holds."
)

// cleanUpLeftovers removes the folder of a run that this node does not hold.
// The result of an Apply that was given up for lost is handed in first.
func (n *Node) cleanUpLeftovers(ctx context.Context, runID int64) error {
	folder := n.cfg.Executor.Folder(runID)
	if !folder.Exists() {
		return nil
	}
	r, err := n.findRun(ctx, runID)
	if err != nil || n.holds(r) {
		return err
	}
	var awaited []*run.Step
	if r != nil {
		awaited = slices.DeleteFunc(r.Current(), func(s *run.Step) bool { return !n.isLostHere(s) })
	}
	started := folder.Unrecorded()
	for _, id := range started {
		if !slices.ContainsFunc(awaited, func(s *run.Step) bool { return s.ID == id }) {
			if err := folder.Stop(id); err != nil {
				return err
			}
		}
	}

	watching, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { n.stopUnwanted(watching, folder, runID, started) })
	for i := 0; err == nil && i < len(awaited); i++ {
		if lost := awaited[i]; slices.Contains(started, lost.ID) {
			err = n.handInStarted(ctx, folder, r, lost)
		} else {
			err = n.handInWithoutRecord(ctx, r, lost)
		}
	}
	cancel()
	watcher.Wait()
	if err != nil {
		return fmt.Errorf("hand in a lost result: %w", err)
	}
	return folder.Discard(ctx)
}

// owesResult reports whether this node has yet to hand in a lost result of the run. It must not take the run before, since that would delete the folder.
func (n *Node) owesResult(r *store.Run) bool {
	return slices.ContainsFunc(r.Current(), n.isLostHere) && n.cfg.Executor.Folder(r.ID).Exists()
}

func (n *Node) isLostHere(s *run.Step) bool { return s.Lost && s.LostOn == n.cfg.Identity.ID }

// stopUnwanted interrupts a lost Apply when it is cancelled, when the node shuts
// down, or when it is acknowledged, since from then on others may start beside it.
func (n *Node) stopUnwanted(ctx context.Context, folder *executor.Folder, runID int64, ids []uuid.UUID) {
	watch := n.cfg.Hub.Watch(runID)
	defer watch.Close()
	for stopping := n.stopping; ; {
		changed := watch.StatusChanged()
		r, err := n.db.FindRun(ctx, runID) // after an outage the watch wakes
		for _, id := range ids {
			unwanted := stopping == nil
			if err == nil && r.Step(id) != nil {
				unwanted = unwanted || !r.Step(id).Blocking || r.Step(id).Terminator != nil
			}
			if !unwanted {
				continue
			}
			if err := folder.Stop(id); err != nil {
				n.log.Error("cannot stop an action", "run", runID, "action_execution", id, "error", err)
			}
		}
		select {
		case <-changed:
		case <-stopping:
			stopping = nil
		case <-ctx.Done():
			return
		}
	}
}

// handInStarted hands in the result of a lost Apply or, if that keeps failing, its state as a recovered one.
func (n *Node) handInStarted(ctx context.Context, folder *executor.Folder, r *store.Run, lost *run.Step) error {
	log := n.log.With("run", r.ID, "action_execution", lost.ID)
	gaveUp, err := tryAFewTimes(ctx, log, func() error { return n.followLost(ctx, folder, r, lost) })
	if gaveUp {
		var state []byte
		if state, err = folder.Salvage(ctx, context.Background(), lost.ID); err == nil {
			err = n.handInUnconfirmed(ctx, r, lost, unrecordedOutcome(ctx, &n.db.Queries, log, r.ID, lost, state))
		}
	}
	if err != nil {
		return err
	}
	return folder.Forget(lost.ID)
}

// followLost waits for the end of an Apply that was given up for lost, and hands its result in.
func (n *Node) followLost(ctx context.Context, folder *executor.Folder, r *store.Run, lost *run.Step) error {
	fromPlan, err := findPlanRecord(ctx, n.db, n.log, r, lost)
	if err != nil {
		return err
	}
	ended, log, err := folder.AwaitLostStep(ctx, executor.Task{Run: r.Run, Step: lost, Earlier: fromPlan.earlier})
	if err == nil {
		err = ensureDiff(ctx, n.db, n.log, r.ID, lost, &ended)
	}
	if err != nil {
		return err
	}
	o, err := newOutcome(lost, fromPlan, ended)
	if err != nil {
		return err
	}
	doc := ended.Diff
	restsOnState := ended.State != nil && doc != nil && doc.Counts.Applied != nil && *doc.Counts.Applied > 0
	if err := n.handIn(ctx, r, lost, o, log, restsOnState); !errors.Is(err, errNewerState) {
		return err
	}
	diff.Disown(doc, lateAfterNewerState)
	ended.Result.Failed, ended.Result.Unconfirmed, ended.Result.Error = true, true, lateAfterNewerState
	if o, err = newOutcome(lost, fromPlan, ended); err != nil {
		return err
	}
	return n.handIn(ctx, r, lost, o, log, false)
}

func (n *Node) handInWithoutRecord(ctx context.Context, r *store.Run, lost *run.Step) error {
	o, err := store.RetryValue(ctx, n.log, func() (outcome, error) { return unconfirmedOutcome(ctx, &n.db.Queries, r.ID, lost, lateWithoutRecord) })
	if err != nil {
		n.log.Error("cannot list the resources of an unconfirmed apply", "action_execution", lost.ID, "error", err)
		o.diff, o.result.Summary = nil, nil
	}
	return n.handInUnconfirmed(ctx, r, lost, o)
}

// handInUnconfirmed is handIn for an outcome that can do without its diff, which may be what cannot be stored.
func (n *Node) handInUnconfirmed(ctx context.Context, r *store.Run, lost *run.Step, o outcome) error {
	err := n.handIn(ctx, r, lost, o, nil, false)
	if err == nil || ctx.Err() != nil {
		return err
	}
	n.log.Error("cannot store the resources of an unconfirmed apply", "action_execution", lost.ID, "error", err)
	o.diff, o.result.Summary = nil, nil
	return n.handIn(ctx, r, lost, o, nil, false)
}

var errNewerState = errors.New("a newer state has been made")

// handIn stores the outcome of a lost Apply as a new attempt, with that log. If the outcome
// rests on its state and that can no longer be saved, it stores nothing and returns errNewerState.
func (n *Node) handIn(ctx context.Context, r *store.Run, lost *run.Step, o outcome, log []string, restsOnState bool) error {
	n.log.Info("handing in the result of an apply that was given up for lost", "run", r.ID, "action_execution", lost.ID)
	write := func(q *store.Queries) error {
		// The rows are written before the run is locked, so that nobody waits for them.
		o, attempt := o, uuid.Must(uuid.NewV7())
		if err := q.ReserveStep(ctx, r.ID, attempt); err != nil {
			return err
		}
		if err := q.DeleteChanges(ctx, lost.ID); err != nil {
			return err
		}
		if err := o.saveDiff(ctx, q, r, attempt); err != nil {
			return err
		}
		_, err := n.engine.ChangeRunIn(ctx, q, r.ID, func(q *store.Queries, r *store.Run) error {
			lost := r.Step(lost.ID)
			if lost.Superseded {
				return errOvertaken // an earlier try committed after all
			}
			if saved, err := o.saveState(ctx, q, r, lost); err != nil {
				return err
			} else if restsOnState && !saved {
				return errNewerState
			}
			if r.HandIn(lost.ID, attempt, o.result, store.Now()) == nil {
				return errOvertaken
			}
			// The stream announces the attempt before its log.
			if err := q.SaveRun(ctx, r); err != nil {
				return err
			}
			if len(log) > 0 {
				if err := q.AppendLog(ctx, store.Hold{RunID: r.ID, Fence: r.Fence}, attempt, 0, log); err != nil {
					return err
				}
			}
			return o.saveRest(ctx, q, r, attempt)
		})
		return err
	}
	if err := store.Retry(ctx, n.log, func() error { return n.db.InTx(ctx, write) }); !errors.Is(err, errOvertaken) {
		return err
	}
	return nil
}
