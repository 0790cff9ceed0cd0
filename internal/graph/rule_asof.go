package graph

import "github.com/partita-dev/partita/internal/span"

// An output reads the partition at its own point in time if that exists. Where
// its point falls in a gap, it reads the partition before the gap, if that is
// still within its reach.

func (e *Edge) asOfNeeds(outputs, existing span.Set) span.Set {
	points := e.asOf.needs(outputs)
	var carried span.Builder
	for _, gap := range points.Subtract(existing) {
		earlier := existing[:len(existing)-len(existing.After(gap.Lo))]
		if len(earlier) == 0 {
			continue
		}
		last := earlier.Bounds().Hi - 1
		if len(e.window.affects(span.One(last), e.asOf.affects(gap.Set(), outputs))) > 0 {
			carried.Add(last, last+1)
		}
	}
	return points.Intersect(existing).Union(carried.Set())
}

func (e *Edge) asOfAffects(changed, existing, among span.Set) span.Set {
	var readers span.Builder
	for _, r := range changed {
		until := span.Max
		existing = existing.After(r.Hi)
		if len(existing) > 0 {
			until = max(existing[0].Lo, r.Hi)
		}
		readers.AddSet(e.window.affects(r.Set(), e.asOf.affects(span.Between(r.Lo, until), among)))
	}
	return readers.Set()
}
