package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planward/planward/internal/action"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
	"github.com/planward/planward/internal/workdir"
)

// Renew extends this node's lease.
func (n *Node) Renew(ctx context.Context) error {
	began := time.Now()
	if err := n.db.RenewLease(ctx, n.Identity, n.Lease); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.lastRenewal) > n.Lease*3/4 {
		n.inTouchSince = time.Now()
	}
	n.lastRenewal = began
	return nil
}

// Leave gives the lease up, unless the node still holds a run.
func (n *Node) Leave(ctx context.Context) error { return n.db.Leave(ctx, n.Identity) }

// mayJudge reports whether this node has been in touch for a whole lease. If it
// has not, the others' silence may have had the same cause as its own.
func (n *Node) mayJudge() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return time.Since(n.inTouchSince) >= n.Lease && time.Since(n.lastRenewal) < n.Lease*3/4
}

// Sweep does what no run does for itself. Every node sweeps, and the row locks keep that safe.
func (n *Node) Sweep(ctx context.Context) error {
	judge := n.mayJudge()
	errs := []error{n.db.RescueJobs(ctx, judge), n.expireGates(ctx), n.requeueStranded(ctx)}
	if judge {
		errs = append(errs, n.endLostRuns(ctx))
	}
	return errors.Join(errs...)
}

// Prune removes what has outlived its retention.
func (n *Node) Prune(ctx context.Context) error { return n.db.Prune(ctx, n.Retention) }

func (n *Node) expireGates(ctx context.Context) error {
	ids, err := n.db.FindExpiredRuns(ctx, now())
	for _, id := range ids {
		_, failed := n.changeRun(ctx, id, func(_ *store.Queries, r *store.Run) error {
			r.Expire(now())
			return nil
		})
		err = errors.Join(err, failed)
	}
	return err
}

func (n *Node) requeueStranded(ctx context.Context) error {
	ids, err := n.db.FindStrandedRuns(ctx)
	for _, id := range ids {
		err = errors.Join(err, n.db.Enqueue(ctx, store.AdvanceRun{RunID: id}))
	}
	return err
}

func (n *Node) endLostRuns(ctx context.Context) error {
	lostRuns, err := n.db.FindLostRuns(ctx, n.Lease)
	for _, l := range lostRuns {
		r, failed := n.changeRun(ctx, l.ID, func(q *store.Queries, r *store.Run) error {
			if r.Fence != l.Fence {
				return nil // its node is back, or another sweep was first
			}
			for _, step := range r.Lose(l.Node, now()) {
				doc, summary, err := abandon(ctx, q, r.ID, step)
				if err != nil {
					return err
				}
				r.Summarized(step, summary)
				if err := q.SaveDiff(ctx, r.Place.ProjectID, step.ID, doc, now()); err != nil {
					return err
				}
			}
			return nil
		})
		if err = errors.Join(err, failed); failed == nil && r.Status != r.Was {
			n.metrics.lostLeases.Inc()
			n.log.Warn("ended a run whose node is lost", "run", l.ID, "node", l.Node)
		}
	}
	return err
}

// settle clears away the folder of a run that this node does not hold. An Apply
// that was given up for lost runs to its end first, and its result is handed in.
func (n *Node) settle(ctx context.Context, runID int64) error {
	dir := workdir.Open(n.DataDir, runID)
	if !dir.Exists() {
		return nil
	}
	r, err := n.findRun(ctx, runID)
	if err != nil || n.holds(r) {
		return err
	}
	for _, id := range n.Runner.Unrecorded(runID) {
		var step *run.Step
		if r != nil {
			step = r.Step(id)
		}
		if step != nil && step.Lost && !step.Superseded {
			err = n.handIn(ctx, r, step)
		} else if err = n.Runner.Stop(runID, id); err == nil {
			_, err = n.Runner.Follow(ctx, runID, id, action.Observer{})
		}
		if err != nil {
			return err
		}
		if err := n.Runner.Forget(runID, id); err != nil {
			return err
		}
	}
	return dir.Remove()
}

func (n *Node) handIn(ctx context.Context, r *store.Run, lost *run.Step) error {
	past, err := n.recall(ctx, r, lost)
	if err != nil {
		return err
	}
	var lines []string
	observer := action.Observer{Earlier: past.earlier, Log: func(more []string) { lines = append(lines, more...) }}
	result, err := n.Runner.Follow(ctx, r.ID, lost.ID, observer)
	if err != nil {
		return err
	}
	n.log.Info("handing in the result of an apply that was given up for lost", "run", r.ID, "action_execution", lost.ID)

	return n.persist(ctx, func() error {
		_, err := n.changeRun(ctx, r.ID, func(q *store.Queries, r *store.Run) error {
			lost := r.Step(lost.ID)
			o := n.judge(r, lost, past, result)
			if o.err != nil {
				return o.err
			}
			step := r.HandIn(lost.ID, o.result, now())
			if step == nil {
				return nil // an earlier try committed after all
			}
			// The new attempt's row must exist before anything can refer to it.
			if err := firstError(q.SaveRun(ctx, r), q.DeleteChanges(ctx, lost.ID)); err != nil {
				return err
			}
			saved, err := o.save(ctx, q, r, lost, step.ID)
			step.Recovered = saved.Recovered
			offset := 0
			for batch := range slices.Chunk(lines, maxLogLines) {
				err = firstError(err, q.AppendLog(ctx, store.Hold{RunID: r.ID, Fence: r.Fence}, step.ID, offset, batch))
				offset += len(batch)
			}
			return err
		})
		return err
	})
}
