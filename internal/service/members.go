package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/store"
)

func audit(ctx context.Context, q *store.Queries, g *store.Grant, action, target, detail string) error {
	return q.CreateAuditEntry(ctx, g.Workspace.ID, api.AuditEntry{Actor: new(g.Member.Person()), Action: action, Target: target, Detail: detail})
}

func (s *Service) FindAudit(ctx context.Context, c *Caller, at At, o api.PageOptions) (*api.AuditList, error) {
	g, err := c.as(at.Domain, api.RoleAdmin)
	if err != nil {
		return nil, err
	}
	w := window(o)
	entries, total, err := s.db.FindAuditEntries(ctx, g.Workspace.ID, w)
	return &api.AuditList{Links: s.linksBelow(workspacePath(at.Domain), "/audit"), Page: pageOf(w, len(entries), total), Entries: entries}, err
}

// FindUser returns the member whose token the caller showed.
func (s *Service) FindUser(c *Caller) *api.Member {
	return new(s.member(c.grants[0].Workspace.Domain, c.grants[0].Member))
}

func (s *Service) workspace(w store.Workspace) api.Workspace {
	return api.Workspace{Links: s.links(workspacePath(w.Domain)), Domain: w.Domain, Name: w.Name, CreateDate: w.Created}
}

func (s *Service) FindWorkspaces(c *Caller, o api.PageOptions) *api.WorkspaceList {
	list, page := slice(each(c.grants, func(g store.Grant) api.Workspace { return s.workspace(g.Workspace) }), window(o))
	return &api.WorkspaceList{Links: s.linksBelow("", "/workspaces"), Page: page, Workspaces: list}
}

func (s *Service) FindWorkspace(_ context.Context, c *Caller, at At) (*api.Workspace, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	return new(s.workspace(g.Workspace)), nil
}

// CreateWorkspace makes the caller its first admin. It takes an operator's
// token, the only kind that could then enter it.
func (s *Service) CreateWorkspace(ctx context.Context, c *Caller, _ At, req api.WorkspaceRequest) (*api.Workspace, error) {
	g := c.grants[0]
	if !g.Token.Operator || g.Member.Role != api.RoleAdmin {
		return nil, Refuse(api.CodeForbidden, "only an operator's token makes workspaces: that of the first start, of --admin-token or of `planward admin-token`")
	}
	domain := cmp.Or(req.Domain, slug(req.Name))
	if err := firstError(checkSlug("domain", domain), checkName("name", req.Name)); err != nil {
		return nil, err
	}
	defer s.forgetCallers()
	err := s.db.InTx(ctx, func(q *store.Queries) (err error) {
		if g.Workspace, err = q.CreateWorkspace(ctx, domain, cmp.Or(req.Name, domain)); err != nil {
			return taken(err, "workspace %q exists already", domain)
		}
		if g.Member, err = q.CreateMember(ctx, g.Workspace.ID, g.Member); err != nil {
			return err
		}
		return audit(ctx, q, &g, "WORKSPACE_CREATED", workspacePath(domain), "")
	})
	return new(s.workspace(g.Workspace)), err
}

func memberPath(domain string, id int64) string {
	return fmt.Sprintf("%s/members/%d", workspacePath(domain), id)
}

func (s *Service) member(domain string, m store.Member) api.Member {
	links := s.linksBelow(workspacePath(domain), fmt.Sprintf("/members/%d", m.ID))
	return api.Member{Links: links, ID: m.ID, Email: m.Email, Name: m.Name, Role: m.Role}
}

func (s *Service) FindMembers(ctx context.Context, c *Caller, at At, o api.PageOptions) (*api.MemberList, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	w := window(o)
	members, total, err := s.db.FindMembers(ctx, g.Workspace.ID, w)
	return &api.MemberList{
		Links: s.linksBelow(workspacePath(at.Domain), "/members"), Page: pageOf(w, len(members), total),
		Members: each(members, func(m store.Member) api.Member { return s.member(at.Domain, m) }),
	}, err
}

