// Package node is one server's part in running pipelines. It keeps a lease,
// takes River's jobs, holds the runs that it has claimed while the executor
// runs their steps, and sweeps up after the nodes that are gone.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/engine"
	"github.com/planward/planward/internal/engine/live"
	"github.com/planward/planward/internal/executor"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/notify"
	"github.com/planward/planward/internal/store"
)

// errDraining means that the node takes no new run, so another should.
var errDraining = errors.New("this node is shutting down")

// Config is what a node works with, and how much work it takes.
type Config struct {
	DB       *store.DB
	Engine   *engine.Engine
	Executor *executor.Executor
	Notifier *notify.Notifier
	Hub      *live.Hub
	Links    link.Base
	// IssuerURL is the iss of the actions' ID tokens.
	IssuerURL string
	Log       *slog.Logger

	Identity  store.Node
	Lease     time.Duration
	Retention store.Retention
	// Workers is how many runs it advances at once. With 0 it takes none, and sends no report or webhook.
	Workers int
	// DrainTimeout is how long running actions may go on after Stop, and StopGrace how long they then have to stop.
	DrainTimeout, StopGrace time.Duration
}

// Node is a started node.
type Node struct {
	cfg      Config
	db       *store.DB
	engine   *engine.Engine
	log      *slog.Logger
	lease    *lease
	runLocks runLocks
	// workers has an element for each worker that a run has taken.
	workers chan struct{}

	// draining is closed when no new action may start, and stopping when the running ones must stop.
	draining, stopping chan struct{}

	jobs      *jobClient // nil without workers
	loops     sync.WaitGroup
	stopLoops context.CancelFunc
}

const (
	maxSweepEvery = 2 * time.Second
	scheduleEvery = time.Second
	pruneEvery    = time.Hour
)

// Start takes the node's lease, picks up the runs that it held, and begins to take new ones.
func Start(cfg Config) (*Node, error) {
	ctx, cancel := context.WithCancel(context.Background())
	n := &Node{
		cfg: cfg, db: cfg.DB, engine: cfg.Engine, log: cfg.Log, lease: &lease{db: cfg.DB, node: cfg.Identity, length: cfg.Lease},
		draining: make(chan struct{}), stopping: make(chan struct{}), stopLoops: cancel, workers: make(chan struct{}, cfg.Workers),
	}
	if err := n.start(ctx); err != nil {
		cancel()
		n.loops.Wait()
		return nil, err
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	if err := n.lease.renew(ctx); err != nil {
		return fmt.Errorf("take the node's lease: %w", err)
	}
	n.loops.Go(func() { n.cfg.Hub.Listen(ctx) })
	if err := n.resume(ctx); err != nil {
		return fmt.Errorf("pick up the node's runs: %w", err)
	}
	tick := min(n.cfg.Lease/4, maxSweepEvery)
	n.every(ctx, tick, "renew the lease", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, n.cfg.Lease/2)
		defer cancel()
		return n.lease.renew(ctx)
	})
	n.every(ctx, tick, "sweep", func(ctx context.Context) error { return errors.Join(n.sweep(ctx), n.resume(ctx)) })
	n.every(ctx, tick, "fill the columns of what an older release stored", n.db.FillColumns)
	n.every(ctx, scheduleEvery, "start scheduled runs", func(ctx context.Context) error { return n.engine.StartScheduledRuns(ctx, time.Now()) })
	n.every(ctx, pruneEvery, "prune", func(ctx context.Context) error { return n.db.Prune(ctx, n.cfg.Retention) })
	if n.cfg.Workers == 0 {
		return nil
	}
	return n.startJobs(ctx)
}

// every runs fn at once and then at each tick. A failure is logged when it begins, not each time.
func (n *Node) every(ctx context.Context, interval time.Duration, what string, fn func(context.Context) error) {
	n.loops.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for failing := false; ; {
			err := fn(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				n.log.Error("cannot "+what, "error", err)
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
func (n *Node) Stop(ctx context.Context) {
	// The margin is for a stopped Apply's closing show, and for storing its result.
	ctx, cancel := context.WithTimeout(ctx, n.cfg.DrainTimeout+n.cfg.StopGrace+30*time.Second)
	defer cancel()
	var jobsStopped sync.WaitGroup
	if n.jobs != nil {
		jobsStopped.Go(func() { _ = n.jobs.Stop(ctx) }) // fails only as ctx does
	}
	n.drain(ctx)

	// From here on nothing is lost by not waiting: the sweep frees what is left.
	last, cancelLast := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancelLast()
	defer context.AfterFunc(last, cancel)()
	jobsStopped.Wait()
	n.stopLoops()
	n.loops.Wait()
	n.runLocks.awaitAll(last)
	if err := n.db.Leave(last, n.cfg.Identity); err != nil {
		n.log.Warn("cannot give the lease up: it will run out", "error", err)
	}
}

// drain starts no further action, and stops the running ones after the drain timeout.
// It returns when every run has ended or gone back to the queue, or when ctx ends.
func (n *Node) drain(ctx context.Context) {
	close(n.draining)
	stop := time.AfterFunc(n.cfg.DrainTimeout, func() { close(n.stopping) })
	defer stop.Stop()
	n.runLocks.awaitAll(ctx)
}

// Ready says why the node should get no requests, if so.
func (n *Node) Ready(ctx context.Context) error {
	if isClosed(n.draining) {
		return fault.New(api.CodeUnavailable, "%v", errDraining)
	}
	switch err := n.db.Ping(ctx); {
	case store.ReadOnly(err):
		return fault.New(api.CodeUnavailable, "the database takes no writes")
	case err != nil:
		return fault.New(api.CodeUnavailable, "the database is away")
	case n.lease.lapsed():
		return fault.New(api.CodeUnavailable, "this node cannot renew its lease: its log has the cause")
	}
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
