package graph

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Graph is a model at one moment, with every key's values known. It is not safe for concurrent use.
type Graph struct {
	Now        int64
	Datasets   []*Dataset   // by component
	Components []*Component // inputs before their readers
	byName     map[string]*Dataset
	custom     CustomFunc
	hide       func(string) string
	err        error
}

// Dataset is a definition with its partitions numbered.
type Dataset struct {
	*node
	numbering
	// Index is the dataset's place in Graph.Datasets, and Slot its place in its Component.
	Index, Slot int
	Component   *Component
	// BegunBefore and DueBefore are the first ordinals that have not begun, and that are not due.
	BegunBefore, DueBefore int64
	// Edges are the dataset's inputs, or a composite's members.
	Edges   []*Edge
	Readers []*Edge
	// Siblings are the other outputs of its job. They have the same partitions, and edges of their own to the same inputs.
	Siblings []*Dataset

	now int64
}

// numbering is the partitions that a dataset has.
type numbering struct {
	Grid partition.Grid
	// Expected is every partition within the marks, past and future.
	Expected partition.Set
	// Orphans is the part of Expected that a job holds although its inputs no longer have those key values then.
	Orphans partition.Set

	// discovered has, for each key, whether the marks of its values come from data, its own or an input's.
	discovered []bool
	// inheritsMarks is set when some come from an input's data.
	inheritsMarks bool
	// released is the partitions whose loss has moved a discovered mark on.
	released partition.Set
	lives    []map[string]life // for each key, the values whose marks are their own
}

// AllOutputs returns the dataset, and then its siblings.
func (d *Dataset) AllOutputs() []*Dataset { return append([]*Dataset{d}, d.Siblings...) }

// AnyOutput returns what pick chooses of the dataset or of any of its siblings.
func (d *Dataset) AnyOutput(pick func(*Dataset) partition.Set) partition.Set {
	s := pick(d)
	for _, sibling := range d.Siblings {
		s = s.Union(pick(sibling))
	}
	return s
}

// Binding is what a model needs from outside to become a graph.
type Binding struct {
	Now int64
	// Only, if set, names the datasets to bind. All that they read is bound too.
	Only []string
	// Seen says what a dataset holds within some periods, and has held. It is called for each that has keys.
	Seen   func(name string, within span.Range) (Holdings, error)
	Custom CustomFunc
	// Hide, if set, takes secrets out of a text that Custom returned.
	Hide func(string) string
}

// Bind numbers the partitions of each dataset, and joins them by edges.
func (m *Model) Bind(b Binding) (*Graph, error) {
	g := &Graph{Now: b.Now, byName: make(map[string]*Dataset, len(m.nodes)), custom: b.Custom, hide: b.Hide}
	wanted := m.upstreamOf(b.Only)
	spaces := map[string][]*partition.Space{}
	for i, nodes := range m.components {
		if wanted != nil && !wanted[i] {
			continue
		}
		c := &Component{}
		for _, n := range nodes {
			if err := g.number(g.add(n, c), b, spaces); err != nil {
				return nil, err
			}
		}
		for _, d := range c.Datasets {
			g.join(d)
		}
		g.Components = append(g.Components, c)
	}
	return g, nil
}

// upstreamOf returns, for each component, whether any of some datasets is in it or reads it. It is nil for no names.
func (m *Model) upstreamOf(names []string) []bool {
	if names == nil {
		return nil
	}
	wanted := make([]bool, len(m.components))
	for _, name := range names {
		wanted[m.byName[name].component] = true
	}
	for _, n := range slices.Backward(m.nodes) {
		if wanted[n.component] {
			for _, name := range n.Upstream() {
				wanted[m.byName[name].component] = true
			}
		}
	}
	return wanted
}

func (g *Graph) add(n *node, c *Component) *Dataset {
	d := &Dataset{node: n, Index: len(g.Datasets), Component: c, Slot: len(c.Datasets), now: g.Now}
	d.BegunBefore, d.DueBefore = 1, n.DueBy(g.Now)
	if n.Calendar != nil {
		d.BegunBefore = max(n.Calendar.At(g.Now)+1, d.DueBefore)
	}
	g.Datasets = append(g.Datasets, d)
	c.Datasets = append(c.Datasets, d)
	return d
}

