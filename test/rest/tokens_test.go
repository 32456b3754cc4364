package rest

import (
	"fmt"
	"testing"
	"time"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func testOwnTokens(t *testing.T, s *h.Server) {
	ctx, w := t.Context(), newWorkspace(t, s, "own")
	member, _ := newMember(t, w, "a", api.RoleGuest)
	parent := h.Must(w.CreateToken(ctx, member.ID, api.TokenRequest{ExpiresAt: new(time.Now().Add(time.Hour))}))(t)
	client := s.ClientWith(parent.Token)
	until := func(d time.Duration) api.UserTokenRequest {
		return api.UserTokenRequest{TokenRequest: api.TokenRequest{ExpiresAt: new(time.Now().Add(d).Truncate(time.Second).UTC())}}
	}
	child := h.Must(client.CreateUserToken(ctx, until(48*time.Hour)))(t)
	h.Equal(t, "the end of a token that asks for longer", child.ExpiresAt, parent.ExpiresAt)
	soon := until(time.Minute)
	grandchild := h.Must(s.ClientWith(child.Token).CreateUserToken(ctx, soon))(t)
	h.Equal(t, "the end of one that asks for less", grandchild.ExpiresAt, soon.ExpiresAt)
	h.Refused(t, h.Err(client.CreateUserToken(ctx, until(-time.Minute))), 400, "in the past")
	h.Refused(t, h.Err(client.CreateUserToken(ctx, api.UserTokenRequest{Workspace: "default"})), 404)
	read := decode[api.Token](t, s.Do(child.Token, "GET", child.URL, ""))
	h.Equal(t, "what a token reads of itself", fmt.Sprint(read.Current, read.Workspace, read.Token), "trueown")

	for range 96 {
		h.Must(client.CreateUserToken(ctx, api.UserTokenRequest{}))(t)
	}
	h.Refused(t, h.Err(client.CreateUserToken(ctx, api.UserTokenRequest{})), 409, "revoke one")
	h.Check(t, client.DeleteUserToken(ctx, parent.ID))
	h.Refused(t, h.Err(s.ClientWith(grandchild.Token).User(ctx)), 401)

	ofOperator := s.ClientWith(h.Must(s.Client.CreateUserToken(ctx, api.UserTokenRequest{Workspace: "own"}))(t).Token)
	h.Must(ofOperator.Workspace("own").Audit(ctx, api.PageOptions{}))(t)
	h.Refused(t, h.Err(ofOperator.Workspace("default").Get(ctx)), 404)
	h.Refused(t, h.Err(ofOperator.CreateWorkspace(ctx, api.WorkspaceRequest{Domain: "more"})), 403)
}

func TestAnEditedEmailTakesAnOperatorNowhere(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), h.Start(t, h.Options{})
	boss, _ := newMember(t, newWorkspace(t, s, "far"), "boss", api.RoleAdmin)
	made := h.Spawn(t, s.Command("admin-token", "--email", "second@example.com"))
	second := s.ClientWith(made.AwaitOutput(`(pw_\w+)\s`)[1])
	h.Must(second.Workspace("default").UpdateMember(ctx, h.Must(second.User(ctx))(t).ID, api.MemberRequest{Email: &boss.Email}))(t)
	h.Refused(t, h.Err(second.Workspace("far").Get(ctx)), 404)

	h.Must(s.Workspace.UpdateMember(ctx, h.Must(s.Client.User(ctx))(t).ID, api.MemberRequest{Email: new("first@example.com")}))(t)
	h.Must(s.Client.Workspace("far").Get(ctx))(t)
}

func TestOnlyATrustedProxySaysWhoItsClientIs(t *testing.T) {
	t.Parallel()
	for proxies, want := range map[string]int{"127.0.0.1,10.0.0.0/8": 401, "10.0.0.0/8": 429} {
		s := h.Start(t, h.Options{Args: []string{"--trusted-proxies", proxies}})
		from := func(hops string) int { return s.Do("wrong", "GET", "/api/user", "", "X-Forwarded-For", hops).Status }
		tries := 0
		h.Eventually(t, "a client who makes up addresses is held back", func() bool {
			tries++
			return from(fmt.Sprintf("198.51.100.%d, 192.0.2.1:%d, 10.0.0.1", tries%256, tries)) == 429
		})
		h.Equal(t, "another client behind "+proxies, from("192.0.2.2, 10.0.0.1"), want)
	}
}
