package tool

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestWhichDependencyTakesMocks(t *testing.T) {
	const applied, mock = `{"id": {"value": {"a": 1}}}`, `"mock_outputs": {"id": {"a": 0}}`
	for _, test := range []struct {
		settings, answer string
		want             bool
	}{
		{`"mock_outputs": null`, `{}`, false},
		{mock, applied, false},
		{mock, `{}`, true},
		{mock, "", true},
		{mock + `, "skip": true`, applied, true},
		{mock + `, "mock_outputs_allowed_terraform_commands": ["validate"]`, `{}`, false},
		{`"mock_outputs": {"new": 1}`, applied, false},
		{`"mock_outputs": {"new": 1}, "mock_outputs_merge_with_state": true`, applied, true},
		{`"mock_outputs": {"new": 1}, "mock_outputs_merge_strategy_with_state": "no_merge"`, applied, false},
		{`"mock_outputs": {"id": {"b": 1}}, "mock_outputs_merge_strategy_with_state": "shallow"`, applied, false},
		{`"mock_outputs": {"id": {"b": 1}}, "mock_outputs_merge_strategy_with_state": "deep_map_only"`, applied, true},
		{mock + `, "mock_outputs_merge_strategy_with_state": "deep_map_only"`, applied, false},
	} {
		var answers []gjson.Result
		if test.answer != "" {
			answers = append(answers, gjson.Parse(test.answer))
		}
		if got := takesMocks(gjson.Parse("{"+test.settings+"}"), answers); got != test.want {
			t.Errorf("%s with the outputs %q: got %t", test.settings, test.answer, got)
		}
	}
}
