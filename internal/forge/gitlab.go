package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var gitLabAPI = dialect{
	name:     "GitLab",
	accept:   "application/json",
	comments: "/merge_requests/%d/notes",
	comment:  "/merge_requests/%d/notes/%d",
	edit:     http.MethodPut,
	states:   map[State]string{Pending: "pending", Running: "running", Success: "success", Failure: "failed", Canceled: "canceled"},
	rights:   "the api scope and the Developer role, or Maintainer for a protected branch",

	maxDescription: 255,
	maxComment:     1_000_000,
}

// quickAction matches a line that GitLab would run as a command of the token's user, such as /merge.
var quickAction = regexp.MustCompile(`(?m)^\r*/`)

type gitLabCommit struct{ ID, Message string }

type gitLabPush struct {
	Ref, Before, After string
	// For an annotated tag, After is the tag object and this is its commit.
	CheckoutSHA string `json:"checkout_sha"`
	UserEmail   string `json:"user_email"`
	Commits     []gitLabCommit
}

type gitLabMergeRequest struct {
	User    struct{ Email string }
	Changes struct {
		TargetBranch *struct{} `json:"target_branch"`
	}
	Attributes struct {
		IID                  int
		Action, State, Title string
		// Oldrev is there only when an update changed the code.
		Oldrev          string
		SourceBranch    string       `json:"source_branch"`
		TargetBranch    string       `json:"target_branch"`
		SourceProjectID int64        `json:"source_project_id"`
		TargetProjectID int64        `json:"target_project_id"`
		LastCommit      gitLabCommit `json:"last_commit"`
	} `json:"object_attributes"`
}

func parseGitLab(header http.Header, payload []byte) (Event, error) {
	e := Event{
		Name: header.Get("X-Gitlab-Event"),
		// The first two stay the same when GitLab retries; older versions send only the last.
		DeliveryID: cmp.Or(header.Get("Webhook-Id"), header.Get("Idempotency-Key"), header.Get("X-Gitlab-Event-UUID")),
	}
	switch e.Name {
	case "":
		return e, errors.New("it has no X-Gitlab-Event header")
	case "Push Hook", "Tag Push Hook":
		p, err := decode[gitLabPush](payload)
		if err != nil {
			return e, err
		}
		// For a branch, After is already the commit of this very push.
		if !strings.HasPrefix(p.Ref, "refs/tags/") {
			p.CheckoutSHA = ""
		}
		e.setPush(p.Ref, p.Before, p.After, p.CheckoutSHA)
		e.PusherEmail = gitLabEmail(p.UserEmail)
		for _, commit := range p.Commits {
			if commit.ID == e.After {
				e.Message = commit.Message
			}
		}
	case "Merge Request Hook":
		p, err := decode[gitLabMergeRequest](payload)
		if err != nil {
			return e, err
		}
		mr := p.Attributes
		news := mr.Action == "open" || mr.Action == "reopen" || mr.Action == "update" && (mr.Oldrev != "" || p.Changes.TargetBranch != nil)
		e.setPullRequest(PR{
			Number: mr.IID, Ref: fmt.Sprintf("refs/merge-requests/%d/head", mr.IID),
			BaseBranch: mr.TargetBranch, HeadBranch: mr.SourceBranch, HeadRevision: mr.LastCommit.ID,
			Fork: mr.SourceProjectID == 0 || mr.SourceProjectID != mr.TargetProjectID,
		}, mr.Action, mr.State == "opened", news)
		if e.Ignore == "" && e.After == "" {
			e.Ignore = "the pull request has no commits yet"
		}
		e.Before, e.Message, e.PusherEmail = revision(mr.Oldrev), mr.Title, gitLabEmail(p.User.Email)
	default:
		e.setOther()
	}
	return e, nil
}

// gitLabEmail drops the "[REDACTED]" that stands for an address that is not public.
func gitLabEmail(s string) string {
	if !strings.Contains(s, "@") {
		return ""
	}
	return s
}
