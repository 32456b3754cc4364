package run

import (
	"testing"

	"github.com/google/uuid"

	"github.com/planward/planward/api"
)

const scanned = `
- {action: Zip, type: BUILD, commands: zip}
- {action: Plan, type: TERRAFORM_PLAN}
- {action: Scan, type: BUILD, commands: scan}
- {action: Approve, type: WAIT_FOR_APPLY}
- {action: Warm, type: BUILD, commands: warm}
- {action: Apply, type: TERRAFORM_APPLY}
`

func TestRiskIsThatOfThePlansAndOfEveryEarlierScript(t *testing.T) {
	m := machineOf(t, scanned)
	m.advance()
	m.finish(Result{Scan: &ScanSummary{Risk: api.RiskLow}})
	equal(t, "before any plan", m.reads(t, "Plan", riskKey), "LOW")
	m.finish(destroys("a.b"))
	equal(t, "after a plan that destroys", m.reads(t, "Scan", riskKey), "MEDIUM")
	m.finish(Result{Scan: &ScanSummary{Risk: api.RiskHigh}})
	equal(t, "at the gate", m.reads(t, "Approve", riskKey), "HIGH")
	equal(t, "the approval", m.approveAs("", approver), nil)
	m.advance()
	m.finish(Result{})
	equal(t, "for the Apply, whose own plan is MEDIUM", m.reads(t, "Apply", riskKey), "HIGH")
}

func TestARetryWithoutTheFilesRunsOnlyHarmlessScriptsAgain(t *testing.T) {
	m := machineOf(t, scanned)
	m.advance()
	m.finish(Result{})
	m.finish(destroys())
	m.Lose(uuid.New(), "a", m.now)
	equal(t, "the retry", m.Retry(runner, false), nil)
	m.folderStored = true
	m.advance()
	equal(t, "what runs first", m.Active()[0].Action.Name, "Zip")

	m.finish(Result{})
	m.finish(destroys())
	m.finish(Result{})
	equal(t, "the approval", m.approveAs("", approver), nil)
	m.advance()
	m.finish(Result{})
	m.Lose(uuid.New(), "a", m.now)
	says(t, m.Retry(runner, true).Error(), `the files that "Warm" left are no longer stored`)
}
