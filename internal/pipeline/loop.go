package pipeline

import (
	"fmt"
	"slices"
	"strings"
)

var errLoopSize = fmt.Errorf("loop has more than %d iterations: split it over several actions", maxIterations)

// Iterations returns the variables of each pass of a loop: every combination of
// the named variables' values, the last name changing fastest. An action without
// a loop has one pass, with no variables. A variable without values gives none.
func Iterations(loop []string, scope *Scope) ([][]Variable, error) {
	return iterations(loop, scope.resolver())
}

func iterations(loop []string, r *resolver) ([][]Variable, error) {
	passes := [][]Variable{nil}
	for _, key := range loop {
		values, err := loopValues(r, key)
		if err != nil {
			return nil, err
		}
		if len(passes)*len(values) > maxIterations {
			return nil, errLoopSize
		}
		next := make([][]Variable, 0, len(passes)*len(values))
		for _, pass := range passes {
			for _, value := range values {
				next = append(next, append(slices.Clip(pass), Variable{Key: key, Value: value, Literal: true}))
			}
		}
		passes = next
	}
	return passes, nil
}

func loopValues(r *resolver, key string) ([]string, error) {
	list, err := r.variable(key)
	if err != nil {
		return nil, fmt.Errorf("loop: %w", err)
	}
	if list.secret {
		return nil, fmt.Errorf("loop: variable %s holds an encrypted value, and a loop's values are shown: loop over names that are not secret", key)
	}
	var values []string
	for value := range strings.FieldsFuncSeq(list.text, func(c rune) bool { return c == ',' || c == '\n' || c == '\r' }) {
		// An Apply finds its plan by these values, so each counts once.
		if value = strings.TrimSpace(value); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
		if len(values) > maxIterations {
			return nil, errLoopSize
		}
	}
	return values, nil
}
