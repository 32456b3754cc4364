package action

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/planward/planward/internal/executor/shell"
	"github.com/planward/planward/internal/executor/shim"
	"github.com/planward/planward/internal/executor/tool"
	"github.com/planward/planward/internal/executor/workdir"
	"github.com/planward/planward/internal/executor/workdir/providers"
)

// The names of an action's commands.
const (
	cmdProviders    = "providers"
	cmdInit         = "init"
	cmdInitDefault  = "init-default"
	cmdNewWorkspace = "workspace-new"
	cmdWorkspace    = "workspace"
	cmdSchemas      = "schemas"
	cmdPlan         = "plan"
	cmdShowPlan     = "show-plan"
	cmdApply        = "apply"
	cmdShowState    = "show-state"
	cmdRender       = "render"
	cmdPullState    = "pull-state"
	cmdScript       = "script"
)

// changesFound is the exit code of a good plan with changes under -detailed-exitcode.
const changesFound = 2

// builder builds the stages of one action.
type builder struct {
	folder
	site
	spec   Spec
	env    tool.Env
	access shim.Access
	store  providers.Store
	// planFile is the plan's path from the working directory.
	planFile string
	// variables are the -var and -var-file for the commands around plan and apply.
	variables []string
	// overlap lets a command that only reads run beside its neighbour.
	overlap bool
	// usesProviders is false where the configuration needs none but the tool's own.
	usesProviders bool
	stages        [][]shim.Command
}

func (r *Runner) job(f folder, s site, spec Spec, rec record, env tool.Env) (shim.Job, error) {
	planFile, err := filepath.Rel(s.dir, spec.PlanFile)
	if err != nil {
		return shim.Job{}, err
	}
	sc := &builder{folder: f, site: s, spec: spec, env: env, access: alsoWriting(r.access(f), rec.Files), store: r.providers, planFile: planFile}
	kind := spec.kind()
	if kind.UsesTool {
		sc.variables = s.module.EarlyVariables(spec.Version)
	}
	// Nothing is known of a custom binary, and without a free processor overlapping only adds switching.
	sc.overlap = !spec.Custom && !sc.isUnit() && int(r.following.Load()) < runtime.GOMAXPROCS(0)
	if sc.isUnit() {
		if err := sc.prepareUnit(); err != nil {
			return shim.Job{}, err
		}
	}
	switch {
	case kind.Script:
		err = sc.script(rec.Needs)
	case kind.MakesPlan, kind.ChecksDrift: // Only an ordinary plan tells which drift would be undone.
		lock := s.backend.LockArgs(tool.OperationPlan, kind.ChecksDrift || spec.NeverApplied && s.backend.Remote(), env)
		err = sc.plan(tool.PlanArgs(sc.planFile, slices.Concat(lock, spec.Args)), rec.Needs)
	case kind.AppliesPlan:
		err = sc.apply()
	default:
		err = fmt.Errorf("an action of type %s runs no commands", spec.Type)
	}
	job := shim.Job{
		Checkout: f.run.Work(), Dir: s.dir, Stages: sc.stages, Grace: r.config.StopGrace,
		System: r.system, Hidden: r.config.DataDir, Mark: mark(f), Scratch: []string{f.temp, f.home(), rec.Files, f.initOnly(), f.scriptInputs()},
	}
	if spec.Timeout > 0 {
		job.Deadline = time.Now().Add(spec.Timeout)
	}
	return job, err
}

// mark is the entry of the environment that tells an action's processes from all others.
func mark(f folder) string { return "PLANWARD_ACTION_EXECUTION_ID=" + f.id.String() }

// initialise adds init, after filling its cache of providers.
func (s *builder) initialise(needs tool.Requirements) error {
	if s.usesProviders = len(needs.Providers)+len(needs.RemoteModules) > 0; s.usesProviders {
		seed := s.fetch(providers.Request{PluginCache: s.pluginCache(), Needs: needs})
		seed.Optional = true
		s.add(seed)
	}
	env := s.briefEnv().ForInit()
	delete(env, shell.ReadyVariable)
	initialise, err := s.initCommand(env)
	initialise.Backend = &s.backend
	s.addInit(initialise)
	return err
}

// initCommand is the only one that gets the project's git credentials.
func (s *builder) initCommand(env tool.Env) (shim.Command, error) {
	c := s.command(cmdInit, append(tool.InitArgs(s.spec.BackendConfig, s.spec.BackendConfigFile), tool.InitVariables(s.variables)...))
	c.Access, c.Scratch = alsoWriting(s.access, s.initOnly(), s.pluginCache()), s.initOnly()
	if s.spec.InitEnv != nil {
		extra, err := s.spec.InitEnv(s.initOnly())
		if err != nil {
			return c, err
		}
		env = env.With(extra)
	}
	c.Env = s.environ(env)
	return c, nil
}

