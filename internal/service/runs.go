package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/git"
	"github.com/planward/planward/internal/pipeline"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

// start is a request for a run, from any trigger.
type start struct {
	api.ExecutionRequest
	trigger api.Trigger
	// ref, where it is set, stands in for Branch and Tag.
	ref         string
	pullRequest *api.PullRequest
	// creator is nil where no member asked. pusher is an email.
	creator *api.Person
	pusher  string
	// key makes a repeated request return the first one's run.
	key string
}

// StartRun queues a run. A second request with the same non-empty key gives the first one's run.
func (s *Service) StartRun(ctx context.Context, c *Caller, at At, req api.ExecutionRequest, key string) (*api.Execution, error) {
	var r *store.Run
	err := s.db.InTx(ctx, func(q *store.Queries) error {
		g, p, err := inPipeline(ctx, c, at, api.RoleRunner, q.LockPipeline)
		if err != nil {
			return err
		}
		st := start{ExecutionRequest: req, trigger: api.TriggerClick, creator: new(g.Member.Person())}
		if st.key, err = requestKey(key); err != nil {
			return err
		}
		r, err = s.startRun(ctx, q, p, st)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.liveExecution(ctx, r)
}

// requestKey keeps a client's Idempotency-Key apart from the keys of other triggers.
func requestKey(key string) (string, error) {
	if key == "" {
		return "", nil
	}
	return "request " + key, checkName("Idempotency-Key", key)
}

// startRun queues a run of a locked pipeline, or returns the one that has its key.
func (s *Service) startRun(ctx context.Context, q *store.Queries, p *store.Pipeline, st start) (*store.Run, error) {
	r, err := newRun(ctx, q, p, st)
	if err != nil {
		return nil, err
	}
	if st.key != "" {
		if earlier, err := q.FindRunByKey(ctx, p.PipelineID, st.key); !errors.Is(err, store.ErrNotFound) {
			if err == nil {
				earlier, err = sameRequest(ctx, q, earlier.ID, r)
			}
			return earlier, err
		}
	}
	queue, err := q.FindQueue(ctx, p.PipelineID)
	if err != nil {
		return nil, err
	}
	if len(queue) >= s.cfg.MaxQueue {
		return nil, Refuse(api.CodeRateLimited, "this pipeline has %d runs that have not ended, which is the limit: approve or cancel some, or raise --max-queue", len(queue))
	}

	stored, err := q.CreateRun(ctx, p.Place, r, st.key)
	if err != nil {
		return nil, err
	}
	if err := s.afterChange(ctx, q, stored, known{}); err != nil {
		return nil, err
	}
	if r.Trigger == api.TriggerPush && !p.Definition.NoSkipToMostRecent {
		if err := s.supersede(ctx, q, queue, r); err != nil {
			return nil, err
		}
	}
	return stored, q.CreateAuditEntry(ctx, p.WorkspaceID, api.AuditEntry{
		Actor: st.creator, Action: "EXECUTION_STARTED", Target: runPath(p.Place, r.ID), Detail: fmt.Sprintf("%s on %s", r.Trigger, r.Ref),
	})
}

// sameRequest returns the earlier run, if r asks for what it did.
func sameRequest(ctx context.Context, q *store.Queries, id int64, r *run.Run) (*store.Run, error) {
	earlier, err := q.LockRun(ctx, id)
	if err != nil {
		return nil, err
	}
	if earlier.Ref != r.Ref || earlier.Requested != r.Requested || !slices.Equal(earlier.Input.Triggered, r.Input.Triggered) {
		return nil, conflict("this Idempotency-Key started run %d, with another ref, revision or variables: use a new key", id)
	}
	return earlier, nil
}

// supersede lets unstarted runs of older pushes to the same ref give way.
func (s *Service) supersede(ctx context.Context, q *store.Queries, queue []store.Queued, newer *run.Run) error {
	for _, old := range queue {
		if old.Trigger != api.TriggerPush || old.Ref != newer.Ref || old.Status != api.StatusEnqueued {
			continue
		}
		_, err := s.changeRunIn(ctx, q, old.ID, func(_ *store.Queries, r *store.Run) error {
			if r.Supersede(newer.ID, now()); r.Status.Ended() {
				s.metrics.runEnded(r.Run)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func newRun(ctx context.Context, q *store.Queries, p *store.Pipeline, st start) (*run.Run, error) {
	def := p.Definition
	if def.Disabled {
		return nil, conflict("pipeline %q is disabled: remove `disabled` from it first", def.Name)
	}
	if len(def.Actions) == 0 {
		return nil, conflict("pipeline %q has no actions: add one first", def.Name)
	}
	if err := firstError(checkComment("comment", st.Comment), checkTriggered(ctx, q, p, st.Variables)); err != nil {
		return nil, err
	}
	project, err := q.FindProjectByID(ctx, p.ProjectID)
	if err != nil {
		return nil, err
	}

	r := run.New(def, st.Variables, now())
	r.Trigger, r.Comment, r.Creator, r.PullRequest = st.trigger, st.Comment, st.creator, st.pullRequest
	if r.Ref, err = chooseRef(def, st, project.Settings.DefaultBranch); err != nil {
		return nil, err
	}
	if st.ToRevision != nil && st.ToRevision.Revision != "HEAD" {
		r.Requested = strings.TrimSpace(st.ToRevision.Revision)
		if err := git.CheckRevision(r.Requested); err != nil {
			return nil, invalid("to_revision: %v", err)
		}
	}
	if st.creator != nil {
		r.User, r.Involved = st.creator.Email, append(r.Involved, *st.creator)
	}
	if st.pusher != "" {
		r.User, r.Involved = st.pusher, append(r.Involved, api.Person{Email: st.pusher})
	}
	return r, nil
}

func chooseRef(def api.PipelineDefinition, st start, defaultBranch string) (string, error) {
	branch, tag := st.Branch != nil && st.Branch.Name != "", st.Tag != nil && st.Tag.Name != ""
	ref := st.ref
	switch {
	case ref != "":
	case branch && tag:
		return "", invalid("give a branch or a tag, not both")
	case branch:
		ref = "refs/heads/" + strings.TrimPrefix(st.Branch.Name, "refs/heads/")
	case tag:
		ref = "refs/tags/" + strings.TrimPrefix(st.Tag.Name, "refs/tags/")
	default:
		ref = defaultRef(def, defaultBranch)
	}
	if err := git.CheckRef(ref); err != nil {
		return "", badInput(err)
	}
	if st.pullRequest == nil && !pipeline.AllowsRef(def, ref, defaultBranch) {
		return "", invalid("pipeline %q does not run on %s: name a branch or tag that its refs allow, or add this one to them", def.Name, ref)
	}
	return ref, nil
}

// defaultRef is the default branch or, where the pipeline does not run on that, the first ref that it names in full.
func defaultRef(def api.PipelineDefinition, defaultBranch string) string {
	fallback := "refs/heads/" + defaultBranch
	candidates := append([]string{fallback}, def.Refs...)
	for _, event := range def.Events {
		candidates = append(candidates, event.Refs...)
	}
	for _, ref := range candidates {
		if !strings.HasPrefix(ref, "refs/") {
			ref = "refs/heads/" + ref
		}
		if git.CheckRef(ref) == nil && pipeline.AllowsRef(def, ref, defaultBranch) {
			return ref
		}
	}
	return fallback
}

func checkTriggered(ctx context.Context, q *store.Queries, p *store.Pipeline, triggered []api.KeyValue) error {
	if len(triggered) == 0 {
		return nil
	}
	vars, err := runVariables(ctx, q, p.Place)
	if err != nil {
		return err
	}
	for _, v := range triggered {
		if err := pipeline.CheckVariable(&api.VariableDefinition{Key: v.Key, Value: v.Value, Encrypted: true}); err != nil {
			return badInput(err)
		}
		if !run.Settable(&p.Definition, vars, v.Key) {
			return invalid("a run cannot set the variable %s: declare it with `settable: true` first", v.Key)
		}
	}
	return nil
}
