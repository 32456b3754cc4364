package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/git/gittest"
	h "github.com/planward/planward/test/harness"
)

// hostile would clear the screen and reverse the line.
const hostile = "a\x1b[2Jb\u202ec\u009bd"

var oneResource = h.Files{"main.tf": `resource "terraform_data" "a" {}`}

func testProject(t *testing.T, s *h.Server) {
	sh := newShell(t, s)
	repo := gittest.NewRepo(t)
	repo.Commit(oneResource)
	web, ssh := gittest.NewHTTPServer(t, "deploy", "the password"), gittest.NewSSHServer(t)
	url := web.Add("infra.git", repo)

	h.Contains(t, sh.fails("project", "create", "web"), "--repo")
	h.Contains(t, sh.fails("project", "create", "web", "--repo", url, "--password-file", "-"), "standard input is empty")
	h.Contains(t, sh.fails("project", "create", "web", "--repo", url, "--password-file", "nowhere"), "--password-file", "nowhere")
	h.Contains(t, sh.piping("x").fails("project", "create", "web", "--password-file", "-", "--forge-token-file", "-"), "only one")
	// The server asks the repository for its branch, so success shows that the credentials arrived whole.
	h.Contains(t, sh.run("project", "create", "web", "--repo", url, "--user", "deploy", "--password-file", file(t, "p", "\ufeffthe password\r\n")), "web", "main")
	p := asJSON[api.Project](sh.piping(ssh.Key), "project", "create", "ssh", "--repo", ssh.Add("infra.git", repo),
		"--ssh-key-file", "-", "--known-hosts-file", file(t, "hosts", ssh.KnownHosts))
	h.Equal(t, "the project over ssh", fmt.Sprint(p.DefaultBranch, " ", p.HasSSHKey), "main true")

	p = asJSON[api.Project](sh.piping("token\n"), "project", "update", "web", "--branch", "trunk", "--forge", "github", "--forge-url", web.URL,
		"--forge-token-file", "-", "--webhook-secret-file", file(t, "s", "a webhook secret\n"))
	h.Equal(t, "after the update", fmt.Sprintln(p.DefaultBranch, p.ForgeURL, p.HasPassword, p.HasForgeToken, p.HasWebhookSecret), "trunk "+web.URL+" true true true\n")
	h.Contains(t, sh.run("project", "show", "web"), "trunk", url)
	h.Contains(t, sh.run("project", "list"), "\nweb ", "\nssh ")
	h.Equal(t, "deleted", asJSON[api.Project](sh, "project", "delete", "web").Name, "web")
	h.Contains(t, sh.fails("project", "show", "web"), "does not exist")

	here := sh.command("project", "create", "here", "--repo", ".", "--json")
	here.Dir = repo.Path
	h.Equal(t, "a relative path", decode[api.Project](t, string(h.Must(here.Output())(t))).CustomRepoURL, repo.Path)
}

func testPipeline(t *testing.T, s *h.Server) {
	p := s.NewProject(t, oneResource)
	sh := newShell(t, s, "PLANWARD_PROJECT="+p.Name)
	const plan = "  actions: [{action: Plan, type: TERRAFORM_PLAN}]\n"
	first := asJSON[[]api.Pipeline](sh, "pipeline", "apply", file(t, "a.yml", "- pipeline: deploy\n  refs: [main, next]\n"+plan))[0]

	// A bare list is named after its file, and leaves the other settings alone.
	h.Contains(t, sh.run("pipeline", "apply", file(t, "deploy.yml", h.Plan+h.Gate)), "Updated pipeline deploy")
	for _, name := range []string{"deploy", fmt.Sprint(first.ID)} {
		got := asJSON[api.Pipeline](sh, "pipeline", "show", name)
		h.Equal(t, "kept", fmt.Sprint(got.ID, got.Refs, got.Actions[0].ID, len(got.Actions)), fmt.Sprint(first.ID, first.Refs, first.Actions[0].ID, 2))
	}
	exported := sh.run("pipeline", "show", "deploy")
	sh.piping(exported).run("pipeline", "apply", "-")
	h.Equal(t, "exported again", sh.run("pipeline", "show", "deploy"), exported)

	two := "- pipeline: deploy\n" + plan + "- pipeline: other\n  variables: [{key: K, value: a-secret-value, encrypted: true}]\n" +
		"  actions: [{action: Apply, type: TERRAFORM_APPLY}]\n"
	h.Contains(t, sh.fails("pipeline", "apply", file(t, "two.yml", two+"  refz: [main]\n")), "two.yml", "line 6", "refs")
	h.Equal(t, "after a bad file", sh.run("pipeline", "show", "deploy"), exported)
	stdout, stderr := sh.exits(0, "pipeline", "apply", file(t, "two.yml", two))
	h.Contains(t, stdout, "Updated pipeline deploy", "Created pipeline other")
	replaced := asJSON[api.Pipeline](sh, "pipeline", "show", "deploy")
	h.Equal(t, "replaced", fmt.Sprint(replaced.Refs, replaced.Actions[0].ID, len(replaced.Actions)), fmt.Sprint("[] ", first.Actions[0].ID, 1))
	// One for the Apply without a Plan. A secret that was lost on the way would give a second.
	h.Equal(t, "warnings in "+stderr, strings.Count(stderr, "Warning: "), 1)

	h.Equal(t, "deleted", asJSON[api.Pipeline](sh, "pipeline", "delete", "other").Identifier, "other")
	h.Contains(t, sh.fails("pipeline", "show", "other"), `no pipeline "other"`, "pipeline list")
	h.Contains(t, sh.run("pipeline", "list"), "deploy")
}

