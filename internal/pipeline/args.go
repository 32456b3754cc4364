package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/api"
)

const (
	printsOnly = "the tool would print a text and do nothing"
	ownState   = "the backend decides where the state is"
)

// refusedOptions would defeat any action, for the reason given.
var refusedOptions = map[string]string{
	"out":       "Planward names the plan file, and exports its path as BUDDY_ACTION_TF_PLAN_OUTPUT_FILE",
	"json":      "Planward sets it, and reads that output",
	"input":     "Planward sets -input=false, since nobody is there to answer",
	"chdir":     "working_directory sets the directory",
	"state":     ownState,
	"state-out": ownState,
	"help":      printsOnly,
	"h":         printsOnly,
	"version":   printsOnly,
	"v":         printsOnly,
}

// planOptions mean nothing to the apply of a saved plan. -var and -var-file are
// not among them: ephemeral variables must be given again.
var planOptions = []string{
	"destroy", "detailed-exitcode", "exclude", "exclude-file", "generate-config-out", "invoke",
	"refresh", "refresh-only", "replace", "target", "target-file",
}

// valueOptions take the next word as their value where they have no =.
var valueOptions = []string{
	"backup", "deprecation", "exclude", "exclude-file", "generate-config-out", "invoke", "json-into",
	"lock-timeout", "parallelism", "replace", "target", "target-file", "var", "var-file",
}

// sideCommandVariables add arguments to the commands around a plan.
var sideCommandVariables = []string{"TF_CLI_ARGS_init", "TF_CLI_ARGS_workspace", "TF_CLI_ARGS_workspace_show", "TF_CLI_ARGS_show"}

// argument is an expanded word. Messages call it by label, which never holds a variable's value.
type argument struct {
	text, label string
	// open is set where text is only the start, and the rest is not known until the run.
	open bool
}

// Args splits additional_args into words, expands their variables, and refuses
// what would defeat an action of type t.
func Args(raw string, scope *Scope, t api.ActionType) ([]string, error) {
	args, err := expandArgs(raw, scope)
	if err == nil {
		err = checkArgs(args, t)
	}
	if err != nil {
		return nil, fmt.Errorf("additional_args: %w", err)
	}
	var texts []string
	for _, arg := range args {
		texts = append(texts, arg.text)
	}
	return texts, nil
}

func expandArgs(raw string, scope *Scope) ([]argument, error) {
	words, err := split(raw, dialectTyped)
	if err != nil {
		return nil, err
	}
	r := scope.resolver()
	var args []argument
	for _, w := range words {
		value, err := r.join(w.parts)
		if err != nil {
			return nil, err
		}
		key, bare := w.bare()
		if !bare {
			args = append(args, argument{text: value.text, label: quote(w.source)})
			continue
		}
		inner, err := splitValue(value.text, "$"+key, dialectValue)
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", key, err)
		}
		args = append(args, inner...)
	}
	return args, nil
}

func splitValue(value, name string, d dialect) ([]argument, error) {
	words, err := split(value, d)
	args := make([]argument, len(words))
	for i, w := range words {
		args[i] = argument{text: w.parts[0].text, label: fmt.Sprintf("word %d of %s", i+1, name)}
	}
	return args, err
}

// checkTypedArgs refuses what can be seen to be wrong before any variable is known.
func checkTypedArgs(raw string, t api.ActionType) error {
	words, err := split(raw, dialectTyped)
	if err != nil {
		return err
	}
	args := make([]argument, len(words))
	for i, w := range words {
		var text strings.Builder
		for _, p := range w.parts {
			if args[i].open = p.key != ""; args[i].open {
				break
			}
			text.WriteString(p.text)
		}
		args[i].text, args[i].label = text.String(), quote(w.source)
	}
	return checkArgs(args, t)
}

// CheckEnvArgs refuses a TF_CLI_ARGS variable that would defeat an action of type
// t. Other variables pass, as do those for commands that the action does not run.
func CheckEnvArgs(key, value string, t api.ActionType) error {
	main, others := "TF_CLI_ARGS_plan", sideCommandVariables
	kind := KindOf(t)
	if kind.AppliesPlan {
		main, others = "TF_CLI_ARGS_apply", []string{"TF_CLI_ARGS_show"}
	}
	isMain := key == "TF_CLI_ARGS" || key == main
	if kind.Gate || kind.Script || !isMain && !slices.Contains(others, key) {
		return nil
	}
	args, err := splitValue(value, "its value", dialectEnv)
	switch {
	case err == nil && isMain:
		err = checkArgs(args, t)
	case err == nil:
		err = refuseByName(args, false)
	}
	if err != nil {
		return fmt.Errorf("variable %s: %w", key, err)
	}
	return nil
}

// Targeted reports whether the arguments limit a plan to a part of the configuration.
func Targeted(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := option(arg)
		return name == "target" || name == "target-file" || name == "exclude" || name == "exclude-file"
	})
}

// option reads -name, --name and -name=value. The name is empty for any other word.
func option(arg string) (name, value string, hasValue bool) {
	rest, ok := strings.CutPrefix(arg, "-")
	if !ok {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(rest, "-"), "=")
}

func checkArgs(args []argument, t api.ActionType) error {
	if err := refuseByName(args, KindOf(t).AppliesPlan); err != nil {
		return err
	}
	// A stray word, or an option that swallows the plan file, would make Apply apply something else.
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, _, hasValue := option(arg.text)
		switch {
		case arg.open && !hasValue:
			return nil // What the next words are depends on a variable.
		case strings.HasPrefix(arg.text, "–") || strings.HasPrefix(arg.text, "—"):
			return fmt.Errorf("%s starts with a typographic dash: type a plain - instead", arg.label)
		case name == "":
			return fmt.Errorf("%s is not an option: write -name=value, and quote a value that holds spaces; no shell runs here", arg.label)
		case !hasValue && slices.Contains(valueOptions, name):
			if i++; i == len(args) {
				return fmt.Errorf("-%s needs a value: write -%[1]s=VALUE", name)
			}
			if args[i].open && args[i].text == "" {
				return nil // The variable may hold any number of words.
			}
		}
	}
	return nil
}

// refuseByName looks at values too, since the tool finds -help wherever it stands.
func refuseByName(args []argument, applying bool) error {
	for _, arg := range args {
		name, value, hasValue := option(arg.text)
		if arg.open && !hasValue {
			continue
		}
		if reason, refused := refusedOptions[name]; refused {
			return fmt.Errorf("-%s is not allowed: %s; remove it", name, reason)
		}
		if !applying {
			continue
		}
		if slices.Contains(planOptions, name) {
			return fmt.Errorf("-%s is not allowed on an Apply, which applies the saved plan as it is: give it to the Plan", name)
		}
		if lock, err := strconv.ParseBool(value); name == "lock" && err == nil && !lock {
			return fmt.Errorf("-%s=false is not allowed on an Apply, since two could then write one state: use -lock-timeout to wait for a lock", name)
		}
	}
	return nil
}
