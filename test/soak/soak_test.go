//go:build soak

// Package soak runs many pipelines on three nodes while it kills and pauses
// those and restarts their Postgres, and then checks that nothing was lost,
// left or done twice. The seed fixes the faults and the runs, not their timing.
package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/planward/planward/api"
	h "github.com/planward/planward/test/harness"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the faults and of the runs")
	runs     = flag.Int("runs", 200, "runs in all")
	faults   = flag.Int("faults", 30, "kills and pauses of nodes")
	restarts = flag.Int("restarts", 3, "restarts of Postgres")
)

const (
	nodeCount = 3
	// Each project has a kept state and a pipeline, every other one with a gate. The first has a second pipeline.
	projectCount = 5
	// There are more users than pipelines, so that runs queue.
	userCount = 8
	lease     = 4 * time.Second
	// runLimit bounds one run, with all its waiting.
	runLimit = 5 * time.Minute
	// perRun is how many resources each run creates.
	perRun = 2
)

func TestMain(m *testing.M) { h.Main(m) }

type soak struct {
	t       *testing.T
	pg      *h.Postgres
	nodes   []*h.Server
	clients []*api.Client
	counter *h.Counter
	turn    atomic.Int64

	// tickets hands out the runs' numbers, so that runs keep pace with the faults.
	tickets chan int

	mu      sync.Mutex
	started map[int]*h.Run
	tally   map[string]int
}

func TestSoak(t *testing.T) {
	s := &soak{t: t, pg: h.StartPostgres(t), counter: h.NewCounter(t), tickets: make(chan int), started: map[int]*h.Run{}, tally: map[string]int{}}
	for range nodeCount {
		node := h.Start(t, h.Options{DatabaseURL: s.pg.URL, Unchecked: true, Args: []string{"--lease", lease.String(), "--workers", "2"}})
		s.nodes, s.clients = append(s.nodes, node), append(s.clients, node.Client)
	}
	var projects []*h.Project
	var lanes []*h.Pipeline
	for i := range projectCount {
		p := s.nodes[0].NewProject(t, h.Files{"main.tf": s.configuration()})
		h.Must(s.nodes[0].Workspace.CreateVariable(t.Context(), api.VariableRequest{
			Key: new("TF_VAR_run"), Value: new("none"), Settable: new(true), Project: &api.NameRef{Name: p.Name},
		}))(t)
		projects = append(projects, p)
		plan := fmt.Sprintf("- {action: Plan, type: TERRAFORM_PLAN, additional_args: '%s'}\n", targets())
		if i%2 == 0 {
			lanes = append(lanes, p.NewPipeline(plan+h.Gate+h.Apply))
		}
		if i%2 == 1 || i == 0 {
			lanes = append(lanes, p.NewPipeline(plan+h.Apply))
		}
	}

	began := time.Now()
	var users sync.WaitGroup
	for range userCount {
		users.Go(func() {
			for number := range s.tickets {
				s.use(lanes[number%len(lanes)], number)
			}
		})
	}
	func() {
		defer users.Wait()
		defer close(s.tickets)
		s.disturb()
	}()
	took := time.Since(began)

	s.checkNothingLeft()
	for _, p := range projects {
		s.checkProject(p)
	}
	h.Equal(t, "runs", len(s.started), *runs)
	for _, node := range s.nodes {
		h.Equal(t, "a node's exit code", node.Stop(), 0)
	}
	s.report(took)
}

// configuration creates resources named after the run, and has each report as that name.
// Planning with -target leaves those of the other runs alone, so the state only grows.
func (s *soak) configuration() string {
	text := "variable \"run\" { type = string }\n"
	for i := range perRun {
		text += fmt.Sprintf("resource \"terraform_data\" \"r%d\" {\n  for_each = toset([var.run])\n", i)
		text += s.counter.Provisioner(fmt.Sprintf("r%d-${each.key}", i)) + fmt.Sprintf("  provisioner \"local-exec\" { command = \"sleep 0.%d\" }\n}\n", 3*(i+1))
	}
	return text
}

func (s *soak) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally[what]++
}

