package druid

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// visible returns the pieces of published segments that no later version hides.
func visible(segments []segment) (pieces []segment) {
	segments = slices.DeleteFunc(slices.Clone(segments), func(s segment) bool { return s.realtime })
	slices.SortFunc(segments, func(a, b segment) int { return strings.Compare(b.version, a.version) })
	var hidden span.Set
	for len(segments) > 0 {
		var covered span.Builder
		for version := segments[0].version; len(segments) > 0 && segments[0].version == version; segments = segments[1:] {
			piece := segments[0]
			covered.Add(piece.Lo, piece.Hi)
			for _, piece.Range = range piece.Set().Subtract(hidden) {
				pieces = append(pieces, piece)
			}
		}
		hidden = hidden.Union(covered.Set())
	}
	return pieces
}

// timeOf returns the time that is covered by those of some segments that pass a test.
func timeOf(segments []segment, test func(segment) bool) span.Set {
	var instants span.Builder
	for _, s := range segments {
		if test(s) {
			instants.Add(s.Lo, s.Hi)
		}
	}
	return instants.Set()
}

// timeline is a datasource's segments, seen through a calendar.
type timeline struct {
	calendar         *calendar.Calendar
	segments, pieces []segment
}

func newTimeline(cal *calendar.Calendar, segments []segment) timeline {
	return timeline{cal, segments, visible(segments)}
}

// touching returns the periods that overlap some instants.
func (t timeline) touching(instants span.Set) span.Set {
	var periods span.Builder
	for _, r := range instants {
		periods.AddSet(t.calendar.Overlapping(r).Set())
	}
	return periods.Set()
}

// with returns the periods that overlap a visible piece that passes a test.
func (t timeline) with(test func(segment) bool) span.Set { return t.touching(timeOf(t.pieces, test)) }

// whole returns the periods that published segments cover, and that no real-time task is adding to.
func (t timeline) whole() span.Set {
	covered := timeOf(t.pieces, func(segment) bool { return true })
	uncovered := span.All.Set().Subtract(covered)
	filling := timeOf(t.segments, func(s segment) bool { return s.realtime })
	return span.All.Set().Subtract(t.touching(uncovered.Union(filling)))
}

// lacking returns the periods that have rows, and no segment with a column.
// One segment is enough, since a column that is all null in a shard may not be stored in it.
func (t timeline) lacking(column string) span.Set {
	holding := t.with(func(s segment) bool { return !s.tombstone })
	return holding.Subtract(t.with(func(s segment) bool { return slices.Contains(s.columns, column) }))
}

// unloaded returns the periods of which a segment should be served, and is not.
func (t timeline) unloaded() span.Set { return t.with(func(s segment) bool { return s.unloaded }) }
