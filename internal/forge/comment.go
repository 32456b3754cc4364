package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

const (
	// markerRoom is the part of a comment that is kept for the marker's line.
	markerRoom = 256
	pageSize   = 100
	maxPages   = 50
)

type account struct{ ID int64 }

type comment struct {
	ID       int64
	Body     string
	User     account // GitHub
	IssueURL string  `json:"issue_url"`
	Author   account // GitLab
}

// CommentLimit is the length of the longest body that UpsertComment takes whole.
// It counts characters, so a body of as many bytes always fits.
func (c *Client) CommentLimit() int { return c.maxComment - markerRoom }

// UpsertComment keeps one comment per marker on a pull request, and returns its id. The marker
// becomes a hidden first line. A knownID from an earlier call saves a search; 0 or a stale one is fine.
// Only a comment that the token's own user wrote is ever edited.
//
// Two calls at once for one marker can each create a comment, so the caller takes turns.
func (c *Client) UpsertComment(ctx context.Context, pr int, marker string, knownID int64, body string) (id int64, err error) {
	head := markerLine(marker)
	if len(head)+2 > markerRoom {
		return 0, refuse("the comment's marker is too long")
	}
	body = strings.TrimLeft(strings.TrimPrefix(body, head), "\n")
	if c.kind == GitLab {
		body = quickAction.ReplaceAllString(body, " /")
	}
	if runes := []rune(body); len(runes) > c.CommentLimit() {
		body = string(runes[:c.CommentLimit()-1]) + "…"
	}
	fields := map[string]string{"body": head + "\n\n" + body}

	if id, err = c.findComment(ctx, pr, head, knownID); err != nil {
		return 0, err
	}
	if id != 0 {
		_, err := call[comment](ctx, c, c.edit, c.repo+fmt.Sprintf(c.comment, pr, id), fields)
		if err == nil {
			return id, nil
		}
		if !answered(err, http.StatusNotFound) {
			return 0, err
		}
	}
	created, err := call[comment](ctx, c, http.MethodPost, c.repo+fmt.Sprintf(c.comments, pr), fields)
	return created.ID, err
}

// markerLine takes a marker that is plain or already an HTML comment.
func markerLine(marker string) string {
	marker = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(marker), "<!--"), "-->")
	return "<!-- " + strings.ReplaceAll(strings.Join(strings.Fields(marker), " "), ">", "&gt;") + " -->"
}

// findComment returns 0 if there is none. Anyone can copy the marker, so the author counts too.
func (c *Client) findComment(ctx context.Context, pr int, head string, knownID int64) (int64, error) {
	me, err := call[account](ctx, c, http.MethodGet, "/user", nil)
	if err != nil {
		return 0, err
	}
	ours := func(m comment) bool {
		author := m.Author
		if c.kind == GitHub {
			// GitHub finds a comment by its id alone, on any pull request.
			if !strings.HasSuffix(m.IssueURL, fmt.Sprintf("/issues/%d", pr)) {
				return false
			}
			author = m.User
		}
		return me.ID != 0 && author == me && strings.HasPrefix(m.Body, head)
	}
	if knownID != 0 {
		known, err := call[comment](ctx, c, http.MethodGet, c.repo+fmt.Sprintf(c.comment, pr, knownID), nil)
		if err == nil && ours(known) {
			return knownID, nil
		}
		if err != nil && !answered(err, http.StatusNotFound) {
			return 0, err
		}
	}
	for page := 1; page <= maxPages; page++ {
		path := c.repo + fmt.Sprintf(c.comments, pr) + fmt.Sprintf("?per_page=%d&page=%d", pageSize, page)
		comments, err := call[[]comment](ctx, c, http.MethodGet, path, nil)
		if err != nil {
			return 0, err
		}
		for _, m := range comments {
			if ours(m) {
				return m.ID, nil
			}
		}
		if len(comments) < pageSize {
			break
		}
	}
	return 0, nil
}
