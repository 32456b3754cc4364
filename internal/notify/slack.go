package notify

import (
	"fmt"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/pipeline"
)

func slackText(p api.WebhookPayload) string {
	e := p.Data
	news := statusPhrase(e.Status)
	switch p.Type {
	case api.WebhookExecutionStarted:
		news = "started"
	case api.WebhookDriftDetected:
		news = "found drift"
	case api.WebhookExecutionWaiting, api.WebhookExecutionSuccessful, api.WebhookExecutionFailed, api.WebhookExecutionFinished:
	}
	where := strings.TrimPrefix(strings.TrimPrefix(e.Ref, "refs/heads/"), "refs/tags/")
	if e.PullRequest != nil {
		where = fmt.Sprintf("pull request %d", e.PullRequest.Number)
	}
	text := fmt.Sprintf("%s / %s: run %d on %s %s", e.Project.Name, e.Pipeline.Name, e.ID, where, news)
	for _, a := range e.ActionExecutions {
		kind := pipeline.KindOf(a.Action.Type)
		switch {
		case a.Counts != nil && a.Counts.Applied != nil && a.Counts.Failed != nil && (a.Status == api.StatusSuccessful || *a.Counts.Failed > 0):
			text += fmt.Sprintf("\n%s: %d applied, %d failed", a.Action.Name, *a.Counts.Applied, *a.Counts.Failed)
		case kind.ChecksDrift && a.DriftCount > 0, kind.ChecksDrift && a.Status == api.StatusSuccessful:
			text += fmt.Sprintf("\n%s: %d changed outside", a.Action.Name, a.DriftCount)
		case a.Status == api.StatusFailed, a.Status == api.StatusTerminated && !kind.Gate:
			// The counts of a plan that failed are those of as far as it got.
			text += fmt.Sprintf("\n%s: %s", a.Action.Name, statusPhrase(a.Status))
		case a.Counts == nil && a.Risk.Rank() > 0:
			text += fmt.Sprintf("\n%s: risk %s", a.Action.Name, a.Risk)
		case a.Counts == nil:
		case a.Risk.Rank() > 0:
			text += fmt.Sprintf("\n%s: %s (risk %s)", a.Action.Name, a.Summary, a.Risk)
		default:
			text += fmt.Sprintf("\n%s: %s", a.Action.Name, a.Summary)
		}
	}
	return text
}
