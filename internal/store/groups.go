package store

import (
	"slices"
	"sort"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Query selects just the slice's partitions.
func (s Slice) Query() Query {
	q := Query{Periods: s.Periods.Set(), Keys: make([][]string, len(s.Keys))}
	for i, value := range s.Keys {
		q.Keys[i] = []string{value}
	}
	return q
}

// QueryOf selects at least some partitions of a space.
func QueryOf(space *partition.Space, s partition.Set) Query {
	query := Query{Periods: s.Time(), Keys: make([][]string, len(space.Names))}
	for key := range query.Keys {
		for _, digits := range space.Project(key, s.Keys()) {
			query.Keys[key] = append(query.Keys[key], space.Values[key][digits.Lo:digits.Hi]...)
		}
	}
	return query
}

// Admits reports whether a key may have a value.
func (q Query) Admits(key int, value string) bool {
	return key >= len(q.Keys) || q.Keys[key] == nil || Contains(q.Keys[key], value)
}

// AdmitsAll reports whether the keys may have a tuple of values.
func (q Query) AdmitsAll(keys []string) bool {
	for i, value := range keys {
		if !q.Admits(i, value) {
			return false
		}
	}
	return true
}

// Contains searches a sorted list.
func Contains(sorted []string, value string) bool {
	_, found := slices.BinarySearch(sorted, value)
	return found
}

// Signatures returns what groups say of each of a slice's partitions: 0 for one that is not there.
func (s Slice) Signatures(groups []Group) []uint64 {
	signatures := make([]uint64, s.Periods.Len())
	for _, g := range groups {
		if !slices.Equal(g.Keys, s.Keys) {
			continue
		}
		for _, e := range g.Entries {
			if s.Periods.Lo <= e.Ordinal && e.Ordinal < s.Periods.Hi {
				signatures[e.Ordinal-s.Periods.Lo] = e.Signature
			}
		}
	}
	return signatures
}

// Written returns what groups say of each of a slice's partitions: zero for one that is not there.
func (s Slice) Written(groups []Group) []Written {
	written := make([]Written, s.Periods.Len())
	unavailable := s.Unavailable(groups)
	for _, e := range s.Entries(groups) {
		w := Written{Signature: e.Signature, Rows: e.Rows, Unavailable: unavailable.Contains(e.Ordinal)}
		written[e.Ordinal-s.Periods.Lo] = w
	}
	return written
}

// group returns the one with the slice's keys, or an empty one, of groups that are in the order of their key values.
func (s Slice) group(groups []Group) Group {
	at, found := slices.BinarySearchFunc(groups, s.Keys, func(g Group, keys []string) int {
		return slices.Compare(g.Keys, keys)
	})
	if !found {
		return Group{}
	}
	return groups[at]
}

// Unavailable returns the slice's periods that sorted groups say are unavailable.
func (s Slice) Unavailable(groups []Group) span.Set {
	return s.group(groups).Unavailable.Intersect(s.Periods.Set())
}

// Had reports whether sorted groups say that one of the slice's partitions holds the rows that it did under a signature.
func (s Slice) Had(groups []Group, ordinal int64, signature uint64) bool {
	had := s.group(groups).Had
	return had != nil && had(ordinal, signature)
}

// Entries returns the slice's partitions among sorted groups.
func (s Slice) Entries(groups []Group) []Entry {
	entries := s.group(groups).Entries
	from := func(ordinal int64) int {
		return sort.Search(len(entries), func(i int) bool { return entries[i].Ordinal >= ordinal })
	}
	return entries[from(s.Periods.Lo):from(s.Periods.Hi)]
}

// Pick appends those of some sorted groups that the query admits. They all agree on the keys before key.
func (q Query) Pick(picked, groups []Group, key int) []Group {
	if key >= len(q.Keys) || q.Keys[key] == nil || len(q.Keys[key]) >= len(groups) {
		for _, g := range groups {
			if q.AdmitsAll(g.Keys) {
				picked = append(picked, g)
			}
		}
		return picked
	}
	for _, value := range q.Keys[key] {
		lo := sort.Search(len(groups), func(i int) bool { return groups[i].Keys[key] >= value })
		hi := sort.Search(len(groups), func(i int) bool { return groups[i].Keys[key] > value })
		picked = q.Pick(picked, groups[lo:hi], key+1)
		groups = groups[hi:]
	}
	return picked
}

// PartitionKey identifies a partition in a map.
type PartitionKey struct {
	keys    string
	Ordinal int64
}

// KeyOf returns a partition's key.
func KeyOf(keys []string, ordinal int64) PartitionKey { return PartitionKey{JoinKeys(keys), ordinal} }

// JoinKeys makes one text of some key values, for a map.
func JoinKeys(keys []string) string { return strings.Join(keys, "\x00") }

// Single is the slice of one partition.
func Single(keys []string, ordinal int64) Slice {
	return Slice{keys, span.Range{Lo: ordinal, Hi: ordinal + 1}}
}

// AllPeriods returns the periods of all the years that users may write. cal is nil for a dataset without time.
func AllPeriods(cal *calendar.Calendar) span.Set {
	if cal == nil {
		return span.One(0)
	}
	return span.Between(cal.AtWall(calendar.Date(calendar.FirstYear, 1, 1)), cal.AtWall(calendar.Date(calendar.LastYear+1, 1, 1)))
}
