package git_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/planward/planward/internal/git"
)

func TestSplit(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string][3]string{
		"https://example.com/a/b.git":                   {"https://example.com/a/b.git", "", ""},
		" https://u:pw@example.com/a.git\r\n":           {"https://example.com/a.git", "u", "pw"},
		"https://u%40x:p%2Fw@example.com:8443/a.git":    {"https://example.com:8443/a.git", "u@x", "p/w"},
		"https://u:p@s#s%@example.com/a.git":            {"https://example.com/a.git", "u", "p@s#s%"},
		"https://u:pa/ss@example.com/a.git":             {"https://example.com/a.git", "u", "pa/ss"},
		"https://example.com:8443/a@b.git":              {"https://example.com:8443/a@b.git", "", ""},
		"https://deployer@example.com/a.git":            {"https://example.com/a.git", "deployer", ""},
		"https://ghp_abc@example.com/a.git":             {"https://example.com/a.git", "", "ghp_abc"},
		"https://ghp_abc:x-oauth-basic@example.com/a.g": {"https://example.com/a.g", "", "ghp_abc"},
		"ssh://git:pw@example.com:22/a.git":             {"ssh://git@example.com:22/a.git", "", "pw"},
		"git@example.com:a/b.git":                       {"git@example.com:a/b.git", "", ""},
		"git:pw@example.com:a/b.git":                    {"git@example.com:a/b.git", "", "pw"},
		"/srv/a@b:c":                                    {"/srv/a@b:c", "", ""},
	} {
		clean, user, password := git.Split(raw)
		if got := [3]string{clean, user, password}; got != want {
			t.Errorf("Split(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestCheckURL(t *testing.T) {
	t.Parallel()
	strict := git.New(git.Config{CacheDir: t.TempDir()})
	local := newClient(t)
	for _, url := range []string{"https://example.com/a.git", "HTTP://u:p@example.com:81/a", "ssh://git@[::1]:22/a", "git@example.com:a/b.git", "example.com:a", "git@[::1]:a"} {
		if err := strict.CheckURL(url); err != nil {
			t.Errorf("CheckURL(%q): %v", url, err)
		}
	}
	for _, url := range []string{"/srv/repo", "file:///srv/repo"} {
		wantError(t, strict.CheckURL(url), nil, "--allow-local-repos")
		must(t, local.CheckURL(url))
	}
	for _, url := range []string{
		"", "ext::true", "fd::3", "ext::https://example.com/a", "git://example.com/a", "ftp://u:s3cret@example.com/a", "--upload-pack=true", "-oX=y:a",
		"ssh://-oX=y/a", "ssh://-x@example.com/a", "example.com:-a", "https:///a", "https://*.example.com/a", "https://example.com/a\nb",
		"https://example.com/a%0ab", "https://example.com/a?private_token=s3cret", "repo", "../repo", "file://example.com/a",
		"https://u:12/s3cret@example.com/a", "https://u:/s3cret@example.com/a", "https://u:p@x/s3cret@example.com/a",
	} {
		if err := local.CheckURL(url); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("CheckURL(%q) = %v, want a refusal without the credential", url, err)
		}
	}
}

func TestRemotePrintsWithoutCredentials(t *testing.T) {
	t.Parallel()
	r := git.Remote{URL: "https://u:one@example.com/a", Password: "two", SSHKey: "three"}
	if got := fmt.Sprintf("%+v", r); got != "https://example.com/a" {
		t.Errorf("printed as %s", got)
	}
}

func TestCheckRefAgreesWithGit(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"a", "a", "b", "é", "/", "/", ".", ".lock", "@", "{", "-", " ", "~", "*", "[", `\`, ":", "\t", "$(x)"})
	names := rapid.SliceOfN(pieces, 1, 4)
	for seed := range 200 {
		name := "refs/heads/" + strings.Join(names.Example(seed), "")
		want := exec.CommandContext(t.Context(), "git", "check-ref-format", name).Run() == nil
		if err := git.CheckRef(name); (err == nil) != want {
			t.Errorf("CheckRef(%q) = %v, but git accepts it: %t", name, err, want)
		}
	}
	wantError(t, git.CheckRef("--upload-pack=true"), nil, "dash")
}

func TestCheckRevision(t *testing.T) {
	t.Parallel()
	for s, want := range map[string]bool{"": true, "HEAD": true, "aBc1": true, strings.Repeat("a", 40): true, "abc": false, "main": false, "abcd~1": false, "--all": false, "abcd\n": false} {
		if err := git.CheckRevision(s); (err == nil) != want {
			t.Errorf("CheckRevision(%q) = %v", s, err)
		}
	}
}
