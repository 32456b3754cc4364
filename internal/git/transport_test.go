package git_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/planward/planward/internal/git"
	"github.com/planward/planward/internal/git/gittest"
	"github.com/planward/planward/internal/testenv"
)

const password = `s3cret '"$(x) %s\n@`

// wrapGit puts a git first on PATH that runs a line of shell before the real one.
func wrapGit(t *testing.T, line string) {
	t.Helper()
	binary, err := exec.LookPath("git")
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "git"), fmt.Appendf(nil, "#!/bin/sh\n%s\nexec '%s' \"$@\"\n", line, binary), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func wantNowhere(t *testing.T, dir, secret string) {
	t.Helper()
	for name, text := range readTree(t, dir) {
		if strings.Contains(text, secret) {
			t.Errorf("%s holds the credential", name)
		}
	}
}

func TestHTTPS(t *testing.T) {
	server, repo := gittest.NewHTTPSServer(t, "deployer", password), gittest.NewRepo(t)
	tip := repo.Commit(files{"a": "1"})
	remote := git.Remote{URL: server.Add("a.git", repo), User: "deployer", Password: password + "\n"}
	_, err := newClient(t).DefaultBranch(t.Context(), remote)
	wantError(t, err, git.ErrUnreachable, "SSL_CERT_FILE")

	t.Setenv("GIT_SSL_CAINFO", "")
	t.Setenv("SSL_CERT_FILE", server.CAFile)
	trace := filepath.Join(t.TempDir(), "trace")
	wrapGit(t, "export GIT_TRACE='"+trace+"'") // Lists the command line of git and of each child.
	c, dir := newClientIn(t)
	wantTip(t, c, remote, mainRef, tip)
	wantCheckout(t, c, remote, tip, files{"a": "1"})
	wantTip(t, c, git.Remote{URL: strings.Replace(remote.URL, "://", "://deployer:"+password+"@", 1)}, mainRef, tip)
	wantNowhere(t, dir, "s3cret")
	if commands, _ := os.ReadFile(trace); !strings.Contains(string(commands), "remote-https") || strings.Contains(string(commands), "s3cret") {
		t.Errorf("command lines:\n%s", commands)
	}
}

func TestHTTPFailures(t *testing.T) {
	t.Parallel()
	server, repo := gittest.NewHTTPServer(t, "u", password), gittest.NewRepo(t)
	repo.Commit(files{"a": "1"})
	url := server.Add("a.git", repo)
	serve := func(h http.HandlerFunc) string {
		s := httptest.NewServer(h)
		t.Cleanup(s.Close)
		return s.URL + "/a.git"
	}
	hangsUp := serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	echoes := serve(func(w http.ResponseWriter, r *http.Request) {
		if _, sent, ok := r.BasicAuth(); ok {
			http.Error(w, "\x1b[31m"+sent, http.StatusInternalServerError)
			return
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	})
	elsewhere := gittest.NewHTTPServer(t, "u", password)
	elsewhere.Add("a.git", repo)
	redirects := serve(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.URL.RequestURI(), http.StatusFound)
	})
	for _, tc := range []struct {
		url, password string
		cause         error
		text          string
	}{
		{url, "", git.ErrAuthentication, url},
		{strings.Replace(url, "://", "://u:s3cret@", 1), "", git.ErrAuthentication, url},
		{server.URL + "/b.git", password, git.ErrNoRepository, "b.git"},
		{hangsUp, password, git.ErrUnreachable, hangsUp},
		{echoes, password, git.ErrUnreachable, "***"},
		{redirects, password, git.ErrAuthentication, redirects},
		{url, "s3cret\nhost=other", nil, "line break"},
	} {
		_, err := newClient(t).Resolve(t.Context(), "p", git.Remote{URL: tc.url, User: "u", Password: tc.password}, mainRef, "")
		wantError(t, err, tc.cause, tc.text)
		if strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("unsafe error: %q", err)
		}
	}
	if got := elsewhere.Passwords(); len(got) > 0 {
		t.Errorf("a redirect carried %q", got)
	}
}

