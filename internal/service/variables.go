package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/pipeline"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

func variablePath(domain string, id int64) string {
	return fmt.Sprintf("%s/variables/%d", workspacePath(domain), id)
}

func (s *Service) variable(domain string, v *store.Variable) *api.Variable {
	shown := &api.Variable{
		Links: s.linksBelow(workspacePath(domain), fmt.Sprintf("/variables/%d", v.ID)), ID: v.ID,
		Key: v.Key, Type: v.Type, Encrypted: v.Encrypted, Settable: v.Settable, PullRequests: v.PullRequests, Description: v.Description,
	}
	if !v.Encrypted {
		shown.Value = v.Value
	}
	if v.ProjectID != 0 {
		shown.Project = &api.NameRef{Name: v.Project}
	}
	if v.PipelineID != 0 {
		shown.Pipeline = &api.IDRef{ID: v.PipelineID}
	}
	if v.ActionID != 0 {
		shown.Action = &api.IDRef{ID: v.ActionID}
	}
	return shown
}

// variableScope finds the narrowest scope that f names, and checks that the wider ones agree.
func (s *Service) variableScope(ctx context.Context, g *store.Grant, f api.VariableFilter) (store.VariableScope, error) {
	var p *store.Pipeline
	var err error
	switch {
	case f.ActionID != 0:
		p, err = s.db.FindPipelineOfAction(ctx, g.Workspace.ID, f.ActionID)
		err = missing(err, "action %d does not exist in this workspace", f.ActionID)
	case f.PipelineID != 0:
		p, err = s.db.FindPipeline(ctx, f.PipelineID)
		if errors.Is(err, store.ErrNotFound) || err == nil && p.WorkspaceID != g.Workspace.ID {
			err = notFound("pipeline %d does not exist in this workspace", f.PipelineID)
		}
	case f.ProjectName != "":
		project, err := s.db.FindProject(ctx, g.Workspace.ID, f.ProjectName)
		if err != nil {
			return store.VariableScope{}, noProject(err, At{Domain: g.Workspace.Domain, Project: f.ProjectName})
		}
		return store.VariableScope{ProjectID: project.ID, Project: project.Name}, nil
	default:
		return store.VariableScope{}, nil
	}
	if err != nil {
		return store.VariableScope{}, err
	}
	if f.PipelineID != 0 && f.PipelineID != p.PipelineID || f.ProjectName != "" && f.ProjectName != p.Project {
		return store.VariableScope{}, invalid("the project, pipeline and action do not belong together: name only the narrowest")
	}
	return store.VariableScope{ProjectID: p.ProjectID, Project: p.Project, PipelineID: p.PipelineID, ActionID: f.ActionID}, nil
}

func (s *Service) FindVariables(ctx context.Context, c *Caller, at At, f api.VariableFilter, o api.PageOptions) (*api.VariableList, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	scope, err := s.variableScope(ctx, g, f)
	if err != nil {
		return nil, err
	}
	w := window(o)
	vars, total, err := s.db.FindVariables(ctx, g.Workspace.ID, scope, w)
	return &api.VariableList{
		Links: s.linksBelow(workspacePath(at.Domain), "/variables"), Page: pageOf(w, len(vars), total),
		Variables: each(vars, func(v store.Variable) api.Variable { return *s.variable(at.Domain, &v) }),
	}, err
}

func (s *Service) FindVariable(ctx context.Context, c *Caller, at At, id int64) (*api.Variable, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	v, err := s.db.FindVariable(ctx, g.Workspace.ID, id)
	if err != nil {
		return nil, noVariable(err, id)
	}
	return s.variable(at.Domain, v), nil
}

func noVariable(err error, id int64) error {
	return missing(err, "variable %d does not exist in this workspace", id)
}

