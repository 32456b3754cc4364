package store

import (
	"context"
	"time"

	"github.com/planward/planward/api"
)

type Workspace struct {
	ID      int64
	Domain  string
	Name    string
	Created time.Time
}

const workspaceColumns = `id, domain, name, created_at`

func (q *Queries) CreateWorkspace(ctx context.Context, domain, name string) (Workspace, error) {
	return one[Workspace](ctx, q, `INSERT INTO workspaces (domain, name) VALUES ($1, $2) RETURNING `+workspaceColumns, domain, name)
}

// LockWorkspace makes changes to a workspace's members take turns.
func (q *Queries) LockWorkspace(ctx context.Context, domain string) (Workspace, error) {
	return one[Workspace](ctx, q, `SELECT `+workspaceColumns+` FROM workspaces WHERE domain = $1 FOR NO KEY UPDATE`, domain)
}

type Member struct {
	ID    int64
	Email string
	Name  string
	Role  api.Role
}

// Person is the member as history records them.
func (m Member) Person() api.Person { return api.Person{ID: m.ID, Email: m.Email, Name: m.Name} }

const memberColumns = `id, email, name, role`

func (q *Queries) CreateMember(ctx context.Context, workspaceID int64, m Member) (Member, error) {
	return one[Member](ctx, q, `INSERT INTO members (workspace_id, email, name, role) VALUES ($1, $2, $3, $4) RETURNING `+memberColumns,
		workspaceID, m.Email, m.Name, m.Role)
}

func (q *Queries) FindMember(ctx context.Context, workspaceID, id int64) (Member, error) {
	return one[Member](ctx, q, `SELECT `+memberColumns+` FROM members WHERE workspace_id = $1 AND id = $2`, workspaceID, id)
}

func (q *Queries) FindMemberByEmail(ctx context.Context, workspaceID int64, email string) (Member, error) {
	return one[Member](ctx, q, `SELECT `+memberColumns+` FROM members WHERE workspace_id = $1 AND email = $2`, workspaceID, email)
}

// FindFirstAdmin returns the workspace's longest-standing admin.
func (q *Queries) FindFirstAdmin(ctx context.Context, workspaceID int64) (Member, error) {
	return one[Member](ctx, q, `SELECT `+memberColumns+` FROM members WHERE workspace_id = $1 AND role = $2 ORDER BY id LIMIT 1`, workspaceID, api.RoleAdmin)
}

func (q *Queries) FindMembers(ctx context.Context, workspaceID int64, w Window) ([]Member, int, error) {
	return page[Member](ctx, q, w, memberColumns, `FROM members WHERE workspace_id = $1`, `id`, workspaceID)
}

func (q *Queries) UpdateMember(ctx context.Context, m Member) error {
	return q.change(ctx, `UPDATE members SET email = $2, name = $3, role = $4 WHERE id = $1`, m.ID, m.Email, m.Name, m.Role)
}

func (q *Queries) DeleteMember(ctx context.Context, id int64) error {
	return q.change(ctx, `DELETE FROM members WHERE id = $1`, id)
}

// TokenKind says where a token is accepted.
type TokenKind string

const (
	TokenAPI     TokenKind = "API"
	TokenFlag    TokenKind = "FLAG" // an API token given by --admin-token
	TokenSession TokenKind = "SESSION"
	TokenLink    TokenKind = "LINK"
)

type Token struct {
	ID       int64
	MemberID int64
	ParentID *int64
	Kind     TokenKind
	// Operator tokens also act in other workspaces, as the member with the same email.
	Operator bool
	Name     string
	Expires  *time.Time
	Created  time.Time
}

const tokenColumns = `id, member_id, parent_id, kind, operator, name, expires_at, created_at`

func (q *Queries) CreateToken(ctx context.Context, t Token, hash []byte) (Token, error) {
	return one[Token](ctx, q, `INSERT INTO tokens (member_id, parent_id, kind, operator, name, expires_at, hash)
		VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING `+tokenColumns, t.MemberID, t.ParentID, t.Kind, t.Operator, t.Name, t.Expires, hash)
}

const apiTokens = `FROM tokens WHERE member_id = $1 AND kind IN ('API', 'FLAG')`

func (q *Queries) FindTokens(ctx context.Context, memberID int64, w Window) ([]Token, int, error) {
	return page[Token](ctx, q, w, tokenColumns, apiTokens, `id`, memberID)
}

func (q *Queries) FindToken(ctx context.Context, memberID, id int64) (Token, error) {
	return one[Token](ctx, q, `SELECT `+tokenColumns+` `+apiTokens+` AND id = $2`, memberID, id)
}

func (q *Queries) DeleteToken(ctx context.Context, id int64) error {
	return q.change(ctx, `DELETE FROM tokens WHERE id = $1`, id)
}

// DeleteFlagTokens revokes what --admin-token gave before, except the token with this hash.
func (q *Queries) DeleteFlagTokens(ctx context.Context, except []byte) error {
	return q.exec(ctx, `DELETE FROM tokens WHERE kind = $1 AND hash <> $2`, TokenFlag, except)
}

// TakeLink uses up a sign-in link.
func (q *Queries) TakeLink(ctx context.Context, hash []byte) (Token, error) {
	return one[Token](ctx, q, `DELETE FROM tokens WHERE hash = $1 AND kind = $2 AND expires_at > now() RETURNING `+tokenColumns, hash, TokenLink)
}

// Grant is what a token may do in one workspace.
type Grant struct {
	Token     Token
	Workspace Workspace
	Member    Member
}

// FindGrants returns a token's grants, that of its own workspace first. It may have expired.
func (q *Queries) FindGrants(ctx context.Context, hash []byte) ([]Grant, error) {
	type row struct {
		Token
		Workspace
		Member
	}
	rows, err := all[row](ctx, q, `
		SELECT t.id, t.member_id, t.parent_id, t.kind, t.operator, t.name, t.expires_at, t.created_at,
			w.id, w.domain, w.name, w.created_at, m.id, m.email, m.name, m.role
		FROM tokens t
		JOIN members owner ON owner.id = t.member_id
		JOIN members m ON m.email = owner.email AND (m.id = owner.id OR t.operator)
		JOIN workspaces w ON w.id = m.workspace_id
		WHERE t.hash = $1 ORDER BY m.id <> owner.id, w.id`, hash)
	grants := make([]Grant, len(rows))
	for i, r := range rows {
		grants[i] = Grant{r.Token, r.Workspace, r.Member}
	}
	return grants, err
}

func (q *Queries) CreateAuditEntry(ctx context.Context, workspaceID int64, e api.AuditEntry) error {
	return q.exec(ctx, `INSERT INTO audit (workspace_id, actor, action, target, detail) VALUES ($1, $2, $3, $4, $5)`,
		workspaceID, e.Actor, e.Action, e.Target, e.Detail)
}

func (q *Queries) FindAuditEntries(ctx context.Context, workspaceID int64, w Window) ([]api.AuditEntry, int, error) {
	return page[api.AuditEntry](ctx, q, w, `id, created_at, actor, action, target, detail`, `FROM audit WHERE workspace_id = $1`, `id DESC`, workspaceID)
}
