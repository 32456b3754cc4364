package store

import (
	"context"

	"github.com/planward/planward/api"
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
	Sealed []byte
}

const (
	variableColumns = `v.id, coalesce(v.project_id, 0), coalesce(p.name, ''), coalesce(v.pipeline_id, 0), coalesce(v.action_id, 0),
		v.key, '', v.type, v.encrypted, v.settable, v.pull_requests, v.description, v.sealed_value`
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
	v, err := one[Variable](ctx, q, `SELECT `+variableColumns+fromVariables+`AND v.id = $2`+lock, workspaceID, id)
	if err != nil {
		return nil, err
	}
	found := []Variable{v}
	return &found[0], q.openVariables(ctx, found)
}

// FindVariables lists the variables of exactly that scope, or all for the zero scope.
func (q *Queries) FindVariables(ctx context.Context, workspaceID int64, s VariableScope, w Window) ([]Variable, int, error) {
	vars, total, err := page[Variable](ctx, q, w, variableColumns, fromVariables+`AND ($2::bigint = 0 OR
		(v.project_id, coalesce(v.pipeline_id, 0), coalesce(v.action_id, 0)) = ($2, $3, $4))`, `v.id`, workspaceID, s.ProjectID, s.PipelineID, s.ActionID)
	if err != nil {
		return nil, 0, err
	}
	return vars, total, q.openVariables(ctx, vars)
}

// FindVariablesFor returns all that can reach a run of the pipeline.
func (q *Queries) FindVariablesFor(ctx context.Context, p Place) ([]Variable, error) {
	vars, err := all[Variable](ctx, q, `SELECT `+variableColumns+fromVariables+
		`AND coalesce(v.project_id, 0) IN (0, $2) AND coalesce(v.pipeline_id, 0) IN (0, $3)`, p.WorkspaceID, p.ProjectID, p.PipelineID)
	if err != nil {
		return nil, err
	}
	return vars, q.openVariables(ctx, vars)
}

func (q *Queries) openVariables(ctx context.Context, vars []Variable) error {
	for i := range vars {
		plain, err := q.open(ctx, rowName("variables", vars[i].ID), vars[i].Sealed)
		if err != nil {
			return err
		}
		vars[i].Value = string(plain)
	}
	return nil
}

func (q *Queries) DeleteVariable(ctx context.Context, id int64) error {
	return q.change(ctx, `DELETE FROM variables WHERE id = $1`, id)
}