// number works out a dataset's key values, and which of its partitions are expected.
func (g *Graph) number(d *Dataset, b Binding, spaces map[string][]*partition.Space) error {
	defer func() { g.byName[d.Name] = d }() // until then, it has no key values to give itself
	if d.MadeBy != "" {
		d.numbering = g.byName[d.MadeBy].numbering
		return nil
	}
	seen, err := d.holdings(b)
	if err != nil {
		return err
	}
	values, err := g.keyValues(d, seen)
	if err != nil {
		return err
	}
	d.Grid = partition.Grid{Calendar: d.Calendar, Space: sharedSpace(spaces, d.KeyNames(), values)}
	d.Expected = d.withinMarks()
	d.released = d.setOf(seen.Released)
	if d.inheritsMarks {
		g.adopt(d, seen)
	}
	if d.Composite() {
		g.joinMembers(d)
	}
	return nil
}

// sharedSpace gives datasets with the same keys one numbering, so that an edge between them maps nothing.
func sharedSpace(spaces map[string][]*partition.Space, names []string, values [][]string) *partition.Space {
	label := strings.Join(names, "|")
	for _, list := range values {
		if len(list) > 0 {
			label += "|" + list[0] + "|" + list[len(list)-1]
		}
	}
	for _, space := range spaces[label] {
		if slices.Equal(space.Names, names) && slices.EqualFunc(space.Values, values, slices.Equal) {
			return space
		}
	}
	space := partition.NewSpace(names, values)
	spaces[label] = append(spaces[label], space)
	return space
}

// join makes the edges of a dataset's inputs. All of its component must have been numbered.
func (g *Graph) join(d *Dataset) {
	for i := range d.Inputs {
		d.Edges = append(d.Edges, g.newEdge(d, g.byName[d.Inputs[i].Dataset], &d.Inputs[i]))
	}
	for _, e := range d.Edges {
		e.In.Readers = append(e.In.Readers, e)
		if e.Inner() {
			d.Component.Edges = append(d.Component.Edges, e)
		}
	}
	for _, name := range d.Outputs {
		if name != d.Name {
			d.Siblings = append(d.Siblings, g.byName[name])
		}
	}
}

func (g *Graph) joinMembers(d *Dataset) {
	var served partition.Pile
	for _, member := range d.Members {
		e := g.newMemberEdge(d, member)
		served.Add(e.Link().Affects(e.In.Expected, d.Expected))
		d.Edges = append(d.Edges, e)
	}
	d.Expected = served.Set()
}

func (g *Graph) newMemberEdge(d *Dataset, member Member) *Edge {
	in := g.byName[member.Dataset]
	e := g.newEdge(d, in, member.input())
	space := d.Grid.Space
	tuples := space.All().Set()
	for name, values := range member.Where {
		key := d.keyIndex(name)
		tuples = tuples.Intersect(space.Where(key, space.Digits(key, values)))
	}
	periods := d.marks
	if d.Calendar != nil {
		e.Clip = member.Marks.instants(d.Frame)
		periods = periods.Intersect(d.Calendar.Overlapping(e.Clip))
		if in.Calendar != nil && in.legacy == nil {
			e.narrow(in.Calendar.Overlapping(e.Clip).Set())
		}
	}
	e.Serves = partition.Of(tuples, periods.Set())
	return e
}

// Dataset returns the dataset of a name, or nil.
func (g *Graph) Dataset(name string) *Dataset { return g.byName[name] }

// Err returns the failure of a user's dependency function, or of a rule that was asked too much. After one, no answer can be trusted.
func (g *Graph) Err() error { return g.err }

// Begun returns the expected partitions that have begun.
func (d *Dataset) Begun() partition.Set { return d.Expected.Before(d.BegunBefore) }

// Due returns the expected partitions that are due.
func (d *Dataset) Due() partition.Set { return d.Expected.Before(d.DueBefore) }

