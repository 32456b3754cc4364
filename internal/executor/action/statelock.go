package action

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/planward/planward/internal/executor/shim"
	"github.com/planward/planward/internal/executor/tool"
)

// explainLock says who holds the lock that a command did not get, and what to do. It returns "" if there was none.
func (f *follower) explainLock(c shim.Command) string {
	for _, e := range f.diagnostics {
		// An action that an older release started has no Backend, without which the text cannot be trusted.
		if !e.IsError() || f.Backend == "" {
			continue
		}
		if lock, held := tool.ReadStateLock(f.Backend, e.Diagnostic.Summary, e.Diagnostic.Detail); held {
			lines := []string{"The state is locked, so nothing was done. " + describeLock(lock, e.Time)}
			if f.observer.LockHolders != nil {
				lines = append(lines, f.observer.LockHolders(lock)...)
			}
			lines = append(lines, f.howToRelease(c, lock), "To wait longer for a lock, set -lock-timeout in additional_args.")
			return strings.Join(lines, "\n")
		}
	}
	return ""
}

// describeLock takes the time of the refusal, so that every Follow gives the same age.
func describeLock(lock tool.StateLock, refused time.Time) string {
	if lock.Who == "" && lock.Created.IsZero() {
		return "The backend does not say who holds the lock, or since when."
	}
	text := cmp.Or(lock.Who, "Somebody") + " took the lock"
	if !lock.Created.IsZero() {
		text += fmt.Sprintf(" %s ago, at %s", max(refused.Sub(lock.Created), 0).Round(time.Second), lock.Created.UTC().Format(time.RFC3339))
	}
	if lock.Operation != "" {
		text += ", for " + lock.Operation
	}
	return text + "."
}

func (f *follower) howToRelease(c shim.Command, lock tool.StateLock) string {
	const first = "If nothing is working on the state any more, "
	switch {
	case f.Backend == tool.PostgresBackend:
		return first + "end the database session that holds the lock: find it with " +
			"SELECT pid, client_addr, backend_start FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory', and call pg_terminate_backend(pid)."
	case tool.IsHosted(f.Backend):
		return first + "unlock the workspace in its settings at the backend's host."
	}
	return first + "release the lock in a TERRAFORM action, or from a checkout, with the same backend and workspace: " +
		tool.Display(c.Argv[0], []string{"force-unlock", lock.ID}, f.scrubber.Text)
}
