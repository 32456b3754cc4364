package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/forge"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/pipeline"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/store"
)

// VerifiedHook is a delivery that was made with its project's secret. Only VerifyHook makes one.
type VerifiedHook struct {
	project *store.Project
	kind    forge.Kind
	header  http.Header
	body    []byte
}

// ReceiveHook starts the runs that a forge's delivery calls for, without reading the repository.
func (s *Service) ReceiveHook(ctx context.Context, hook *VerifiedHook) (*api.HookAnswer, error) {
	project := hook.project
	e, unreadable := forge.Parse(hook.kind, hook.header, hook.body)
	d := api.HookDelivery{
		Forge: strings.ToUpper(string(hook.kind)), Event: e.Name, DeliveryID: e.DeliveryID,
		Ref: e.Ref, Revision: e.After, Reason: e.Ignore, Pipelines: []api.HookOutcome{},
	}
	if unreadable != nil {
		d.Reason = unreadable.Error()
	}
	var runs []*store.Run
	err := s.db.InTx(ctx, func(q *store.Queries) (err error) {
		if d.Reason == "" {
			if runs, err = s.startForEvent(ctx, q, project, e, &d); err != nil {
				return err
			}
		}
		if pr := e.PR; pr != nil {
			if err := q.SavePullRequest(ctx, project.ID, pr.Number, pr.AuthorLogin, pr.MergeRevision); err != nil {
				return err
			}
		}
		return q.CreateHookDelivery(ctx, project.ID, &d)
	})
	if err := cmp.Or(err, fault.BadInput(unreadable)); err != nil {
		return nil, err
	}
	executions, err := s.liveExecutions(ctx, runs)
	return &api.HookAnswer{HookDelivery: d, Executions: executions}, err
}

// VerifyHook tells a stranger nothing of which projects exist. The cause goes to the log.
// Client is the address that failures are counted against.
func (s *Service) VerifyHook(ctx context.Context, at At, kind forge.Kind, header http.Header, body []byte, client string) (*VerifiedHook, error) {
	project, err := s.db.FindProjectIn(ctx, at.Domain, at.Project)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return nil, err
	case err != nil || project.Secrets.WebhookSecret == "":
		_ = forge.Verify(kind, header, body, auth.NewSecret()) // only to take as long
		err = errors.New("there is no such project, or it has no webhook_secret")
	default:
		if err = forge.Verify(kind, header, body, project.Secrets.WebhookSecret); err == nil {
			return &VerifiedHook{project: project, kind: kind, header: header, body: body}, nil
		}
	}
	const fix = "check the project's name in the URL, and that the forge has the project's webhook_secret"
	if !s.Auth.AllowBadSignature(client) {
		return nil, fault.New(api.CodeRateLimited, "too many deliveries from this address were not verified, and neither is this one: %s", fix)
	}
	s.log.Warn("refused a forge's delivery", "workspace", at.Domain, "project", at.Project, "error", err)
	return nil, fault.Unauthorized("the delivery is not verified: %s", fix)
}

// startForEvent notes in d what each pipeline made of the event.
func (s *Service) startForEvent(ctx context.Context, q *store.Queries, project *store.Project, e forge.Event, d *api.HookDelivery) (runs []*store.Run, err error) {
	wants := func(t pipeline.Triggers) bool {
		if e.PR != nil {
			return t.OnPullRequest(e.PR.BaseBranch, project.Settings.DefaultBranch)
		}
		return t.OnPush(e.Ref, project.Settings.DefaultBranch)
	}
	// They come in the order of their ids, so two deliveries cannot deadlock.
	outlines, err := q.FindOutlines(ctx, project.Only(), 0)
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, outline := range outlines {
		if !wants(outline.Triggers) {
			continue
		}
		p, err := q.LockPipeline(ctx, outline.PipelineID)
		if errors.Is(err, store.ErrNotFound) || err == nil && !wants(pipeline.TriggersOf(p.Definition)) {
			continue
		} else if err != nil {
			return nil, err
		}
		outcome := api.HookOutcome{PipelineID: p.PipelineID, PipelineName: p.Definition.Name}
		r, err := s.startOnce(ctx, q, p, e)
		if refusal, ok := fault.As(err); ok {
			outcome.Reason, reasons = refusal.Message, append(reasons, refusal.Message)
		} else if err != nil {
			return nil, err
		} else {
			outcome.ExecutionID, runs = r.ID, append(runs, r)
		}
		d.Pipelines = append(d.Pipelines, outcome)
	}
	switch {
	case len(runs) > 0:
	case len(reasons) > 0:
		d.Reason = strings.Join(reasons, "; ")
	case e.PR != nil:
		d.Reason = "no pipeline has a PULL_REQUEST event for the branch " + e.PR.BaseBranch
	default:
		d.Reason = "no pipeline has a PUSH event for " + e.Ref
	}
	return runs, nil
}

