package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// GitLab is gitlab.com and self-managed GitLab.
const GitLab Kind = "gitlab"

type gitLab struct{}

func (gitLab) facts() facts {
	return facts{
		kind:           GitLab,
		name:           "GitLab",
		apiPath:        "/api/v4",
		accept:         "application/json",
		rights:         "the api scope and the Developer role, or Maintainer for a protected branch",
		states:         map[State]string{Pending: "pending", Running: "running", Success: "success", Failure: "failed", Canceled: "canceled"},
		editMethod:     http.MethodPut,
		pageSize:       100,
		pageSizeKey:    "per_page",
		maxDescription: 255,
		maxComment:     1_000_000,
	}
}

func (gitLab) recognisesHost(host string) bool { return strings.Contains(host, "gitlab") }

func (g gitLab) endpoints(at location) (api, repo string) {
	host, path, apiPath := at.forge.Host, at.path, g.facts().apiPath
	// GitLab can be installed under a path, which web URLs have before the project's own.
	root := strings.TrimSuffix(at.forge.Path, apiPath)
	if strings.TrimSuffix(root, ".git") == "/"+path { // The project's page was given.
		root = ""
	}
	if at.local {
		path = at.owner + "/" + at.name
	} else if at.overHTTP {
		path = strings.TrimPrefix("/"+path, root+"/")
	}
	if host == "altssh.gitlab.com" {
		host = "gitlab.com"
	}
	return at.forge.Scheme + "://" + host + root + apiPath, "/projects/" + url.PathEscape(strings.TrimPrefix(path, "/"))
}

// verify takes as the secret the webhook's secret token, or its whsec_ signing token.
func (gitLab) verify(header http.Header, body []byte, secret string) error {
	if !strings.HasPrefix(secret, "whsec_") || header.Get(standardwebhooks.HeaderWebhookSignature) == "" {
		return compareHeader(header, "X-Gitlab-Token", secret)
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil || signer.Verify(body, header) != nil {
		return errors.New("its signature does not fit the project's webhook_secret, or is over five minutes old: check the signing token and the clocks")
	}
	return nil
}

type gitLabCommit struct{ ID, Message string }

type gitLabProject struct {
	WebURL string `json:"web_url"`
}

type gitLabPush struct {
	Project            gitLabProject
	Ref, Before, After string
	// For an annotated tag, After is the tag object and this is its commit.
	CheckoutSHA string `json:"checkout_sha"`
	UserEmail   string `json:"user_email"`
	UserName    string `json:"user_username"`
	Commits     []gitLabCommit
}

type gitLabMergeRequest struct {
	Project gitLabProject
	// User caused the event. The author is given only by their id.
	User struct {
		ID              int64
		Email, Username string
	}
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
		AuthorID        int64        `json:"author_id"`
		MergeCommitSHA  string       `json:"merge_commit_sha"`
		SquashCommitSHA string       `json:"squash_commit_sha"`
	} `json:"object_attributes"`
}

func (gitLab) parse(header http.Header, payload []byte) (Event, error) {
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
		e.PusherEmail, e.PusherLogin = gitLabEmail(p.UserEmail), login(p.Project.WebURL, p.UserName)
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
		if p.User.ID == mr.AuthorID {
			e.PR.AuthorLogin = login(p.Project.WebURL, p.User.Username)
		}
		if mr.State == "merged" { // A fast-forward makes no commit of its own.
			e.PR.MergeRevision = cmp.Or(mr.MergeCommitSHA, mr.SquashCommitSHA, mr.LastCommit.ID)
		}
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

// gitLabMaxURL is the longest link that GitLab takes in a status. A status with a longer one goes without it.
const gitLabMaxURL = 255

func (g gitLab) statusRequest(revision string, s Status) (path string, fields map[string]string) {
	if len(s.URL) > gitLabMaxURL {
		s.URL = ""
	}
	fields = commonStatusFields(g, s)
	if s.Branch != "" {
		fields["ref"] = s.Branch
	}
	return "/statuses/" + revision, fields
}

// refusesTransition goes by GitLab's words, since its answer has no code for this.
func (gitLab) refusesTransition(statusCode int, answer string) bool {
	return statusCode == http.StatusBadRequest && strings.Contains(answer, "Cannot transition status")
}

func (gitLab) commentsPath(pr int) string { return fmt.Sprintf("/merge_requests/%d/notes", pr) }

func (g gitLab) commentPath(pr int, id int64) string {
	return fmt.Sprintf("%s/%d", g.commentsPath(pr), id)
}

type gitLabNote struct {
	ID     int64
	Body   string
	Author account
}

// parseComment need not check the merge request, since a note's path names it.
func (gitLab) parseComment(payload []byte, _ int) (comment, error) {
	note, err := decode[gitLabNote](payload)
	return comment{id: note.ID, body: note.Body, author: note.Author}, err
}

// quickAction matches a line that GitLab would run as a command of the token's user, such as /merge.
var quickAction = regexp.MustCompile(`(?m)^\r*/`)

func (gitLab) escapeComment(body string) string { return quickAction.ReplaceAllString(body, " /") }
