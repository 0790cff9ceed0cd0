package state

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Cause is why a partition is stale on its own account, whatever the state of its inputs.
type Cause string

// The causes, in the order in which they are told.
const (
	Interrupted    Cause = "its build was interrupted"
	Reshaped       Cause = "it was written under another calendar or other keys"
	Altered        Cause = "it was altered after its job wrote it"
	JobChanged     Cause = "its job changed"
	Restated       Cause = "it was restated"
	FellDue        Cause = "it was built before it was due"
	Disturbed      Cause = "an input or a watched file changed while it was being built"
	InputChanged   Cause = "an input changed"
	Ticked         Cause = "its schedule has moved on"
	InputWithdrawn Cause = "an input was withdrawn"
	ReadsOthers    Cause = "it would now read other partitions"
	MoreFellDue    Cause = "more of an input has fallen due"
	Refreshed      Cause = "it is time to refresh it"
	Reclipped      Cause = "the span that it is clipped to has moved"
	Together       Cause = "another output of its job is stale"
)

// Reason is the partitions that are stale for one cause.
type Reason struct {
	Cause Cause
	Set   partition.Set
}

// Reasons parts those of some existing partitions that are stale on their own account by their first cause.
// The dataset and its siblings must have been folded.
func (w *World) Reasons(d *graph.Dataset, among partition.Set) []Reason {
	reasons := w.ownReasons(d, among)
	if d.Siblings == nil {
		return reasons
	}
	among = among.Subtract(setOf(reasons))
	var together partition.Set
	for _, sibling := range d.Siblings {
		together = together.Union(setOf(w.ownReasons(sibling, w.Exists(sibling, among))))
	}
	if together.Empty() {
		return reasons
	}
	return append(reasons, Reason{Together, together})
}

func (w *World) ownReasons(d *graph.Dataset, among partition.Set) (reasons []Reason) {
	if !d.HasJob || among.Empty() {
		return nil
	}
	blame := func(cause Cause, s partition.Set) {
		if found := among.Intersect(s); !found.Empty() {
			reasons = append(reasons, Reason{cause, found})
			among = among.Subtract(found)
		}
	}
	r := w.record(d)
	blame(Interrupted, r.Interrupted)
	blame(Reshaped, r.Reshaped)
	blame(Altered, r.Altered)
	blame(JobChanged, r.layered(func(l Layer) bool { return l.Stamp != w.Stamp(d) && !d.JobChangesForward }))
	blame(Restated, r.Restated)
	blame(FellDue, r.Made(BuiltEarly).Before(d.DueBefore))
	blame(Disturbed, r.Disturbed)
	blame(InputChanged, w.changedInputs(d, heeded))
	blame(Ticked, r.layered(func(l Layer) bool { return w.ticked(d, l) }))
	var withdrawn, others partition.Set
	for _, l := range r.Layers {
		drift := w.driftOf(d, l, among, heeded)
		withdrawn, others = withdrawn.Union(drift.withdrawn), others.Union(drift.others)
	}
	blame(InputWithdrawn, withdrawn)
	blame(ReadsOthers, others)
	var overtaken, aged partition.Set
	for _, l := range r.Layers {
		overtaken = overtaken.Union(w.overtaken(d, l, l.At, w.Graph.Now))
		aged = aged.Union(refreshed(d, l, l.At, w.Graph.Now))
	}
	blame(MoreFellDue, overtaken)
	for _, l := range r.Layers {
		blame(ReadsOthers, w.needsMore(d, l, among))
	}
	blame(Refreshed, aged)
	blame(Reclipped, r.layered(func(l Layer) bool { return l.At < w.Graph.Now && reclipped(d, l.At, w.Graph.Now) }))
	return reasons
}

// Dirty returns those of some existing partitions that are stale on their own account.
func (w *World) Dirty(d *graph.Dataset, among partition.Set) partition.Set {
	return setOf(w.Reasons(d, among))
}

func setOf(reasons []Reason) (s partition.Set) {
	for _, reason := range reasons {
		s = s.Union(reason.Set)
	}
	return s
}

func (r *Record) layered(test func(Layer) bool) (s partition.Set) {
	for _, l := range r.Layers {
		if test(l) {
			s = s.Union(l.Set)
		}
	}
	return s
}

// These choose the edges whose changes count.
func heeded(e *graph.Edge) bool  { return !e.IgnoreChange }
func ignored(e *graph.Edge) bool { return e.IgnoreChange }
func anyEdge(*graph.Edge) bool   { return true }

// changedInputs returns the partitions that read, through the edges that count, something whose content has changed.
func (w *World) changedInputs(d *graph.Dataset, counts func(*graph.Edge) bool) (changed partition.Set) {
	for alias, s := range w.record(d).Changed {
		passed := slices.ContainsFunc(d.Edges, func(e *graph.Edge) bool { return w.route(e) == alias && !counts(e) })
		if !passed && !strings.HasPrefix(alias, guessPrefix) {
			changed = changed.Union(s)
		}
	}
	return changed
}

