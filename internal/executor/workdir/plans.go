package workdir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
)

// What init leaves in a working directory.
const (
	DotTerraform = ".terraform"
	LockFile     = ".terraform.lock.hcl"
)

// MaxLockFileBytes bounds a dependency lock file.
const MaxLockFileBytes = 16 << 20

// ClearInit removes .terraform from dir, a directory of the checkout.
func (r *Run) ClearInit(dir string) error {
	work, err := r.Checkout()
	if err != nil {
		return err
	}
	defer work.Close()
	return removeAll(work, path.Join(dir, DotTerraform))
}

// KeepInit puts a Plan's .terraform and lock file out of the reach of later
// commands, without the providers. Calling it again changes nothing.
func (r *Run) KeepInit(planID uuid.UUID, dir string) error {
	work, err := r.Checkout()
	if err != nil {
		return err
	}
	defer work.Close()
	kept := filepath.Join(r.dir, plansDir, planID.String())
	if _, err := os.Stat(kept); err == nil {
		return nil
	}
	staging := kept + ".new"
	if err := RemoveAll(staging); err != nil {
		return err
	}
	if err := os.MkdirAll(staging, 0o700); err != nil {
		return err
	}
	to, err := os.OpenRoot(staging)
	if err != nil {
		return err
	}
	defer to.Close()
	if err := copyInit(work, dir, to, "."); err != nil {
		return err
	}
	return os.Rename(staging, kept)
}

// RestoreInit gives dir what KeepInit kept of a Plan, in place of what it has.
func (r *Run) RestoreInit(planID uuid.UUID, dir string) error {
	run, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer run.Close()
	kept, err := run.OpenRoot(path.Join(plansDir, planID.String()))
	if err != nil {
		return err
	}
	defer kept.Close()
	work, err := r.Checkout()
	if err != nil {
		return err
	}
	defer work.Close()
	for _, name := range []string{DotTerraform, LockFile} {
		if err := removeAll(work, path.Join(dir, name)); err != nil {
			return err
		}
	}
	return copyInit(kept, ".", work, dir)
}

func copyInit(from *os.Root, fromDir string, to *os.Root, toDir string) error {
	// Repositories often link one lock file into several directories, so this follows links.
	lock, err := ReadFile(from, path.Join(fromDir, LockFile), MaxLockFileBytes)
	if err == nil {
		err = createFile(to, path.Join(toDir, LockFile), 0o644, bytes.NewReader(lock))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("copy the lock file: %w", err)
	}
	source := path.Join(fromDir, DotTerraform)
	if _, err := from.Lstat(source); errors.Is(err, fs.ErrNotExist) {
		return nil // Without a backend, modules or providers, init makes none.
	}
	var copied budget
	return Walk(from, source, func(name string, info fs.FileInfo) error {
		below := strings.TrimPrefix(name, source)
		if below == "/providers" || below == "/plugins" || info.Name() == dotGit {
			return fs.SkipDir
		}
		if err := copied.spend(name, info); err != nil {
			return err
		}
		return copyEntry(from, name, info, to, path.Join(toDir, DotTerraform, below))
	})
}

func copyEntry(from *os.Root, name string, info fs.FileInfo, to *os.Root, target string) error {
	switch {
	case info.IsDir():
		return createDir(to, target, info.Mode().Perm()|0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(link, target)
	case info.Mode().IsRegular():
		f, _, err := OpenFile(from, name)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := createFile(to, target, info.Mode().Perm(), f); err != nil {
			return err
		}
		return to.Chtimes(target, info.ModTime(), info.ModTime())
	}
	return nil
}

// ClearUnitInits removes .terraform from every directory in which Terragrunt has run the tool, those of dependencies too.
func (r *Run) ClearUnitInits() error {
	work, err := r.Checkout()
	if err != nil {
		return err
	}
	defer work.Close()
	return Walk(work, ".", func(name string, info fs.FileInfo) error {
		switch base := info.Name(); {
		case base == dotGit:
			return fs.SkipDir
		case (base == DotTerraform || base == ErroredState) && strings.Contains("/"+name, "/.terragrunt-cache/"):
			return cmp.Or(removeAll(work, name), fs.SkipDir)
		}
		return nil
	})
}
