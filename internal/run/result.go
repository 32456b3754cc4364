package run

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/pipeline"
)

// Result is how a step ended.
type Result struct {
	Failed   bool
	Error    string
	ExitCode *int
	// Final says that trying again by retry_count could not help.
	Final       bool
	Unconfirmed bool
	Recovered   bool
	Summary     *Summary
	PlanFile    string
	PlanSHA256  string
	// Mocked says that a Plan was made with Terragrunt's mock outputs.
	Mocked bool
	// Secrets are values that the step has met, and that from now on count as encrypted ones do.
	Secrets []string
	// Upstream is what a Plan has read of states that Planward does not keep.
	Upstream []UpstreamRead
	// Scan and Outputs are a script's.
	Scan    *ScanSummary
	Outputs []Output
	// Inputs holds, by key, what the step's plan says of the variables that the trigger set.
	Inputs map[string]InputVerdict
}

// Launch notes that the tool is about to start. It is refused once the run is being cancelled.
func (r *Run) Launch(id uuid.UUID, with Launch) bool {
	s := r.Step(id)
	if s.Status != api.StatusInProgress {
		return false
	}
	s.Launched, s.Launch, s.WaitingFor = true, with, ""
	return true
}

// RememberSecrets adds to the secrets that the run has met, and reports whether any was new.
func (r *Run) RememberSecrets(secrets []string) bool {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Input.Secrets, secrets))))
	grew := len(all) > len(r.Input.Secrets)
	r.Input.Secrets = all
	return grew
}

// Wait notes what an active step waits for before it can be launched.
func (r *Run) Wait(id uuid.UUID, what string) { r.Step(id).WaitingFor = what }

// Finish records the result of an active step, and queues its next attempt if it has retries left.
func (r *Run) Finish(id uuid.UUID, result Result, now time.Time) {
	s := r.Step(id)
	if !s.Active() {
		return
	}
	cancelled := s.Status == api.StatusTerminating
	r.record(s, result, now)
	def := r.Definition(s)
	switch {
	case !result.Failed:
		s.Terminator = nil
	case cancelled:
		s.Status = api.StatusTerminated
	case !result.Final && !result.Unconfirmed && s.AutoRetries < def.RetryCount:
		next := r.reattempt(s)
		next.AutoRetries = s.AutoRetries + 1
		next.NotBefore = now.Add(time.Duration(def.RetryInterval) * time.Second)
	}
}

func (r *Run) record(s *Step, result Result, now time.Time) {
	status := api.StatusSuccessful
	if result.Failed {
		status = api.StatusFailed
	}
	s.end(status, result.Error, now)
	s.ExitCode, s.Recovered = result.ExitCode, result.Recovered
	s.PlanFile, s.PlanSHA256, s.Mocked, s.Scan = result.PlanFile, result.PlanSHA256, result.Mocked, result.Scan
	// Nobody need look into a handler whose end was not seen.
	s.Unconfirmed, s.Fatal = result.Unconfirmed && !s.Kind().Handler, result.Unconfirmed
	r.SetSummary(s, result.Summary)
	r.keepOutputs(s, result.Outputs)
	r.RememberSecrets(result.Secrets)
	r.NoteUpstream(s.ID, result.Upstream)
	if len(result.Inputs) > 0 {
		r.judgeTriggered(s, result.Inputs)
	}
	// A pull request applies nothing, so only a script can need its files.
	r.Unsaved = r.Unsaved || s.leftFiles() && (r.PullRequest == nil || pipeline.HasScripts(r.Input.Definition.Actions))
}

// leftFiles reports whether later steps may need what an ended step left in the run's folder.
func (s *Step) leftFiles() bool {
	switch s.Kind().KeepsFiles {
	case pipeline.KeepsNoFiles:
	case pipeline.KeepsFilesOnSuccess:
		return s.Status == api.StatusSuccessful
	case pipeline.KeepsFilesOnceLaunched:
		return s.Launched
	}
	return false
}

// SetSummary gives an ended step the summary of its diff, and so its exported variables.
func (r *Run) SetSummary(s *Step, summary *Summary) {
	s.Summary = summary
	s.Exported = slices.DeleteFunc(s.exports(r.Definition(s).PlanFileVariable), func(kv api.KeyValue) bool { return kv.Value == "" })
}

// Abort fails a run that cannot go on, for a cause outside its actions. No step may be active.
func (r *Run) Abort(message string, now time.Time) {
	if r.Status == api.StatusTerminating {
		r.end(api.StatusTerminated, r.Error, now)
		return
	}
	r.end(api.StatusFailed, message, now)
}

// Supersede skips a run that has not started, in favour of a newer one.
func (r *Run) Supersede(newer int64, now time.Time) {
	if r.Status == api.StatusEnqueued && r.Started == nil {
		r.end(api.StatusSkipped, fmt.Sprintf("Run %d, of a newer push, took its place", newer), now)
	}
}

