package service

import (
	"context"
	"errors"
	"time"

	"github.com/planward/planward/internal/store"
)

// Renew extends this node's lease.
func (n *Node) Renew(ctx context.Context) error {
	n.mu.Lock()
	began, first := time.Now(), n.lastRenewal.IsZero()
	n.mu.Unlock()
	err := n.db.RenewLease(ctx, n.Identity, n.Lease, first)

	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil {
		n.inTouchSince, n.twinned = time.Time{}, n.twinned || errors.Is(err, store.ErrTwin)
		return err
	}
	if n.inTouchSince.IsZero() || !n.fresh() {
		n.inTouchSince = time.Now()
	}
	n.lastRenewal, n.twinned = began, false
	return nil
}

// fresh reports whether the lease has a good part of its time left. The caller holds mu.
func (n *Node) fresh() bool { return !n.twinned && time.Since(n.lastRenewal) < n.Lease*3/4 }

func (n *Node) leased() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.fresh()
}

// Leave gives the lease up, unless the node still holds a run.
func (n *Node) Leave(ctx context.Context) error { return n.db.Leave(ctx, n.Identity) }

// mayJudge reports whether this node has been in touch for a whole lease. If it
// has not, the others' silence may have had the same cause as its own.
func (n *Node) mayJudge() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.fresh() && !n.inTouchSince.IsZero() && time.Since(n.inTouchSince) >= n.Lease
}

// Sweep does what no run does for itself. Every node sweeps, and the row locks keep that safe.
func (n *Node) Sweep(ctx context.Context) error {
	return errors.Join(n.db.RescueJobs(ctx, n.mayJudge()), n.expireGates(ctx), n.requeueStranded(ctx), n.endLostRuns(ctx))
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
		// Asked after the query, which may itself have waited through an outage.
		if !n.mayJudge() {
			break
		}
		r, failed := n.changeRun(ctx, l.ID, func(q *store.Queries, r *store.Run) error {
			if r.Fence != l.Fence {
				return nil // its node is back, or another sweep was first
			}
			for _, step := range r.Lose(l.Node, now()) {
				step.LostOn = r.Node.UUID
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
