package store

import (
	"context"
	"time"

	"github.com/planward/planward/api"
)

// TokenKind says where a token is accepted.
type TokenKind string

const (
	TokenAPI     TokenKind = "API"
	TokenFlag    TokenKind = "FLAG" // an API token given by --admin-token
	TokenSession TokenKind = "SESSION"
	TokenLink    TokenKind = "LINK"
)

type Token struct {
	ID int64
	// A session that was opened through the provider has a PersonID, and every other token a MemberID.
	MemberID, PersonID int64
	// ParentID is the token that this one ends with.
	ParentID *int64
	Kind     TokenKind
	// Operator tokens also act in other workspaces, as the members that operator_reach names.
	Operator bool
	Name     string
	Expires  *time.Time `db:"expires_at"`
	Created  time.Time  `db:"created_at"`
}

const tokenColumns = `id, coalesce(member_id, 0) AS member_id, coalesce(person_id, 0) AS person_id, parent_id, kind, operator, name, expires_at, created_at`

func (q *Queries) CreateToken(ctx context.Context, t Token, hash []byte) (Token, error) {
	return one[Token](ctx, q, `INSERT INTO tokens (member_id, person_id, parent_id, kind, operator, name, expires_at, hash)
		VALUES (nullif($1::bigint, 0), nullif($2::bigint, 0), $3, $4, $5, $6, $7, $8) RETURNING `+tokenColumns,
		t.MemberID, t.PersonID, t.ParentID, t.Kind, t.Operator, t.Name, t.Expires, hash)
}

const apiTokens = `FROM tokens WHERE member_id = ANY($1) AND kind IN ('API', 'FLAG')`

func (q *Queries) FindTokens(ctx context.Context, memberIDs []int64, w Window) ([]Token, int, error) {
	return page[Token](ctx, q, w, tokenColumns, apiTokens, `id`, memberIDs)
}

// CountLiveTokens counts a member's API tokens that have not expired.
func (q *Queries) CountLiveTokens(ctx context.Context, memberID int64) (int, error) {
	return value[int](ctx, q, `SELECT count(*) `+apiTokens+` AND (expires_at IS NULL OR expires_at > now())`, []int64{memberID})
}

func (q *Queries) FindToken(ctx context.Context, memberIDs []int64, id int64) (Token, error) {
	return one[Token](ctx, q, `SELECT `+tokenColumns+` `+apiTokens+` AND id = $2`, memberIDs, id)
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

// Membership is the member that a token acts as in one workspace.
type Membership struct {
	Token     Token
	Workspace Workspace
	Member    Member
}

// FindMemberships returns a token's memberships, that of its own workspace first. The token may have expired.
func (q *Queries) FindMemberships(ctx context.Context, hash []byte) ([]Membership, error) {
	type row struct {
		Token
		// ActingID is the member that the token acts as in this workspace.
		ActingID          int64
		Email, MemberName string
		Role              api.Role
		MemberRights
		WorkspaceID           int64
		Domain, WorkspaceName string
		WorkspaceCreated      time.Time
	}
	rows, err := all[row](ctx, q, `
		WITH t AS (SELECT `+tokenColumns+` FROM tokens WHERE hash = $1)
		SELECT t.*, m.id AS acting_id, m.email, m.name AS member_name, m.role, `+memberRightsColumns+`,
			w.id AS workspace_id, w.domain, w.name AS workspace_name, w.created_at AS workspace_created
		FROM t JOIN members m ON m.id = ANY(ARRAY(
			SELECT t.member_id
			UNION ALL SELECT member_id FROM operator_reach WHERE t.operator AND owner_id = t.member_id
			UNION ALL SELECT id FROM members WHERE person_id = t.person_id))
		JOIN workspaces w ON w.id = m.workspace_id
		ORDER BY m.id <> t.member_id, w.id`, hash)
	memberships := make([]Membership, len(rows))
	for i, r := range rows {
		memberships[i] = Membership{
			Token: r.Token, Member: Member{ID: r.ActingID, Email: r.Email, Name: r.MemberName, Role: r.Role, MemberRights: r.MemberRights},
			Workspace: Workspace{ID: r.WorkspaceID, Domain: r.Domain, Name: r.WorkspaceName, Created: r.WorkspaceCreated},
		}
	}
	return memberships, err
}
