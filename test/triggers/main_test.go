// Package triggers tests runs that start themselves, and what they report back.
package triggers

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/forge"
	"github.com/planward/planward/internal/forge/forgetest"
	h "github.com/planward/planward/test/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

const (
	hookSecret  = "the-secret-of-the-forge"
	mainRef     = "refs/heads/main"
	oneResource = `resource "terraform_data" "a" { input = "a-plain-value" }` + "\n"
	planOnly    = "actions: [{action: Plan, type: TERRAFORM_PLAN}]\n"
)

var (
	allowLoopback = []string{"--allow-webhook-targets", "127.0.0.1"}
	apiOnly       = []string{"--workers", "0"}
	kinds         = []forge.Kind{forge.GitHub, forge.GitLab}
)

// each runs tests side by side on one server.
func each(t *testing.T, s *h.Server, tests map[string]func(*testing.T, *h.Server)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// hooked is a project to which a forge sends events.
type hooked struct {
	*h.Project
	forgetest.Webhook
	t *testing.T
}

func newHooked(t *testing.T, s *h.Server, kind forge.Kind, files h.Files) *hooked {
	p := &hooked{Project: s.NewProject(t, files), Webhook: forgetest.Webhook{Kind: kind, Secret: hookSecret}, t: t}
	h.Must(p.Update(t.Context(), api.ProjectRequest{WebhookSecret: new(hookSecret)}))(t)
	return p
}

// reportTo gives the project a self-hosted forge, by an address that does not say which kind it is.
func (p *hooked) reportTo() *forgetest.Server {
	f := forgetest.NewServer(p.t, p.Kind)
	h.Must(p.Update(p.t.Context(), api.ProjectRequest{ForgeURL: &f.URL, ForgeToken: &f.Token}))(p.t)
	return f
}

func (p *hooked) post(project string, d forgetest.Delivery) h.Answer {
	p.t.Helper()
	var headers []string
	for name := range d.Header {
		headers = append(headers, name, d.Header.Get(name))
	}
	return p.Server.Do("", http.MethodPost, "/api/workspaces/default/projects/"+project+"/hooks/"+string(p.Kind), string(d.Body), headers...)
}

func (p *hooked) deliver(d forgetest.Delivery) api.HookAnswer {
	p.t.Helper()
	return decode[api.HookAnswer](p.t, p.post(p.Name, d), http.StatusAccepted)
}

// start delivers an event that must start one run, of that pipeline.
func (p *hooked) start(l *h.Pipeline, d forgetest.Delivery) *h.Run {
	p.t.Helper()
	answer := p.deliver(d)
	if len(answer.Executions) != 1 || answer.Executions[0].Pipeline.ID != l.Saved.ID {
		p.t.Fatalf("want one run of pipeline %d, got %+v", l.Saved.ID, answer)
	}
	return l.Attach(answer.Executions[0].ID)
}

// push commits to main, and returns the event.
func (p *hooked) push(files h.Files) forgetest.Delivery {
	before := p.Repo.Head()
	return p.Push(forgetest.Push{Ref: mainRef, Before: before, After: p.Repo.Commit(files)})
}

// propose commits to the branch of pull request 1, which it opens if need be, and returns the event.
func (p *hooked) propose(files h.Files) forgetest.Delivery {
	pr := forgetest.PullRequest{Number: 1, Title: "A change", BaseBranch: "main", HeadBranch: "change", BaseRevision: p.Repo.Head()}
	if p.Repo.Git("branch", "--list", "change") == "" {
		p.Repo.Branch("change")
	} else {
		p.Repo.Switch("change")
		pr.Action, pr.Before = forgetest.Pushed, p.Repo.Head()
	}
	pr.HeadRevision = p.Repo.Commit(files)
	p.Repo.SetRef(p.Ref(1), pr.HeadRevision)
	p.Repo.Switch("main")
	return p.PullRequest(pr)
}

func decode[T any](t *testing.T, a h.Answer, status int) (v T) {
	t.Helper()
	if a.Status != status {
		t.Fatalf("got %d, want %d: %s", a.Status, status, a.Body)
	}
	h.Check(t, json.Unmarshal([]byte(a.Body), &v))
	return v
}

func runsOf(t *testing.T, l *h.Pipeline) []api.Execution {
	t.Helper()
	return h.Must(l.Executions(t.Context(), api.PageOptions{}))(t).Executions
}

// query runs a statement in the server's database, and returns its one value.
func query[T any](t *testing.T, s *h.Server, sql string, args ...any) (v T) {
	t.Helper()
	conn := h.Must(pgx.Connect(t.Context(), s.DatabaseURL))(t)
	defer func() { _ = conn.Close(t.Context()) }()
	h.Check(t, conn.QueryRow(t.Context(), sql, args...).Scan(&v))
	return v
}

// awaitReports waits until the forge has been told all that there is of a pipeline.
func awaitReports(t *testing.T, l *h.Pipeline) {
	t.Helper()
	h.Eventually(t, "every report is sent", func() bool {
		return query[bool](t, l.Project.Server, `SELECT NOT EXISTS (SELECT FROM reports WHERE pipeline_id = $1 AND job <> 0)`, l.Saved.ID)
	})
}

// message is one request that a receiver got.
type message struct {
	api.WebhookPayload
	id, body string
	status   int
}

// receiver is a webhook's target, which checks each signature with the standard's own library.
type receiver struct {
	*api.Webhook
	t      *testing.T
	server *h.Server

	mu       sync.Mutex
	status   int
	messages []message
}

const secretPath = "/services/the-secret-of-the-path"

func newReceiver(t *testing.T, p *h.Project, req api.WebhookRequest) *receiver {
	r := &receiver{t: t, server: p.Server, status: http.StatusOK}
	var verifier *standardwebhooks.Webhook
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		m := message{id: req.Header.Get("webhook-id"), body: string(body), status: r.status}
		if err := verifier.Verify(body, req.Header); err != nil || req.URL.Path != secretPath || json.Unmarshal(body, &m.WebhookPayload) != nil {
			t.Errorf("a bad request to %s (%v): %s", req.URL.Path, err, body)
		}
		r.messages = append(r.messages, m)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(r.status)
	}))
	t.Cleanup(target.Close)

	r.mu.Lock()
	defer r.mu.Unlock()
	req.TargetURL, req.Projects = new(target.URL+secretPath), []string{p.Name}
	r.Webhook = h.Must(p.Server.Workspace.CreateWebhook(t.Context(), req))(t)
	if req.SecretKey != nil {
		verifier = h.Must(standardwebhooks.NewWebhookRaw([]byte(*req.SecretKey)))(t)
	} else {
		verifier = h.Must(standardwebhooks.NewWebhook(r.SecretKey))(t)
	}
	return r
}

