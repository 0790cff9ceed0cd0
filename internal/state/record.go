// Package state holds what is known of each dataset's partitions, and works out which are stale.
//
// A record says which job built each range, and which partitions of each input it saw. Stale, lost and kept are
// derived from that and the present, so an edit that is undone leaves no trace. Only changes of content go through
// a log. Records change through the World's transitions alone, and Record.check states what those keep true.
package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/partition"
)

// Record is what the ledger knows of one dataset. It is a value: a transition replaces its slices and maps.
type Record struct {
	// What the store has shown.

	Observed partition.Set // looked for
	// Present was there when last looked for; with no store, it was built or marked.
	// Of a composite it is all that it has ever expected, which keeps its key values numbered.
	Present partition.Set
	Empty   partition.Set // the part of Present that has no rows
	Gone    partition.Set // there once, and not now

	// What the user has said, or history implies, of partitions that hold nothing.

	Corrected partition.Set // its readers are to do without it
	Lapsed    partition.Set // counts as expired, and no longer decides a discovered value's mark
	// Expired was found to have expired, perhaps before it was ever seen. What was taken on trust counts as having read
	// it, and older data that arrives later does not make its going a correction.
	Expired partition.Set

	// Overlaid is production's partitions of which an environment has declared something, so that its record speaks for them.
	Overlaid partition.Set

	Marked partition.Set // named by `mark` before it was due

	// What checks have made of a source's partitions. These hold of a content, so they outlast its going.

	Unjudged partition.Set // arrived or changed while the dataset had checks, and has yet to be checked
	Rejected partition.Set // failed one

	// What has befallen a job's partitions since they were made.

	Incomplete  partition.Set // a job that writes directly began on it, and has not succeeded
	Interrupted partition.Set // its build died, so it may be old or new
	Disturbed   partition.Set // an input or a watched file changed while its task ran
	Reshaped    partition.Set // written under another calendar or other keys
	Altered     partition.Set // no longer holds what its job wrote
	Restated    partition.Set // declared stale
	Bereft      partition.Set // something that it read is still there, but has lost data for good
	Partial     partition.Set // was made without something that it needed, as allow_missing then let it
	// Changed has, for each input by its alias, the partitions that read something whose content has changed.
	Changed map[string]partition.Set
	// Unchecked has had such a change, which may have undone an earlier one. Its Basis will tell.
	Unchecked partition.Set

	// Layers says how each of a job's partitions was made, those that have gone too.
	Layers []Layer
	// Failures says the same of the tasks that used up their retries.
	Failures []Layer
	// Cancelled is the part of those that did not fail, but was stopped by someone.
	Cancelled partition.Set
	// Streak is the latest scheduled tasks, if they failed, and InStreak their partitions.
	Streak   Streak
	InStreak partition.Set
	// Pardoned failed in a streak that is over, and is to be tried once more.
	Pardoned partition.Set

	Claims []Claim
	// Author is the last build that set out to write the dataset.
	Author Author
	// Distrust is set when the place once held partitions of another shape.
	Distrust bool
	Paused   bool
}

// Stamp is a version of a job. Job covers its text and its rules, Rules just what it reads, and Settings the rest.
type Stamp struct{ Job, Rules, Settings uint64 }

// String is a short name for the version.
func (s Stamp) String() string { return fmt.Sprintf("%08x", (s.Job^s.Settings)>>32) }

// Claim is the partitions that a build has declared that it will write.
type Claim struct {
	Owner string
	Set   partition.Set
	// Starting is set while the build is a scheduler's, and may yet start jobs under the claim.
	Starting bool
}

// Author is a build, with the version of the job that it runs.
type Author struct {
	Owner string
	Job   uint64
	// Loaded is when its project was read, in milliseconds. Of two versions, the one read later is the newer.
	Loaded int64
}

// NamedSet is one of a record's plain sets. The names are part of the ledger's format.
type NamedSet struct {
	Name string
	*partition.Set
}

// Sets returns each of the record's plain sets, for the ledger to read and write.
func (r *Record) Sets() [23]NamedSet {
	return [...]NamedSet{
		{"observed", &r.Observed}, {"present", &r.Present}, {"empty", &r.Empty}, {"gone", &r.Gone},
		{"corrected", &r.Corrected}, {"lapsed", &r.Lapsed}, {"expired", &r.Expired}, {"marked", &r.Marked},
		{"incomplete", &r.Incomplete}, {"interrupted", &r.Interrupted}, {"disturbed", &r.Disturbed},
		{"reshaped", &r.Reshaped}, {"altered", &r.Altered}, {"restated", &r.Restated}, {"bereft", &r.Bereft},
		{"unchecked", &r.Unchecked}, {"unjudged", &r.Unjudged}, {"rejected", &r.Rejected},
		{"cancelled", &r.Cancelled}, {"in streak", &r.InStreak}, {"pardoned", &r.Pardoned}, {"partial", &r.Partial},
		{"overlaid", &r.Overlaid},
	}
}

