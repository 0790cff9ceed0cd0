package state

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

var twentyPeriods = partition.Run(0, span.Range{Hi: 20})

func randomLog(r *rand.Rand, kinds ...Kind) (log []Change) {
	for seq := range r.Int64N(10) {
		lo := r.Int64N(20)
		s := partition.Run(0, span.Range{Lo: lo, Hi: lo + 1 + r.Int64N(8)})
		log = append(log, Change{Seq: seq + 1, At: r.Int64N(10), Kind: oneOf(r, kinds...), Set: s})
	}
	return log
}

func TestLogsAreReadAsForSinglePartitions(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 22))
		own, production := randomLog(r, WasHeld, Rebuilt), randomLog(r, Recalled, Rebuilt)
		restated, versions := RestatedSince(own, production), LastChanges(own, twentyPeriods, 1)
		for _, y := range twentyPeriods.Each() {
			isUnheeded := func(restatement Change) bool {
				heeds := func(c Change) bool { return c.Kind == WasHeld && c.At >= restatement.Seq && c.Set.Contains(0, y) }
				return restatement.Kind == Recalled && restatement.Set.Contains(0, y) && !slices.ContainsFunc(own, heeds)
			}
			if want := slices.ContainsFunc(production, isUnheeded); restated.Contains(0, y) != want {
				t.Fatalf("seed %d: that %d is restated should be %t", seed, y, want)
			}
			var last int64
			for _, c := range own {
				if c.Kind == Rebuilt && c.Set.Contains(0, y) {
					last = c.Seq
				}
			}
			if versions.Find(0, y).Version != Mix(1, uint64(last)) {
				t.Fatalf("seed %d: %d does not have the version of change %d", seed, y, last)
			}
		}
	}
}
