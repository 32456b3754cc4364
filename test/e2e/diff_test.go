package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func TestDiff(t *testing.T) {
	group(t, h.Options{Args: []string{"--max-log-mb", "1"}}, map[string]func(*testing.T, *h.Server){
		"live":                   testLiveDiff,
		"exact values":           testExactValues,
		"rows, text and history": testDiffRoutes,
		"a huge log":             testHugeLog,
	})
}

func testLiveDiff(t *testing.T, s *h.Server) {
	counter := h.NewCounter(t)
	counter.Hold("slow")
	r := s.NewProject(t, h.Files{"main.tf": oneResource + "\n" + counter.Resource("slow", "input = terraform_data.a.id") +
		`resource "terraform_data" "waits" { input = terraform_data.slow.id }`}).NewPipeline(h.Plan + h.Apply).Begin()
	counter.Await("slow", 1)

	lastID := ""
	for event, err := range r.Events(t.Context(), "") {
		h.Check(t, err)
		lastID = event.ID
		if event.Name == api.StreamResources && strings.Contains(string(event.Data), "terraform_data.slow") {
			break
		}
	}
	live := r.Step("Apply")
	h.Equal(t, "rows", h.Rows(live), map[string]string{"terraform_data.a": "CREATE APPLIED", "terraform_data.slow": "CREATE", "terraform_data.waits": "CREATE"})
	h.Equal(t, "started", []bool{row(t, live, "terraform_data.slow").StartDate != nil, row(t, live, "terraform_data.waits").StartDate != nil}, []bool{true, false})
	h.Equal(t, "progress", []int{live.Progress, r.Now().ActionExecutions[1].Progress}, []int{33, 33})
	h.Equal(t, "a live row has no id", attribute(t, row(t, live, "terraform_data.a").After, "id"), api.UnknownValue)

	counter.Release("slow")
	var rest string
	for event, err := range r.Events(t.Context(), lastID) {
		h.Check(t, err)
		if event.ID == lastID {
			t.Errorf("event %s came again", lastID)
		}
		rest += string(event.Data)
	}
	h.Contains(t, rest, `"address":"terraform_data.waits","status":"APPLIED"`, "Apply complete!", `{"status":"SUCCESSFUL"`)
	h.Equal(t, "progress at the end", r.Step("Apply").Progress, 100)
	h.Lacks(t, r.Log("Apply"), `"@level"`)
}

func testExactValues(t *testing.T, s *h.Server) {
	long := strings.Repeat("0123456789", 100_000)
	p := s.NewProject(t, h.Files{"long.txt": long, "main.tf": `
resource "terraform_data" "a" {
  input = {
    big     = 123456789012345678901234567890
    nul     = "a\u0000b"
    unicode = "żółć 😀 \u202e <&>"
    long    = file("long.txt")
    literal = "(sensitive value)"
  }
}`})
	r := p.NewPipeline(h.Plan + h.Apply).Run(api.StatusSuccessful)
	history := h.Must(p.ResourceHistory(t.Context(), "terraform_data.a", api.PageOptions{}))(t)
	for where, got := range map[string]api.Resource{
		"Plan": row(t, r.Step("Plan"), "terraform_data.a"), "Apply": row(t, r.Step("Apply"), "terraform_data.a"), "history": *history.Changes[0].Resource,
	} {
		type values struct {
			Big                         json.Number
			Nul, Unicode, Long, Literal string
		}
		var after struct{ Input values }
		h.Check(t, json.Unmarshal(got.After, &after))
		if want := (values{"123456789012345678901234567890", "a\x00b", "żółć 😀 \u202e <&>", long, "(sensitive value)"}); after.Input != want {
			t.Errorf("%s has %.100q", where, after.Input)
		}
		h.Equal(t, "what is masked in "+where, got.SensitivePaths, []api.Path{})
	}
}

func testDiffRoutes(t *testing.T, s *h.Server) {
	p := s.NewProject(t, h.Files{"main.tf": lifecycleFirst})
	l := p.NewPipeline(h.Plan + h.Apply)
	l.Run(api.StatusSuccessful)
	p.Repo.Commit(h.Files{"main.tf": lifecycleThird})
	r := l.Run(api.StatusFailed)
	apply := r.ActionExecution(r.Step("Apply").ActionExecutionID)

	addresses := func(f api.ResourceFilter, o api.PageOptions) (found []string) {
		for _, row := range h.Must(apply.Resources(t.Context(), f, o))(t).Resources {
			found = append(found, strings.TrimPrefix(row.Address, "terraform_data."))
		}
		return found
	}
	h.Equal(t, "failed", addresses(api.ResourceFilter{Status: api.ResourceFailed}, api.PageOptions{}), []string{"fails", "never"})
	h.Equal(t, "deleted", addresses(api.ResourceFilter{ChangeType: "delete"}, api.PageOptions{}), []string{"delete"})
	h.Equal(t, "searched", addresses(api.ResourceFilter{Query: "SWAP"}, api.PageOptions{}), []string{"swap"})
	h.Equal(t, "the last page", addresses(api.ResourceFilter{}, api.PageOptions{Page: 3, PerPage: 3}), []string{"swap", "update"})
	h.Refused(t, h.Err(apply.Resources(t.Context(), api.ResourceFilter{ChangeType: "DESTROY"}, api.PageOptions{})), http.StatusBadRequest, "DELETE")

	text := h.Must(r.ActionExecution(r.Step("Plan").ActionExecutionID).PlanText(t.Context()))(t)
	h.Contains(t, text, `-/+ resource "terraform_data" "replace"`, "# forces replacement", `"old" -> "new"`, "Plan: 6 to add, 1 to change, 3 to destroy.")
	h.Contains(t, h.Must(apply.PlanMarkdown(t.Context()))(t), "terraform_data.fails", "FAILED")

	var changes []api.ChangeType
	for _, entry := range h.Must(p.ResourceHistory(t.Context(), "terraform_data.delete", api.PageOptions{}))(t).Changes {
		changes = append(changes, entry.Resource.ChangeType)
	}
	h.Equal(t, "history", changes, []api.ChangeType{api.ChangeDelete, api.ChangeCreate})

	whole := strings.Split(r.Log("Apply"), "\n")
	logs := h.Must(apply.Logs(t.Context(), 3, 4))(t)
	h.Equal(t, "a part of the log", logs.Logs, whole[3:7])
	h.Equal(t, "past its end", h.Must(apply.Logs(t.Context(), logs.TotalElementCount, 0))(t).Logs, []string{})
}

func testHugeLog(t *testing.T, s *h.Server) {
	r := s.NewProject(t, h.Files{"main.tf": `
resource "terraform_data" "a" {
  provisioner "local-exec" {
    command = "echo the-start | tr - ' '; head -c 300000 /dev/zero | tr '\\0' x; echo; printf 'nul\\0byte\\n'; seq -f '%0200g' 8000; echo the-end | tr - ' '"
  }
}`}).NewPipeline(h.Plan + h.Apply).Run(api.StatusSuccessful)
	log := r.Log("Apply")
	h.Contains(t, log, "the start", "left out", "the end")
	if len(log) > 1100<<10 {
		t.Errorf("the log has %d bytes", len(log))
	}
}