func (s *Service) FindMember(ctx context.Context, c *Caller, at At, id int64) (*api.Member, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	m, err := findMember(ctx, &s.db.Queries, g, id)
	return new(s.member(at.Domain, m)), err
}

func findMember(ctx context.Context, q *store.Queries, g *store.Grant, id int64) (store.Member, error) {
	m, err := q.FindMember(ctx, g.Workspace.ID, id)
	return m, missing(err, "member %d does not exist in this workspace", id)
}

func changeMember(m *store.Member, req api.MemberRequest) error {
	setText(&m.Email, req.Email)
	setText(&m.Name, req.Name)
	set(&m.Role, req.Role)
	m.Email, m.Role = strings.ToLower(m.Email), api.Role(strings.ToUpper(string(m.Role)))
	m.Name = cmp.Or(m.Name, m.Email)
	return checkMember(*m)
}

func checkMember(m store.Member) error {
	if address, err := mail.ParseAddress(m.Email); err != nil || address.Address != m.Email {
		return invalid("email is %q: give a plain address, such as approver@example.com", m.Email)
	}
	if !slices.Contains(roles, m.Role) {
		return invalid("role is %q: use VIEWER, RUNNER, APPROVER or ADMIN", m.Role)
	}
	return firstError(checkName("email", m.Email), checkName("name", m.Name))
}

func (s *Service) CreateMember(ctx context.Context, c *Caller, at At, req api.MemberRequest) (*api.Member, error) {
	g, err := c.as(at.Domain, api.RoleAdmin)
	if err != nil {
		return nil, err
	}
	m := store.Member{Role: api.RoleViewer}
	if err := changeMember(&m, req); err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		created, err := q.CreateMember(ctx, g.Workspace.ID, m)
		if err != nil {
			return taken(err, "%s is a member already", m.Email)
		}
		m = created
		return audit(ctx, q, g, "MEMBER_CREATED", memberPath(at.Domain, m.ID), fmt.Sprintf("%s as %s", m.Email, m.Role))
	})
	return new(s.member(at.Domain, m)), err
}

func (s *Service) UpdateMember(ctx context.Context, c *Caller, at At, id int64, req api.MemberRequest) (*api.Member, error) {
	m, err := s.withMember(ctx, c, at, id, "MEMBER_UPDATED", func(q *store.Queries, m *store.Member) error {
		if err := changeMember(m, req); err != nil {
			return err
		}
		return taken(q.UpdateMember(ctx, *m), "%s is a member already", m.Email)
	})
	return new(s.member(at.Domain, m)), err
}

// DeleteMember revokes their tokens too.
func (s *Service) DeleteMember(ctx context.Context, c *Caller, at At, id int64) error {
	_, err := s.withMember(ctx, c, at, id, "MEMBER_DELETED", func(q *store.Queries, m *store.Member) error {
		return q.DeleteMember(ctx, m.ID)
	})
	return err
}

// withMember changes a member, unless that leaves the workspace without an admin.
func (s *Service) withMember(ctx context.Context, c *Caller, at At, id int64, action string, change func(*store.Queries, *store.Member) error) (m store.Member, err error) {
	g, err := c.as(at.Domain, api.RoleAdmin)
	if err != nil {
		return m, err
	}
	defer s.forgetCallers()
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		if _, err := q.LockWorkspace(ctx, at.Domain); err != nil {
			return err
		}
		if m, err = findMember(ctx, q, g, id); err != nil {
			return err
		}
		if err := change(q, &m); err != nil {
			return err
		}
		if _, err := q.FindFirstAdmin(ctx, g.Workspace.ID); errors.Is(err, store.ErrNotFound) {
			return conflict("%s is the last admin of this workspace: make another member an admin first", m.Email)
		} else if err != nil {
			return err
		}
		return audit(ctx, q, g, action, memberPath(at.Domain, id), fmt.Sprintf("%s as %s", m.Email, m.Role))
	})
	return m, err
}
