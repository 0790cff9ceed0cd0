package graph

import (
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
)

// Model is a checked set of definitions. Bind gives it a now and the discovered key values.
type Model struct {
	nodes      []*node   // by component
	components [][]*node // inputs before their readers
	byName     map[string]*node
}

// node is a definition with what follows from it alone.
type node struct {
	*Definition
	*Timing
	// marks is the ordinals within the dataset's start and end.
	marks  span.Range
	values [][]string // sorted, for each key
	// HasReaders is whether any dataset of the project reads it.
	HasReaders bool
	component  int // its place in Model.components
	// functionsLookBack is set where a cycle rests on users' functions returning only what ended before the output began.
	functionsLookBack bool
}

// Compile checks definitions against each other. It returns either a model or every problem.
func Compile(defs []*Definition) (*Model, []Problem) {
	if len(defs) > MaxDatasets {
		r := report{dataset: defs[MaxDatasets].Name}
		r.add(nil, "split it into several projects", "the project has %d datasets, and the limit is %d", len(defs), MaxDatasets)
		return nil, r.problems
	}
	m := &Model{byName: make(map[string]*node, len(defs))}
	var problems []Problem
	declared := make([]*node, len(defs))
	for i, def := range defs {
		n := &node{Definition: def}
		r := &report{dataset: def.Name}
		n.Timing, r.problems = NewTiming(def.Name, def.TimeSpec)
		if n.Timing != nil {
			n.checkMarks(r)
			n.checkProvisional(r)
		}
		n.checkKeys(r)
		declared[i], m.byName[def.Name] = n, n
		problems = append(problems, r.problems...)
	}
	faulty := map[*Input]bool{}
	for _, n := range declared {
		r := &report{dataset: n.Name}
		m.checkEdges(n, r, faulty)
		problems = append(problems, r.problems...)
	}
	m.sort(declared)
	for _, component := range m.components {
		problems = append(problems, m.checkCycles(component, faulty)...)
	}
	if problems != nil {
		return nil, problems
	}
	return m, nil
}

// Names returns the datasets' names, inputs before their readers wherever they form no cycle.
func (m *Model) Names() []string {
	names := make([]string, len(m.nodes))
	for i, n := range m.nodes {
		names[i] = n.Name
	}
	return names
}

// Composite reports whether the dataset is made of members.
func (d *Definition) Composite() bool { return len(d.Members) > 0 }

// Upstream returns the names of the datasets that this one reads, itself included if it does.
func (d *Definition) Upstream() (names []string) {
	for _, input := range d.Inputs {
		names = append(names, input.Dataset)
	}
	for _, member := range d.Members {
		names = append(names, member.Dataset)
	}
	return names
}

func (d *Definition) keyIndex(name string) int {
	return slices.IndexFunc(d.Keys, func(k Key) bool { return k.Name == name })
}

// KeyNames returns the keys' names, in declared order.
func (d *Definition) KeyNames() []string {
	names := make([]string, len(d.Keys))
	for i, key := range d.Keys {
		names[i] = key.Name
	}
	return names
}

// allYears is the instants of the years that users may write.
func allYears(zone *calendar.Zone) span.Range {
	return span.Range{Lo: zone.Instant(calendar.Date(calendar.FirstYear, 1, 1)), Hi: zone.Instant(calendar.Date(calendar.LastYear+1, 1, 1))}
}

// instants returns the time between marks. An end that is not marked is unbounded.
func (m Marks) instants(frame calendar.Frame) span.Range {
	instants := span.All
	if !m.Start.IsZero() {
		instants.Lo = m.Start.Span(frame, 0).Lo
	}
	if !m.End.IsZero() {
		instants.Hi = m.End.Span(frame, 0).Hi
	}
	return instants
}

// periodsWithin returns the partitions that some marked time holds.
func (n *node) periodsWithin(instants span.Range) span.Range {
	if n.Calendar == nil && !instants.Empty() {
		return span.Range{Hi: 1}
	}
	periods := n.Calendar.Overlapping(instants)
	if n.ByRun() && instants.Lo > span.Min && !periods.Empty() {
		periods.Lo = n.Calendar.At(instants.Lo-1) + 1
	}
	return periods
}

func (n *node) checkMarks(r *report) {
	if n.Calendar == nil {
		n.marks = span.Range{Hi: 1}
		if n.Expect != nil {
			r.add(at("expect"), "add a grain", "%s expects certain days, but is not partitioned by time", n.Name)
		}
		return
	}
	if n.Marks.Start.IsZero() {
		r.add(nil, "add `start: YYYY-MM-DD` to it, or to the top of the project", "%s is partitioned by time, but has no start", n.Name)
	}
	r.checkMarks(n.Marks, n.Frame, nil)
	n.marks = n.periodsWithin(n.Marks.instants(n.Frame).Intersect(allYears(n.zone)))
	if n.Expect != nil && n.Calendar.Grain().Unit > calendar.Day {
		r.add(at("expect"), "use a grain of a day or less", "%s expects certain days, but is partitioned by %s", n.Name, n.Calendar.Grain())
	}
}

func (r *report) checkMarks(marks Marks, frame calendar.Frame, path []string) {
	for name, mark := range map[string]calendar.Moment{"start": marks.Start, "end": marks.End} {
		if mark.Relative() {
			r.add(append(slices.Clone(path), name), "write a date", "in %s, the %s %s would move every day", r.dataset, name, mark)
			return
		}
	}
	if !marks.End.IsZero() && !marks.Start.IsZero() && marks.instants(frame).Empty() {
		r.add(append(path, "end"), "swap them, or move one", "in %s, the end %s is before the start %s", r.dataset, marks.End, marks.Start)
	}
}

func (n *node) checkKeys(r *report) {
	tuples := int64(1)
	for _, key := range n.Keys {
		values := key.Values
		if !slices.IsSorted(values) {
			values = slices.Sorted(slices.Values(values))
		}
		n.values = append(n.values, values)
		tuples = min(tuples*int64(max(len(values), 1)), MaxKeyTuples+1)
		for value, marks := range key.Marks {
			r.checkMarks(marks, n.Frame, at("keys", key.Name, value))
		}
	}
	if tuples > MaxKeyTuples {
		r.add(at("keys"), "partition by fewer keys", "the keys of %s combine into more than the limit of %d tuples", n.Name, MaxKeyTuples)
	}
}

// find returns the dataset that an input or a member names, or nil after reporting that there is none.
func (m *Model) find(name string, r *report, path []string) *node {
	n := m.byName[name]
	if n != nil {
		n.HasReaders = true
	} else {
		names := make([]string, 0, len(m.byName))
		for known := range m.byName {
			names = append(names, known)
		}
		slices.Sort(names)
		r.add(path, fault.Suggest(name, names), "%s reads the unknown dataset %q", r.dataset, name)
	}
	return n
}
