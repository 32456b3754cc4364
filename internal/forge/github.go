package forge

import (
	"errors"
	"fmt"
	"net/http"
)

var gitHubAPI = dialect{
	name:     "GitHub",
	accept:   "application/vnd.github+json",
	comments: "/issues/%d/comments",
	comment:  "/issues/comments/%[2]d",
	edit:     http.MethodPatch,
	states:   map[State]string{Pending: "pending", Running: "pending", Success: "success", Failure: "failure", Canceled: "error"},
	rights:   "write access to commit statuses and pull requests",

	maxDescription: 140,
	maxComment:     65_536,
}

type gitHubPush struct {
	Ref, Before, After string
	Pusher             struct{ Email string }
	// For an annotated tag, After is the tag object and this is its commit.
	HeadCommit struct{ ID, Message string } `json:"head_commit"`
}

type gitHubSide struct {
	Ref, SHA string
	Repo     struct{ ID int64 } // null once a fork is deleted
}

type gitHubPullRequest struct {
	Action, Before string
	Number         int
	Changes        struct{ Base *struct{} }
	PullRequest    struct {
		State, Title string
		Head, Base   gitHubSide
	} `json:"pull_request"`
}

func parseGitHub(header http.Header, payload []byte) (Event, error) {
	e := Event{Name: header.Get("X-GitHub-Event"), DeliveryID: header.Get("X-GitHub-Delivery")}
	switch e.Name {
	case "":
		return e, errors.New("it has no X-GitHub-Event header")
	case "ping":
		e.Type, e.Ignore = Ping, "a ping starts nothing"
	case "push":
		p, err := decode[gitHubPush](payload)
		if err != nil {
			return e, err
		}
		e.setPush(p.Ref, p.Before, p.After, p.HeadCommit.ID)
		e.PusherEmail, e.Message = p.Pusher.Email, p.HeadCommit.Message
	case "pull_request":
		p, err := decode[gitHubPullRequest](payload)
		if err != nil {
			return e, err
		}
		head, base := p.PullRequest.Head, p.PullRequest.Base
		// A new base branch counts, since other pipelines may now match.
		news := p.Action == "opened" || p.Action == "reopened" || p.Action == "synchronize" || p.Action == "edited" && p.Changes.Base != nil
		e.setPullRequest(PR{
			Number: p.Number, Ref: fmt.Sprintf("refs/pull/%d/head", p.Number),
			BaseBranch: base.Ref, BaseRevision: base.SHA, HeadBranch: head.Ref, HeadRevision: head.SHA,
			Fork: head.Repo.ID == 0 || head.Repo.ID != base.Repo.ID,
		}, p.Action, p.PullRequest.State == "open", news)
		e.Before, e.Message = revision(p.Before), p.PullRequest.Title
	default:
		e.setOther()
	}
	return e, nil
}
