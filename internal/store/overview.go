package store

import (
	"context"
	"fmt"

	"github.com/planward/planward/api"
)

// FindPipelinesIn lists a workspace's pipelines or, with a project's id, that project's.
func (q *Queries) FindPipelinesIn(ctx context.Context, workspaceID, projectID int64, limit int) ([]Pipeline, error) {
	pipelines, err := all[Pipeline](ctx, q, `SELECT `+pipelineColumns+fromPipelines+
		`WHERE w.id = $1 AND $2::bigint IN (0, p.id) ORDER BY l.id LIMIT $3`, workspaceID, projectID, limit)
	for i := 0; err == nil && i < len(pipelines); i++ {
		err = q.openPipeline(ctx, &pipelines[i])
	}
	return pipelines, err
}

// FindLastRuns returns the newest run of each pipeline that has one.
func (q *Queries) FindLastRuns(ctx context.Context, pipelineIDs []int64) ([]*Run, error) {
	return q.findRuns(ctx, `WHERE r.id = ANY(ARRAY(
		SELECT (SELECT max(id) FROM runs WHERE pipeline_id = wanted) FROM unnest($1::bigint[]) wanted))`, pipelineIDs)
}

// FindBlockingRunsIn lists the workspace's runs that an admin has yet to acknowledge.
func (q *Queries) FindBlockingRunsIn(ctx context.Context, workspaceID int64, limit int) ([]*Run, error) {
	return q.findRuns(ctx, `WHERE r.id = ANY(ARRAY(SELECT run_id FROM action_executions WHERE blocking)) AND w.id = $1 ORDER BY r.id LIMIT $2`,
		workspaceID, limit)
}

// FindLastDriftChecks returns, for each pipeline, the newest of its last depth
// runs in which a drift check came to an answer. Pull request runs do not count.
func (q *Queries) FindLastDriftChecks(ctx context.Context, pipelineIDs []int64, depth int) ([]*Run, error) {
	// A step's JSON may hold NUL, which Postgres cannot parse, so it is searched as bytes.
	// Users' text cannot match: JSON escapes its quotes.
	return q.findRuns(ctx, `WHERE r.id = ANY(ARRAY(
		SELECT (
			SELECT recent.id FROM (SELECT id FROM runs WHERE pipeline_id = wanted AND trigger <> $2 ORDER BY id DESC LIMIT $3) recent
			WHERE EXISTS (SELECT FROM action_executions a WHERE a.run_id = recent.id AND position($4::bytea IN a.detail) > 0
				AND (position($5::bytea IN a.detail) > 0 OR position($6::bytea IN a.detail) > 0))
			ORDER BY recent.id DESC LIMIT 1)
		FROM unnest($1::bigint[]) wanted)) ORDER BY r.id DESC`,
		pipelineIDs, api.TriggerPullRequest, depth,
		fmt.Appendf(nil, `"type":%q`, api.ActionDrift), fmt.Appendf(nil, `"status":%q`, api.StatusSuccessful), []byte(`"drifted":[`))
}
