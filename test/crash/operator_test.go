package crash

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func TestRetention(t *testing.T) {
	t.Parallel()
	s, c := h.Start(t, h.Options{}), h.NewCounter(t)
	p, db := s.NewProject(t, chain(c)), connect(t, s.DatabaseURL)
	done := p.NewPipeline(h.Plan + h.Apply).Run(api.StatusSuccessful)
	state := onlyState(t, p)
	file := h.Must(p.DownloadState(t.Context(), state.ID, 1))(t)
	for range 11 {
		h.Must(p.UploadState(t.Context(), api.StateRequest{WorkingDirectory: new("."), State: file}))(t)
	}
	p.Repo.Commit(h.Files{"c.tf": c.Resource("c", "")})
	l := p.NewPipeline(h.Plan + h.Gate + h.Apply)
	cancelled := l.Run(api.StatusWaiting)
	cancelled.Do(api.OperationCancel, api.StatusTerminated)
	waiting := l.Run(api.StatusWaiting)

	type held struct{ Snapshots, Logs, Versions, Runs, Diffs int }
	audited := func() int { return query[int](t, db, `SELECT count(*) FROM audit`) }
	// A node prunes when it starts. Its last rule removes a node that is long gone, which shows that it is through.
	after := func(age string, flags ...string) (got held) {
		s.Stop()
		for _, sql := range []string{
			`UPDATE runs SET created_at = now() - $1::interval, finished_at = CASE WHEN ended THEN now() - $1::interval END`,
			`UPDATE state_versions SET created_at = now() - $1::interval`, `UPDATE audit SET created_at = now() - $1::interval`,
			`INSERT INTO nodes VALUES (gen_random_uuid(), 'gone', '', '', 1, now() - interval '1 year' - $1::interval)`,
		} {
			h.Must(db.Exec(t.Context(), sql, age))(t)
		}
		s.Args = flags
		s.Restart()
		h.Eventually(t, "the node has pruned", func() bool { return query[int](t, db, `SELECT count(*) FROM nodes WHERE name = 'gone'`) == 0 })
		h.Check(t, db.QueryRow(t.Context(), `SELECT (SELECT count(DISTINCT run_id) FROM snapshot_chunks), (SELECT count(DISTINCT run_id) FROM run_events),
			(SELECT count(*) FROM state_versions), (SELECT count(*) FROM runs), (SELECT count(*) FROM diffs)`).
			Scan(&got.Snapshots, &got.Logs, &got.Versions, &got.Runs, &got.Diffs))
		return got
	}
	entries := audited()
	h.Equal(t, "after 6 days", after("6 days"), held{Snapshots: 2, Logs: 3, Versions: 12, Runs: 3, Diffs: 4})
	h.Equal(t, "with 0 for ever", after("10 years", "--keep-snapshots=0", "--keep-logs=0", "--keep-state-versions=0"), held{2, 3, 12, 3, 4})
	h.Equal(t, "after 8 days", after("8 days"), held{1, 3, 12, 3, 4})
	h.Equal(t, "after 10 years", after("10 years"), held{1, 1, 10, 3, 4})
	h.Equal(t, "the audit trail", audited(), entries)
	h.Equal(t, "an old diff", h.Rows(done.Step("Apply")), bothApplied)
	h.Equal(t, "an old log", done.Log("Apply"), "")

	h.Equal(t, "when told to", after("2 days", "--keep-runs=24h", "--keep-audit=24h"), held{1, 1, 10, 1, 1})
	h.Equal(t, "the audit trail", audited(), 0)
	h.Refused(t, h.Err(done.Get(t.Context())), 404)
	h.Equal(t, "the count of runs", h.Must(l.Executions(t.Context(), api.PageOptions{}))(t).TotalElementCount, 1)
	waiting.Do(api.OperationApprove, api.StatusSuccessful)
	kept(t, p, "a", "b", "c")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	// It lends its certificate for 127.0.0.1, and a client that trusts that.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	pair, cert, key := lender.TLS.Certificates[0], filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	h.Check(t, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	h.Check(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: h.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))(t)}), 0o600))

	s := h.Start(t, h.Options{Unchecked: true, Args: []string{"--tls-cert", cert, "--tls-key", key}})
	url := strings.Replace(s.URL, "http:", "https:", 1)
	client := api.NewClient(url, h.AdminToken)
	client.HTTPClient = lender.Client()
	h.Equal(t, "a link", h.Must(client.Workspace("default").Get(t.Context()))(t).URL, url+"/api/workspaces/default")
	h.Equal(t, "the answer without TLS", status(s, "/healthz"), 400)
	h.Contains(t, finish(t, s.Command("serve", "--tls-cert", cert), 1), "--tls-key")
}

