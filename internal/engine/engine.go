// Package engine is the database side of a run: it queues runs, changes them
// under their locks, and does what follows from each change. It starts no
// command. Package node, below it, takes the queued runs and has them executed.
package engine

import (
	"log/slog"
	"sync"

	"github.com/planward/planward/internal/git"
	"github.com/planward/planward/internal/notify"
	"github.com/planward/planward/internal/store"
)

// Config is what an Engine works with.
type Config struct {
	DB       *store.DB
	Notifier *notify.Notifier
	// Git reads the commits in which stacks are looked for.
	Git *git.Client
	// MaxQueue bounds the runs of one pipeline that have not ended.
	MaxQueue int
	Log      *slog.Logger
}

// Engine is safe for concurrent use.
type Engine struct {
	Metrics *Metrics

	db       *store.DB
	notifier *notify.Notifier
	maxQueue int
	git      *git.Client
	log      *slog.Logger
	// batching has a lock for each template whose batches this node has done, so that it reads no commit twice.
	batching sync.Map
}

func New(cfg Config) *Engine {
	return &Engine{Metrics: newMetrics(cfg.DB), db: cfg.DB, notifier: cfg.Notifier, git: cfg.Git, maxQueue: cfg.MaxQueue, log: cfg.Log}
}