// SplitEarly parts outputs into the due ones, which wait for their inputs, and
// those that take their inputs as they stand: the early ones, and any without time.
func (d *Dataset) SplitEarly(outputs partition.Set) (due, early partition.Set) {
	if d.Calendar == nil {
		return nil, outputs
	}
	return outputs.Before(d.DueBefore), outputs.From(d.DueBefore)
}

// EndedBefore returns the first partition that did not end longer ago than some age.
func (d *Dataset) EndedBefore(age calendar.Duration) int64 {
	if d.Calendar == nil {
		return 0
	}
	return d.Calendar.At(d.back(d.now, d.zone.Reached(d.now), age) - 1)
}

// RetainedFrom returns the first partition that has not passed its retention.
func (d *Dataset) RetainedFrom() int64 {
	if d.Retention == nil {
		return span.Min
	}
	return d.EndedBefore(*d.Retention)
}

// CurrentFrom returns the first partition that `catch_up: false` does not skip.
func (d *Dataset) CurrentFrom() int64 {
	switch {
	case !d.SkipsMissedRuns || d.Calendar == nil:
		return span.Min
	case d.Ticks == nil:
		return min(d.DueBefore, d.marks.Hi) - 1
	}
	return d.Writes(d.RunOf(min(d.DueBefore, d.marks.Hi) - 1)).Lo
}

// LateBefore returns the first partition whose deadline has not passed.
func (d *Dataset) LateBefore() int64 {
	if d.Deadline == nil || d.Calendar == nil {
		return span.Min
	}
	return d.DueBy(d.back(d.now, d.zone.Reached(d.now), *d.Deadline))
}

// Select reads a spec and cuts it to the marks and to now. named is the part whose time the spec states.
func (d *Dataset) Select(spec string, filters []partition.Filter) (selected, named partition.Set, err error) {
	selected, named, err = d.SelectAhead(spec, filters, d.now)
	return selected.Before(d.BegunBefore), named.Before(d.BegunBefore), err
}

// Covered returns the partitions that a spec's time covers whole, and not just in part. It must be a valid spec.
func (d *Dataset) Covered(spec string) partition.Set {
	selection, _ := d.Grid.Select(spec, d.Frame, d.now)
	return selection.Covered
}

// SelectAny reads a spec and cuts it to nothing: it holds partitions that are not expected too.
func (d *Dataset) SelectAny(spec string, filters []partition.Filter) (partition.Set, error) {
	selection, err := d.Grid.Select(spec, d.Frame, d.now)
	if err != nil {
		return nil, d.blame(err)
	}
	tuples, err := d.Passing(filters)
	if err != nil {
		return nil, err
	}
	return selection.Named.Union(partition.Of(selection.AnyTime, d.AllPeriods().Set())).WithKeys(tuples), nil
}

// AllPeriods returns the periods of all the years that users may write.
func (d *Dataset) AllPeriods() span.Range { return d.periodsWithin(allYears(d.zone)) }

// SelectAhead is Select with the partitions that have not begun left in. Relative times count from asked.
func (d *Dataset) SelectAhead(spec string, filters []partition.Filter, asked int64) (selected, named partition.Set, err error) {
	selection, err := d.Grid.Select(spec, d.Frame, asked)
	if err != nil {
		return nil, nil, d.blame(err)
	}
	tuples, err := d.Passing(filters)
	if err != nil {
		return nil, nil, err
	}
	named = selection.Named.Intersect(d.Expected).WithKeys(tuples)
	return named.Union(d.Unasked().WithKeys(selection.AnyTime.Intersect(tuples))), named, nil
}

// Passing returns the tuples that pass all of some filters.
func (d *Dataset) Passing(filters []partition.Filter) (span.Set, error) {
	tuples := d.Grid.Space.All().Set()
	for _, filter := range filters {
		passed, err := filter.Tuples(d.Grid.Space)
		if err != nil {
			return nil, d.blame(err)
		}
		tuples = tuples.Intersect(passed)
	}
	return tuples, nil
}

func (d *Dataset) blame(err error) error {
	message, fix := fault.Split(err)
	return fault.Usagef("%s: %s", d.Name, message).WithFix("%s", fix)
}
