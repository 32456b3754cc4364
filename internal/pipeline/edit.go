package pipeline

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/planward/planward/api"
)

// Inherit gives an edited definition what its author could not or need not send: the ids of the
// actions that it had before, and the values of its encrypted variables. It refuses an edit that
// would destroy such a value by accident. An action that is new gets the id 0.
func Inherit(def *api.PipelineDefinition, old api.PipelineDefinition) (warnings []string, err error) {
	inheritIDs(def.Actions, old.Actions)
	stored := map[variablePlace]api.VariableDefinition{}
	for place, v := range variablesOf(&old) {
		stored[place] = *v
	}
	// An orphan is a secret whose place no longer declares it, as when it has moved to another action.
	orphans := map[variablePlace]string{}
	for place, v := range stored {
		if v.Encrypted && v.Value != "" {
			orphans[place] = v.Value
		}
	}
	for place := range variablesOf(def) {
		delete(orphans, place)
	}

	for place, v := range variablesOf(def) {
		if v.Value != "" {
			continue
		}
		before, declared := stored[place]
		if !declared {
			values := valuesOf(orphans, v.Key)
			if len(values) > 1 {
				return nil, &Error{Message: fmt.Sprintf("the variable %s has no value, and it cannot be told which of its stored secrets is meant: "+
					"give the value, or rename one action at a time", v.Key)}
			}
			if declared = len(values) == 1; declared {
				before = api.VariableDefinition{Encrypted: true, Value: values[0]}
			}
		}
		switch {
		case v.Encrypted && declared:
			v.Value = before.Value
		case v.Encrypted:
			warnings = append(warnings, fmt.Sprintf("the encrypted variable %s has no value yet: give it one here, or store a variable of that name and scope", v.Key))
		case before.Encrypted && before.Value != "":
			return nil, &Error{Message: fmt.Sprintf("the variable %s is encrypted, and saving it as plain without a value would destroy that secret: "+
				"keep `encrypted: true`, give it a value, or remove it", v.Key)}
		}
	}
	return warnings, nil
}

// variablePlace names a variable. actionID is 0 for one of the pipeline, and below 0 for one of a new action.
type variablePlace struct {
	actionID int64
	key      string
}

func variablesOf(def *api.PipelineDefinition) iter.Seq2[variablePlace, *api.VariableDefinition] {
	return func(yield func(variablePlace, *api.VariableDefinition) bool) {
		visit := func(actionID int64, vars []api.VariableDefinition) bool {
			for i := range vars {
				if !yield(variablePlace{actionID, vars[i].Key}, &vars[i]) {
					return false
				}
			}
			return true
		}
		more := visit(0, def.Variables)
		for i := 0; more && i < len(def.Actions); i++ {
			more = visit(cmp.Or(def.Actions[i].ID, -1), def.Actions[i].Variables)
		}
	}
}

// valuesOf returns the different values that are kept under a key.
func valuesOf(secrets map[variablePlace]string, key string) (values []string) {
	for place, value := range secrets {
		if place.key == key && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// inheritIDs finds each action among the old ones: by its id, else by its name, else as the only one that does the same work.
// An id carries the variables that are stored for the action, so one on another directory or backend must not get it.
func inheritIDs(actions, old []api.ActionDefinition) {
	given := make([]int64, len(actions))
	for i := range actions {
		given[i], actions[i].ID = actions[i].ID, 0
	}
	unclaimed := slices.Clone(old)
	for _, matches := range []func(i int, o api.ActionDefinition) bool{
		func(i int, o api.ActionDefinition) bool { return o.ID == given[i] },
		func(i int, o api.ActionDefinition) bool { return o.Name == actions[i].Name },
		func(i int, o api.ActionDefinition) bool { return doSameWork(o, actions[i]) },
	} {
		for i := range actions {
			if actions[i].ID != 0 {
				continue
			}
			fits := func(o api.ActionDefinition) bool { return matches(i, o) }
			if j := slices.IndexFunc(unclaimed, fits); j >= 0 && !slices.ContainsFunc(unclaimed[j+1:], fits) {
				actions[i].ID = unclaimed[j].ID
				unclaimed = slices.Delete(unclaimed, j, j+1)
			}
		}
	}
}

func doSameWork(a, b api.ActionDefinition) bool {
	return a.Type == b.Type && a.WorkingDirectory == b.WorkingDirectory && a.TFWorkspace == b.TFWorkspace &&
		a.AdditionalArgs == b.AdditionalArgs && a.PlanFilePath == b.PlanFilePath && reflect.DeepEqual(a.Backend, b.Backend) &&
		slices.Equal(a.ExecuteCommands, b.ExecuteCommands)
}
