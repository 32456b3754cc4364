// Package harness runs the real planward binary for tests, with real Postgres,
// git and tools, and checks every answer against the OpenAPI description.
//
// A package that uses it has `func TestMain(m *testing.M) { harness.Main(m) }`.
package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/testenv"
)

// Patience bounds every wait, so that a hang fails with a message. No test measures time by it.
// Only a TestMain may change it.
var Patience = 3 * time.Minute

const mainPackage = "github.com/planward/planward/cmd/planward"

var scratch string

// Main runs the tests and removes what they built.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "planward-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

var buildFlags = []string{"-ldflags=-s -w"}

// Build compiles a main package into dir and returns the program's path. Under `go test -race` it has the race detector too.
func Build(pkg, dir string) (string, error) {
	binary := filepath.Join(dir, filepath.Base(pkg))
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, buildFlags, []string{pkg})...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, out)
	}
	return binary, nil
}

var build = sync.OnceValues(func() (string, error) {
	if scratch == "" {
		return "", errors.New("TestMain must call harness.Main")
	}
	return Build(mainPackage, scratch)
})

// Binary is the path of planward, built from this tree and outside it.
func Binary(t testing.TB) string {
	t.Helper()
	return Must(build())(t)
}

// Env is an environment in which planward finds the tools, Postgres and the providers, and nothing of the user's.
func Env(t testing.TB) []string {
	t.Helper()
	return []string{
		"HOME=" + t.TempDir(), "TF_CLI_CONFIG_FILE=" + ToolConfig(t, testenv.ProviderMirror(t)), Path(t),
		"GORACE=atexit_sleep_ms=0", // The race detector would wait a second at each exit.
	}
}

// Path is the PATH entry of Env, with the directories of further programs.
func Path(t testing.TB, programs ...string) string {
	t.Helper()
	path := []string{filepath.Dir(testenv.Tofu(t)), filepath.Dir(testenv.Terraform(t)), filepath.Dir(testenv.PostgresBin(t, "postgres"))}
	for _, program := range programs {
		path = append(path, filepath.Dir(program))
	}
	return "PATH=" + strings.Join(append(path, os.Getenv("PATH")), string(os.PathListSeparator))
}

// ToolConfig returns the path of a CLI configuration with which the tools take providers from those mirrors alone.
func ToolConfig(t testing.TB, mirrors ...string) string {
	t.Helper()
	var blocks strings.Builder
	for _, mirror := range mirrors {
		fmt.Fprintf(&blocks, "  filesystem_mirror {\n    path = %q\n  }\n", mirror)
	}
	path := filepath.Join(t.TempDir(), "tool.tfrc")
	Check(t, os.WriteFile(path, fmt.Appendf(nil, "provider_installation {\n%s}\n", &blocks), 0o600))
	return path
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must ends the test on an error, as in Must(client.User(ctx))(t).
func Must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return v
	}
}

// Refused checks that err is the API's refusal with that status, and that its message has each of the parts.
func Refused(t testing.TB, err error, status int, parts ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.StatusCode != status {
		t.Fatalf("got %#v, want a refusal with status %d", err, status)
	}
	Contains(t, refusal.Error(), parts...)
}

// Err drops a call's result, as in Refused(t, Err(client.User(ctx)), 401).
func Err[T any](_ T, err error) error { return err }

// Contains checks that text has each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.6000s", part, text)
		}
	}
}

// Lacks checks that text has none of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Errorf("%q must not be in:\n%s", part, text[max(i-200, 0):min(i+200, len(text))])
		}
	}
}

// Eventually is for a state that sends no signal, such as a file's being gone.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Equal checks that two values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
