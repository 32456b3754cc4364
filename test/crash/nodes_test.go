package crash

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/git/gittest"
	h "github.com/planward/planward/test/harness"
)

func TestPlanOnOneNodeApplyOnAnother(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"OPENTOFU", "TERRAFORM"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			front, c := h.Start(t, h.Options{Args: []string{"--workers", "0"}}), h.NewCounter(t)
			p := front.NewProject(t, h.Files{
				"checkpoints.tf":      checkpoints(t, c),
				"modules/pet/main.tf": `resource "random_pet" "pet" { prefix = trimspace(file("${path.module}/prefix")) }`,
				"modules/pet/prefix":  "from-the-module\n",
				"main.tf": `module "pet" { source = "./modules/pet" }` + "\n" +
					`resource "null_resource" "a" {` + "\n  triggers = { greeting = module.fetched.greeting }" + c.Provisioner("a") + "}\n",
			})
			r := p.NewPipeline("- {action: Plan, type: TERRAFORM_PLAN, tool: " + tool + "}\n" + h.Gate +
				"- {action: Apply, type: TERRAFORM_APPLY, tool: " + tool + "}\n").Begin()

			planner := front.Node("--workers", "1")
			r.Await(api.StatusWaiting)
			h.Equal(t, "the planner's exit code", planner.Stop(), 0)
			h.Check(t, os.RemoveAll(planner.DataDir))
			h.Check(t, r.Try(api.OperationApprove))

			applier := front.Node("--workers", "1")
			r.Await(api.StatusSuccessful)
			h.Equal(t, "the apply", h.Rows(r.Step("Apply")), rows{"module.pet.random_pet.pet": "CREATE APPLIED", "null_resource.a": "CREATE APPLIED"})
			h.Contains(t, r.Log("Apply"), "from-the-module")
			h.Lacks(t, r.Log("Apply"), " init ")
			ranOnce(t, c, "init", "a")
			kept(t, p, "a", "pet")
			h.Contains(t, applier.Output(), "type=TERRAFORM_APPLY")
			h.Lacks(t, applier.Output(), "type=TERRAFORM_PLAN")
			h.Lacks(t, front.Output(), "advancing a run")
		})
	}
}

// stopped checks a run of chain that was interrupted in b.
func stopped(t *testing.T, c *h.Counter, r *h.Run) {
	t.Helper()
	h.Equal(t, "the apply", h.Rows(r.Step("Apply")), rows{"terraform_data.a": "CREATE APPLIED", "terraform_data.b": "CREATE FAILED INTERRUPTED"})
	ranOnce(t, c, "a", "b")
	kept(t, r.Pipeline.Project, "a", "b")
}

func TestCancelThroughAnotherNode(t *testing.T) {
	t.Parallel()
	s := h.Start(t, h.Options{})
	c, r := midApply(t, s, h.Plan+h.Apply)
	r = move(s.Node("--workers", "0"), r)
	r.Do(api.OperationCancel, api.StatusTerminated)
	stopped(t, c, r)
	noFolders(t, s)
}

func TestDrainHandsTheRestOver(t *testing.T) {
	t.Parallel()
	s, c := h.Start(t, h.Options{Args: []string{"--drain-timeout", "10m"}}), h.NewCounter(t)
	c.Hold("plan")
	r := s.NewProject(t, with(chain(c), "checkpoints.tf", checkpoints(t, c))).NewPipeline(h.Plan + h.Apply).Begin()
	c.Await("plan", 1)

	s.Signal(syscall.SIGTERM)
	h.Eventually(t, "the node is not ready", func() bool { return status(s, "/readyz") == 503 })
	fresh := s.NewProject(t, h.Files{"main.tf": "\n"}).NewPipeline(h.Plan).Begin()
	c.Release("plan")
	h.Equal(t, "the exit code", s.Wait(), 0)
	h.Contains(t, s.Output(), "type=TERRAFORM_PLAN status=SUCCESSFUL")
	h.Equal(t, "reports of the apply", c.Count("a"), 0)
	noFolders(t, s)

	other := s.Node()
	applied(t, c, move(other, r))
	ranOnce(t, c, "plan")
	move(other, fresh).Await(api.StatusSuccessful)
	h.Contains(t, metrics(other), `planward_action_duration_seconds_count{status="SUCCESSFUL",type="TERRAFORM_PLAN"} 1`)
}