func TestSSH(t *testing.T) {
	t.Parallel()
	server, repo := gittest.NewSSHServer(t), gittest.NewRepo(t)
	tip := repo.Commit(files{"a": "1"})
	url := server.Add("a.git", repo)
	fails := func(c *git.Client, r git.Remote, cause error, text string) {
		t.Helper()
		_, err := c.Resolve(t.Context(), "p", r, mainRef, "")
		wantError(t, err, cause, text)
	}
	c, dir := newClientIn(t)
	pasted := git.Remote{URL: url, SSHKey: "\ufeff" + strings.TrimSpace(strings.ReplaceAll(server.Key, "\n", "\r\n"))}
	wantTip(t, c, pasted, mainRef, tip)
	wantNowhere(t, dir, "PRIVATE KEY")
	if got := c.Pinned(pasted).KnownHosts; got != server.KnownHosts {
		t.Errorf("pinned %q, want %q", got, server.KnownHosts)
	}
	pinned := git.Remote{URL: url, SSHKey: server.Key, KnownHosts: server.KnownHosts}
	wantCheckout(t, newClient(t), pinned, tip, files{"a": "1"})

	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("x"))
	must(t, err)
	fails(c, git.Remote{URL: url, SSHKey: string(pem.EncodeToMemory(locked))}, nil, "passphrase")
	fails(c, git.Remote{URL: url, SSHKey: "ssh-ed25519 AAAA"}, nil, ".pub")
	fails(c, git.Remote{URL: url, SSHKey: gittest.NewSSHKey(t)}, git.ErrAuthentication, "SSH key")
	fails(c, git.Remote{URL: url}, git.ErrAuthentication, "SSH key")
	fails(c, git.Remote{URL: server.URL + "/b.git", SSHKey: server.Key}, git.ErrNoRepository, "b.git")

	server.ChangeHostKey()
	fails(c, pasted, git.ErrHostKey, "has changed")
	fails(newClient(t), pinned, git.ErrHostKey, "not among the project's known hosts")
}

func TestNewDeletesKeysLeftByACrash(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "tmp", "1"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "tmp", "1", "ssh_key"), []byte(gittest.NewSSHKey(t)), 0o600))
	git.New(git.Config{CacheDir: dir})
	wantNowhere(t, dir, "PRIVATE KEY")
}

func TestModuleEnv(t *testing.T) {
	t.Parallel()
	own, other := gittest.NewHTTPServer(t, "u", password), gittest.NewHTTPServer(t, "u", password)
	sshServer, module := gittest.NewSSHServer(t), gittest.NewRepo(t)
	module.Commit(files{"main.tf": "# module"})
	private := filepath.Join(t.TempDir(), "it's private")
	env, err := git.ModuleEnv(git.Remote{URL: own.URL + "/top.git", User: "u", Password: password, SSHKey: sshServer.Key, KnownHosts: sshServer.KnownHosts}, private)
	must(t, err)
	if all := strings.Join(env, "\n"); strings.Contains(all, "s3cret") || strings.Contains(all, "PRIVATE KEY") {
		t.Errorf("the environment holds a credential:\n%s", all)
	}
	for name := range readTree(t, private) {
		if info, err := os.Stat(filepath.Join(private, name)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	sshURL := sshServer.Add("module.git", module)
	for url, refusal := range map[string]string{
		own.Add("module.git", module):   "",
		other.Add("module.git", module): "could not read Username",
		sshURL:                          "",
		strings.Replace(sshURL, "127.0.0.1", "localhost", 1): "Permission denied",
	} {
		dir := t.TempDir()
		clone := exec.CommandContext(t.Context(), "git", "clone", url, dir)
		clone.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C"}, env...)
		out, err := clone.CombinedOutput()
		if (err == nil) != (refusal == "") || !strings.Contains(string(out), refusal) {
			t.Errorf("clone %s: %v\n%s", url, err, out)
		}
		wantNowhere(t, dir, "s3cret")
	}
	if got := other.Passwords(); len(got) > 0 {
		t.Errorf("another server was sent %q", got)
	}
}

func TestInitFetchesPrivateModules(t *testing.T) {
	t.Parallel()
	web, sshServer, module := gittest.NewHTTPServer(t, "u", password), gittest.NewSSHServer(t), gittest.NewRepo(t)
	module.Commit(files{"main.tf": "# module"})
	module.Tag("v1")
	config := fmt.Sprintf("module \"web\" {\n source = \"git::%s?ref=v1\"\n}\nmodule \"ssh\" {\n source = \"git::%s?ref=v1\"\n}\n", web.Add("m.git", module), sshServer.Add("m.git", module))
	env, err := git.ModuleEnv(git.Remote{URL: web.URL + "/top.git", User: "u", Password: password, SSHKey: sshServer.Key}, t.TempDir())
	must(t, err)
	for _, tool := range []string{testenv.Tofu(t), testenv.Terraform(t)} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o600))
		cmd := exec.CommandContext(t.Context(), tool, "init", "-input=false")
		cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "CHECKPOINT_DISABLE=1"}, env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s init: %v\n%s", tool, err, out)
		}
		if got := readTree(t, dir); got[".terraform/modules/web/main.tf"] != "# module" || got[".terraform/modules/ssh/main.tf"] != "# module" {
			t.Errorf("%s did not fetch both modules", tool)
		}
		wantNowhere(t, dir, "s3cret")
	}
}
