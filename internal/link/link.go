// Package link builds the addresses of objects. A path is the same in the API
// and in the run view, but for the API's prefix.
package link

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/store"
)

// Base is the server's public URL, without a trailing slash.
type Base string

// To returns the links of an object that has a page of its own.
func (b Base) To(path string) api.Links { return b.Below(path, "") }

// Below returns the links of an object that is seen on the page of its parent.
func (b Base) Below(parent, rest string) api.Links {
	return api.Links{URL: string(b) + "/api" + parent + rest, HTMLURL: string(b) + parent}
}

// PipelineOf names the pipeline of a run.
func (b Base) PipelineOf(r *store.Run) api.PipelineRef {
	return api.PipelineRef{Links: b.To(Pipeline(r.Place)), ID: r.PipelineID, Name: r.PipelineName}
}

func Workspace(domain string) string { return "/workspaces/" + domain }

func Project(domain, project string) string { return Workspace(domain) + "/projects/" + project }

func Pipeline(p store.Place) string {
	return fmt.Sprintf("%s/pipelines/%d", Project(p.Domain, p.Project), p.PipelineID)
}

func Run(r *store.Run) string { return fmt.Sprintf("%s/executions/%d", Pipeline(r.Place), r.ID) }

func Step(r *store.Run, id uuid.UUID) string { return Run(r) + "/action_executions/" + id.String() }

// Batch takes the place of any pipeline of its project.
func Batch(p store.Place, id int64) string {
	return fmt.Sprintf("%s/batches/%d", Project(p.Domain, p.Project), id)
}