func (s *builder) plan(args []string, needs tool.Requirements) error {
	if err := s.initialise(needs); err != nil {
		return err
	}
	first := s.command(cmdWorkspace, tool.WorkspaceArgs())
	if first.Env = s.environ(s.briefEnv()); s.isUnit() {
		first = s.terragrunt(cmdRender, tool.RenderArgs())
	}
	plan := s.command(cmdPlan, args)
	if tool.DetailedExitCode(s.spec.Args, s.env) {
		plan.AlsoOK = changesFound
	}
	s.add(slices.Concat([]shim.Command{first, plan}, s.recordSchemas())...)

	show := s.show(cmdShowPlan, tool.ShowPlanArgs(s.planFile, s.variables...))
	show.After, show.Needs = cmdPlan, s.spec.PlanFile
	s.add(show)
	return nil
}

// briefEnv is for the commands that start no provider and hold no state. They
// spend a fifth of their time collecting the garbage of their own start-up.
func (s *builder) briefEnv() tool.Env {
	if s.spec.Custom || s.isUnit() || s.env["GOGC"] != "" || s.env["GOMEMLIMIT"] != "" {
		return s.env
	}
	return s.env.With([]string{"GOGC=400", "GOMEMLIMIT=512MiB"})
}

func (s *builder) apply() error {
	if _, err := s.checkout.Stat(path.Join(s.toolDir, workdir.LockFile)); err == nil {
		s.usesProviders = true
		s.add(s.fetch(providers.Request{}))
	}
	if s.isUnit() {
		// Terragrunt may have to fetch the unit's source again. The tool's own init is not run.
		initialise, err := s.initCommand(s.env.ForInit())
		if err != nil {
			return err
		}
		s.add(initialise)
	}
	// Side by side, a show that fails comes too late to hold the apply back.
	before := s.show(cmdShowPlan, tool.ShowPlanArgs(s.planFile, s.variables...))
	before.Patient, before.Optional = s.overlap, s.overlap
	args := slices.Concat(s.backend.LockArgs(tool.OperationApply, false, s.env), s.module.ApplyVariables(s.spec.Version, s.spec.PlanVariables), s.spec.Args)
	s.add(before, s.command(cmdApply, tool.ApplyArgs(s.planFile, args)))

	after := s.show(cmdShowState, tool.ShowStateArgs(s.variables...))
	after.After, after.Patient, after.Optional = cmdApply, true, true
	s.add(after)
	return nil
}

// add lets the commands overlap, where that is allowed.
func (s *builder) add(commands ...shim.Command) {
	if !s.overlap {
		s.stages = slices.AppendSeq(s.stages, slices.Chunk(commands, 1))
	} else {
		s.stages = append(s.stages, commands)
	}
}

// command runs the tool, for a unit through Terragrunt.
func (s *builder) command(name string, args []string) shim.Command {
	if s.isUnit() {
		return s.terragrunt(name, tool.TerragruntArgs(args...))
	}
	return s.program(name, s.spec.Binary, args)
}

// reading is command for one whose output Planward parses.
func (s *builder) reading(name string, args []string) shim.Command {
	if s.isUnit() {
		return s.program(name, s.again(), args)
	}
	return s.command(name, args)
}

func (s *builder) program(name, path string, args []string) shim.Command {
	return shim.Command{Name: name, Argv: append([]string{path}, args...), Env: s.environ(s.env), Access: s.access}
}

func (s *builder) environ(env tool.Env) [][]byte {
	var entries [][]byte
	for _, entry := range env.With([]string{mark(s.folder)}).List() {
		entries = append(entries, []byte(entry))
	}
	return entries
}

// fetch is the only command that can write the provider cache. It is Planward's
// own code, and gets no variable by which a run could make it run other code.
func (s *builder) fetch(req providers.Request) shim.Command {
	routing := s.env.Routing()
	for key, content := range s.spec.Files {
		if _, ok := routing[key]; ok {
			routing[key] = content
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", routing.List()))
	req.Routing = hex.EncodeToString(sum[:])
	req.Store, req.Checkout, req.Dir, req.Registry = s.store, s.run.Work(), s.toolDir, tool.DefaultRegistry(s.spec.Binary)
	return shim.Command{
		Name: cmdProviders, Fetch: &req, Env: s.environ(s.env.ForDownloads()),
		Access: alsoWriting(s.access, s.store.Dir, s.pluginCache()),
	}
}
