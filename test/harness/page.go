package harness

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"
)

var formToken = regexp.MustCompile(`name="csrf" value="([^"]+)"`)

// Page returns the HTML of a page of the run view, as the admin sees it after signing in. The target is a path or a URL.
func (s *Server) Page(t testing.TB, target string) string {
	t.Helper()
	return s.Browser(t)(target)
}

// Browser returns a Page that signs in only once.
func (s *Server) Browser(t testing.TB) func(target string) string { return s.BrowserOf(t, AdminToken) }

// BrowserOf is Browser for the member with that token.
func (s *Server) BrowserOf(t testing.TB, token string) func(target string) string {
	client := &http.Client{Jar: Must(cookiejar.New(nil))(t), Timeout: Patience}
	read := func(resp *http.Response, err error) string {
		t.Helper()
		Check(t, err)
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			t.Fatalf("%s answered %s", resp.Request.URL, resp.Status)
		}
		return string(Must(io.ReadAll(resp.Body))(t))
	}
	signedIn := false
	return func(target string) string {
		t.Helper()
		path := Must(url.Parse(target))(t).RequestURI()
		if signedIn {
			return read(client.Get(s.URL + path))
		}
		signedIn = true
		csrf := formToken.FindStringSubmatch(read(client.Get(s.URL + "/sign-in")))[1:]
		return read(client.PostForm(s.URL+"/sign-in", url.Values{"csrf": csrf, "token": {token}, "next": {path}}))
	}
}
