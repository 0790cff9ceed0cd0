// Package survey is a picture of every partition's state at one moment. It never
// changes, so the page, the metrics and the alerts all read it without a lock.
package survey

import (
	"reflect"
	"slices"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// Survey is the state of a whole project.
type Survey struct {
	Now      int64
	Datasets []*Dataset // inputs before their readers
	// Unavailable has, by dataset, the periods in which anything is.
	Unavailable map[string]span.Set
	// Spells has, by dataset, since when its stale partitions have been so, oldest first.
	Spells map[string][]Spell
	byName map[string]*Dataset
}

// Dataset is the state of one dataset's partitions.
type Dataset struct {
	*graph.Dataset
	Declared *project.Dataset
	engine.Brakes
	Paused bool
	// Late overlaps the states: it is what is not there although its deadline has passed, or has been stale for that long.
	Late partition.Set
	// StaleSince is when the partition that has been stale longest was first seen to be, or 0.
	// TooOldSince is the same of those that `auto_rebuild` holds back.
	StaleSince, TooOldSince int64

	// Unchecked overlaps them too: it is what is yet to be checked, or stands for a member's partition that is.
	Unchecked partition.Set

	hasWork bool
	// staleDeadline is when the next stale partition becomes late.
	staleDeadline int64
	sets          [len(plan.States)]partition.Set
	// whole is the dataset's row in the timeline, which merges its keys. It is worked out once, for all clients.
	whole track
}

// New reads an outlook. spells is what the survey before it had.
func New(o engine.Outlook, declared *project.Project, spells map[string][]Spell) *Survey {
	s := &Survey{
		Now: o.World.Graph.Now, Unavailable: map[string]span.Set{}, Spells: map[string][]Spell{},
		byName: make(map[string]*Dataset, len(o.Targets)),
	}
	for _, target := range o.Targets {
		d := &Dataset{Dataset: target.Dataset, Declared: declared.Datasets[target.Dataset.Name], Brakes: o.Brakes[target.Dataset.Index]}
		if own := d.read(o.Plan, target, spells[d.Name]); own != nil {
			s.Spells[d.Name] = own
		}
		d.whole = d.trackOf(d.Grid.Space.All().Set())
		s.Unavailable[d.Name] = o.Health[d.Index].Unavailable.Time()
		s.Datasets, s.byName[d.Name] = append(s.Datasets, d), d
	}
	slices.SortFunc(s.Datasets, func(a, b *Dataset) int { return a.Index - b.Index })
	return s
}

// read fills in the states of a dataset's partitions, and returns its spells as they are now.
func (d *Dataset) read(p *plan.Plan, target plan.Target, spells []Spell) []Spell {
	status := plan.StatusOf(p.World, p.Health, target)
	d.Paused = status.Paused
	if d.Unknown() {
		d.sets[slices.Index(plan.States[:], plan.Unreadable)] = d.Due().From(d.RetainedFrom())
		d.sets[slices.Index(plan.States[:], plan.NotDue)] = d.Expected.From(d.DueBefore)
		d.staleDeadline = span.Max
		return spells
	}
	d.Late, d.sets = status.Late, p.Classify(status)
	d.Unchecked = state.Lift(d.Dataset, p.Unchecked)
	d.hasWork = !p.Steps[d.Index].Build.Subtract(d.In(plan.Running)).Empty()
	owed := status.Stale.From(max(d.RetainedFrom(), d.CurrentFrom())) // no one is to rebuild the rest
	return d.age(owed, spells, p.World.Graph.Now)
}

// Find returns the dataset of a name.
func (s *Survey) Find(name string) (*Dataset, error) {
	if d := s.byName[name]; d != nil {
		return d, nil
	}
	names := make([]string, len(s.Datasets))
	for i, d := range s.Datasets {
		names[i] = d.Name
	}
	return nil, fault.Usagef("there is no dataset %q", name).WithFix("%s", fault.Suggest(name, names))
}

// HasWork reports whether a scheduler has anything to build that no build has claimed.
func (s *Survey) HasWork() bool {
	return slices.ContainsFunc(s.Datasets, func(d *Dataset) bool { return d.hasWork })
}

// Busy reports whether a dataset has tasks that run, or that a scheduler is about to start.
func (d *Dataset) Busy() bool { return d.hasWork || !d.In(plan.Running).Empty() }

// NextEvent returns the next instant at which a partition falls due or becomes late, or a rest ends; or span.Max.
func (s *Survey) NextEvent() int64 {
	next := span.Max
	for _, d := range s.Datasets {
		next = min(next, d.nextDue(s.Now), d.nextDeadline(s.Now), d.NextRefresh(), d.staleDeadline)
		if d.RestsUntil > s.Now {
			next = min(next, d.RestsUntil)
		}
	}
	return next
}

func (d *Dataset) nextDue(now int64) int64 {
	switch notDue := d.Expected.From(d.DueBefore); {
	case d.Calendar != nil && !notDue.Empty():
		return d.DueAt(notDue.Bounds().Lo)
	case d.Calendar == nil && d.Ticks != nil:
		return d.Ticks.Start(d.Ticks.At(now) + 1)
	}
	return span.Max
}

// nextDeadline may be early where months differ in length or the clock changes. That costs one idle round.
func (d *Dataset) nextDeadline(now int64) int64 {
	if d.Deadline == nil || d.Calendar == nil {
		return span.Max
	}
	owed := d.In(plan.Running, plan.Failed, plan.Blocked, plan.Missing, plan.Rejected, plan.Unavailable, plan.Waiting).From(d.LateBefore())
	if owed.Empty() {
		return span.Max
	}
	if at := d.DueAt(owed.Bounds().Lo) + d.Deadline.Shortest(); at > now {
		return at
	}
	return span.Max
}

// In returns the partitions that are in any of some states.
func (d *Dataset) In(states ...plan.State) (found partition.Set) {
	for i, state := range plan.States {
		if slices.Contains(states, state) {
			found = found.Union(d.sets[i])
		}
	}
	return found
}

// Gaps returns the partitions that are due, and are neither fresh nor kept.
func (d *Dataset) Gaps() partition.Set {
	return d.In(
		plan.Unreadable, plan.Running, plan.Failed, plan.Blocked, plan.Missing, plan.Rejected, plan.Unavailable, plan.Stale, plan.Waiting,
	)
}

// worst returns the most pressing state among some partitions, and those of them that are in it.
func (d *Dataset) worst(among partition.Set) (plan.State, partition.Set) {
	for i, state := range plan.States {
		if found := among.Intersect(d.sets[i]); !found.Empty() {
			return state, found
		}
	}
	if d.Unknown() { // even its key values may be
		return plan.Unreadable, among
	}
	return plan.NotExpected, among
}

// SameStates reports whether two surveys would be shown alike.
func (s *Survey) SameStates(other *Survey) bool {
	return other != nil && slices.EqualFunc(s.Datasets, other.Datasets, func(a, b *Dataset) bool {
		return a.Declared == b.Declared && a.Paused == b.Paused && a.Late.Equal(b.Late) && reflect.DeepEqual(a.Brakes, b.Brakes) &&
			slices.EqualFunc(a.sets[:], b.sets[:], partition.Set.Equal) &&
			slices.EqualFunc(a.Grid.Space.Values, b.Grid.Space.Values, slices.Equal)
	})
}
