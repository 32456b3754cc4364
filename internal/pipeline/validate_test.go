package pipeline

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/api"
)

func TestValidateNormalisesJSON(t *testing.T) {
	t.Parallel()
	var def api.PipelineDefinition
	err := json.Unmarshal([]byte(`{"name": " p ", "refs": [], "actions": [
		{"id": 7, "name": "P", "type": "terraform_plan", "backend": {}, "rules": [{"name": "r", "expression": "true"}]},
		{"name": "A", "type": "Terraform_Apply", "loop": ["${X}"], "run_next": "in_soft_parallel"},
		{"name": "D", "type": "terraform-drift-detection", "version": "LATEST"}]}`), &def)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Validate(&def); err != nil {
		t.Fatal(err)
	}
	equal(t, api.PipelineDefinition{Identifier: "p", Name: "p", Actions: []api.ActionDefinition{
		{
			ID: 7, Name: "P", Type: api.ActionPlan, Tool: api.ToolOpenTofu, Version: "latest", RunNext: api.RunNextWaitOnSuccess,
			Backend: &api.Backend{Type: api.BackendCustom}, Rules: []api.Rule{{Name: "r", Expression: "true", Effect: api.EffectDeny}},
		},
		{Name: "A", Type: api.ActionApply, Tool: api.ToolOpenTofu, Loop: []string{"X"}, RunNext: api.RunNextSoftParallel},
		{Name: "D", Type: api.ActionDrift, Tool: api.ToolOpenTofu, Version: "latest", RunNext: api.RunNextWaitOnSuccess, FailOnDrift: new(true)},
	}}, def)
}

