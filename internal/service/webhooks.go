package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/notify/outbound"
	"github.com/planward/planward/internal/store"
)

var webhookEvents = []api.WebhookEvent{
	api.WebhookExecutionStarted, api.WebhookExecutionWaiting, api.WebhookExecutionSuccessful,
	api.WebhookExecutionFailed, api.WebhookExecutionFinished, api.WebhookDriftDetected,
}

// deletedProject can be no project's name.
const deletedProject = "(deleted)"

func webhookPath(id int64) string { return fmt.Sprintf("/webhooks/%d", id) }

func noWebhook(err error, id int64) error {
	return missing(err, "webhook %d does not exist in this workspace", id)
}

func (s *Service) webhook(domain string, h *store.Webhook) *api.Webhook {
	return &api.Webhook{
		Links: s.links.Below(link.Workspace(domain), webhookPath(h.ID)), ID: h.ID,
		TargetURL: h.Target.URL, Events: h.Events, PipelineIDs: h.PipelineIDs, Format: h.Format, CreateDate: h.Created,
		Projects: each(h.Projects, func(name string) string { return cmp.Or(name, deletedProject) }),
	}
}

func (s *Service) FindWebhooks(ctx context.Context, c *auth.Caller, at At, o api.PageOptions) (*api.WebhookList, error) {
	who, err := c.Authorize(auth.ManageWebhooks, at.Scope())
	if err != nil {
		return nil, err
	}
	w := window(o)
	hooks, total, err := s.db.FindWebhooks(ctx, who.Workspace.ID, w)
	return &api.WebhookList{
		Links: s.links.Below(link.Workspace(at.Domain), "/webhooks"), Page: pageOf(w, len(hooks), total),
		Webhooks: each(hooks, func(h store.Webhook) api.Webhook { return *s.webhook(at.Domain, &h) }),
	}, err
}

func (s *Service) FindWebhook(ctx context.Context, c *auth.Caller, at At, id int64) (*api.Webhook, error) {
	who, err := c.Authorize(auth.ManageWebhooks, at.Scope())
	if err != nil {
		return nil, err
	}
	h, err := s.db.FindWebhook(ctx, who.Workspace.ID, id)
	if err != nil {
		return nil, noWebhook(err, id)
	}
	return s.webhook(at.Domain, h), nil
}

func (s *Service) CreateWebhook(ctx context.Context, c *auth.Caller, at At, req api.WebhookRequest) (saved *api.Webhook, err error) {
	who, err := c.Authorize(auth.ManageWebhooks, at.Scope())
	if err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		saved, err = s.saveWebhook(ctx, q, who, &store.Webhook{}, req, "WEBHOOK_CREATED")
		return err
	})
	return saved, err
}

// UpdateWebhook also counts for the deliveries that are still being tried.
func (s *Service) UpdateWebhook(ctx context.Context, c *auth.Caller, at At, id int64, req api.WebhookRequest) (saved *api.Webhook, err error) {
	who, err := c.Authorize(auth.ManageWebhooks, at.Scope())
	if err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		h, err := q.LockWebhook(ctx, who.Workspace.ID, id)
		if err != nil {
			return noWebhook(err, id)
		}
		saved, err = s.saveWebhook(ctx, q, who, h, req, "WEBHOOK_UPDATED")
		return err
	})
	return saved, err
}

