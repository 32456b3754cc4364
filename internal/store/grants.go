package store

import (
	"context"

	"github.com/planward/planward/api"
)

// Grant has either a GroupID or a MemberID. Name is that group's, or that member's email.
type Grant struct {
	ID, GroupID, MemberID int64
	Name                  string
	Role                  api.Role
}

const (
	grantColumns = `x.id, coalesce(g.id, 0) AS group_id, coalesce(m.id, 0) AS member_id, coalesce(g.name, m.email) AS name, x.role`
	fromGrants   = ` FROM grants x LEFT JOIN groups g ON g.id = x.group_id LEFT JOIN members m ON m.id = x.member_id WHERE x.project_id = $1`
)

func (q *Queries) FindGrants(ctx context.Context, projectID int64, w Window) ([]Grant, int, error) {
	return page[Grant](ctx, q, w, grantColumns, fromGrants, `x.id`, projectID)
}

func (q *Queries) FindGrant(ctx context.Context, projectID, id int64) (Grant, error) {
	return one[Grant](ctx, q, `SELECT `+grantColumns+fromGrants+` AND x.id = $2`, projectID, id)
}

// SaveGrant creates a grant that has no id. Of any other it changes only the role.
func (q *Queries) SaveGrant(ctx context.Context, projectID int64, g *Grant) (err error) {
	if g.ID != 0 {
		return q.change(ctx, `UPDATE grants SET role = $2 WHERE id = $1`, g.ID, g.Role)
	}
	g.ID, err = value[int64](ctx, q, `INSERT INTO grants (project_id, group_id, member_id, role)
		SELECT id, nullif($2::bigint, 0), nullif($3::bigint, 0), $4 FROM projects WHERE id = $1 FOR KEY SHARE RETURNING id`, projectID, g.GroupID, g.MemberID, g.Role)
	return err
}

func (q *Queries) DeleteGrant(ctx context.Context, id int64) error {
	return q.change(ctx, `DELETE FROM grants WHERE id = $1`, id)
}
