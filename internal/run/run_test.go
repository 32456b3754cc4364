package run

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/api"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func says(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q does not say %q", text, part)
	}
}

func refuses(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no refusal that says %q", part)
	}
	says(t, err.Error(), part)
}

func (m *machine) reads(t *testing.T, action, key string) string {
	t.Helper()
	value, ok, err := m.Scope(m.vars, m.named(action)).Lookup(key)
	if !ok || err != nil {
		t.Fatalf("%s: defined %t, %v", key, ok, err)
	}
	return value
}

const twoPlans = `
- {action: A, type: TERRAFORM_PLAN, working_directory: a, plan_file_variable: A_FILE}
- {action: B, type: TERRAFORM_PLAN, working_directory: b}
- {action: Gate, type: WAIT_FOR_APPLY, description: $BUDDY_ACTION_TF_PLAN_DESTROY_RESOURCES}
- {action: Apply B, type: TERRAFORM_APPLY, working_directory: b}
- {action: Again, type: WAIT_FOR_APPLY}
- {action: Apply A, type: TERRAFORM_APPLY, working_directory: a, plan_file_path: $A_FILE}
`

func TestAGateSeesEveryPlanThatIsNotApplied(t *testing.T) {
	m := machineOf(t, twoPlans)
	m.advance()
	a, b := m.finish(destroys("a.one", "a.two")), m.finish(destroys("b.one"))
	equal(t, "description", m.Gate().Description, "a.one\na.two\nb.one")
	equal(t, "at the gate", m.reads(t, "Gate", planPrefix+"DESTROY_COUNT"), "3")

	equal(t, "approval", m.approveAs("", approver), nil)
	m.advance()
	equal(t, "an Apply reads its own plan", m.reads(t, "Apply B", planPrefix+"DESTROY_COUNT"), "1")
	equal(t, "Apply B's plan", m.finish(destroys("b.one")).Plan, b.ID)
	equal(t, "at the second gate", m.reads(t, "Again", planPrefix+"DESTROY_RESOURCES"), "a.one\na.two")

	refuses(t, m.approveAs("", approver), "action_execution_id")
	refuses(t, m.approveAs(m.named("Gate").ID.String(), approver), "is not waiting")
	equal(t, "approval", m.approveAs(m.Gate().ID.String(), approver), nil)
	m.advance()
	equal(t, "Apply A's plan", m.finish(destroys()).Plan, a.ID)
	equal(t, "status", m.Status, api.StatusSuccessful)
}

func TestASkippedPlanSkipsItsApply(t *testing.T) {
	m := machineOf(t, `
- {action: Old, type: TERRAFORM_PLAN}
- {action: New, type: TERRAFORM_PLAN, disabled: true}
- {action: Apply, type: TERRAFORM_APPLY}
`)
	m.advance()
	m.finish(destroys("a.b"))
	equal(t, "the Apply", m.named("Apply").Status, api.StatusSkipped)
	equal(t, "the run", m.Status, api.StatusSuccessful)
}

func TestAConditionThatCannotBeJudgedFailsTheRun(t *testing.T) {
	for key, cause := range map[string]string{"MISSPELT": "MISSPELT", "BUDDY_PIPELINE_NAME": "BUDDY_PIPELINE_NAME"} {
		m := machineOf(t, `
- action: Plan
  type: TERRAFORM_PLAN
  ignore_errors: true
  trigger_conditions: [{trigger_condition: VAR_GREATER_THAN, trigger_variable_key: `+key+`, trigger_variable_value: 0}]
- {action: Later, type: TERRAFORM_PLAN}
`)
		m.advance()
		equal(t, "the run", m.Status, api.StatusFailed)
		equal(t, "the next action", m.named("Later").Status, api.StatusNotExecuted)
		says(t, m.Error, cause)
	}
}

func TestAnApplyMustMatchItsPlan(t *testing.T) {
	for field, cause := range map[string]string{
		"working_directory: $V":                   "working_directory",
		"tf_workspace: $V":                        "tf_workspace",
		"version: $V":                             "version",
		"backend: {config: {k: $V}}":              "backend.config",
		"backend: {type: ARTIFACT, artifact: $V}": "backend.artifact",
	} {
		m := machineOf(t, `
- {action: Plan, type: TERRAFORM_PLAN, variables: [{key: V, value: 1.1.1}], `+field+`}
- {action: Apply, type: TERRAFORM_APPLY, variables: [{key: V, value: 2.2.2}], `+field+`}
`)
		m.advance()
		m.finish(destroys())
		equal(t, field, m.Status, api.StatusFailed)
		equal(t, "started", m.named("Apply").Started, nil)
		says(t, m.Error, cause)
	}
}