func testVariable(t *testing.T, s *h.Server) {
	p := s.NewProject(t, oneResource)
	l := p.NewPipeline(h.Plan)
	bare := newShell(t, s)
	sh := bare.with("PLANWARD_PROJECT=" + p.Name)
	set := func(sh shell, args ...string) api.Variable {
		return asJSON[api.Variable](sh, append([]string{"variable", "set"}, args...)...)
	}

	h.Contains(t, bare.fails("variable", "set", "K", "v"), "--all-projects")
	wide, narrow := set(sh, "K", "wide", "--all-projects"), set(bare, "-p", p.Name, "K", hostile)
	h.Equal(t, "the workspace's scope", wide.Project, nil)
	h.Equal(t, "the value", narrow.Value, hostile)
	h.Equal(t, "the action", set(sh, "K", "1", "--pipeline", l.Saved.Identifier, "--action", "Plan").Action.ID, l.Saved.Actions[0].ID)
	h.Equal(t, "set again", set(sh, "K", "wider", "--all-projects").ID, wide.ID)
	h.Equal(t, "from standard input", set(sh.piping("two\nlines\r\n"), "PIPED").Value, "two\nlines")
	h.Equal(t, "a file", set(sh, "PEM", "--type", "file", "--from-file", file(t, "f", "line\n")).Value, "line\n")

	set(sh.piping("first secret\n"), "SECRET", "--encrypted")
	h.Equal(t, "still encrypted", set(sh, "SECRET", "second secret").Encrypted, true)
	h.Contains(t, sh.fails("variable", "set", "SECRET"), "standard input is empty")
	h.Contains(t, sh.fails("variable", "set", "SECRET", ""), "cannot be empty")
	h.Contains(t, sh.piping("caf\xe9 au lait").fails("variable", "set", "SECRET"), "not text")
	h.Lacks(t, sh.fails("variable", "set", "SECRET=third secret"), "third")
	listed := sh.run("variable", "list")
	h.Contains(t, listed, "(encrypted)", "all projects", "[2Jb")
	h.Lacks(t, listed, "secret")

	h.Equal(t, "deleted", asJSON[api.Variable](sh, "variable", "delete", "K").ID, narrow.ID)
	h.Contains(t, sh.fails("variable", "delete", "K"), "no variable K")
	for i := range 105 {
		p.SetVariable(fmt.Sprint("MANY_", i), "v", false)
	}
	h.Equal(t, "over two pages", strings.Count(sh.run("variable", "list"), "MANY_"), 105)
}

func testMember(t *testing.T, s *h.Server) {
	h.Must(s.Client.CreateWorkspace(t.Context(), api.WorkspaceRequest{Domain: "team"}))(t)
	sh := newShell(t, s, "PLANWARD_WORKSPACE=team")
	const email = "approver@example.com"
	h.Contains(t, sh.run("member", "add", email, "--role", "approver"), "APPROVER")
	h.Lacks(t, sh.run("member", "list", "--workspace", "default"), email)
	h.Equal(t, "the role", asJSON[api.Member](sh, "member", "update", "Approver@example.com", "--name", "The approver").Role, api.RoleApprover)

	theirs := sh.with("PLANWARD_TOKEN=" + sh.run("member", "token", "create", email, "--expires-in", "1h"))
	h.Contains(t, theirs.run("member", "list"), "The approver")
	h.Equal(t, "an empty list", theirs.run("project", "list", "--json"), "[]\n")
	h.Contains(t, theirs.fails("member", "remove", email), "needs the role ADMIN")
	token := asJSON[[]api.Token](theirs, "member", "token", "list", email)[0]
	h.Equal(t, "it expires", token.ExpiresAt != nil, true)
	sh.run("member", "token", "revoke", email, fmt.Sprint(token.ID))
	h.Contains(t, theirs.fails("member", "list"), "revoked")
	sh.run("member", "remove", email)
	h.Contains(t, sh.fails("member", "token", "create", email), "not a member")
}

