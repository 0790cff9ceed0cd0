package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Content is what is known of one partition's data. Each hash is 0 when unknown.
type Content struct {
	Ordinal int64
	// Signature is the store's cheap sign of change, and Digest a hash of the data itself.
	Signature, Digest uint64
	Rows              int64 // where the store counts them
	// Version is what readers know it by: a hash of its rows or bytes, or else of its signature, or an id of the write. Unlike a sequence
	// number, it means the same in any ledger.
	Version uint64

	// Wrote is the digest, or failing that the signature, of what its job wrote, and Result the version that that had.
	// `on_altered: accept` moves Wrote on with each alteration, and leaves Result 0.
	Wrote, Result uint64
	// Basis is a hash of the versions of all that its job read.
	Basis uint64
	// Mended is set when it holds an alteration that the user has accepted.
	Mended bool
	// Checked stands for a source's checks and their verdict on this version, as checks.go says.
	Checked uint64
}

// EmptySignature stands for a partition that exists with no rows.
const EmptySignature = 1

// Contents is the contents of some partitions of one dataset, by tuple and in order. Its lists are never changed.
type Contents map[int64][]Content

// Find returns one partition's content, or one that knows nothing.
func (c Contents) Find(tuple, ordinal int64) Content {
	if rest := c.From(tuple, ordinal); len(rest) > 0 && rest[0].Ordinal == ordinal {
		return rest[0]
	}
	return Content{Ordinal: ordinal}
}

// From returns a tuple's contents from an ordinal on.
func (c Contents) From(tuple, ordinal int64) []Content {
	list := c[tuple]
	i, _ := slices.BinarySearchFunc(list, ordinal, func(c Content, ordinal int64) int { return cmp.Compare(c.Ordinal, ordinal) })
	return list[i:]
}

// Of visits the contents that are known of some partitions, each with its tuple.
func (c Contents) Of(s partition.Set) iter.Seq2[int64, Content] {
	return func(yield func(int64, Content) bool) {
		for tuple, periods := range s.Runs() {
			for _, content := range c.From(tuple, periods.Lo) {
				if content.Ordinal >= periods.Hi {
					break
				}
				if !yield(tuple, content) {
					return
				}
			}
		}
	}
}

// Where returns the partitions whose content passes a test.
func (c Contents) Where(test func(Content) bool) (passed partition.Set) {
	for _, tuple := range slices.Sorted(maps.Keys(c)) {
		var periods span.Builder
		for _, content := range c[tuple] {
			if test(content) {
				periods.Add(content.Ordinal, content.Ordinal+1)
			}
		}
		passed = passed.Append(span.Range{Lo: tuple, Hi: tuple + 1}, periods.Set())
	}
	return passed
}

// Evidence is how a store lets contents be compared.
type Evidence int8

// The kinds of evidence.
const (
	// ByDigest: a signature that has moved may be a mere touch, and the digest tells, up to some size.
	ByDigest Evidence = iota
	// BySignature: equal signatures mean equal content.
	BySignature
	// ByCount: a signature that has moved means a change, but one that has moved back proves nothing.
	ByCount
)

// Signs is what a store shows of one partition. Digest is 0 unless it was taken.
type Signs struct {
	Signature, Digest uint64
	Rows              int64
}

// Circumstances is what else Compare goes by.
type Circumstances struct {
	Evidence Evidence
	// Job is set for a job's partition, and Accept where an alteration of it is only a change for its readers.
	Job, Accept bool
	// Direct is set where the job writes directly, so that the store's own housekeeping may alter it.
	Direct        bool
	WasGone       bool
	PastRetention bool
	// Settles is unset to leave a new version open, until a digest has been taken.
	Settles bool
}

// Verdict is what Compare made of a partition.
type Verdict struct{ Changed, Diminished, Altered, Intact bool }

// NeedsDigest reports whether a signature has moved where a digest could tell that nothing else has.
func (c Content) NeedsDigest(signature uint64) bool {
	return signature != c.Signature && (c.Digest != 0 || c.Wrote != 0)
}

