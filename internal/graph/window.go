package graph

import (
	"iter"
	"slices"

	"github.com/partita-dev/partita/internal/span"
)

// window is a time rule in ordinals: it maps each output period to input
// periods. A rule supplies only `at`; Needs and Affects both follow from it.
type window struct {
	// at returns what one output reads. Where it reads nothing, ok is false,
	// but each end still keeps its order.
	at func(output int64) (inputs span.Range, ok bool)
	// sift, if set, picks what an output reads from within its range.
	sift func(output int64, inputs span.Range) span.Set
	// solid promises that neither end moves backwards, that neighbours leave no
	// hole between them, and that only a prefix of the outputs reads nothing.
	// A range of outputs then maps through its end points.
	solid bool
	// seams, if set, returns the outputs near a clock change, before which a solid window may leave a hole.
	seams func(outputs span.Range) []int64
	// backtrack is how many outputs apart two ends must be to be sure to be in order.
	backtrack int64
	// shift, if set, is what output 0 reads, where every other reads the same moved by its ordinal.
	shift *span.Range
	// refuse, if set, is told when there are too many outputs to visit one by one.
	refuse func(outputs int64)
}

// A rule that cannot work on ranges visits at most this many periods for one answer.
const maxVisits = 3_000_000

// visit goes through outputs one by one, unless they are too many.
func (w *window) visit(outputs span.Set) iter.Seq[int64] {
	if count := outputs.Count(); count > maxVisits && w.refuse != nil {
		w.refuse(count)
		outputs = nil
	}
	return outputs.Values()
}

func shiftWindow(lo, hi int64) *window {
	return &window{
		at:    func(y int64) (span.Range, bool) { return span.Range{Lo: y + lo, Hi: y + hi}, true },
		solid: true, shift: &span.Range{Lo: lo, Hi: hi},
	}
}

func constantWindow(inputs span.Range, ok bool) *window {
	return &window{at: func(int64) (span.Range, bool) { return inputs, ok }, solid: true}
}

// reads returns exactly what one output reads.
func (w *window) reads(output int64) span.Set {
	switch inputs, ok := w.at(output); {
	case !ok:
		return nil
	case w.sift != nil:
		return w.sift(output, inputs)
	default:
		return inputs.Set()
	}
}

// readsUntil returns the ordinal after the last that one output reads, or span.Min. It sifts no more than it must.
func (w *window) readsUntil(output int64) int64 {
	inputs, ok := w.at(output)
	if !ok || inputs.Empty() {
		return span.Min
	}
	if w.sift == nil {
		return inputs.Hi
	}
	for size := int64(16); !inputs.Empty(); size *= 2 {
		top := span.Range{Lo: max(inputs.Hi-size, inputs.Lo), Hi: inputs.Hi}
		if reads := w.sift(output, top); len(reads) > 0 {
			return reads.Bounds().Hi
		}
		inputs.Hi = top.Lo
	}
	return span.Min
}

func (w *window) ends(output int64) span.Range {
	inputs, _ := w.at(output)
	return inputs
}

// needs returns what any of some outputs reads.
func (w *window) needs(outputs span.Set) span.Set {
	var inputs span.Builder
	if !w.solid {
		for y := range w.visit(outputs) {
			inputs.AddSet(w.reads(y))
		}
		return inputs.Set()
	}
	for _, r := range outputs {
		r.Lo = w.firstReader(r)
		if r.Empty() {
			continue
		}
		for _, seam := range w.seamsIn(r) {
			inputs.Add(w.ends(r.Lo).Lo, w.ends(seam-1).Hi)
			r.Lo = seam
		}
		inputs.Add(w.ends(r.Lo).Lo, w.ends(r.Hi-1).Hi)
	}
	return inputs.Set()
}

func (w *window) firstReader(outputs span.Range) int64 {
	return span.Search(outputs, func(y int64) bool { _, ok := w.at(y); return ok })
}

func (w *window) seamsIn(outputs span.Range) []int64 {
	if w.seams == nil || outputs.Len() < 2 {
		return nil
	}
	seams := slices.DeleteFunc(w.seams(outputs), func(y int64) bool { return y <= outputs.Lo || y >= outputs.Hi })
	slices.Sort(seams)
	return slices.Compact(seams)
}

// affects returns the outputs, among some, that read any of some inputs.
func (w *window) affects(inputs, among span.Set) span.Set {
	bounds := among.Bounds()
	if w.solid {
		bounds.Lo = w.firstReader(bounds)
	}
	if bounds.Empty() {
		return nil
	}
	if w.backtrack == 0 {
		inputs = inputs.Intersect(span.Between(w.ends(bounds.Lo).Lo, w.ends(bounds.Hi-1).Hi))
	}
	var near span.Builder
	for _, r := range inputs {
		if w.shift != nil {
			near.Add(r.Lo-w.shift.Hi+1, r.Hi-w.shift.Lo)
			continue
		}
		lo := span.Search(bounds, func(y int64) bool { return w.ends(y).Hi > r.Lo })
		hi := span.Search(span.Range{Lo: lo, Hi: bounds.Hi}, func(y int64) bool { return w.ends(y).Lo >= r.Hi })
		near.Add(lo-w.backtrack, hi+w.backtrack)
		bounds.Lo = lo
	}
	candidates := near.Set().Intersect(among)
	if w.solid {
		return candidates
	}
	var readers span.Builder
	for y := range w.visit(candidates) {
		if len(w.reads(y).Intersect(inputs)) > 0 {
			readers.Add(y, y+1)
		}
	}
	return readers.Set()
}
