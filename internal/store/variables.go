package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/run"
)

// VariableScope is where a variable counts. An id of 0 is unset, and a narrower one needs the wider ones.
type VariableScope struct {
	ProjectID  int64
	Project    string
	PipelineID int64
	ActionID   int64
}

type Variable struct {
	ID int64
	VariableScope
	api.VariableDefinition
}

type variableRow struct {
	ID int64
	VariableScope
	Key, Description                  string
	Type                              api.VariableType
	Encrypted, Settable, PullRequests bool
	SealedValue                       []byte
}

const (
	variableColumns = `v.id, coalesce(v.project_id, 0) AS project_id, coalesce(p.name, '') AS project,
		coalesce(v.pipeline_id, 0) AS pipeline_id, coalesce(v.action_id, 0) AS action_id,
		v.key, v.type, v.encrypted, v.settable, v.pull_requests, v.description, v.sealed_value`
	fromVariables = ` FROM variables v LEFT JOIN projects p ON p.id = v.project_id WHERE v.workspace_id = $1 `
)

// SaveVariable creates a variable that has no id. Every value is sealed, since people forget to tick the box.
func (q *Queries) SaveVariable(ctx context.Context, workspaceID int64, v *Variable) (err error) {
	if v.ID == 0 {
		if v.ID, err = q.nextID(ctx, "variables"); err != nil {
			return err
		}
	}
	return q.exec(ctx, `
		INSERT INTO variables (id, workspace_id, project_id, pipeline_id, action_id, key, sealed_value, type, encrypted, settable, pull_requests, description)
		VALUES ($1, $2, nullif($3::bigint, 0), nullif($4::bigint, 0), nullif($5::bigint, 0), $6, $7, $8, $9, $10, $11, $12)
		ON CONFLICT (id) DO UPDATE SET key = $6, sealed_value = $7, type = $8, encrypted = $9, settable = $10, pull_requests = $11, description = $12`,
		v.ID, workspaceID, v.ProjectID, v.PipelineID, v.ActionID, v.Key, q.seal(rowName("variables", v.ID), []byte(v.Value)),
		v.Type, v.Encrypted, v.Settable, v.PullRequests, v.Description)
}

func (q *Queries) FindVariable(ctx context.Context, workspaceID, id int64) (*Variable, error) {
	return q.findVariable(ctx, ``, workspaceID, id)
}

func (q *Queries) LockVariable(ctx context.Context, workspaceID, id int64) (*Variable, error) {
	return q.findVariable(ctx, ` FOR UPDATE OF v`, workspaceID, id)
}

func (q *Queries) findVariable(ctx context.Context, lock string, workspaceID, id int64) (*Variable, error) {
	row, err := one[variableRow](ctx, q, `SELECT `+variableColumns+fromVariables+`AND v.id = $2`+lock, workspaceID, id)
	if err != nil {
		return nil, err
	}
	return q.openVariable(ctx, row)
}

// FindVariables lists the variables of exactly that scope, or all for the zero scope. The workspace's own come only with a set of All.
func (q *Queries) FindVariables(ctx context.Context, set ProjectSet, s VariableScope, w Window) ([]*Variable, int, error) {
	rows, total, err := page[variableRow](ctx, q, w, variableColumns, fromVariables+`AND ($2::boolean OR v.project_id = ANY($3::bigint[])) AND ($4::bigint = 0 OR
		(v.project_id, coalesce(v.pipeline_id, 0), coalesce(v.action_id, 0)) = ($4, $5, $6))`, `v.id`, set.args(s.ProjectID, s.PipelineID, s.ActionID)...)
	vars := make([]*Variable, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		vars[i], err = q.openVariable(ctx, rows[i])
	}
	if err != nil {
		return nil, 0, err
	}
	return vars, total, nil
}

// VariableName is a variable of a pipeline or, unless ActionID is 0, of one of its actions.
type VariableName struct {
	Key      string
	ActionID int64
}

func (q *Queries) FindVariableNames(ctx context.Context, pipelineID int64) ([]VariableName, error) {
	return all[VariableName](ctx, q, `SELECT key, coalesce(action_id, 0) AS action_id FROM variables WHERE pipeline_id = $1 ORDER BY id`, pipelineID)
}

// FindRunVariables returns all that can reach a run of the pipeline, by level. A stack gets its
// template's, and after those its own unless it is only proposed.
func (q *Queries) FindRunVariables(ctx context.Context, p Place) (run.Variables, error) {
	vars := run.Variables{Action: map[int64][]api.VariableDefinition{}}
	rows, err := all[variableRow](ctx, q, `SELECT `+variableColumns+fromVariables+
		`AND coalesce(v.project_id, 0) IN (0, $2) AND coalesce(v.pipeline_id, 0) = ANY(0::bigint || coalesce(
			(SELECT CASE WHEN status = $4 THEN ARRAY[template_id] ELSE ARRAY[template_id, pipeline_id] END FROM stacks WHERE pipeline_id = $3), ARRAY[$3]))
		ORDER BY v.pipeline_id = $3, v.id`, p.WorkspaceID, p.ProjectID, p.PipelineID, api.StackProposed)
	var ownActions map[int64]int64
	if slices.ContainsFunc(rows, func(row variableRow) bool { return row.ActionID != 0 && row.PipelineID != p.PipelineID }) {
		if ownActions, err = q.findStackActions(ctx, p.PipelineID); err != nil {
			return vars, err
		}
	}
	for _, row := range rows {
		row.ActionID = cmp.Or(ownActions[row.ActionID], row.ActionID)
		v, err := q.openVariable(ctx, row)
		switch {
		case err != nil:
			return vars, err
		case v.ActionID != 0:
			vars.Action[v.ActionID] = append(vars.Action[v.ActionID], v.VariableDefinition)
		case v.PipelineID != 0:
			vars.Pipeline = append(vars.Pipeline, v.VariableDefinition)
		case v.ProjectID != 0:
			vars.Project = append(vars.Project, v.VariableDefinition)
		default:
			vars.Workspace = append(vars.Workspace, v.VariableDefinition)
		}
	}
	return vars, err
}

func (q *Queries) openVariable(ctx context.Context, row variableRow) (*Variable, error) {
	plain, err := q.open(ctx, rowName("variables", row.ID), row.SealedValue)
	if err != nil {
		return nil, err
	}
	return &Variable{ID: row.ID, VariableScope: row.VariableScope, VariableDefinition: api.VariableDefinition{
		Key: row.Key, Value: string(plain), Type: row.Type, Description: row.Description,
		Encrypted: row.Encrypted, Settable: row.Settable, PullRequests: row.PullRequests,
	}}, nil
}

func (q *Queries) DeleteVariable(ctx context.Context, id int64) error {
	return q.change(ctx, `DELETE FROM variables WHERE id = $1`, id)
}
