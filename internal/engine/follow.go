package engine

import (
	"context"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
)

const followInterval = 250 * time.Millisecond

// Follower is told of a running task, and then of its output.
type Follower struct {
	Found func(Task)
	// Printed is given each new piece, and how many bytes before it were gone before they could be read.
	Printed func(missed int, text string)

	shown int
}

// take passes on what is new in the end of an output.
func (f *Follower) take(log string) {
	from, text := job.SplitEnd(log)
	if end := from + len(text); end > f.shown {
		f.Printed(max(from-f.shown, 0), text[max(f.shown-from, 0):])
		f.shown = end
	}
}

// Follow waits for the task that is running on a partition to end, and returns it.
// If none is running, it is LastLog, and the follower is told nothing.
func (e *Engine) Follow(ctx context.Context, req Request, follower *Follower) (task *Task, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	t, err := s.findRunning(ctx, true)
	if err != nil {
		return nil, err
	}
	if t == nil {
		return s.lastTask(ctx)
	}
	follower.Found(t.Task)
	for running := true; running; {
		if err := s.readLog(ctx, t); err != nil {
			return nil, err
		}
		follower.take(t.Log)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(followInterval):
		}
		if running, err = s.stillRunning(ctx, t); err != nil {
			return nil, err
		}
	}
	if task, err = s.endOf(ctx, t); err == nil {
		follower.take(task.Log)
	}
	return task, err
}

// stillRunning also finds the output of a task that had printed nothing.
func (s *session) stillRunning(ctx context.Context, t *runningTask) (bool, error) {
	alive, err := s.ledger.Held(ctx, t.build.Owner)
	if err != nil || !alive {
		return false, err
	}
	if err := s.book.Refresh(ctx); err != nil || s.askedInHand(t.build, t.dataset).Intersect(t.first).Empty() {
		return false, err
	}
	outputs, err := s.ledger.Outputs(ctx, t.build.Owner)
	if t.serial != 0 { // the build may have claimed the partition again
		return slices.ContainsFunc(outputs, func(o ledger.Output) bool { return o.Serial == t.serial }), err
	}
	for _, o := range outputs {
		if !s.partitionsOf(o, t.dataset).Intersect(t.first).Empty() {
			t.serial, t.Seq = o.Serial, o.Seq
		}
	}
	return true, err
}

// endOf returns the record of a task that was running.
func (s *session) endOf(ctx context.Context, t *runningTask) (*Task, error) {
	tuple, ordinal := t.first.First()
	tasks, err := s.book.TasksOf(ctx, t.dataset, tuple, ordinal, recentTasks)
	if err != nil {
		return nil, err
	}
	for _, ended := range tasks {
		if ended.Build == t.Build && (t.serial == 0 || ended.Seq == t.Seq) {
			return &ended, nil
		}
	}
	return nil, fault.New(fault.Unmet, "%s %s did not end in build %d, which has withdrawn it or has died", t.Dataset, t.Partitions, t.Build).
		WithFix("`partita history` says how the build stands")
}
