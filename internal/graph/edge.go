package graph

import (
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Edge is one input of a dataset, or one member of a composite.
type Edge struct {
	*Input
	In, Out *Dataset
	// Clip is the instants that a member serves. It is unbounded for an input.
	Clip span.Range
	// Serves is the outputs that have this edge: for a member, those within its `where` and its marks.
	Serves partition.Set

	graph  *Graph
	window *window
	asOf   *window // for as_of, the last partition that begins before E
	// point is the window of one period that `previous` or `last` counts back from, if it passes over any.
	point *window
	// keyed takes the place of window for some of the input's tuples.
	keyed []keyedWindow
	keys  *keyMap
	// scope is the input partitions that can be needed at all.
	scope      partition.Set
	periods    span.Set // the part of scope that the rule sets, and not the marks
	latestKeys []int
	selective  bool
	custom     *customRule
}

func (g *Graph) newEdge(out, in *Dataset, input *Input) *Edge {
	e := &Edge{Input: input, In: in, Out: out, Clip: span.All, graph: g, scope: in.Expected, periods: span.All.Set()}
	if input.Python != "" {
		e.custom = &customRule{edge: e, graph: g}
		return e
	}
	p := pairing{out.node, in.node}
	e.keys = newKeyMap(p, out.Grid.Space, in.Grid.Space, input.Keys)
	e.measureFrom(g.Now)
	kind := input.Time.Kind
	e.selective = kind == TimeLatest || kind == TimeAll || kind == TimeAsOf
	for key, name := range in.Grid.Space.Names {
		kind := input.Keys[name].Kind
		e.selective = e.selective || kind == KeyLatest || kind == KeyAll
		if kind == KeyLatest {
			e.latestKeys = append(e.latestKeys, key)
		}
	}
	if kind == TimeValues {
		listed, _ := listedPeriods(in.node, input.Time.Values, g.Now) // Compile has read it once
		e.narrow(listed)
	}
	return e
}

func (e *Edge) narrow(periods span.Set) {
	e.periods, e.scope = periods, e.scope.MapTime(periods.Intersect)
}

// Unmarked returns the edge with the input's marks ignored, for what was read before they moved.
func (e *Edge) Unmarked() *Edge {
	wide := *e
	wide.scope = partition.Of(e.In.Grid.Space.All().Set(), e.periods)
	if e.point != nil && e.In.Composite() { // nothing says which days a key had that has left
		left := e.In.Grid.Space.All().Set().Subtract(e.In.Expected.Keys())
		wide.keyed = append(slices.Clip(e.keyed), keyedWindow{left, e.countOver(nil)})
	}
	return &wide
}

// Then returns the edge as it stood when it could see just some input partitions, whatever the marks, the
// members and the clock have become since.
func (e *Edge) Then(seen partition.Set) Link {
	then := *e
	then.scope = seen
	if e.Out.Composite() {
		then.Serves = e.Out.Grid.Across(span.All)
	} else if e.Out.Calendar == nil && e.custom == nil {
		// Without time, all outputs have one window, and seen has been cut to it.
		then.window, then.asOf, then.keyed = constantWindow(span.All, true), nil, nil
	} else if e.point != nil && !seen.Subtract(e.In.Expected).Empty() {
		then.countByKey(e.In.Expected.Union(seen)) // what it saw was expected then
	}
	return then.Over(seen)
}

func (e *Edge) measureFrom(now int64) {
	p := pairing{e.Out.node, e.In.node}
	e.window = p.window(e.Time, now)
	if e.Time.Kind == TimeAsOf {
		e.asOf = p.asOfPoint(now)
		e.asOf.refuse = e.refuse
	}
	if e.Recounts() {
		e.count()
	}
	e.window.refuse = e.refuse
}

func (e *Edge) refuse(outputs int64) {
	e.graph.err = fault.Usagef("%s reads %s with %s, which has to be worked out one period at a time; that is %d periods, and the limit is %d",
		e.Out.Name, e.Alias, e.Rule(), outputs, maxVisits).WithFix("give a narrower spec, or a later start")
}

// At returns the edge of an output without time as it stood at another now.
func (e *Edge) At(now int64) *Edge {
	then := *e
	if e.custom == nil {
		then.measureFrom(now)
	}
	return &then
}

// Selective reports whether the edge sees only what exists: latest, all and as_of.
func (e *Edge) Selective() bool { return e.selective }

// MustFind reports whether the edge blocks an output for which nothing exists.
func (e *Edge) MustFind() bool {
	return e.Time.Kind == TimeLatest || e.Time.Kind == TimeAsOf || e.latestKeys != nil
}

// Quick reports whether the edge answers for a long range as quickly as for a short one.
func (e *Edge) Quick() bool {
	return e.custom == nil && e.window.solid && (e.asOf == nil || e.asOf.solid)
}

// Link is an edge, with the input partitions that it can see.
type Link struct {
	*Edge
	scope partition.Set
}

// Link returns the edge over every expected partition. For a selective edge, that is all that it might read.
func (e *Edge) Link() Link { return Link{e, e.scope} }

// Over returns the edge over the given partitions of the input alone.
func (e *Edge) Over(visible partition.Set) Link {
	scope := e.scope.Intersect(visible)
	if e.Time.Kind == TimeLatest {
		scope = scope.MapTime(func(time span.Set) span.Set { return span.One(time.Bounds().Hi - 1) })
	}
	return Link{e, scope}
}

// Might returns every input partition that some outputs could read, whatever exists.
func (e *Edge) Might(outputs partition.Set) partition.Set {
	if !e.selective {
		return e.Link().Needs(outputs)
	}
	return e.forward(outputs).Intersect(e.scope)
}

// forward returns all that lies in some outputs' windows.
func (e *Edge) forward(outputs partition.Set) partition.Set {
	inputs := e.keys.forward(outputs.MapTime(e.window.needs))
	for _, own := range e.keyed {
		inputs = inputs.Subtract(inputs.WithKeys(own.keys))
		inputs = inputs.Union(e.keys.forward(outputs.MapTime(own.needs)).WithKeys(own.keys))
	}
	return inputs
}

// back returns the outputs, among some, in whose windows any of some inputs lies.
func (e *Edge) back(inputs, among partition.Set) (outputs partition.Set) {
	for _, own := range e.keyed {
		part := inputs.WithKeys(own.keys)
		inputs = inputs.Subtract(part)
		outputs = outputs.Union(partition.Combine(e.keys.back(part, among), among, own.affects))
	}
	return outputs.Union(partition.Combine(e.keys.back(inputs, among), among, e.window.affects))
}

// MightAffect returns the outputs, among some, that could read any of some inputs, whatever exists.
func (e *Edge) MightAffect(inputs, among partition.Set) partition.Set {
	if !e.selective {
		return e.Link().Affects(inputs, among)
	}
	return e.back(inputs.Intersect(e.scope), among)
}

// Needs returns the input partitions that any of some outputs reads.
func (l Link) Needs(outputs partition.Set) partition.Set {
	if l.Out.Composite() {
		outputs = outputs.Intersect(l.Serves)
	}
	switch {
	case outputs.Empty():
		return nil
	case l.custom != nil:
		return l.custom.needs(outputs).Intersect(l.scope)
	case l.latestKeys != nil:
		var inputs partition.Pile
		l.byLatestKey(outputs, func(one Link, served partition.Set) { inputs.Add(one.needs(served)) })
		return inputs.Set()
	}
	return l.needs(outputs)
}

// Affects returns the outputs, among some, that read any of some inputs.
func (l Link) Affects(inputs, among partition.Set) partition.Set {
	if l.Out.Composite() {
		among = among.Intersect(l.Serves)
	}
	inputs = inputs.Intersect(l.scope)
	switch {
	case inputs.Empty() || among.Empty():
		return nil
	case l.custom != nil:
		return l.custom.where(among, func(reads partition.Set) bool { return !reads.Intersect(inputs).Empty() })
	case l.latestKeys != nil:
		var outputs partition.Pile
		l.byLatestKey(among, func(one Link, served partition.Set) { outputs.Add(one.affects(inputs.Intersect(one.scope), served)) })
		return outputs.Set()
	}
	return l.affects(inputs, among)
}

// Unserved returns those of some outputs that read nothing.
func (l Link) Unserved(outputs partition.Set) partition.Set {
	return outputs.Subtract(l.Affects(l.scope, outputs))
}

func (l Link) needs(outputs partition.Set) partition.Set {
	if l.asOf != nil {
		return partition.Combine(l.keys.forward(outputs), l.scope, l.asOfNeeds)
	}
	return l.forward(outputs).Intersect(l.scope)
}

func (l Link) affects(inputs, among partition.Set) partition.Set {
	if l.asOf != nil {
		periods := among.Time()
		readers := partition.Combine(inputs, l.scope,
			func(changed, existing span.Set) span.Set { return l.asOfAffects(changed, existing, periods) })
		return l.keys.back(readers, among).Intersect(among)
	}
	return l.back(inputs, among)
}

// byLatestKey splits outputs by the last value of the `latest` keys that has anything for them.
func (l Link) byLatestKey(outputs partition.Set, visit func(one Link, served partition.Set)) {
	space := l.In.Grid.Space
	var descend func(scope partition.Set, keys []int)
	descend = func(scope partition.Set, keys []int) {
		if len(keys) == 0 {
			one := Link{l.Edge, scope}
			served := one.affects(scope, outputs)
			outputs = outputs.Subtract(served)
			visit(one, served)
			return
		}
		for _, r := range slices.Backward(space.Project(keys[0], scope.Keys())) {
			for digit := r.Hi - 1; digit >= r.Lo && !outputs.Empty(); digit-- {
				descend(scope.WithKeys(space.Where(keys[0], span.One(digit))), keys[1:])
			}
		}
	}
	descend(l.scope, l.latestKeys)
}
