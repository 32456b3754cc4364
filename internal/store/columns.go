package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/planward/planward/internal/run"
)

// Some columns repeat a part of a row's JSON or sealed definition, so that it can be listed and
// filtered. Every save writes them. FillColumns does it for the rows that a node of format 1 wrote,
// along with the other things that such a node does not record: drift checks and applied secrets.

// fillBatch is how many rows are locked at a time.
const fillBatch = 200

// FillColumns goes through the stale rows once, newest first. It leaves those that are locked for the next call.
func (db *DB) FillColumns(ctx context.Context) error {
	return errors.Join(db.fillTable(ctx, "pipelines", (*Queries).fillPipelines), db.fillTable(ctx, "runs", (*Queries).fillRuns))
}

func (db *DB) fillTable(ctx context.Context, table string, fill func(*Queries, context.Context, []int64) error) error {
	var failures []error
	for below, size := int64(math.MaxInt64), fillBatch; ; {
		ids, err := values[int64](ctx, &db.Queries, `SELECT id FROM `+table+` WHERE columns_stale AND id < $1 ORDER BY id DESC LIMIT $2`, below, size)
		if err != nil || len(ids) == 0 {
			return errors.Join(append(failures, err)...)
		}
		err = db.InTx(ctx, func(q *Queries) error {
			locked, err := values[int64](ctx, q, `SELECT id FROM `+table+` WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED`, ids)
			if err != nil {
				return err
			}
			return fill(q, ctx, locked)
		})
		switch {
		case Unavailable(err):
			return err
		case err != nil && len(ids) > 1:
			// One row that cannot be read must not hold up the others, so it is narrowed down.
			size = len(ids) / 2
			continue
		case err != nil:
			failures = append(failures, fmt.Errorf("fill the columns of %s %d: %w", table, ids[0], err))
		}
		below, size = ids[len(ids)-1], min(2*size, fillBatch)
	}
}

func (q *Queries) fillPipelines(ctx context.Context, ids []int64) error {
	pipelines, err := q.findPipelines(ctx, `l.id = ANY($1)`, ids)
	for i := 0; err == nil && i < len(pipelines); i++ {
		err = q.savePipelineColumns(ctx, &pipelines[i])
	}
	return err
}

func (q *Queries) fillRuns(ctx context.Context, ids []int64) error {
	runs, err := q.findRuns(ctx, `WHERE r.id = ANY($1)`, ids)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	for _, r := range runs {
		batch.Queue(`UPDATE runs SET columns_stale = false, (`+runColumns+`) = (`+runValues+`) WHERE id = @id`, runArgs(r.Run))
		for _, s := range r.Steps {
			batch.Queue(`UPDATE action_executions SET (`+stepColumns+`) = (`+stepValues+`) WHERE id = @id`, stepArgs(s))
			queueDriftAnswer(&batch, r.Run, s)
		}
	}
	if err := q.send(ctx, &batch); err != nil {
		return err
	}
	return q.fillAppliedSecrets(ctx, runs)
}

const (
	runColumns = `revision, pull_request, creator_id, started_at, awaits`
	runValues  = `@revision, @pull_request, @creator_id, @started_at, @awaits`
)

func runArgs(r *run.Run) pgx.NamedArgs {
	args := pgx.NamedArgs{"id": r.ID, "revision": r.Revision(), "started_at": r.Started, "awaits": r.Awaits}
	if r.PullRequest != nil {
		args["pull_request"] = r.PullRequest.Number
	}
	if r.Creator != nil {
		args["creator_id"] = r.Creator.ID
	}
	return args
}

const (
	stepColumns = `type, status, started_at, finished_at, working_directory, tf_workspace, risk, drift_count`
	stepValues  = `@type, @status, @started_at, @finished_at, @working_directory, @tf_workspace, @risk, @drift_count`
)

func stepArgs(s *run.Step) pgx.NamedArgs {
	return pgx.NamedArgs{
		"id": s.ID, "type": s.Action.Type, "status": s.Status, "started_at": s.Started, "finished_at": s.Finished,
		"working_directory": asText(s.Target.Directory), "tf_workspace": asText(s.Target.Workspace), "risk": s.Risk(), "drift_count": s.DriftCount(),
	}
}

// asText replaces what a text column cannot hold. A step that failed on a bad directory keeps that directory as it was given.
func asText(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
}
