package state

import (
	"hash/fnv"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// HasBasis reports whether a dataset has inputs, and all of them have versions to compare. In an environment all do.
func (w *World) HasBasis(d *graph.Dataset) bool {
	for _, e := range d.Edges {
		hasContent := w.IsEnvironment() || e.In.Stored || e.In.Composite() && w.HasBasis(e.In)
		if !hasContent {
			return false
		}
	}
	return len(d.Edges) > 0
}

// Basis returns a hash of the versions of all that one partition would read now, and how many partitions that is.
// The hash is 0 if any version is unknown. Ledgers hold it, but a change of recipe would cost only needless rebuilds.
func (w *World) Basis(d *graph.Dataset, one partition.Set, contents func(*graph.Dataset) Contents) (basis uint64, read int64) {
	_, early := d.SplitEarly(one)
	v := w.ViewOf(d, one, !early.Empty())
	basis = 1
	for _, route := range w.Routes(d) {
		if route.Dataset.Composite() {
			continue
		}
		for tuple, periods := range v[route.Key].Runs() {
			known := contents(route.Dataset).From(tuple, periods.Lo)
			n := periods.Len()
			if int64(len(known)) < n || known[n-1].Ordinal != periods.Hi-1 {
				return 0, read
			}
			seed := hashTexts(append(route.Dataset.Grid.Space.Tuple(tuple), route.Key))
			for _, c := range known[:n] {
				if c.Version == 0 {
					return 0, read
				}
				basis += Mix(Mix(seed, uint64(c.Ordinal)), c.Version)
			}
			read += n
		}
	}
	return basis, read
}

func hashTexts(texts []string) uint64 {
	hash := fnv.New64a()
	for _, text := range texts {
		_, _ = hash.Write(append([]byte(text), 0)) // a hash takes any write
	}
	return hash.Sum64()
}

// Mix hashes two numbers, so that sums of such hashes tell sets of pairs apart.
func Mix(a, b uint64) uint64 {
	x := a*0x9E3779B97F4A7C15 ^ b
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}
