package notify

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

// statusEvents returns the events that a run's change of status is.
func statusEvents(r *store.Run, before Before) []api.WebhookEvent {
	switch {
	case !r.StatusChanged():
		return nil
	case r.Status == api.StatusInProgress && !before.started, r.Status == api.StatusEnqueued && r.LoadedStatus.Ended() && before.started:
		// A retry starts the run again. An approval does not.
		return []api.WebhookEvent{api.WebhookExecutionStarted}
	case r.Status == api.StatusWaiting:
		return []api.WebhookEvent{api.WebhookExecutionWaiting}
	case r.Status == api.StatusSuccessful:
		return []api.WebhookEvent{api.WebhookExecutionSuccessful, api.WebhookExecutionFinished}
	case r.Status == api.StatusFailed:
		return []api.WebhookEvent{api.WebhookExecutionFailed, api.WebhookExecutionFinished}
	case r.Status.Ended():
		return []api.WebhookEvent{api.WebhookExecutionFinished}
	default:
		return nil
	}
}

// queueWebhooks queues a change's events for the webhooks that want them. Without any, it costs one query.
func (n *Notifier) queueWebhooks(ctx context.Context, q *store.Queries, r *store.Run, before Before) error {
	events := statusEvents(r, before)
	drifted := slices.DeleteFunc(driftedSteps(r), func(step *run.Step) bool { return slices.Contains(before.drifted, step) })
	if len(drifted) > 0 {
		events = slices.Insert(events, 0, api.WebhookDriftDetected)
	}
	if len(events) == 0 {
		return nil
	}
	subscribers, err := q.FindSubscribers(ctx, r.Place)
	if err != nil || len(subscribers) == 0 {
		return err
	}
	for _, event := range events {
		steps := r.Current()
		if event == api.WebhookDriftDetected {
			steps = drifted
		}
		payload := api.WebhookPayload{Type: event, Timestamp: store.Now(), Data: n.webhookExecution(r, steps)}
		for _, h := range subscribers {
			if !slices.Contains(h.Events, event) {
				continue
			}
			if err := q.CreateWebhookDelivery(ctx, h.ID, "msg_"+rand.Text(), payload); err != nil {
				return err
			}
		}
	}
	return nil
}

// webhookExecution picks fields one by one, so that one added to the API does not leave the server unseen.
func (n *Notifier) webhookExecution(r *store.Run, steps []*run.Step) api.WebhookExecution {
	e := api.WebhookExecution{
		Links: n.links.To(link.Run(r)), ID: r.ID, Status: r.Status, TriggeredOn: r.Trigger,
		Workspace: r.Place.Domain, Project: api.NameRef{Name: r.Place.Project}, Pipeline: n.links.PipelineOf(r),
		Ref: r.Ref, Revision: r.Revision(), PullRequest: r.PullRequest,
		ActionExecutions: make([]api.WebhookAction, len(steps)),
	}
	for i, step := range steps {
		a := api.WebhookAction{
			Links: n.links.To(link.Step(r, step.ID)), ActionExecutionID: step.ID.String(), Action: step.Action, Status: step.Status, Risk: step.Risk(), DriftCount: step.DriftCount(),
		}
		if sum := step.Summary; sum != nil {
			a.Counts, a.Summary = &sum.Counts, sum.Text
		}
		e.ActionExecutions[i] = a
	}
	return e
}
