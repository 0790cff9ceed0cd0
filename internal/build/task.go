package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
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
	// lead is the backlog of the dataset whose job it runs.
	lead     *backlog
	outputs  []*output
	tuple    int64
	set      partition.Set
	spec     string
	seq      int64
	priority priority
	expected []*expectation
	// replaces is set when any of its partitions is there already.
	replaces bool
	// pardoned is set when its failure would not count towards a rest.
	pardoned bool
	// declined is set when it is not to run after all.
	declined bool
	turn     turn

	attempts int
	started  time.Time
	spent    time.Duration
	log      job.Tail
	copies   []Copy
	findings []check.Finding
	err      error
	// ran is set once its job has been started.
	ran bool
	// stopped is set when the build ended it, so that it has not failed.
	stopped bool
	// touched is set when publishing began, so that a failure may have left some of it new.
	touched bool
	// disturbed is set when an input or a watched file changed while it ran.
	disturbed bool
	// edited is a watched file that is no longer as it was when the project was loaded.
	edited string
}

// output is a task's part in one of the datasets that it writes.
type output struct {
	*task
	backlog *backlog
	// place is its place among the task's outputs.
	place   int
	reading *state.Reading
	// bases has each partition's Basis, if the dataset has any.
	bases []uint64
	old   []oldContent
	// accepted is the earlier periods of its keys that existed when it was claimed, if a check looks back on them.
	accepted span.Set
	written  []store.Written
}

// perform runs a task until it succeeds, has no retries left, or its job's brake is applied.
func (r *round) perform(running context.Context, t *task, place *ticket) {
	j, starting := t.lead.job, t.lead.brake.starting
	pause := j.RetryDelay
	defer t.turn.end()
	defer r.relay.noteEnd(t)
	for {
		t.stopped = !r.pool.wait(starting, place)
		if t.stopped {
			return
		}
		r.timedAttempt(running, t)
		ended := t.err == nil || t.stopped || t.attempts > j.Retries || t.failedCheck() || errors.Is(t.err, errUnchecked)
		if ended {
			r.noteEnd(t)
		}
		r.pool.leave(place)
		t.turn.end()
		if ended {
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
		place = r.pool.enqueue(t.Dataset, j.Concurrency, t.priority)
	}
}

func (b *builder) timedAttempt(ctx context.Context, t *task) {
	watch := t.lead.state.watch
	before, edited := watch.Look()
	if edited != "" || t.declined {
		t.edited, t.stopped = edited, true
		return
	}
	b.relay.noteAttempt(t, b.result.ID)
	began := time.Now()
	err := b.attempt(ctx, t)
	if errors.Is(err, job.ErrWithdrawn) {
		t.stopped = true
		return
	}
	t.err = err
	t.attempts++
	if t.attempts == 1 {
		t.started = began
	}
	t.spent += time.Since(began)
	after, edited := watch.Look()
	t.edited = edited
	t.disturbed = t.disturbed || after != before
	t.stopped = t.err != nil && (ctx.Err() != nil || edited != "" || errors.Is(err, job.ErrCutShort))
}

func (b *builder) attempt(ctx context.Context, t *task) error {
	if err := b.checkpoint("claimed"); err != nil {
		return err
	}
	found, err := b.lookBefore(ctx, t)
	if err != nil {
		return err
	}
	staged, err := b.runJob(ctx, t)
	if err != nil {
		return err
	}
	if err := b.checkpoint("staged"); err != nil {
		return err
	}
	// The work is done, so an interruption may as well keep it.
	lasting := context.WithoutCancel(ctx)
	err = b.judge(ctx, t, staged)
	if err == nil {
		err = b.publish(lasting, t, staged, found)
	}
	if err != nil {
		_ = b.runner.Discard(lasting, t.Task, staged) // the first error is the one to tell
		return err
	}
	for _, out := range t.outputs {
		b.noteSizes(out, staged.Report(out.place))
	}
	return b.checkpoint("published")
}

func (b *builder) runJob(ctx context.Context, t *task) (staged job.Staged, err error) {
	start, end := t.lead.brake.pass(t.priority.urgency)
	defer end()
	if start.IsWithdrawn() {
		return staged, job.ErrWithdrawn
	}
	t.Start = start
	for _, out := range t.outputs {
		if !out.backlog.job.Direct {
			continue
		}
		if err := b.setAside(ctx, out, false); err != nil {
			return staged, err
		}
	}
	t.Attempt = store.Attempt{Owner: b.owner, Serial: b.serial.Add(1)}
	staged, err = b.runner.Run(ctx, t.Task, &t.log)
	t.ran = t.ran || !errors.Is(err, job.ErrWithdrawn)
	return staged, err
}

func (b *builder) publish(ctx context.Context, t *task, staged job.Staged, found finding) error {
	if err := b.lookAfter(ctx, t, &found); err != nil {
		return err
	}
	t.disturbed = found.changed
	// An input that went while the job ran may be missing from the result, or the job may have consumed it.
	// Either the old or the new could be the only good copy, so both stay.
	for _, out := range t.outputs {
		if err := b.setAside(ctx, out, found.vanished != ""); err != nil {
			return err
		}
	}
	t.touched = true
	written, err := b.runner.Publish(ctx, t.Task, staged, b.setup.Book.Fence.Check)
	if err != nil {
		return err
	}
	for i, own := range slices.Collect(slices.Chunk(written, len(t.Partitions))) {
		t.outputs[i].written = own
	}
	return nil
}