// Equal reports whether two records say the same.
func (r Record) Equal(other Record) bool {
	theirs := other.Sets()
	for i, set := range r.Sets() {
		if !set.Equal(*theirs[i].Set) {
			return false
		}
	}
	sameClaim := func(a, b Claim) bool { return a.Owner == b.Owner && a.Starting == b.Starting && a.Set.Equal(b.Set) }
	return r.Author == other.Author && r.Distrust == other.Distrust && r.Paused == other.Paused && r.Streak == other.Streak &&
		maps.EqualFunc(r.Changed, other.Changed, partition.Set.Equal) &&
		slices.EqualFunc(r.Layers, other.Layers, Layer.equal) &&
		slices.EqualFunc(r.Failures, other.Failures, Layer.equal) &&
		slices.EqualFunc(r.Claims, other.Claims, sameClaim)
}

// Holding returns the partitions that are there and not empty.
func (r Record) Holding() partition.Set { return r.Present.Subtract(r.Empty) }

// Claimed returns the partitions claimed by any build other than one.
func (r Record) Claimed(except string) (claimed partition.Set) {
	for _, c := range r.Claims {
		if c.Owner != except {
			claimed = claimed.Union(c.Set)
		}
	}
	return claimed
}

// Starting reports whether a scheduled build may yet start jobs under its claim.
func (r Record) Starting(owner string) bool {
	return slices.ContainsFunc(r.Claims, func(c Claim) bool { return c.Owner == owner && c.Starting })
}

// Made returns the partitions that came to be in any of some ways; with none, in any way at all.
func (r Record) Made(ways ...Way) (made partition.Set) {
	for _, l := range r.Layers {
		if len(ways) == 0 || slices.Contains(ways, l.Way) {
			made = made.Union(l.Set)
		}
	}
	return made
}

// check states the invariants of a record.
func (r Record) check() error {
	overlap := func(a, b partition.Set) bool { return !a.Intersect(b).Empty() }
	switch {
	case overlap(r.Present, r.Gone):
		return errors.New("a partition is both present and gone")
	case !r.Empty.Subtract(r.Present).Empty():
		return errors.New("an empty partition is not present")
	case overlap(r.Holding(), r.Corrected.Union(r.Lapsed)):
		return errors.New("a partition that holds data counts as corrected away or lapsed")
	}
	var made, claimed partition.Set
	for _, l := range r.Layers {
		if overlap(made, l.Set) {
			return errors.New("a partition lies in two layers")
		}
		made = made.Union(l.Set)
	}
	for _, c := range r.Claims {
		if overlap(claimed, c.Set) {
			return errors.New("two builds have claimed one partition")
		}
		claimed = claimed.Union(c.Set)
	}
	return nil
}

// noteChanged records that an input of some partitions has changed.
func (r *Record) noteChanged(alias string, s partition.Set) {
	if s.Empty() {
		return
	}
	changed := map[string]partition.Set{alias: s}
	for other, set := range r.Changed {
		changed[other] = changed[other].Union(set)
	}
	r.Changed = changed
	r.Unchecked = r.Unchecked.Union(s)
}

// forgetChanges records that some partitions' inputs are as they read them.
func (r *Record) forgetChanges(s partition.Set) {
	var changed map[string]partition.Set
	for alias, set := range r.Changed {
		if rest := set.Subtract(s); !rest.Empty() {
			if changed == nil {
				changed = map[string]partition.Set{}
			}
			changed[alias] = rest
		}
	}
	r.Changed = changed
	r.Unchecked = r.Unchecked.Subtract(s)
}

// arrive records that some partitions are there. empty is those of them that have no rows.
func (r *Record) arrive(s, empty partition.Set) {
	holding := s.Subtract(empty)
	r.Present = r.Present.Union(s)
	r.Empty = r.Empty.Subtract(s).Union(empty)
	r.Gone = r.Gone.Subtract(s)
	r.Corrected = r.Corrected.Subtract(holding)
	r.Lapsed = r.Lapsed.Subtract(holding)
	r.Expired = r.Expired.Subtract(holding)
}

// renew clears all that made some partitions stale on their own account.
func (r *Record) renew(s partition.Set) {
	for _, set := range []*partition.Set{&r.Incomplete, &r.Interrupted, &r.Disturbed, &r.Reshaped, &r.Altered, &r.Restated} {
		*set = set.Subtract(s)
	}
	r.forgetChanges(s)
}
