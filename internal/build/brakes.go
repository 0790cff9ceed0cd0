package build

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// This file holds what keeps tasks that a round has already queued from starting.

// ErrCancelled, as the cause of a build's context, says that someone stopped it. A scheduler then leaves its work alone.
var ErrCancelled = errors.New("the build was cancelled")

// brake belongs to one job in one round. Its methods are called from many goroutines.
type brake struct {
	// starting ends when no more of the job's tasks or retries are to start.
	starting context.Context
	apply    context.CancelFunc
	// leaving counts the tasks that have passed the brake, and whose jobs are not yet known to have begun.
	leaving atomic.Int64
	// running counts those whose jobs are known to have begun, and have not ended.
	running atomic.Int64
	// proven is set once a task has succeeded.
	proven atomic.Bool

	mu sync.Mutex
	// streak runs ahead of the record's, which tasks that fail fast would outrun.
	streak state.Streak
}

func newBrake(ctx context.Context, streak state.Streak) *brake {
	b := &brake{streak: streak}
	b.starting, b.apply = context.WithCancel(ctx)
	return b
}

func (b *brake) applied() bool { return b.starting.Err() != nil }

// holds reports whether no job can begin any more.
func (b *brake) holds() bool { return b.applied() && b.leaving.Load() == 0 }

// pass counts a task in, before it looks whether it is withdrawn. The caller must call end once the runner is done with it.
func (b *brake) pass(urgency job.Urgency) (start job.Start, end func()) {
	b.leaving.Add(1)
	begun := sync.OnceFunc(func() {
		b.running.Add(1)
		b.leaving.Add(-1)
	})
	end = func() {
		begun()
		b.running.Add(-1)
	}
	return job.Start{Urgency: urgency, Withdrawn: b.starting.Done(), Begun: begun}, end
}

// trusted is how many tasks may be in flight of a job that has yet to succeed: those that it takes to rest, and more
// as they are seen to last.
func (b *brake) trusted() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(state.RestAfter-int(b.streak.Tasks), 1) + 2*int(b.running.Load())
}

// isRationed reports whether a job must show that it works before more of its tasks are queued.
// Workers would run through a long queue of tasks that fail at once before it could be withdrawn.
func (r *round) isRationed(l *backlog) bool {
	stopsOnFailure := r.options.Background || r.options.FailFast
	if r.setup.Project.Executor == nil || !stopsOnFailure || l.brake.proven.Load() {
		return false
	}
	return l.inFlight >= l.brake.trusted()
}

// count adds a scheduled task's end to the streak, and applies the brake if the dataset is to rest.
func (b *brake) count(t *task) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case t.succeeded():
		b.streak = state.Streak{}
	case t.jobFailed() && !t.pardoned:
		b.streak = b.streak.With(t.cause())
	}
	if b.streak.Rests() {
		b.apply()
	}
}

// numbers is compiled on demand, so that commands do not pay for it as they start.
var numbers = lazy.Regexp(`status \d+|\d[\d,]*`)

// cause is the same for tasks that failed alike: with one message, but for its numbers and their key values.
func (t *task) cause() uint64 {
	message, _ := fault.Split(t.err)
	message, _, _ = strings.Cut(message, "\n")
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" '\"/|=:", r) })
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(t.Keys, word) })
	return xxh3.HashString(numbers().ReplaceAllStringFunc(strings.Join(words, " "), func(number string) string {
		if strings.HasPrefix(number, "status") {
			return number
		}
		return ""
	}))
}

// noteEnd is called as a task ends, before another can take its slot.
func (r *round) noteEnd(t *task) {
	if t.succeeded() {
		t.lead.brake.proven.Store(true)
	}
	if r.options.Background {
		t.lead.brake.count(t)
	}
	if r.options.FailFast && t.err != nil && !t.stopped {
		r.failedFast.Store(true)
		r.drain()
	}
}

// clock is the project's now, moved on by the time that the build has taken.
func (b *builder) clock() int64 { return b.world.Graph.Now + int64(time.Since(b.began).Seconds()) }

