package browser

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

// leaveForProvider returns the address that the provider sends the visitor back to.
func (v *visitor) leaveForProvider(next string) string {
	v.t.Helper()
	start := v.get("/sign-in/start?next=" + url.QueryEscape(next))
	h.Equal(v.t, "the start of a sign-in", start.Status, http.StatusSeeOther)
	resp := h.Must(http.DefaultTransport.RoundTrip(h.Must(http.NewRequestWithContext(v.t.Context(), http.MethodGet, start.Header.Get("Location"), nil))(v.t)))(v.t)
	defer resp.Body.Close()
	return resp.Header.Get("Location")
}

// signOn is a server with a provider.
type signOn struct {
	*h.Server
	provider *h.Provider
	t        *testing.T
}

func startSignOn(t *testing.T) signOn {
	provider := h.StartProvider(t)
	return signOn{Server: h.Start(t, h.Options{Args: provider.Args()}), provider: provider, t: t}
}

func person(name string, more h.Claims) h.Claims {
	claims := h.Claims{"sub": "id-of-" + name, "email": name + "@example.com", "email_verified": true}
	maps.Copy(claims, more)
	return claims
}

func (s signOn) try(token, userInfo h.Claims) (*visitor, h.Answer) {
	s.t.Helper()
	s.provider.Say(token, userInfo)
	v := newVisitor(s.t, s.Server)
	return v, v.get(v.leaveForProvider("/"))
}

var shownUser = regexp.MustCompile(`class="who">(\S+) <span class="tag">(\w+)`)

// user returns the email and the role that a page shows, or "" for somebody who is signed out.
func (v *visitor) user(page string) string {
	if found := shownUser.FindStringSubmatch(v.get(page).Body); found != nil {
		return found[1] + " " + found[2]
	}
	return ""
}

func (s signOn) admits(token, userInfo h.Claims, as string) *visitor {
	s.t.Helper()
	v, answer := s.try(token, userInfo)
	if got := v.user("/"); got != as {
		s.t.Fatalf("%v is signed in as %q, want %q: %s", token, got, as, answer.Body)
	}
	return v
}

func (s signOn) refuses(token, userInfo h.Claims, why string) {
	s.t.Helper()
	v, answer := s.try(token, userInfo)
	h.Equal(s.t, fmt.Sprint("the answer to ", token), answer.Status, http.StatusForbidden)
	h.Contains(s.t, html.UnescapeString(answer.Body), why)
	h.Equal(s.t, "who is signed in", v.user("/"), "")
}

func (s signOn) members() []api.Member {
	return h.Must(s.Workspace.Members(s.t.Context(), api.PageOptions{}))(s.t).Members
}

func TestAProviderIsBelievedOnlyForThisSignIn(t *testing.T) {
	t.Parallel()
	s := startSignOn(t)
	tokenOf(t, s.Server, "a@example.com", api.RoleRunner)
	for why, wrong := range map[string]h.Claims{
		"different provider": {"iss": "https://other.example.com"},
		"expected audience":  {"aud": "other"},
		"another client":     {"aud": []string{"planward", "other"}, "azp": "other"},
		"another sign-in":    {"nonce": "other"},
		"the nonce of":       {"nonce": nil},
		"expired":            {"exp": time.Now().Add(-time.Hour).Unix()},
		"needs a sub":        {"sub": nil, "groups": []string{}},
		"no list of names":   {"groups": 7},
	} {
		s.refuses(person("a", wrong), nil, why)
	}
	s.refuses(person("a", nil), h.Claims{"sub": "other"}, "about somebody else")
	s.admits(person("a", nil), nil, "a@example.com runner")

	s.provider.RotateKey(false)
	s.refuses(person("a", nil), nil, "failed to verify")
	s.provider.RotateKey(true)
	s.admits(person("a", nil), nil, "a@example.com runner")

	v, other := newVisitor(t, s.Server), newVisitor(t, s.Server)
	first, second, foreign := v.leaveForProvider("/tokens?page=1#made"), v.leaveForProvider("https://other.example.com/"), other.leaveForProvider("/")
	h.Contains(t, v.get(foreign).Body, "not begun in this browser")
	h.Contains(t, v.get(strings.Replace(first, "state=", "state=X", 1)).Body, "not begun in this browser")
	state := h.Must(url.Parse(foreign))(t).Query().Get("state")
	h.Contains(t, other.get("/sign-in/callback?error=access_denied&error_description=<b>No&state="+state).Body, "did not sign you in: &lt;b&gt;No")
	h.Equal(t, "who is signed in", v.user("/")+other.user("/"), "")
	h.Equal(t, "where the second tab lands", v.get(second).Header.Get("Location"), "/")
	h.Equal(t, "where the first tab lands", v.get(first).Header.Get("Location"), "/tokens?page=1#made")
	h.Contains(t, v.get(first).Body, "has been used")
}

