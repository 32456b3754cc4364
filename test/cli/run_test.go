package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

const question = "Type yes, or no to reject: "

func newPipeline(t *testing.T, s *h.Server, files h.Files, yaml string) (shell, *h.Pipeline, string) {
	l := s.NewProject(t, files).NewPipeline(yaml)
	return newShell(t, s, "PLANWARD_PROJECT="+l.Project.Name), l, l.Saved.Identifier
}

func newest(t *testing.T, l *h.Pipeline) *h.Run {
	return l.Attach(h.Must(l.Executions(t.Context(), api.PageOptions{}))(t).Executions[0].ID)
}

func testRun(t *testing.T, s *h.Server) {
	sh, l, name := newPipeline(t, s, h.Files{"main.tf": `variable "v" {}
resource "terraform_data" "a" { input = "${var.v} \u001b[2J" }`}, `
pipeline: deploy
refs: [main, refs/tags/*]
variables: [{key: TF_VAR_v, value: none, settable: true}]
actions:
- {action: Plan, type: TERRAFORM_PLAN}
- {action: First, type: WAIT_FOR_APPLY}
- {action: Second, type: WAIT_FOR_APPLY}
- {action: Apply, type: TERRAFORM_APPLY}`)
	revision := l.Project.Repo.Head()
	l.Project.Repo.Commit(h.Files{"later.tf": `resource "terraform_data" "later" {}`})
	l.Project.Repo.Tag("v1")
	h.Contains(t, sh.fails("run", "start", name, "--var", "TF_VAR_v"), "KEY=VALUE")
	h.Contains(t, sh.fails("run", "start", name, "--branch", ""), "--branch is empty")
	h.Contains(t, sh.fails("run", "start", name, "--branch", "other"), "does not run on refs/heads/other")

	// Without a terminal it waits for others, whatever standard input says.
	follow := h.Spawn(t, sh.piping("yes\nyes\n").command("run", "start", name, "--follow", "--revision", revision, "--var", "TF_VAR_v=x=1,y", "--comment", hostile))
	follow.AwaitOutput(`First: WAITING_FOR_APPLY`)
	h.Contains(t, follow.Output(), "terraform_data.a", "x=1,y", "Plan: 1 to add")
	id := fmt.Sprint(newest(t, l).ID)

	queued := asJSON[api.Execution](sh, "run", "start", name, "--tag", "v1")
	h.Equal(t, "the tag", queued.Tag.Name, "v1")
	behind := h.Spawn(t, sh.command("run", "follow", name, fmt.Sprint(queued.ID)))
	behind.AwaitOutput("waits for run " + id)
	sh.run("run", "cancel", name, fmt.Sprint(queued.ID))
	h.Equal(t, "the exit code of a cancelled run", behind.Wait(), 3)

	sh.run("run", "approve", name, id, "--comment", "looks right")
	gate := follow.AwaitOutput(`Second: WAITING_FOR_APPLY \(gate ([0-9a-f-]+)`)[1]
	h.Contains(t, sh.fails("run", "approve", name, id), "--gate", gate)
	h.Contains(t, sh.run("run", "show", name, id), gate, "x=1,y", "looks right")
	sh.run("run", "approve", name, id, "--gate", gate)
	h.Equal(t, "the exit code", follow.Wait(), 0)
	h.Contains(t, follow.Output(), "Run "+id+": SUCCESSFUL")
	h.Equal(t, "rows shown", strings.Count(follow.Output(), "APPLIED terraform_data.a"), 1)
	h.Lacks(t, follow.Output(), question, "\x1b", "\u202e", "terraform_data.later")

	shown := asJSON[struct {
		Comment string
		Steps   []api.ActionExecutionDetail `json:"action_executions"`
	}](sh, "run", "show", name, id)
	h.Equal(t, "the comment", shown.Comment, hostile)
	h.Equal(t, "the rows", h.Rows(&shown.Steps[3]), map[string]string{"terraform_data.a": "CREATE APPLIED"})
	h.Contains(t, sh.run("run", "logs", name, id), "== Plan", "init -input=false", "== Apply")
	logs := asJSON[[]struct{ Logs []string }](sh, "run", "logs", name, id, "--action", "Apply")
	h.Equal(t, "one log", strings.Join(logs[0].Logs, "\n"), l.Attach(decode[int64](t, id)).Log("Apply"))
	h.Contains(t, sh.run("run", "list", name), "SUCCESSFUL", "TERMINATED", "main@"+revision[:8])
	limited := asJSON[[]api.Execution](sh, "run", "list", name, "--limit", "1")
	h.Equal(t, "the newest", fmt.Sprint(len(limited), limited[0].ID), fmt.Sprint(1, queued.ID))
	h.Contains(t, sh.fails("run", "acknowledge", name, id), "unconfirmed")
}

