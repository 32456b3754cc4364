package tool

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/tfconfig"
)

func TestALocalBackendIsReadWithItsVariables(t *testing.T) {
	t.Parallel()
	const declared = "variable \"v\" { default = \"default\" }\n"
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "locals { l%d = \"${local.l%d}${local.l%[2]d}\" }\n", i, i+1)
	}
	env := Env{"TF_VAR_v": "env"}
	for name, c := range map[string]struct {
		path  string
		files files
		in    tfconfig.Inputs
		// want is empty where the path cannot be computed.
		want     string
		constant bool
	}{
		"default":        {path: "var.v", want: "default"},
		"environment":    {path: `"${var.v}.tfstate"`, in: tfconfig.Inputs{Env: env}, want: "env.tfstate"},
		"tfvars":         {path: "var.v", in: tfconfig.Inputs{Env: env}, files: files{"terraform.tfvars": "\ufeffv = \"tfvars\"\r\n"}, want: "tfvars"},
		"auto":           {path: "var.v", files: files{"terraform.tfvars": `v = "no"`, "a.auto.tfvars": `v = "no"`, "b.auto.tfvars.json": `{"v":"b"}`}, want: "b"},
		"-var last":      {path: "var.v", files: files{"p": `v = "file"`}, in: tfconfig.Inputs{Args: []string{"-var-file=p", "-var", "v=flag"}}, want: "flag"},
		"-var-file last": {path: "var.v", files: files{"p": `v = "file"`}, in: tfconfig.Inputs{Args: []string{"-var", "v=flag", "-var-file=p"}}, want: "file"},
		"table":          {path: "local.paths[var.v]", files: files{"l.tf": `locals { paths = { default = "d" } }`}, want: "d"},
		"JSON":           {path: "local.p", files: files{"l.tf.json": `{"locals":{"p":"${var.v}/s"}}`}, want: "default/s"},
		"only a local":   {path: "local.p", files: files{"l.tf": `locals { p = "l" }`}, want: "l", constant: true},
		"function":       {path: "lower(var.v)"},
		"circle":         {path: "local.p", files: files{"l.tf": `locals { p = local.p }`}},
		"doubling":       {path: "local.l0", files: files{"l.tf": doubling.String() + `locals { l60 = "x" }`}},
		"loop in JSON":   {path: "local.p", files: files{"l.tf.json": `{"locals":{"p":"%{for a in [var.v]}${a}%{endfor}"}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			all := files{"a.tf": declared + settings("backend \"local\" {\n path = "+c.path+"\n}")}
			for name, content := range c.files {
				all[name] = content
			}
			m, err := ReadModule(checkout(t, all), ".", OpenTofuRegistry)
			must(t, err)
			m.SetInputs(c.in)
			got, err := m.Backend(nil, "")
			if c.want == "" {
				wantError(t, err, "must be a plain string")
				return
			}
			must(t, err)
			equal(t, got, Backend{Type: "local", Path: c.want, FromVariable: !c.constant})
		})
	}
}

func TestWhichToolsGetVariables(t *testing.T) {
	t.Parallel()
	args, picked := []string{"-target=a", "--var", "a=-var", "-var-file=p"}, []string{"-var=a=-var", "-var-file=p"}
	encrypted := settings("encryption {\n key_provider \"pbkdf2\" \"k\" { passphrase = var.a }\n}")
	for _, c := range []struct {
		registry, version, code string
		show, apply             bool
	}{
		{registry: OpenTofuRegistry, version: "1.7.3"},
		{registry: OpenTofuRegistry, version: "1.8.0-rc1", show: true},
		{registry: OpenTofuRegistry, version: "1.9.1", code: encrypted, show: true},
		{registry: OpenTofuRegistry, version: "1.11.5", show: true},
		{registry: OpenTofuRegistry, version: "1.11.5", code: encrypted, show: true, apply: true},
		{registry: TerraformRegistry, version: "1.14.9"},
		{registry: TerraformRegistry, version: "1.15.0", show: true},
		{code: `module "m" { source = "./m" }`},
		{code: `module "m" { source = "./early" }`, show: true},
		{code: `variable "a" { const = true }`, show: true},
		{code: settings(`backend "s3" { key = local.key }`), show: true},
		{code: encrypted, show: true},
	} {
		m, err := ReadModule(checkout(t, files{"a.tf": c.code, "m/a.tf": "", "early/a.tf": `module "m" { source = var.a }`}), ".", c.registry)
		must(t, err)
		m.SetInputs(tfconfig.Inputs{Args: args})
		want := map[bool][]string{true: picked}
		t.Run(c.version, func(t *testing.T) {
			equal(t, m.EarlyVariables(c.version), want[c.show])
			equal(t, m.ApplyVariables(c.version, args), want[c.apply])
		})
	}
	equal(t, InitVariables([]string{"-var-file=./.terraform/modules/m/p", "-var-file=p"}), []string{"-var-file=p"})
}

func TestLockArgsYieldToTheEnvironment(t *testing.T) {
	t.Parallel()
	s3 := Backend{Type: "s3"}
	equal(t, s3.LockArgs("plan", false, Env{"TF_CLI_ARGS_apply": "-lock-timeout=1h"}), []string{"-lock-timeout=10m"})
	equal(t, s3.LockArgs("apply", false, Env{"TF_CLI_ARGS_apply": "-no-color '-lock-timeout=1h'"}), nil)
	equal(t, s3.LockArgs("plan", true, Env{"TF_CLI_ARGS": "-lock-timeout 1h"}), []string{"-lock=false"})
	equal(t, s3.LockArgs("plan", true, Env{"TF_CLI_ARGS": "--lock=true"}), nil)
}

const (
	lockSummary = "Error acquiring the state lock"
	lockInfo    = "\nLock Info:\n  ID:        abc\n  Path:      \n  Operation: OperationTypeApply\n  Who:       a@b@laptop\n" +
		"  Version:   1.9.0\n  Created:   2026-01-02 10:00:00.5 +0000 UTC\n  Info:      \n  ID: note\n"
)

func TestReadStateLock(t *testing.T) {
	t.Parallel()
	whole := StateLock{ID: "abc", Who: "a@b@laptop", Operation: OperationApply, Created: time.Date(2026, 1, 2, 10, 0, 0, 5e8, time.UTC)}
	equal(t, whole.Host(), "laptop")
	for _, c := range []struct {
		backend, detail string
		want            StateLock
		held            bool
	}{
		{"s3", "Error message: PreconditionFailed" + lockInfo, whole, true},
		{"s3", "Error message: AccessDenied", StateLock{}, false},
		{"http", "Error message: HTTP remote state already locked: ID=abc" + lockInfo, whole, true},
		{"http", "Error message: HTTP remote state already locked: ID=other" + lockInfo, StateLock{ID: "other"}, true},
		{"pg", "Error message: Workspace is already locked: default" + lockInfo, StateLock{}, true},
		{"pg", "Error message: connection refused" + lockInfo, StateLock{}, false},
	} {
		got, held := ReadStateLock(c.backend, lockSummary, c.detail)
		equal(t, got, c.want)
		equal(t, held, c.held)
	}
}

func FuzzReadStateLock(f *testing.F) {
	f.Add("already locked: ID=abc" + lockInfo)
	f.Fuzz(func(t *testing.T, detail string) {
		lock, held := ReadStateLock("http", lockSummary, detail)
		if held && lock.ID == "" || strings.Contains(lock.ID+lock.Host(), "\n") {
			t.Errorf("got %+v", lock)
		}
	})
}
