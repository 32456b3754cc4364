package workdir

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
)

// MaxStateBytes bounds a state file that is read from a checkout.
const MaxStateBytes = 1 << 30

// ErroredState is where the tool writes a state that its backend did not take.
const ErroredState = "errored.tfstate"

// loan records that a path of the checkout holds a kept state for the time of an action.
type loan struct {
	Path string
	// Committed is what the repository has at Path. Nil means nothing.
	Committed []byte
}

// files names the state file and the copies that the tool makes of it.
func (l loan) files() []string {
	dir, base := path.Split(l.Path)
	return []string{l.Path, l.Path + ".backup", dir + "." + base + ".lock.info"}
}

func (r *Run) loanFile(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(r.dir, statesDir, hex.EncodeToString(sum[:16])+".json")
}

func readLoan(file string) (loan, error) {
	var l loan
	raw, err := os.ReadFile(file)
	if err != nil {
		return l, err
	}
	return l, json.Unmarshal(raw, &l)
}

func (r *Run) loans() ([]loan, error) {
	entries, err := os.ReadDir(filepath.Join(r.dir, statesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []loan
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".json" {
			continue
		}
		l, err := readLoan(filepath.Join(r.dir, statesDir, e.Name()))
		if err != nil {
			return nil, err
		}
		all = append(all, l)
	}
	return all, nil
}

// CommittedState returns the file that the repository has at name, also while
// a kept state stands in its place. Nil means that there is none.
func (r *Run) CommittedState(name string) ([]byte, error) {
	if l, err := readLoan(r.loanFile(name)); err == nil {
		return l.Committed, nil
	}
	return r.ReadState(name)
}

// ReadState returns the file that is at name now. Nil means that there is none.
func (r *Run) ReadState(name string) ([]byte, error) {
	work, err := r.Checkout()
	if err != nil {
		return nil, err
	}
	defer work.Close()
	raw, err := ReadFile(work, name, MaxStateBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the state file %s: %w", name, err)
	}
	return raw, nil
}

// PlaceState puts state at name in the checkout, or with nil leaves no file there.
func (r *Run) PlaceState(name string, state []byte) error {
	committed, err := r.CommittedState(name)
	if err != nil {
		return err
	}
	l := loan{Path: name, Committed: committed}
	record, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(r.dir, statesDir), 0o700); err != nil {
		return err
	}
	if err := replaceFile(r.loanFile(name), record); err != nil {
		return err
	}
	return r.setState(l, state)
}

// WithdrawState undoes PlaceState: the state and its backup go, and a committed file comes back.
func (r *Run) WithdrawState(name string) error {
	l, err := readLoan(r.loanFile(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		l = loan{Path: name} // A power cut emptied the record. The clear copy must still go.
	}
	if err := r.setState(l, l.Committed); err != nil {
		return err
	}
	return os.Remove(r.loanFile(name))
}

func (r *Run) setState(l loan, state []byte) error {
	work, err := r.Checkout()
	if err != nil {
		return err
	}
	defer work.Close()
	for _, name := range l.files() {
		if err := removeAll(work, name); err != nil {
			return err
		}
	}
	if state == nil {
		return nil
	}
	return overwrite(work, l.Path, 0o600, bytes.NewReader(state))
}

// stateBackup matches the copies that `state mv` and `state rm` make, with any backend.
var stateBackup = regexp.MustCompile(`\.\d{10,}\.backup$`)

// ClearStateBackups removes those copies from a directory of the checkout, since they hold the state in clear.
func (r *Run) ClearStateBackups(dir string) error {
	work, err := r.Checkout()
	if err != nil {
		return err
	}
	defer work.Close()
	entries, _ := ReadDir(work, dir) // The script may have removed it.
	for _, e := range entries {
		if stateBackup.MatchString(e.Name()) {
			err = errors.Join(err, removeAll(work, path.Join(dir, e.Name())))
		}
	}
	return err
}
