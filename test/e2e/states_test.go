package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

const emptyState = `{"version": 4, "terraform_version": "1.6.0", "serial": 1, "lineage": "another", "resources": []}`

func TestStates(t *testing.T) {
	group(t, h.Options{}, map[string]func(*testing.T, *h.Server){
		"bring one in":             testUpload,
		"a committed one":          testCommittedState,
		"rename and retire":        testRenameState,
		"ARTIFACT":                 testArtifact,
		"moving to a real backend": testMigration,
	})
}

// applied returns a project whose one state holds oneResource, and that state's file.
func applied(t *testing.T, s *h.Server) (*h.Project, api.State, []byte) {
	t.Helper()
	p := s.NewProject(t, h.Files{"main.tf": oneResource})
	r := p.NewPipeline(h.Plan + h.Apply).Run(api.StatusSuccessful)
	h.Contains(t, r.Log("Plan"), "no state yet")
	state := h.Must(p.States(t.Context(), false, api.PageOptions{}))(t).States[0]
	return p, state, h.Must(p.DownloadState(t.Context(), state.ID, 0))(t)
}

func hasChanges(p *h.Project, yaml string) bool {
	return p.NewPipeline(yaml).Run(api.StatusSuccessful).Step("Plan").TerraformPlan.HasChanges
}

func testUpload(t *testing.T, s *h.Server) {
	_, source, file := applied(t, s)
	p := s.NewProject(t, h.Files{"infra/main.tf": oneResource})
	const plan = "- {action: Plan, type: TERRAFORM_PLAN, working_directory: infra}\n"
	upload := func(state []byte, force bool) (*api.State, error) {
		return p.UploadState(t.Context(), api.StateRequest{WorkingDirectory: new("./infra/"), State: state, Force: force})
	}
	state := h.Must(upload(file, false))(t)
	h.Equal(t, "the state", []any{state.WorkingDirectory, state.TFWorkspace, state.ResourceCount, state.Lineage}, []any{"infra", "default", 1, source.Lineage})
	h.Equal(t, "changes", hasChanges(p, plan), false)

	p.Repo.Commit(h.Files{"infra/more.tf": `resource "terraform_data" "more" {}`})
	waiting := p.NewPipeline(plan + h.Gate + "- {action: Apply, type: TERRAFORM_APPLY, working_directory: infra}").Run(api.StatusWaiting)
	asBase64 := h.Must(json.Marshal(append([]byte("\ufeff"), file...)))(t)
	h.Equal(t, "the serial is raised", h.Must(upload(asBase64, false))(t).Serial, state.Serial+1)
	h.Contains(t, waiting.Do(api.OperationApprove, api.StatusFailed).ErrorMessage, "stale")

	h.Refused(t, h.Err(upload([]byte(`{"format_version": "1.0", "values": {}}`), true)), http.StatusBadRequest, "show -json")
	h.Refused(t, h.Err(upload(nil, true)), http.StatusBadRequest, "state")
	h.Refused(t, h.Err(upload([]byte(emptyState), false)), http.StatusConflict, "lineage", "force")
	h.Equal(t, "forced", h.Must(upload([]byte(emptyState), true))(t).ResourceCount, 0)
	h.Equal(t, "versions", h.Must(p.StateVersions(t.Context(), state.ID, api.PageOptions{}))(t).TotalElementCount, 3)
	h.Contains(t, string(h.Must(p.DownloadState(t.Context(), state.ID, 1))(t)), "reviewed")
}

func testCommittedState(t *testing.T, s *h.Server) {
	_, _, file := applied(t, s)
	p := s.NewProject(t, h.Files{"main.tf": oneResource, "terraform.tfstate": string(file), "more.tf": `resource "terraform_data" "more" {}`})
	l := p.NewPipeline(h.Plan + h.Apply)
	h.Equal(t, "rows", h.Rows(l.Run(api.StatusSuccessful).Step("Apply")), map[string]string{"terraform_data.more": "CREATE APPLIED"})
	// From now on the kept one counts, though the file is still there.
	h.Equal(t, "rows", h.Rows(l.Run(api.StatusSuccessful).Step("Apply")), map[string]string{})
	state := h.Must(p.States(t.Context(), false, api.PageOptions{}))(t).States[0]
	versions := h.Must(p.StateVersions(t.Context(), state.ID, api.PageOptions{}))(t).Versions
	h.Equal(t, "sources", []string{versions[0].Source, versions[len(versions)-1].Source}, []string{"APPLY", "REPOSITORY"})
}

func testRenameState(t *testing.T, s *h.Server) {
	p, state, file := applied(t, s)
	h.Refused(t, p.Delete(t.Context()), http.StatusConflict, "1 resources")
	p.Repo.Commit(h.Files{"main.tf": "", "moved/main.tf": oneResource})
	const plan = "- {action: Plan, type: TERRAFORM_PLAN, working_directory: moved}\n"
	blind := p.NewPipeline(plan + h.Gate + "- {action: Apply, type: TERRAFORM_APPLY, working_directory: moved}").Run(api.StatusWaiting)

	h.Must(p.RenameState(t.Context(), state.ID, api.StateRequest{WorkingDirectory: new("moved")}))(t)
	h.Contains(t, blind.Do(api.OperationApprove, api.StatusFailed).ErrorMessage, "renamed", "run the pipeline again")
	h.Equal(t, "changes", hasChanges(p, plan), false)

	h.Check(t, p.RetireState(t.Context(), state.ID))
	h.Equal(t, "in use", h.Must(p.States(t.Context(), false, api.PageOptions{}))(t).TotalElementCount, 0)
	h.Equal(t, "its versions stay", h.Must(p.DownloadState(t.Context(), state.ID, 0))(t), file)
	h.Check(t, p.Delete(t.Context()))
}

func testArtifact(t *testing.T, s *h.Server) {
	p := s.NewProject(t, h.Files{"old/main.tf": oneResource})
	action := func(kind, where string) string {
		return fmt.Sprintf("- {action: %s, type: TERRAFORM_%[1]s, working_directory: %s}}\n", kind, where)
	}
	const artifact = ", backend: {type: ARTIFACT, artifact: network"
	p.NewPipeline(action("Plan", "old"+artifact) + action("Apply", "old"+artifact)).Run(api.StatusSuccessful)
	p.Repo.Commit(h.Files{"old": "", "new/main.tf": oneResource, "remote/main.tf": "terraform {\n backend \"pg\" {}\n}"})
	h.Equal(t, "changes after a rename", hasChanges(p, action("Plan", "new"+artifact)), false)
	h.Equal(t, "changes in another version", hasChanges(p, action("Plan", "new"+artifact+", artifact_version: 2")), true)
	h.Contains(t, p.NewPipeline(action("Plan", "remote"+artifact)).Run(api.StatusFailed).Now().ErrorMessage, "ARTIFACT", `"pg"`)
}

func testMigration(t *testing.T, s *h.Server) {
	p, state, _ := applied(t, s)
	p.Repo.Commit(h.Files{"backend.tf": "terraform {\n backend \"pg\" {}\n}"})
	h.Contains(t, p.NewPipeline(h.Plan).Run(api.StatusFailed).Now().ErrorMessage, "state push", fmt.Sprintf("states/%d/download", state.ID))
}
