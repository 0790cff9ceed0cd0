// Package partition holds sets of partitions, and their ids and specs.
package partition

import (
	"iter"
	"slices"
	"sort"

	"github.com/partita-dev/partita/internal/span"
)

// Band is a range of key tuples that all have the same periods.
type Band struct {
	Keys span.Range
	Time span.Set
}

// Set is a canonical list of bands: sorted by keys, disjoint, never empty, and
// merged where neighbours have the same periods. Like span.Set, it is a value.
// A dataset without keys has the one tuple 0; one without time, the one period 0.
type Set []Band

// Of returns the product of some tuples and some periods.
func Of(keys, time span.Set) Set {
	if len(time) == 0 || len(keys) == 0 {
		return nil
	}
	s := make(Set, len(keys))
	for i, r := range keys {
		s[i] = Band{r, time}
	}
	return s
}

// Run returns adjacent partitions of one tuple.
func Run(tuple int64, periods span.Range) Set { return Of(span.One(tuple), periods.Set()) }

// One returns the set of one partition.
func One(tuple, ordinal int64) Set { return Of(span.One(tuple), span.One(ordinal)) }

// Append adds a band whose keys follow all those of s. It is for building a new set, which it may modify.
func (s Set) Append(keys span.Range, time span.Set) Set {
	if len(time) == 0 || keys.Empty() {
		return s
	}
	if n := len(s) - 1; n >= 0 && s[n].Keys.Hi == keys.Lo && s[n].Time.Equal(time) {
		s[n].Keys.Hi = keys.Hi
		return s
	}
	if len(s) == cap(s) {
		s = slices.Grow(s, len(s)) // append alone would copy a large set five times over
	}
	return append(s, Band{keys, time})
}

// Empty reports whether s holds nothing.
func (s Set) Empty() bool { return len(s) == 0 }

// Count is the number of partitions in s.
func (s Set) Count() (n int64) {
	for _, b := range s {
		n += b.Keys.Len() * b.Time.Count()
	}
	return n
}

// Equal reports whether the sets hold the same partitions.
func (s Set) Equal(other Set) bool {
	return slices.EqualFunc(s, other, func(a, b Band) bool { return a.Keys == b.Keys && a.Time.Equal(b.Time) })
}

// TimeOf returns the periods of one tuple.
func (s Set) TimeOf(tuple int64) span.Set {
	s = s.from(tuple)
	if len(s) > 0 && s[0].Keys.Lo <= tuple {
		return s[0].Time
	}
	return nil
}

// Contains reports whether s holds a partition.
func (s Set) Contains(tuple, ordinal int64) bool { return s.TimeOf(tuple).Contains(ordinal) }

// from drops the bands that lie wholly below a tuple.
func (s Set) from(tuple int64) Set {
	for range 2 {
		if len(s) == 0 || s[0].Keys.Hi > tuple {
			return s
		}
		s = s[1:]
	}
	return s[sort.Search(len(s), func(i int) bool { return s[i].Keys.Hi > tuple }):]
}

// Bands visits the parts of s that lie within some tuples.
func (s Set) Bands(keys span.Set) iter.Seq[Band] {
	return func(yield func(Band) bool) {
		s, keys := s, keys
		for len(s) > 0 && len(keys) > 0 {
			if shared := s[0].Keys.Intersect(keys[0]); !shared.Empty() && !yield(Band{shared, s[0].Time}) {
				return
			}
			if s[0].Keys.Hi <= keys[0].Hi {
				s = s[1:].from(keys[0].Lo)
			} else {
				keys = keys[1:].After(s[0].Keys.Lo)
			}
		}
	}
}

// Keys returns the tuples that have any partition in s.
func (s Set) Keys() span.Set {
	var keys span.Builder
	for _, b := range s {
		keys.Add(b.Keys.Lo, b.Keys.Hi)
	}
	return keys.Set()
}

// Time returns the periods that any tuple has.
func (s Set) Time() span.Set { return s.TimeOver(span.All.Set()) }

// TimeOver returns the periods that any of some tuples has.
func (s Set) TimeOver(keys span.Set) span.Set {
	var first, last span.Set
	var rest span.Builder
	for b := range s.Bands(keys) {
		if first == nil {
			first = b.Time
		} else if !b.Time.Equal(last) {
			rest.AddSet(b.Time)
		}
		last = b.Time
	}
	return first.Union(rest.Set())
}

// Bounds is the smallest range of periods that holds s.
func (s Set) Bounds() span.Range {
	if len(s) == 0 {
		return span.Range{}
	}
	bounds := s[0].Time.Bounds()
	for _, b := range s[1:] {
		r := b.Time.Bounds()
		bounds = span.Range{Lo: min(bounds.Lo, r.Lo), Hi: max(bounds.Hi, r.Hi)}
	}
	return bounds
}

// Runs visits each maximal run of adjacent partitions, by tuple, then time.
func (s Set) Runs() iter.Seq2[int64, span.Range] {
	return func(yield func(int64, span.Range) bool) {
		for _, b := range s {
			for tuple := b.Keys.Lo; tuple < b.Keys.Hi; tuple++ {
				for _, r := range b.Time {
					if !yield(tuple, r) {
						return
					}
				}
			}
		}
	}
}

// Each visits each partition as its tuple and ordinal. It is for work that is
// one partition at a time by nature, such as calling a user's function.
func (s Set) Each() iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		for tuple, r := range s.Runs() {
			for ordinal := r.Lo; ordinal < r.Hi; ordinal++ {
				if !yield(tuple, ordinal) {
					return
				}
			}
		}
	}
}

// First returns the oldest partition of the first tuple. s must not be empty.
func (s Set) First() (tuple, ordinal int64) { return s[0].Keys.Lo, s[0].Time[0].Lo }

// MapTime replaces each band's periods.
func (s Set) MapTime(f func(span.Set) span.Set) Set {
	out := draft{like: s}
	var given, mapped span.Set
	for _, b := range s {
		if !b.Time.Equal(given) {
			given, mapped = b.Time, f(b.Time)
		}
		out.add(b.Keys, mapped)
	}
	return out.set()
}

// During returns the partitions of s within a range of periods.
func (s Set) During(periods span.Range) Set {
	if bounds := s.Bounds(); bounds.Intersect(periods) == bounds {
		return s
	}
	return s.MapTime(periods.Set().Intersect)
}

// Before returns the partitions of s below an ordinal.
func (s Set) Before(ordinal int64) Set { return s.During(span.Range{Lo: span.Min, Hi: ordinal}) }

// From returns the partitions of s at or above an ordinal.
func (s Set) From(ordinal int64) Set { return s.During(span.Range{Lo: ordinal, Hi: span.Max}) }

// Onwards returns, for each tuple of s, all periods from its first on.
func (s Set) Onwards() Set {
	return s.MapTime(func(time span.Set) span.Set { return span.Between(time[0].Lo, span.Max) })
}

// WithKeys returns the partitions of s that have one of some tuples.
func (s Set) WithKeys(keys span.Set) (out Set) {
	for b := range s.Bands(keys) {
		out = out.Append(b.Keys, b.Time)
	}
	return out
}
