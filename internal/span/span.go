// Package span is the algebra of sets of int64, kept as ranges.
package span

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// Min and Max stand for "no bound". They leave room for arithmetic.
const (
	Min int64 = -1 << 50
	Max int64 = 1 << 50
)

// Range is the half-open range [Lo, Hi).
type Range struct{ Lo, Hi int64 }

// All is the range with no bounds.
var All = Range{Min, Max}

// Empty reports whether r holds nothing.
func (r Range) Empty() bool { return r.Hi <= r.Lo }

// Len is the count of values in r.
func (r Range) Len() int64 { return max(r.Hi-r.Lo, 0) }

// Intersect returns what r and other share.
func (r Range) Intersect(other Range) Range { return Range{max(r.Lo, other.Lo), min(r.Hi, other.Hi)} }

// Set returns r as a set.
func (r Range) Set() Set { return Between(r.Lo, r.Hi) }

// Set is a canonical list of ranges: sorted, not empty, and never touching.
// It is a value: operations share memory, so nothing may modify one.
type Set []Range

// Between returns the set [lo, hi).
func Between(lo, hi int64) Set {
	if hi <= lo {
		return nil
	}
	return Set{{lo, hi}}
}

// One returns the set that holds only n.
func One(n int64) Set { return Set{{n, n + 1}} }

// Count is the number of values in s.
func (s Set) Count() (n int64) {
	for _, r := range s {
		n += r.Hi - r.Lo
	}
	return n
}

// Bounds is the smallest range that holds s.
func (s Set) Bounds() Range {
	if len(s) == 0 {
		return Range{}
	}
	return Range{s[0].Lo, s[len(s)-1].Hi}
}

// Equal reports whether the sets hold the same values.
func (s Set) Equal(other Set) bool {
	return len(s) == len(other) && (len(s) == 0 || &s[0] == &other[0] || slices.Equal(s, other))
}

// Contains reports whether n is in s.
func (s Set) Contains(n int64) bool {
	s = s.After(n)
	return len(s) > 0 && s[0].Lo <= n
}

// After drops the ranges that lie wholly below n. It gallops, so that a small
// set can be laid against a large one at the small one's cost.
func (s Set) After(n int64) Set {
	if len(s) == 0 || s[0].Hi > n {
		return s
	}
	reach := 1
	for reach < len(s) && s[reach].Hi <= n {
		reach *= 2
	}
	s, reach = s[reach/2:], min(reach, len(s))-reach/2
	return s[sort.Search(reach, func(i int) bool { return s[i].Hi > n }):]
}

// Values visits each value in order.
func (s Set) Values() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, r := range s {
			for n := r.Lo; n < r.Hi; n++ {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// Union returns the values in either set.
func (s Set) Union(other Set) Set {
	if len(s) == 0 {
		return other
	}
	if len(other) == 0 || s.Equal(other) {
		return s
	}
	out := Builder{ranges: make([]Range, 0, len(s)+len(other))}
	for len(s) > 0 || len(other) > 0 {
		if len(s) == 0 || len(other) > 0 && other[0].Lo < s[0].Lo {
			s, other = other, s
		}
		out.Add(s[0].Lo, s[0].Hi)
		s = s[1:]
	}
	return out.ranges
}

// Intersect returns the values in both sets.
func (s Set) Intersect(other Set) Set {
	switch {
	case len(s) == 0 || len(other) == 0:
		return nil
	case other[0].Lo <= s[0].Lo && other[0].Hi >= s[len(s)-1].Hi:
		return s
	case s[0].Lo <= other[0].Lo && s[0].Hi >= other[len(other)-1].Hi:
		return other
	}
	var out Set
	for len(s) > 0 && len(other) > 0 {
		if s[0].Hi > other[0].Hi {
			s, other = other, s
		}
		if shared := s[0].Intersect(other[0]); shared.Empty() {
			s = s.After(other[0].Lo)
		} else {
			out, s = append(out, shared), s[1:]
		}
	}
	return out
}

// Subtract returns the values of s that are not in other.
func (s Set) Subtract(other Set) Set {
	if s.Bounds().Intersect(other.Bounds()).Empty() {
		return s
	}
	var out Set
	for _, r := range s {
		for other = other.After(r.Lo); len(other) > 0 && other[0].Lo < r.Hi; other = other[1:] {
			if other[0].Lo > r.Lo {
				out = append(out, Range{r.Lo, other[0].Lo})
			}
			r.Lo = other[0].Hi
			if r.Empty() {
				break
			}
		}
		if !r.Empty() {
			out = append(out, r)
		}
	}
	return out
}

// Map moves the ends of each range through f, which must never decrease.
func (s Set) Map(f func(int64) int64) Set {
	var out Builder
	for _, r := range s {
		out.Add(f(r.Lo), f(r.Hi))
	}
	return out.Set()
}

// Builder gathers ranges in any order. Ascending order is the cheapest.
type Builder struct {
	ranges   []Range
	unsorted bool
}

// Add adds [lo, hi).
func (b *Builder) Add(lo, hi int64) {
	if hi <= lo {
		return
	}
	if n := len(b.ranges); n > 0 {
		last := &b.ranges[n-1]
		if lo < last.Lo {
			b.unsorted = true
		} else if lo <= last.Hi {
			last.Hi = max(last.Hi, hi)
			return
		}
	}
	b.ranges = append(b.ranges, Range{lo, hi})
}

// AddSet adds all of s.
func (b *Builder) AddSet(s Set) {
	for _, r := range s {
		b.Add(r.Lo, r.Hi)
	}
}

// Set returns what was added, and empties the builder.
func (b *Builder) Set() Set {
	ranges, unsorted := b.ranges, b.unsorted
	*b = Builder{}
	if !unsorted {
		return ranges
	}
	slices.SortFunc(ranges, func(x, y Range) int { return cmp.Compare(x.Lo, y.Lo) })
	merged := Builder{ranges: ranges[:0]}
	merged.AddSet(ranges)
	return merged.ranges
}

// Search returns the first n in r for which found is true, or r.Hi. found must
// be false and then true. The search gallops up from r.Lo.
func Search(r Range, found func(int64) bool) int64 {
	lo, hi := r.Lo, r.Hi
	for stride := int64(1); lo+stride <= hi; stride *= 4 {
		if found(lo + stride - 1) {
			hi = lo + stride - 1
			break
		}
		lo += stride
	}
	for lo < hi {
		if middle := lo + (hi-lo)/2; found(middle) {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}
