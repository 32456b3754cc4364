package worker

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/planward/planward/internal/service"
	"github.com/planward/planward/internal/store"
)

type advanceRun struct {
	river.WorkerDefaults[store.AdvanceRun]
	node *service.Node
}

// Timeout is none: each action has its own.
func (*advanceRun) Timeout(*river.Job[store.AdvanceRun]) time.Duration { return -1 }

func (w *advanceRun) Work(ctx context.Context, job *river.Job[store.AdvanceRun]) error {
	err := w.node.Advance(ctx, job.Args.RunID)
	if errors.Is(err, service.ErrDraining) {
		return river.JobSnooze(0)
	}
	return err
}
