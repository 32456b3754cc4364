package action

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/planward/planward/internal/executor/tool"
	"github.com/planward/planward/internal/executor/workdir"
	"github.com/planward/planward/internal/plan/diff"
	"github.com/planward/planward/internal/plan/diff/value"
	"github.com/planward/planward/internal/run"
	"github.com/planward/planward/internal/stack"
	"github.com/planward/planward/internal/tfconfig"
)

// LocalRead is a file in which a configuration looks for the local state of a directory and workspace.
type LocalRead struct {
	File, Directory, Workspace string
	// Outputs is as in stack.Read.
	Outputs []string
}

// LocalReads lists those of an action, apart from its own state. It also returns how the action runs the tool.
func (r *Runner) LocalReads(spec Spec) (use stack.Use, reads []LocalRead, _ error) {
	if spec.Terragrunt != "" {
		return use, nil, nil
	}
	checkout, err := workdir.Open(r.config.DataDir, spec.RunID).Checkout()
	if err != nil {
		return use, nil, err
	}
	defer checkout.Close()
	files := tool.Files{Checkout: checkout}
	use = stack.Use{Directory: path.Clean(spec.WorkingDirectory), Inputs: r.inputs(spec), Workspace: spec.Workspace}
	used := usedOutputs(stack.Reads(files, use), func(read stack.Read) string { return read.File })
	for _, file := range slices.Sorted(maps.Keys(used)) {
		if !filepath.IsLocal(file) {
			continue
		}
		if dir, workspace := stack.Owner(files, file); dir != use.Directory || workspace != cmp.Or(spec.Workspace, run.DefaultWorkspace) {
			reads = append(reads, LocalRead{File: file, Directory: dir, Workspace: workspace, Outputs: used[file]})
		}
	}
	return use, reads, nil
}

// usedOutputs joins the outputs of the reads that have the same key. Nil stands for all.
func usedOutputs(reads []stack.Read, keyOf func(stack.Read) string) map[string][]string {
	used := map[string][]string{}
	for _, read := range reads {
		key := keyOf(read)
		if earlier, seen := used[key]; read.Outputs == nil || seen && earlier == nil {
			used[key] = nil
		} else {
			used[key] = append(append([]string{}, earlier...), read.Outputs...)
		}
	}
	return used
}

// remoteReads returns what a plan has read of remote states, and of a unit's dependencies.
func (f *follower) remoteReads(plan *diff.Plan) (reads []run.UpstreamRead) {
	states := plan.RemoteStates()
	if len(states) == 0 && !f.Terragrunt {
		return nil
	}
	checkout, err := f.run.Checkout()
	if err != nil {
		f.abort(err)
		return nil
	}
	defer checkout.Close()
	declared := stack.Reads(tool.Files{Checkout: checkout}, stack.Use{Directory: f.WorkingDirectory})
	byName := usedOutputs(declared, func(read stack.Read) string { return read.Name })
	for _, state := range states {
		address := tfconfig.Address(state.Values.Get("backend").Str, func(key string) (string, bool) { return state.Values.Get("config." + key).Str, true })
		if address == "" {
			continue
		}
		read := run.UpstreamRead{
			Name: f.scrubber.Text(state.Address), Address: address, Workspace: cmp.Or(state.Values.Get("workspace").Str, run.DefaultWorkspace),
			Digests: map[string]string{}, Used: byName[state.Name],
		}
		defaults := state.Values.Get("defaults").Map()
		for name, output := range state.Values.Get("outputs").Map() {
			if defaults[name].Raw != output.Raw {
				read.Digests[name] = value.Digest([]byte(output.Raw))
			}
		}
		reads = append(reads, read)
	}
	if !f.Terragrunt {
		return reads
	}
	byUnit := usedOutputs(declared, func(read stack.Read) string { return read.Unit })
	for dir, outputs := range f.unitNotes().Outputs(checkout.Name()) {
		read := run.UpstreamRead{Name: dir, Directory: dir, Workspace: f.Workspace, Digests: map[string]string{}, Used: byUnit[dir]}
		outputs.ForEach(func(name, output gjson.Result) bool {
			read.Digests[name.Str] = value.Digest([]byte(output.Get("value").Raw))
			return true
		})
		reads = append(reads, read)
	}
	return reads
}
