package pipeline

import (
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/api"
)

func comparing(key string, kind api.ConditionType, value string) api.Condition {
	return api.Condition{Type: kind, VariableKey: key, VariableValue: value}
}

func combining(kind api.ConditionType, operands ...api.Condition) api.Condition {
	return api.Condition{Type: kind, Operands: operands}
}

func atPath(patterns ...string) api.Condition {
	return api.Condition{Type: api.ConditionOnChangeAtPath, Paths: patterns}
}

func testFacts() Facts {
	return Facts{
		Scope: scopeOf("N", " 10\n", "BIG", "9007199254740993", "ENV", "prod", "EMPTY", "", "COPY", "x$S").
			With(Variable{Key: "S", Value: "hunter2", Secret: true}),
		Now:     time.Date(2026, 1, 4, 23, 30, 0, 0, time.UTC), // A Sunday.
		User:    "Runner@example.com",
		Changed: []string{"envs/prod/main.tf", "README.md"}, ChangedKnown: true,
	}
}

func TestHolds(t *testing.T) {
	t.Parallel()
	yes, no := api.Condition{Type: api.ConditionAlways}, comparing("ENV", api.ConditionVarIs, "Prod")
	for want, conds := range map[bool][]api.Condition{
		true: {
			yes, comparing("ENV", api.ConditionVarIs, "$ENV"), comparing("EMPTY", api.ConditionVarIs, ""), comparing("ENV", api.ConditionVarIsNot, "dev"),
			comparing("ENV", api.ConditionVarContains, "ro"), comparing("ENV", api.ConditionVarNotContains, "x"),
			comparing("N", api.ConditionVarGreaterThan, "9"), comparing("N", api.ConditionVarGreaterThanOrEqual, "010"),
			comparing("N", api.ConditionVarLessThan, "10.5"), comparing("N", api.ConditionVarLessThanOrEqual, "10.0"),
			comparing("BIG", api.ConditionVarGreaterThan, "9007199254740992"),
			combining(api.ConditionOr, no, yes), combining(api.ConditionAnd, yes, yes), {Type: api.ConditionOnChange},
			atPath("envs"), atPath("/envs/$ENV/"), atPath("none", "**/*.tf"), atPath("envs/*"), atPath("./README.md"), atPath("."),
			{Type: api.ConditionDateTime, Days: []int{7}, Hours: []int{23}},
			{Type: api.ConditionDateTime, Days: []int{1}, Hours: []int{0}, Timezone: "Europe/Warsaw"},
			{Type: api.ConditionUserIs, User: "runner@EXAMPLE.com"}, {Type: api.ConditionUserIsNot, User: "admin@example.com"},
		},
		false: {
			no, comparing("ENV", api.ConditionVarIsNot, "prod"), comparing("ENV", api.ConditionVarContains, "x"), comparing("ENV", api.ConditionVarNotContains, "ro"),
			comparing("N", api.ConditionVarGreaterThan, "10"), comparing("N", api.ConditionVarGreaterThanOrEqual, "11"),
			comparing("N", api.ConditionVarLessThan, "10"), comparing("N", api.ConditionVarLessThanOrEqual, "-11"),
			comparing("S", api.ConditionVarIs, "x"), comparing("COPY", api.ConditionVarIsNot, "xhunter2"), comparing("S", api.ConditionVarNotContains, "hunter2"),
			combining(api.ConditionOr, no, no), combining(api.ConditionAnd, yes, no), atPath("env"), atPath("*.tf"), atPath("envs/dev", "$S"),
			{Type: api.ConditionDateTime, Days: []int{1}}, {Type: api.ConditionDateTime, Hours: []int{22}},
			{Type: api.ConditionUserIs, User: "admin@example.com"}, {Type: api.ConditionUserIsNot, User: "runner@example.com"},
		},
	} {
		for _, c := range conds {
			ok, why, err := Holds([]api.Condition{yes, c}, testFacts())
			if ok != want || err != nil || (why == "") != want || strings.Contains(why, "hunter2") {
				t.Errorf("%+v: got %v, %q, error %v", c, ok, why, err)
			}
		}
	}
}

func TestHoldsWithoutChanges(t *testing.T) {
	t.Parallel()
	conds := []api.Condition{{Type: api.ConditionOnChange}, atPath("a")}
	for known, want := range map[bool]string{false: "", true: `no file has changed; no file has changed at "a"`} {
		if ok, why, err := Holds(conds, Facts{ChangedKnown: known}); ok == known || why != want || err != nil {
			t.Errorf("base known %v: got %v, %q, error %v", known, ok, why, err)
		}
	}
}

func TestAGateNeverOpensByAccident(t *testing.T) {
	t.Parallel()
	undefined := comparing("TYPO", api.ConditionVarIsNot, "x")
	for _, c := range []struct {
		cond api.Condition
		want string
	}{
		{undefined, "TYPO is not defined"},
		{combining(api.ConditionOr, api.Condition{Type: api.ConditionAlways}, undefined), "TYPO is not defined"},
		{combining(api.ConditionAnd, comparing("ENV", api.ConditionVarIs, "x"), undefined), "TYPO is not defined"},
		{comparing("ENV", api.ConditionVarIs, "$TYPO"), "TYPO is not defined"},
		{comparing("EMPTY", api.ConditionVarGreaterThan, "0"), `variable EMPTY is ""`},
		{comparing("COPY", api.ConditionVarLessThan, "0"), "COPY is an encrypted value"},
		{comparing("N", api.ConditionVarLessThan, "$S"), `"$S" is not one`},
		{comparing("N", "VAR_NEAR", "1"), "not a known condition"},
		{combining(api.ConditionOr), "no trigger_operands"},
	} {
		ok, _, err := Holds([]api.Condition{c.cond}, testFacts())
		equal(t, false, ok)
		wantError(t, err, c.want)
	}
}

func TestWhatConditionsNeed(t *testing.T) {
	t.Parallel()
	conds := []api.Condition{comparing("B", api.ConditionVarIs, "$A$B"), combining(api.ConditionOr, atPath("$DIR"))}
	equal(t, true, NeedsChanges(conds))
	equal(t, false, NeedsChanges(conds[:1]))
}
