package store

import (
	"cmp"
	"slices"
	"sort"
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

// Written returns what groups say of each of a slice's partitions: zero for one that is not there.
func (s Slice) Written(groups []Group) []Written {
	written := make([]Written, s.Periods.Len())
	for _, e := range s.Entries(groups) {
		written[e.Ordinal-s.Periods.Lo] = Written{Signature: e.Signature, Rows: e.Rows}
	}
	return written
}

// Entries returns the slice's partitions among groups that are in the order of their key values.
func (s Slice) Entries(groups []Group) []Entry {
	at, found := slices.BinarySearchFunc(groups, s.Keys, func(g Group, keys []string) int {
		return slices.Compare(g.Keys, keys)
	})
	if !found {
		return nil
	}
	entries := groups[at].Entries
	from := func(ordinal int64) int {
		return sort.Search(len(entries), func(i int) bool { return entries[i].Ordinal >= ordinal })
	}
	return entries[from(s.Periods.Lo):from(s.Periods.Hi)]
}

// pick appends those of some sorted groups that the query admits. They all agree on the keys before key.
func (q Query) pick(picked, groups []Group, key int) []Group {
	if key >= len(q.Keys) || q.Keys[key] == nil || len(q.Keys[key]) >= len(groups) {
		for _, g := range groups {
			if q.admitsAll(g.Keys) {
				picked = append(picked, g)
			}
		}
		return picked
	}
	for _, value := range q.Keys[key] {
		lo := sort.Search(len(groups), func(i int) bool { return groups[i].Keys[key] >= value })
		hi := sort.Search(len(groups), func(i int) bool { return groups[i].Keys[key] > value })
		picked = q.pick(picked, groups[lo:hi], key+1)
		groups = groups[hi:]
	}
	return picked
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
	c.addEntry(keys, Entry{Ordinal: ordinal, Signature: signature})
}

func (c *collector) addEntry(keys []string, e Entry) {
	g := c.group(keys)
	g.Entries = appendMerged(g.Entries, e)
}

// appendMerged adds e to the last entry if they are pieces of one partition.
func appendMerged(entries []Entry, e Entry) []Entry {
	last := len(entries) - 1
	if last < 0 || entries[last].Ordinal != e.Ordinal {
		return append(entries, e)
	}
	entries[last].Signature += e.Signature
	entries[last].Rows += e.Rows
	return entries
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
			merged = appendMerged(merged, e)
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
