// Package worker does a node's background work: it takes River's jobs, renews
// the lease, starts scheduled runs, sweeps and prunes.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/planward/planward/internal/service"
	"github.com/planward/planward/internal/store"
)

const (
	maxSweepEvery = 2 * time.Second
	scheduleEvery = time.Second
	pruneEvery    = time.Hour
	// pollEvery only backs up River's notifications.
	pollEvery = time.Second
)

// Config says how much work a node takes.
type Config struct {
	// Workers is how many runs it advances at once. With 0 it takes none, and sends no report or webhook.
	Workers int
	// DrainTimeout is how long running actions may go on after Stop, and StopGrace how long they then have to stop.
	DrainTimeout, StopGrace time.Duration
	Log                     *slog.Logger
}

// Worker is a node at work.
type Worker struct {
	cfg    Config
	node   *service.Node
	jobs   *river.Client[pgx.Tx] // nil without workers
	cancel context.CancelFunc
	loops  sync.WaitGroup
}

// Start takes the node's lease, picks up the runs that it held, and begins to take new ones.
func Start(db *store.DB, node *service.Node, cfg Config) (*Worker, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Worker{cfg: cfg, node: node, cancel: cancel}
	if err := w.start(ctx, db); err != nil {
		cancel()
		w.loops.Wait()
		return nil, err
	}
	return w, nil
}

func (w *Worker) start(ctx context.Context, db *store.DB) (err error) {
	if err := w.node.Renew(ctx); err != nil {
		return fmt.Errorf("take the node's lease: %w", err)
	}
	w.loops.Go(func() { w.node.Listen(ctx) })
	if err := w.node.Resume(ctx); err != nil {
		return fmt.Errorf("pick up the node's runs: %w", err)
	}
	tick := min(w.node.Lease/4, maxSweepEvery)
	w.every(ctx, tick, "renew the lease", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, w.node.Lease/2)
		defer cancel()
		return w.node.Renew(ctx)
	})
	w.every(ctx, tick, "sweep", func(ctx context.Context) error { return errors.Join(w.node.Sweep(ctx), w.node.Resume(ctx)) })
	w.every(ctx, scheduleEvery, "start scheduled runs", func(ctx context.Context) error { return w.node.StartScheduledRuns(ctx, time.Now()) })
	w.every(ctx, pruneEvery, "prune", w.node.Prune)
	if w.cfg.Workers == 0 {
		return nil
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, &advanceRun{node: w.node})
	river.AddWorker(workers, &sendReport{node: w.node})
	river.AddWorker(workers, &deliverWebhook{node: w.node})
	w.jobs, err = river.NewClient(db.Driver(), &river.Config{
		ID: w.node.Identity.Boot, Workers: workers, Logger: slog.New(quietRiver{w.cfg.Log.Handler()}),
		Queues: map[string]river.QueueConfig{
			store.QueueRuns:     {MaxWorkers: w.cfg.Workers},
			store.QueueReports:  {MaxWorkers: senders},
			store.QueueWebhooks: {MaxWorkers: senders},
		},
		FetchCooldown: store.FetchCooldown, FetchPollInterval: pollEvery,
		CompletedJobRetentionPeriod: time.Hour,
	})
	if err != nil {
		return err
	}
	return w.jobs.Start(ctx)
}

// every runs fn at once and then at each tick. A failure is logged when it begins, not each time.
func (w *Worker) every(ctx context.Context, interval time.Duration, what string, fn func(context.Context) error) {
	w.loops.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for failing := false; ; {
			err := fn(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				w.cfg.Log.Error("cannot "+what, "error", err)
			}
			failing = err != nil
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	})
}

// Stop drains the node. If ctx ends first, running commands are left to go on, and the next start picks them up.
func (w *Worker) Stop(ctx context.Context) {
	// The margin is for a stopped Apply's closing show, and for storing its result.
	ctx, cancel := context.WithTimeout(ctx, w.cfg.DrainTimeout+w.cfg.StopGrace+30*time.Second)
	defer cancel()
	var stopping sync.WaitGroup
	if w.jobs != nil {
		stopping.Go(func() { _ = w.jobs.Stop(ctx) }) // fails only as ctx does
	}
	w.node.Drain(ctx, w.cfg.DrainTimeout)

	// From here on nothing is lost by not waiting: the sweep frees what is left.
	last, cancelLast := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancelLast()
	defer context.AfterFunc(last, cancel)()
	stopping.Wait()
	w.cancel()
	w.loops.Wait()
	w.node.Wait(last)
	if err := w.node.Leave(last); err != nil {
		w.cfg.Log.Warn("cannot give the lease up: it will run out", "error", err)
	}
}

// quietRiver drops River's routine lines.
type quietRiver struct{ slog.Handler }

func (h quietRiver) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
