package action

import "path/filepath"

// FilePath is where an action finds the FILE variable with that key.
func (r *Runner) FilePath(spec Spec, key string) string {
	return filepath.Join(r.folder(spec.RunID, spec.ID).files(), key)
}