func testState(t *testing.T, s *h.Server) {
	sh := newShell(t, s, "PLANWARD_PROJECT="+s.NewProject(t, oneResource).Name)
	state := func(serial int) string {
		return fmt.Sprintf(`{"version": 4, "serial": %d, "lineage": "l", "outputs": {"a": {"value": "<&>", "type": "string"}}, "resources": []}`+"\n", serial)
	}
	id := fmt.Sprint(asJSON[api.State](sh, "state", "upload", "--dir", "./network/", file(t, "s", state(1))).ID)
	h.Contains(t, sh.piping(state(2)).run("state", "upload", "--dir", "network", "-"), "version 2")
	h.Contains(t, sh.fails("state", "upload", "--dir", "network", file(t, "s", "{")), "state")
	h.Equal(t, "versions", len(asJSON[[]api.StateVersion](sh, "state", "versions", "network")), 2)
	h.Equal(t, "the newest", sh.run("state", "download", "network"), state(2))

	saved := filepath.Join(t.TempDir(), "terraform.tfstate")
	sh.run("state", "download", id, "--version", "1", "-o", saved)
	h.Contains(t, sh.fails("state", "download", id, "-o", saved), "exists already")
	h.Equal(t, "the file", string(h.Must(os.ReadFile(saved))(t)), state(1))
	h.Equal(t, "its mode", h.Must(os.Stat(saved))(t).Mode(), 0o600)

	sh.run("state", "rename", "network", "--artifact", "core")
	sh.run("state", "retire", "core")
	h.Lacks(t, sh.run("state", "list"), "core")
	h.Contains(t, sh.run("state", "list", "--retired"), "artifact core")
	sh.run("state", "rename", id)
	h.Contains(t, sh.run("state", "list"), "artifact core")
}

func testCompletion(t *testing.T, s *h.Server) {
	p := s.NewProject(t, oneResource)
	l, sh := p.NewPipeline(h.Plan), newShell(t, s)
	h.Equal(t, "projects", sh.run("__complete", "run", "start", "-p", p.Name[:8]), p.Name+"\n:4\n")
	h.Equal(t, "projects as arguments", sh.run("__complete", "project", "show", p.Name[:8]), p.Name+"\n:4\n")
	h.Equal(t, "pipelines", sh.run("__complete", "run", "approve", "-p", p.Name, ""), l.Saved.Identifier+"\n:4\n")
	h.Equal(t, "without a token", sh.with("PLANWARD_TOKEN=").run("__complete", "project", "show", ""), ":4\n")
	h.Contains(t, sh.run("completion", "bash"), "__complete")

	// Completion also lists the commands, so a new one is held to this too.
	var walk func(path ...string)
	walk = func(path ...string) {
		leaf := true
		for line := range strings.Lines(sh.run(append(append([]string{"__complete"}, path...), "")...)) {
			if name, _, isCommand := strings.Cut(line, "\t"); isCommand && name[0] != '-' {
				if leaf = false; !strings.Contains(" serve demo help completion ", " "+name+" ") {
					walk(append(path[:len(path):len(path)], name)...)
				}
			}
		}
		if leaf && !strings.Contains(sh.run(append(path, "--help")...), "--json") {
			t.Errorf("planward %s has no --json", path)
		}
	}
	walk()
}

func testMistakes(t *testing.T, s *h.Server) {
	sh := newShell(t, s)
	h.Contains(t, sh.with("PLANWARD_URL=").fails("project", "list"), "PLANWARD_URL")
	h.Contains(t, sh.with("PLANWARD_TOKEN=").fails("project", "list"), "PLANWARD_TOKEN")
	h.Contains(t, sh.with("PLANWARD_URL=nonsense").run("project", "list", "--url", s.URL+"/api/"), "NAME")
	h.Contains(t, sh.fails("project", "lst"), `no command "lst"`)
	h.Contains(t, sh.fails("key", "rotat"), `no command "rotat"`)
	h.Contains(t, sh.fails("pipeline", "list"), "-p or PLANWARD_PROJECT")
	h.Contains(t, sh.fails("run", "show", "-p", "x", "deploy"), "planward run show PIPELINE RUN")
	h.Contains(t, sh.fails("project", "show", ""), "PROJECT is empty")
	h.Contains(t, sh.fails("project", "show", hostile), "does not exist")
}

func testOperatorJSON(t *testing.T, s *h.Server) {
	h.Equal(t, "the version", "planward "+asJSON[map[string]string](newShell(t, s), "version")["version"]+"\n", newShell(t, s).run("version"))
	made := decode[map[string]string](t, string(h.Must(s.Command("admin-token", "--json").Output())(t)))
	h.Equal(t, "the role", h.Must(s.ClientWith(made["token"]).User(t.Context()))(t).Role, api.RoleAdmin)
	added := decode[map[string]string](t, string(h.Must(s.Command("key", "add", "--json").Output())(t)))
	h.Equal(t, "the key's length", len(added["secret_key"]), len(h.SecretKey))
}
