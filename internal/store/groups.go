package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Query selects just the slice's partitions.
func (s Slice) Query() Query {
	q := Query{Periods: s.Periods.Set(), Keys: make([][]string, len(s.Keys))}
	for i, value := range s.Keys {
		q.Keys[i] = []string{value}
	}
	return q
}

// admits reports whether a key may have a value.
func (q Query) admits(key int, value string) bool {
	return key >= len(q.Keys) || q.Keys[key] == nil || contains(q.Keys[key], value)
}

func (q Query) admitsAll(keys []string) bool {
	for i, value := range keys {
		if !q.admits(i, value) {
			return false
		}
	}
	return true
}

func contains(sorted []string, value string) bool {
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

// partitionKey identifies a partition in a map.
type partitionKey struct {
	keys    string
	ordinal int64
}

func keyOf(keys []string, ordinal int64) partitionKey { return partitionKey{joinKeys(keys), ordinal} }

func joinKeys(keys []string) string { return strings.Join(keys, "\x00") }

// collector gathers what a scan finds, in any order. The signatures of one
// partition's pieces add up, so their order does not matter either.
type collector struct {
	groups map[string]*Group
	last   *Group
}

func (c *collector) add(keys []string, ordinal int64, signature uint64) {
	g := c.group(keys)
	if n := len(g.Entries); n > 0 && g.Entries[n-1].Ordinal == ordinal {
		g.Entries[n-1].Signature += signature
	} else {
		g.Entries = append(g.Entries, Entry{ordinal, signature})
	}
}

func (c *collector) group(keys []string) *Group {
	if c.last != nil && slices.Equal(c.last.Keys, keys) {
		return c.last
	}
	joined := joinKeys(keys)
	if c.last = c.groups[joined]; c.last == nil {
		if c.groups == nil {
			c.groups = map[string]*Group{}
		}
		c.last = &Group{Keys: slices.Clone(keys)}
		c.groups[joined] = c.last
	}
	return c.last
}

func (c *collector) absorb(other *collector) {
	for _, from := range other.groups {
		g := c.group(from.Keys)
		g.Entries = append(g.Entries, from.Entries...)
	}
}

// sorted returns the groups by key values, each in ascending order.
func (c *collector) sorted() []Group {
	groups := make([]Group, 0, len(c.groups))
	for _, g := range c.groups {
		slices.SortFunc(g.Entries, func(a, b Entry) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		merged := g.Entries[:0]
		for _, e := range g.Entries {
			if n := len(merged); n > 0 && merged[n-1].Ordinal == e.Ordinal {
				merged[n-1].Signature += e.Signature
			} else {
				merged = append(merged, e)
			}
		}
		for i := range merged {
			merged[i].Signature = nonZero(merged[i].Signature)
		}
		groups = append(groups, Group{g.Keys, merged})
	}
	slices.SortFunc(groups, func(a, b Group) int { return slices.Compare(a.Keys, b.Keys) })
	return groups
}

// nonZero keeps 0 free to mean "none".
func nonZero(hash uint64) uint64 { return max(hash, 1) }

func hashTexts(texts ...string) uint64 {
	var hash uint64
	for _, text := range texts {
		hash = xxh3.HashStringSeed(text, hash+1)
	}
	return hash
}
