package executor

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/executor/action"
	"github.com/planward/planward/internal/executor/toolchain"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/run"
)

// chooseTool gives spec its programs. The checkout must be there, as it may name a version.
func (x *Executor) chooseTool(ctx context.Context, target run.Target, spec *action.Spec) error {
	if target.Terragrunt {
		var err error
		if spec.Terragrunt, err = exec.LookPath("terragrunt"); err != nil {
			return fault.Invalid("node %s has no terragrunt: install Terragrunt 1.0 or later in a directory of the server's PATH", x.cfg.NodeName)
		}
	}
	binary, err := x.findBinary(ctx, target, *spec)
	if err != nil {
		return err
	}
	spec.Binary, spec.Version, spec.Notes = binary.Path, binary.Version, append([]string{binary.Note}, spec.Notes...)
	x.adviseAuto(target, binary, spec)
	return nil
}

func (x *Executor) findBinary(ctx context.Context, target run.Target, spec action.Spec) (toolchain.Binary, error) {
	if target.Tool == api.ToolCustom {
		path, err := exec.LookPath(target.Binary)
		if err != nil {
			return toolchain.Binary{}, fault.Invalid("custom_binary_path %q is not a program on node %s: install it there, or correct the path", target.Binary, x.cfg.NodeName)
		}
		return toolchain.Binary{Path: path, Note: "Using " + path}, nil
	}
	if !strings.EqualFold(target.Version, api.VersionAuto) {
		return x.tools.Resolve(ctx, target.Tool, target.Version)
	}
	pin, err := x.runner.Pin(spec, target.Tool)
	if err != nil {
		return toolchain.Binary{}, fault.BadInput(err)
	}
	return x.tools.ResolvePin(ctx, target.Tool, pin)
}

// adviseAuto warns where the latest version, which is the default, is not one that the repository asks for.
func (x *Executor) adviseAuto(target run.Target, binary toolchain.Binary, spec *action.Spec) {
	if target.Tool == api.ToolCustom || target.Version != "" && !strings.EqualFold(target.Version, api.VersionLatest) {
		return
	}
	if pin, err := x.runner.Pin(*spec, target.Tool); err == nil && !pin.Allows(binary.Version) {
		spec.Warnings = append(spec.Warnings, action.Warning{
			Summary: "The tool's version is not the repository's",
			Detail:  fmt.Sprintf("The action runs the latest, %s, and the repository asks for %s. To follow that, give the action version: auto.", binary.Version, pin),
		})
	}
}
