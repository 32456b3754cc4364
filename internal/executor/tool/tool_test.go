package tool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/internal/tfconfig"
)

type files = map[string]string

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkout(t *testing.T, content files) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = root.Close() })
	for name, text := range content {
		must(t, root.MkdirAll(filepath.Dir(name), 0o755))
		must(t, root.WriteFile(name, []byte(text), 0o644))
	}
	return root
}

func settings(body string) string { return "terraform {\n" + body + "\n}\n" }

func TestBackend(t *testing.T) {
	t.Parallel()
	pg, local := settings(`backend "pg" {}`), settings(`backend "local" { path = "a.tfstate" }`)
	for name, c := range map[string]struct {
		files, config        files
		registry, configFile string
		want                 Backend
		err                  string
	}{
		"none":               {files: files{"a.tf": "# " + `backend "s3" {}`}, config: files{"path": "x"}, want: Backend{Type: "local"}},
		"BOM and CRLF":       {files: files{"a.tf": "\ufeff" + strings.ReplaceAll(pg, "\n", "\r\n")}, want: Backend{Type: "pg"}},
		"JSON":               {files: files{"a.tf.json": `{"terraform":[{"backend":{"s3":{}}}]}`}, want: Backend{Type: "s3"}},
		"cloud":              {files: files{"a.tf": settings("cloud {}")}, want: Backend{Type: "cloud"}},
		"override":           {files: files{"z.tf": pg, "a_override.tf": local}, want: Backend{Type: "local", Path: "a.tfstate"}},
		"tofu file":          {files: files{"z.tf": pg, "z.tofu": ""}, want: Backend{Type: "local"}},
		"tofu file ignored":  {files: files{"z.tf": pg, "z.tofu": ""}, registry: TerraformRegistry, want: Backend{Type: "pg"}},
		"editor's files":     {files: files{"a.tf": "", ".b.tf": pg, "b.tf~": pg, "sub/c.tf": pg}, want: Backend{Type: "local"}},
		"broken neighbours":  {files: files{"a.tf": "resource {{", "b.tf": pg, "c.tf.json": "{"}, want: Backend{Type: "pg"}},
		"settings over file": {files: files{"a.tf": local, "b.hcl": "path = \"b\"\nworkspace_dir = \"w\""}, configFile: "b.hcl", config: files{"path": "c"}, want: Backend{Type: "local", Path: "c", WorkspaceDir: "w"}},
		"missing file":       {files: files{"a.tf": local}, configFile: "b.hcl", err: "b.hcl is not in the repository"},
		"computed path":      {files: files{"a.tf": settings(`backend "local" { path = var.p }`)}, err: "must be a plain string"},
		"only tofu files":    {files: files{"a.tofu": ""}, registry: TerraformRegistry, err: "only the tool OPENTOFU"},
		"deep brackets":      {files: files{"a.tf": "a = " + strings.Repeat("(", 100_000)}, err: "flatten"},
		"deep operators":     {files: files{"a.tf": "a = " + strings.Repeat("!", 100_000)}, err: "flatten"},
		"deep JSON":          {files: files{"a.tf.json": strings.Repeat("[", 5_000_000)}, want: Backend{Type: "local"}},
		"long and flat":      {files: files{"a.tf": strings.Repeat("locals { a = [-1] }\n", 5000) + pg}, want: Backend{Type: "pg"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got Backend
			m, err := ReadModule(checkout(t, c.files), ".", c.registry)
			if err == nil {
				got, err = m.Backend(c.config, c.configFile)
			}
			if c.err != "" {
				wantError(t, err, c.err)
				return
			}
			must(t, err)
			equal(t, got, c.want)
		})
	}
}

func TestStatePath(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ path, workspaceDir, workspace, want string }{
		{want: "infra/terraform.tfstate"},
		{path: "../s/a", workspace: "default", want: "s/a"},
		{path: "a", workspace: "prod", want: "infra/terraform.tfstate.d/prod/terraform.tfstate"},
		{workspaceDir: "w", workspace: "prod", want: "infra/w/prod/terraform.tfstate"},
		{path: "/var/a"},
		{path: "../../a"},
	} {
		got, err := Backend{Path: c.path, WorkspaceDir: c.workspaceDir}.StatePath("infra", c.workspace)
		if equal(t, got, c.want); c.want == "" {
			wantError(t, err, "outside the repository")
		}
	}
}