// Compare sets what a store shows against a partition's recorded content, and returns the content to record.
func (c Content) Compare(s Signs, in Circumstances) (Content, Verdict) {
	if in.Evidence == BySignature {
		s.Digest = s.Signature
	}
	var v Verdict
	now := c
	now.Signature, now.Rows = s.Signature, s.Rows
	if c.differs(s, in) {
		v.Diminished = in.PastRetention && 0 < s.Rows && s.Rows < c.Rows
		v.Changed = !v.Diminished
		now.Digest, now.Version, now.Checked = s.Digest, 0, 0
		if s.Digest != 0 && s.Digest == c.Wrote {
			now.Version = c.Result
		}
	}
	now.Digest = cmp.Or(now.Digest, s.Digest)
	now.Version = cmp.Or(now.Version, now.Digest)
	if now.Version == 0 && in.Settles {
		now.Version = c.successor(s.Signature, in.Evidence)
	}
	if !in.Job {
		return now, v
	}
	if c.Wrote == 0 { // with nothing to compare it with, what is there now becomes the measure
		now.Wrote, now.Result = now.measure(in.Evidence), now.Version
		v.Intact = in.Accept
		return now, v
	}
	if in.Accept || v.Diminished {
		if v.Changed || now.measure(in.Evidence) != c.Wrote {
			now.Wrote, now.Result = now.measure(in.Evidence), 0
			now.Mended = c.Mended || !v.Diminished && !in.Direct
		}
		v.Intact = in.Accept
		return now, v
	}
	v.Altered = now.measure(in.Evidence) != c.Wrote || v.Changed && in.Evidence == ByCount
	v.Intact = !v.Altered && in.Evidence != ByCount
	return now, v
}

// successor returns the version of a new content that has no digest. An environment that sees it first must give it
// the same as production will. A count may come back with other rows, so that alone does not do.
func (c Content) successor(signature uint64, evidence Evidence) uint64 {
	if evidence == ByCount {
		return max(Mix(c.Version, signature), 1)
	}
	return max(Mix(1, signature), 1)
}

// Rebase returns the same content, as a store that has changed its recipes now shows it.
func (c Content) Rebase(s Signs, evidence Evidence) Content {
	if evidence == BySignature {
		s.Digest = s.Signature
	}
	if c.Wrote == c.Digest {
		c.Wrote = s.Digest
	}
	c.Signature, c.Digest = s.Signature, s.Digest
	return c
}

func (c Content) differs(s Signs, in Circumstances) bool {
	switch {
	case c.Signature == 0:
		return false
	case s.Signature == c.Signature:
		return in.WasGone && in.Evidence == ByCount && s.Signature != EmptySignature
	}
	return s.Digest == 0 || s.Digest != c.Digest
}

// measure is what tells whether a partition still holds what it did.
func (c Content) measure(evidence Evidence) uint64 {
	if evidence == ByCount {
		return c.Signature
	}
	return c.Digest
}

// Written is what a job has just made of a partition.
type Written struct {
	Signs
	// Result is a hash of its rows in any order, or 0.
	Result, Basis uint64
}

// Replace returns the content of a partition that a job has written, and whether its readers would see no difference.
// id is a version that no other content has.
func (c Content) Replace(w Written, evidence Evidence, id uint64) (now Content, same bool) {
	w.Signature = max(w.Signature, EmptySignature)
	sameRows := w.Result != 0 && w.Result == c.Version
	sameBytes := w.Digest != 0 && w.Digest == c.Digest
	now = Content{Ordinal: c.Ordinal, Signature: w.Signature, Digest: w.Digest, Rows: w.Rows, Basis: w.Basis}
	now.Version = cmp.Or(w.Result, w.Digest, id)
	same = sameRows || sameBytes
	if same {
		now.Version = cmp.Or(c.Version, now.Version)
	}
	// A job may well write other data under the same signature, so that tells only whether it stays as written.
	if evidence == BySignature {
		now.Digest = w.Signature
	}
	now.Wrote, now.Result = now.measure(evidence), now.Version
	return now, same
}

// Accept returns the content once `mark` has declared it to be what its job wrote.
func (c Content) Accept(evidence Evidence, altered bool) Content {
	c.Mended = c.Mended || altered || c.Wrote != 0 && c.Result == 0
	c.Wrote, c.Result, c.Basis = c.measure(evidence), c.Version, 0
	return c
}

// Restate returns the content once the user has declared it changed, whatever its signature says.
func (c Content) Restate(id uint64) Content {
	c.Digest, c.Version, c.Checked = 0, id, 0
	return c
}