// stopped reports whether no more tasks are to write a dataset.
func (r *round) stopped(l *backlog) bool {
	r.haltIfSuperseded(l.Dataset)
	return l.state.halted || r.options.Background && r.world.Record(l.Dataset).Paused
}

// applyBrakes withdraws the work of each job that is to stop. A pause waits until the record says that this is done.
func (r *round) applyBrakes() {
	for _, l := range r.active {
		if l.brake == nil {
			continue
		}
		l.onTrial = l.onTrial && l.inFlight > 0
		rests := r.options.Background && !l.onTrial && r.world.Resting(l.Dataset)
		if rests || slices.ContainsFunc(l.outputs, r.stopped) {
			l.brake.apply()
		}
		if !l.brake.applied() {
			continue
		}
		if !l.withdrawn {
			r.withdraw(l)
		}
		for _, out := range l.outputs {
			r.world.SetStarting(out.Dataset, r.owner, r.options.Background && !l.brake.holds())
		}
	}
}

// withdraw leaves a job's unclaimed work to the next plan. A scheduled round may last for hours, so it
// lets go of what waits for that work too, and other builds can take it up as soon as the brake is released.
func (r *round) withdraw(l *backlog) {
	r.outdated = true
	l.withdrawn, l.ready = true, nil
	r.dropPending(l)
}

func (r *round) dropPending(l *backlog) {
	l.pending = nil
	if !r.options.Background {
		return
	}
	dropped := func(in *graph.Dataset) partition.Set {
		if input := &r.backlogs[in.Index]; slices.Contains(l.outputs, input) {
			return input.unfinished
		}
		return nil
	}
	for _, reader := range r.active {
		if !r.readersOf(reader, reader.pending, dropped).Empty() {
			r.dropPending(reader)
		}
	}
}

// needsLook reports whether a scheduled round should commit although no task has ended: one of its datasets may
// have been paused, or a pause is waiting to hear that it holds.
func (r *round) needsLook(ctx context.Context) bool {
	var running []*graph.Dataset
	for _, l := range r.active {
		if l.brake == nil || l.inFlight == 0 {
			continue
		}
		if l.brake.holds() && r.world.Record(l.Dataset).Starting(r.owner) {
			return true
		}
		running = append(running, l.AllOutputs()...)
	}
	moved, _ := r.setup.Book.Moved(ctx, running) // if the ledger is down, the next commit says so
	return moved
}

// holdBackCancelled drops from a scheduled round what another build has recorded as cancelled since the plan.
func (r *round) holdBackCancelled(l *backlog) {
	if !r.options.Background || r.world.Record(l.Dataset).Cancelled.Empty() {
		return
	}
	r.world.Fold(l.Dataset)
	cancelled := r.world.Cancelled(l.Dataset, l.ready)
	l.ready = l.ready.Subtract(cancelled)
	r.outdated = r.outdated || !cancelled.Empty()
}

func isCancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrCancelled) }

// keepCancelled records the work that a cancelled build has left undone.
func (b *builder) keepCancelled(ctx context.Context) error {
	return b.setup.Book.Update(ctx, func() error {
		for i, d := range b.world.Graph.Datasets {
			b.cancel(d, b.result.Plan.Steps[i].Build)
		}
		return nil
	})
}

// noteCancelled is keepCancelled for a round whose jobs have yet to stop, in case the process dies meanwhile.
func (r *round) noteCancelled() {
	if !isCancelled(r.starting) {
		return
	}
	for _, l := range r.active {
		r.cancel(l.Dataset, l.unfinished)
	}
}

func (b *builder) cancel(d *graph.Dataset, planned partition.Set) {
	health := b.result.Plan.Health[d.Index]
	fresh := health.Exists.Subtract(health.Stale) // it was only forced
	if undone := planned.Subtract(fresh); !undone.Empty() {
		b.world.Cancel(d, undone)
	}
}
