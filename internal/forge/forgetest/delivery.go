package forgetest

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/planward/planward/internal/forge"
)

const zeros = "0000000000000000000000000000000000000000"

// Webhook builds the deliveries of one webhook. Each has a new delivery id.
type Webhook struct {
	Kind   forge.Kind
	Secret string
	// Form sends the JSON as the form field "payload".
	Form bool
}

// Delivery is a signed request.
type Delivery struct {
	Header http.Header
	Body   []byte
}

// Request addresses the delivery to a hook's URL.
func (d Delivery) Request(t testing.TB, hookURL string) *http.Request {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, hookURL, bytes.NewReader(d.Body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = d.Header.Clone()
	return req
}

// Raw signs any payload as the event of this name.
func (w Webhook) Raw(event string, payload []byte) Delivery {
	d := Delivery{Header: http.Header{"Content-Type": {"application/json"}}, Body: payload}
	if w.Form {
		d.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		d.Body = []byte(url.Values{"payload": {string(payload)}}.Encode())
	}
	d.Header.Set(pick(w.Kind, "X-GitHub-Event", "X-Gitlab-Event"), event)
	d.Header.Set(pick(w.Kind, "X-GitHub-Delivery", "Idempotency-Key"), rand.Text())
	if w.Kind == forge.GitLab {
		d.Header.Set("X-Gitlab-Token", w.Secret)
		return d
	}
	mac := hmac.New(sha256.New, []byte(w.Secret))
	mac.Write(d.Body)
	d.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	return d
}

func (w Webhook) deliver(event string, payload object) Delivery {
	body, err := json.Marshal(payload)
	if err != nil {
		panic(err) // Payloads are built in this file, from strings and numbers.
	}
	return w.Raw(event, body)
}

// Ping is what GitHub sends to a new webhook. GitLab has none.
func (w Webhook) Ping() Delivery { return w.deliver("ping", object{"hook_id": 1}) }

// Push is a push to a branch or tag. An empty Before makes the ref new, and an empty After deletes it.
type Push struct {
	Ref, Before, After string
	// TagObject is the id of an annotated tag, whose commit is After.
	TagObject            string
	Message, PusherEmail string
	// Pusher is a user's name at Host.
	Pusher string
}

// Host is where the events say that the forge is.
const Host = "forge.example.com"

const repositoryPage = "https://" + Host + "/acme/infra"

// Push builds a push event, or a tag event for a ref under refs/tags/.
func (w Webhook) Push(p Push) Delivery {
	payload := object{"ref": p.Ref, "before": cmp.Or(p.Before, zeros), "after": cmp.Or(p.TagObject, p.After, zeros), "commits": []object{}}
	var commit object
	var id *string
	if p.After != "" {
		commit, id = object{"id": p.After, "message": p.Message}, &p.After
		payload["commits"] = []object{commit}
	}
	if w.Kind == forge.GitHub {
		payload["created"], payload["deleted"] = p.Before == "", p.After == ""
		payload["head_commit"], payload["pusher"] = commit, object{"name": "developer", "email": p.PusherEmail}
		payload["sender"], payload["repository"] = object{"login": p.Pusher}, object{"html_url": repositoryPage}
		return w.deliver("push", payload)
	}
	payload["user_username"], payload["project"] = p.Pusher, object{"web_url": repositoryPage}
	payload["checkout_sha"], payload["user_email"] = id, cmp.Or(p.PusherEmail, "[REDACTED]")
	if strings.HasPrefix(p.Ref, "refs/tags/") {
		payload["object_kind"] = "tag_push"
		return w.deliver("Tag Push Hook", payload)
	}
	payload["object_kind"] = "push"
	return w.deliver("Push Hook", payload)
}

// Action is what happened to a pull request.
type Action int

// The actions.
const (
	Opened Action = iota
	Pushed
	Reopened
	Retargeted
	Retitled
	Labeled
	Closed
	Merged
)

// PullRequest is an event of a pull request.
type PullRequest struct {
	Action                     Action
	Number                     int
	Title                      string
	BaseBranch, HeadBranch     string
	BaseRevision, HeadRevision string
	// Before is the head before a push.
	Before string
	Fork   bool
	// Author is a user's name at Host. Somebody else merges, as MergeRevision.
	Author, MergeRevision string
}

// Ref is where the forge keeps the head of a pull request. A test sets it in its repository.
func (w Webhook) Ref(number int) string {
	return pick(w.Kind, "refs/pull/", "refs/merge-requests/") + strconv.Itoa(number) + "/head"
}

// PullRequest builds a pull request or merge request event.
func (w Webhook) PullRequest(p PullRequest) Delivery {
	const baseRepo = 100
	headRepo := baseRepo
	if p.Fork {
		headRepo++
	}
	if w.Kind == forge.GitHub {
		payload := object{
			"action": [...]string{"opened", "synchronize", "reopened", "edited", "edited", "labeled", "closed", "closed"}[p.Action],
			"number": p.Number, "repository": object{"html_url": repositoryPage},
			"pull_request": object{
				"user": object{"login": p.Author}, "merge_commit_sha": p.MergeRevision,
				"number": p.Number, "title": p.Title, "merged": p.Action == Merged,
				"state": cmp.Or(map[Action]string{Closed: "closed", Merged: "closed"}[p.Action], "open"),
				"base":  object{"ref": p.BaseBranch, "sha": p.BaseRevision, "repo": object{"id": baseRepo}},
				"head":  object{"ref": p.HeadBranch, "sha": p.HeadRevision, "repo": object{"id": headRepo}},
			},
		}
		switch p.Action {
		case Pushed:
			payload["before"], payload["after"] = cmp.Or(p.Before, zeros), p.HeadRevision
		case Retargeted:
			payload["changes"] = object{"base": object{"ref": object{"from": "former"}}}
		case Retitled:
			payload["changes"] = object{"title": object{"from": "former"}}
		}
		return w.deliver("pull_request", payload)
	}
	attributes := object{
		"action": [...]string{"open", "update", "reopen", "update", "update", "update", "close", "merge"}[p.Action],
		"state":  cmp.Or(map[Action]string{Closed: "closed", Merged: "merged"}[p.Action], "opened"),
		"id":     p.Number + 1000, "iid": p.Number, "title": p.Title, "last_commit": object{"id": p.HeadRevision},
		"source_branch": p.HeadBranch, "source_project_id": headRepo, "target_branch": p.BaseBranch, "target_project_id": baseRepo,
		"author_id": 1, "merge_commit_sha": p.MergeRevision,
	}
	changes, user := object{}, object{"id": 1, "username": p.Author, "email": "[REDACTED]"}
	switch p.Action {
	case Merged:
		user["id"], user["username"] = 2, "maintainer"
	case Pushed:
		attributes["oldrev"] = cmp.Or(p.Before, zeros)
	case Retargeted:
		changes["target_branch"] = object{"previous": "former", "current": p.BaseBranch}
	case Retitled:
		changes["title"] = object{"previous": "former", "current": p.Title}
	case Labeled:
		changes["labels"] = object{"previous": []object{}, "current": []object{{"title": "infrastructure"}}}
	}
	return w.deliver("Merge Request Hook", object{
		"object_kind": "merge_request", "user": user, "project": object{"web_url": repositoryPage}, "object_attributes": attributes, "changes": changes,
	})
}
