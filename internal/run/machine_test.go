package run

import (
	"testing"
	"time"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/pipeline"
)

// machine plays a run's holder, without a node.
type machine struct {
	*Run
	now          time.Time
	vars         Variables
	folderStored bool
	hasSnapshot  bool
	draining     bool
}

var (
	runner   = api.Person{ID: 1, Email: "runner@example.com"}
	approver = api.Person{ID: 2, Email: "approver@example.com"}
	second   = api.Person{ID: 3, Email: "second@example.com"}
)

func newMachine(def api.PipelineDefinition) *machine {
	m := &machine{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), folderStored: true}
	for i := range def.Actions {
		def.Actions[i].ID = int64(i + 1)
	}
	m.Run = New(def, Request{Creator: &runner}, m.now)
	return m
}

func machineOf(t *testing.T, yaml string) *machine {
	t.Helper()
	defs, _, err := pipeline.ParseYAML([]byte(yaml), "test")
	if err != nil {
		t.Fatal(err)
	}
	return newMachine(defs[0])
}

// advance takes the run from the queue if it is there, and goes on until it needs a result or a person.
func (m *machine) advance() Next {
	if m.Status == api.StatusEnqueued {
		m.Begin(m.now)
	}
	for {
		next := m.Advance(Env{Now: m.now, Variables: m.vars, FolderStored: m.folderStored, Draining: m.draining})
		if !next.StoreFolder {
			m.folderStored = m.folderStored && len(m.Active()) == 0
			return next
		}
		if m.NeedsSnapshot() {
			m.MarkSaved()
			m.hasSnapshot = true
		}
		m.folderStored = true
	}
}

func (m *machine) by(p api.Person) api.Decision { return api.Decision{Member: p, Date: m.now} }

func (m *machine) approveAs(gateID string, p api.Person) error {
	return m.Approve(gateID, Approver{Person: p}, "", m.now)
}

// named returns the newest attempt at the last iteration of an action.
func (m *machine) named(name string) *Step {
	steps := m.current(func(s *Step) bool { return s.Action.Name == name })
	return steps[len(steps)-1]
}

// finish ends the first active step as a node would, and advances.
func (m *machine) finish(result Result) *Step {
	s := m.Active()[0]
	m.finishStep(s, result)
	m.advance()
	return s
}

func (m *machine) finishStep(s *Step, result Result) {
	m.Launch(s.ID, Launch{ToolVersion: "1.11.5"})
	if s.Action.Type == api.ActionPlan && result.Summary != nil {
		result.PlanFile = "plans/" + s.ID.String()
	}
	m.Finish(s.ID, result, m.now)
}

// destroys is the result of a Plan that destroys those addresses, or of the Apply that did.
func destroys(addresses ...string) Result {
	doc := &api.TerraformPlan{HasChanges: len(addresses) > 0, Risk: api.RiskNone, Counts: api.Counts{Destroy: len(addresses), Total: len(addresses)}}
	for _, address := range addresses {
		doc.Risk = api.RiskMedium
		doc.Resources = append(doc.Resources, api.Resource{Address: address, ChangeType: api.ChangeDelete})
	}
	return Result{Summary: Summarize(doc, api.ActionPlan, false)}
}

var failure = Result{Failed: true, Error: "it broke"}
