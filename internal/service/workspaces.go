package service

import (
	"cmp"
	"context"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/store"
)

func (s *Service) workspace(w store.Workspace) api.Workspace {
	return api.Workspace{Links: s.links.To(link.Workspace(w.Domain)), Domain: w.Domain, Name: w.Name, CreateDate: w.Created}
}

func (s *Service) FindWorkspaces(c *auth.Caller, o api.PageOptions) *api.WorkspaceList {
	list, page := slice(each(c.Memberships(), func(who store.Membership) api.Workspace { return s.workspace(who.Workspace) }), window(o))
	return &api.WorkspaceList{Links: s.links.Below("", "/workspaces"), Page: page, Workspaces: list}
}

func (s *Service) FindWorkspace(_ context.Context, c *auth.Caller, at At) (*api.Workspace, error) {
	who, err := c.Authorize(auth.EnterWorkspace, at.Scope())
	if err != nil {
		return nil, err
	}
	return new(s.workspace(who.Workspace)), nil
}

// CreateWorkspace makes the caller its first admin.
func (s *Service) CreateWorkspace(ctx context.Context, c *auth.Caller, _ At, req api.WorkspaceRequest) (*api.Workspace, error) {
	who := c.Home()
	if _, err := c.Authorize(auth.CreateWorkspaces, auth.Scope{Domain: who.Workspace.Domain}); err != nil {
		return nil, err
	}
	domain := cmp.Or(req.Domain, slug(req.Name))
	if err := cmp.Or(checkSlug("domain", domain), checkName("name", req.Name)); err != nil {
		return nil, err
	}
	who.Member.Role = auth.RoleOf(who.Member, "")
	defer s.Auth.ForgetCallers()
	err := s.db.InTx(ctx, func(q *store.Queries) (err error) {
		if who.Workspace, err = q.CreateWorkspace(ctx, domain, cmp.Or(req.Name, domain)); err != nil {
			return taken(err, "workspace %q exists already", domain)
		}
		if who.Member, err = q.CreateMember(ctx, who.Workspace.ID, who.Member); err != nil {
			return err
		}
		if err := q.ExtendReach(ctx, c.Home().Member.ID, who.Member.ID); err != nil {
			return err
		}
		return audit(ctx, q, &who, "WORKSPACE_CREATED", link.Workspace(domain), "")
	})
	return new(s.workspace(who.Workspace)), err
}