// drift is the outputs that would not read now the partitions that they read then.
type drift struct {
	// withdrawn is the part of others that read something which is no longer there.
	withdrawn, others partition.Set
}

// driftOf sets what some partitions of a layer saw against what they would see now. What has expired does not count.
func (w *World) driftOf(d *graph.Dataset, l Layer, among partition.Set, counts func(*graph.Edge) bool) (found drift) {
	ByReader(d, l.Set.Intersect(among), func(outputs partition.Set, early bool) {
		now := w.ViewOf(d, outputs, early)
		for _, e := range d.Edges {
			if !counts(e) {
				continue
			}
			withdrawn := w.readersOf(e, l.Saw, outputs, w.withdrawn)
			found.withdrawn = found.withdrawn.Union(withdrawn)
			found.others = found.others.Union(withdrawn)
			if w.sameRules(d, l) {
				found.others = found.others.Union(w.readsOthers(e, l.Saw, now, outputs, early))
			}
		}
	})
	return found
}

func (w *World) readsOthers(e *graph.Edge, then, now View, outputs partition.Set, early bool) partition.Set {
	expired := func(route string, in *graph.Dataset) partition.Set { return w.picked(then, route, in, w.Expired) }
	gained := w.readsMore(e, now, then, outputs, nil)
	if route := w.route(e); e.MustFind() && !gained.Empty() {
		// Falling back on an older partition, because the one that it read has expired, is no news either.
		unexpired := e.Unmarked().Over(now[route].Union(expired(route, e.In)))
		gained = unexpired.Affects(w.surplus(route, e.In, now, then, nil), gained)
	}
	others := gained.Union(w.readsMore(e, then, now, outputs, expired))
	if others.Empty() {
		return nil
	}
	// What a command with a later now has built is not to be undone by one whose now is behind.
	ahead := func(in *graph.Dataset, seen partition.Set) partition.Set {
		r := w.record(in)
		later := seen.From(in.DueBefore).Intersect(in.Expected).Intersect(r.Present).Subtract(r.Incomplete)
		return later.Subtract(w.Visible(in, later, early))
	}
	return others.Subtract(w.readersOf(e, then, others, ahead))
}

// needsMore returns those of some partitions of a layer that now need something which was not expected when they were
// built. Until that is there, the views do not show it. Those that are not Partial had all that they needed then.
func (w *World) needsMore(d *graph.Dataset, l Layer, among partition.Set) (found partition.Set) {
	if l.Way != Built || d.Calendar == nil || !w.sameRules(d, l) {
		return nil
	}
	outputs := l.Set.Intersect(among).Before(d.DueBefore).Subtract(w.record(d).Partial)
	for _, e := range d.Edges {
		// One that may do without would come out the same, unless the newcomer takes another's place.
		indifferent := e.AllowMissing != (graph.Allowance{}) && !e.Recounts()
		if outputs.Empty() || !heeded(e) || e.Selective() || indifferent {
			continue
		}
		link := w.Link(e, false)
		unread := link.Needs(outputs).Subtract(l.Saw[w.route(e)])
		if unread.Empty() {
			continue
		}
		unread = unread.Intersect(e.In.DueAsOf(w.Graph.Now)).Subtract(w.Lost(e.In))
		found = found.Union(link.Affects(unread, outputs))
	}
	return found
}

// Drift returns the partitions of an input that one output would read now and did not, and those that it no longer would.
func (w *World) Drift(e *graph.Edge, one partition.Set) (gained, dropped partition.Set) {
	l, found := w.LayerOf(e.Out, one)
	if !found {
		return nil, nil
	}
	route := w.route(e)
	then := l.Saw
	if w.open(e.Out, l) {
		then = w.without(e.Out, l, l.Set.Subtract(one)).Saw
	}
	read := e.Then(then[route]).Needs(one)
	dropped = w.picked(then, route, e.In, w.withdrawn).Intersect(read)
	if !w.sameRules(e.Out, l) {
		return nil, dropped
	}
	ByReader(e.Out, one, func(_ partition.Set, early bool) {
		now := w.ViewOf(e.Out, one, early)
		expired := func(route string, in *graph.Dataset) partition.Set { return w.picked(then, route, in, w.Expired) }
		gained = w.surplus(route, e.In, now, then, nil)
		dropped = dropped.Union(w.surplus(route, e.In, then, now, expired).Intersect(read))
	})
	return gained, dropped
}

// LayerOf returns the layer that holds one partition.
func (w *World) LayerOf(d *graph.Dataset, one partition.Set) (Layer, bool) {
	for _, l := range w.record(d).Layers {
		if !l.Set.Intersect(one).Empty() {
			return l, true
		}
	}
	return Layer{}, false
}