func TestValidateRefusesJSON(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{}`:                  "name is missing",
		`{"name": "a\u0000"}`: "NUL",
		`{"name": "a\nb"}`:    "line break",
		`{"name": "p", "actions": [{"type": "TERRAFORM_PLAN"}]}`:                                        "action 1: its name is missing",
		`{"name": "p", "actions": [{"name": "a", "type": "SLACK"}]}`:                                    `"SLACK" is not supported`,
		`{"name": "p", "actions": [{"name": "a", "type": "TERRAFORM_PLAN", "timeout": -1}]}`:            "timeout must be a whole number",
		`{"name": "p", "trigger_conditions": [{"trigger_condition": "DATETIME", "trigger_days": [0]}]}`: "from 1 to 7",
	} {
		var def api.PipelineDefinition
		if err := json.Unmarshal([]byte(text), &def); err != nil {
			t.Fatal(err)
		}
		_, err := Validate(&def)
		wantError(t, err, want)
	}
}

func TestSavedOrRefused(t *testing.T) {
	t.Parallel()
	action := func(name, kind string) func(string) string {
		return func(keys string) string { return "- {action: " + name + ", type: " + kind + ", " + keys + "}\n" }
	}
	plan, other := action("P", "TERRAFORM_PLAN"), action("Q", "TERRAFORM_PLAN")
	apply, gate := action("A", "TERRAFORM_APPLY"), action("G", "WAIT_FOR_APPLY")
	top := func(keys string) string { return "{actions: [], " + keys + "}" }
	cond := func(keys string) string { return top("trigger_conditions: {trigger_condition: " + keys + "}") }
	const saved = ""
	for text, want := range map[string]string{
		plan("") + plan(""):                                   "an earlier action has this name",
		plan("plan_file_path: x"):                             "plan_file_path does not apply to TERRAFORM_PLAN",
		plan("tool: CUSTOM"):                                  "custom_binary_path is missing",
		plan("custom_binary_path: /t"):                        "only with tool: CUSTOM",
		plan("version: '~> 1.5'"):                             "write a number",
		plan("version: $V"):                                   saved,
		plan("version: 1.12.0-rc1"):                           saved,
		plan("tf_workspace: a/b"):                             "workspace name is not valid",
		plan("tf_workspace: '${A:-b}'"):                       "write ${NAME}",
		plan("working_directory: /etc"):                       "absolute",
		plan("backend: {artifact: a}"):                        "only to ARTIFACT",
		plan("backend: {config_file: ../a}"):                  "leaves the repository",
		plan("backend: {config: {a=b: c}}"):                   "not the name of a setting",
		plan("plan_file_variable: BUDDY_X"):                   "reserved",
		plan("rules: {name: r}"):                              "expression is missing",
		plan("rules: {name: r, expression: 'plan.counts >'}"): `rule "r": expression: `,
		plan("rules: {name: r, expression: plan.summary}"):    "true or false",
		plan("loop: [A, A]"):                                  "twice",
		plan("additional_args: -out=x"):                       "-out is not allowed",
		plan("additional_args: -out=$X"):                      "-out is not allowed",
		plan("additional_args: $X -json"):                     "-json is not allowed",
		plan("additional_args: -state$X a=b"):                 saved,
		plan("additional_args: -var $X b"):                    saved,
		plan(`additional_args: "-var 'a"`):                    "never closed",
		apply("additional_args: -target=$T"):                  "give it to the Plan",
		apply("rules: {name: r}"):                             "rules does not apply",
		gate("ignore_errors: true"):                           "ignore_errors is not allowed",
		gate("retry_count: 1"):                                "retry_count is not allowed",
		gate("loop: A"):                                       "loop is not allowed",
		gate("tool: OPENTOFU"):                                "tool does not apply",
		gate("required_approvals: 0"):                         "from 1 to 100",
		gate("comment: a, description: b"):                    "mean the same",
		gate("run_next: IN_SOFT_PARALLEL"):                    "cannot run in parallel",
		plan("run_next: IN_HARD_PARALLEL") + gate(""):         "cannot run in parallel",
		plan("run_next: IN_SOFT_PARALLEL") + apply(""):        "in parallel with its Plan",

		plan("variables: {key: TF_CLI_ARGS_plan, value: -out=x}"):                                                        "TF_CLI_ARGS_plan: -out",
		apply("variables: {key: TF_CLI_ARGS_plan, value: -destroy}"):                                                     saved,
		plan("loop: [A, B, C], variables: [{key: A, value: '1,2,3,4,5,6,7'}, {key: B, value: $A}, {key: C, value: $A}]"): "more than 256 iterations",

		plan("tool: TERRAFORM") + apply(""):                                                          "tool is \"OPENTOFU\" here",
		plan("version: 1.9.1") + apply("version: 1.9.0"):                                             "version is \"1.9.0\" here",
		plan("version: 1.9.1") + apply(""):                                                           saved,
		plan("version: $V") + apply("version: 1.9.0"):                                                saved,
		plan("tf_workspace: default") + apply("backend: {type: CUSTOM}"):                             saved,
		plan("backend: {type: ARTIFACT, artifact: a}") + apply(""):                                   "backend.type is",
		plan("backend: {config: {k: a}}") + apply("backend: {config: {k: b}}"):                       "backend.config differs",
		plan("backend: {config: {k: a}}") + apply("backend: {config: {k: $B}}"):                      saved,
		plan("") + other("working_directory: q") + apply(""):                                         `in Plan "Q"`,
		plan("plan_file_variable: F") + other("working_directory: q") + apply("plan_file_path: $F"):  saved,
		plan("plan_file_variable: F, tf_workspace: p") + other("") + apply("plan_file_path: '${F}'"): `in Plan "P"`,
		plan("") + apply("plan_file_path: $F") + other("plan_file_variable: F"):                      "comes later",
		plan("working_directory: a") + apply("plan_file_path: $ELSEWHERE"):                           saved,

		plan("working_directory: a, backend: {config_file: ../p}") + apply("working_directory: a, backend: {config_file: ../q}"): "must match its Plan",

		top("variables: [{key: A}, {key: A}]"):                           "defined twice",
		top("variables: {key: buddy_x}"):                                 "reserved",
		top("variables: {key: 1A}"):                                      "not valid",
		top("variables: {key: TF_VAR_a-b, settable: enabled}"):           saved,
		top("variables: {key: A, value: '${'}"):                          "write ${NAME}",
		top("variables: {key: A, value: '${', encrypted: true}"):         saved,
		top("refs: ['!main']"):                                           "negated",
		top("refs: 'main, dev'"):                                         "one glob an item",
		top("refs: refs/pull/*"):                                         "PULL_REQUEST",
		top("events: {type: PUSH, branches: a}"):                         "takes refs",
		top("events: {type: SCHEDULE}"):                                  "cron is missing",
		top("events: {type: SCHEDULE, cron: '0 0 3 * * ?'}"):             "five fields",
		top("events: {type: SCHEDULE, cron: '0 0 30 2 *'}"):              "no date matches",
		top("events: {type: SCHEDULE, cron: '61 * * * *'}"):              "above maximum",
		top("events: {type: SCHEDULE, cron: TZ=UTC}"):                    "in timezone",
		top("events: {type: SCHEDULE, cron: '@daily', timezone: Local}"): "not known",

		cond("OR"):                              "trigger_operands is missing",
		cond("VAR_IS"):                          "name is missing",
		cond("VAR_IS, trigger_variable_key: A"): saved,
		cond("VAR_LESS_THAN, trigger_variable_key: A, trigger_variable_value: x"):                                    "needs a number",
		cond("ON_CHANGE, trigger_condition_paths: a"):                                                                "does not apply to ON_CHANGE",
		cond("ON_CHANGE_AT_PATH, trigger_condition_paths: ../a"):                                                     "leaves the repository",
		cond("DATETIME, trigger_hours: [24]"):                                                                        "from 0 to 23",
		cond("DATETIME, zone_id: Mars"):                                                                              "not known",
		cond("TRIGGERING_USER_IS_NOT, trigger_user: admin"):                                                          "email",
		cond(strings.Repeat("AND, trigger_operands: {trigger_condition: ", 10) + "ALWAYS" + strings.Repeat("}", 10)): "nested more than 10",
	} {
		_, _, err := ParseYAML([]byte(text), "")
		if (err == nil) != (want == saved) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", text, err, want)
		}
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	equal(t, 6*time.Hour, Timeout(api.ActionDefinition{Type: api.ActionApply}))
	equal(t, 168*time.Hour, Timeout(api.ActionDefinition{Type: api.ActionApproval}))
	equal(t, 90*time.Second, Timeout(api.ActionDefinition{Type: api.ActionApproval, Timeout: 90}))
}

func TestCheckPathFrom(t *testing.T) {
	for dirAndPath, inside := range map[[2]string]bool{
		{"infra", "../backends/prod"}: true, {"a/b", `..\..\prod`}: true, {"", "../../prod"}: true, {".", "a/../prod"}: true,
		{".", "../prod"}: false, {"infra", "a/../../../infra/prod"}: false, {"", "/etc/prod"}: false, {"infra", "a\nb"}: false,
	} {
		if err := CheckPathFrom(dirAndPath[0], dirAndPath[1]); (err == nil) != inside {
			t.Errorf("%q: %v", dirAndPath, err)
		}
	}
}

func TestCleanPath(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"": ".", "./": ".", " a//b/ ": "a/b", `infra\prod`: "infra/prod", "a/../b": "b", "..a": "..a",
		"..": "", "a/../../b": "", `..\a`: "", "/a": "", `C:\a`: "", "a\nb": "",
	} {
		if got, err := CleanPath(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q and error %v, want %q", typed, got, err, want)
		}
	}
}

func TestCheckWorkspace(t *testing.T) {
	t.Parallel()
	for name, valid := range map[string]bool{"": true, "eu-west_1.prod": true, "..": false, "a/b": false, "a b": false, "żółw": false} {
		if err := CheckWorkspace(name); (err == nil) != valid {
			t.Errorf("%q: got error %v", name, err)
		}
	}
}
