package graph

import (
	"slices"

	"github.com/partita-dev/partita/internal/partition"
)

// Component is the datasets that cannot be worked out one after another: those of a cycle, and the outputs of one job.
// Most have one dataset.
type Component struct {
	// Datasets are adjacent in Graph.Datasets. A composite follows its members.
	Datasets []*Dataset
	// Edges are those that lead from one of its datasets to another, or to itself.
	Edges []*Edge
}

// Inner reports whether the edge lies within a component.
func (e *Edge) Inner() bool { return e.In.Component == e.Out.Component }

// Sets is some partitions of each dataset of a component, by Dataset.Slot.
type Sets []partition.Set

// Sets returns what pick chooses of each dataset.
func (c *Component) Sets(pick func(*Dataset) partition.Set) Sets {
	sets := make(Sets, len(c.Datasets))
	for i, d := range c.Datasets {
		sets[i] = pick(d)
	}
	return sets
}

// Empty reports whether no dataset has anything in it.
func (s Sets) Empty() bool {
	return !slices.ContainsFunc(s, func(own partition.Set) bool { return !own.Empty() })
}

// Equal reports whether two hold the same.
func (s Sets) Equal(other Sets) bool { return slices.EqualFunc(s, other, partition.Set.Equal) }

// Periods counts the periods of each dataset, whatever their keys.
func (s Sets) Periods() (n int64) {
	for _, own := range s {
		n += own.Time().Count()
	}
	return n
}

// Components returns the names of each component's datasets, inputs before their readers.
func (m *Model) Components() [][]string {
	components := make([][]string, len(m.components))
	for i, nodes := range m.components {
		for _, n := range nodes {
			components[i] = append(components[i], n.Name)
		}
	}
	return components
}

// SameComponent reports whether two datasets are one, share a job, or read each other at any depth.
func (m *Model) SameComponent(a, b string) bool {
	return m.byName[a].component == m.byName[b].component
}

// sorter finds the strongly connected components, by Tarjan's search.
type sorter struct {
	*Model
	// open is the nodes that have been reached and have no component yet, and place is where each one is in it.
	open  []*node
	place map[*node]int
}

const closed = MaxDatasets

// sort puts the nodes in components, and those in order.
func (m *Model) sort(declared []*node) {
	s := &sorter{Model: m, place: make(map[*node]int, len(declared))}
	for _, n := range declared {
		s.visit(n)
	}
}

// visit returns the place of the first open node that a node leads to.
func (s *sorter) visit(n *node) int {
	if place, reached := s.place[n]; reached {
		return place
	}
	own := len(s.open)
	s.place[n] = own
	s.open = append(s.open, n)
	first := own
	for _, name := range slices.Concat(n.Upstream(), n.Outputs) {
		if next := s.byName[name]; next != nil {
			first = min(first, s.visit(next))
		}
	}
	if first < own {
		return first
	}
	for _, member := range s.open[own:] {
		s.place[member] = closed
		member.component = len(s.components)
	}
	component := s.arrange(s.open[own:])
	s.open = s.open[:own]
	s.components = append(s.components, component)
	s.nodes = append(s.nodes, component...)
	return closed
}

// arrange orders one component so that each dataset follows those from which it takes its partitions or key values.
func (m *Model) arrange(nodes []*node) (order []*node) {
	left := slices.Clone(nodes)
	if len(left) > MaxComponent { // which checkCycles refuses
		return left
	}
	isPlaced := func(name string) bool { return !slices.Contains(left, m.byName[name]) }
	canFollow := func(n *node) bool {
		hasMembers := !slices.ContainsFunc(n.Members, func(member Member) bool { return !isPlaced(member.Dataset) })
		return hasMembers && (n.MadeBy == "" || isPlaced(n.MadeBy))
	}
	hasValues := func(n *node) bool {
		gives := func(name string) bool { return isPlaced(name) && m.sharesKey(n, name) }
		return canFollow(n) && (!n.Discovers() || slices.ContainsFunc(n.Upstream(), gives))
	}
	for len(left) > 0 {
		next := slices.IndexFunc(left, hasValues)
		if next < 0 {
			next = max(slices.IndexFunc(left, canFollow), 0) // composites that hold each other are reported as a cycle
		}
		order = append(order, left[next])
		left = slices.Delete(left, next, next+1)
	}
	return order
}

// sharesKey reports whether an input has a key that a dataset discovers.
func (m *Model) sharesKey(n *node, input string) bool {
	in := m.byName[input]
	return in != nil && slices.ContainsFunc(n.Keys, func(k Key) bool { return k.Discover && in.keyIndex(k.Name) >= 0 })
}