func TestTokensWorkWhileTheProviderHangs(t *testing.T) {
	t.Parallel()
	s := startSignOn(t)
	tokenOf(t, s.Server, "a@example.com", api.RoleViewer)
	token := s.admits(person("a", nil), nil, "a@example.com viewer").makeToken("")
	s.provider.Hang(true)
	late := s.Node()
	h.Equal(t, "a token on a node that has never reached the provider", h.Must(late.ClientWith(token).User(t.Context()))(t).Email, "a@example.com")
	started := make(chan h.Answer)
	go func() { started <- newVisitor(t, late).get("/sign-in/start") }()
	s.refuses(person("a", nil), nil, "Tokens still work")
	h.Equal(t, "the start of a sign-in", (<-started).Status, http.StatusServiceUnavailable)
	s.provider.Hang(false)
	newVisitor(t, late).leaveForProvider("/")
}

func TestWhomASignInJoins(t *testing.T) {
	t.Parallel()
	s, ctx := startSignOn(t), t.Context()
	tokenOf(t, s.Server, "a@example.com", api.RoleApprover)
	s.refuses(person("stranger", nil), nil, "no member or group here admits you")
	s.refuses(person("a", h.Claims{"email_verified": false}), nil, "does not call your email verified")
	s.refuses(person("a", h.Claims{"email_verified": nil}), h.Claims{"email": "b@example.com", "email_verified": true}, "does not call your email verified")
	s.refuses(person("a", h.Claims{"email": nil}), h.Claims{"email": "a@example.com"}, "does not call your email verified")
	s.refuses(person("operator", h.Claims{"email": "admin@localhost"}), nil, "An operator signs in with a token")
	h.Equal(t, "members after the refusals", len(s.members()), 2)

	s.admits(person("a", h.Claims{"email": "A@Example.com", "email_verified": "true"}), nil, "a@example.com approver")
	s.refuses(person("heir", h.Claims{"email": "a@example.com"}), nil, "no member or group here admits you")
	v := s.admits(person("a", h.Claims{"email": "renamed@example.com"}), nil, "a@example.com approver")

	// An admin's edit of an email leads nobody into another workspace.
	h.Must(s.Client.CreateWorkspace(ctx, api.WorkspaceRequest{Domain: "far"}))(t)
	h.Must(s.Client.Workspace("far").CreateMember(ctx, api.MemberRequest{Email: new("b@example.com"), Role: new(api.RoleAdmin)}))(t)
	h.Must(s.Workspace.UpdateMember(ctx, s.members()[1].ID, api.MemberRequest{Email: new("b@example.com")}))(t)
	h.Equal(t, "the other workspace", v.get("/workspaces/far").Status, http.StatusNotFound)
	s.refuses(person("operator", h.Claims{"email": "admin@localhost"}), nil, "no member or group here admits you")

	h.Must(s.Client.Workspace("far").CreateMember(ctx, api.MemberRequest{Email: new("a@example.com")}))(t)
	v = s.admits(person("a", nil), nil, "b@example.com approver")
	h.Equal(t, "the same sign-in in the other workspace", v.user("/workspaces/far"), "a@example.com viewer")
	far := s.ClientWith(v.makeToken("far"))
	h.Refused(t, h.Err(far.Workspace("default").Get(ctx)), http.StatusNotFound)
	expires := *h.Must(far.UserTokens(ctx, api.PageOptions{}))(t).Tokens[0].ExpiresAt
	h.Equal(t, "the days that the token lasts", time.Until(expires).Round(24*time.Hour), 30*24*time.Hour)
	child := h.Must(far.CreateUserToken(ctx, api.UserTokenRequest{}))(t)
	h.Equal(t, "the end of its own token", *child.ExpiresAt, expires)
	again := newVisitor(t, s.Server)
	again.signIn(child.Token, "/")
	h.Equal(t, "the end of a token of that one's session", *h.Must(s.ClientWith(again.makeToken("")).CreateUserToken(ctx, api.UserTokenRequest{}))(t).ExpiresAt, expires)

	h.Check(t, s.Workspace.DeleteMember(ctx, s.members()[1].ID))
	h.Equal(t, "who is left of the sign-in", v.user("/"), "a@example.com viewer")
}

