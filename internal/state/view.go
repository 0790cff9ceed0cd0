package state

import (
	"maps"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// View is the input partitions that some outputs read between them, by route. Once made it is never changed.
//
// An input's route is its alias. A composite's members each add two: one for the member's own partitions, and one
// for those of the composite that the member served. Routes are part of the ledger's format.
type View map[string]partition.Set

const (
	memberSeparator = "|"
	servedSuffix    = "#"
)

// Route is a key of a view, with the dataset whose partitions it holds.
type Route struct {
	Key     string
	Dataset *graph.Dataset
}

// Routes returns the routes that a dataset's views can have today.
func (w *World) Routes(d *graph.Dataset) (routes []Route) {
	var add func(route string, in *graph.Dataset)
	add = func(route string, in *graph.Dataset) {
		routes = append(routes, Route{route, in})
		if !in.Composite() {
			return
		}
		for _, member := range in.Edges {
			inner := w.memberRoute(route, member)
			routes = append(routes, Route{inner + servedSuffix, in})
			add(inner, member.In)
		}
	}
	for _, e := range d.Edges {
		add(w.route(e), e.In)
	}
	return routes
}

// ServedBy returns the composite's route if a key holds what one of its members served.
func ServedBy(key string) (composite string, ok bool) {
	i := strings.LastIndex(key, memberSeparator)
	if i < 0 || !strings.HasSuffix(key, servedSuffix) {
		return "", false
	}
	return key[:i], true
}

// InputOf returns the route of the input that a key belongs to.
func InputOf(key string) string {
	input, _, _ := strings.Cut(key, memberSeparator)
	return input
}

// Served returns the key that holds what the member on a route served.
func Served(member string) string { return member + servedSuffix }

func (w *World) route(e *graph.Edge) string {
	if former, renamed := w.identities[e.Out.Index].FormerAliases[e.Alias]; renamed {
		return former
	}
	return e.Alias
}

func (w *World) memberRoute(composite string, member *graph.Edge) string {
	return composite + memberSeparator + strconv.FormatUint(uint64(w.identities[member.In.Index].ID), 36)
}

func (v View) put(route string, s partition.Set) {
	if !s.Empty() {
		v[route] = s
	}
}

func (v View) union(other View) View {
	all := make(View, len(v))
	maps.Copy(all, v)
	for route, s := range other {
		all[route] = all[route].Union(s)
	}
	return all
}

// ViewOf returns what some outputs, all due or all early, would read now.
func (w *World) ViewOf(d *graph.Dataset, outputs partition.Set, early bool) View {
	v := make(View, len(d.Edges))
	for _, e := range d.Edges {
		w.see(v, w.route(e), e.In, w.Link(e, early).Needs(outputs), early)
	}
	return v
}

// see adds to a view those of some needed partitions that are there.
func (w *World) see(v View, route string, in *graph.Dataset, needs partition.Set, early bool) {
	needs = w.Visible(in, needs, early)
	v.put(route, needs)
	if !in.Composite() || needs.Empty() {
		return
	}
	for _, member := range in.Edges {
		link, inner := w.Link(member, early), w.memberRoute(route, member)
		owed := link.Needs(needs)
		v.put(inner+servedSuffix, link.Affects(owed, needs))
		w.see(v, inner, member.In, owed, early)
	}
}

// Read returns, by Dataset.Index, the stored partitions that some partitions of each dataset were made from.
func (w *World) Read(among []partition.Set) []partition.Set {
	read := make([]partition.Set, len(among))
	for _, d := range w.Graph.Datasets {
		for _, l := range w.record(d).Layers {
			outputs := l.Set.Intersect(among[d.Index])
			if outputs.Empty() || !d.HasJob {
				continue
			}
			v := l.Saw
			if !outputs.Equal(l.Set) {
				v = View{}
				for _, e := range d.Edges {
					route := w.route(e)
					w.narrowRoute(v, l.Saw, route, e.In, e.Then(l.Saw[route]).Needs(outputs.Intersect(d.Expected)))
				}
			}
			for _, route := range w.Routes(d) {
				read[route.Dataset.Index] = read[route.Dataset.Index].Union(v[route.Key])
			}
		}
	}
	return read
}

// picker chooses among the partitions that a view holds of a dataset that is no composite.
type picker func(in *graph.Dataset, seen partition.Set) partition.Set

// picked returns the partitions on a route that pick chooses or, of a composite, that stood for any that it chooses.
func (w *World) picked(v View, route string, in *graph.Dataset, pick picker) (found partition.Set) {
	if v[route].Empty() {
		return nil
	}
	if !in.Composite() {
		return pick(in, v[route])
	}
	for _, member := range in.Edges {
		inner := w.memberRoute(route, member)
		found = found.Union(readersThen(member, v[inner], w.picked(v, inner, member.In, pick), v[inner+servedSuffix]))
	}
	return found
}

// readersThen returns the outputs, among some, that read any of some inputs when the edge saw just seen.
func readersThen(e *graph.Edge, seen, inputs, among partition.Set) partition.Set {
	if inputs.Empty() || among.Empty() {
		return nil
	}
	if e.Python == "" {
		return e.Then(seen).Affects(inputs, among)
	}
	// A user's function need not know partitions that have left the project, so those may have read anything.
	known := among.Intersect(e.Out.Expected)
	return e.Then(seen).Affects(inputs, known).Union(among.Subtract(known))
}

// readersOf returns the outputs, among some, that read through an edge of a view anything that pick chooses.
func (w *World) readersOf(e *graph.Edge, v View, among partition.Set, pick picker) partition.Set {
	route := w.route(e)
	return readersThen(e, v[route], w.picked(v, route, e.In, pick), among)
}

// excuser returns the partitions on a route whose absence does not count.
type excuser func(route string, in *graph.Dataset) partition.Set

// readsMore returns the outputs, among some, that read something through an edge of one view which another lacks.
func (w *World) readsMore(e *graph.Edge, v, than View, among partition.Set, excused excuser) partition.Set {
	route := w.route(e)
	return readersThen(e, v[route], w.surplus(route, e.In, v, than, excused), among)
}

// surplus returns the partitions on a route of one view that another lacks, or has from other members' partitions.
func (w *World) surplus(route string, in *graph.Dataset, v, than View, excused excuser) partition.Set {
	more := v[route].Subtract(than[route])
	if excused != nil && !more.Empty() {
		more = more.Subtract(excused(route, in))
	}
	if !in.Composite() {
		return more
	}
	both := v[route].Intersect(than[route])
	// The view's own keys are visited, and not the members of today, because one may have left.
	for key, served := range v {
		if composite, ok := ServedBy(key); ok && composite == route {
			more = more.Union(served.Subtract(than[key]).Intersect(both))
		}
	}
	for _, member := range in.Edges {
		inner := w.memberRoute(route, member)
		differing := w.surplus(inner, member.In, v, than, excused)
		more = more.Union(readersThen(member, v[inner], differing, both.Intersect(v[inner+servedSuffix])))
	}
	return more
}

// narrow returns the view of the outputs that stay when others leave. It costs about what the leaving ones read.
func (w *World) narrow(d *graph.Dataset, v View, leaving, staying partition.Set) View {
	narrowed := make(View, len(v))
	for _, e := range d.Edges {
		route := w.route(e)
		needs := v[route]
		if e.Python == "" || leaving.Union(staying).Subtract(d.Expected).Empty() {
			link := e.Then(needs)
			spare := link.Needs(leaving)
			spare = spare.Subtract(link.Needs(link.Affects(spare, staying)))
			needs = needs.Subtract(spare)
		}
		w.narrowRoute(narrowed, v, route, e.In, needs)
	}
	return narrowed
}

func (w *World) narrowRoute(narrowed, v View, route string, in *graph.Dataset, needs partition.Set) {
	narrowed.put(route, needs)
	if !in.Composite() {
		return
	}
	for _, member := range in.Edges {
		inner := w.memberRoute(route, member)
		served := v[inner+servedSuffix].Intersect(needs)
		narrowed.put(inner+servedSuffix, served)
		w.narrowRoute(narrowed, v, inner, member.In, member.Then(v[inner]).Needs(served))
	}
}
