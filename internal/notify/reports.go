package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/forge"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

const maxReportWait = 5 * time.Minute

// queueReports has the forge told that a run which it started has a new status.
func queueReports(ctx context.Context, q *store.Queries, r *store.Run) error {
	if r.Trigger != api.TriggerPush && r.Trigger != api.TriggerPullRequest {
		return nil
	}
	project, err := q.FindProjectByID(ctx, r.Place.ProjectID)
	if err != nil || project.Secrets.ForgeToken == "" {
		return err
	}
	if r.PullRequest == nil {
		return q.TouchReport(ctx, r, store.ReportPushStatus, r.Requested)
	}
	if err := q.TouchReport(ctx, r, store.ReportPlanStatus, r.Requested); err != nil || !r.Status.Ended() {
		return err
	}
	return q.TouchReport(ctx, r, store.ReportComment, strconv.Itoa(r.PullRequest.Number))
}

// SendReport tells the forge how the report's run stands now, and says when to call again. Zero is never.
func (n *Notifier) SendReport(ctx context.Context, job store.SendReport) (again time.Duration, err error) {
	for closed := false; !closed; {
		report, err := n.db.FindReport(ctx, job)
		if err != nil || report.Pause > 0 {
			return report.Pause, store.IgnoreNotFound(err)
		}
		// Read after the report, so that it is at least as new as the version that gets closed.
		r, err := n.db.FindRun(ctx, report.RunID)
		if err != nil {
			return 0, fmt.Errorf("read run %d for its report: %w", report.RunID, err)
		}
		if err := n.tellForge(ctx, &report, r); err != nil {
			if again, err = n.reportFailed(ctx, report, r, err); again > 0 || err != nil {
				return again, err
			}
		}
		if closed, err = n.db.CloseReport(ctx, report); err != nil {
			return 0, store.IgnoreNotFound(err)
		}
	}
	return 0, nil
}

// reportFailed says when to try again. Zero gives up.
func (n *Notifier) reportFailed(ctx context.Context, report store.Report, r *store.Run, cause error) (time.Duration, error) {
	if busy, ok := errors.AsType[*busyError](cause); ok {
		return busy.wait, nil
	}
	failure, ok := errors.AsType[*forge.Error](cause)
	if !ok {
		return 0, fmt.Errorf("prepare the report of run %d: %w", r.ID, cause)
	}
	log := n.log.With("project", r.Place.Project, "run", r.ID, "error", failure)
	if failure.Permanent || report.Age > giveUpAfter {
		log.Warn("gave up on a report to the forge")
		if !r.Resting() {
			return 0, nil
		}
		// The trail is where an admin without the server's log can learn of it.
		return 0, n.db.CreateAuditEntry(ctx, r.Place.WorkspaceID, store.AuditEntry{
			Action: "FORGE_REPORT_FAILED", Target: link.Run(r), Detail: failure.Error(),
		})
	}
	if report.Failures == 0 {
		log.Warn("cannot report to the forge: trying again")
	}
	if failure.RetryAfter > 0 {
		if err := n.db.PauseForge(ctx, r.Place.ProjectID, failure.RetryAfter); err != nil {
			return 0, err
		}
	}
	return max(backOff(report.Failures+1, maxReportWait), failure.RetryAfter), n.db.CountReportFailure(ctx, report.ID)
}