func TestRequirements(t *testing.T) {
	t.Parallel()
	m, err := ReadModule(checkout(t, files{
		"main.tf": settings(`required_providers {
			cloud = { source = "Example/Cloud", version = "~> 1.0", configuration_aliases = [cloud.b] }
			null = "< 4"
		}`) + `
			variable "unrelated" {}
			resource "terraform_data" "a" {}
			resource "other_thing" "a" { provider = cloud.b }
			module "near" { source = "./m" }
			module "far" { source = "example/net/cloud" }`,
		"m/main.tf.json": `{"data":{"tls_certificate":{"a":{}}},"module":{"back":{"source":"../"}}}`,
	}), ".", "r.example")
	must(t, err)
	equal(t, m.Requirements(), Requirements{
		Providers:     map[string][]string{"r.example/example/cloud": {"~> 1.0"}, "r.example/hashicorp/null": {"< 4"}, "r.example/hashicorp/tls": nil},
		RemoteModules: []string{"example/net/cloud "},
	})
}

func TestSensitiveValues(t *testing.T) {
	t.Parallel()
	m, err := ReadModule(checkout(t, files{
		"a.tf":          "variable \"s\" {\n sensitive = true\n default = \"default\"\n}\nvariable \"open\" { sensitive = false }",
		"b.tf.json":     `{"variable":{"j":{"sensitive":true}}}`,
		"x.auto.tfvars": "s = { key = [\"auto\"] }\nopen = \"no\"",
		"prod.json":     `{"j":"file"}`,
	}), ".", "")
	must(t, err)
	m.SetInputs(tfconfig.Inputs{
		Env: Env{"TF_VAR_s": "e\u0301nv", "TF_VAR_open": "no"}, Files: files{"/files/VARS": `s = "variable"`},
		Args: []string{"-var", "s=a=b", "-var=open=no", "--var-file=prod.json", "-var-file", "/files/VARS"},
	})
	got := m.SensitiveValues()
	slices.Sort(got)
	equal(t, got, []string{"a=b", "auto", "default", "e\u0301nv", "file", "variable"})
}

func TestEnvironmentIsBuilt(t *testing.T) {
	t.Parallel()
	env, err := Inherit([]string{"PATH=/bin", "LC_ALL=C", "OTHER=no", "AWS_REGION=a", "PLANWARD_SECRET_KEY=no", "HOME=/no"}, []string{"AWS_*", "PL*"})
	must(t, err)
	env, err = env.Build(files{"AWS_REGION": "b", "HOME": "/no", "TF_DATA_DIR": "/no", "TF_WORKSPACE": "no"}, Places{Home: "/h", Temp: "/t", PluginCache: "/p", Workspace: "w"})
	must(t, err)
	equal(t, strings.Join(env.List(), " "), "AWS_REGION=b CHECKPOINT_DISABLE=1 GIT_TERMINAL_PROMPT=0 HOME=/h LC_ALL=C PATH=/bin TF_IN_AUTOMATION=1 "+
		"TF_PLUGIN_CACHE_DIR=/p TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=true TF_WORKSPACE=w TMPDIR=/t")
	_, err = Inherit(nil, []string{"A["})
	wantError(t, err, "neither a name nor a glob")
}

func TestInitHasLimitsForGit(t *testing.T) {
	got := Env{"GIT_HTTP_LOW_SPEED_LIMIT": "1000"}.ForInit()
	if got["GIT_HTTP_LOW_SPEED_LIMIT"] != "1000" || got["GIT_HTTP_LOW_SPEED_TIME"] != "120" {
		t.Errorf("got %v, want the given speed and the default time", got)
	}
}

func TestDisplay(t *testing.T) {
	t.Parallel()
	args := append(InitArgs(files{"b": "x=y", "a": "z"}, "prod.hcl"), "a b", "it's", "two\nlines", "")
	equal(t, Display("/bin/tofu", args, func(word string) string { return word }),
		`tofu init -input=false -backend-config=prod.hcl -backend-config=a=*** -backend-config=b=*** 'a b' 'it'\''s' $'two\nlines' ''`)
}

func TestReadCLIConfig(t *testing.T) {
	t.Parallel()
	want := CLIConfig{Tokens: files{"r.example": "t"}, Methods: []InstallMethod{{Kind: FilesystemMirror, Path: "/m", Include: []string{"a/*"}}}}
	want.Services = map[string]map[string]string{"r.example": {"providers.v1": "http://p.example/"}}
	root := checkout(t, files{
		"native": `credentials "r.example" { token = "t" }
			host "R.example:443" { services = { "providers.v1" = "http://p.example/", "login.v1" = { ports = [1, 2] } } }
			provider_installation { filesystem_mirror { path = "/m" include = ["a/*"] } }`,
		"json": `{"credentials":{"r.example":{"token":"t"}},"host":{"r.example":{"services":{"providers.v1":"http://p.example/"}}},
			"provider_installation":{"filesystem_mirror":{"path":"/m","include":["a/*"]}}}`,
	})
	for _, name := range []string{"native", "json"} {
		got, err := ReadCLIConfig(filepath.Join(root.Name(), name))
		must(t, err)
		equal(t, got, want)
	}
}
