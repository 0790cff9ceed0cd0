package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// Outlook is the project as a scheduler sees it: a plan for every dataset's due partitions, and what holds each dataset back.
type Outlook struct {
	*plan.Plan
	// Brakes goes by Dataset.Index.
	Brakes []Brakes
}

// Brakes is what keeps a scheduler from building one dataset.
type Brakes struct {
	// Unreadable is the error of its store, and Reading is set while that has neither failed nor answered.
	Unreadable string
	Reading    bool
	// UnreadableSince is when either began.
	UnreadableSince int64
	// HeldBy names the datasets upstream of it of which either is so.
	HeldBy []string

	// TooOld is stale, and kept by `auto_rebuild` alone. Its cost leaves out what it reads, and is 0 seconds if unknown.
	TooOld        partition.Set
	TooOldTasks   int64
	TooOldSeconds float64
	// Cancelled is what someone stopped a build of.
	Cancelled partition.Set

	// InStreak is the partitions of its latest tasks, if they failed alike.
	InStreak partition.Set
	// RestsUntil is when its next trial is due, or 0 if it is not resting.
	RestsUntil int64
	// Failure is the task of its newest failed partition, with FailureOf for its error, and no output.
	Failure *Task
}

// Unknown reports whether nothing can be said of the dataset's partitions just now.
func (b Brakes) Unknown() bool { return b.Unreadable != "" || b.Reading || b.HeldBy != nil }

// Survey reads the stores, and passes the outlook to use, which must not keep its plan. The engine must be wary.
func (e *Engine) Survey(ctx context.Context, now int64, use func(Outlook)) (err error) {
	s := e.newSession(Request{Now: now})
	defer s.close(&err)
	if err := s.aim(ctx, false); err != nil {
		return err
	}
	if err := s.observe(ctx); err != nil {
		return err
	}
	return s.showOutlook(ctx, use)
}

// Recall is Survey by the ledger alone. It follows a build's progress without asking the stores again.
// No ledger says what is unavailable, so it is given the periods that were, by dataset.
func (e *Engine) Recall(ctx context.Context, now int64, unavailable map[string]span.Set, use func(Outlook)) (err error) {
	s := e.newSession(Request{Now: now})
	defer s.close(&err)
	s.leaveOutFailed()
	if err := s.aim(ctx, false); err != nil {
		return err
	}
	s.holdBack()
	for _, d := range s.graph.Datasets {
		s.world.Fold(d)
		s.world.NoteUnavailable(d, nil, partition.Of(d.Grid.Space.All().Set(), unavailable[d.Name]))
	}
	return s.showOutlook(ctx, use)
}

func (s *session) showOutlook(ctx context.Context, use func(Outlook)) (err error) {
	s.world.Unasked = true
	outlook := Outlook{Brakes: make([]Brakes, len(s.graph.Datasets))}
	outlook.Plan, err = s.planAsScheduled(ctx)
	if err != nil {
		return err
	}
	for i, d := range s.graph.Datasets {
		outlook.Brakes[i], err = s.brakesOf(ctx, d, outlook.Health[i])
		if err != nil {
			return err
		}
	}
	s.addOutages(outlook.Brakes)
	use(outlook)
	return nil
}

// planAsScheduled plans without what a scheduler's builds leave alone: the readers of what failed are blocked, and
// those of what is put off or is yet to be checked are waiting.
func (s *session) planAsScheduled(ctx context.Context) (*plan.Plan, error) {
	p := plan.New(s.world, s.targets, s.reach, plan.Options{})
	unchecked, err := s.leftToCheck(ctx, p)
	if err != nil {
		return nil, err
	}
	n := len(p.Steps)
	options := plan.Options{Failed: make([]partition.Set, n), Leave: make([]partition.Set, n), Unchecked: unchecked}
	leavesAny := false
	for i, d := range s.graph.Datasets {
		failed, putOff := s.world.Braked(d, p.Steps[i].Build)
		options.Failed[i], options.Leave[i] = failed.Subtract(s.world.Record(d).Claimed("")), putOff
		leavesAny = leavesAny || !partition.Union(options.Failed[i], putOff, unchecked[i]).Empty()
	}
	if leavesAny {
		p = plan.New(s.world, s.targets, s.reach, options)
	}
	return p, nil
}

