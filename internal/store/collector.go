package store

import (
	"cmp"
	"iter"
	"slices"
)

// Collector gathers what a scan finds, in any order. The signatures of one
// partition's pieces add up, so their order does not matter either.
type Collector struct {
	byKeys map[string]*Group
	// groups are in the order of their coming, which is often sorted already.
	groups []*Group
	last   *Group
}

// Add takes in a partition, or a piece of one.
func (c *Collector) Add(keys []string, ordinal int64, signature uint64) {
	c.AddEntry(keys, Entry{Ordinal: ordinal, Signature: signature})
}

// AddEntry is Add with a count of rows.
func (c *Collector) AddEntry(keys []string, e Entry) {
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

func (c *Collector) group(keys []string) *Group {
	if c.last != nil && slices.Equal(c.last.Keys, keys) {
		return c.last
	}
	joined := JoinKeys(keys)
	c.last = c.byKeys[joined]
	if c.last == nil {
		if c.byKeys == nil {
			c.byKeys = map[string]*Group{}
		}
		c.last = &Group{Keys: slices.Clone(keys)}
		c.byKeys[joined] = c.last
		c.groups = append(c.groups, c.last)
	}
	return c.last
}

// Absorb takes in all that another has gathered.
func (c *Collector) Absorb(other *Collector) {
	for _, from := range other.groups {
		g := c.group(from.Keys)
		g.Entries = append(g.Entries, from.Entries...)
	}
}

// Unsorted visits the groups as they were gathered.
func (c *Collector) Unsorted() iter.Seq[*Group] { return slices.Values(c.groups) }

// Sorted returns the groups by key values, each in ascending order.
func (c *Collector) Sorted() []Group {
	groups := make([]Group, 0, len(c.groups))
	for _, g := range c.groups {
		slices.SortFunc(g.Entries, func(a, b Entry) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		merged := g.Entries[:0]
		for _, e := range g.Entries {
			merged = appendMerged(merged, e)
		}
		for i := range merged {
			merged[i].Signature = NonZero(merged[i].Signature)
		}
		groups = append(groups, Group{Keys: g.Keys, Entries: merged})
	}
	slices.SortFunc(groups, func(a, b Group) int { return slices.Compare(a.Keys, b.Keys) })
	return groups
}
