package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// A source's partition that has failed a check is rejected. To the record it is present like any other, so nothing goes
// stale or counts as lost by that alone; plans and statuses tell it apart. Content.Checked says which checks gave the
// verdict. A job's output needs none of this, since what fails is not published.

// Ruling is what came of checking one content.
type Ruling uint64

// The rulings.
const (
	Passed Ruling = iota
	Refused
	Undecided // a check could not run, which rejects it too
)

// acceptedByMark is the Checked of a content that the user has accepted, whatever the checks are.
const acceptedByMark = 1

// HasChecks reports whether a dataset has any.
func (w *World) HasChecks(d *graph.Dataset) bool { return w.identities[d.Index].Checks != 0 }

// Gated reports whether a dataset is a source with checks.
func (w *World) Gated(d *graph.Dataset) bool { return w.HasChecks(d) && !d.HasJob }

// Rejected returns the partitions of a source that are there, and have failed a check.
func (w *World) Rejected(d *graph.Dataset) partition.Set {
	if !w.Gated(d) {
		return nil
	}
	return w.record(d).Rejected.Intersect(w.record(d).Present)
}

// Unjudged returns the partitions of a source whose content is new since it was last checked.
func (w *World) Unjudged(d *graph.Dataset) partition.Set {
	if !w.Gated(d) {
		return nil
	}
	return w.record(d).Unjudged.Intersect(w.record(d).Present)
}

// reopen records that some of a source's partitions have a content that no check has seen.
func (w *World) reopen(d *graph.Dataset, s partition.Set) {
	r := w.record(d)
	r.Rejected = r.Rejected.Subtract(s)
	if w.Gated(d) {
		r.Unjudged = r.Unjudged.Union(s)
	}
}

// Judge records that some of a source's partitions were checked, and which of them failed.
func (w *World) Judge(d *graph.Dataset, checked, failed partition.Set) {
	w.overlay(d, checked)
	r := w.record(d)
	r.Unjudged = r.Unjudged.Subtract(checked)
	r.Rejected = r.Rejected.Subtract(checked).Union(failed)
}

// Ruled returns a content with a ruling of the dataset's present checks.
func (w *World) Ruled(d *graph.Dataset, c Content, ruling Ruling) Content {
	c.Checked = max(Mix(w.identities[d.Index].Checks, uint64(ruling)), acceptedByMark+1)
	return c
}

// HasRuling reports whether the dataset's present checks have given a content a ruling.
func (w *World) HasRuling(d *graph.Dataset, c Content, ruling Ruling) bool {
	return c.Checked == w.Ruled(d, c, ruling).Checked
}

// Admits reports whether a task may read a content.
func (w *World) Admits(d *graph.Dataset, c Content) bool {
	return !w.Gated(d) || c.Checked == acceptedByMark || w.HasRuling(d, c, Passed)
}

// StandsAs reports whether a content is still an earlier one, and `mark` has not accepted it meanwhile.
func (c Content) StandsAs(earlier Content) bool {
	newlyAccepted := c.Checked == acceptedByMark && earlier.Checked != acceptedByMark
	return c.Signature == earlier.Signature && c.Version == earlier.Version && !newlyAccepted
}

// Admit returns the content once `mark` has accepted it, whatever the checks say.
func (c Content) Admit() Content {
	c.Checked = acceptedByMark
	return c
}

// rejectedOf returns those of some partitions that are rejected, or that stand for a member's that is.
func (w *World) rejectedOf(d *graph.Dataset, among partition.Set, health []Health) (rejected partition.Set) {
	if !d.Composite() {
		return w.Rejected(d).Intersect(among).Intersect(d.Begun())
	}
	for _, member := range d.Edges {
		rejected = rejected.Union(w.Affects(member, health[member.In.Index].Rejected, among.Intersect(d.Begun())))
	}
	return rejected
}

// failureStamp is the stamp of failed tasks, for which an edit of the checks is a reason to run again.
func (w *World) failureStamp(d *graph.Dataset) Stamp {
	stamp := w.Stamp(d)
	stamp.Settings ^= w.identities[d.Index].Checks
	return stamp
}