func (n *Notifier) tellForge(ctx context.Context, report *store.Report, r *store.Run) error {
	project, err := n.db.FindProjectByID(ctx, r.Place.ProjectID)
	if err != nil || project.Secrets.ForgeToken == "" {
		return err
	}
	// A self-hosted forge's address need not say what it is, but its deliveries do.
	sender, err := n.db.FindLastForge(ctx, project.ID)
	if err != nil {
		return err
	}
	settings := project.Settings
	kind := forge.Kind(strings.ToLower(cmp.Or(settings.Forge, sender)))
	client, err := forge.NewClient(kind, settings.ForgeURL, settings.RepoURL, project.Secrets.ForgeToken, nil)
	if err != nil {
		return err
	}
	leave, busy := n.forges.enter(ctx, client.API())
	if busy != nil {
		return busy
	}
	defer leave()
	p, err := n.db.FindPipeline(ctx, r.PipelineID)
	if err != nil {
		return err
	}
	page := n.links.To(link.Run(r)).HTMLURL

	if report.Kind != store.ReportComment {
		name := "planward/" + project.Name + "/" + p.Definition.Identifier
		if report.Kind == store.ReportPlanStatus {
			// A run that only plans must not pass for that of a push of the same commit.
			name += "/plan"
		}
		return client.SetStatus(ctx, r.Requested, forge.Status{
			State: commitState(r.Run), Context: name, Description: describeRun(r.Run), URL: page, Branch: cmp.Or(r.Branch(), r.Tag()),
		})
	}

	comment := forge.Comment{Pipeline: r.PipelineName, Revision: r.Requested, Standing: statusPhrase(r.Status), Link: page, Values: settings.CommentValues}
	if err := n.addPlans(ctx, &comment, r.Run); err != nil {
		return err
	}
	untouched := len(comment.Plans)+len(comment.Scans) == 0 && (r.Status == api.StatusSkipped || r.Status == api.StatusSuccessful)
	if untouched && report.CommentID == 0 {
		return nil // in a monorepo, most pipelines have nothing to say
	}
	// The time tells pipelines of two servers apart.
	marker := fmt.Sprintf("planward pipeline %d %d", p.PipelineID, p.Created.Unix())
	id, err := client.UpsertComment(ctx, r.PullRequest.Number, marker, report.CommentID, comment.Markdown(client.CommentLimit()))
	if err == nil {
		report.CommentID = id
	}
	return err
}

func (n *Notifier) addPlans(ctx context.Context, comment *forge.Comment, r *run.Run) error {
	if r.Status == api.StatusFailed {
		comment.Cause = r.Error
	}
	for _, step := range r.Current() {
		failed := step.Status == api.StatusFailed
		if step.Scan != nil {
			scan, err := n.db.FindScan(ctx, step.ID)
			if err != nil {
				return err
			}
			comment.Scans = append(comment.Scans, forge.Scan{Name: stepName(step), Scan: scan, Total: step.Scan.Findings})
		}
		if step.Summary == nil && !failed {
			continue
		}
		plan := forge.Plan{Name: stepName(step), Drift: step.Kind().ChecksDrift}
		if failed {
			plan.Cause, comment.Cause = cmp.Or(step.Error, "it failed"), ""
		}
		if step.Summary != nil {
			var err error
			if plan.Diff, err = n.db.FindDiff(ctx, step.ID); err != nil {
				return err
			}
		}
		comment.Plans = append(comment.Plans, plan)
	}
	return nil
}

// stepName tells the iterations of a loop apart.
func stepName(step *run.Step) string {
	if len(step.Loop) == 0 {
		return step.Action.Name
	}
	values := make([]string, len(step.Loop))
	for i, v := range step.Loop {
		values[i] = v.Value
	}
	return step.Action.Name + " (" + strings.Join(values, ", ") + ")"
}

func commitState(r *run.Run) forge.State {
	switch {
	case r.Status == api.StatusFailed:
		return forge.Failure
	case r.Status == api.StatusSuccessful, r.Status == api.StatusSkipped && r.Started != nil:
		// A pipeline whose conditions were false must not block a merge.
		return forge.Success
	case r.Status.Ended():
		return forge.Canceled
	case r.Started == nil:
		return forge.Pending
	default:
		return forge.Running
	}
}

// describeRun holds counts and no error, since a status is as public as its repository.
func describeRun(r *run.Run) string {
	var sum api.Counts
	planned := false
	for _, step := range r.Current() {
		if step.Kind().MakesPlan && step.Summary != nil {
			c := step.Summary.Counts
			planned, sum.Add, sum.Change, sum.Destroy = true, sum.Add+c.Add+c.Replace, sum.Change+c.Change, sum.Destroy+c.Destroy+c.Replace
		}
	}
	if r.TerminationReason() == api.TerminationSuperseded {
		return fmt.Sprintf("Run %d applied nothing: a newer push took its place", r.ID)
	}
	if r.AfterMerge {
		return "Planned after the merge: it needs an output that does not exist yet"
	}
	text := fmt.Sprintf("Run %d %s", r.ID, statusPhrase(r.Status))
	if planned && r.Status != api.StatusFailed {
		text += fmt.Sprintf(": %d to add, %d to change, %d to destroy", sum.Add, sum.Change, sum.Destroy)
	}
	return text
}
