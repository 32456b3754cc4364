package workdir

import "os"

// Exists reports whether anything of the run is on this node.
func (r *Run) Exists() bool {
	_, err := os.Lstat(r.Dir())
	return err == nil
}