func testFailedRun(t *testing.T, s *h.Server) {
	counter := h.NewCounter(t)
	counter.ExitWith("a", 1)
	sh, _, name := newPipeline(t, s, h.Files{"main.tf": counter.Resource("a", "")}, h.Plan+h.Apply)
	stdout, progress := sh.exits(2, "run", "start", name, "--follow", "--json")
	e := decode[api.Execution](t, stdout)
	h.Equal(t, "the status", e.Status, api.StatusFailed)
	h.Contains(t, progress, "Apply: FAILED (0 applied, 1 failed)", "terraform_data.a", "local-exec")
	stdout, _ = sh.exits(2, "run", "retry", name, fmt.Sprint(e.ID), "--follow")
	h.Contains(t, stdout, "Apply, attempt 2: FAILED", "stale")
}

func testPrompt(t *testing.T, s *h.Server) {
	sh, l, name := newPipeline(t, s, oneResource, h.Plan+h.Gate+h.Apply)
	ahead := l.Run(api.StatusWaiting)

	// While the run is queued, no question is open: this must approve nothing.
	term := sh.terminal("run", "start", name, "--follow")
	term.await("waits for run", 1)
	term.keys("yes\nyes\n")
	term.await("yes\r\n", 2)
	sh.run("run", "reject", name, fmt.Sprint(ahead.ID))
	term.await(question, 1)
	run := newest(t, l)
	h.Contains(t, term.screen, "terraform_data.a", `Approve "Approve" (gate `+run.Step("Approve").ActionExecutionID+")?", "\x1b[32m")
	term.keys("\n")
	term.await(question, 2)
	h.Equal(t, "before an answer", run.Now().Status, api.StatusWaiting)
	term.keys("no\n")
	h.Equal(t, "the exit code after no", term.exit(), 3)

	term = sh.with("NO_COLOR=1").terminal("run", "start", name, "--follow")
	term.await(question, 1)
	term.keys("\x03")
	term.exit()
	run = newest(t, l)
	h.Equal(t, "after Ctrl-C", run.Now().Status, api.StatusWaiting)

	term = sh.with("NO_COLOR=1").terminal("run", "follow", name, fmt.Sprint(run.ID))
	term.await(question, 1)
	term.keys("yes\n")
	h.Equal(t, "the exit code after yes", term.exit(), 0)
	h.Lacks(t, term.screen, "\x1b")
	h.Equal(t, "the rows", h.Rows(run.Step("Apply")), map[string]string{"terraform_data.a": "CREATE APPLIED"})
}

func testPromptOvertaken(t *testing.T, s *h.Server) {
	sh, l, name := newPipeline(t, s, oneResource, h.Plan+"- {action: First, type: WAIT_FOR_APPLY}\n- {action: Second, type: WAIT_FOR_APPLY, prevent_self_approval: true}\n")
	_, approver := s.NewMember(api.RoleApprover)
	term := sh.terminal("run", "start", name, "--follow")
	term.await(question, 1)
	run := newest(t, l).Via(approver)
	h.Check(t, run.Try(api.OperationApprove))
	term.await(question, 2)
	h.Contains(t, term.screen, `Approve "Second" (gate `+run.Step("Second").ActionExecutionID)
	term.keys("yes\n")
	term.await("Refused: ", 1)
	h.Check(t, run.Try(api.OperationApprove))
	h.Equal(t, "the exit code", term.exit(), 0)
	h.Equal(t, "questions", strings.Count(term.screen, question), 2)
}

func testSecretTyped(t *testing.T, s *h.Server) {
	sh, l, _ := newPipeline(t, s, oneResource, h.Plan)
	term := sh.terminal("variable", "set", "TYPED")
	term.await("not shown): ", 1)
	term.keys("hunter two\r")
	h.Equal(t, "the exit code", term.exit(), 0)
	h.Lacks(t, term.screen, "hunter")
	stored := h.Must(s.Workspace.Variables(t.Context(), api.VariableFilter{ProjectName: l.Project.Name}, api.PageOptions{}))(t)
	h.Equal(t, "the value", stored.Variables[0].Value, "hunter two")
}

func TestFollowOutlivesARestartAndNotItsToken(t *testing.T) {
	t.Parallel()
	s := h.Start(t, h.Options{})
	sh, l, name := newPipeline(t, s, oneResource, h.Plan+h.Gate+h.Apply)
	follow := h.Spawn(t, sh.command("run", "start", name, "--follow"))
	follow.AwaitOutput("WAITING_FOR_APPLY")
	run := newest(t, l)

	member, viewer := s.NewMember(api.RoleViewer)
	removed := h.Spawn(t, sh.with("PLANWARD_TOKEN="+viewer.Token).command("run", "follow", name, fmt.Sprint(run.ID)))
	removed.AwaitOutput("WAITING_FOR_APPLY")
	h.Check(t, s.Workspace.DeleteMember(t.Context(), member.ID))

	s.Kill()
	follow.AwaitOutput("Lost the server")
	s.Restart()
	follow.AwaitOutput("The server is back")
	run.Do(api.OperationApprove, api.StatusSuccessful)
	h.Equal(t, "the exit code", follow.Wait(), 0)
	h.Equal(t, "diffs shown", strings.Count(follow.Output(), "Planned changes"), 1)
	h.Equal(t, "the exit code without a token", removed.Wait(), 1)
	h.Contains(t, removed.Output(), "revoked")
}
