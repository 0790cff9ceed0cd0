// Package survey is a picture of every partition's state at one moment. It never
// changes, so the page, the metrics and the alerts all read it without a lock.
package survey

import (
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
)

// State is the one word that says most about a partition.
type State string

// The states. Each partition is in exactly one.
const (
	Failed      State = "failed"  // its task used up its retries
	Running     State = "running" // a build has claimed it
	Blocked     State = "blocked"
	Missing     State = "missing"
	Unavailable State = "unavailable" // its store holds it, and cannot serve it just now
	Stale       State = "stale"
	Waiting     State = "waiting"
	Kept        State = "kept"
	Fresh       State = "fresh"
	NotDue      State = "not due"
	NotExpected State = "not expected" // outside the marks, skipped, or gone past its retention
)

// States lists the states of expected partitions, the most pressing first.
var States = [...]State{Running, Failed, Blocked, Missing, Unavailable, Stale, Waiting, Kept, Fresh, NotDue}

// Survey is the state of a whole project.
type Survey struct {
	Now      int64
	Datasets []*Dataset // inputs before their readers
	// Unavailable has, by dataset, the periods in which anything is.
	Unavailable map[string]span.Set
	byName      map[string]*Dataset
}

// Dataset is the state of one dataset's partitions.
type Dataset struct {
	*graph.Dataset
	Declared *project.Dataset
	Paused   bool
	// Late overlaps the states: it is what is not there although its deadline has passed.
	Late partition.Set

	hasWork bool
	sets    [len(States)]partition.Set
	// whole is the dataset's row in the timeline, which merges its keys. It is worked out once, for all clients.
	whole track
}

// New reads a plan whose targets are the due partitions of every dataset.
func New(p *plan.Plan, declared *project.Project) *Survey {
	p = asScheduled(p)
	s := &Survey{Now: p.World.Graph.Now, byName: make(map[string]*Dataset, len(p.Targets))}
	s.Unavailable = map[string]span.Set{}
	for _, target := range p.Targets {
		d := newDataset(p, target)
		d.Declared = declared.Datasets[d.Name]
		s.Unavailable[d.Name] = p.Health[d.Index].Unavailable.Time()
		s.Datasets, s.byName[d.Name] = append(s.Datasets, d), d
	}
	slices.SortFunc(s.Datasets, func(a, b *Dataset) int { return a.Index - b.Index })
	return s
}

// asScheduled plans again without what a scheduler leaves alone: the readers
// of what failed are blocked, and those of what is paused are waiting.
func asScheduled(p *plan.Plan) *plan.Plan {
	w, rests := p.World, false
	options := plan.Options{Failed: make([]partition.Set, len(p.Steps)), Leave: make([]partition.Set, len(p.Steps))}
	for i, d := range w.Graph.Datasets {
		options.Failed[i] = w.Failed(d, p.Steps[i].Build).Subtract(w.Record(d).Claimed(""))
		if w.Record(d).Paused {
			options.Leave[i] = p.Steps[i].Build
		}
		rests = rests || !options.Failed[i].Empty() || !options.Leave[i].Empty()
	}
	if !rests {
		return p
	}
	return plan.New(w, p.Targets, plan.Reach(w.Graph, p.Targets), options)
}

func newDataset(p *plan.Plan, target plan.Target) *Dataset {
	status, step, record := plan.StatusOf(p.World, p.Health, target), p.Steps[target.Dataset.Index], p.World.Record(target.Dataset)
	d := &Dataset{Dataset: target.Dataset, Paused: record.Paused, Late: status.Late, hasWork: !step.Build.Subtract(record.Claimed("")).Empty()}
	overlapping := map[State]partition.Set{
		Running: record.Claimed(""), Failed: status.Failed.Subtract(status.Fresh), Blocked: step.Blocked,
		Missing: status.Missing.Subtract(step.Waiting).Subtract(status.Unavailable), Unavailable: status.Unavailable,
		Stale: status.Stale.Subtract(step.Waiting), Waiting: step.Waiting,
		Kept: status.Kept, Fresh: status.Fresh, NotDue: d.Expected.From(d.DueBefore),
	}
	var taken partition.Set
	for i, state := range States {
		d.sets[i] = overlapping[state].Subtract(taken)
		taken = taken.Union(d.sets[i])
	}
	d.whole = d.trackOf(d.Grid.Space.All().Set())
	return d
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

// NextEvent returns the next instant at which a partition falls due or becomes late, or span.Max.
func (s *Survey) NextEvent() int64 {
	next := span.Max
	for _, d := range s.Datasets {
		next = min(next, d.nextDue(s.Now), d.nextDeadline(s.Now))
	}
	return next
}

func (d *Dataset) nextDue(now int64) int64 {
	switch {
	case d.Calendar != nil && !d.In(NotDue).Empty():
		return d.DueAt(d.In(NotDue).Bounds().Lo)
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
	owed := d.In(Running, Failed, Blocked, Missing, Unavailable, Waiting).From(d.LateBefore())
	if owed.Empty() {
		return span.Max
	}
	if at := d.DueAt(owed.Bounds().Lo) + d.Deadline.Shortest(); at > now {
		return at
	}
	return span.Max
}

// In returns the partitions that are in any of some states.
func (d *Dataset) In(states ...State) (found partition.Set) {
	for i, state := range States {
		if slices.Contains(states, state) {
			found = found.Union(d.sets[i])
		}
	}
	return found
}

// Gaps returns the partitions that are due, and are neither fresh nor kept.
func (d *Dataset) Gaps() partition.Set {
	return d.In(Running, Failed, Blocked, Missing, Unavailable, Stale, Waiting)
}

// worst returns the most pressing state among some partitions, and those of them that are in it.
func (d *Dataset) worst(among partition.Set) (State, partition.Set) {
	for i, state := range States {
		if found := among.Intersect(d.sets[i]); !found.Empty() {
			return state, found
		}
	}
	return NotExpected, among
}

// SameStates reports whether two surveys would be shown alike.
func (s *Survey) SameStates(other *Survey) bool {
	return other != nil && slices.EqualFunc(s.Datasets, other.Datasets, func(a, b *Dataset) bool {
		return a.Declared == b.Declared && a.Paused == b.Paused && a.Late.Equal(b.Late) &&
			slices.EqualFunc(a.sets[:], b.sets[:], partition.Set.Equal) &&
			slices.EqualFunc(a.Grid.Space.Values, b.Grid.Space.Values, slices.Equal)
	})
}
