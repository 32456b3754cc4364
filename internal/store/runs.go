package store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/run"
)

// Run is a run with what the database adds to it.
type Run struct {
	*run.Run
	Place Place
	// Node holds the run. Fence grows each time it changes hands.
	Node        uuid.NullUUID
	Fence       int64
	HasSnapshot bool
	// EventSeq is the newest event of its stream when it was loaded.
	EventSeq int64
	// Was is the status that the database has.
	Was api.Status

	stored      RunRow
	storedSteps map[uuid.UUID][]byte
}

// RunRow is the stored form of a Run. It is exported because pgx fills only exported fields.
type RunRow struct {
	Place
	ID          int64
	Detail      []byte
	Node        uuid.NullUUID
	Fence       int64
	HasSnapshot bool
	EventSeq    int64
}

// CreateRun stores a new run. The caller holds the pipeline's lock.
func (q *Queries) CreateRun(ctx context.Context, place Place, r *run.Run, idempotencyKey string) (_ *Run, err error) {
	if r.ID, err = q.nextID(ctx, "runs"); err != nil {
		return nil, err
	}
	r.PipelineID = place.PipelineID
	sealed, err := sealJSON(q, rowName("runs", r.ID), r.Input)
	if err != nil {
		return nil, err
	}
	err = q.exec(ctx, `
		WITH counted AS (UPDATE pipelines SET run_count = run_count + 1 WHERE id = $2)
		INSERT INTO runs (id, pipeline_id, status, ended, trigger, ref, detail, sealed_input, idempotency_key, created_at)
		VALUES ($1, $2, $3, false, $4, $5, '', $6, nullif($7, ''), $8)`,
		r.ID, place.PipelineID, r.Status, r.Trigger, r.Ref, sealed, idempotencyKey, r.Created)
	if err != nil {
		return nil, err
	}
	created := &Run{Run: r, Place: place, storedSteps: map[uuid.UUID][]byte{}}
	return created, q.SaveRun(ctx, created)
}

// FindRun returns a run without its Input.
func (q *Queries) FindRun(ctx context.Context, id int64) (*Run, error) {
	return q.findRun(ctx, `WHERE r.id = $1`, id)
}

func (q *Queries) FindRunByKey(ctx context.Context, pipelineID int64, idempotencyKey string) (*Run, error) {
	return q.findRun(ctx, `WHERE r.pipeline_id = $1 AND r.idempotency_key = $2`, pipelineID, idempotencyKey)
}

func (q *Queries) FindRunOfStep(ctx context.Context, stepID uuid.UUID) (*Run, error) {
	return q.findRun(ctx, `WHERE r.id = (SELECT run_id FROM action_executions WHERE id = $1)`, stepID)
}

// LockRun returns a run with its Input. It locks the pipeline first, since
// what a run does next depends on the others in its queue.
func (q *Queries) LockRun(ctx context.Context, id int64) (*Run, error) {
	sealed, err := value[[]byte](ctx, q, `
		SELECT sealed_input FROM runs WHERE id = $1
			AND pipeline_id = (SELECT id FROM pipelines WHERE id = (SELECT pipeline_id FROM runs WHERE id = $1) FOR NO KEY UPDATE)
		FOR NO KEY UPDATE`, id)
	if err != nil {
		return nil, err
	}
	r, err := q.FindRun(ctx, id)
	if err != nil {
		return nil, err
	}
	r.Input = &run.Input{}
	return r, openJSON(ctx, q, rowName("runs", id), sealed, r.Input)
}

// SaveRunInput writes a locked run's Input again.
func (q *Queries) SaveRunInput(ctx context.Context, r *Run) error {
	sealed, err := sealJSON(q, rowName("runs", r.ID), r.Input)
	if err != nil {
		return err
	}
	return q.exec(ctx, `UPDATE runs SET sealed_input = $2 WHERE id = $1`, r.ID, sealed)
}

// FindRuns lists a pipeline's runs, newest first.
func (q *Queries) FindRuns(ctx context.Context, pipelineID int64, w Window) ([]*Run, int, error) {
	total, err := value[int](ctx, q, `SELECT run_count FROM pipelines WHERE id = $1`, pipelineID)
	if err != nil {
		return nil, 0, err
	}
	runs, err := q.findRuns(ctx, `WHERE r.id = ANY(ARRAY(SELECT id FROM runs WHERE pipeline_id = $1 ORDER BY id DESC LIMIT $2 OFFSET $3)) ORDER BY r.id DESC`,
		pipelineID, w.Limit, w.Offset)
	return runs, total, err
}

// FindWaitingRuns lists the workspace's runs that wait for a person, oldest first.
func (q *Queries) FindWaitingRuns(ctx context.Context, workspaceID int64, limit int) ([]*Run, error) {
	return q.findRuns(ctx, `WHERE NOT r.ended AND r.status = $2 AND w.id = $1 ORDER BY r.id LIMIT $3`, workspaceID, api.StatusWaiting, limit)
}

func (q *Queries) findRun(ctx context.Context, where string, args ...any) (*Run, error) {
	runs, err := q.findRuns(ctx, where, args...)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, ErrNotFound
	}
	return runs[0], nil
}