func (r *receiver) answerWith(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// got returns the requests that were answered with that status, in the order of their events.
func (r *receiver) got(status int) []message {
	r.mu.Lock()
	defer r.mu.Unlock()
	got := slices.DeleteFunc(slices.Clone(r.messages), func(m message) bool { return m.status != status })
	slices.SortStableFunc(got, func(a, b message) int { return a.Timestamp.Compare(b.Timestamp) })
	return got
}

// await waits until every delivery is so, and returns them.
func (r *receiver) await(what string, holds func(api.WebhookDelivery) bool) (list []api.WebhookDelivery) {
	r.t.Helper()
	h.Eventually(r.t, "every delivery "+what, func() bool {
		list = h.Must(r.server.Workspace.WebhookDeliveries(r.t.Context(), r.ID, api.PageOptions{PerPage: 100}))(r.t).Deliveries
		return !slices.ContainsFunc(list, func(d api.WebhookDelivery) bool { return !holds(d) })
	})
	return list
}

func (r *receiver) awaitDelivered() []message {
	r.t.Helper()
	r.await("has arrived", func(d api.WebhookDelivery) bool { return d.Status == api.DeliveryDelivered })
	return r.got(http.StatusOK)
}

// eventsOf lists a run's events in alphabetical order, since two can have one time.
func eventsOf(messages []message, runID int64) (events []api.WebhookEvent) {
	for _, m := range messages {
		if m.Data.ID == runID {
			events = append(events, m.Type)
		}
	}
	slices.Sort(events)
	return events
}
