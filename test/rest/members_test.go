package rest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func testMembers(t *testing.T, s *h.Server) {
	ctx, w := t.Context(), newWorkspace(t, s, "members")
	first := h.Must(w.Members(ctx, api.PageOptions{}))(t).Members[0]
	h.Refused(t, w.DeleteMember(ctx, first.ID), 409, "last admin")
	h.Refused(t, h.Err(w.UpdateMember(ctx, first.ID, api.MemberRequest{Role: new(api.RoleApprover)})), 409, "last admin")
	h.Refused(t, h.Err(w.CreateMember(ctx, api.MemberRequest{Email: new("no address")})), 400, "email")
	h.Refused(t, h.Err(w.CreateMember(ctx, api.MemberRequest{Email: new("a@example.com"), Role: new(api.Role("OWNER"))})), 400, "VIEWER")

	second, token := newMember(t, w, " Second", "viewer")
	h.Equal(t, "as stored", second.Email+" "+string(second.Role), "second@example.com VIEWER")
	h.Refused(t, h.Err(w.CreateMember(ctx, api.MemberRequest{Email: new("SECOND@example.com")})), 409, "already")
	theirs := s.ClientWith(token.Token).Workspace("members")
	h.Refused(t, h.Err(theirs.Audit(ctx, api.PageOptions{})), 403, "ADMIN")
	h.Must(w.UpdateMember(ctx, second.ID, api.MemberRequest{Role: new(api.RoleAdmin)}))(t)
	h.Must(theirs.Audit(ctx, api.PageOptions{}))(t)

	// Two admins who step down at the same moment leave one.
	var both sync.WaitGroup
	var errs [2]error
	both.Go(func() { errs[0] = h.Err(w.UpdateMember(ctx, first.ID, api.MemberRequest{Role: new(api.RoleViewer)})) })
	both.Go(func() {
		errs[1] = h.Err(theirs.UpdateMember(ctx, second.ID, api.MemberRequest{Role: new(api.RoleViewer)}))
	})
	both.Wait()
	if (errs[0] == nil) == (errs[1] == nil) {
		t.Errorf("got %v, want exactly one refusal", errs)
	}
}

func testTokens(t *testing.T, s *h.Server) {
	ctx, other := t.Context(), s.Node("--workers", "0")
	member, client := s.NewMember(api.RoleViewer)
	h.Refused(t, h.Err(s.Workspace.CreateToken(ctx, member.ID, api.TokenRequest{ExpiresAt: new(time.Now().Add(-time.Minute))})), 400, "past")
	h.Contains(t, do(t, s, 400, "POST", member.URL+"/tokens", `{"expires_at": "9999-12-31T23:59:59-23:00"}`).Body, "9999")
	ends := func(on *h.Server, token, why string) {
		h.Eventually(t, "the token is refused", func() bool { return on.Do(token, "GET", "/api/user", "").Status == 401 })
		h.Refused(t, h.Err(on.ClientWith(token).User(ctx)), 401, why)
	}
	expiry := time.Now().Add(3 * time.Second).In(time.FixedZone("", 3600))
	brief := h.Must(s.Workspace.CreateToken(ctx, member.ID, api.TokenRequest{ExpiresAt: &expiry}))(t)
	h.Equal(t, "the zone", brief.ExpiresAt.Location().String(), "UTC")
	ends(s, brief.Token, "expired")
	h.Equal(t, "refused early", time.Now().Before(*brief.ExpiresAt), false)

	token := h.Must(s.Workspace.CreateToken(ctx, member.ID, api.TokenRequest{Name: "second"}))(t)
	h.Lacks(t, do(t, s, 200, "GET", member.URL+"/tokens", "").Body+do(t, s, 200, "GET", token.URL, "").Body+s.Output(), token.Token)
	h.Refused(t, h.Err(client.Workspace("default").CreateToken(ctx, member.ID, api.TokenRequest{})), 403)
	for _, node := range []*h.Server{s, other} {
		h.Must(node.ClientWith(token.Token).User(ctx))(t)
	}
	h.Check(t, client.Workspace("default").DeleteToken(ctx, member.ID, token.ID))
	h.Refused(t, h.Err(s.ClientWith(token.Token).User(ctx)), 401, "revoked")
	ends(other, token.Token, "revoked")

	h.Must(other.ClientWith(client.Token).User(ctx))(t)
	h.Check(t, s.Workspace.DeleteMember(ctx, member.ID))
	ends(other, client.Token, "revoked")
	other.Stop()
}