// findRuns reads runs and their steps in one statement, so that they are of one moment.
func (q *Queries) findRuns(ctx context.Context, where string, args ...any) ([]*Run, error) {
	type row struct {
		RunRow
		StepIDs     []uuid.UUID
		StepDetails [][]byte
	}
	rows, err := all[row](ctx, q, `SELECT `+placeColumns+`, r.id, r.detail, r.node_id, r.fence, r.has_snapshot, r.event_seq, s.ids, s.details
		FROM runs r JOIN pipelines l ON l.id = r.pipeline_id`+placeJoins+`
		CROSS JOIN LATERAL (SELECT array_agg(id) ids, array_agg(detail) details FROM action_executions WHERE run_id = r.id) s `+where, args...)
	if err != nil {
		return nil, err
	}
	runs := make([]*Run, len(rows))
	for i, row := range rows {
		r := &Run{
			Run: &run.Run{ID: row.ID, PipelineID: row.PipelineID}, Place: row.Place,
			Node: row.Node, Fence: row.Fence, HasSnapshot: row.HasSnapshot, EventSeq: row.EventSeq,
			stored: row.RunRow, storedSteps: make(map[uuid.UUID][]byte, len(row.StepIDs)),
		}
		if err := json.Unmarshal(row.Detail, r.Run); err != nil {
			return nil, fmt.Errorf("read run %d: %w", row.ID, err)
		}
		for j, id := range row.StepIDs {
			step := &run.Step{ID: id}
			if err := json.Unmarshal(row.StepDetails[j], step); err != nil {
				return nil, fmt.Errorf("read action execution %s: %w", id, err)
			}
			r.Steps = append(r.Steps, step)
			r.storedSteps[id] = row.StepDetails[j]
		}
		r.Was = r.Status
		runs[i] = r
	}
	return runs, nil
}

// SaveRun writes what has changed in a locked run, and tells those who follow it.
func (q *Queries) SaveRun(ctx context.Context, r *Run) error {
	var batch pgx.Batch
	news := api.StatusEvent{Status: r.Status, ActionExecutions: []api.ActionStatus{}}
	for _, s := range r.Steps {
		detail, err := json.Marshal(s)
		if err != nil {
			return err
		}
		if bytes.Equal(detail, r.storedSteps[s.ID]) {
			continue
		}
		batch.Queue(`INSERT INTO action_executions (id, run_id, blocking, detail) VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET blocking = $3, detail = $4`, s.ID, r.ID, s.Blocking, detail)
		r.storedSteps[s.ID] = detail
		news.ActionExecutions = append(news.ActionExecutions, api.ActionStatus{ActionExecutionID: s.ID.String(), Name: s.Action.Name, Status: s.Status})
	}
	detail, err := json.Marshal(r.Run)
	if err != nil {
		return err
	}
	if batch.Len() == 0 && bytes.Equal(detail, r.stored.Detail) && r.Fence == r.stored.Fence && r.Node == r.stored.Node {
		return nil
	}
	r.stored.Detail, r.stored.Fence, r.stored.Node = detail, r.Fence, r.Node

	var expires *time.Time
	if gate := r.Gate(); gate != nil {
		expires = gate.Expires
	}
	payload, err := json.Marshal(news)
	if err != nil {
		return err
	}
	batch.Queue(`
		WITH saved AS (
			UPDATE runs SET status = $2, ended = $3, detail = $4, node_id = $5, fence = $6, expires_at = $7, finished_at = $8,
				event_seq = event_seq + 1, has_events = true,
				queue_position = CASE WHEN ended AND NOT $3 THEN nextval('queue_positions') ELSE queue_position END
			WHERE id = $1 RETURNING id, event_seq)
		INSERT INTO run_events SELECT id, event_seq, $9, NULL, 0, 0, $10 FROM saved`,
		r.ID, r.Status, r.Status.Ended(), detail, r.Node, r.Fence, expires, r.Finished, api.StreamStatus, payload)
	batch.Queue(`SELECT pg_notify($1, $2)`, channel, Notice{RunID: r.ID, Status: r.Status}.encode())
	return q.conn.SendBatch(ctx, &batch).Close()
}

// FindPlaceOfRun is the cheapest proof that a run still exists, and where.
func (q *Queries) FindPlaceOfRun(ctx context.Context, id int64) (Place, error) {
	return one[Place](ctx, q, `SELECT `+placeColumns+` FROM runs r JOIN pipelines l ON l.id = r.pipeline_id`+placeJoins+`WHERE r.id = $1`, id)
}

// FindLastSuccess returns the commit of the pipeline's last successful run on a ref, or "".
func (q *Queries) FindLastSuccess(ctx context.Context, pipelineID int64, ref string) (string, error) {
	runs, err := q.findRuns(ctx, `WHERE r.id = (SELECT id FROM runs WHERE pipeline_id = $1 AND ref = $2 AND status = $3 ORDER BY id DESC LIMIT 1)`,
		pipelineID, ref, api.StatusSuccessful)
	if err != nil || len(runs) == 0 || runs[0].Commit == nil {
		return "", err
	}
	return runs[0].Commit.Revision, nil
}
