// Package store finds, reads and replaces partitions where they live.
//
// NewSet(p *project.Project, warn func(string)) *Set holds a project's stores and
// what they share (connections, DuckDB), all opened lazily.
// (*Set).Store(name string) (Store, error) returns nil for a dataset with no store.
// (*Set).Close() error ends it. A Set serves one command or one build, and is safe for concurrent use.
//
// Every failure is a *fault.Error of kind Storage, with no secret in it.
package store

import (
	"context"

	"github.com/partita-dev/partita/internal/span"
)

// Slice is a run of adjacent partitions with the same keys. A dataset without
// time has the one ordinal 0.
type Slice struct {
	Keys    []string // in declared order
	Periods span.Range
}

// Query selects partitions. A store may list more than was asked for.
type Query struct {
	// Periods is always bounded, but may be centuries wide.
	Periods span.Set
	// Keys lists, for each key, the values wanted, sorted. A nil list is any value, declared or not.
	Keys [][]string
	// Known, if set, holds what an earlier scan returned, so that a `file:` that has not changed is not parsed again.
	Known *Memo
}

// Memo is a store's own note between commands, which the engine keeps for it.
// Scan replaces Data when it is out of date.
type Memo struct{ Data []byte }

// Entry is one partition that exists.
type Entry struct {
	Ordinal int64
	// Signature is cheap to get, and moves whenever the content may have: names,
	// sizes and times, ETags, a digest of rows, a row count, a version. It is never 0.
	Signature uint64
}

// Group is the partitions of one tuple of key values, in ascending order.
type Group struct {
	Keys    []string
	Entries []Entry
}

// Store is what every kind of store can do.
type Store interface {
	// Scan lists what exists, one group for each tuple of key values.
	// A store that cannot be read whole is an error, never a shorter list.
	Scan(ctx context.Context, q Query) ([]Group, error)
	// Locate returns where a partition is or would be, for jobs and for people.
	Locate(keys []string, ordinal int64) string
}

// Digester is a store whose signatures can move while the content stays the same.
type Digester interface {
	// Digest hashes a partition's bytes, and returns how many it read. The
	// digest is 0 when the partition is gone or larger than the stated limit.
	Digest(ctx context.Context, keys []string, ordinal int64) (digest uint64, size int64, err error)
}

// Written describes a partition that was just published.
type Written struct {
	Signature uint64 // what Scan will say; 0 for a table's partition that was built empty
	Digest    uint64 // what Digest will say, or 0
	// Content tells whether a rebuild changed anything: a query's rows in any
	// order, or else Digest. It is 0 when unknown, which counts as a change.
	Content uint64
}

// Attempt names one try at one task, uniquely: Owner is the build, and has only letters and digits.
type Attempt struct {
	Owner  string
	Serial int64
}

// Writer is a store whose partitions Partita replaces. How a job stages its
// output is between this package and package job.
type Writer interface {
	// Sync makes everything published so far durable.
	Sync(ctx context.Context) error
	// Recover finishes or removes whatever a dead owner left half done.
	Recover(ctx context.Context, owner string) error
}
