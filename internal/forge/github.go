package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// GitHub is github.com, GitHub Enterprise Cloud and GitHub Enterprise Server.
const GitHub Kind = "github"

type gitHub struct{}

func (gitHub) facts() facts {
	return facts{
		kind:           GitHub,
		name:           "GitHub",
		apiPath:        "/api/v3",
		accept:         "application/vnd.github+json",
		rights:         "write access to commit statuses and pull requests",
		states:         map[State]string{Pending: "pending", Running: "pending", Success: "success", Failure: "failure", Canceled: "error"},
		editMethod:     http.MethodPatch,
		pageSize:       100,
		pageSizeKey:    "per_page",
		maxDescription: 140,
		maxComment:     65_536,
	}
}

func (gitHub) recognisesHost(host string) bool {
	return strings.Contains(host, "github") || strings.HasSuffix(host, ".ghe.com")
}

func (g gitHub) endpoints(at location) (api, repo string) {
	switch u, apiPath := at.forge, g.facts().apiPath; {
	case u.Host == "github.com" || strings.HasSuffix(u.Host, ".github.com"):
		api = "https://api.github.com"
	case strings.HasSuffix(u.Host, ".ghe.com"):
		api = "https://api." + strings.TrimPrefix(u.Host, "api.")
	case strings.HasSuffix(u.Path, apiPath):
		api = u.Scheme + "://" + u.Host + u.Path
	default:
		api = u.Scheme + "://" + u.Host + apiPath
	}
	return api, "/repos/" + url.PathEscape(at.owner) + "/" + url.PathEscape(at.name)
}

func (gitHub) verify(header http.Header, body []byte, secret string) error {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return compareHeader(header, "X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
}

// gitHubOrigin is in every event of a repository.
type gitHubOrigin struct {
	Sender     struct{ Login string }
	Repository struct {
		HTMLURL string `json:"html_url"`
	}
}

type gitHubPush struct {
	gitHubOrigin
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
	gitHubOrigin
	Action, Before string
	Number         int
	Changes        struct{ Base *struct{} }
	PullRequest    struct {
		State, Title string
		Head, Base   gitHubSide
		User         struct{ Login string }
		Merged       bool
		// Before the merge, this is a trial one.
		MergeCommitSHA string `json:"merge_commit_sha"`
	} `json:"pull_request"`
}

func (gitHub) parse(header http.Header, payload []byte) (Event, error) {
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
		e.PusherEmail, e.PusherLogin, e.Message = p.Pusher.Email, login(p.Repository.HTMLURL, p.Sender.Login), p.HeadCommit.Message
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
			Fork: head.Repo.ID == 0 || head.Repo.ID != base.Repo.ID, AuthorLogin: login(p.Repository.HTMLURL, p.PullRequest.User.Login),
		}, p.Action, p.PullRequest.State == "open", news)
		e.Before, e.Message = revision(p.Before), p.PullRequest.Title
		if p.PullRequest.Merged {
			e.PR.MergeRevision = p.PullRequest.MergeCommitSHA
		}
	default:
		e.setOther()
	}
	return e, nil
}

func (g gitHub) statusRequest(revision string, s Status) (path string, fields map[string]string) {
	return "/statuses/" + revision, commonStatusFields(g, s)
}

// refusesTransition is never true, since GitHub takes statuses in any order.
func (gitHub) refusesTransition(int, string) bool { return false }

func (gitHub) commentsPath(pr int) string { return fmt.Sprintf("/issues/%d/comments", pr) }

func (gitHub) commentPath(_ int, id int64) string { return fmt.Sprintf("/issues/comments/%d", id) }

type gitHubComment struct {
	ID       int64
	Body     string
	User     account
	IssueURL string `json:"issue_url"`
}

func (gitHub) parseComment(payload []byte, pr int) (comment, error) {
	m, err := decode[gitHubComment](payload)
	// GitHub finds a comment by its id alone, on any pull request.
	if !strings.HasSuffix(m.IssueURL, fmt.Sprintf("/issues/%d", pr)) {
		m.User = account{}
	}
	return comment{id: m.ID, body: m.Body, author: m.User}, err
}

// escapeComment changes nothing, since GitHub has no commands in comments.
func (gitHub) escapeComment(body string) string { return body }
