package graph

import (
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// `open`, `wait: false` and `refresh` publish a partition that will be built again as time passes.

// Provisional reports whether the edge's due or early outputs go ahead without what is not yet due.
func (e *Edge) Provisional(early bool) bool {
	if e.Out.Calendar == nil || !e.Out.HasJob {
		return false
	}
	if early {
		return e.Out.Open
	}
	return e.NoWait
}

// Unasked returns the partitions that a command with no spec is about: the due ones, and those that are open.
func (d *Dataset) Unasked() partition.Set {
	if d.Open && d.HasJob {
		return d.Begun()
	}
	return d.Due()
}

// DueAsOf returns the partitions that were due at an instant. A composite's are due when all that they stand for is.
func (d *Dataset) DueAsOf(instant int64) partition.Set {
	if !d.Composite() {
		return d.Expected.Before(d.DueBy(instant))
	}
	due := d.Begun()
	for _, member := range d.Edges {
		link := member.Link()
		due = due.Subtract(link.Affects(link.Needs(due).Subtract(member.In.DueAsOf(instant)), due))
	}
	return due
}

// RefreshedBetween returns the periods that `refresh` calls for again after one instant, and by another.
func (d *Dataset) RefreshedBetween(since, until int64) span.Set {
	var periods span.Builder
	for _, age := range d.Refresh {
		dueBy := func(instant int64) int64 { return d.DueBy(d.back(instant, d.zone.Reached(instant), age)) }
		periods.Add(dueBy(since), dueBy(until))
	}
	return periods.Set()
}

// NextRefresh returns the next instant at which `refresh` calls for a partition again, or span.Max.
func (d *Dataset) NextRefresh() int64 {
	if len(d.Refresh) == 0 {
		return span.Max
	}
	const horizon = 400 * 24 * 60 * 60
	return span.Search(span.Range{Lo: d.now + 1, Hi: d.now + horizon}, func(instant int64) bool {
		return len(d.RefreshedBetween(d.now, instant)) > 0
	})
}

// ClipMoves reports whether an output without time would keep other rows at one instant than at another.
func (e *Edge) ClipMoves(since, until int64) bool {
	return e.Out.Calendar == nil && !e.clipAt(span.One(0), since).Equal(e.clipAt(span.One(0), until))
}

// slides reports whether, for an output without time, a rule's span moves with every second.
func (r TimeRule) slides() bool {
	if r.Kind != TimeRange {
		return r.Kind == TimeOverlap
	}
	fixed := r.FromStart || !r.FromDate.IsZero()
	return r.Unaligned && (!fixed || r.To.N != 0) || !fixed && r.From.Unit == 0
}

func (n *node) checkProvisional(r *report) {
	if n.Calendar != nil {
		return
	}
	if n.Open {
		r.add(at("open"), "add a grain, or remove open", "%s is not partitioned by time, so it has no partition in progress", n.Name)
	}
	if len(n.Refresh) > 0 {
		r.add(at("refresh"), "add a grain; to build it again and again, give it a schedule and `grain: none`",
			"%s is not partitioned by time, so it never falls due, and refresh has nothing to count from", n.Name)
	}
}
