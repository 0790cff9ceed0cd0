package build

import (
	"context"
	"fmt"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/store"
)

const (
	// The ledger keeps this much of the end of a task's output.
	logLimit       = 256 << 10
	longestBackoff = 10 * time.Minute
)

// task is a claimed task, and then its outcome.
type task struct {
	job.Task
	lane     *lane
	tuple    int64
	set      partition.Set
	seq      int64
	priority int64
	wasWhole partition.Set // of a direct job: what was not incomplete before the claim

	attempts int
	started  time.Time
	spent    time.Duration
	log      job.Tail
	written  []store.Written
	err      error
	// stopped is set when the build ended it, so that it has not failed.
	stopped bool
	// touched is set when publishing began, so that a failure may have left some of it new.
	touched bool
}

// perform runs a task until it succeeds or has no retries left. starting ends first when a build drains.
func (b *builder) perform(running, starting context.Context, t *task, place *ticket) {
	j := t.lane.job
	for pause := j.RetryDelay; ; place = b.Pool.enqueue(t.Dataset, j.Concurrency, t.priority) {
		if t.stopped = !b.Pool.wait(starting, place); t.stopped {
			return
		}
		began := time.Now()
		if t.attempts++; t.attempts == 1 {
			t.started = began
		}
		t.err = b.attempt(running, t)
		t.spent += time.Since(began)
		b.Pool.leave(place)
		if t.stopped = t.err != nil && running.Err() != nil; t.err == nil || t.stopped || t.attempts > j.Retries {
			return
		}
		message, _ := fault.Split(t.err)
		_, _ = fmt.Fprintf(&t.log, "partita: attempt %d failed: %s; trying again in %s\n", t.attempts, message, pause)
		select {
		case <-time.After(pause):
		case <-starting.Done():
		}
		if !j.FlatRetries {
			pause = min(2*pause, max(longestBackoff, j.RetryDelay))
		}
	}
}

func (b *builder) attempt(ctx context.Context, t *task) error {
	if err := b.checkpoint("claimed"); err != nil {
		return err
	}
	t.Attempt = store.Attempt{Owner: b.owner, Serial: b.serial.Add(1)}
	staged, err := b.runner.Run(ctx, t.Task, &t.log)
	if err != nil {
		return err
	}
	if err := b.checkpoint("staged"); err != nil {
		return err
	}
	// The work is done, so an interruption may as well keep it.
	ctx = context.WithoutCancel(ctx)
	t.touched = true
	if t.written, err = b.runner.Publish(ctx, t.Task, staged, b.Book.Fence.Check); err != nil {
		_ = b.runner.Discard(ctx, t.Task, staged) // the first error is the one to tell
		return err
	}
	return b.checkpoint("published")
}
