package harness

import (
	"encoding/json"
	"fmt"
)

// Script is a BUILD in a bare list of actions. keys are further ones, as in "shell: SH", and can be empty.
func Script(name, keys string, commands ...string) string {
	return script("BUILD", name, keys, commands)
}

// Terraform is Script for a TERRAFORM action.
func Terraform(name, keys string, commands ...string) string {
	return script("TERRAFORM", name, keys, commands)
}

func script(kind, name, keys string, commands []string) string {
	list, _ := json.Marshal(commands) // Strings always encode, and JSON is YAML.
	return fmt.Sprintf("- {action: %s, type: %s, execute_commands: %s, %s}\n", name, kind, list, keys)
}

// WriteSARIF is a command that reports one finding of that level, at line 3 of a file.
func WriteSARIF(level, file, message string) string {
	return fmt.Sprintf(`cat >"$PLANWARD_SARIF" <<EOF
{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "scanner"}}, "results": [{"ruleId": "R1", "level": %q, "message": {"text": %q},
  "locations": [{"physicalLocation": {"artifactLocation": {"uri": %q}, "region": {"startLine": 3}}}]}]}]}
EOF`, level, message, file)
}

// GateOnRisk is a gate that opens by itself unless the risk is HIGH.
const GateOnRisk = "- {action: Approve, type: WAIT_FOR_APPLY, trigger_conditions: " +
	"{trigger_condition: VAR_IS, trigger_variable_key: BUDDY_ACTION_TF_PLAN_RISK, trigger_variable_value: HIGH}}\n"
