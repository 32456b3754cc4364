//go:build integration

package integration

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/testenv"
	h "github.com/planward/planward/test/harness"
)

// units is a server with Terragrunt, and a project of the two units in testdata with some files changed.
type units struct {
	*h.Project
	aws h.Moto
}

func newUnits(t *testing.T, changed h.Files) units {
	t.Helper()
	aws := h.StartMoto(t)
	aws.S3(t, http.MethodPut, "tfstate")
	o := aws.ServerOptions(t)
	o.Env = append(o.Env, h.Path(t, testenv.Terragrunt(t)))
	files := h.Testdata(t, "terragrunt")
	maps.Copy(files, changed)
	return units{h.Start(t, o).NewProject(t, files), aws}
}

// onUnit gives the Plans, Applies and drift checks among the actions a unit, and further keys.
func onUnit(unit, keys, actions string) string {
	return strings.ReplaceAll(actions, ", type: TERRAFORM", ", terragrunt: true, working_directory: live/"+unit+keys+", type: TERRAFORM")
}

func unitFile(module, rest string) string {
	return "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\nterraform {\n  source = \"../../modules/" + module + "\"\n" + rest
}

func TestTerragruntUnitsApply(t *testing.T) {
	t.Parallel()
	for _, tool := range []api.Tool{api.ToolOpenTofu, api.ToolTerraform} {
		t.Run(string(tool), func(t *testing.T) {
			t.Parallel()
			p, keys := newUnits(t, nil), ", tool: "+string(tool)
			h.Contains(t, p.NewPipeline(onUnit("svc", keys, h.Plan)).Run(api.StatusFailed).Now().ErrorMessage, "depends on live/net, which has no outputs yet")

			net := p.NewPipeline(onUnit("net", keys, h.Plan+h.Gate+h.Apply)).Run(api.StatusWaiting)
			h.Equal(t, "the plan", h.Rows(net.Step("Plan")), map[string]string{"random_pet.n": "CREATE"})
			other := p.Server.Node()
			p.Server.Stop()
			net.Via(other.Client).Do(api.OperationApprove, api.StatusSuccessful)
			p.Server.Restart()
			h.Equal(t, "the apply on another node", h.Rows(net.Step("Apply")), map[string]string{"random_pet.n": "CREATE APPLIED"})

			other.Stop()
			svc := p.NewPipeline(onUnit("svc", keys, h.Plan+h.Gate+h.Apply+"- {action: Check, type: TERRAFORM_DRIFT_DETECTION}\n")).Run(api.StatusWaiting)
			svc.Do(api.OperationApprove, api.StatusSuccessful)
			h.Equal(t, "the apply on the same node", h.Rows(svc.Step("Apply")), map[string]string{"terraform_data.s": "CREATE APPLIED"})
			h.Contains(t, p.aws.S3(t, http.MethodGet, "tfstate/tg/svc.tfstate"), `"net-`)

			moved := p.NewPipeline(onUnit("net", keys, h.Terraform("Move", "", "tofu state mv random_pet.n random_pet.m", "terragrunt state list")+
				h.Script("Look", "", "find . -name '*tfstate*'"))).Run(api.StatusSuccessful)
			h.Contains(t, moved.Log("Move"), "\nrandom_pet.m")
			h.Lacks(t, moved.Log("Look"), "terraform.tfstate")
		})
	}
}

func TestTerragruntMocksAreNeverApplied(t *testing.T) {
	t.Parallel()
	p := newUnits(t, nil)
	plan := func(settings, output string, actions string, want api.Status) *h.Run {
		t.Helper()
		p.Repo.Commit(h.Files{"live/svc/terragrunt.hcl": unitFile("tgsvc", "}\ndependency \"net\" {\n  config_path = \"../net\"\n"+settings+"\n}\ninputs = { net = dependency.net.outputs."+output+" }")})
		return p.NewPipeline(onUnit("svc", "", h.Plan+actions)).Run(want)
	}
	refused := func(settings, output, actions string) {
		t.Helper()
		r := plan(settings, output, actions, api.StatusFailed)
		h.Contains(t, r.Now().ErrorMessage, "made with mock outputs")
		found := r.Step("Plan").TerraformPlan.Findings[0]
		h.Equal(t, "the finding", []string{found.Code, found.Message}, []string{"MOCK_OUTPUTS", "This plan was made with mock outputs, and cannot be applied\nDependencies: net"})
	}
	const mock = `mock_outputs = { id = "mock" }` + "\n"
	refused(mock, "id", h.Apply)
	refused(mock+`mock_outputs_allowed_terraform_commands = ["init", "plan"]`, "id", h.Gate+h.Apply)

	p.NewPipeline(onUnit("net", "", h.Plan+h.Apply)).Run(api.StatusSuccessful)
	const merged = `mock_outputs_merge_strategy_with_state = "shallow"`
	refused(`mock_outputs = { extra = "mock" }`+"\n"+merged, "extra", h.Apply)
	refused(mock+"skip_outputs = true", "id", h.Apply)
	h.Lacks(t, p.aws.S3(t, http.MethodGet, "tfstate"), "svc.tfstate")
	plan(mock+merged, "id", h.Apply, api.StatusSuccessful)
	h.Lacks(t, p.aws.S3(t, http.MethodGet, "tfstate/tg/svc.tfstate"), "mock")
}

