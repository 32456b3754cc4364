package sarif

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/planward/planward/api"
)

const described = `"tool": {
	"driver": {"name": "scan", "rules": [
		{"id": "A", "defaultConfiguration": {"level": "error"}, "shortDescription": {"text": "About A"}, "helpUri": "https://example.com/a"},
		{"id": "B", "messageStrings": {"open": {"text": "Port {0} of {1}"}}}]},
	"extensions": [{"rules": [{"id": "X", "defaultConfiguration": {"level": "note"}}]}]},
	"artifacts": [{"location": {"uri": "listed.tf"}}]`

func document(results string) string {
	return `{"runs": [{` + described + `, "results": [` + results + `]}]}`
}

func brief(log Log) string {
	var lines []string
	for _, f := range log.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s:%d %s", f.Severity, f.Code, f.File, f.Line, f.Message))
	}
	return strings.Join(lines, "; ")
}

var results = map[string]string{
	`{"ruleId": "Z", "level": "error", "message": {"text": "m"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.tf"}, "region": {"startLine": 7}}}]}`: "HIGH Z a.tf:7 m",
	`{"ruleId": "B", "level": "note"}, {"ruleId": "B", "level": "none"}, {"ruleId": "B"}, {"ruleId": "B", "level": "Error"}`:                                              "HIGH B :0 B; MEDIUM B :0 B; LOW B :0 B; LOW B :0 B",
	`{"ruleId": "A"}`:                   "HIGH A :0 About A",
	`{"ruleId": "A", "level": "note"}`:  "LOW A :0 About A",
	`{"ruleIndex": 0}`:                  "HIGH A :0 About A",
	`{"ruleId": "A/1", "ruleIndex": 0}`: "HIGH A/1 :0 About A",
	`{"ruleIndex": 99}`:                 "MEDIUM scan :0 ",
	`{"rule": {"id": "X"}}`:             "LOW X :0 X",
	`{"ruleId": "A", "kind": "review"}`: "LOW A :0 About A",
	`{"ruleId": "B", "message": {"id": "open", "arguments": ["22", "web"]}}`:                                                "MEDIUM B :0 Port 22 of web",
	`{"ruleId": "B", "locations": [{"physicalLocation": {"artifactLocation": {"index": 0}, "region": {"startLine": -1}}}]}`: "MEDIUM B listed.tf:0 B",
	`{"ruleId": "A", "kind": "pass"}, {"ruleId": "A", "baselineState": "absent"}`:                                           "",
	`{"ruleId": "A", "suppressions": [{"kind": "inSource"}]}`:                                                               "",
	`{"ruleId": "A", "suppressions": []}, {"ruleId": "A", "suppressions": null}`:                                            "HIGH A :0 About A; HIGH A :0 About A",
	`{"ruleId": "A", "suppressions": [{"status": "accepted"}, {"status": "underReview"}]}`:                                  "HIGH A :0 About A",
}

func TestResults(t *testing.T) {
	for results, want := range results {
		if log, err := Read([]byte(document(results))); err != nil || brief(log) != want || log.Total != len(log.Findings) {
			t.Errorf("%s: got %q of %d, %v, want %q", results, brief(log), log.Total, err, want)
		}
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	one := document(`{"ruleId": "A"}`)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(one)
	for text, want := range map[string]int{"\uFEFF" + one: 1, wide: 1, strings.ReplaceAll(one, "\n", "\r\n"): 1, one + "\n" + one: 2} {
		if log, err := Read([]byte(text)); err != nil || log.Total != want {
			t.Errorf("%q: got %d findings, %v, want %d", text, log.Total, err, want)
		}
	}
}

func TestWhatIsNoScanIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                           "empty",
		"2 issues found":                "no list of runs",
		"Scanning...\n" + document(""):  "not JSON",
		document("") + "\nDone":         "not JSON",
		document("")[:50]:               "cut short",
		strings.Repeat("[", 1_000_000):  "not JSON",
		`{"issues": []}`:                "no list of runs",
		`{"runs": []}`:                  "no list of runs",
		`{"runs": [null]}`:              "no list of results",
		`{"runs": [{"results": null}]}`: "no list of results",
		`{"runs": [{"results": [1]}]}`:  "not an object",
		`{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}`: "did not finish",
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestTheGravestAreKept(t *testing.T) {
	log, err := Read([]byte(document(strings.Repeat(`{"level": "note"},`, 2*MaxFindings) + `{"level": "error"}`)))
	if err != nil || log.Total != 2*MaxFindings+1 || len(log.Findings) != MaxFindings || log.Findings[0].Severity != api.RiskHigh {
		t.Errorf("got %d of %d findings, %v", len(log.Findings), log.Total, err)
	}
}

func FuzzRead(f *testing.F) {
	for results := range results {
		f.Add([]byte(document(results)))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		log, err := Read(raw)
		if (err == nil) != (log.Findings != nil) || len(log.Findings) != min(log.Total, MaxFindings) {
			t.Fatalf("got %d of %d findings, and the error %v", len(log.Findings), log.Total, err)
		}
		for i, found := range log.Findings {
			if found.Code == "" || found.Line < 0 || found.Severity.Rank() == 0 || i > 0 && found.Severity.Rank() > log.Findings[i-1].Severity.Rank() {
				t.Errorf("finding %d is %+v", i, found)
			}
		}
	})
}
