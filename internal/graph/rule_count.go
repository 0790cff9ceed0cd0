package graph

import (
	"slices"
	"sort"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// `previous` and {last: N} count periods back, and pass over those that are not expected.

// Recounts reports whether the edge's rule passes over anything, and so reads less far back once more is expected.
func (e *Edge) Recounts() bool {
	return e.Time.Kind == TimeLast || e.Time.Kind == TimePrevious && e.In.leavesDaysOut()
}

// keyedWindow is the window of some of an input's tuples.
type keyedWindow struct {
	keys span.Set
	*window
}

// count stretches the edge's window back. A composite's keys may leave out different days, and so have windows of their own.
func (e *Edge) count() {
	e.point = e.window
	e.window = e.countOver(e.In.counted(e.Time))
	if e.In.Composite() {
		e.countByKey(e.In.Expected)
	}
}

// countByKey gives a window of their own to the tuples whose partitions have other gaps than the input as a whole.
func (e *Edge) countByKey(partitions partition.Set) {
	counted := e.In.counted(e.Time)
	var kinds []span.Set
	e.keyed = nil
	for _, band := range partitions {
		own := counted.Subtract(band.Time.Bounds().Set()).Union(band.Time)
		if e.In.Expected.TimeOver(band.Keys.Set()) == nil {
			own = band.Time // it has left the project, and nothing says which days it had
		}
		if own.Equal(counted) {
			continue
		}
		kind := slices.IndexFunc(kinds, own.Equal)
		if kind < 0 {
			kind, kinds = len(kinds), append(kinds, own)
			e.keyed = append(e.keyed, keyedWindow{window: e.countOver(own)})
		}
		e.keyed[kind].keys = e.keyed[kind].keys.Union(band.Keys.Set())
	}
}

func (e *Edge) countOver(counted span.Set) *window {
	w := countBack(e.point, max(e.Time.Count, 1), counted)
	w.refuse = e.refuse
	return w
}

// counted returns the periods of an input that a rule counts.
func (d *Dataset) counted(rule TimeRule) span.Set {
	if rule.Kind == TimeLast {
		return d.Expected.Time()
	}
	// `previous` passes over no mark.
	marks, days := d.marks, d.expectedDays()
	if d.Composite() {
		marks, days = d.Expected.Bounds(), d.Expected.Time()
	}
	return span.All.Set().Subtract(marks.Set()).Union(days)
}

func (d *Dataset) leavesDaysOut() bool {
	return d.Expect != nil || d.Composite() && slices.ContainsFunc(d.Edges, func(e *Edge) bool { return e.In.leavesDaysOut() })
}

// countBack stretches a window of one period back, until it holds n of those that count.
// It takes in the others on its way, which the input's scope leaves out.
func countBack(w *window, n int64, counted span.Set) *window {
	// before[i] is how many periods the ranges before counted[i] hold.
	before := make([]int64, len(counted)+1)
	for i, r := range counted {
		before[i+1] = before[i] + r.Len()
	}
	rank := func(period int64) int64 {
		i := len(counted) - len(counted.After(period))
		if i == len(counted) {
			return before[i]
		}
		return before[i] + max(period-counted[i].Lo, 0)
	}
	nth := func(rank int64) int64 {
		i := sort.Search(len(counted), func(i int) bool { return before[i+1] > rank })
		return counted[i].Lo + rank - before[i]
	}
	return &window{solid: w.solid, seams: w.seams, at: func(output int64) (span.Range, bool) {
		inputs := w.ends(output)
		// With too few, it has no beginning, so that it still covers what was read before a mark moved.
		inputs.Lo = span.Min
		if first := rank(inputs.Hi) - n; first >= 0 {
			inputs.Lo = nth(first)
		}
		return inputs, true
	}}
}
