// Package state holds what is known of each dataset's partitions, and works out which are stale.
package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/partition"
)

// Record is what the ledger knows of one dataset.
type Record struct {
	// Cursor is the sequence number up to which its inputs' changes are folded into Changed and Lost.
	Cursor int64

	Observed   partition.Set // looked for in the store
	Present    partition.Set // there when last looked for; with no store, built or marked
	Deleted    partition.Set // there once, and gone since
	BuiltEmpty partition.Set // built with no rows, so that the store cannot show it
	Incomplete partition.Set // a job that writes directly began on it, and has not succeeded
	Unsettled  partition.Set // present, but not yet due when last seen
	Marked     partition.Set // named by `mark`
	Early      partition.Set // built before it was due
	Trusted    partition.Set // found or marked, not built
	Untold     partition.Set // taken on trust, and no build has said so yet
	Failed     partition.Set // used up its retries, and nothing that it reads has changed since

	Changed     partition.Set // something that it reads has changed
	Restated    partition.Set // declared stale
	Interrupted partition.Set // its build died, so it may be old or new
	Reshaped    partition.Set // written under another calendar or other keys
	Lost        partition.Set // something that it read was deleted
	Spoiled     partition.Set // an input changed while its task was claimed

	// Made says by which job each partition was made. A composite has one entry for each member.
	Made   []Made
	Claims []Claim
	// FailedJob is the job under which Failed failed.
	FailedJob uint64
	// Distrust is set when the place once held partitions of another shape.
	Distrust bool
	Paused   bool
}

// Stamp identifies a job's definition. Job covers all of it, and Rules just what it reads.
type Stamp struct{ Job, Rules uint64 }

// Made is the partitions that one definition of a job made.
type Made struct {
	Stamp
	// At is the now of the build, for a dataset without time.
	At  int64
	Set partition.Set
}

// Claim is the partitions that a build has declared that it will write.
type Claim struct {
	Owner string
	Set   partition.Set
}

// NamedSet is one of a record's plain sets. The names are part of the ledger's format.
type NamedSet struct {
	Name string
	*partition.Set
}

// Sets returns each of the record's plain sets.
func (r *Record) Sets() [17]NamedSet {
	return [...]NamedSet{
		{"observed", &r.Observed}, {"present", &r.Present}, {"deleted", &r.Deleted}, {"empty", &r.BuiltEmpty},
		{"incomplete", &r.Incomplete}, {"unsettled", &r.Unsettled}, {"marked", &r.Marked}, {"early", &r.Early},
		{"trusted", &r.Trusted}, {"untold", &r.Untold}, {"failed", &r.Failed}, {"changed", &r.Changed},
		{"restated", &r.Restated}, {"interrupted", &r.Interrupted}, {"reshaped", &r.Reshaped}, {"lost", &r.Lost},
		{"spoiled", &r.Spoiled},
	}
}

// Blank reports whether the record holds no partition that a change could make stale.
func (r *Record) Blank() bool {
	return r.Present.Empty() && r.Deleted.Empty() && r.Failed.Empty() && len(r.Claims) == 0
}

// Clone returns a copy that later changes to r leave alone.
func (r *Record) Clone() *Record {
	c := *r
	c.Made, c.Claims = slices.Clone(r.Made), slices.Clone(r.Claims)
	return &c
}

// Equal reports whether two records say the same.
func (r *Record) Equal(other *Record) bool {
	theirs := other.Sets()
	for i, set := range r.Sets() {
		if !set.Equal(*theirs[i].Set) {
			return false
		}
	}
	return (r.Cursor == other.Cursor || r.Blank()) && r.FailedJob == other.FailedJob && r.Distrust == other.Distrust && r.Paused == other.Paused &&
		slices.EqualFunc(r.Made, other.Made, func(a, b Made) bool { return a.Stamp == b.Stamp && a.At == b.At && a.Set.Equal(b.Set) }) &&
		slices.EqualFunc(r.Claims, other.Claims, func(a, b Claim) bool { return a.Owner == b.Owner && a.Set.Equal(b.Set) })
}

