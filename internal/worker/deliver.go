package worker

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/planward/planward/internal/service"
	"github.com/planward/planward/internal/store"
)

const (
	// senders is how many reports, and how many webhooks, a node sends at once.
	senders = 32
	// reportTimeout leaves room to page through a long pull request's comments.
	reportTimeout = 5 * time.Minute
	// afterFault is the wait after an error that is not the other side's.
	afterFault = 5 * time.Second
)

type deliverWebhook struct {
	river.WorkerDefaults[store.DeliverWebhook]
	node *service.Node
}

func (w *deliverWebhook) Work(ctx context.Context, job *river.Job[store.DeliverWebhook]) error {
	return snooze(w.node.DeliverWebhook(ctx, job.Args.DeliveryID))
}

type sendReport struct {
	river.WorkerDefaults[store.SendReport]
	node *service.Node
}

func (*sendReport) Timeout(*river.Job[store.SendReport]) time.Duration { return reportTimeout }

// NextRetry stays short, since later changes of the report wait for this job.
func (*sendReport) NextRetry(job *river.Job[store.SendReport]) time.Time {
	return time.Now().Add(afterFault * time.Duration(min(job.Attempt, 60)))
}

func (w *sendReport) Work(ctx context.Context, job *river.Job[store.SendReport]) error {
	return snooze(w.node.SendReport(ctx, job.Args))
}

// snooze leaves the back-off to the service, which counts attempts where people can see them.
func snooze(again time.Duration, err error) error {
	if err == nil && again > 0 {
		return river.JobSnooze(again)
	}
	return err
}