func TestDrainStopsAfterItsTimeout(t *testing.T) {
	t.Parallel()
	s := h.Start(t, h.Options{})
	c, r := midApply(t, s, h.Plan+h.Apply)
	h.Equal(t, "the exit code", s.Stop(), 0)
	noFolders(t, s)
	r = move(s.Node(), r)
	h.Contains(t, r.Await(api.StatusFailed).ErrorMessage, "shut down")
	stopped(t, c, r)
}

func TestSecondSignalLeavesTheApplyRunning(t *testing.T) {
	t.Parallel()
	s := h.Start(t, h.Options{Args: []string{"--drain-timeout", "10m"}})
	c, r := midApply(t, s, h.Plan+h.Apply)
	s.Signal(syscall.SIGTERM)
	h.Eventually(t, "the node is not ready", func() bool { return status(s, "/readyz") == 503 })
	h.Equal(t, "the exit code", s.Stop(), 0)
	s.Restart()
	c.Release("b")
	applied(t, c, r)
}

func TestCopiedDataDirectory(t *testing.T) {
	t.Parallel()
	s := h.Start(t, short)
	twin := s.Node()
	twin.Stop()
	h.Check(t, os.WriteFile(filepath.Join(twin.DataDir, "node-id"), h.Must(os.ReadFile(filepath.Join(s.DataDir, "node-id")))(t), 0o600))
	twin.Restart()
	s.AwaitOutput("another server has this node's id")
	h.Eventually(t, "the older one is not ready", func() bool { return status(s, "/readyz") == 503 })

	c, r := midApply(t, twin, h.Plan+h.Apply)
	db := connect(t, s.DatabaseURL)
	h.Eventually(t, "both have swept", func() bool {
		return query[bool](t, db, `SELECT lease_until > created_at + $1::interval FROM nodes, runs`, 2*lease)
	})
	c.Release("b")
	applied(t, c, r)
	h.Lacks(t, s.Output(), "advancing a run")
}

func TestOptionsAreNoRefsOrURLs(t *testing.T) {
	t.Parallel()
	s, trace := h.Start(t, h.Options{}), filepath.Join(t.TempDir(), "trace")
	option := "--upload-pack=touch " + trace
	for _, url := range []string{option, "ext::touch " + trace, "ssh://-oProxyCommand=false/repo", "-oProxyCommand=false:repo"} {
		h.Refused(t, h.Err(s.Workspace.CreateProject(t.Context(), api.ProjectRequest{Name: new("p"), CustomRepoURL: &url})), 400)
	}
	repo := gittest.NewRepo(t)
	repo.Commit(h.Files{"main.tf": "\n"})
	h.Refused(t, h.Err(s.Workspace.CreateProject(t.Context(), api.ProjectRequest{Name: new("p"), CustomRepoURL: &repo.Path, DefaultBranch: &option})), 400)

	p := s.NewProject(t, h.Files{"main.tf": "\n"})
	l := p.NewPipeline("pipeline: any\nrefs: ['refs/heads/*', 'refs/tags/*']\nactions:\n" + h.Plan)
	for _, req := range []api.ExecutionRequest{
		{Branch: &api.NameRef{Name: option}}, {Tag: &api.NameRef{Name: option}}, {ToRevision: &api.Revision{Revision: "--output=" + trace}},
	} {
		h.Refused(t, h.Err(l.Start(t.Context(), req, "")), 400)
	}
	// Git allows this name. It is refused, or taken as a name.
	p.Repo.SetRef("refs/heads/--help", p.Repo.Head())
	if e, err := l.Start(t.Context(), api.ExecutionRequest{Branch: &api.NameRef{Name: "--help"}}, ""); err != nil {
		h.Refused(t, err, 400)
	} else {
		h.Equal(t, "the commit", l.Attach(e.ID).Await(api.StatusSuccessful).ToRevision.Revision, p.Repo.Head())
	}
	if _, err := os.Lstat(trace); err == nil {
		t.Error("git took an option")
	}
}
