//go:build bench

package bench

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/testenv"
	h "github.com/planward/planward/test/harness"
)

// Every run is in a new workspace, so that both sides create everything from nothing.
func newPipeline(p *h.Project, name, between string) *h.Pipeline {
	return p.NewPipeline(fmt.Sprintf("pipeline: %s\nvariables: [{key: W, value: w, settable: true}]\nactions:\n", name) +
		"- {action: Plan, type: TERRAFORM_PLAN, tf_workspace: $W}\n" + between + "- {action: Apply, type: TERRAFORM_APPLY, tf_workspace: $W}\n")
}

// byHand prepares a directory, and returns what types the seven commands in it.
func byHand(b *testing.B, files h.Files) func() error {
	dir, tofu := b.TempDir(), testenv.Tofu(b)
	h.Check(b, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(files["main.tf"]), 0o600))
	env := append(h.Env(b), "TF_WORKSPACE=w", "CHECKPOINT_DISABLE=1")
	return func() error {
		out, err := os.Create(filepath.Join(dir, "output"))
		if err != nil {
			return err
		}
		defer out.Close()
		for _, args := range [][]string{
			{"init", "-input=false"}, {"workspace", "show"}, {"plan", "-input=false", "-out=plan", "-json"}, {"show", "-json", "plan"},
			{"show", "-json", "plan"}, {"apply", "-json", "-input=false", "plan"}, {"show", "-json"},
		} {
			cmd := exec.Command(tofu, args...)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, out, out
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("tofu %s: %w", args[0], err)
			}
		}
		return nil
	}
}

func checkApplied(b *testing.B, e *api.Execution, count int) {
	b.Helper()
	h.Equal(b, "applied", e.ActionExecutions[len(e.ActionExecutions)-1].Counts.Applied, &count)
}

func compareRun(b *testing.B, count, rounds int, target string) {
	l := newPipeline(start(b).NewProject(b, resources(count)), "p", "")
	ours, theirs := interleave(rounds, func(round int) time.Duration {
		return timed(func() { checkApplied(b, l.Begin(fmt.Sprint("W=w", round)).Await(api.StatusSuccessful), count) })
	}, func(int) time.Duration {
		commands := byHand(b, resources(count))
		return timed(func() { h.Check(b, commands()) })
	})
	reportTimes(b, fmt.Sprintf("a run of %d, to the commands by hand", count), target, ours, theirs)
}

func BenchmarkRunOfOne(b *testing.B) { compareRun(b, 1, 31, "at most 1.2") }

func BenchmarkRunOfThousand(b *testing.B) { compareRun(b, 1000, 9, "at most 1.1") }

func BenchmarkHundredRuns(b *testing.B) {
	const runs, workers = 100, 4
	p := start(b, "--workers", fmt.Sprint(workers)).NewProject(b, resources(1))
	var pipelines []*h.Pipeline
	for i := range runs {
		pipelines = append(pipelines, newPipeline(p, fmt.Sprint("p", i), ""))
	}
	ours, theirs := interleave(3, func(round int) time.Duration {
		return timed(func() {
			var started []*h.Run
			for i, l := range pipelines {
				started = append(started, l.Begin(fmt.Sprintf("W=w%d-%d", round, i)))
			}
			for _, r := range started {
				checkApplied(b, r.Await(api.StatusSuccessful), 1)
			}
		})
	}, func(int) time.Duration {
		var all []func() error
		for range runs {
			all = append(all, byHand(b, resources(1)))
		}
		return timed(func() {
			var group errgroup.Group
			group.SetLimit(workers)
			for _, commands := range all {
				group.Go(commands)
			}
			h.Check(b, group.Wait())
		})
	})
	reportTimes(b, "100 runs on 4 workers, to 4 at a time by hand", "at most 1.2", ours, theirs)
}

