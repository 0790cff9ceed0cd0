package partition

import (
	"slices"
	"sort"

	"github.com/partita-dev/partita/internal/span"
)

// Combine applies f to the periods of each tuple that both sets have.
func Combine(a, b Set, f func(a, b span.Set) span.Set) Set {
	out := draft{like: a}
	if len(b) > len(a) {
		out.like = b
	}
	var lastA, lastB, result span.Set
	for len(a) > 0 && len(b) > 0 {
		if shared := a[0].Keys.Intersect(b[0].Keys); !shared.Empty() {
			if !a[0].Time.Equal(lastA) || !b[0].Time.Equal(lastB) {
				lastA, lastB, result = a[0].Time, b[0].Time, f(a[0].Time, b[0].Time)
			}
			out.add(shared, result)
		}
		if a[0].Keys.Hi <= b[0].Keys.Hi {
			a = a[1:].from(b[0].Keys.Lo)
		} else {
			b = b[1:].from(a[0].Keys.Lo)
		}
	}
	return out.set()
}

// Intersect returns the partitions in both sets.
func (s Set) Intersect(other Set) Set { return Combine(s, other, span.Set.Intersect) }

// Subtract returns the partitions of s that are not in other.
func (s Set) Subtract(other Set) Set {
	if len(other) == 0 {
		return s
	}
	before, within, after := s.around(other)
	if len(within) == 0 {
		return s
	}
	return join(before, within.subtractBands(other), after)
}

func (s Set) subtractBands(other Set) (out Set) {
	for _, b := range s {
		keys := b.Keys
		for other = other.from(keys.Lo); len(other) > 0 && other[0].Keys.Lo < keys.Hi; other = other[1:] {
			shared := keys.Intersect(other[0].Keys)
			out = out.Append(span.Range{Lo: keys.Lo, Hi: shared.Lo}, b.Time).Append(shared, b.Time.Subtract(other[0].Time))
			keys.Lo = shared.Hi
			if keys.Empty() {
				break
			}
		}
		out = out.Append(keys, b.Time)
	}
	return out
}

// Union returns the partitions in either set.
func (s Set) Union(other Set) Set {
	if len(s) < len(other) {
		s, other = other, s
	}
	if len(other) == 0 {
		return s
	}
	before, within, after := s.around(other)
	return join(before, within.uniteBands(other), after)
}

func (s Set) uniteBands(other Set) Set {
	out := make(Set, 0, max(len(s), len(other)))
	for at := span.Min; len(s) > 0 || len(other) > 0; s, other = s.from(at), other.from(at) {
		mine, myEnd := s.startingAt(at)
		theirs, theirEnd := other.startingAt(at)
		keys := span.Range{Lo: at, Hi: min(myEnd, theirEnd)}
		out, at = out.Append(keys, mine.Union(theirs)), keys.Hi
	}
	return out
}

// around sets apart the bands that lie wholly below and wholly above those of another set, which must not be empty.
// They need only be copied, so a small change to a large set is cheap.
func (s Set) around(other Set) (before, within, after Set) {
	rest := s.from(other[0].Keys.Lo)
	end := other[len(other)-1].Keys.Hi
	n := sort.Search(len(rest), func(i int) bool { return rest[i].Keys.Lo >= end })
	return s[:len(s)-len(rest)], rest[:n], rest[n:]
}

// join returns the union of three sets whose keys follow one another.
func join(before, within, after Set) Set {
	if len(before) == 0 && len(after) == 0 {
		return within
	}
	out := make(Set, 0, len(before)+len(within)+len(after))
	return out.appendAll(before).appendAll(within).appendAll(after)
}

// appendAll is Append for the bands of a set.
func (s Set) appendAll(other Set) Set {
	if len(other) == 0 {
		return s
	}
	return append(s.Append(other[0].Keys, other[0].Time), other[1:]...)
}

// startingAt returns the periods of a tuple that is not past the first band,
// and the first tuple that may have others.
func (s Set) startingAt(tuple int64) (span.Set, int64) {
	switch {
	case len(s) == 0:
		return nil, span.Max
	case s[0].Keys.Lo > tuple:
		return nil, s[0].Keys.Lo
	}
	return s[0].Time, s[0].Keys.Hi
}

// Union returns the partitions in any of the sets.
func Union(sets ...Set) Set {
	switch len(sets) {
	case 0:
		return nil
	case 1:
		return sets[0]
	}
	half := len(sets) / 2
	return Union(sets[:half]...).Union(Union(sets[half:]...))
}

// Pile is a union that grows by many small steps. It merges them like a binary
// counter, so that n steps cost n log n and not n squared.
type Pile struct {
	layers []Set
	added  int
	// inOrder holds the steps whose keys followed all of its own, which need no merging.
	inOrder Set
}

// Add adds a set.
func (p *Pile) Add(s Set) {
	if s.Empty() {
		return
	}
	if n := len(p.inOrder); n == 0 || p.inOrder[n-1].Keys.Hi <= s[0].Keys.Lo {
		p.inOrder = p.inOrder.appendAll(s)
		return
	}
	for carry := p.added; carry&1 == 1; carry >>= 1 {
		last := len(p.layers) - 1
		s, p.layers = p.layers[last].Union(s), p.layers[:last]
	}
	p.layers = append(p.layers, s)
	p.added++
}

// Lacks returns the partitions of s that are not in the pile.
func (p *Pile) Lacks(s Set) Set {
	for _, layer := range p.layers {
		s = s.Subtract(layer)
	}
	return s.Subtract(p.inOrder)
}

// Set returns all that was added.
func (p *Pile) Set() Set { return Union(p.layers...).Union(slices.Clone(p.inOrder)) }
