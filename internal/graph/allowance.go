package graph

import (
	"math"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Of returns how many of so many needed partitions may be lacking.
func (a Allowance) Of(needed int64) int64 {
	switch {
	case a.Any:
		return needed
	case a.Percent > 0:
		// In millionths, so that 29% of 100 is not 28.999…
		const scale = 1_000_000
		share := int64(math.Round(a.Percent * scale / 100))
		return needed/scale*share + needed%scale*share/scale
	}
	return a.Count
}

// Exceeds returns those of some outputs that need more of the lacking partitions than allow_missing excuses.
func (l Link) Exceeds(lacking, outputs partition.Set) (exceeding partition.Set) {
	if l.AllowMissing.Any {
		return nil
	}
	touched := l.Affects(lacking, outputs)
	if l.AllowMissing == (Allowance{}) || touched.Empty() {
		return touched
	}
	lacking = lacking.Intersect(l.scope)
	if l.custom != nil || l.selective || l.keyed != nil {
		var pile partition.Pile
		for tuple, y := range touched.Each() {
			if reads := l.Needs(partition.One(tuple, y)); reads.Intersect(lacking).Count() > l.AllowMissing.Of(reads.Count()) {
				pile.Add(partition.One(tuple, y))
			}
		}
		return pile.Set()
	}
	var last struct {
		periods, over span.Set
		lacks, needs  *span.Tally
	}
	l.keys.alike(touched, lacking, l.scope, func(band partition.Band, inputs span.Set) {
		reach := l.window.needs(band.Time).Bounds()
		lacks, needs := tally(lacking, inputs, reach), tally(l.scope, inputs, reach)
		// Neighbouring keys mostly lack the same.
		if !band.Time.Equal(last.periods) || !lacks.Equal(last.lacks) || !needs.Equal(last.needs) {
			last.periods, last.lacks, last.needs = band.Time, lacks, needs
			last.over = l.overAllowance(band.Time, lacks, needs)
		}
		exceeding = exceeding.Append(band.Keys, last.over)
	})
	return exceeding
}

func (l Link) overAllowance(outputs span.Set, lacks, needs *span.Tally) span.Set {
	var over span.Builder
	judge := func(y, until int64) {
		var lacked, needed int64
		for _, r := range l.window.reads(y) {
			lacked, needed = lacked+lacks.Count(r), needed+needs.Count(r)
		}
		if lacked > l.AllowMissing.Of(needed) {
			over.Add(y, until)
		}
	}
	shift := l.window.shift
	if shift == nil {
		for y := range l.window.visit(outputs) {
			judge(y, y+1)
		}
		return over.Set()
	}
	for _, r := range outputs {
		for y := r.Lo; y < r.Hi; {
			// While a window of one width slides over even ground, its counts stay the same.
			even := min(lacks.EvenUntil(y+shift.Lo), needs.EvenUntil(y+shift.Lo))
			until := min(max(even-shift.Hi+1, y+1), r.Hi)
			judge(y, until)
			y = until
		}
	}
	return over.Set()
}

func tally(s partition.Set, keys span.Set, reach span.Range) *span.Tally {
	t := &span.Tally{}
	for band := range s.Bands(keys) {
		t.Add(band.Time.Intersect(reach.Set()), band.Keys.Len())
	}
	return t
}
