//go:build integration

package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func TestWithGiteaAsTheProvider(t *testing.T) {
	t.Parallel()
	const password = "the-password-of-the-engineer"
	gitea, s := h.StartGitea(t), h.Start(t, h.Options{})
	app := gjson.Parse(gitea.API(t, http.MethodPost, "/user/applications/oauth2",
		fmt.Sprintf(`{"name": "Planward", "confidential_client": true, "redirect_uris": ["%s/sign-in/callback"]}`, s.URL)))
	s.Stop()
	s.Args = []string{"--oidc-issuer", gitea.URL, "--oidc-client-id", app.Get("client_id").Str, "--oidc-client-secret", app.Get("client_secret").Str}
	s.Restart()
	gitea.API(t, http.MethodPost, "/admin/users", `{"username": "engineer", "email": "engineer@example.com", "must_change_password": false, "password": "`+password+`"}`)
	gitea.API(t, http.MethodPost, "/orgs", `{"username": "acme"}`)
	team := gjson.Get(gitea.API(t, http.MethodPost, "/orgs/acme/teams", `{"name": "infra", "permission": "read", "units": ["repo.code"]}`), "id")
	membership := fmt.Sprintf("/teams/%s/members/engineer", team)
	h.Must(s.Workspace.CreateGroup(t.Context(), api.GroupRequest{Name: new("infra"), SSOGroup: new("acme:infra"), Role: new(api.RoleApprover)}))(t)
	run := s.NewProject(t, h.Files{"main.tf": `resource "terraform_data" "a" {}`}).NewPipeline(h.Plan + h.Gate + h.Apply).Run(api.StatusWaiting)
	link := run.Now().HTMLURL + "#decide"

	b := newTab(t)
	b.expectRefusal(http.StatusForbidden)
	b.expectRefusal(http.StatusNotFound)
	b.expect("autocomplete attributes") // Chromium's advice on Gitea's form
	b.open(link)
	b.click("#provider")
	b.write("#user_name", "engineer")
	b.write("#password", password)
	b.click("form .primary")
	b.click("#authorize-app")
	b.await("#problem", "engineer@example.com", "no member or group here admits you")

	gitea.API(t, http.MethodPut, membership, "")
	b.click("#provider")
	b.await(".account", "engineer@example.com", "approver")
	h.Equal(t, "where the first sign-in lands", eval[string](b, "location.href"), link)
	b.click("#approve")
	b.await("#run-status", "Successful")
	h.Equal(t, "who approved", run.Step("Approve").Approvals[0].Member.Email, "engineer@example.com")

	gitea.API(t, http.MethodDelete, membership, "")
	b.click(".account button")
	b.click("#provider")
	b.await(".account", "engineer@example.com", "guest")
	b.open(run.Now().HTMLURL)
	b.await("#problem", "does not exist")
}