func TestMetricsAndLogs(t *testing.T) {
	t.Parallel()
	s := h.Start(t, h.Options{Args: []string{"--log-format", "json"}})
	c, r := midApply(t, s, h.Plan+h.Apply)
	queued := r.Pipeline.Begin()
	h.Contains(t, metrics(s), `planward_open_runs{status="ENQUEUED"} 1`, `planward_open_runs{status="INPROGRESS"} 1`, "planward_held_runs 1")
	answer := s.Do(h.AdminToken, http.MethodPatch, queued.Now().URL, `{"operation": "CANCEL"}`, "Content-Type", "application/json")
	c.Release("b")
	s.AwaitOutput("the run has left this node")
	text := metrics(s)
	h.Contains(t, text, `planward_open_runs{status="ENQUEUED"} 0`, "planward_queue_wait_seconds_count 1", "planward_lost_leases_total 0",
		`planward_run_duration_seconds_count{status="SUCCESSFUL"} 1`, `planward_run_duration_seconds_count{status="TERMINATED"} 1`,
		`planward_action_duration_seconds_count{status="SUCCESSFUL",type="TERRAFORM_APPLY"} 1`)
	h.Equal(t, "/metrics without a token", s.Do("", http.MethodGet, "/metrics", "").Status, 401)
	manual := string(h.Must(os.ReadFile("../../docs/operations.md"))(t))
	for _, name := range regexp.MustCompile(`# TYPE (planward_\w+)`).FindAllStringSubmatch(text, -1) {
		h.Contains(t, manual, "`"+name[1]+"`")
	}

	var got []string
	for line := range strings.Lines(s.Output()) {
		var entry struct {
			Msg       string
			Run       int64
			RequestID string `json:"request_id"`
			Action    string `json:"action_execution"`
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Errorf("%v: %s", err, line)
		}
		got = append(got, fmt.Sprintf("%s: run %d %s%s", entry.Msg, entry.Run, entry.RequestID, entry.Action))
	}
	h.Contains(t, strings.Join(got, "\n"),
		fmt.Sprintf("request: run %d %s\n", queued.ID, answer.Header.Get("X-Request-Id")),
		fmt.Sprintf("an action has ended: run %d %s\n", r.ID, r.Step("Apply").ActionExecutionID))
	h.Lacks(t, s.Output(), h.AdminToken, h.SecretKey, s.DatabaseURL)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	s := h.Start(t, h.Options{Args: []string{"--max-checkout-mb", "1", "--max-plan-mb", "1", "--max-queue", "2"}})
	t.Run("checkout", func(t *testing.T) {
		p := s.NewProject(t, h.Files{"main.tf": "\n", "big": strings.Repeat("x", 2<<20)})
		l := p.NewPipeline(h.Plan)
		h.Contains(t, l.Run(api.StatusFailed).Now().ErrorMessage, "checkout limit", `"big"`)
		p.Repo.Commit(h.Files{"big": strings.Repeat("x", 1<<19)})
		l.Run(api.StatusSuccessful)
	})
	t.Run("plan", func(t *testing.T) {
		p := s.NewProject(t, h.Files{"main.tf": `resource "terraform_data" "a" { input = [for i in range(4) : file("part")] }`, "part": strings.Repeat("x", 1<<19)})
		r := p.NewPipeline(h.Plan + h.Apply).Run(api.StatusFailed)
		h.Contains(t, r.Now().ErrorMessage, "plan is too large")
		h.Equal(t, "the Apply", r.Step("Apply").Status, api.StatusNotExecuted)
	})
	t.Run("loop", func(t *testing.T) {
		p, values := s.NewProject(t, h.Files{"main.tf": "\n"}), ""
		for i := range 257 {
			values += fmt.Sprint(i, ",")
		}
		p.SetVariable("N", values, false)
		h.Contains(t, p.NewPipeline("- {action: Plan, type: TERRAFORM_PLAN, loop: [N]}\n").Run(api.StatusFailed).Now().ErrorMessage, "more than 256 iterations")
	})
	t.Run("queue", func(t *testing.T) {
		l := s.NewProject(t, h.Files{"main.tf": "\n"}).NewPipeline(h.Gate)
		first := l.Run(api.StatusWaiting)
		l.Begin()
		h.Refused(t, h.Err(l.Start(t.Context(), api.ExecutionRequest{}, "")), 429, "--max-queue")
		first.Do(api.OperationCancel, api.StatusTerminated)
		l.Begin()
	})
	noFolders(t, s)
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	t.Parallel()
	set := func(pattern, text string) map[string]bool {
		flags := map[string]bool{"--help": true}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			flags[match[1]] = true
		}
		return flags
	}
	help := finish(t, exec.Command(h.Binary(t), "serve", "--help"), 0)
	h.Equal(t, "the flags in docs/configuration.md",
		set("(?m)^\\| `(--[a-z-]+)` \\|", string(h.Must(os.ReadFile("../../docs/configuration.md"))(t))), set(`(?m)^ +(--[a-z-]+)`, help))
}
