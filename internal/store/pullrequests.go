package store

import "context"

// SavePullRequest notes what an event says of a pull request. An empty text leaves what is known.
func (q *Queries) SavePullRequest(ctx context.Context, projectID int64, number int, authorLogin, mergeRevision string) error {
	return q.exec(ctx, `INSERT INTO pull_requests AS known SELECT id, $2, $3, $4 FROM projects WHERE id = $1 FOR KEY SHARE
		ON CONFLICT (project_id, number) DO UPDATE
		SET author_login = coalesce(nullif($3, ''), known.author_login), merge_revision = coalesce(nullif($4, ''), known.merge_revision)`,
		projectID, number, authorLogin, mergeRevision)
}

// FindMergeAuthors returns the logins of those whose pull requests were merged as that commit.
func (q *Queries) FindMergeAuthors(ctx context.Context, projectID int64, revision string) ([]string, error) {
	return values[string](ctx, q, `SELECT author_login FROM pull_requests WHERE project_id = $1 AND merge_revision = $2 AND $2 <> ''`, projectID, revision)
}
