package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Mark declares partitions present and fresh. Those that have a store must be in it.
func (w *World) Mark(d *graph.Dataset, s partition.Set) {
	w.overlay(d, s)
	r := w.record(d)
	if !d.Stored {
		w.log(d, WasMarked, s)
		r.arrive(s, nil)
	}
	r.Marked = r.Marked.Union(s.From(d.DueBefore))
	if !d.HasJob {
		return
	}
	w.Fold(d)
	snapshots := w.pastSnapshots(d, s)
	r.Incomplete = r.Incomplete.Subtract(s)
	w.lay(d, Marked, s)
	r.renew(s)
	// To say that a snapshot is right is not to say that it could be taken again.
	for _, e := range d.Edges {
		if ignored(e) {
			r.noteChanged(w.route(e), snapshots)
		}
	}
	r.Failures = w.relayer(d, r.Failures, s)
}

// Restatement is what Restate applied to.
type Restatement struct {
	// Existing is the partitions that are there, and Gone those that their readers are now to do without.
	Existing, Gone partition.Set
	// Expired has gone too, but is left as it is without allowLoss.
	Expired partition.Set
}

// Restate declares a source's partitions changed, built ones stale, and withdrawn ones corrected away.
// With allowLoss it says the same of expired ones, and none of them decides a discovered value's mark any more.
func (w *World) Restate(d *graph.Dataset, s partition.Set, allowLoss bool) Restatement {
	r := w.record(d)
	done := Restatement{Existing: w.Exists(d, s), Gone: s.Intersect(r.Gone.Union(r.Expired))}
	if allowLoss {
		r.Lapsed = r.Lapsed.Union(done.Gone).Union(s.Intersect(r.Empty))
	} else {
		done.Expired = w.Expired(d, done.Gone).Union(done.Gone.Intersect(r.Expired)).Subtract(r.Corrected)
		done.Gone = done.Gone.Subtract(done.Expired)
	}
	w.overlay(d, done.Existing.Union(done.Gone))
	r.Corrected = r.Corrected.Union(done.Gone)
	if !d.HasJob {
		w.log(d, Declared, done.Existing)
		w.reopen(d, done.Existing)
		return done
	}
	r.Restated = r.Restated.Union(s.Intersect(r.Present))
	w.log(d, Recalled, s.Intersect(r.Present.Union(r.Claimed(""))))
	w.Fold(d)
	r.Failures = w.relayer(d, r.Failures, s)
	return done
}