// Claimed returns the partitions claimed by any build other than one.
func (r *Record) Claimed(except string) (claimed partition.Set) {
	for _, c := range r.Claims {
		if c.Owner != except {
			claimed = claimed.Union(c.Set)
		}
	}
	return claimed
}

// Claim records that a build is about to write some partitions.
func (r *Record) Claim(owner string, s partition.Set) {
	if i := slices.IndexFunc(r.Claims, func(c Claim) bool { return c.Owner == owner }); i >= 0 {
		r.Claims[i].Set = r.Claims[i].Set.Union(s)
	} else if !s.Empty() {
		r.Claims = append(r.Claims, Claim{owner, s})
	}
}

// Release ends a build's claim on some partitions.
func (r *Record) Release(owner string, s partition.Set) {
	for i, c := range r.Claims {
		if c.Owner == owner {
			r.Claims[i].Set = c.Set.Subtract(s)
		}
	}
	r.Claims = slices.DeleteFunc(r.Claims, func(c Claim) bool { return c.Set.Empty() })
	r.Spoiled = r.Spoiled.Subtract(s)
}

// Abandon ends all claims of a build that died. Whatever lies under them may be old or new, so it is stale.
func (r *Record) Abandon(owner string) {
	lost := r.Claimed("").Subtract(r.Claimed(owner))
	r.Interrupted = r.Interrupted.Union(lost)
	r.Release(owner, lost)
}

// Restate declares built partitions stale, even those that a running task is about to finish.
func (r *Record) Restate(s partition.Set) {
	r.Restated = r.Restated.Union(s.Intersect(r.Present))
	r.Spoiled = r.Spoiled.Union(s.Intersect(r.Claimed("")))
	r.Failed = r.Failed.Subtract(s)
}

// Fail records that some partitions used up their retries.
func (r *Record) Fail(s partition.Set, stamp Stamp) {
	if r.FailedJob != stamp.Job {
		r.Failed, r.FailedJob = nil, stamp.Job
	}
	r.Failed = r.Failed.Union(s.Subtract(r.Spoiled))
}

// refresh makes partitions present and fresh, but for changes that came while they were claimed.
func (r *Record) refresh(made Made) {
	s := made.Set
	for _, set := range []*partition.Set{
		&r.Deleted, &r.Incomplete, &r.Early, &r.Untold, &r.Failed, &r.Changed, &r.Restated, &r.Interrupted, &r.Reshaped, &r.Lost,
	} {
		*set = set.Subtract(s)
	}
	r.Present, r.Changed = r.Present.Union(s), r.Changed.Union(s.Intersect(r.Spoiled))
	r.stamp(made)
}

func (r *Record) stamp(made Made) {
	if made.Set.Empty() {
		return
	}
	var layers []Made
	for _, layer := range r.Made {
		if layer.Stamp == made.Stamp && layer.At == made.At {
			made.Set = made.Set.Union(layer.Set)
		} else if layer.Set = layer.Set.Subtract(made.Set); !layer.Set.Empty() {
			layers = append(layers, layer)
		}
	}
	r.Made = append(layers, made)
}

// madeWhere returns the partitions whose stamp passes a test.
func (r *Record) madeWhere(test func(Stamp) bool) (s partition.Set) {
	for _, layer := range r.Made {
		if test(layer.Stamp) {
			s = s.Union(layer.Set)
		}
	}
	return s
}

// Kind is what happened to a partition. The values are part of the ledger's format.
type Kind string

// The kinds of change.
const (
	Modified Kind = "changed"
	Appeared Kind = "appeared"
	Rebuilt  Kind = "was built"
	Declared Kind = "was restated"
	Vouched  Kind = "was marked"
	Regroup  Kind = "changed its members"
	// FirstSeen is an arrival where no one had looked. It is news only to readers that Partita built.
	FirstSeen Kind = "was first seen"
	// Settled partitions fell due, and so came into view of latest, all and as_of.
	Settled Kind = "fell due"
	// Restored partitions came back as they were. That is news only to readers built without them.
	Restored Kind = "came back"
	// Removed partitions make nothing stale.
	Removed Kind = "was deleted"
)

// Change is one entry of a dataset's log.
type Change struct {
	Seq  int64
	At   int64
	Kind Kind
	Set  partition.Set
}
