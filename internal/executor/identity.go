package executor

import (
	"context"
	"fmt"
	"time"

	"github.com/planward/planward/internal/executor/action"
	"github.com/planward/planward/internal/identity"
)

// tokenOrder is the ID tokens that a step is to get.
type tokenOrder struct {
	claims     identity.Claims
	recipients []identity.Recipient
}

// orderTokens checks a step's identity against the variables of spec, before anything is launched.
func (s *stepRunner) orderTokens(spec *action.Spec, in Inputs) (order tokenOrder, err error) {
	want, err := s.Run.Identity(in.Variables, s.Step)
	if err != nil {
		return order, err
	}
	runner := s.folder.x.runner
	order.claims = in.Claims
	order.recipients = identity.Recipients(want, in.Claims, func(key string) string { return runner.FilePath(*spec, key) })
	for _, recipient := range order.recipients {
		if err := recipient.CheckSubject(in.Claims); err != nil {
			return order, err
		}
		for _, name := range recipient.Rivals {
			switch value, set := spec.Env[name]; {
			case value != "" || spec.Files[name] != "":
				return order, fmt.Errorf("the action has both identity.%s and the variable %s, which would win over it: delete the variable, or give this action one of that name with an empty value",
					recipient.Key, name)
			case !set && runner.Inherits(name):
				spec.Env[name] = ""
				spec.Notes = append(spec.Notes, fmt.Sprintf("The node's %s is left out, since the action has identity.%s.", name, recipient.Key))
			}
		}
	}
	return order, nil
}

// issueTokens comes last before the commands start, so that no wait uses up the tokens' time.
func (s *stepRunner) issueTokens(ctx context.Context, spec *action.Spec) error {
	if len(s.order.recipients) == 0 {
		return nil
	}
	now := time.Now()
	issuer, err := s.engine.Issuer(ctx, spec.Timeout)
	if err != nil {
		return fmt.Errorf("read the key that signs ID tokens: %w", err)
	}
	for _, recipient := range s.order.recipients {
		token, err := issuer.Issue(recipient, s.order.claims, now, spec.Timeout, spec.Env, spec.Files)
		if err != nil {
			return err
		}
		spec.Tokens, spec.Secrets = append(spec.Tokens, token), append(spec.Secrets, token)
		spec.Notes = append(spec.Notes, fmt.Sprintf("identity.%s: a token of %s for %s", recipient.Key, issuer.URL, s.order.claims.Subject()))
	}
	return nil
}
