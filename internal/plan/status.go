package plan

import (
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// Status is the state of one target's partitions. The first four sets are disjoint.
type Status struct {
	Dataset                     *graph.Dataset
	Fresh, Stale, Kept, Missing partition.Set
	Late, Running, Failed       partition.Set
	// Unavailable is the part of Missing that its store holds, and cannot serve just now.
	Unavailable partition.Set
	// Rejected is the part of Missing that has failed a check, or stands for a member's partition that has.
	Rejected partition.Set
	// Gaps names, for a composite, the members behind what is missing.
	Gaps   []Gap
	Paused bool
}

// MissingOutright returns the missing partitions that no store holds.
func (s Status) MissingOutright() partition.Set {
	return s.Missing.Subtract(s.Unavailable).Subtract(s.Rejected)
}

// Gap is what one member lacks, and the partitions of the composite that are missing for it.
type Gap struct {
	Member         *graph.Dataset
	Lacks, Missing partition.Set
}

// StatusOf reports on a target. health must cover it.
func StatusOf(w *state.World, health []state.Health, t Target) Status {
	d := t.Dataset
	h, r := health[d.Index], w.Record(d)
	s := Status{Dataset: d, Paused: r.Paused, Unavailable: t.Selected.Intersect(h.Unavailable)}
	s.Rejected = t.Selected.Intersect(h.Rejected)
	there := t.Selected.Intersect(h.Exists).Subtract(s.Unavailable).Subtract(s.Rejected)
	s.Stale, s.Kept = there.Intersect(h.Stale), there.Intersect(h.Kept)
	s.Fresh = there.Subtract(s.Stale).Subtract(s.Kept)
	// An open partition may be there, but is not owed.
	s.Missing = t.Selected.From(d.RetainedFrom()).Before(d.DueBefore).Union(t.Named).Subtract(h.Exists).Subtract(w.Skipped(d))
	s.Missing = partition.Union(s.Missing, s.Unavailable, s.Rejected)
	s.Late = s.Missing.Before(d.LateBefore())
	s.Running = t.Selected.Intersect(r.Claimed(""))
	s.Failed = w.Failed(d, t.Selected).Subtract(s.Running)
	if d.Composite() {
		s.Gaps = gapsOf(w, health, d, s.Missing)
	}
	return s
}

func gapsOf(w *state.World, health []state.Health, d *graph.Dataset, missing partition.Set) (gaps []Gap) {
	for _, e := range d.Edges {
		link := w.Link(e, false)
		owed := link.Needs(missing)
		lacks := owed.Subtract(w.Exists(e.In, owed).Subtract(health[e.In.Index].Withheld()))
		switch {
		case lacks.Empty():
		case e.In.Composite():
			for _, inner := range gapsOf(w, health, e.In, lacks) {
				gaps = append(gaps, Gap{inner.Member, inner.Lacks, link.Affects(inner.Missing, missing)})
			}
		default:
			gaps = append(gaps, Gap{e.In, lacks, link.Affects(lacks, missing)})
		}
	}
	return gaps
}

// Intervals returns the instants in which some partitions are expected and all exist, and
// those in which any is missing. A grain widens the missing ones to its whole periods.
func (s Status) Intervals(grain calendar.Grain) (available, missing span.Set) {
	d := s.Dataset
	if d.Calendar == nil {
		return nil, nil
	}
	missing = s.Missing.Time().Map(d.Calendar.Start)
	if grain.Unit != 0 {
		periods := d.Frame.Calendar(grain)
		var widened span.Builder
		for _, r := range missing {
			widened.AddSet(periods.Instants(periods.Overlapping(r)).Set())
		}
		missing = widened.Set()
	}
	there := partition.Union(s.Fresh, s.Stale, s.Kept)
	if d.Open { // it holds only a part of its time
		there = there.Before(d.DueBefore)
	}
	return there.Time().Map(d.Calendar.Start).Subtract(missing), missing
}

// LateStart is data that begins well after its declared start.
type LateStart struct {
	// Owner is a member's name or key=value, and "" for the dataset as a whole.
	Owner  string
	Member bool
	First  string // the time id of the first partition that exists
}

// So many missing periods before the first that exists look like a wrong mark, not like a gap.
const lateStartPeriods = 7

// LateStarts finds the members and key values of a source whose data begins well after their marks.
func (s Status) LateStarts() (starts []LateStart) {
	d := s.Dataset
	if d.Calendar == nil || d.HasJob || s.Missing.Empty() || !s.Unavailable.Empty() || !s.Rejected.Empty() {
		return nil
	}
	// begins returns the end of an unbroken stretch of missing time from the first that is expected.
	begins := func(expected, missing, present span.Set) (string, bool) {
		first, run := expected.Bounds().Lo, present.Bounds().Lo
		isLong := run-first >= lateStartPeriods && d.Calendar.Start(run)-d.Calendar.Start(first) >= 7*calendar.DaySeconds
		return d.Calendar.ID(run), len(present) > 0 && missing.Contains(first) && isLong
	}
	present := partition.Union(s.Fresh, s.Stale, s.Kept)
	if d.Composite() {
		asked := present.Union(s.Missing)
		for _, e := range d.Edges {
			for _, gap := range s.Gaps {
				served := e.Link().Affects(e.In.Begun(), d.Begun())
				first, late := begins(served.Time(), gap.Missing.Time(), served.Intersect(asked).Subtract(gap.Missing).Time())
				if gap.Member == e.In && late {
					starts = append(starts, LateStart{e.In.Name, true, first})
				}
			}
		}
		return starts
	}
	if first, late := begins(d.Expected.Time(), s.Missing.Time(), present.Time()); late {
		return []LateStart{{First: first}}
	}
	space := d.Grid.Space
	for key, name := range space.Names {
		for digit := range space.Project(key, s.Missing.Keys()).Values() {
			tuples := space.Where(key, span.One(digit))
			if first, late := begins(d.Expected.TimeOver(tuples), s.Missing.TimeOver(tuples), present.TimeOver(tuples)); late {
				starts = append(starts, LateStart{Owner: name + "=" + space.Values[key][digit], First: first})
			}
		}
	}
	return starts
}
