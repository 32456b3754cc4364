// Package sarif turns a scanner's SARIF 2.1 into findings. It does no I/O.
//
// What cannot be read, or says that the scan did not finish, is an error, and never an empty list.
package sarif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/text"
)

// MaxFindings is how many findings are kept. The gravest come first.
const MaxFindings = 1000

// Log is what one file says.
type Log struct {
	// Findings is never nil. Their File is the URI as the scanner wrote it, and their texts are neither cleaned nor cut.
	Findings []api.Finding
	// Total also counts those that are not kept.
	Total int
}

// Read takes one SARIF document, or several in a row, as scanners that append to one file leave them.
func Read(raw []byte) (Log, error) {
	var r reader
	decoder := json.NewDecoder(bytes.NewReader(text.Decode(raw)))
	for documents := 0; ; documents++ {
		var document json.RawMessage
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && documents == 0:
			return Log{}, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			all := slices.Concat(r.byRank[3], r.byRank[2], r.byRank[1])
			return Log{append([]api.Finding{}, all[:min(len(all), MaxFindings)]...), r.total}, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return Log{}, errors.New("its JSON is cut short")
		case err != nil:
			return Log{}, fmt.Errorf("it is not JSON: %w", err)
		}
		if err := r.document(gjson.ParseBytes(document)); err != nil {
			return Log{}, err
		}
	}
}

type reader struct {
	// byRank has the first findings of each severity.
	byRank [4][]api.Finding
	total  int
}

func (r *reader) document(document gjson.Result) error {
	runs := document.Get("runs")
	if !runs.IsArray() || !runs.Get("0").Exists() {
		return errors.New("it is JSON, but has no list of runs, so it is not the SARIF of a scan")
	}
	for _, run := range runs.ForEach {
		if err := r.run(run); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) run(run gjson.Result) error {
	s := newScanner(run)
	for _, invocation := range run.Get("invocations").ForEach {
		if invocation.Get("executionSuccessful").Type == gjson.False {
			return fmt.Errorf("it says that %s did not finish (executionSuccessful is false)", cmp.Or(s.name, "the scanner"))
		}
	}
	// SARIF writes a clean scan as an empty list. No list means that nothing was looked at.
	results := run.Get("results")
	if !results.IsArray() {
		return fmt.Errorf("the run of %s has no list of results, which means that it did not scan", cmp.Or(s.name, "a scanner"))
	}
	for _, result := range results.ForEach {
		if !result.IsObject() {
			return errors.New("one of its results is not an object")
		}
		if isSettled(result) {
			continue
		}
		r.total++
		rule := s.ruleOf(result)
		severity := severityOf(result, rule)
		if kept := &r.byRank[severity.Rank()]; len(*kept) < MaxFindings {
			*kept = append(*kept, s.finding(result, rule, severity))
		}
	}
	return nil
}

// isSettled reports whether a result is a check that passed, a problem that is gone, or one that the team has suppressed.
func isSettled(result gjson.Result) bool {
	if kind := result.Get("kind").Str; kind == "pass" || kind == "notApplicable" || result.Get("baselineState").Str == "absent" {
		return true
	}
	suppressed := false
	for _, suppression := range result.Get("suppressions").ForEach {
		if status := suppression.Get("status").Str; !suppression.IsObject() || status != "" && status != "accepted" {
			return false
		}
		suppressed = true
	}
	return suppressed
}

// severityOf takes the level from the result, else from its rule, else as SARIF's default.
func severityOf(result gjson.Result, rule rule) api.Risk {
	level := result.Get("level").Str
	if kind := result.Get("kind").Str; level == "" && (kind == "" || kind == "fail") {
		level = cmp.Or(rule.level, "warning")
	}
	switch strings.ToLower(strings.TrimSpace(level)) {
	case "error":
		return api.RiskHigh
	case "warning":
		return api.RiskMedium
	}
	return api.RiskLow
}
