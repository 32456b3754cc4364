package web

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/pipeline"
)

const runsPerPage = 20

type pipelinePage struct {
	frame
	Pipeline      *api.Pipeline
	YAML          string
	Runs          []api.Execution
	Pager         pager
	Admin, Runner bool
	Start         startForm
	// Template is the page of a stack's template, and Outputs the first of the pipeline's.
	Template string
	Outputs  *api.OutputList
}

type startForm struct {
	Ref, Revision, Comment string
	Variables              []api.KeyValue
	// OfferForce says that the pipeline has a condition for Force to make hold.
	OfferForce, Force bool
	// Key makes a second click start no second run.
	Key string
}

func (s *server) showPipeline(r *request) error { return s.renderPipeline(r, nil) }

func (s *server) renderPipeline(r *request, refusal error) error {
	ctx := r.Context()
	p, err := s.FindPipeline(ctx, r.caller, r.at)
	if err != nil {
		return err
	}
	definition, err := s.FindPipelineYAML(ctx, r.caller, r.at)
	if err != nil {
		return err
	}
	runs, err := s.FindRuns(ctx, r.caller, r.at, api.PageOptions{Page: r.pageNumber("page"), PerPage: runsPerPage})
	if err != nil {
		return err
	}
	page := pipelinePage{
		frame: s.frame(r, p.Name), Pipeline: p, YAML: string(definition.YAML),
		Runs: runs.Executions, Pager: r.pager("page", "runs", runs.Page), Admin: r.can(auth.EditPipelines), Runner: r.can(auth.OperateRuns),
		Start: startForm{Ref: r.FormValue("ref"), Revision: r.field("revision"), Comment: r.field("comment"), Key: rand.Text()},
	}
	page.Start.OfferForce, page.Start.Force = pipeline.WatchesChanges(p.PipelineDefinition), refusal == nil || r.field("force") != ""
	page.Crumbs, page.Poll = append(page.Crumbs, link{p.Name, r.pipelinePath()}), refusal == nil
	if p.Template != nil {
		page.Template = fmt.Sprintf("%s/pipelines/%d", r.projectPath(), p.Template.ID)
	}
	if page.Outputs, err = s.FindOutputs(ctx, r.caller, r.at, api.PageOptions{PerPage: itemsPerPage}); err != nil {
		return err
	}
	if page.Runner {
		keys, err := s.FindSettable(ctx, r.caller, r.at)
		if err != nil {
			return err
		}
		for _, key := range keys {
			page.Start.Variables = append(page.Start.Variables, api.KeyValue{Key: key, Value: r.field(variableField + key)})
		}
	}
	s.refuse(r, &page.frame, refusal)
	return r.render(page.status, "pipeline", page)
}

const variableField = "variable."

func (s *server) startRun(r *request) error {
	req := api.ExecutionRequest{Comment: r.field("comment"), Force: r.field("force") != ""}
	if ref := strings.TrimSpace(r.field("ref")); strings.HasPrefix(ref, "refs/tags/") {
		req.Tag = &api.NameRef{Name: ref}
	} else {
		req.Branch = &api.NameRef{Name: ref}
	}
	if revision := strings.TrimSpace(r.field("revision")); revision != "" {
		req.ToRevision = &api.Revision{Revision: revision}
	}
	for _, name := range slices.Sorted(maps.Keys(r.PostForm)) {
		if key, ok := strings.CutPrefix(name, variableField); ok && r.field(name) != "" {
			req.Variables = append(req.Variables, api.KeyValue{Key: key, Value: r.field(name)})
		}
	}
	if r.field("stacks") != "" {
		started, err := s.StartStacks(r.Context(), r.caller, r.at, req, r.field("key"))
		if err == nil && len(started.Executions) == 0 && len(started.Pipelines) > 0 {
			err = fault.Conflict("no stack was started: %s", started.Pipelines[0].Reason)
		}
		if err != nil {
			return s.renderPipeline(r, err)
		}
		return r.redirect(pathOf(started.HTMLURL))
	}
	e, err := s.StartRun(r.Context(), r.caller, r.at, req, r.field("key"))
	if err != nil {
		return s.renderPipeline(r, err)
	}
	return r.redirect(pathOf(e.HTMLURL))
}
