package browser

import (
	"testing"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	s, c := h.Start(t, h.Options{}), h.NewCounter(t)
	p := s.NewProject(t, h.Files{"main.tf": `resource "terraform_data" "bucket" {}`})
	c.Hold("warm")
	run := p.NewPipeline(h.Plan + h.Script("Scan", "", h.WriteSARIF("error", "main.tf", "Anyone can read <img src=x> in this bucket"),
		`printf '# Cost\n\n| Resource | A month |\n|---|---|\n| bucket | <b>12</b> |\n' >"$PLANWARD_REPORT"`, "export OUTPUT_COST=12") + h.Gate +
		h.Script("Warm", "", "echo warming $((6*7))", c.Command("warm")) + h.Apply + h.Script("Tell", "trigger_time: ON_SUCCESS", "false")).Run(api.StatusWaiting)

	b := signedIn(t, h.AdminToken, run.Now().HTMLURL)
	h.Contains(t, b.text(".gate"), "Scan", "1 finding", "Anyone can read <img src=x> in this bucket main.tf:3", "| bucket | <b>12</b> |", "Warm", "$ echo warming")
	h.Lacks(t, b.text(".gate"), "Nothing is destroyed")
	b.look("gate-with-scripts")

	b.open(run.Step("Scan").HTMLURL)
	h.Contains(t, b.text("#findings"), "<img src=x>", "main.tf:3", "scanner R1")
	h.Contains(t, b.text("#report"), "# Cost", "<b>12</b>")
	h.Contains(t, b.text("#exported"), "OUTPUT_COST=12")
	h.Equal(t, "elements that a script's text has made", b.texts("main img, #report b"), []string{})
	b.look("script")

	b.open(run.Now().HTMLURL)
	b.click("#approve")
	b.await("#log", "warming 42")
	c.Release("warm")
	b.await("#run-status", "Successful")
	h.Contains(t, b.text("#steps"), "Failed · on success")
	b.await("#rows", "terraform_data.bucket")
	b.look("failed-handler")
}
