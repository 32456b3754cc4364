package service

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

// known is what a run had come to before a change, beside its status. The zero value is a new run's.
type known struct {
	started bool
	drifted []*run.Step
}

func knownOf(r *store.Run) known {
	k := known{started: r.Started != nil}
	for _, step := range r.Steps {
		if step.Action.Type == api.ActionDrift && step.Summary != nil && len(step.Summary.Drifted) > 0 {
			k.drifted = append(k.drifted, step)
		}
	}
	return k
}

// statusEvents returns the events that a run's change of status is.
func statusEvents(r *store.Run, before known) []api.WebhookEvent {
	switch {
	case r.Status == r.Was:
		return nil
	case r.Status == api.StatusInProgress && !before.started, r.Status == api.StatusEnqueued && r.Was.Ended() && before.started:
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

// announce queues a change's events for the webhooks that want them. Without any, it costs one query.
func (s *Service) announce(ctx context.Context, q *store.Queries, r *store.Run, before known) error {
	events := statusEvents(r, before)
	drifted := slices.DeleteFunc(knownOf(r).drifted, func(step *run.Step) bool { return slices.Contains(before.drifted, step) })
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
		payload := api.WebhookPayload{Type: event, Timestamp: now(), Data: s.webhookExecution(r, steps)}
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
func (s *Service) webhookExecution(r *store.Run, steps []*run.Step) api.WebhookExecution {
	e := api.WebhookExecution{
		Links: s.links(runPath(r.Place, r.ID)), ID: r.ID, Status: r.Status, TriggeredOn: r.Trigger,
		Workspace: r.Place.Domain, Project: api.NameRef{Name: r.Place.Project}, Pipeline: s.pipelineRef(r),
		Ref: r.Ref, Revision: r.Requested, PullRequest: r.PullRequest,
		ActionExecutions: each(steps, func(step *run.Step) api.WebhookAction {
			a := s.actionExecution(r, step)
			return api.WebhookAction{
				Links: a.Links, ActionExecutionID: a.ActionExecutionID, Action: a.Action, Status: a.Status,
				Counts: a.Counts, Summary: a.Summary, Risk: a.Risk, DriftCount: a.DriftCount,
			}
		}),
	}
	if r.Commit != nil {
		e.Revision = r.Commit.Revision
	}
	return e
}
