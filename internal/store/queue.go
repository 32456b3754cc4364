package store

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/planward/planward/api"
)

const (
	// FetchCooldown replaces River's 100 ms, which every run would wait for.
	FetchCooldown = time.Millisecond
	// QueueRuns has a worker for each run that a node may hold.
	QueueRuns = "runs"
)

// AdvanceRun is the job that takes a queued run and advances it until it rests.
// A second one for the same run does no harm.
type AdvanceRun struct {
	RunID int64 `json:"run_id"`
}

func (AdvanceRun) Kind() string                 { return "advance_run" }
func (AdvanceRun) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: QueueRuns} }

// Enqueue adds a job, which exists only if the transaction commits.
func (q *Queries) Enqueue(ctx context.Context, job river.JobArgs) (err error) {
	if tx, ok := q.conn.(pgx.Tx); ok {
		_, err = q.db.jobs.InsertTx(ctx, tx, job, nil)
	} else {
		_, err = q.db.jobs.Insert(ctx, job, nil)
	}
	return queryError(err)
}

// Queued is a run that has not ended.
type Queued struct {
	ID      int64
	Status  api.Status
	Trigger api.Trigger
	Ref     string
	// Awaits is as in run.InBatch.
	Awaits string
}

// FindQueue returns a pipeline's runs that have not ended, in the order of their turns.
func (q *Queries) FindQueue(ctx context.Context, pipelineID int64) ([]Queued, error) {
	return all[Queued](ctx, q, `SELECT id, status, trigger, ref, awaits FROM runs WHERE pipeline_id = $1 AND NOT ended ORDER BY queue_position`, pipelineID)
}

// FindTurn returns the first of a pipeline's runs that take turns, if there is one.
func (q *Queries) FindTurn(ctx context.Context, pipelineID int64) (Queued, bool, error) {
	first, err := all[Queued](ctx, q, `SELECT id, status, trigger, ref, awaits FROM runs
		WHERE pipeline_id = $1 AND NOT ended AND trigger <> $2 ORDER BY queue_position LIMIT 1`, pipelineID, api.TriggerPullRequest)
	if err != nil || len(first) == 0 {
		return Queued{}, false, err
	}
	return first[0], true, nil
}

// FindBusyRun returns a run that has not ended, or whose Apply may still be running, in
// the project or, unless pipelineID is 0, in that pipeline and its stacks.
func (q *Queries) FindBusyRun(ctx context.Context, projectID, pipelineID int64) (int64, error) {
	return value[int64](ctx, q, `SELECT r.id FROM runs r JOIN pipelines l ON l.id = r.pipeline_id
		WHERE l.project_id = $1 AND `+isPipelineOrStack+`
			AND r.id IN (SELECT id FROM runs WHERE NOT ended UNION SELECT run_id FROM action_executions WHERE blocking)
		LIMIT 1`, projectID, pipelineID)
}

// FindBlockingRun returns a run of the pipeline whose lost Apply may still be running.
func (q *Queries) FindBlockingRun(ctx context.Context, pipelineID int64) (int64, error) {
	return value[int64](ctx, q, `SELECT r.id FROM action_executions a JOIN runs r ON r.id = a.run_id WHERE a.blocking AND r.pipeline_id = $1 LIMIT 1`, pipelineID)
}

func (q *Queries) FindHeldRuns(ctx context.Context, node uuid.UUID) ([]int64, error) {
	return values[int64](ctx, q, `SELECT id FROM runs WHERE NOT ended AND node_id = $1`, node)
}

func (q *Queries) FindExpiredRuns(ctx context.Context, now time.Time) ([]int64, error) {
	return values[int64](ctx, q, `SELECT id FROM runs WHERE NOT ended AND expires_at <= $1`, now)
}

// FindStrandedRuns returns runs whose turn it is, and for which no job exists.
// A job takes its run at once, so one that has been running for long without doing
// so does not count: the database may have handed it out over a connection that broke.
func (q *Queries) FindStrandedRuns(ctx context.Context) ([]int64, error) {
	return values[int64](ctx, q, `
		SELECT r.id FROM runs r WHERE NOT r.ended AND r.status = $1 AND r.awaits = ''
			AND (r.trigger = $2 OR NOT EXISTS (
				SELECT FROM runs o WHERE o.pipeline_id = r.pipeline_id AND NOT o.ended AND o.trigger <> $2 AND o.queue_position < r.queue_position))
			AND r.id NOT IN (SELECT (args->>'run_id')::bigint FROM river_job
				WHERE queue = $3 AND (state = 'available' OR state = 'running' AND attempted_at > now() - interval '15 seconds'))`,
		api.StatusEnqueued, api.TriggerPullRequest, QueueRuns)
}

// CountOpenRuns counts the runs that have not ended, by status.
func (q *Queries) CountOpenRuns(ctx context.Context) (map[api.Status]int, error) {
	rows, err := all[struct {
		Status api.Status
		Count  int
	}](ctx, q, `SELECT status, count(*) FROM runs WHERE NOT ended GROUP BY status`)
	counts := map[api.Status]int{}
	for _, row := range rows {
		counts[row.Status] = row.Count
	}
	return counts, err
}
