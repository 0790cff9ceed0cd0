package job

import (
	"context"
	"errors"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
)

// Discard removes a staged output that will not be published, even if ctx has ended.
func (r *Runner) Discard(ctx context.Context, task Task, _ Staged) error {
	return r.clear(task, func(out *attempt) error {
		return out.writer().Discard(context.WithoutCancel(ctx), out.target())
	})
}

// Sweep removes all that the owner of a task's attempt has staged for its outputs, even if ctx has ended.
func (r *Runner) Sweep(ctx context.Context, task Task) error {
	return r.clear(task, func(out *attempt) error {
		return out.writer().Recover(context.WithoutCancel(ctx), task.Attempt.Owner)
	})
}

// clear remembers a task whose staged output it cannot remove because the store is down.
func (r *Runner) clear(task Task, remove func(*attempt) error) error {
	a, err := r.attempt(task)
	if err != nil {
		return err
	}
	for _, out := range a.outputs() {
		if out.writer() != nil {
			err = errors.Join(err, remove(out))
		}
	}
	if isOutage(err) {
		r.unclearedMu.Lock()
		defer r.unclearedMu.Unlock()
		r.uncleared = append(r.uncleared, Task{Dataset: task.Dataset, Slice: task.Slice, Attempt: task.Attempt})
	}
	return err
}

func isOutage(err error) bool { return err != nil && fault.KindOf(err) == fault.Storage }

// ClearUp tries once more to remove what Discard and Sweep could not, and returns the attempts
// that may still have something staged. No task may be running.
func (r *Runner) ClearUp(ctx context.Context) (left []Task) {
	for _, task := range slices.Clone(r.uncleared) {
		// A store that is still down is not asked again.
		isDown := slices.ContainsFunc(left, func(t Task) bool { return t.Dataset == task.Dataset })
		if isDown || isOutage(r.Sweep(ctx, task)) {
			left = append(left, task)
		}
	}
	return left
}