// move is a ref's step from one commit to another: what makes two deliveries the same.
type move struct{ line, before, after string }

func moveOf(e forge.Event) move {
	line := e.Ref
	if e.PR != nil {
		// Against another base, other paths have changed.
		line += " " + e.PR.BaseBranch
	}
	// A ref can be too long for an index.
	return move{fmt.Sprintf("%x", sha256.Sum256([]byte(line))), e.Before, e.After}
}

func (m move) key() string { return strings.Join([]string{"forge", m.line, m.before, m.after}, " ") }

func moveOfKey(key string) move {
	if parts := strings.Split(key, " "); len(parts) == 4 {
		return move{parts[1], parts[2], parts[3]}
	}
	return move{}
}

// startOnce starts the event's run in a locked pipeline, or refuses.
func (s *Service) startOnce(ctx context.Context, q *store.Queries, p *store.Pipeline, e forge.Event) (*store.Run, error) {
	lastKey, err := q.FindLastForgeKey(ctx, p.PipelineID, e.Ref)
	if err != nil {
		return nil, err
	}
	this, last := moveOf(e), moveOfKey(lastKey)
	title, _, _ := strings.Cut(e.Message, "\n")
	start := run.Request{
		Trigger: api.TriggerPush, Ref: e.Ref, Revision: e.After, Pusher: e.PusherEmail, PusherLogin: e.PusherLogin,
		Comment: fmt.Sprintf("%.200s", strings.TrimSpace(title)),
	}
	key := this.key()
	if pr := e.PR; pr != nil {
		start.Trigger, start.PullRequest = api.TriggerPullRequest, &api.PullRequest{Number: pr.Number, BaseBranch: pr.BaseBranch, HeadBranch: pr.HeadBranch}
		if last.line == this.line && last.after == this.after {
			key = lastKey
		}
	}

	if earlier, err := q.FindRunByKey(ctx, p.PipelineID, key); err == nil {
		return nil, fault.Conflict("run %d was already started for this", earlier.ID)
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	// Forges do not keep deliveries in order. A force push back to that commit starts where the last one ended.
	// With terminate_stale_runs, a late one would end the run of the newer commit.
	late := last.before == this.after && last.after != this.before
	if late && (e.PR != nil || !p.Definition.NoSkipToMostRecent || p.Definition.TerminateStaleRuns) {
		return nil, fault.Conflict("the push after this one, of %.12s, arrived first and has a run", last.after)
	}
	return s.engine.StartRun(ctx, q, p, start, key)
}

// FindHookDeliveries lists the verified deliveries of a project's forge, newest first.
func (s *Service) FindHookDeliveries(ctx context.Context, c *auth.Caller, at At, o api.PageOptions) (*api.HookDeliveryList, error) {
	_, project, err := s.inProject(ctx, c, at, auth.ViewProject)
	if err != nil {
		return nil, err
	}
	w := window(o)
	deliveries, total, err := s.db.FindHookDeliveries(ctx, project.ID, w)
	return &api.HookDeliveryList{
		Links: s.links.Below(link.Project(at.Domain, at.Project), "/hooks/deliveries"), Page: pageOf(w, len(deliveries), total), Deliveries: deliveries,
	}, err
}
