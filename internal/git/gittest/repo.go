// Package gittest makes real git repositories for tests, and serves them
// on loopback over HTTP, HTTPS and ssh.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The author of every commit.
const (
	AuthorName  = "Developer"
	AuthorEmail = "developer@example.com"
)

// Repo is a repository with a work tree. It starts empty, on the branch main.
type Repo struct {
	// Path is the work tree, and the repository's URL where local paths are allowed.
	Path string

	t testing.TB
}

// NewRepo makes a repository that is deleted when the test ends.
func NewRepo(t testing.TB) *Repo {
	t.Helper()
	r := &Repo{Path: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return r
}

func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=" + AuthorName, "GIT_AUTHOR_EMAIL=" + AuthorEmail,
		"GIT_COMMITTER_NAME=" + AuthorName, "GIT_COMMITTER_EMAIL=" + AuthorEmail,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
	}
}

// Git runs git in the repository and returns its trimmed output. A failure ends the test.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.GitInput("", args...)
}

// GitInput is Git with a standard input.
func (r *Repo) GitInput(input string, args ...string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Path, gitEnv(), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes files, commits the whole work tree to the current branch and returns the revision.
// An empty string deletes a file or folder, and a file that starts with "#!" is executable.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	return r.CommitMessage("Change the configuration", files)
}

// CommitMessage is Commit with a message.
func (r *Repo) CommitMessage(message string, files map[string]string) string {
	r.t.Helper()
	for name, text := range files {
		path := r.clear(name)
		if text == "" {
			continue
		}
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		r.check(os.WriteFile(path, []byte(text), mode))
	}
	r.Git("add", "--all", "--force")
	r.GitInput(message, "commit", "--quiet", "--allow-empty", "--file=-")
	return r.Head()
}

// Symlink adds a link to the next commit.
func (r *Repo) Symlink(name, target string) {
	r.t.Helper()
	r.check(os.Symlink(target, r.clear(name)))
}

// Submodule adds a submodule to the next commit. The URL is not contacted.
func (r *Repo) Submodule(path, url, revision string) {
	r.t.Helper()
	r.check(os.Mkdir(r.clear(path), 0o755))
	r.Git("config", "--file=.gitmodules", "--", "submodule."+path+".path", path)
	r.Git("config", "--file=.gitmodules", "--", "submodule."+path+".url", url)
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+revision+","+path)
}

// Head returns the newest commit of the current branch.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

// Branch starts a branch at the current commit and switches to it.
// The current branch is also the repository's default branch.
func (r *Repo) Branch(name string) {
	r.t.Helper()
	r.Git("switch", "--quiet", "--create", name)
}

// Switch makes an existing branch the current one.
func (r *Repo) Switch(name string) {
	r.t.Helper()
	r.Git("switch", "--quiet", name)
}

// Merge merges a branch into the current one and returns the merge commit.
func (r *Repo) Merge(branch string) string {
	r.t.Helper()
	r.Git("merge", "--quiet", "--no-ff", "--no-edit", branch)
	return r.Head()
}

// Tag puts an annotated tag on the current commit and returns the id of the tag object.
func (r *Repo) Tag(name string) string {
	r.t.Helper()
	r.Git("tag", "--annotate", "--message="+name, name)
	return r.Git("rev-parse", "refs/tags/"+name)
}

// SetRef points any ref at a revision, as a forge does with refs/pull/1/head.
func (r *Repo) SetRef(ref, revision string) {
	r.t.Helper()
	r.Git("update-ref", ref, revision)
}

// clear makes room for a file and returns its path.
func (r *Repo) clear(name string) string {
	r.t.Helper()
	path := filepath.Join(r.Path, name)
	r.check(os.RemoveAll(path))
	r.check(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (r *Repo) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