// Cancel ends a resting or queued run, and asks the holder of any other to stop.
func (r *Run) Cancel(by api.Decision) error {
	message := describe("Cancelled", by)
	switch r.Status {
	case api.StatusSuccessful, api.StatusFailed, api.StatusTerminated, api.StatusSkipped, api.StatusNotExecuted:
		return fault.Conflict("the run has already ended: it is %s", r.Status)
	case api.StatusTerminating:
	case api.StatusInProgress:
		r.Status, r.Error = api.StatusTerminating, message
		for _, s := range r.Active() {
			s.Status, s.Terminator = api.StatusTerminating, &by
		}
	case api.StatusInitial, api.StatusEnqueued, api.StatusWaiting:
		if gate := r.Gate(); gate != nil {
			gate.Terminator = &by
			gate.end(api.StatusTerminated, message, by.Date)
		}
		r.end(api.StatusTerminated, message, by.Date)
	}
	return nil
}

// Lose ends a run whose node has gone, and returns the steps that may still be changing infrastructure there.
func (r *Run) Lose(nodeID uuid.UUID, node string, now time.Time) (unconfirmed []*Step) {
	if r.Conclusion != nil {
		r.loseHandlers(node, now)
		return nil
	}
	message := fmt.Sprintf("Node %s was lost while it ran this. No apply was cut short: retry the run.", node)
	for _, s := range r.Active() {
		s.end(api.StatusFailed, message, now)
		s.Fatal = true
		if s.MayHaveChangedWorld() {
			s.Unconfirmed, s.Lost, s.Blocking, s.LostOn = true, true, true, nodeID
			s.Error = fmt.Sprintf("Node %s was lost during this %s, which may still be running, so its result is unconfirmed. "+
				"Start that node again and it hands the result in. If it is gone for good, check the resources and have an admin acknowledge this run.", node, s.Work())
			unconfirmed = append(unconfirmed, s)
		}
	}
	switch {
	case len(unconfirmed) > 0:
		r.end(api.StatusFailed, unconfirmed[0].Error, now)
	case r.firstOpen() == nil:
		r.end(api.StatusSuccessful, "", now)
	default:
		r.Abort(message, now)
	}
	return unconfirmed
}

// Work is what messages call the work of a step that changes the world.
func (s *Step) Work() string {
	if s.Kind().Script {
		return "script"
	}
	return "apply"
}

// AwaitsLostResult reports whether a lost node may yet hand in a result.
func (r *Run) AwaitsLostResult() bool {
	return slices.ContainsFunc(r.Current(), func(s *Step) bool { return s.Lost })
}

// Acknowledge records that an admin has dealt with the run's recovered states and
// its unconfirmed Applies, which then hold up no others. It returns those Applies.
func (r *Run) Acknowledge() ([]*Step, error) {
	steps := r.current(func(s *Step) bool { return s.Unconfirmed })
	recovered := slices.ContainsFunc(r.Steps, func(s *Step) bool { return s.Recovered })
	if len(steps) == 0 && !recovered || !r.Status.Ended() {
		return nil, fault.Conflict("this run has no unconfirmed apply to acknowledge")
	}
	for _, s := range steps {
		s.Blocking = false
	}
	return steps, nil
}

// HandIn records the result of a lost Apply as a new attempt, which gets the id attempt, and returns it.
// It returns nil if that result is not wanted.
func (r *Run) HandIn(id, attempt uuid.UUID, result Result, now time.Time) *Step {
	lost := r.Step(id)
	if lost == nil || !lost.Lost || lost.Superseded {
		return nil
	}
	lost.Blocking = false
	s := r.reattempt(lost)
	s.ID, s.Target, s.Plan, s.Started = attempt, lost.Target, lost.Plan, lost.Started
	s.Launched, s.Launch = true, lost.Launch
	r.record(s, result, now)
	// The folder is not stored after a loss, so there is nothing to save later.
	r.Unsaved = false

	switch open := r.firstOpen(); {
	case open == nil:
		r.correctResult(api.StatusSuccessful, "", now)
	case open.Status != api.StatusNotExecuted:
		r.correctResult(api.StatusFailed, fmt.Sprintf("%s: %s", open.Action.Name, open.Error), now)
	case s.Kind().Script:
		r.correctResult(api.StatusFailed, fmt.Sprintf("A lost node came back and reported %q, but not its files. Run the pipeline again.", s.Action.Name), now)
	default:
		r.correctResult(api.StatusFailed, fmt.Sprintf("A lost node came back and reported %q. Retry the run to go on with %q.", s.Action.Name, open.Action.Name), now)
	}
	return s
}
