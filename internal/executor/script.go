package executor

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/executor/action"
	"github.com/planward/planward/internal/executor/shell"
	"github.com/planward/planward/internal/pipeline"
	"github.com/planward/planward/internal/run"
)

const (
	// failedLogLines is how much of the failed action's log a handler gets.
	failedLogLines = 100
	// maxGivenBytes bounds each long text that a script's environment gets from Planward.
	maxGivenBytes = 32 << 10
)

// describeScript fills in spec.Script, and returns the variables that only scripts have.
func (s *stepRunner) describeScript(ctx context.Context, spec *action.Spec, def api.ActionDefinition, in Inputs) (_ []pipeline.Variable, err error) {
	spec.Script = action.Script{
		Commands: shell.Commands{Shell: def.Shell, Setup: def.SetupCommands, Execute: def.ExecuteCommands, Every: def.ExecuteEveryCommand},
		Reads:    s.Step.Reads, Declared: s.Run.DeclaredOutputs(in.Variables, s.Step), Node: s.folder.x.cfg.NodeName,
	}
	if s.Step.Reads != uuid.Nil {
		if spec.Script.Diff, err = s.engine.FindDiffJSON(ctx, s.Step.Reads); err != nil {
			return nil, fmt.Errorf("read the diff of the Plan before it: %w", err)
		}
	}
	message := ""
	if s.Run.Commit != nil {
		message = firstLines(strings.ReplaceAll(s.Run.Commit.Message, "\x00", ""))
	}
	vars := []pipeline.Variable{{Key: "BUDDY_RUN_URL", Value: in.RunURL, Literal: true}, {Key: "BUDDY_RUN_COMMIT_MESSAGE", Value: message, Literal: true}}
	if !s.Step.Kind().Handler {
		return vars, nil
	}
	logs, err := s.failedLogs(ctx)
	return append(vars, pipeline.Variable{Key: "BUDDY_FAILED_ACTION_LOGS", Value: logs, Literal: true}), err
}

// failedLogs is the end of the failed action's log, with the cause last. Where no action has failed, it is the run's own error.
func (s *stepRunner) failedLogs(ctx context.Context) (string, error) {
	logs := s.Run.Conclusion.Error
	if failed := s.Run.FailedStep(); failed != nil {
		lines, err := s.engine.FindLogTail(ctx, failed.ID, failedLogLines)
		if err != nil {
			return "", fmt.Errorf("read the log of the failed action: %w", err)
		}
		if logs = strings.Join(lines, "\n"); !strings.Contains(logs, failed.Error) {
			logs = strings.TrimPrefix(logs+"\n"+failed.Error, "\n")
		}
	}
	return strings.ToValidUTF8(strings.ReplaceAll(logs[max(len(logs)-maxGivenBytes, 0):], "\x00", ""), ""), nil
}

// firstLines cuts a text that an environment could not hold, and says so in a last line.
func firstLines(text string) string {
	if len(text) <= maxGivenBytes {
		return text
	}
	kept := text[:strings.LastIndexByte(text[:maxGivenBytes], '\n')+1]
	return fmt.Sprintf("%s[%d more lines]", kept, strings.Count(text[len(kept):], "\n")+1)
}

// summarizeScan returns nil for an action that wrote neither SARIF nor a report.
func summarizeScan(result action.Result) *run.ScanSummary {
	scan := result.Scan
	if scan.Findings == nil && scan.Report == "" {
		return nil
	}
	summary := &run.ScanSummary{Findings: result.FindingCount, HasReport: scan.Report != ""}
	if len(scan.Findings) > 0 {
		summary.Risk = scan.Findings[0].Severity
	} else if scan.Findings != nil {
		summary.Risk = api.RiskNone
	}
	return summary
}