func testAudit(t *testing.T, s *h.Server) {
	ctx, w := t.Context(), newWorkspace(t, s, "audit")
	member, token := newMember(t, w, "admin", api.RoleAdmin)
	theirs := s.ClientWith(token.Token).Workspace("audit")
	v := h.Must(theirs.CreateVariable(ctx, api.VariableRequest{Key: new("K"), Value: new("hunter2"), Encrypted: new(true)}))(t)
	h.Refused(t, h.Err(theirs.CreateVariable(ctx, api.VariableRequest{Key: new("K")})), 409)
	h.Check(t, theirs.DeleteVariable(ctx, v.ID))
	h.Check(t, w.DeleteMember(ctx, member.ID))

	var got []string
	for _, e := range slices.Backward(h.Must(w.Audit(ctx, api.PageOptions{}))(t).Entries) {
		got = append(got, e.Actor.Email+" "+e.Action)
	}
	h.Equal(t, "the trail", got, []string{
		"admin@localhost WORKSPACE_CREATED", "admin@localhost MEMBER_CREATED", "admin@localhost TOKEN_CREATED",
		"admin@example.com VARIABLE_CREATED", "admin@example.com VARIABLE_DELETED", "admin@localhost MEMBER_DELETED",
	})
	trail := do(t, s, 200, "GET", "/api/workspaces/audit/audit", "").Body
	h.Contains(t, trail, fmt.Sprintf(`"/workspaces/audit/variables/%d"`, v.ID))
	h.Lacks(t, trail, "hunter2", token.Token)
}

func TestOperatorTokensAndFailedSignIns(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), h.Start(t, h.Options{})
	member, client := s.NewMember(api.RoleViewer)
	made := s.ClientWith(strings.TrimSpace(string(h.Must(s.Command("admin-token", "--email", member.Email).Output())(t))))
	h.Equal(t, "the member's role", h.Must(made.User(ctx))(t).Role, api.RoleAdmin)
	h.Must(made.CreateWorkspace(ctx, api.WorkspaceRequest{Name: "Second Team"}))(t)
	h.Must(made.Workspace("second-team").Get(ctx))(t)
	h.Refused(t, h.Err(client.Workspace("second-team").Get(ctx)), 404)
	h.Contains(t, do(t, s, 200, "GET", "/api/workspaces/default/audit", "").Body, "by the operator, for "+member.Email)

	const next = "another-admin-token-0123456789"
	s.Stop()
	s.Args = []string{"--admin-token", next}
	s.Restart()
	h.Refused(t, h.Err(s.ClientWith(h.AdminToken).User(ctx)), 401)
	admin := s.ClientWith(next).Workspace("default")
	h.Must(admin.Get(ctx))(t)
	h.Must(s.ClientWith(made.Token).User(ctx))(t)

	guess := func() {
		for i := 0; s.Do(fmt.Sprint("wrong-", i), "GET", "/api/user", "").Status != 429; i++ {
			if i == 100 {
				t.Fatal("100 wrong tokens in a row were not slowed down")
			}
		}
	}
	// Those who share the address go on working, also after a change of rights.
	guess()
	h.Must(admin.UpdateMember(ctx, member.ID, api.MemberRequest{Role: new(api.RoleRunner)}))(t)
	guess()
	h.Equal(t, "the role", h.Must(s.ClientWith(made.Token).User(ctx))(t).Role, api.RoleRunner)
	h.Eventually(t, "a new token is let in again", func() bool { return s.Do(client.Token, "GET", "/api/user", "").Status == 200 })
}
