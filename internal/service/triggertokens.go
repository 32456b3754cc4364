package service

import (
	"context"
	"errors"
	"slices"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/store"
)

// CreateTriggerToken replaces the pipeline's trigger token by one that acts for the caller.
func (s *Service) CreateTriggerToken(ctx context.Context, c *Caller, at At) (token *api.WebhookToken, err error) {
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		g, p, err := inPipeline(ctx, c, at, api.RoleAdmin, q.LockPipeline)
		if err != nil {
			return err
		}
		token = &api.WebhookToken{Links: s.linksBelow(pipelinePath(p.Place), "/webhook"), Token: newSecret()}
		if err := q.SaveTriggerToken(ctx, p.PipelineID, g.Member.ID, hashToken(token.Token)); err != nil {
			return err
		}
		return audit(ctx, q, g, "TRIGGER_TOKEN_CREATED", pipelinePath(p.Place), p.Definition.Name)
	})
	return token, err
}

func (s *Service) DeleteTriggerToken(ctx context.Context, c *Caller, at At) error {
	return s.db.InTx(ctx, func(q *store.Queries) error {
		g, p, err := inPipeline(ctx, c, at, api.RoleAdmin, q.LockPipeline)
		if err != nil {
			return err
		}
		if err := q.DeleteTriggerToken(ctx, p.PipelineID); err != nil {
			return missing(err, "pipeline %d has no trigger token", p.PipelineID)
		}
		return audit(ctx, q, g, "TRIGGER_TOKEN_REVOKED", pipelinePath(p.Place), p.Definition.Name)
	})
}

// Trigger is whoever showed a pipeline's trigger token. It can start that pipeline, and nothing else.
type Trigger struct{ token store.TriggerToken }

// AuthenticateTrigger checks a trigger token. Client is the address that failures are counted against.
func (s *Service) AuthenticateTrigger(ctx context.Context, at At, secret, client string) (*Trigger, error) {
	if secret == "" {
		return nil, Refuse(api.CodeUnauthorized, "no token: send the pipeline's trigger token as `Authorization: Bearer TOKEN`, or as ?token=")
	}
	token, err := s.db.FindTriggerToken(ctx, hashToken(secret))
	var fault string
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && !at.holds(token.Place):
		fault = "this is not the pipeline's trigger token, or it has been replaced or revoked: an admin makes one with POST webhook_token"
	case err != nil:
		return nil, err
	case slices.Index(roles, token.Role) < slices.Index(roles, api.RoleRunner):
		fault = "the member who made this trigger token may no longer start runs: have an admin make a new one"
	default:
		return &Trigger{token}, nil
	}
	// Only failures are held back, so that a neighbour behind the same proxy cannot stop a deployment.
	if err := s.auth.throttle(client); err != nil {
		return nil, err
	}
	return nil, s.auth.fail(client, fault)
}

// TriggerRun is StartRun for a trigger token.
func (s *Service) TriggerRun(ctx context.Context, t *Trigger, req api.ExecutionRequest, key string) (*api.Execution, error) {
	st := start{ExecutionRequest: req, trigger: api.TriggerWebhook, creator: new(t.token.Person())}
	var r *store.Run
	err := s.db.InTx(ctx, func(q *store.Queries) error {
		p, err := q.LockPipeline(ctx, t.token.PipelineID)
		if err != nil {
			return err
		}
		if st.key, err = requestKey(key); err != nil {
			return err
		}
		if st.key != "" {
			// Apart from members' keys, or a guessed one would show the token a member's run.
			st.key = "trigger " + st.key
		}
		r, err = s.startRun(ctx, q, p, st)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.liveExecution(ctx, r)
}
