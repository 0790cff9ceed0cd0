package partition

import "github.com/partita-dev/partita/internal/span"

// Combine applies f to the periods of each tuple that both sets have.
func Combine(a, b Set, f func(a, b span.Set) span.Set) (out Set) {
	var lastA, lastB, result span.Set
	for len(a) > 0 && len(b) > 0 {
		if shared := a[0].Keys.Intersect(b[0].Keys); !shared.Empty() {
			if !a[0].Time.Equal(lastA) || !b[0].Time.Equal(lastB) {
				lastA, lastB, result = a[0].Time, b[0].Time, f(a[0].Time, b[0].Time)
			}
			out = out.Append(shared, result)
		}
		if a[0].Keys.Hi <= b[0].Keys.Hi {
			a = a[1:].from(b[0].Keys.Lo)
		} else {
			b = b[1:].from(a[0].Keys.Lo)
		}
	}
	return out
}

// Intersect returns the partitions in both sets.
func (s Set) Intersect(other Set) Set { return Combine(s, other, span.Set.Intersect) }

// Subtract returns the partitions of s that are not in other.
func (s Set) Subtract(other Set) (out Set) {
	if len(other) == 0 {
		return s
	}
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
func (s Set) Union(other Set) (out Set) {
	if len(s) == 0 {
		return other
	}
	if len(other) == 0 {
		return s
	}
	for at := span.Min; len(s) > 0 || len(other) > 0; s, other = s.from(at), other.from(at) {
		mine, myEnd := s.startingAt(at)
		theirs, theirEnd := other.startingAt(at)
		keys := span.Range{Lo: at, Hi: min(myEnd, theirEnd)}
		out, at = out.Append(keys, mine.Union(theirs)), keys.Hi
	}
	return out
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
}

// Add adds a set.
func (p *Pile) Add(s Set) {
	if s.Empty() {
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
	return s
}

// Set returns all that was added.
func (p *Pile) Set() Set { return Union(p.layers...) }