func (s *session) brakesOf(ctx context.Context, d *graph.Dataset, health state.Health) (b Brakes, err error) {
	record := s.world.Record(d)
	fresh := health.Exists.Subtract(health.Stale)
	undone := s.reach[d.Index].Subtract(fresh).Subtract(record.Claimed(""))
	b.Cancelled = s.world.Cancelled(d, undone)
	if streak := s.world.Streak(d); streak.Tasks > 0 {
		b.InStreak = record.InStreak
		if streak.Rests() {
			b.RestsUntil = streak.Until
		}
	}
	if failed := s.world.Failed(d, undone); !failed.Empty() {
		tuple, ordinal := failed.From(failed.Bounds().Hi - 1).First()
		tasks, err := s.book.TasksOf(ctx, d, tuple, ordinal, 1)
		if err != nil {
			return b, err
		}
		if len(tasks) > 0 {
			b.Failure = &tasks[0]
			b.Failure.Error, b.Failure.Log = FailureOf(tasks[0]), ""
		}
	}
	b.TooOld = s.world.KeptForAge(d, health)
	if b.TooOld.Empty() {
		return b, nil
	}
	pace, err := s.book.Pace(ctx, d)
	b.TooOldTasks = build.Tasks(b.TooOld, s.Project.Datasets[d.Name])
	b.TooOldSeconds = pace.Seconds() * float64(b.TooOldTasks)
	return b, err
}

// addOutages tells the lookout which stores could be read, and adds what it knows of the others.
func (s *session) addOutages(brakes []Brakes) {
	for _, d := range s.graph.Datasets {
		s.lookout.noteFailure(d.Name, s.unreadable.failures[d.Name], s.graph.Now)
		health, own := s.lookout.health(d.Name), &brakes[d.Index]
		if health.failure == nil {
			continue
		}
		own.UnreadableSince = health.since
		own.Reading = errors.Is(health.failure, errSilent)
		if !own.Reading {
			own.Unreadable = health.failure.Error()
		}
		s.holdReaders(d, d, brakes)
	}
}

func (s *session) holdReaders(unreadable, d *graph.Dataset, brakes []Brakes) {
	held := slices.Clone(d.Siblings)
	for _, e := range d.Readers {
		held = append(held, e.Out)
	}
	for _, reader := range held {
		if own := &brakes[reader.Index]; reader != unreadable && !slices.Contains(own.HeldBy, unreadable.Name) {
			own.HeldBy = append(own.HeldBy, unreadable.Name)
			s.holdReaders(unreadable, reader, brakes)
		}
	}
}

// So many datasets are named as the cause of a build.
const toldCauses = 3

// causeOf says what a plan's work is owed to. It asks about the newest partition of each dataset that reads none which is built.
func (s *session) causeOf(ctx context.Context, p *plan.Plan) string {
	history := &pastChanges{ctx: ctx, book: s.book, logs: map[*graph.Dataset][]state.Change{}}
	var causes []string
	follows := make([]bool, len(p.Steps))
	for i, d := range s.graph.Datasets {
		work := p.Steps[i].Build
		downstream := slices.ContainsFunc(d.Edges, func(e *graph.Edge) bool { return follows[e.In.Index] })
		follows[i] = downstream || !work.Empty()
		if downstream || work.Empty() {
			continue
		}
		if len(causes) == toldCauses {
			return strings.Join(causes, "; ") + "; and more"
		}
		tuple, ordinal := work.From(work.Bounds().Hi - 1).First()
		cause := say(p.Why(history, d, tuple, ordinal).Root())
		if !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return strings.Join(causes, "; ")
}

func say(cause *plan.Cause) string {
	switch {
	case cause.At != "":
		return fmt.Sprintf("%s %s: %s", cause.Dataset, cause.Partition, cause.State)
	case cause.Reason != "":
		return fmt.Sprintf("%s %s: %s", cause.Dataset, cause.Partition, cause.Reason)
	}
	return fmt.Sprintf("%s %s is %s", cause.Dataset, cause.Partition, cause.State)
}
