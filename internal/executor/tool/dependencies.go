package tool

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/planward/planward/internal/plan/diff/value"
	"github.com/planward/planward/internal/plan/redact"
)

// outputsByUnit returns each answer to `output -json`, by the directory of the unit that was asked.
func (n UnitNotes) outputsByUnit() map[string][]gjson.Result {
	byUnit := map[string][]gjson.Result{}
	entries, _ := os.ReadDir(filepath.Join(string(n), OutputsDir)) // What is not noted counts as mocked.
	for _, e := range entries {
		noted, _ := n.read(path.Join(OutputsDir, e.Name()))
		dir, outputs, _ := strings.Cut(noted, "\n")
		dir, _, _ = strings.Cut(dir, "/.terragrunt-cache/")
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			byUnit[resolved] = append(byUnit[resolved], gjson.Parse(outputs))
		}
	}
	return byUnit
}

// Outputs returns those of each dependency, by its directory as a path in the checkout.
func (n UnitNotes) Outputs(checkout string) map[string]gjson.Result {
	outputs := map[string]gjson.Result{}
	for dir, answers := range n.outputsByUnit() {
		if inside, err := filepath.Rel(checkout, dir); err == nil {
			outputs[inside] = answers[0]
		}
	}
	return outputs
}

// WithoutOutputs returns the directories of the dependencies that have no outputs.
func (n UnitNotes) WithoutOutputs(checkout string) (dirs []string) {
	for dir, outputs := range n.Outputs(checkout) {
		if len(outputs.Map()) == 0 {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// SensitiveOutputs returns the texts in the dependencies' sensitive outputs. Terragrunt passes them on without their marks.
func (n UnitNotes) SensitiveOutputs() (secrets []string) {
	for _, answers := range n.outputsByUnit() {
		for _, answer := range answers {
			for _, output := range answer.ForEach {
				if output.Get("sensitive").Bool() {
					redact.Strings(value.Decode([]byte(output.Get("value").Raw)), func(text string) { secrets = append(secrets, text) })
				}
			}
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}