func TestTerragruntStatusesAreTrue(t *testing.T) {
	t.Parallel()
	c := h.NewCounter(t)
	p := newUnits(t, nil)
	begin := func(unit, rest string) *h.Run {
		p.Repo.Commit(h.Files{
			"modules/" + unit + "/main.tf":     c.Resource(unit+"_a", "") + c.Resource(unit+"_b", "depends_on = [terraform_data."+unit+"_a]"),
			"live/" + unit + "/terragrunt.hcl": unitFile(unit, rest),
		})
		return p.NewPipeline(onUnit(unit, "", h.Plan+h.Apply)).Begin()
	}
	rows := func(r *h.Run, unit, second string) {
		t.Helper()
		h.Equal(t, unit, h.Rows(r.Step("Apply")), map[string]string{"terraform_data." + unit + "_a": "CREATE APPLIED", "terraform_data." + unit + "_b": "CREATE " + second})
	}

	r := begin("hooks", `before_hook "talk" {
  commands = ["init", "plan", "show", "apply"]
  execute  = ["echo", "a hook speaks"]
}
after_hook "fail" {
  commands = ["apply"]
  execute  = ["false"]
}
}
locals { noise = run_cmd("echo", "so does run_cmd") }`)
	r.Await(api.StatusFailed)
	rows(r, "hooks", "APPLIED")
	h.Contains(t, r.Log("Apply"), "a hook speaks")
	h.Contains(t, r.Now().ErrorMessage, `Failed to execute "false`)

	c.ExitWith("ignored_b", 1)
	r = begin("ignored", "}\nerrors {\n  ignore \"all\" { ignorable_errors = [\".*\"] }\n}")
	r.Await(api.StatusFailed)
	rows(r, "ignored", "FAILED ERROR")

	c.Hold("cancelled_b")
	r = begin("cancelled", "}")
	c.Await("cancelled_b", 1)
	r.Do(api.OperationCancel, api.StatusTerminated)
	rows(r, "cancelled", "FAILED INTERRUPTED")
	h.Lacks(t, r.Log("Apply"), "Interrupt signal received")
	h.Lacks(t, p.aws.S3(t, http.MethodGet, "tfstate"), ".tflock")
}

func TestTerragruntHidesASensitiveOutputOfADependency(t *testing.T) {
	t.Parallel()
	const first, second = "planted-output-4711", "planted-output-0815"
	net := func(secret string) h.Files {
		return h.Files{"modules/tgnet/main.tf": "output \"id\" {\n  value     = \"" + secret + "\"\n  sensitive = true\n}"}
	}
	p := newUnits(t, nil)
	for _, secret := range []string{first, second} {
		p.Repo.Commit(net(secret))
		p.NewPipeline(onUnit("net", "", h.Plan+h.Apply)).Run(api.StatusSuccessful)
		r := p.NewPipeline(onUnit("svc", "", h.Plan+h.Apply)).Run(api.StatusSuccessful)
		h.Contains(t, p.aws.S3(t, http.MethodGet, "tfstate/tg/svc.tfstate"), secret)
		for _, name := range []string{"Plan", "Apply"} {
			row := r.Step(name).TerraformPlan.Resources[0]
			h.Contains(t, string(row.After), api.SensitiveValue)
			h.Lacks(t, string(row.Before)+string(row.After)+r.Log(name), first, second)
		}
	}
}

func TestTerragruntWithoutARemoteState(t *testing.T) {
	t.Parallel()
	c := h.NewCounter(t)
	p := newUnits(t, h.Files{"live/root.hcl": "\n"})
	for _, action := range []string{h.Plan, h.Terraform("Run", "", c.Command("script"))} {
		h.Contains(t, p.NewPipeline(onUnit("net", "", action)).Run(api.StatusFailed).Now().ErrorMessage, "give the unit a remote_state")
	}
	h.Equal(t, "scripts that ran", c.Count("script"), 0)
	h.Contains(t, p.NewPipeline("- {action: Plan, type: TERRAFORM_PLAN, working_directory: live/net}").Run(api.StatusFailed).Now().ErrorMessage, "terragrunt: true")
}

// With a generated backend, Terragrunt reads a dependency's outputs by a whole init of it.
func TestTerragruntUnitsInOneRun(t *testing.T) {
	t.Parallel()
	p := newUnits(t, h.Files{"live/root.hcl": `generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite"
  contents  = <<EOF
` + strings.Replace(s3Backend, "app.tfstate", "${path_relative_to_include()}.tfstate", 1) + "EOF\n}\n"})
	svc := strings.ReplaceAll(h.Plan+h.Gate+h.Apply, "action: ", "action: Service ")
	r := p.NewPipeline(onUnit("net", "", h.Plan+h.Apply) + onUnit("svc", "", svc)).Run(api.StatusWaiting)
	r.Do(api.OperationApprove, api.StatusSuccessful)
	h.Equal(t, "the apply", h.Rows(r.Step("Service Apply")), map[string]string{"terraform_data.s": "CREATE APPLIED"})
}
