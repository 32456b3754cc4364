package pipeline

import (
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/api"
)

func TestArgs(t *testing.T) {
	t.Parallel()
	scope := scopeOf("SPACED", `a "b" -out=c`, "FLAGS", `-var='a=b c' -target=x["k"] -var=d=$$E`, "EMPTY", "", "KEY", "k 1")
	for raw, want := range map[string][]string{
		" \n": nil,
		"-var-file=prod.tfvars\t-var=instance_count=3\r\n-parallelism=20": {"-var-file=prod.tfvars", "-var=instance_count=3", "-parallelism=20"},
		"-lock-timeout=5m \\\n -target=module.network -destroy":           {"-lock-timeout=5m", "-target=module.network", "-destroy"},
		`-var 'a=b c' -var="d=e f" -var=g=h\ i`:                           {"-var", "a=b c", "-var=d=e f", "-var=g=h i"},
		`-target=a.b["x y"]`:                                              {`-target=a.b["x y"]`},
		`-target='a.b["x"]'`:                                              {`-target=a.b["x"]`},
		`-target=a.b[\"x\"]`:                                              {`-target=a.b["x"]`},
		`-target="a.b[\"x\"]"`:                                            {`-target=a.b["x"]`},
		`"-target=m["a"].b["x"]" -destroy`:                                {`-target=m["a"].b["x"]`, "-destroy"},
		`-target=a.b["]'\"x"]`:                                            {`-target=a.b["]'\"x"]`},
		`-target=a.b["$KEY"]`:                                             {`-target=a.b["k 1"]`},
		`-var=l=["a","b"] -var="m=["a", "b"]"`:                            {`-var=l=["a","b"]`, `-var=m=["a", "b"]`},
		`-var="a=[" -var="b=]"`:                                           {"-var=a=[", "-var=b=]"},
		`-var=a=[1]"b c"`:                                                 {"-var=a=[1]b c"},
		`-var=x=$SPACED -var "${SPACED}"`:                                 {`-var=x=a "b" -out=c`, "-var", `a "b" -out=c`},
		`$FLAGS ${EMPTY}`:                                                 {"-var=a=b c", `-target=x["k"]`, "-var=d=$E"},
		`-var "$EMPTY"`:                                                   {"-var", ""},
		`-var='a=$KEY' -var=b=\$KEY -var=c=$$KEY`:                         {"-var=a=$KEY", "-var=b=$KEY", "-var=c=$KEY"},
		"-var=a=$(id);`id`#* # a comment\n-lock=false":                    {"-var=a=$(id);`id`#*", "-lock=false"},
		`-var="p=C:\dir"`:                                                 {`-var=p=C:\dir`},
	} {
		if got, err := Args(raw, scope, api.ActionPlan); !slices.Equal(got, want) || err != nil {
			t.Errorf("%s: got %q and error %v, want %q", raw, got, err, want)
		}
	}
}

func TestArgsRefused(t *testing.T) {
	t.Parallel()
	scope := scopeOf("OUT", "-destroy --out x").With(Variable{Key: "S", Value: "hunter2", Secret: true}, Variable{Key: "Q", Value: "'hunter2", Secret: true})
	for raw, want := range map[string]string{
		"-out=x": "-out is not", "--json": "-json is not", "-chdir=x": "-chdir is not", "-help": "-help is not", "-var -h": "-h is not",
		"-state=x": "-state is not", "-state-out x": "-state-out is not", "-input=true": "-input is not", `-o"ut"=$S`: "-out is not", "$OUT": "-out is not",
		"-var='a": "single quote", `-var="a`: "double quote", `-target=a["b]`: "double quote", `-var=a\`: "backslash", "-var=\x00": "NUL",
		"$NONE": "NONE is not defined", "-var=a=b c": `"c" is not an option`, "-destroy && ls": "no shell", "--": "not an option",
		"–destroy": "typographic dash", "-parallelism": "needs a value", "$S": "word 1 of $S", `"$S"`: "not an option", "$Q": "variable Q",
	} {
		_, err := Args(raw, scope, api.ActionPlan)
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error shows a secret: %v", raw, err)
		}
	}
}

func TestArgsOfApply(t *testing.T) {
	t.Parallel()
	for raw, allowed := range map[string]bool{
		"-parallelism 2 -lock-timeout=5m -lock=true": true, "-var=token=x -var-file=a": true,
		"-lock=false": false, "--lock=0": false, "-destroy": false, "-target=a": false, "-replace=a": false, "-exclude=a": false,
		"-refresh-only": false, "-refresh=false": false, "other.tfplan": false, "-auto-approve -backup": false,
	} {
		if _, err := Args(raw, nil, api.ActionApply); (err == nil) != allowed {
			t.Errorf("%s: got error %v", raw, err)
		}
	}
}

func TestCheckEnvArgs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		key, value string
		action     api.ActionType
		allowed    bool
	}{
		{"TF_CLI_ARGS", "-no-color", api.ActionPlan, true},
		{"TF_CLI_ARGS", "-destroy", api.ActionApply, false},
		{"TF_CLI_ARGS", "-help", api.ActionApproval, true},
		{"TF_CLI_ARGS_plan", "-out=x", api.ActionDrift, false},
		{"TF_CLI_ARGS_plan", `"\-out=x"`, api.ActionPlan, false},
		{"TF_CLI_ARGS_plan", "-var=a=$B", api.ActionPlan, true},
		{"TF_CLI_ARGS_plan", "-target=a", api.ActionApply, true},
		{"TF_CLI_ARGS_apply", "-lock=false", api.ActionApply, false},
		{"TF_CLI_ARGS_init", "-backend-config a=b -upgrade", api.ActionPlan, true},
		{"TF_CLI_ARGS_show", "-help", api.ActionApply, false},
		{"OTHER", "-out='", api.ActionPlan, true},
	} {
		if err := CheckEnvArgs(c.key, c.value, c.action); (err == nil) != c.allowed {
			t.Errorf("%+v: got error %v", c, err)
		}
	}
}

func TestTargeted(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]bool{"-target=a": true, "--target a": true, "-exclude-file=a": true, "-var target=a -destroy": false} {
		equal(t, want, Targeted(strings.Fields(raw)))
	}
}

func FuzzArgs(f *testing.F) {
	f.Add(`-var 'a=b c' -target="a["x"]" $V`, `-var=a="b c"`)
	f.Add("-var=\\\n[\"$V\\", "-out='")
	f.Fuzz(func(t *testing.T, raw, value string) {
		scope := NewScope([]Variable{{Key: "V", Value: value, Literal: true}})
		if got, err := Args("-var=$V", scope, api.ActionPlan); len(value) < maxValueBytes/2 && (err != nil || !slices.Equal(got, []string{"-var=" + value})) {
			t.Fatalf("the value %q left its word: %q, error %v", value, got, err)
		}
		args, err := Args(raw, scope, api.ActionApply)
		if err != nil {
			return
		}
		if err := checkTypedArgs(raw, api.ActionApply); err != nil {
			t.Fatalf("%q would run, and cannot be saved: %v", raw, err)
		}
		quoted := make([]string, len(args))
		for i, arg := range args {
			if strings.HasPrefix(arg, "-out=") || arg == "-destroy" {
				t.Fatalf("%q let %q through", raw, arg)
			}
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		if again, err := Args(strings.Join(quoted, " "), nil, api.ActionApply); !strings.Contains(value, "\x00") && (err != nil || !slices.Equal(again, args)) {
			t.Fatalf("%q, quoted, came back as %q, error %v", args, again, err)
		}
	})
}
