package span

import (
	"cmp"
	"slices"
	"sort"
)

// Tally counts, by prefix sums, the values that several sets hold in a range.
// Add every set before the first Count.
type Tally struct {
	steps  []step
	summed bool
}

type step struct {
	at    int64
	depth int64 // how many sets hold `at`; before summing, the change in that
	below int64 // the count of all values below `at`
}

// Add counts each value of s, weight times.
func (t *Tally) Add(s Set, weight int64) {
	for _, r := range s {
		t.steps = append(t.steps, step{at: r.Lo, depth: weight}, step{at: r.Hi, depth: -weight})
	}
}

// Count returns the weighted number of values in r.
func (t *Tally) Count(r Range) int64 {
	if r.Empty() {
		return 0
	}
	t.sum()
	return t.below(r.Hi) - t.below(r.Lo)
}

// Equal is true of tallies of the same sets, added in the same order.
func (t *Tally) Equal(other *Tally) bool {
	t.sum()
	other.sum()
	return slices.Equal(t.steps, other.steps)
}

func (t *Tally) sum() {
	if t.summed {
		return
	}
	t.summed = true
	slices.SortFunc(t.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(t.steps); i++ {
		before, s := t.steps[i-1], &t.steps[i]
		s.below = before.below + before.depth*(s.at-before.at)
		s.depth += before.depth
	}
}

// EvenUntil returns the first value above n that may be held by more or fewer sets than n is.
func (t *Tally) EvenUntil(n int64) int64 {
	t.sum()
	if i := t.stepAbove(n); i < len(t.steps) {
		return t.steps[i].at
	}
	return Max
}

func (t *Tally) stepAbove(n int64) int {
	return sort.Search(len(t.steps), func(i int) bool { return t.steps[i].at > n })
}

func (t *Tally) below(n int64) int64 {
	i := t.stepAbove(n)
	if i == 0 {
		return 0
	}
	s := t.steps[i-1]
	return s.below + s.depth*(n-s.at)
}
