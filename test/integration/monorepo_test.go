//go:build integration

package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

const stagingReader = `terraform {
  backend "s3" {
    bucket                  = "tfstate"
    key                     = "firewall.tfstate"
    use_path_style          = true
    skip_metadata_api_check = true
  }
}
provider "aws" { skip_metadata_api_check = true }
data "terraform_remote_state" "staging" {
  backend = "s3"
  config  = { bucket = "tfstate", key = "staging.tfstate", use_path_style = true, skip_metadata_api_check = true }
}
module "vpc" {
  source = "../../modules/vpc"
  name   = "firewall"
  cidr   = "10.2.0.0/16"
}
resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = data.terraform_remote_state.staging.outputs.vpc_id
  tags   = { Table = data.terraform_remote_state.staging.outputs.table }
}
`

func TestMonorepoOnAWS(t *testing.T) {
	t.Parallel()
	aws, files := h.StartMoto(t), h.Testdata(t, "aws/repository")
	aws.S3(t, http.MethodPut, "tfstate")
	// The database takes over a minute, and another test has it.
	delete(files, "envs/prod/rds.tf")
	files["envs/firewall/main.tf"] = stagingReader
	p := h.Start(t, aws.ServerOptions(t)).NewProject(t, files)
	p.SetVariable("TF_VAR_api_key", apiKey, true)
	l := p.NewPipeline(strings.Replace(h.Testdata(t, "../examples/monorepo")["planward.yml"], "envs/*/*", "envs/*", 1))

	all := l.StartAll()
	h.Equal(t, "the order", all.Order, "envs/staging envs/firewall envs/prod")
	all.ApproveAll()
	vpcID := h.Exported(all.Runs["envs/staging"].Step("Apply"))["BUDDY_ACTION_TF_OUTPUT_vpc_id"]
	h.Contains(t, aws.Query(t, "ec2", "DescribeSecurityGroups", "Filter.1.Name", "group-name", "Filter.1.Value.1", "web"), "<vpcId>"+vpcID+"<")
	h.Equal(t, "runs for a README", l.PushToStacks(h.Files{"README.md": "Hello"}).Order, "")

	// An output changes while its reader waits with a plan.
	planned := l.PushToStacks(h.Files{"envs/firewall/main.tf": strings.Replace(stagingReader, "Table =", "Store =", 1)}).Runs["envs/firewall"]
	planned.Await(api.StatusWaiting)
	staging := l.Stack("envs/staging")
	p.Repo.Commit(h.Files{"envs/staging/main.tf": strings.Replace(files["envs/staging/main.tf"], "module.app.table", "upper(module.app.table)", 1)})
	staging.Begin().Approve()
	planned.Do(api.OperationApprove, api.StatusFailed)
	h.Contains(t, planned.Step("Apply").ErrorMessage, "stale", `"table"`)

	var sequel api.Execution
	firewall := l.Stack("envs/firewall")
	h.Eventually(t, "the reader starts anew", func() bool {
		sequel = h.Must(firewall.Executions(t.Context(), api.PageOptions{}))(t).Executions[0]
		return sequel.ID != planned.ID
	})
	firewall.Attach(sequel.ID).Approve()
	module := l.PushToStacks(h.Files{"modules/vpc/main.tf": strings.Replace(files["modules/vpc/main.tf"], "Name = var.name", "Name = upper(var.name)", 1)})
	h.Equal(t, "runs for a module", module.Order, "envs/staging envs/firewall envs/prod")
	module.Runs["envs/staging"].Await(api.StatusWaiting)
	h.Contains(t, module.Runs["envs/firewall"].Now().WaitingFor, "envs/staging")
	for dir := range strings.FieldsSeq(module.Order) {
		module.Runs[dir].Approve()
		h.Equal(t, "the VPC of "+dir, h.Rows(module.Runs[dir].Step("Apply"))[vpc], "UPDATE APPLIED")
	}
}

func TestMonorepoOfTerragruntUnits(t *testing.T) {
	t.Parallel()
	p := newUnits(t, nil)
	l := p.NewPipeline(strings.Replace(h.Testdata(t, "../examples/monorepo")["planward.yml"], "envs/*/*", "live/*", 1))
	all := l.StartAll()
	h.Equal(t, "the order", all.Order, "live/net live/svc")
	all.Runs["live/net"].Approve()
	planned := all.Runs["live/svc"]
	planned.Await(api.StatusWaiting)

	p.Repo.Commit(h.Files{"live/net/terragrunt.hcl": unitFile("tgnet", "}\ninputs = { name = \"other\" }")})
	l.Stack("live/net").Begin().Approve()
	planned.Do(api.OperationApprove, api.StatusFailed)
	h.Contains(t, planned.Step("Apply").ErrorMessage, "stale", "live/net")
}
