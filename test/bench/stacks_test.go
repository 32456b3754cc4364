//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	h "github.com/planward/planward/test/harness"
)

// pushToStacks returns how long it takes from the hook of a push that changes one module until its delivery lists the runs.
// There are 100 modules, each stack calls two, and nine stacks in ten read another's state.
func pushToStacks(b *testing.B, count int) func(round int) time.Duration {
	files := h.Files{}
	for i := range 100 {
		files[fmt.Sprintf("modules/%d/main.tf", i)] = resources(1)["main.tf"]
	}
	for i := range count {
		config := fmt.Sprintf("module \"a\" { source = \"../../modules/%d\" }\nmodule \"b\" { source = \"../../modules/%d\" }\n", i%100, (i+37)%100)
		if i%10 != 0 {
			config += fmt.Sprintf("data \"terraform_remote_state\" \"r\" {\n backend = \"local\"\n config = { path = \"../%d/terraform.tfstate\" }\n}\n", i-i%10)
		}
		files[fmt.Sprintf("stacks/%d/main.tf", i)] = config + resources(i)["main.tf"]
	}
	// No tool runs: a gate that is approved makes a commit live.
	l := start(b).NewProject(b, files).NewPipeline("pipeline: infra\nstacks: {directories: [stacks/*]}\nevents: [{type: PUSH}]\nactions:\n" + h.Gate)
	l.StartAll().ApproveAll()
	return func(round int) time.Duration {
		event := l.Project.PushEvent(h.Files{fmt.Sprintf("modules/%d/variables.tf", round): `variable "a" { default = 1 }`})
		var batch h.Batch
		took := timed(func() { batch = l.DeliverToStacks(event) })
		h.Equal(b, "runs", len(batch.Runs), count/50)
		batch.ApproveAll()
		return took
	}
}

func BenchmarkPushToStacks(b *testing.B) {
	many, few := interleave(7, pushToStacks(b, 1000), pushToStacks(b, 100))
	report(b, "a push among 1,000 stacks, to its runs", median(many).Seconds(), "s", "under 2 s", "20 runs, the median of 7")
	reportTimes(b, "the same, against 100 stacks", "at most 12x", many, few)
}
