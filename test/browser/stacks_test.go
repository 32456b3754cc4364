package browser

import (
	"fmt"
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func TestStacksAtAGlanceAndOnOnePage(t *testing.T) {
	t.Parallel()
	files := h.Testdata(t, "../examples/monorepo")
	files["envs/old/<i>/main.tf"], files["envs/old/broken/main.tf"], files["envs/old/gone/main.tf"] = "resource {", "resource {", `resource "terraform_data" "a" {}`
	p := h.Start(t, h.Options{}).NewProject(t, files)
	l := p.NewPipeline(files["planward.yml"])
	runs := l.StartAll().Runs
	prod, staging := runs["envs/prod/network"], runs["envs/staging/network"]
	runs["envs/old/gone"].Approve()
	staging.Await(api.StatusWaiting)

	b := signedIn(t, h.AdminToken, prod.Await(api.StatusWaiting).BatchURL)
	h.Equal(t, "gates", len(b.texts(".gate")), 2)
	h.Contains(t, b.text("#runs"), "Waits for", "envs/prod/network")
	b.look("stacks-of-one-push")
	b.click(fmt.Sprintf("#form-%s .primary", staging.Step("Approve").ActionExecutionID))
	b.await("#gates", "infra/envs/staging/app", `10.1.0.0/24`)
	h.Equal(t, "the other gate", prod.Now().Status, api.StatusWaiting)

	runs["envs/old/broken"].Await(api.StatusFailed)
	p.Repo.Commit(h.Files{"envs/old/gone/main.tf": ""})
	l.Stacks()
	b.open(h.Must(p.Get(t.Context()))(t).HTMLURL)
	for dir, want := range map[string]string{"staging/network": "Applied", "prod/network": "Waiting", "old/broken": "Failed", "old/gone": "may still hold resources"} {
		h.Contains(t, b.text(fmt.Sprintf(`[id="stack-%d-envs/%s"]`, l.Saved.ID, dir)), want)
	}
	h.Equal(t, "arrows", eval[int](b, `document.querySelectorAll("svg.order path").length`), 2)
	h.Equal(t, "elements that a directory's name has made", b.texts(".stacks .what i"), []string{})
	b.look("stacks")

	b.open(l.Saved.HTMLURL)
	h.Contains(t, b.text("main"), "A template does not run itself", "Start every stack")
	b.look("template")
	b.click("#start button")
	b.await("#runs", "infra/envs/prod/network", "infra/envs/staging/app")
}