func (s *Service) CreateVariable(ctx context.Context, c *Caller, at At, req api.VariableRequest) (*api.Variable, error) {
	g, err := c.as(at.Domain, api.RoleAdmin)
	if err != nil {
		return nil, err
	}
	var f api.VariableFilter
	if req.Project != nil {
		f.ProjectName = req.Project.Name
	}
	if req.Pipeline != nil {
		f.PipelineID = req.Pipeline.ID
	}
	if req.Action != nil {
		f.ActionID = req.Action.ID
	}
	// An empty scope must not quietly widen a secret to the whole workspace.
	if req.Project != nil && f.ProjectName == "" || req.Pipeline != nil && f.PipelineID == 0 || req.Action != nil && f.ActionID == 0 {
		return nil, invalid("the scope is empty: give project.name, pipeline.id or action.id, or leave all out for the whole workspace")
	}
	v := &store.Variable{}
	if v.VariableScope, err = s.variableScope(ctx, g, f); err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(q *store.Queries) error { return saveVariable(ctx, q, g, v, req, "VARIABLE_CREATED") })
	return s.variable(at.Domain, v), err
}

func (s *Service) UpdateVariable(ctx context.Context, c *Caller, at At, id int64, req api.VariableRequest) (updated *api.Variable, err error) {
	g, err := c.as(at.Domain, api.RoleAdmin)
	if err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		v, err := q.LockVariable(ctx, g.Workspace.ID, id)
		if err != nil {
			return noVariable(err, id)
		}
		if req.Project != nil && req.Project.Name != v.Project || req.Pipeline != nil && req.Pipeline.ID != v.PipelineID || req.Action != nil && req.Action.ID != v.ActionID {
			return invalid("a variable's scope cannot change: make it anew in the other scope")
		}
		if v.Encrypted && (req.Value == nil || *req.Value == "") {
			if req.Encrypted != nil && !*req.Encrypted {
				return invalid("an encrypted value is never shown: to make %s plain, give its value again", v.Key)
			}
			// The empty value of a GET, sent back, keeps the secret.
			req.Value = nil
		}
		err = saveVariable(ctx, q, g, v, req, "VARIABLE_UPDATED")
		updated = s.variable(at.Domain, v)
		return err
	})
	return updated, err
}

func saveVariable(ctx context.Context, q *store.Queries, g *store.Grant, v *store.Variable, req api.VariableRequest, action string) error {
	setText(&v.Key, req.Key)
	set(&v.Value, req.Value)
	set(&v.Type, req.Type)
	set(&v.Encrypted, req.Encrypted)
	set(&v.Settable, req.Settable)
	set(&v.PullRequests, req.PullRequests)
	set(&v.Description, req.Description)
	if err := firstError(badInput(pipeline.CheckVariable(&v.VariableDefinition)), checkComment("description", v.Description)); err != nil {
		return err
	}
	if err := q.SaveVariable(ctx, g.Workspace.ID, v); err != nil {
		return taken(err, "this scope has a variable %s already: change that one with PATCH", v.Key)
	}
	return audit(ctx, q, g, action, variablePath(g.Workspace.Domain, v.ID), v.Key)
}

func (s *Service) DeleteVariable(ctx context.Context, c *Caller, at At, id int64) error {
	g, err := c.as(at.Domain, api.RoleAdmin)
	if err != nil {
		return err
	}
	return s.db.InTx(ctx, func(q *store.Queries) error {
		v, err := q.LockVariable(ctx, g.Workspace.ID, id)
		if err != nil {
			return noVariable(err, id)
		}
		if err := q.DeleteVariable(ctx, id); err != nil {
			return err
		}
		return audit(ctx, q, g, "VARIABLE_DELETED", variablePath(at.Domain, id), v.Key)
	})
}

// runVariables reads what is stored for a pipeline's runs, by level.
func runVariables(ctx context.Context, q *store.Queries, place store.Place) (run.Variables, error) {
	stored, err := q.FindVariablesFor(ctx, place)
	vars := run.Variables{Action: map[int64][]api.VariableDefinition{}}
	for _, v := range stored {
		switch {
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
