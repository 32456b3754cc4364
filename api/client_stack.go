package api

import (
	"context"
	"encoding/json"
	"net/http"
)

func (p ProjectClient) Stacks(ctx context.Context, o PageOptions) (*StackList, error) {
	return list[StackList](ctx, p.r.at("stacks"), o, nil)
}

// SyncStacks finds every template's stacks on the default branch now, and returns all of them.
func (p ProjectClient) SyncStacks(ctx context.Context) (*StackList, error) {
	return call[StackList](ctx, p.r.at("stacks", "sync"), http.MethodPost, params{})
}

// UnlockState breaks a person's lock.
func (p ProjectClient) UnlockState(ctx context.Context, id int64) error {
	return p.r.item("states", id).at("lock").delete(ctx)
}

// StartStacks starts every stack of a template. A second request with the same key, unless that is empty, gets the first one's runs.
func (p PipelineClient) StartStacks(ctx context.Context, req ExecutionRequest, idempotencyKey string) (*StackExecutions, error) {
	body, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	return call[StackExecutions](ctx, p.r.at("stacks", "executions"), http.MethodPost, params{body: body, header: http.Header{"Idempotency-Key": {idempotencyKey}}})
}

// Outputs lists the root outputs after the pipeline's newest Applies. A template's are those of its stacks.
func (p PipelineClient) Outputs(ctx context.Context, o PageOptions) (*OutputList, error) {
	return list[OutputList](ctx, p.r.at("outputs"), o, nil)
}
