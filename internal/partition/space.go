package partition

import (
	"slices"

	"github.com/partita-dev/partita/internal/span"
)

// Space numbers tuples of key values like digits. Values are sorted, so the
// order of tuples is the order of their values.
type Space struct {
	Names   []string
	Values  [][]string
	strides []int64
	size    int64
}

// NewSpace numbers the tuples of some keys. Each list of values must be sorted and distinct.
func NewSpace(names []string, values [][]string) *Space {
	s := &Space{Names: names, Values: values, strides: make([]int64, len(names)), size: 1}
	for key := len(names) - 1; key >= 0; key-- {
		s.strides[key] = s.size
		s.size *= int64(len(values[key]))
	}
	return s
}

// All is the range of all tuples.
func (s *Space) All() span.Range { return span.Range{Hi: s.size} }

// Stride is how many consecutive tuples share one value of a key.
func (s *Space) Stride(key int) int64 { return s.strides[key] }

// Digit returns the position of a tuple's value among those of a key.
func (s *Space) Digit(tuple int64, key int) int64 {
	return tuple / s.strides[key] % int64(len(s.Values[key]))
}

// Find returns the position of a value among those of a key.
func (s *Space) Find(key int, value string) (int64, bool) {
	digit, found := slices.BinarySearch(s.Values[key], value)
	return int64(digit), found
}

// Digits returns the positions of those of some values that a key has.
func (s *Space) Digits(key int, values []string) span.Set {
	var digits span.Builder
	for _, value := range values {
		if digit, found := s.Find(key, value); found {
			digits.Add(digit, digit+1)
		}
	}
	return digits.Set()
}

// Every returns the positions of all values of a key.
func (s *Space) Every(key int) span.Set { return span.Between(0, int64(len(s.Values[key]))) }

// Tuple returns the values of a tuple.
func (s *Space) Tuple(tuple int64) []string {
	values := make([]string, len(s.Names))
	for key := range values {
		values[key] = s.Values[key][s.Digit(tuple, key)]
	}
	return values
}

// Index returns the tuple that has the given values.
func (s *Space) Index(values []string) (tuple int64, found bool) {
	if len(values) != len(s.Names) {
		return 0, false
	}
	for key, value := range values {
		digit, found := s.Find(key, value)
		if !found {
			return 0, false
		}
		tuple += digit * s.strides[key]
	}
	return tuple, true
}

// Product returns the tuples whose value of each key is among that key's digits.
func (s *Space) Product(digits []span.Set) span.Set {
	tuples := span.One(0)
	for key := len(digits) - 1; key >= 0 && len(tuples) > 0; key-- {
		stride := s.strides[key]
		if tuples[0].Len() == stride {
			tuples = digits[key].Map(func(digit int64) int64 { return digit * stride })
			continue
		}
		var wider span.Builder
		for digit := range digits[key].Values() {
			for _, r := range tuples {
				wider.Add(digit*stride+r.Lo, digit*stride+r.Hi)
			}
		}
		tuples = wider.Set()
	}
	return tuples
}

// Where returns the tuples whose value of one key is among some digits.
func (s *Space) Where(key int, digits span.Set) span.Set {
	all := make([]span.Set, len(s.Names))
	for other := range all {
		all[other] = s.Every(other)
	}
	all[key] = digits
	return s.Product(all)
}

// Project returns the digits of one key that occur in some tuples.
func (s *Space) Project(key int, tuples span.Set) span.Set {
	var digits span.Builder
	count := int64(len(s.Values[key]))
	for _, r := range tuples {
		lo, hi := r.Lo/s.strides[key], (r.Hi-1)/s.strides[key]+1
		if hi-lo >= count {
			return s.Every(key)
		}
		lo, hi = lo%count, lo%count+hi-lo
		digits.Add(lo, min(hi, count))
		digits.Add(0, hi-count)
	}
	return digits.Set()
}

// Adopt renumbers a set of another space with the same keys. Tuples that this space lacks are dropped.
func (s *Space) Adopt(set Set, from *Space) (out Set) {
	if s == from || slices.EqualFunc(s.Values, from.Values, slices.Equal) {
		return set
	}
	for _, b := range set {
		for old := b.Keys.Lo; old < b.Keys.Hi; old++ {
			if tuple, found := s.Index(from.Tuple(old)); found {
				out = out.Append(span.Range{Lo: tuple, Hi: tuple + 1}, b.Time)
			}
		}
	}
	return out
}
