package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func testGroupsAndGrants(t *testing.T, s *h.Server) {
	p := s.NewProject(t, h.Files{"README": ""})
	sh := newShell(t, s, "PLANWARD_PROJECT="+p.Name)
	member := asJSON[api.Member](sh, "member", "add", "guest@example.com", "--role", "guest", "--forge-logins", "github.com/a,gitlab.com/a")
	h.Equal(t, "the logins", *member.ForgeLogins, []string{"github.com/a", "gitlab.com/a"})
	guest := sh.with("PLANWARD_TOKEN=" + strings.TrimSpace(sh.run("member", "token", "create", member.Email)))

	sh.run("group", "set", "Web team", "--members", "Guest@example.com")
	h.Contains(t, sh.fails("group", "set", "Web team", "--members", "nobody@example.com"), "nobody@example.com is not a member")
	h.Contains(t, sh.fails("grant", "set", "absent", "--role", "viewer"), `no group "absent"`)
	h.Contains(t, guest.fails("pipeline", "list"), "does not exist")
	sh.run("grant", "set", "web team", "--role", "viewer")
	sh.run("grant", "set", "web team", "--role", "approver")
	sh.run("grant", "set", member.Email, "--role", "runner")
	h.Equal(t, "the grants", strings.Join(strings.Fields(guest.run("grant", "list")), " "), "NAME ROLE Web team APPROVER guest@example.com RUNNER")
	h.Equal(t, "the members after a change of role", asJSON[api.Group](sh, "group", "set", "Web team", "--role", "viewer").MemberIDs, []int64{member.ID})
	h.Contains(t, strings.Join(strings.Fields(guest.run("group", "list")), " "), "Web team VIEWER 1")
	sh.run("grant", "delete", member.Email)
	sh.run("group", "delete", "Web team")
	h.Equal(t, "the grants that are left", asJSON[[]api.Grant](sh, "grant", "list"), []api.Grant{})

	own := asJSON[api.Token](guest, "token", "create", "--name", "a script", "--expires-in", "1h")
	h.Contains(t, guest.run("token", "list"), "a script")
	h.Lacks(t, guest.fails("token", "revoke", own.Token), own.Token)
	guest.run("token", "revoke", fmt.Sprint(own.ID))
	h.Lacks(t, guest.run("token", "list"), "a script")

	l := p.NewPipeline("variables: [{key: A, value: yaml}]\nactions:\n" + h.Plan)
	for _, args := range [][]string{{"variable", "set", "A", "stored", "--pipeline", l.Saved.Identifier}, {"variable", "list"}} {
		_, stderr := sh.exits(0, args...)
		h.Contains(t, stderr, "stored for the pipeline wins over the one in its YAML")
	}
}
