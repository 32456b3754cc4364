package service

import (
	"context"
	"slices"
	"time"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

const (
	// MaxOverview bounds the pipelines that an overview reads.
	MaxOverview = 2000
	// driftDepth is how many of a pipeline's runs are searched for its latest drift check.
	driftDepth = 200
)

// Overview is a workspace or a project at a glance. It takes the same few queries whatever its size.
type Overview struct {
	// ToApprove and ToAcknowledge wait for the caller. A project's overview has neither.
	ToApprove, ToAcknowledge []api.Execution
	Drifted                  []Drift
	Projects                 []ProjectOverview
	Page                     api.Page
	// Partial says that there are more than MaxOverview pipelines.
	Partial bool
}

// ProjectOverview is a project with its pipelines.
type ProjectOverview struct {
	api.Project
	Pipelines []PipelineOverview
}

// PipelineOverview is a pipeline with its newest run, if it has had one.
type PipelineOverview struct {
	api.PipelineRef
	Disabled bool
	Last     *api.Execution
}

// Drift is a drift check that found some, and that no later one has followed.
type Drift struct {
	Run   *api.Execution
	Check api.ActionExecution
}

// FindOverview covers at's project or, without one, a page of the workspace's projects.
func (s *Service) FindOverview(ctx context.Context, c *Caller, at At, o api.PageOptions) (*Overview, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	overview := &Overview{}
	var projectID int64
	if at.Project == "" {
		err = s.surveyWorkspace(ctx, c, at, g, o, overview)
	} else {
		projectID, err = s.surveyProject(ctx, c, at, overview)
	}
	if err != nil {
		return nil, err
	}
	pipelines, err := s.db.FindPipelinesIn(ctx, g.Workspace.ID, projectID, MaxOverview+1)
	if err != nil {
		return nil, err
	}
	if overview.Partial = len(pipelines) > MaxOverview; overview.Partial {
		pipelines = pipelines[:MaxOverview]
	}
	if err := s.placePipelines(ctx, overview.Projects, pipelines); err != nil {
		return nil, err
	}
	overview.Drifted, err = s.findDrift(ctx, pipelines)
	return overview, err
}

func (s *Service) surveyWorkspace(ctx context.Context, c *Caller, at At, g *store.Grant, o api.PageOptions, overview *Overview) error {
	projects, err := s.FindProjects(ctx, c, at, o)
	if err != nil {
		return err
	}
	overview.Page = projects.Page
	overview.Projects = each(projects.Projects, func(p api.Project) ProjectOverview { return ProjectOverview{Project: p} })
	if overview.ToApprove, err = s.FindRunsToApprove(ctx, c, at); err != nil || !c.Can(at.Domain, api.RoleAdmin) {
		return err
	}
	blocking, err := s.db.FindBlockingRunsIn(ctx, g.Workspace.ID, maxPageSize)
	overview.ToAcknowledge = each(blocking, func(r *store.Run) api.Execution { return *s.execution(r) })
	return err
}

func (s *Service) surveyProject(ctx context.Context, c *Caller, at At, overview *Overview) (id int64, err error) {
	_, stored, err := s.inProject(ctx, c, at, api.RoleViewer)
	if err != nil {
		return 0, err
	}
	project, err := s.FindProject(ctx, c, at)
	if err != nil {
		return 0, err
	}
	overview.Projects = []ProjectOverview{{Project: *project}}
	return stored.ID, nil
}

// placePipelines gives each of the projects its pipelines, with their newest runs.
func (s *Service) placePipelines(ctx context.Context, projects []ProjectOverview, pipelines []store.Pipeline) error {
	byName := map[string]*ProjectOverview{}
	for i := range projects {
		byName[projects[i].Name] = &projects[i]
	}
	shown := slices.DeleteFunc(slices.Clone(pipelines), func(p store.Pipeline) bool { return byName[p.Project] == nil })
	runs, err := s.db.FindLastRuns(ctx, each(shown, func(p store.Pipeline) int64 { return p.PipelineID }))
	last := map[int64]*api.Execution{}
	for _, r := range runs {
		last[r.PipelineID] = s.execution(r)
	}
	for _, p := range shown {
		project := byName[p.Project]
		project.Pipelines = append(project.Pipelines, PipelineOverview{
			PipelineRef: api.PipelineRef{Links: s.links(pipelinePath(p.Place)), ID: p.PipelineID, Name: p.Definition.Name},
			Disabled:    p.Definition.Disabled, Last: last[p.PipelineID],
		})
	}
	return err
}

func (s *Service) findDrift(ctx context.Context, pipelines []store.Pipeline) ([]Drift, error) {
	var ids []int64
	for _, p := range pipelines {
		if slices.ContainsFunc(p.Definition.Actions, func(a api.ActionDefinition) bool { return a.Type == api.ActionDrift }) {
			ids = append(ids, p.PipelineID)
		}
	}
	runs, err := s.db.FindLastDriftChecks(ctx, ids, driftDepth)
	var found []Drift
	for _, r := range runs {
		for _, step := range r.Current() {
			if check := lastAnswer(r, step); check != nil && len(check.Summary.Drifted) > 0 {
				found = append(found, Drift{Run: s.execution(r), Check: s.actionExecution(r, check)})
			}
		}
	}
	return found, err
}

// lastAnswer returns the newest attempt at a drift check that came to an answer. One that broke says nothing.
func lastAnswer(r *store.Run, step *run.Step) *run.Step {
	if step.Action.Type != api.ActionDrift {
		return nil
	}
	for _, id := range slices.Backward(append(slices.Clone(step.Previous), step.ID)) {
		if a := r.Step(id); a.Summary != nil && (a.Status == api.StatusSuccessful || len(a.Summary.Drifted) > 0) {
			return a
		}
	}
	return nil
}

// RunOverview is a run as one member finds it, all of one moment.
type RunOverview struct {
	*api.Execution
	// Attempts holds every action execution, earlier attempts too, by id.
	Attempts map[string]api.ActionExecution
	// Position is the newest event that this takes in. A stream opened there misses nothing.
	Position int64
	// NoApproval says why the caller cannot approve the waiting gate, and NoRetry why nobody can retry the run.
	NoApproval, NoRetry string
}

// FindRunOverview returns a run with what the caller may do to it.
func (s *Service) FindRunOverview(ctx context.Context, c *Caller, at At) (*RunOverview, error) {
	g, err := c.as(at.Domain, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	r, err := s.inRun(ctx, c, at, api.RoleViewer)
	if err != nil {
		return nil, err
	}
	o := &RunOverview{Attempts: map[string]api.ActionExecution{}, Position: r.EventSeq}
	if o.Execution, err = s.liveExecution(ctx, r); err != nil {
		return nil, err
	}
	for _, step := range r.Steps {
		o.Attempts[step.ID.String()] = s.actionExecution(r, step)
	}
	for _, current := range o.ActionExecutions {
		o.Attempts[current.ActionExecutionID] = current
	}
	if gate := r.Gate(); gate != nil {
		_, refusal := c.as(at.Domain, api.RoleApprover)
		if refusal = firstError(refusal, r.MayApprove(gate, g.Member.Person())); refusal != nil {
			o.NoApproval = refusal.Error()
		} else if !time.Now().Before(*gate.Expires) {
			o.NoApproval = "the time for approval is up: run the pipeline again"
		}
	}
	refusal := r.MayRetry()
	if refusal == nil {
		refusal = checkNotOvertaken(ctx, &s.db.Queries, r)
	}
	if refusal != nil {
		if Explain(refusal).Code != api.CodeConflict {
			return nil, refusal
		}
		o.NoRetry = refusal.Error()
	}
	return o, nil
}

// FindMembership returns the caller as a member of the workspace or, outside it, of their token's own.
func (s *Service) FindMembership(c *Caller, domain string) *api.Member {
	if g, err := c.as(domain, api.RoleViewer); err == nil {
		return new(s.member(domain, g.Member))
	}
	return s.FindUser(c)
}

// FindSettable lists the names of the variables that a run of the pipeline may set.
func (s *Service) FindSettable(ctx context.Context, c *Caller, at At) ([]string, error) {
	_, p, err := inPipeline(ctx, c, at, api.RoleRunner, s.db.FindPipeline)
	if err != nil {
		return nil, err
	}
	vars, err := runVariables(ctx, &s.db.Queries, p.Place)
	if err != nil {
		return nil, err
	}
	declared := slices.Concat(vars.Workspace, vars.Project, vars.Pipeline, p.Definition.Variables)
	for _, a := range p.Definition.Actions {
		declared = slices.Concat(declared, vars.Action[a.ID], a.Variables)
	}
	var keys []string
	for _, v := range declared {
		if v.Settable && run.Settable(&p.Definition, vars, v.Key) {
			keys = append(keys, v.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}
