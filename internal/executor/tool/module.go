package tool

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/planward/planward/internal/executor/workdir"
	"github.com/planward/planward/internal/tfconfig"
)

// Module is the configuration in one directory of a checkout, read as far as Planward needs it before init.
type Module struct {
	*tfconfig.Module
	checkout *os.Root
	registry string
}

// Files are those of a checkout.
type Files struct{ Checkout *os.Root }

func (f Files) ReadDir(dir string) ([]fs.DirEntry, error) { return workdir.ReadDir(f.Checkout, dir) }

func (f Files) ReadFile(name string) ([]byte, error) {
	return workdir.ReadFile(f.Checkout, name, tfconfig.MaxFileBytes)
}

func (f Files) ReadLink(name string) (string, error) { return f.Checkout.Readlink(name) }

// ReadModule reads dir, a directory of the checkout, as the tool of that DefaultRegistry would.
func ReadModule(checkout *os.Root, dir, registry string) (*Module, error) {
	entries, err := workdir.ReadDir(checkout, dir)
	if err != nil {
		return nil, fmt.Errorf("read the working directory %q: %w", dir, err)
	}
	names := tfconfig.FileNames(entries, registry != TerraformRegistry)
	if len(names) == 0 {
		advice := "set working_directory to the directory that holds them"
		if len(tfconfig.FileNames(entries, true)) > 0 {
			advice = "only the tool OPENTOFU reads its .tofu files"
		} else if isUnit(checkout, dir) {
			advice = "it is a Terragrunt unit, so give the action terragrunt: true"
		}
		return nil, fmt.Errorf("the working directory %q has no .tf files: %s", dir, advice)
	}
	m, err := tfconfig.ReadModule(Files{checkout}, dir, names)
	if err != nil {
		return nil, err
	}
	return &Module{Module: m, checkout: checkout, registry: registry}, nil
}