func (s *Service) saveWebhook(ctx context.Context, q *store.Queries, who *store.Membership, h *store.Webhook, req api.WebhookRequest, action string) (*api.Webhook, error) {
	if err := changeWebhook(h, req); err != nil {
		return nil, err
	}
	if req.Projects != nil {
		h.ProjectIDs, h.Projects = nil, nil
	}
	for _, name := range req.Projects {
		p, err := q.FindProject(ctx, who.Workspace.ID, name)
		if errors.Is(err, store.ErrNotFound) {
			return nil, fault.Invalid("projects names %.100q, which this workspace does not have: list only its projects, or none for all", name)
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(h.ProjectIDs, p.ID) {
			h.ProjectIDs, h.Projects = append(h.ProjectIDs, p.ID), append(h.Projects, p.Name)
		}
	}
	if err := limitToPipelines(ctx, q, who.Workspace.ID, h, req.PipelineIDs); err != nil {
		return nil, err
	}
	made := ""
	if h.Target.Secret == "" {
		made = outbound.NewSecret()
		h.Target.Secret = made
	}
	if err := q.SaveWebhook(ctx, who.Workspace.ID, h); err != nil {
		return nil, err
	}
	saved := s.webhook(who.Workspace.Domain, h)
	saved.SecretKey = made
	return saved, audit(ctx, q, who, action, link.Workspace(who.Workspace.Domain)+webhookPath(h.ID), fmt.Sprint(h.Events))
}

// formatOfPipelineIDs is the first storage format whose nodes heed a webhook's pipelines. An older one would send it everything.
const formatOfPipelineIDs = 2

// maxWebhookPipelines bounds the pipelines that one webhook names.
const maxWebhookPipelines = 1000

// limitToPipelines gives a webhook those pipelines, unless they are nil. It refuses one that its projects leave out, which it would never hear of.
func limitToPipelines(ctx context.Context, q *store.Queries, workspaceID int64, h *store.Webhook, ids []int64) error {
	stored := h.PipelineIDs
	if ids != nil {
		h.PipelineIDs = slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	if len(h.PipelineIDs) == 0 {
		return nil
	}
	refuse := func(format string, args ...any) error {
		return &fault.Error{Code: api.CodeInvalid, Field: "pipeline_ids", Message: fmt.Sprintf(format, args...)}
	}
	if len(h.PipelineIDs) > maxWebhookPipelines {
		return refuse("pipeline_ids has more than %d ids: limit the webhook by projects instead", maxWebhookPipelines)
	}
	for _, id := range h.PipelineIDs {
		p, err := q.FindPipeline(ctx, id)
		switch {
		case errors.Is(err, store.ErrNotFound) && slices.Contains(stored, id): // It has been deleted since.
		case errors.Is(err, store.ErrNotFound) || err == nil && p.WorkspaceID != workspaceID:
			return refuse("pipeline_ids has %d, which is no pipeline of this workspace: list only its pipelines, or none for all", id)
		case err != nil:
			return err
		case len(h.ProjectIDs) > 0 && !slices.Contains(h.ProjectIDs, p.ProjectID):
			return refuse("pipeline %d is of the project %s, which projects leaves out: add that project, or remove the pipeline", id, p.Project)
		}
	}
	return q.RequireFormat(ctx, formatOfPipelineIDs, "pipeline_ids")
}

func changeWebhook(h *store.Webhook, req api.WebhookRequest) error {
	setText(&h.Target.URL, req.TargetURL)
	if err := outbound.CheckURL(h.Target.URL); err != nil {
		return fault.Invalid("target_url: %v", err)
	}
	setText(&h.Target.Secret, req.SecretKey)
	if err := checkName("secret_key", h.Target.Secret); err != nil {
		return err
	}
	set(&h.Format, req.Format)
	h.Format = cmp.Or(api.WebhookFormat(strings.ToUpper(string(h.Format))), api.WebhookJSON)
	if h.Format != api.WebhookJSON && h.Format != api.WebhookSlack {
		return fault.Invalid("format is %.100q: use JSON or SLACK", h.Format)
	}
	if req.Events != nil {
		h.Events = nil
	}
	for _, given := range req.Events {
		event := api.WebhookEvent(strings.ToUpper(string(given)))
		if !slices.Contains(webhookEvents, event) {
			return fault.Invalid("events has %.100q: use any of %v", given, webhookEvents)
		}
		if !slices.Contains(h.Events, event) {
			h.Events = append(h.Events, event)
		}
	}
	if len(h.Events) == 0 {
		h.Events = webhookEvents
	}
	return nil
}

// DeleteWebhook drops the deliveries that are still being tried.
func (s *Service) DeleteWebhook(ctx context.Context, c *auth.Caller, at At, id int64) error {
	who, err := c.Authorize(auth.ManageWebhooks, at.Scope())
	if err != nil {
		return err
	}
	return s.db.InTx(ctx, func(q *store.Queries) error {
		if err := q.DeleteWebhook(ctx, who.Workspace.ID, id); err != nil {
			return noWebhook(err, id)
		}
		return audit(ctx, q, who, "WEBHOOK_DELETED", link.Workspace(at.Domain)+webhookPath(id), "")
	})
}

// FindWebhookDeliveries lists what a webhook was sent, newest first.
func (s *Service) FindWebhookDeliveries(ctx context.Context, c *auth.Caller, at At, id int64, o api.PageOptions) (*api.WebhookDeliveryList, error) {
	if _, err := s.FindWebhook(ctx, c, at, id); err != nil {
		return nil, err
	}
	w := window(o)
	deliveries, total, err := s.db.FindWebhookDeliveries(ctx, id, w)
	return &api.WebhookDeliveryList{
		Links: s.links.Below(link.Workspace(at.Domain), webhookPath(id)+"/deliveries"), Page: pageOf(w, len(deliveries), total),
		Deliveries: each(deliveries, func(d store.Delivery) api.WebhookDelivery {
			return api.WebhookDelivery{
				ID: d.ID, MessageID: d.MessageID, Event: d.Payload.Type, ExecutionID: d.Payload.Data.ID,
				Status: d.Status, Attempts: d.Attempts, ResponseStatus: d.ResponseStatus, ErrorMessage: d.Error,
				CreateDate: d.Created, LastAttemptDate: d.Attempted, NextAttemptDate: d.NextAttempt,
			}
		}),
	}, err
}
