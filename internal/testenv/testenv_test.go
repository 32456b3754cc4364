package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func query(t *testing.T, url, sql string) (answer string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	if err := conn.QueryRow(t.Context(), sql).Scan(&answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestBothToolsApplyWithTheMirrorAndTheDatabase(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{Tofu(t), Terraform(t)} {
		t.Run(filepath.Base(tool), func(t *testing.T) {
			t.Parallel()
			dir, url := t.TempDir(), DatabaseURL(t)
			if got := query(t, url, "SELECT count(*)::text FROM pg_stat_user_tables"); got != "0" {
				t.Fatalf("a new database has %s tables", got)
			}
			const config = `
				terraform {
				  backend "pg" {}
				}
				provider "local" {}
				provider "null" {}
				provider "tls" {}
				resource "random_pet" "a" {}`
			if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o600); err != nil {
				t.Fatal(err)
			}
			for _, args := range [][]string{{"init", "-plugin-dir=" + ProviderMirror(t)}, {"apply", "-auto-approve"}} {
				cmd := exec.CommandContext(t.Context(), tool, args...)
				cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1", "PG_CONN_STR=" + url}
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v: %v\n%s", args, err, out)
				}
			}
			if state := query(t, url, "SELECT data FROM terraform_remote_state.states"); !strings.Contains(state, "random_pet") {
				t.Errorf("the state lacks the resource: %s", state)
			}
		})
	}
}

func TestClusterEndsWithAKilledTestBinary(t *testing.T) {
	t.Parallel()
	if os.Getenv("TESTENV_CHILD") != "" {
		url := DatabaseURL(t)
		fmt.Println(url, query(t, url, "SHOW data_directory"))
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "TESTENV_CHILD=1")
	out, _ := cmd.Output()
	url, dir, ok := strings.Cut(strings.TrimSpace(string(out)), " ")
	if !ok || !strings.HasPrefix(url, "postgres://") {
		t.Fatalf("the child said: %s", out)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Dir(dir)); os.IsNotExist(err) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
	if _, err := pgx.Connect(t.Context(), url); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("connecting afterwards gave %v, want a refusal", err)
	}
}
