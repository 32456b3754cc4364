package tool

import (
	"os"
	"path"

	"github.com/hashicorp/hcl/v2"

	"github.com/planward/planward/internal/executor/workdir"
	"github.com/planward/planward/internal/tfconfig"
)

// Lock is one provider in a dependency lock file.
type Lock struct {
	Source, Version string
	Hashes          []string
}

// ReadLockFile reads the lock file in dir. Without one, the error is fs.ErrNotExist.
func ReadLockFile(checkout *os.Root, dir string) ([]Lock, error) {
	name := path.Join(dir, workdir.LockFile)
	if _, err := checkout.Stat(name); err != nil {
		return nil, err
	}
	lock, err := tfconfig.ReadModule(Files{checkout}, dir, []string{workdir.LockFile})
	if err != nil {
		return nil, err
	}
	var locks []Lock
	for _, block := range lock.Blocks.OfType("provider") {
		l := Lock{Source: block.Labels[0]}
		l.Version, _ = tfconfig.Literal(tfconfig.Attribute(block.Body, "version"))
		if list := tfconfig.Attribute(block.Body, "hashes"); list != nil {
			items, _ := hcl.ExprList(list)
			for _, item := range items {
				if hash, ok := tfconfig.Literal(item); ok {
					l.Hashes = append(l.Hashes, hash)
				}
			}
		}
		locks = append(locks, l)
	}
	return locks, nil
}
