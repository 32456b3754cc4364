package api

import (
	"context"
	"net/http"
)

// CreateWebhookToken makes the pipeline's trigger token, in place of the one that it had.
func (l PipelineClient) CreateWebhookToken(ctx context.Context) (*WebhookToken, error) {
	return call[WebhookToken](ctx, l.r.at("webhook_token"), http.MethodPost, params{})
}

func (l PipelineClient) DeleteWebhookToken(ctx context.Context) error {
	return l.r.at("webhook_token").delete(ctx)
}

// Trigger is Start for a client whose token is the pipeline's trigger token.
func (l PipelineClient) Trigger(ctx context.Context, req ExecutionRequest, idempotencyKey string) (*Execution, error) {
	return start(ctx, l.r.at("webhook"), req, idempotencyKey)
}

// HookDeliveries lists what the project's forge has sent, newest first.
func (p ProjectClient) HookDeliveries(ctx context.Context, o PageOptions) (*HookDeliveryList, error) {
	return list[HookDeliveryList](ctx, p.r.at("hooks", "deliveries"), o, nil)
}

func (w WorkspaceClient) Webhooks(ctx context.Context, o PageOptions) (*WebhookList, error) {
	return list[WebhookList](ctx, w.r.at("webhooks"), o, nil)
}

func (w WorkspaceClient) Webhook(ctx context.Context, id int64) (*Webhook, error) {
	return get[Webhook](ctx, w.r.item("webhooks", id))
}

func (w WorkspaceClient) CreateWebhook(ctx context.Context, req WebhookRequest) (*Webhook, error) {
	return send[Webhook](ctx, w.r.at("webhooks"), http.MethodPost, req)
}

func (w WorkspaceClient) UpdateWebhook(ctx context.Context, id int64, req WebhookRequest) (*Webhook, error) {
	return send[Webhook](ctx, w.r.item("webhooks", id), http.MethodPatch, req)
}

func (w WorkspaceClient) DeleteWebhook(ctx context.Context, id int64) error {
	return w.r.item("webhooks", id).delete(ctx)
}

// WebhookDeliveries lists what a webhook was sent, newest first.
func (w WorkspaceClient) WebhookDeliveries(ctx context.Context, id int64, o PageOptions) (*WebhookDeliveryList, error) {
	return list[WebhookDeliveryList](ctx, w.r.item("webhooks", id).at("deliveries"), o, nil)
}
