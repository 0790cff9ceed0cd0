package state

import (
	"slices"
	"sync"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// expiredBefore returns the first period in which a partition that has gone has not expired:
// it is within retention, and the dataset holds something that it expects in it or before it.
func expiredBefore(d *graph.Dataset, holding partition.Set) int64 {
	if d.NeverExpires {
		return span.Min
	}
	holding = holding.Intersect(d.Expected)
	if holding.Empty() {
		return span.Max
	}
	return max(d.RetainedFrom(), holding.Bounds().Lo)
}

// Expired returns those of some partitions that are not there, and whose going makes nothing stale.
// A partition whose rebuild was cut short has not expired.
func (w *World) Expired(d *graph.Dataset, among partition.Set) partition.Set {
	r := w.record(d)
	gone := among.Subtract(r.Present)
	if gone.Empty() {
		return nil
	}
	gone = gone.Subtract(r.Corrected).Subtract(r.Incomplete).Subtract(r.Interrupted)
	return gone.Before(expiredBefore(d, r.Holding())).Union(gone.Intersect(r.Lapsed))
}

// withdrawn returns those of some partitions that are no longer there to be read, and have not expired.
func (w *World) withdrawn(d *graph.Dataset, among partition.Set) partition.Set {
	r := w.record(d)
	gone := among.Subtract(r.Present)
	return gone.Subtract(w.Expired(d, gone)).Union(among.Intersect(r.Incomplete))
}

// corrections returns those of some partitions that are not there, and that their readers are to do without.
func (w *World) corrections(d *graph.Dataset, among partition.Set) partition.Set {
	r := w.record(d)
	corrected := among.Intersect(r.Corrected)
	if !d.HoldsRows {
		return corrected
	}
	return corrected.Union(w.withdrawn(d, among).Subtract(partition.Union(r.Expired, r.Incomplete, r.Interrupted)))
}

// Lost returns the partitions of a dataset that have gone or expired, and that only --allow-loss does without.
func (w *World) Lost(d *graph.Dataset) partition.Set {
	return Lift(d, func(in *graph.Dataset) partition.Set {
		return w.record(in).Gone.Union(w.Expired(in, in.Begun()))
	})
}

// WouldLose returns the outputs, among some, that read any of some lacking partitions when they were made,
// corrections apart. Whatever allow_missing says, they would come out poorer.
func (w *World) WouldLose(link graph.Link, lacking, among partition.Set) (losing partition.Set) {
	route := w.route(link.Edge)
	for _, l := range w.record(link.Out).Layers {
		read := lacking.Intersect(l.Saw[route])
		if read.Empty() {
			continue
		}
		read = read.Subtract(w.picked(l.Saw, route, link.In, w.corrections))
		losing = losing.Union(link.Affects(read, among.Intersect(l.Set)))
	}
	return losing
}

// goneForGood returns those of some partitions that hold nothing, are no corrections, and cannot be built again.
func (w *World) goneForGood(d *graph.Dataset, gone partition.Set, health []Health) partition.Set {
	if gone.Empty() {
		return nil
	}
	gone = gone.Subtract(w.corrections(d, gone))
	if !d.HasJob {
		return gone
	}
	return gone.Subtract(d.Expected).Union(gone.Intersect(health[d.Index].unbuildable))
}

// lossy returns those of some partitions that were made from something that they would still read, and cannot.
func (w *World) lossy(d *graph.Dataset, among partition.Set, health []Health) partition.Set {
	r := w.record(d)
	if among.Empty() {
		return nil
	}
	lossy := among.Intersect(d.Orphans.Union(r.Bereft))
	for _, e := range d.Edges {
		lacks := w.lacksOf(e.In, health)
		for _, l := range r.Layers {
			outputs := l.Set.Intersect(among)
			if outputs.Empty() {
				continue
			}
			lost := w.lostInputs(e, l, lacks, health)
			readers := w.wouldRead(e, lost, outputs)
			if w.sameRules(d, l) && l.built() {
				readers = readersThen(e, l.Saw[w.route(e)], lost, readers)
			}
			lossy = lossy.Union(readers)
		}
	}
	return lossy
}

// unheld returns a dataset's due partitions that hold nothing, and would have expired had they ever held anything.
func (w *World) unheld(d *graph.Dataset) partition.Set {
	if !d.Stored {
		return nil
	}
	r := w.record(d)
	unheld := d.Due().Before(expiredBefore(d, r.Holding())).Subtract(r.Holding())
	if d.HasJob {
		return unheld.Subtract(r.Present) // built empty
	}
	return unheld
}

// lacks is what an input has lost for good, whoever read it. Few layers ask, so each part is worked out on demand.
type lacks struct {
	// gone is known to have been there. wanting is, or would be made from, a source's partition that was.
	gone, wanting func() partition.Set
	// unseen is the same of what no one has seen, and may have expired.
	unseen func() partition.Set
}

func (w *World) lacksOf(input *graph.Dataset, health []Health) lacks {
	forGood := func(goneOf func(*graph.Dataset) partition.Set) partition.Set {
		return Lift(input, func(in *graph.Dataset) partition.Set { return w.goneForGood(in, goneOf(in), health) })
	}
	return lacks{
		gone:    sync.OnceValue(func() partition.Set { return forGood(w.knownGone) }),
		wanting: sync.OnceValue(func() partition.Set { return w.wanting(input, w.knownGone) }),
		unseen:  sync.OnceValue(func() partition.Set { return forGood(w.unheld).Union(w.wanting(input, w.unheld)) }),
	}
}

// lostInputs returns the partitions that a layer read through an edge, and that are gone for good.
func (w *World) lostInputs(e *graph.Edge, l Layer, lacks lacks, health []Health) partition.Set {
	route := w.route(e)
	lost := w.picked(l.Saw, route, e.In, func(in *graph.Dataset, seen partition.Set) partition.Set {
		return w.goneForGood(in, seen.Subtract(w.record(in).Present), health)
	})
	lost = lost.Union(w.lostWithMembers(l, route, e.In))
	replaced := slices.Contains(l.Replaced, route)
	if !replaced && l.built() {
		return lost
	}
	// No one knows what it read of this dataset, so it counts as having read whatever is no longer there.
	lost = lost.Union(lacks.gone())
	if !replaced {
		return lost
	}
	// What no one has seen may have expired before the dataset had this name, but then the layer read of that time.
	unseen := lacks.unseen()
	if former, known := l.Former[route]; known {
		unseen = unseen.MapTime(former.Intersect)
	}
	return partition.Union(lost, unseen, lacks.wanting())
}

func (w *World) knownGone(d *graph.Dataset) partition.Set {
	r := w.record(d)
	return r.Gone.Union(r.Expired)
}

// Wanting returns the partitions of a dataset that have gone or that would be made, at any depth, from something that
// has gone, or may have, and that they never had.
func (w *World) Wanting(d *graph.Dataset) partition.Set {
	return w.wanting(d, w.knownGone).Union(w.wanting(d, w.unheld))
}

// wanting is Wanting, given what counts as gone of each source.
func (w *World) wanting(of *graph.Dataset, goneOf func(*graph.Dataset) partition.Set) partition.Set {
	wanting := make([]partition.Set, len(w.records))
	for _, c := range w.Graph.Components {
		seeds := c.Sets(func(d *graph.Dataset) (seed partition.Set) {
			if !d.HasJob && !d.Composite() {
				gone := goneOf(d)
				return gone.Subtract(w.corrections(d, gone))
			}
			for _, e := range d.Edges {
				seed = seed.Union(w.wantingReaders(e, wanting[e.In.Index], d.Begun(), nil))
			}
			return seed
		})
		for i, found := range (Closure{c, Downstream, (*graph.Dataset).Begun, w.wantingReaders}).Of(seeds) {
			wanting[c.Datasets[i].Index] = found
		}
		if c == of.Component {
			break
		}
	}
	return wanting[of.Index]
}

// wantingReaders returns the outputs, among some, that would read any of some inputs, and have not had them.
func (w *World) wantingReaders(e *graph.Edge, inputs, among partition.Set, _ Reached) partition.Set {
	if e.In == e.Out || !e.Out.HasJob && !e.Out.Composite() {
		return nil
	}
	r := w.record(e.Out)
	readers := w.wouldRead(e, inputs, among)
	for _, l := range r.Layers {
		if !l.built() {
			readers = readers.Subtract(l.Set.Intersect(r.Present))
			continue
		}
		seen := l.Saw[w.route(e)]
		had := readersThen(e, seen, inputs.Intersect(seen), l.Set.Intersect(readers))
		readers = readers.Subtract(had.Intersect(r.Present))
	}
	return readers
}

// lostWithMembers returns the partitions on a route that stood for gone partitions of members which have since left.
func (w *World) lostWithMembers(l Layer, route string, in *graph.Dataset) partition.Set {
	if len(l.Departed) == 0 || !in.Composite() {
		return nil
	}
	lost := l.Departed[route]
	for _, member := range in.Edges {
		inner := w.memberRoute(route, member)
		lost = lost.Union(readersThen(member, l.Saw[inner], w.lostWithMembers(l, inner, member.In), l.Saw[inner+servedSuffix]))
	}
	return lost
}

// wouldRead returns the outputs, among some, that would read any of some lost partitions if they were there.
// A `latest` that has a newer partition to go on with, or a window that has moved past them, would not.
func (w *World) wouldRead(e *graph.Edge, lost, among partition.Set) partition.Set {
	if lost.Empty() {
		return nil
	}
	if e.Selective() {
		return e.Unmarked().Over(w.Visible(e.In, e.In.Begun(), true).Union(lost)).Affects(lost, among)
	}
	return e.Unmarked().Link().Affects(lost, among)
}

// pastSnapshots returns those of some partitions all of whose inputs are ignored, and one of which has changed or,
// for what was taken on trust, may have. What was built early, or is replaced at each tick, was never meant to last.
func (w *World) pastSnapshots(d *graph.Dataset, among partition.Set) (past partition.Set) {
	if !slices.ContainsFunc(d.Edges, ignored) || replacedOnSchedule(d) {
		return nil
	}
	changed := w.changedInputs(d, ignored)
	for _, l := range w.record(d).Layers {
		// An input that the job has gained since does not make it any less a snapshot.
		had := func(e *graph.Edge) bool { return heeded(e) && (w.sameRules(d, l) || !l.Saw[w.route(e)].Empty()) }
		own := l.Set.Intersect(among)
		switch {
		case l.Way == BuiltEarly || slices.ContainsFunc(d.Edges, had):
		case l.Way == Found || l.Way == Trusted || l.Replaced != nil:
			past = past.Union(own)
		default:
			known := own.Intersect(changed.Union(w.guessedChanges(d, l)))
			past = partition.Union(past, known, w.driftOf(d, l, own.Subtract(known), ignored).others)
		}
	}
	return past
}

// guessedChanges returns the partitions that seem to have read a changed, ignored input, if a layer has other rules.
func (w *World) guessedChanges(d *graph.Dataset, l Layer) (changed partition.Set) {
	for _, e := range d.Edges {
		if ignored(e) && !w.sameRules(d, l) {
			changed = changed.Union(w.record(d).Changed[guessPrefix+w.route(e)])
		}
	}
	return changed
}

// Protected returns those of some partitions that `protect` covers.
func Protected(d *graph.Dataset, among partition.Set) partition.Set {
	switch {
	case d.Protect == nil:
		return nil
	case d.Protect.IsZero():
		return among
	}
	return among.Before(d.EndedBefore(*d.Protect))
}

// Guarded returns those of some existing partitions that only a spec that names them may rebuild.
// Bereft ones need --allow-loss too. Unlike Assess, it knows nothing of inputs that have gone.
func (w *World) Guarded(d *graph.Dataset, among partition.Set) (protected, bereft partition.Set) {
	protected = w.protected(d, among)
	if w.Unasked {
		protected = protected.Union(w.TooOld(d, among))
	}
	return protected, among.Intersect(w.record(d).Bereft)
}

// protected returns those of some existing partitions that `protect` covers, or that are past snapshots.
func (w *World) protected(d *graph.Dataset, among partition.Set) partition.Set {
	if w.IsEnvironment() { // which overwrites nothing of production's
		return w.pastSnapshots(d, among)
	}
	protected := Protected(d, among)
	return protected.Union(w.pastSnapshots(d, among.Subtract(protected)))
}
