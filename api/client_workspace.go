package api

import (
	"context"
	"net/http"
	"net/url"
)

// User returns the member whose token the client has.
func (c *Client) User(ctx context.Context) (*Member, error) {
	return get[Member](ctx, c.root().at("user"))
}

// UserTokens lists the caller's own tokens.
func (c *Client) UserTokens(ctx context.Context, o PageOptions) (*TokenList, error) {
	return list[TokenList](ctx, c.root().at("user", "tokens"), o, nil)
}

func (c *Client) CreateUserToken(ctx context.Context, req UserTokenRequest) (*Token, error) {
	return send[Token](ctx, c.root().at("user", "tokens"), http.MethodPost, req)
}

func (c *Client) DeleteUserToken(ctx context.Context, id int64) error {
	return c.root().at("user").item("tokens", id).delete(ctx)
}

func (c *Client) Workspaces(ctx context.Context, o PageOptions) (*WorkspaceList, error) {
	return list[WorkspaceList](ctx, c.root().at("workspaces"), o, nil)
}

func (c *Client) CreateWorkspace(ctx context.Context, req WorkspaceRequest) (*Workspace, error) {
	return send[Workspace](ctx, c.root().at("workspaces"), http.MethodPost, req)
}

// ActionExecution finds an action execution by its id alone.
func (c *Client) ActionExecution(ctx context.Context, id string) (*ActionExecutionDetail, error) {
	return get[ActionExecutionDetail](ctx, c.root().at("action_executions", id))
}

// WorkspaceClient calls the routes of one workspace.
type WorkspaceClient struct{ r resource }

func (c *Client) Workspace(domain string) WorkspaceClient {
	return WorkspaceClient{c.root().at("workspaces", domain)}
}

func (w WorkspaceClient) Get(ctx context.Context) (*Workspace, error) {
	return get[Workspace](ctx, w.r)
}

// Audit lists the audit trail, newest first.
func (w WorkspaceClient) Audit(ctx context.Context, o PageOptions) (*AuditList, error) {
	return list[AuditList](ctx, w.r.at("audit"), o, nil)
}

func (w WorkspaceClient) Members(ctx context.Context, o PageOptions) (*MemberList, error) {
	return list[MemberList](ctx, w.r.at("members"), o, nil)
}

func (w WorkspaceClient) Member(ctx context.Context, id int64) (*Member, error) {
	return get[Member](ctx, w.r.item("members", id))
}

func (w WorkspaceClient) CreateMember(ctx context.Context, req MemberRequest) (*Member, error) {
	return send[Member](ctx, w.r.at("members"), http.MethodPost, req)
}

func (w WorkspaceClient) UpdateMember(ctx context.Context, id int64, req MemberRequest) (*Member, error) {
	return send[Member](ctx, w.r.item("members", id), http.MethodPatch, req)
}

func (w WorkspaceClient) DeleteMember(ctx context.Context, id int64) error {
	return w.r.item("members", id).delete(ctx)
}

func (w WorkspaceClient) Tokens(ctx context.Context, memberID int64, o PageOptions) (*TokenList, error) {
	return list[TokenList](ctx, w.r.item("members", memberID).at("tokens"), o, nil)
}

func (w WorkspaceClient) CreateToken(ctx context.Context, memberID int64, req TokenRequest) (*Token, error) {
	return send[Token](ctx, w.r.item("members", memberID).at("tokens"), http.MethodPost, req)
}

func (w WorkspaceClient) DeleteToken(ctx context.Context, memberID, id int64) error {
	return w.r.item("members", memberID).item("tokens", id).delete(ctx)
}

func (w WorkspaceClient) Variables(ctx context.Context, f VariableFilter, o PageOptions) (*VariableList, error) {
	return list[VariableList](ctx, w.r.at("variables"), o, url.Values{
		"project_name": {f.ProjectName}, "pipeline_id": {nonZero(f.PipelineID)}, "action_id": {nonZero(f.ActionID)},
	})
}

func (w WorkspaceClient) Variable(ctx context.Context, id int64) (*Variable, error) {
	return get[Variable](ctx, w.r.item("variables", id))
}

func (w WorkspaceClient) CreateVariable(ctx context.Context, req VariableRequest) (*Variable, error) {
	return send[Variable](ctx, w.r.at("variables"), http.MethodPost, req)
}

func (w WorkspaceClient) UpdateVariable(ctx context.Context, id int64, req VariableRequest) (*Variable, error) {
	return send[Variable](ctx, w.r.item("variables", id), http.MethodPatch, req)
}

func (w WorkspaceClient) DeleteVariable(ctx context.Context, id int64) error {
	return w.r.item("variables", id).delete(ctx)
}

func (w WorkspaceClient) Projects(ctx context.Context, o PageOptions) (*ProjectList, error) {
	return list[ProjectList](ctx, w.r.at("projects"), o, nil)
}

func (w WorkspaceClient) CreateProject(ctx context.Context, req ProjectRequest) (*Project, error) {
	return send[Project](ctx, w.r.at("projects"), http.MethodPost, req)
}
