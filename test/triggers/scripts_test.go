package triggers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/forge"
	h "github.com/planward/planward/test/harness"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	each(t, h.Start(t, h.Options{Args: allowLoopback}), map[string]func(*testing.T, *h.Server){
		"in a pull request":            testScriptsInPullRequest,
		"the recipe import and move":   testImportAndMove,
		"the recipe notify on failure": testNotifyOnFailure,
		"a webhook for one pipeline":   testWebhookForPipeline,
	})
}

func testScriptsInPullRequest(t *testing.T, s *h.Server) {
	c, p := h.NewCounter(t), newHooked(t, s, forge.GitHub, h.Files{"README": "Empty"})
	f := p.reportTo()
	l := p.NewPipeline("events: [{type: PULL_REQUEST}]\nactions:\n" + h.Script("Publish", "pull_requests: false", c.Command("world")) + h.Plan +
		h.Script("Scan", "", h.WriteSARIF("error", "main.tf", "Ask @everyone <img src=x>"), `printf '# Cost\n[pay here](https://example.com)\n' >"$PLANWARD_REPORT"`) +
		h.Terraform("Import", "", c.Command("world")) + h.Script("After", "", c.Command("world")) + h.Apply + h.Script("Tell", "trigger_time: ON_SUCCESS", c.Command("world")))
	r := p.start(l, p.propose(h.Files{"main.tf": oneResource}))
	r.Await(api.StatusSuccessful)
	for name, status := range r.Statuses() {
		h.Equal(t, name+" has run", status != api.StatusSkipped, name == "Plan" || name == "Scan")
	}
	h.Equal(t, "scripts that changed the world", c.Count("world"), 0)
	f.Wait("a comment", func() bool { return len(f.Comments(1)) > 0 })
	h.Contains(t, f.Comments(1)[0].Body, "1 to add", "### `Scan`: 1 finding\n\n    HIGH   main.tf:3: Ask @everyone <img src=x> (R1)\n", "\n    # Cost\n    [pay here]")
}

func testImportAndMove(t *testing.T, s *h.Server) {
	files := recipeFiles(t)
	files[tfvars] = `servers = ["web"]`
	p := s.NewProject(t, files)
	pipelines := strings.Split(files[recipes+"import-and-move.yml"], "\n\n")
	_, approver := s.NewMember(api.RoleApprover)
	imported := p.NewPipeline(pipelines[0]).Run(api.StatusWaiting, "ADDRESS="+web, "ID=i-123")
	gate := imported.Step("Approve")
	h.Equal(t, "what the approver reads", append(gate.Scripts[0].Commands, gate.Description), []string{`tofu import -input=false -- "$ADDRESS" "$ID"`, "Import i-123 as " + web})
	imported.Via(approver).Do(api.OperationApprove, api.StatusSuccessful)
	p.NewPipeline(pipelines[1]).Run(api.StatusWaiting, "FROM="+web, "TO="+db).Via(approver).Do(api.OperationApprove, api.StatusSuccessful)

	state := h.Must(p.States(t.Context(), false, api.PageOptions{}))(t).States[0]
	file := string(h.Must(p.DownloadState(t.Context(), state.ID, 0))(t))
	h.Contains(t, file, `"i-123"`, `"db"`)
	h.Lacks(t, file, `"web"`)
	audit := s.Do(h.AdminToken, http.MethodGet, "/api/workspaces/default/audit?per_page=100", "").Body
	h.Contains(t, audit, `ID=\"i-123\"`, "EXECUTION_APPROVED")
}

func testNotifyOnFailure(t *testing.T, s *h.Server) {
	alerts := make(chan url.Values, 2)
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		alerts <- r.PostForm
	}))
	t.Cleanup(target.Close)
	p := newHooked(t, s, forge.GitHub, recipeFiles(t))
	p.SetVariable("ALERT_URL", target.URL, true)
	l := p.recipe("notify-on-failure.yml")
	l.Run(api.StatusSuccessful)
	p.Repo.Commit(h.Files{recipes + "infra/broken.tf": `output "x" { value = var.nowhere }`})
	e := l.Run(api.StatusFailed).Now()
	if len(alerts) != 1 {
		t.Fatalf("got %d alerts, want 1", len(alerts))
	}
	alert := <-alerts
	h.Equal(t, "the alert", []string{alert.Get("title"), alert.Get("link")}, []string{"notify-on-failure failed at Plan", e.HTMLURL})
	h.Contains(t, alert.Get("log"), "undeclared input variable")
}

func testWebhookForPipeline(t *testing.T, s *h.Server) {
	p := s.NewProject(t, h.Files{"main.tf": `resource "terraform_data" "a" {
  lifecycle {
    precondition {
      condition     = path.module == "elsewhere"
      error_message = "No."
    }
  }
}`})
	chosen, other := p.NewPipeline(h.Plan), p.NewPipeline(h.Plan)
	hook := newReceiver(t, p, api.WebhookRequest{PipelineIDs: []int64{chosen.Saved.ID}, Format: new(api.WebhookSlack), Events: []api.WebhookEvent{api.WebhookExecutionFailed}})
	h.Equal(t, "its pipelines", hook.PipelineIDs, []int64{chosen.Saved.ID})
	other.Run(api.StatusFailed)
	r := chosen.Run(api.StatusFailed)
	h.Equal(t, "the plan has counts", r.Step("Plan").Counts != nil, true)
	messages := hook.awaitDelivered()
	h.Equal(t, "messages", len(messages), 1)
	h.Contains(t, messages[0].body, fmt.Sprintf(`run %d on main failed\nPlan: failed\n`, r.ID))
	h.Lacks(t, messages[0].body, "to add")

	update := func(req api.WebhookRequest) error { return h.Err(s.Workspace.UpdateWebhook(t.Context(), hook.ID, req)) }
	h.Refused(t, update(api.WebhookRequest{PipelineIDs: []int64{1 << 40}}), http.StatusBadRequest, "no pipeline of this workspace")
	h.Refused(t, update(api.WebhookRequest{Projects: []string{s.NewProject(t, h.Files{"README": "Other"}).Name}}), http.StatusBadRequest, "which projects leaves out")
	h.Check(t, chosen.Delete(t.Context()))
	h.Check(t, update(api.WebhookRequest{Events: []api.WebhookEvent{}}))
	other.Run(api.StatusFailed)
	h.Equal(t, "deliveries, its pipeline being gone", len(hook.awaitDelivered()), 1)
}