// disturb hands the runs out evenly between the faults.
func (s *soak) disturb() {
	random := rand.New(rand.NewPCG(*seed, 0))
	var plan []func()
	for range *faults {
		node, kill, long := s.nodes[random.IntN(nodeCount)], random.IntN(3) > 0, random.IntN(2) == 0
		away := time.Duration(random.Int64N(int64(lease / 2)))
		if long {
			away += lease * 3 / 2
		}
		plan = append(plan, func() { s.takeAway(node, kill, away) })
	}
	for i := range *restarts {
		// Every other outage outlasts the lease.
		away := time.Duration(i%2) * 2 * lease
		plan = append(plan, func() {
			s.count("fault: Postgres restarted")
			s.pg.Stop()
			time.Sleep(away)
			s.pg.Start()
		})
	}
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })

	next := 0
	for i := range len(plan) + 1 {
		for ; next < *runs*(i+1)/(len(plan)+1); next++ {
			s.tickets <- next
		}
		if i < len(plan) {
			time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
			plan[i]()
		}
	}
}

func (s *soak) takeAway(node *h.Server, kill bool, away time.Duration) {
	length := " within its lease"
	if away > lease {
		length = " past its lease"
	}
	if kill {
		s.count("fault: node killed, away" + length)
		node.Kill()
		s.checkLog(node)
		time.Sleep(away)
		node.Restart()
		return
	}
	s.count("fault: node paused" + length)
	node.Signal(syscall.SIGSTOP)
	time.Sleep(away)
	node.Signal(syscall.SIGCONT)
}

// use does what a person would: start a run, approve it, and retry it once if it fails.
// It acknowledges nothing, since every node comes back and must clear up by itself.
func (s *soak) use(l *h.Pipeline, number int) {
	ctx, cancel := context.WithTimeout(s.t.Context(), runLimit)
	defer cancel()
	key, cancelIt := fmt.Sprint(number), rand.New(rand.NewPCG(*seed, uint64(number)+1)).IntN(20) == 0
	var e *api.Execution
	err := s.ask(ctx, l, func(ctx context.Context, via api.PipelineClient) (err error) {
		e, err = via.Start(ctx, api.ExecutionRequest{Variables: []api.KeyValue{{Key: "TF_VAR_run", Value: key}}}, key)
		return err
	})
	if err != nil {
		s.t.Errorf("start run number %d: %v", number, err)
		return
	}
	id := e.ID
	s.mu.Lock()
	s.started[number] = l.Attach(id)
	s.mu.Unlock()

	operate := func(req api.OperationRequest) {
		err := s.ask(ctx, l, func(ctx context.Context, via api.PipelineClient) error {
			return h.Err(via.Execution(id).Operate(ctx, req))
		})
		// A conflict is the answer to a repeated request, and to a retry that is not safe.
		if refusal, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refusal.StatusCode != http.StatusConflict) {
			s.t.Errorf("%s run %d: %v", req.Operation, id, err)
		}
	}
	if cancelIt {
		time.Sleep(time.Second)
		operate(api.OperationRequest{Operation: api.OperationCancel})
	}
	for retried := cancelIt; ; {
		err := s.ask(ctx, l, func(ctx context.Context, via api.PipelineClient) (err error) {
			e, err = via.Execution(id).Wait(ctx)
			return err
		})
		switch {
		case err != nil:
			s.t.Errorf("run %d has not ended: %v", id, err)
			return
		case e.Status == api.StatusWaiting:
			gate := slices.IndexFunc(e.ActionExecutions, func(a api.ActionExecution) bool { return a.Status == api.StatusWaiting })
			operate(api.OperationRequest{Operation: api.OperationApprove, ActionExecutionID: e.ActionExecutions[gate].ActionExecutionID})
		case e.Status == api.StatusFailed && !retried:
			retried = true
			s.count("first try: " + s.result(e))
			operate(api.OperationRequest{Operation: api.OperationRetry})
		default:
			return
		}
	}
}

func targets() string {
	var args []string
	for i := range perRun {
		args = append(args, fmt.Sprintf(`-target=terraform_data.r%d["${TF_VAR_run}"]`, i))
	}
	return strings.Join(args, " ")
}

// ask tries one node after another, as a load balancer would, until one gives an answer other than 503.
func (s *soak) ask(ctx context.Context, l *h.Pipeline, request func(context.Context, api.PipelineClient) error) error {
	for {
		client := s.clients[s.turn.Add(1)%nodeCount]
		once, cancel := context.WithTimeout(ctx, 3*time.Second)
		err := request(once, client.Workspace("default").Project(l.Project.Name).Pipeline(l.Saved.ID))
		cancel()
		if refusal, ok := errors.AsType[*api.Error](err); err == nil || ctx.Err() != nil || ok && refusal.StatusCode != http.StatusServiceUnavailable {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
