package workdir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
)

// Note names something that a step leaves to later ones, out of the reach of commands. A snapshot holds it.
type Note string

const (
	// PlanJSON is a Plan's `show -json`, for the scripts after it.
	PlanJSON Note = ".show"
	// Secrets are those that a step has learnt, as a JSON list, for the scripts after it.
	Secrets Note = ".secrets"
	// UnitDir is the directory of the checkout in which Terragrunt ran a Plan, for its Apply.
	UnitDir Note = ".unit"
)

// KeepNote stores a step's note, compressed as a plan file is, in place of the one that it had.
func (r *Run) KeepNote(step uuid.UUID, note Note, content []byte) error {
	dir := filepath.Join(r.dir, plansDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	_, err := w.Write(content)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, step.String()+string(note)), packed.Bytes())
}

// ReadNote returns a step's note. The error is fs.ErrNotExist if it left none.
func (r *Run) ReadNote(step uuid.UUID, note Note) ([]byte, error) {
	packed, err := os.ReadFile(filepath.Join(r.dir, plansDir, step.String()+string(note)))
	if err != nil {
		return nil, err
	}
	content, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("read what action execution %s left: %w", step, err)
	}
	return io.ReadAll(content)
}

// ReadNotes returns that note of every step that left one.
func (r *Run) ReadNotes(note Note) (all [][]byte, _ error) {
	entries, err := os.ReadDir(filepath.Join(r.dir, plansDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		name, wanted := strings.CutSuffix(e.Name(), string(note))
		if step, err := uuid.Parse(name); wanted && err == nil {
			content, err := r.ReadNote(step, note)
			if err != nil {
				return nil, err
			}
			all = append(all, content)
		}
	}
	return all, nil
}
