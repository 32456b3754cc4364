package action

import (
	"context"
	"errors"

	"github.com/google/uuid"
)

// Runner runs the actions of one node.
type Runner struct{ config Config }

func NewRunner(c Config) (*Runner, error)               { return &Runner{config: c}, nil }
func (r *Runner) Inspect(Spec) (Backend, error)         { return Backend{}, errors.ErrUnsupported }
func (r *Runner) Start(Spec) error                      { return errors.ErrUnsupported }
func (r *Runner) Started(int64, uuid.UUID) bool         { return false }
func (r *Runner) Stop(int64, uuid.UUID) error           { return errors.ErrUnsupported }
func (r *Runner) Forget(int64, uuid.UUID) error         { return errors.ErrUnsupported }
func (r *Runner) Running(int64) bool                    { return false }
func (r *Runner) Unrecorded(int64) []uuid.UUID          { return nil }
func (r *Runner) Follow(context.Context, int64, uuid.UUID, Observer) (Result, error) {
	return Result{}, errors.ErrUnsupported
}