var shownSecret = regexp.MustCompile(`id="secret">([^<]+)`)

// makeToken makes one that lasts as long as it may.
func (v *visitor) makeToken(workspace string) string {
	return shownSecret.FindStringSubmatch(v.post("/tokens", url.Values{"csrf": v.formToken("/tokens"), "workspace": {workspace}}).Body)[1]
}

func TestTheProviderDecidesWhoIsInItsGroups(t *testing.T) {
	t.Parallel()
	s, ctx := startSignOn(t), t.Context()
	h.Must(s.Workspace.CreateGroup(ctx, api.GroupRequest{Name: new("platform"), SSOGroup: new("acme:platform"), Role: new(api.RoleApprover)}))(t)
	byHand := h.Must(s.Workspace.CreateGroup(ctx, api.GroupRequest{Name: new("readers"), Role: new(api.RoleViewer)}))(t)
	inside := h.Claims{"groups": []string{"acme", "acme:platform"}}
	s.refuses(person("a", h.Claims{"groups": []string{"", "readers", "Acme:Platform"}}), nil, "no member or group here admits you")

	first := s.admits(person("a", inside), nil, "a@example.com approver")
	token := s.ClientWith(first.makeToken(""))
	gate := s.NewProject(t, h.Files{"README": ""}).NewPipeline("- {action: Approve, type: WAIT_FOR_APPLY, required_approvals: 2}").Run(api.StatusWaiting)
	h.Check(t, gate.Via(token).Try(api.OperationApprove))

	s.admits(person("a", nil), nil, "a@example.com guest")
	h.Equal(t, "the earlier session", first.user("/"), "a@example.com guest")
	h.Equal(t, "the token", h.Must(token.User(ctx))(t).Role, api.RoleGuest)
	h.Equal(t, "approvals that still count", len(gate.Step("Approve").Approvals), 0)
	h.Contains(t, first.get("/").Body, "You are a guest here")

	h.Must(s.Workspace.UpdateGroup(ctx, byHand.ID, api.GroupRequest{MemberIDs: &[]int64{s.members()[1].ID}}))(t)
	s.admits(person("a", nil), inside, "a@example.com approver")
	s.admits(person("a", nil), nil, "a@example.com viewer")

	// An email that is only claimed, or is taken, is not the new member's.
	for _, claims := range []h.Claims{{"email_verified": false}, {"sub": "other", "email": "admin@localhost"}} {
		claims["groups"] = "acme:platform"
		v, _ := s.try(person("b", claims), nil)
		h.Contains(t, v.user("/"), "@sso.invalid approver")
	}
}