func TestAnEncryptedVariableStaysOutOfWhatIsShown(t *testing.T) {
	const secret = "variables: [{key: S, value: top-secret, encrypted: true}, {key: COPY, value: x$S}]"
	m := machineOf(t, `[{action: Gate, type: WAIT_FOR_APPLY, description: "$S $COPY", `+secret+`}]`)
	m.advance()
	equal(t, "description", m.Gate().Description, "(sensitive value) x(sensitive value)")

	for _, field := range []string{"working_directory: $COPY", "tf_workspace: $S", "loop: [COPY]"} {
		m = machineOf(t, `[{action: Plan, type: TERRAFORM_PLAN, `+field+`, `+secret+`}]`)
		m.advance()
		says(t, m.Error, "cannot use an encrypted variable")
	}
}

func TestVariablesByLevel(t *testing.T) {
	m := machineOf(t, `
pipeline: p
variables: [{key: PIPELINE, value: pipeline}, {key: ACTION, value: pipeline}, {key: SET, value: default, settable: true}]
actions: [{action: Plan, type: TERRAFORM_PLAN, variables: [{key: ACTION, value: action}]}]
`)
	level := func(value string, keys ...string) (vars []api.VariableDefinition) {
		for _, key := range keys {
			vars = append(vars, api.VariableDefinition{Key: key, Value: value})
		}
		return vars
	}
	m.vars = Variables{Workspace: level("workspace", "WORKSPACE", "PROJECT", "PIPELINE"), Project: level("project", "PROJECT", "PIPELINE")}
	m.vars.Project = append(m.vars.Project,
		api.VariableDefinition{Key: "SECRET", Value: "s", Encrypted: true}, api.VariableDefinition{Key: "SHARED", Value: "s", Encrypted: true, PullRequests: true})
	m.Input.Triggered = []api.KeyValue{{Key: "SET", Value: "$literal"}}
	for key, want := range map[string]string{"WORKSPACE": "workspace", "PROJECT": "project", "PIPELINE": "pipeline", "ACTION": "action", "SET": "$literal", "SECRET": "s"} {
		equal(t, key, m.reads(t, "Plan", key), want)
	}
	equal(t, "SET is settable", Settable(&m.Input.Definition, m.vars, "SET"), true)
	equal(t, "PIPELINE is settable", Settable(&m.Input.Definition, m.vars, "PIPELINE"), false)

	m.PullRequest = &api.PullRequest{Number: 7}
	_, reached, _ := m.Scope(m.vars, m.named("Plan")).Lookup("SECRET")
	equal(t, "SECRET reaches a pull request", reached, false)
	equal(t, "SHARED", m.reads(t, "Plan", "SHARED"), "s")
}

func TestRetryCountWaitsItsInterval(t *testing.T) {
	m := machineOf(t, `[{action: Plan, type: TERRAFORM_PLAN, retry_count: 1, retry_interval: 30}]`)
	m.advance()
	first := m.finish(failure)
	equal(t, "wake at", m.advance().WakeAt, m.now.Add(30*time.Second))
	equal(t, "active", len(m.Active()), 0)
	m.now = m.now.Add(30 * time.Second)
	m.advance()
	equal(t, "the earlier attempt", m.finish(failure).Previous[0], first.ID)
	equal(t, "status", m.Status, api.StatusFailed)
}

func TestARetriedPlanNeedsANewApproval(t *testing.T) {
	m := machineOf(t, `
- {action: Plan, type: TERRAFORM_PLAN, ignore_errors: true}
- {action: Gate, type: WAIT_FOR_APPLY}
- {action: Apply, type: TERRAFORM_APPLY}
`)
	m.advance()
	m.finish(failure)
	equal(t, "approval", m.approveAs("", approver), nil)
	m.advance()
	says(t, m.Error, "did not succeed")

	equal(t, "retry", m.Retry(runner, m.hasSnapshot), nil)
	m.advance()
	plan := m.finish(destroys("a.b"))
	equal(t, "status", m.Status, api.StatusWaiting)
	equal(t, "covered", m.Gate().Covers[0], plan.ID)
}

func TestRetryNeedsThePlanFileThatWasTried(t *testing.T) {
	m := machineOf(t, `[{action: Plan, type: TERRAFORM_PLAN}, {action: Apply, type: TERRAFORM_APPLY}]`)
	m.advance()
	plan := m.finish(destroys("a.b"))
	m.finish(failure)
	refuses(t, m.Retry(runner, false), "no longer stored")
	equal(t, "retry", m.Retry(runner, true), nil)
	m.advance()
	equal(t, "the plan", m.finish(Result{Failed: true, Unconfirmed: true}).Plan, plan.ID)
	refuses(t, m.Retry(runner, true), "unconfirmed")
}

func TestACancelThatComesTooLateLeavesTheRunSuccessful(t *testing.T) {
	m := machineOf(t, `[{action: Plan, type: TERRAFORM_PLAN}]`)
	m.advance()
	equal(t, "cancel", m.Cancel(m.by(runner)), nil)
	m.finish(destroys())
	equal(t, "status", m.Status, api.StatusSuccessful)
	equal(t, "message", m.Error, "")
}
