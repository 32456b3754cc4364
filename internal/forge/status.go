package forge

import (
	"context"
	"net/http"
	"strings"
)

// State is how a run stands, for a commit status.
type State string

// The states. GitHub shows Running as pending and Canceled as error.
const (
	Pending  State = "PENDING"
	Running  State = "RUNNING"
	Success  State = "SUCCESS"
	Failure  State = "FAILURE"
	Canceled State = "CANCELED"
)

// Status is a commit status. A later one with the same Context replaces it.
type Status struct {
	State       State
	Context     string
	Description string
	URL         string
	// Branch is optional. Without it GitLab picks any branch that holds the commit.
	Branch string
}

// maxField is the limit of a status's name, and on GitLab of its link.
const maxField = 255

// SetStatus puts a status on a commit, with its text cut to what the forge takes.
func (c *Client) SetStatus(ctx context.Context, revision string, s Status) error {
	state, ok := c.states[s.State]
	if !ok || !fullCommit.MatchString(revision) {
		return refuse("a status needs a known state and a full commit id, not %q and %q", s.State, revision)
	}
	fields := map[string]string{
		"state":       state,
		"context":     oneLine(withoutEmoji(s.Context), maxField),
		"description": oneLine(withoutEmoji(s.Description), c.maxDescription),
	}
	if s.URL != "" && (c.kind == GitHub || len(s.URL) <= maxField) {
		fields["target_url"] = s.URL
	}
	if s.Branch != "" && c.kind == GitLab {
		fields["ref"] = s.Branch
	}
	_, err := call[struct{}](ctx, c, http.MethodPost, c.repo+"/statuses/"+revision, fields)
	// GitLab refuses to repeat an unfinished state or to step back, and goes on showing the run as unfinished.
	if (s.State == Pending || s.State == Running) && answered(err, http.StatusBadRequest) && strings.Contains(err.Error(), "Cannot transition status") {
		return nil
	}
	return err
}

// withoutEmoji replaces four-byte characters, for which GitHub refuses a status.
func withoutEmoji(s string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '\ufffd'
		}
		return r
	}, s)
}
