package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/git"
	"github.com/planward/planward/internal/store"
)

// A forge may send an event some seconds before its git server has the ref.
const (
	forgeLag      = 6 * time.Second
	forgeLagRetry = time.Second
)

// findCommit fetches the commit that a run asks for.
func (s *Service) findCommit(ctx context.Context, project *store.Project, r *store.Run) (git.Commit, error) {
	resolve := func(ref string) (git.Commit, error) {
		return s.cfg.Git.Resolve(ctx, repoKey(project.ID), remote(project), ref, r.Requested)
	}
	absent := func(err error) bool { return errors.Is(err, git.ErrNoRef) || errors.Is(err, git.ErrNoRevision) }
	for {
		commit, err := resolve(r.Ref)
		if !absent(err) || r.Trigger != api.TriggerPush && r.Trigger != api.TriggerPullRequest {
			return commit, err
		}
		if r.PullRequest != nil {
			// Its branch has the commit before its own ref does, and is in this repository, since forks start nothing.
			if commit, err = resolve("refs/heads/" + r.PullRequest.HeadBranch); !absent(err) {
				return commit, err
			}
		}
		if now().Sub(r.Created) > forgeLag {
			return commit, fmt.Errorf("commit %.12s is not on %s: a force push removed it, the ref was deleted, or the event is of another repository than the project's. Push again, or check the project's repository URL",
				r.Requested, r.Ref)
		}
		select {
		case <-time.After(forgeLagRetry):
		case <-ctx.Done():
			return commit, ctx.Err()
		}
	}
}
