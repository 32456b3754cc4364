//go:build integration

package integration

import (
	"archive/zip"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/testenv"
	h "github.com/planward/planward/test/harness"
)

// recipeDir is the working directory of the recipes.
const recipeDir = "examples/recipes/infra/"

func recipe(t *testing.T, name string) string {
	t.Helper()
	return string(h.Must(os.ReadFile("../../examples/recipes/" + name))(t))
}

func TestLintAndScanRecipe(t *testing.T) {
	t.Parallel()
	const clean = "terraform {\n  required_version = \">= 1.6\"\n}\n\nresource \"terraform_data\" \"a\" {}\n"
	p := h.Start(t, h.Options{Env: []string{h.Path(t, testenv.TFLint(t))}}).NewProject(t, h.Files{recipeDir + "main.tf": clean})
	l := p.NewPipeline(recipe(t, "lint-and-scan.yml"))
	r := l.Run(api.StatusSuccessful)
	h.Equal(t, "the findings of clean code", r.Step("Lint").Findings, []api.Finding{})
	h.Equal(t, "the gate", r.Step("Approve").Status, api.StatusSkipped)

	p.Repo.Commit(h.Files{recipeDir + "main.tf": clean + "\nvariable \"unused\" {\n  type    = string\n  default = \"\"\n}\n"})
	r = l.Run(api.StatusWaiting)
	found := r.Step("Lint").Findings
	if len(found) != 1 {
		t.Fatalf("want one finding, got %+v", found)
	}
	h.Contains(t, found[0].Advice, "terraform_unused_declarations")
	h.Equal(t, "the finding", found[0], api.Finding{
		Scanner: "tflint", Code: "terraform_unused_declarations", Severity: api.RiskMedium, Addresses: []string{},
		Message: `variable "unused" is declared but not used`, Advice: found[0].Advice, File: recipeDir + "main.tf", Line: 7,
	})
	h.Equal(t, "the plan's own risk", r.Step("Plan").Risk, api.RiskNone)
	r.Do(api.OperationReject, api.StatusTerminated)

	p.Repo.Commit(h.Files{recipeDir + "main.tf": clean + h.NewCounter(t).Resource("b", "")})
	r = l.Run(api.StatusWaiting)
	h.Equal(t, "the report", r.Step("Scan").Report, "This configuration runs commands on the node.")
	r.Do(api.OperationReject, api.StatusTerminated)

	p.Repo.Commit(h.Files{recipeDir + "main.tf": "resource {"})
	r = l.Run(api.StatusFailed)
	h.Equal(t, "the risk of code that tflint cannot read", r.Step("Lint").Risk, api.RiskHigh)
}

const withFunction = `
provider "aws" {
  s3_use_path_style       = true
  skip_metadata_api_check = true
}
resource "aws_s3_object" "code" {
  bucket      = "code"
  key         = "function.zip"
  source      = "build/function.zip"
  source_hash = filesha256("build/function.zip")
}
`

func TestAZipReachesTheApplyOnAnotherNode(t *testing.T) {
	t.Parallel()
	aws := h.StartMoto(t)
	aws.S3(t, http.MethodPut, "code")
	s := h.Start(t, aws.ServerOptions(t))
	p := s.NewProject(t, h.Files{"main.tf": withFunction, "src/index.js": "exports.handler = async () => 42"})
	r := p.NewPipeline(h.Script("Zip", "", "mkdir build", "git archive --output build/function.zip HEAD:src") + h.Plan + h.Gate + h.Apply).Run(api.StatusWaiting)
	r = r.Via(s.Node().Client)
	s.Stop()
	r.Do(api.OperationApprove, api.StatusSuccessful)

	stored := strings.NewReader(aws.S3(t, http.MethodGet, "code/function.zip"))
	h.Equal(t, "the file in the zip", h.Must(zip.NewReader(stored, stored.Size()))(t).File[0].Name, "index.js")
}

func TestAStuckLockIsReleasedByAPipeline(t *testing.T) {
	t.Parallel()
	aws := h.StartMoto(t)
	aws.S3(t, http.MethodPut, "tfstate")
	s := h.Start(t, aws.ServerOptions(t))
	// The provisioner kills the tool, which leaves its lock.
	p := s.NewProject(t, h.Files{recipeDir + "main.tf": s3Backend + `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "kill -9 $PPID" }
}`})
	in := func(action, keys string) string {
		return strings.Replace(action, "}", ", working_directory: "+recipeDir+keys+"}", 1)
	}
	l := p.NewPipeline(in(h.Plan, ", additional_args: -lock-timeout=0s") + in(h.Apply, ""))
	h.Equal(t, "unconfirmed", l.Run(api.StatusFailed).Step("Apply").Unconfirmed, true)
	p.Repo.Commit(h.Files{recipeDir + "main.tf": s3Backend + `resource "terraform_data" "a" {}`})
	id := gjson.Get(aws.S3(t, http.MethodGet, "tfstate/app.tfstate.tflock"), "ID").String()
	h.Contains(t, l.Run(api.StatusFailed).Now().ErrorMessage, "in a TERRAFORM action", "force-unlock "+id)

	pipelines := strings.Split(recipe(t, "import-and-move.yml"), "\n\n")
	unlock := p.NewPipeline(pipelines[2]).Run(api.StatusWaiting, "LOCK_ID="+id)
	h.Contains(t, aws.S3(t, http.MethodGet, "tfstate"), ".tflock")
	_, approver := s.NewMember(api.RoleApprover)
	unlock.Via(approver).Do(api.OperationApprove, api.StatusSuccessful)
	h.Lacks(t, aws.S3(t, http.MethodGet, "tfstate"), ".tflock")
	l.Run(api.StatusSuccessful)
}
