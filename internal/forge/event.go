package forge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/planward/planward/internal/git"
	"github.com/planward/planward/internal/text"
)

// MaxDeliveryBytes is the largest payload that any forge sends: GitHub's limit.
const MaxDeliveryBytes = 25 << 20

// EventType is what a delivery is about.
type EventType string

// The event types. A tag is a Push to refs/tags/.
const (
	Ping        EventType = "PING"
	Push        EventType = "PUSH"
	PullRequest EventType = "PULL_REQUEST"
	Other       EventType = "OTHER"
)

// Event is one delivery. Its text is valid UTF-8 without NUL.
type Event struct {
	Type EventType
	// Name is the forge's own word, such as "push" or "Merge Request Hook".
	Name       string
	DeliveryID string
	// Ref is the full ref to fetch, and After its commit, also for a pull request and an annotated tag.
	// Before is empty where the ref is new.
	Ref, Before, After string
	Deleted            bool
	// PusherEmail is empty where the forge keeps it private.
	PusherEmail string
	// PusherLogin is their name with the forge's host, as in github.com/name.
	PusherLogin string
	// Message is the commit's message, or the pull request's title.
	Message string
	PR      *PR
	// Ignore says why the event starts nothing. It is empty if the event may start a run.
	Ignore string
}

// PR is a pull request, or GitLab's merge request.
type PR struct {
	Number                 int
	BaseBranch, HeadBranch string
	// BaseRevision is empty on GitLab, whose events lack it: compare with BaseBranch.
	BaseRevision, HeadRevision string
	// Ref is where the base repository keeps the head commit.
	Ref          string
	Fork, Closed bool
	// AuthorLogin is empty where the event does not name the author, and MergeRevision until it is merged.
	AuthorLogin, MergeRevision string
}

// maxLoginBytes is above any forge's host and name together.
const maxLoginBytes = 512

// login joins a user's name to the host of a page of their forge. It is empty if either is missing.
func login(pageURL, name string) string {
	u, err := url.Parse(pageURL)
	if err != nil || u.Host == "" || name == "" || len(u.Host)+len(name) >= maxLoginBytes {
		return ""
	}
	return strings.ToLower(u.Host + "/" + name)
}

// Parse reads a delivery that has passed Verify. The body is JSON, or a form with the JSON in "payload".
func Parse(kind Kind, header http.Header, body []byte) (Event, error) {
	f, err := lookUp(kind)
	if err != nil {
		return Event{}, fmt.Errorf("the delivery cannot be read: %w", err)
	}
	var e Event
	payload, err := unwrap(body)
	if err == nil {
		e, err = f.parse(header, payload)
	}
	if err == nil && e.Ignore == "" {
		err = e.check()
	}
	if err != nil {
		return Event{}, fmt.Errorf("the delivery cannot be read: %w", err)
	}
	e.Name, e.DeliveryID = fmt.Sprintf("%.100s", e.Name), fmt.Sprintf("%.100s", e.DeliveryID)
	texts := []*string{&e.Name, &e.DeliveryID, &e.Ref, &e.Before, &e.After, &e.PusherEmail, &e.PusherLogin, &e.Message, &e.Ignore}
	if pr := e.PR; pr != nil {
		texts = append(texts, &pr.BaseBranch, &pr.HeadBranch, &pr.BaseRevision, &pr.HeadRevision, &pr.AuthorLogin)
		if !fullCommit.MatchString(pr.MergeRevision) {
			pr.MergeRevision = ""
		}
	}
	for _, s := range texts {
		*s = strings.ToValidUTF8(strings.ReplaceAll(*s, "\x00", ""), "\ufffd")
	}
	return e, nil
}

// unwrap goes by the body and not by Content-Type, which curl and proxies often get wrong.
func unwrap(body []byte) ([]byte, error) {
	body = bytes.TrimSpace(text.Decode(body))
	if bytes.HasPrefix(body, []byte("{")) {
		return body, nil
	}
	form, err := url.ParseQuery(string(body))
	if err != nil || form.Get("payload") == "" {
		return nil, errors.New("it is neither JSON nor a form with a payload field: set the webhook's content type to application/json")
	}
	return []byte(form.Get("payload")), nil
}

func decode[T any](payload []byte) (T, error) {
	var v T
	if err := json.Unmarshal(payload, &v); err != nil {
		return v, fmt.Errorf("its JSON is not what the forge sends: %w", err)
	}
	return v, nil
}

var fullCommit = regexp.MustCompile(`^[0-9a-f]{40}$`)

// check makes sure that what goes on to git is what it claims to be.
func (e Event) check() error {
	commits := []string{e.After, cmp.Or(e.Before, e.After)}
	refs := []string{e.Ref}
	if pr := e.PR; pr != nil {
		if pr.Number <= 0 {
			return errors.New("the pull request has no number")
		}
		commits = append(commits, cmp.Or(pr.BaseRevision, e.After))
		refs = append(refs, "refs/heads/"+pr.BaseBranch, "refs/heads/"+pr.HeadBranch)
	}
	for _, id := range commits {
		if !fullCommit.MatchString(id) {
			return fmt.Errorf("%.100q is not a full commit id", id)
		}
	}
	for _, ref := range refs {
		if err := git.CheckRef(ref); err != nil {
			return err
		}
	}
	return nil
}

// revision reads the forges' forty zeros as no commit.
func revision(id string) string {
	if strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}

func (e *Event) setOther() {
	e.Type, e.Ignore = Other, fmt.Sprintf("%.100q events start nothing", e.Name)
}

// setPush takes after as the ref has it, and commit as what that points to.
func (e *Event) setPush(ref, before, after, commit string) {
	e.Type, e.Ref, e.Before, e.After = Push, ref, revision(before), revision(cmp.Or(commit, after))
	e.Deleted = after != "" && revision(after) == ""
	isTag := strings.HasPrefix(ref, "refs/tags/")
	switch {
	case !isTag && !strings.HasPrefix(ref, "refs/heads/"):
		e.Ignore = fmt.Sprintf("%.100q is neither a branch nor a tag", ref)
	case e.Deleted && isTag:
		e.Ignore = "the tag was deleted"
	case e.Deleted:
		e.Ignore = "the branch was deleted"
	}
}

// setPullRequest takes the forge's action, and whether that brought something new to plan.
func (e *Event) setPullRequest(pr PR, action string, open, news bool) {
	e.Type, e.PR, e.Ref, e.After = PullRequest, &pr, pr.Ref, pr.HeadRevision
	pr.Closed = !open
	switch {
	case pr.Fork:
		e.Ignore = "the pull request comes from a fork"
	case !open:
		e.Ignore = "the pull request is closed"
	case !news:
		e.Ignore = fmt.Sprintf("the pull request's code did not change (action %.40q)", action)
	}
}
