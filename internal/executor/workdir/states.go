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
	"slices"
	"sync"

	"github.com/google/uuid"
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
	// Readers are the actions that have only the outputs of another directory's state at Path. It is empty for an action's own.
	Readers []uuid.UUID `json:",omitempty"`
}

// lending makes changes to loans take turns, since actions of one run can share one.
var lending sync.Mutex

const notBeside = "an action that reads the state %s cannot run beside the one that it belongs to: remove run_next between them"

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
	lending.Lock()
	defer lending.Unlock()
	if l, _ := readLoan(r.loanFile(name)); len(l.Readers) > 0 {
		return fmt.Errorf(notBeside, name)
	}
	return r.lend(name, nil, state)
}

// LendOutputs is PlaceState for an action that only reads the file. Several can at once.
func (r *Run) LendOutputs(name string, reader uuid.UUID, state []byte) error {
	lending.Lock()
	defer lending.Unlock()
	l, err := readLoan(r.loanFile(name))
	if err != nil {
		return r.lend(name, []uuid.UUID{reader}, state)
	}
	if placed, _ := r.ReadState(name); len(l.Readers) == 0 {
		return fmt.Errorf(notBeside, name)
	} else if !bytes.Equal(placed, state) {
		return fmt.Errorf("the outputs in %s have changed while another action of this run reads them: retry the run", name)
	}
	l.Readers = append(l.Readers, reader)
	return r.saveLoan(l)
}

// ReturnOutputs undoes LendOutputs, once the last reader has ended.
func (r *Run) ReturnOutputs(name string, reader uuid.UUID) error {
	lending.Lock()
	defer lending.Unlock()
	l, _ := readLoan(r.loanFile(name))
	if !slices.Contains(l.Readers, reader) {
		return nil
	}
	if l.Readers = slices.DeleteFunc(l.Readers, func(id uuid.UUID) bool { return id == reader }); len(l.Readers) > 0 {
		return r.saveLoan(l)
	}
	return r.endLoan(l)
}

func (r *Run) lend(name string, readers []uuid.UUID, state []byte) error {
	committed, err := r.CommittedState(name)
	if err != nil {
		return err
	}
	l := loan{Path: name, Committed: committed, Readers: readers}
	if err := r.saveLoan(l); err != nil {
		return err
	}
	return r.setState(l, state)
}

func (r *Run) saveLoan(l loan) error {
	record, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(r.dir, statesDir), 0o700); err != nil {
		return err
	}
	return replaceFile(r.loanFile(l.Path), record)
}

// WithdrawState undoes PlaceState: the state and its backup go, and a committed file comes back.
func (r *Run) WithdrawState(name string) error {
	lending.Lock()
	defer lending.Unlock()
	l, err := readLoan(r.loanFile(name))
	if errors.Is(err, fs.ErrNotExist) || len(l.Readers) > 0 {
		return nil
	} else if err != nil {
		l = loan{Path: name} // A power cut emptied the record. The clear copy must still go.
	}
	return r.endLoan(l)
}

func (r *Run) endLoan(l loan) error {
	if err := r.setState(l, l.Committed); err != nil {
		return err
	}
	return os.Remove(r.loanFile(l.Path))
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
