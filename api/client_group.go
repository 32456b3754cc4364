package api

import (
	"context"
	"net/http"
)

func (w WorkspaceClient) Groups(ctx context.Context, o PageOptions) (*GroupList, error) {
	return list[GroupList](ctx, w.r.at("groups"), o, nil)
}

func (w WorkspaceClient) Group(ctx context.Context, id int64) (*Group, error) {
	return get[Group](ctx, w.r.item("groups", id))
}

func (w WorkspaceClient) CreateGroup(ctx context.Context, req GroupRequest) (*Group, error) {
	return send[Group](ctx, w.r.at("groups"), http.MethodPost, req)
}

func (w WorkspaceClient) UpdateGroup(ctx context.Context, id int64, req GroupRequest) (*Group, error) {
	return send[Group](ctx, w.r.item("groups", id), http.MethodPatch, req)
}

func (w WorkspaceClient) DeleteGroup(ctx context.Context, id int64) error {
	return w.r.item("groups", id).delete(ctx)
}

func (p ProjectClient) Grants(ctx context.Context, o PageOptions) (*GrantList, error) {
	return list[GrantList](ctx, p.r.at("grants"), o, nil)
}

func (p ProjectClient) Grant(ctx context.Context, id int64) (*Grant, error) {
	return get[Grant](ctx, p.r.item("grants", id))
}

func (p ProjectClient) CreateGrant(ctx context.Context, req GrantRequest) (*Grant, error) {
	return send[Grant](ctx, p.r.at("grants"), http.MethodPost, req)
}

func (p ProjectClient) UpdateGrant(ctx context.Context, id int64, req GrantRequest) (*Grant, error) {
	return send[Grant](ctx, p.r.item("grants", id), http.MethodPatch, req)
}

func (p ProjectClient) DeleteGrant(ctx context.Context, id int64) error {
	return p.r.item("grants", id).delete(ctx)
}
