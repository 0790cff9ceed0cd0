package span

import (
	"math/rand/v2"
	"testing"
)

const universe = 200

// bools is the naive twin of a Set.
type bools [universe]bool

func randomSet(r *rand.Rand) (Set, bools) {
	var b Builder
	var twin bools
	longest := 1 + r.Int64N(30)
	for range r.IntN(40) {
		lo := r.Int64N(universe)
		hi := min(lo+r.Int64N(longest+1), universe)
		for b.Add(lo, hi); lo < hi; lo++ {
			twin[lo] = true
		}
	}
	return b.Set(), twin
}

func check(t *testing.T, name string, s Set, want func(n int64) bool) {
	t.Helper()
	var count int64
	for n := range int64(universe) {
		if s.Contains(n) != want(n) {
			t.Fatalf("%s: %v is wrong about %d", name, s, n)
		} else if want(n) {
			count++
		}
	}
	for i, r := range s {
		if r.Empty() || i > 0 && s[i-1].Hi >= r.Lo {
			t.Fatalf("%s: %v is not canonical", name, s)
		}
	}
	if s.Count() != count {
		t.Fatalf("%s: %v counts %d, want %d", name, s, s.Count(), count)
	}
}

func TestAlgebraMatchesBooleans(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		a, inA := randomSet(r)
		b, inB := randomSet(r)
		check(t, "union", a.Union(b), func(n int64) bool { return inA[n] || inB[n] })
		check(t, "intersect", a.Intersect(b), func(n int64) bool { return inA[n] && inB[n] })
		check(t, "subtract", a.Subtract(b), func(n int64) bool { return inA[n] && !inB[n] })
		check(t, "operand", a, func(n int64) bool { return inA[n] })

		var tally Tally
		tally.Add(a, 3)
		tally.Add(b, 1)
		within := Range{r.Int64N(universe), r.Int64N(universe)}
		if got, want := tally.Count(within), 3*a.Intersect(within.Set()).Count()+b.Intersect(within.Set()).Count(); got != want {
			t.Fatalf("tally of %v and %v in %v is %d, want %d", a, b, within, got, want)
		}
	}
}

func TestSearchFindsTheFirst(t *testing.T) {
	for first := int64(-3); first < 90; first++ {
		if got, want := Search(Range{0, 80}, func(n int64) bool { return n >= first }), min(max(first, 0), 80); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