func BenchmarkTenThousand(b *testing.B) {
	type cost struct{ seconds, grown, peak float64 }
	measure := func(count int) func(int) cost {
		return func(int) cost {
			// A new server each time, since its peak never goes down.
			s := start(b)
			defer s.Stop()
			l := newPipeline(s.NewProject(b, resources(count)), "p", "")
			before, idle := cpu(b, s), memory(b, s, "VmRSS")
			r := l.Begin()
			checkApplied(b, r.Await(api.StatusSuccessful), count)
			h.Equal(b, "rows served", len(r.Step("Apply").TerraformPlan.Resources), count)
			peak := memory(b, s, "VmHWM")
			return cost{(cpu(b, s) - before).Seconds(), peak - idle, peak}
		}
	}
	large, small := interleave(1, measure(10_000), measure(1000))
	l, s := large[0], small[0]
	report(b, "10,000 resources to 1,000: server's time", l.seconds/s.seconds, "x", "at most 12", fmt.Sprintf("%.2f s against %.2f s of CPU", l.seconds, s.seconds))
	report(b, "10,000 resources to 1,000: server's memory", l.grown/s.grown, "x", "at most 12", fmt.Sprintf("%.0f MiB against %.0f MiB above idle", l.grown, s.grown))
	report(b, "10,000 resources: peak resident", l.peak, " MiB", "under 286, which is 300 MB", "")
}

func BenchmarkStreams(b *testing.B) {
	l := newPipeline(start(b).NewProject(b, resources(1000)), "p", h.Gate)
	apply := func(name string, streams int) func(int) time.Duration {
		return func(round int) time.Duration {
			r := l.Run(api.StatusWaiting, fmt.Sprint("W=", name, round))
			position := ""
			for event, err := range r.Events(b.Context(), "") {
				h.Check(b, err)
				if position = event.ID; event.Name == api.StreamStatus && string(event.Data[:len(waitingEvent)]) == waitingEvent {
					break
				}
			}
			var readers sync.WaitGroup
			events := h.Must(url.Parse(r.Now().URL + "/events?after=" + position))(b)
			for i := range streams {
				conn := openStream(b, events)
				defer conn.Close()
				// The first never reads.
				if i > 0 {
					readers.Go(func() { readStream(b, conn) })
				}
			}
			// The time runs until every reader has had everything.
			return timed(func() {
				checkApplied(b, r.Do(api.OperationApprove, api.StatusSuccessful), 1000)
				readers.Wait()
			})
		}
	}
	ours, theirs := interleave(9, apply("watched", 501), apply("alone", 0))
	reportTimes(b, "an apply with 500 streams and 1 stalled, to none", "at most 1.2", ours, theirs)
}

const waitingEvent = `{"status":"WAI`

// openStream asks for gzip, as browsers and the Go client do. It uses a bare connection and
// inflates nothing, since real readers do not share the server's cores.
func openStream(b *testing.B, events *url.URL) net.Conn {
	conn := h.Must(net.Dial("tcp", events.Host))(b)
	h.Check(b, conn.SetDeadline(time.Now().Add(h.Patience)))
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nAccept-Encoding: gzip\r\nConnection: close\r\n\r\n", events.RequestURI(), events.Host, h.AdminToken)
	status := make([]byte, len("HTTP/1.1 200"))
	h.Must(io.ReadFull(conn, status))(b)
	h.Equal(b, "the stream's status", string(status), "HTTP/1.1 200")
	return conn
}

func readStream(b *testing.B, conn net.Conn) {
	total, buffer := 0, make([]byte, 64<<10)
	for {
		n, err := conn.Read(buffer)
		if total += n; err != nil {
			break
		}
	}
	if total < 20_000 {
		b.Errorf("a stream carried only %d bytes", total)
	}
}

func BenchmarkIdle(b *testing.B) {
	const watched = 20 * time.Second
	s := start(b)
	newPipeline(s.NewProject(b, resources(1)), "p", "").Run(api.StatusSuccessful)
	before := cpu(b, s)
	time.Sleep(watched)
	used := cpu(b, s) - before
	report(b, "idle after a run: resident", memory(b, s, "VmRSS"), " MiB", "under 60", fmt.Sprintf("%.2f%% of one core over %s", 100*used.Seconds()/watched.Seconds(), watched))
}
