package store

import "context"

// LockPerson returns the id of whoever an issuer knows by that subject, and makes one at their first sign-in.
func (q *Queries) LockPerson(ctx context.Context, issuer, subject string) (int64, error) {
	return value[int64](ctx, q, `INSERT INTO people (issuer, subject) VALUES ($1, $2)
		ON CONFLICT (issuer, subject) DO UPDATE SET subject = $2 RETURNING id`, issuer, subject)
}

// LockWorkspacesOf locks, as LockWorkspace does, each workspace that has the person, a member with that email, or one of the provider's groups.
func (q *Queries) LockWorkspacesOf(ctx context.Context, personID int64, email string, ssoGroups []string) ([]Workspace, error) {
	return all[Workspace](ctx, q, `SELECT `+workspaceColumns+` FROM workspaces WHERE id IN (
		SELECT workspace_id FROM members WHERE person_id = $1 OR email = $2
		UNION SELECT workspace_id FROM groups WHERE sso_group = ANY($3) AND sso_group <> '') ORDER BY id FOR NO KEY UPDATE`, personID, email, ssoGroups)
}

func (q *Queries) FindMemberOfPerson(ctx context.Context, workspaceID, personID int64) (Member, error) {
	return one[Member](ctx, q, `SELECT `+memberColumns+` FROM members m WHERE workspace_id = $1 AND person_id = $2`, workspaceID, personID)
}

// JoinMember makes the member with that email the person. It finds no member who is
// an operator, or is somebody else of the same issuer.
func (q *Queries) JoinMember(ctx context.Context, workspaceID, personID int64, email string) (Member, error) {
	return one[Member](ctx, q, `UPDATE members m SET person_id = $2 WHERE workspace_id = $1 AND email = $3
		AND NOT EXISTS (SELECT FROM people theirs JOIN people this USING (issuer) WHERE theirs.id = m.person_id AND this.id = $2)
		AND NOT EXISTS (SELECT FROM tokens WHERE member_id = m.id AND operator)
		AND NOT EXISTS (SELECT FROM operator_reach WHERE m.id IN (member_id, owner_id))
		RETURNING `+memberColumns, workspaceID, personID, email)
}

// HasSSOGroup reports whether one of the workspace's groups follows one of the provider's.
func (q *Queries) HasSSOGroup(ctx context.Context, workspaceID int64, ssoGroups []string) (bool, error) {
	return value[bool](ctx, q, `SELECT EXISTS (SELECT FROM groups WHERE workspace_id = $1 AND sso_group = ANY($2) AND sso_group <> '')`, workspaceID, ssoGroups)
}

// SetSSOGroups leaves a member in exactly those of the provider's groups. Other groups are left alone.
func (q *Queries) SetSSOGroups(ctx context.Context, workspaceID, memberID int64, ssoGroups []string) error {
	return q.exec(ctx, `WITH followed AS (SELECT id, coalesce(sso_group = ANY($3), false) AS inside FROM groups WHERE workspace_id = $1 AND sso_group <> ''),
		departed AS (DELETE FROM group_members WHERE member_id = $2 AND group_id IN (SELECT id FROM followed WHERE NOT inside))
		INSERT INTO group_members SELECT id, $2 FROM followed WHERE inside ON CONFLICT DO NOTHING`, workspaceID, memberID, ssoGroups)
}
