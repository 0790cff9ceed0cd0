// Package store says what a store of partitions can be asked, and holds what all kinds of store share.
// Each kind is a package below this one.
//
// Every failure is a *fault.Error with no secret in it. Its kind is Storage when the
// store is down, and Unmet when only one task's files, key values or output are at fault.
package store

import (
	"context"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/sqlscan"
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
	// Recorded lists, for each key, the values that the ledger knows, where any value is wanted.
	Recorded [][]string
	// Known, if set, holds what an earlier scan found, so that only new files and commits are read.
	Known *Memo
	// Unsigned says that only existence matters, so that the signatures may mean nothing.
	Unsigned bool
	// Owner, if set, is the build on behalf of whose task the question is asked. A `file:` then answers
	// from the snapshot that Rows serves to that owner, and a file that cannot be read is Unmet.
	Owner string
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
	// Rows counts the rows of a partition of a `file:` or a `table:`. It is 0 elsewhere.
	Rows int64
}

// Group is the partitions of one tuple of key values, in ascending order.
type Group struct {
	Keys    []string
	Entries []Entry
	// Unavailable is those of the entries that the store holds, and cannot serve just now.
	Unavailable span.Set
	// Had, unless nil, reports whether a partition held the same rows under an earlier signature, as before a compaction.
	Had func(ordinal int64, signature uint64) bool
}

// Store is what every kind of store can do.
type Store interface {
	// Scan lists what exists, one group for each tuple of key values, in their order.
	// A store that cannot be read whole is an error, never a shorter list.
	Scan(ctx context.Context, q Query) ([]Group, error)
	// Locate returns where a partition is or would be, for jobs and for people.
	Locate(keys []string, ordinal int64) string
	// Traits says what the store can promise.
	Traits() Traits
}

// Activity is what shows of the work done on some files, whatever their content.
type Activity struct {
	Times uint64 // a hash of their inodes, mtimes and ctimes
	Sizes uint64 // a hash of their names, sizes and counts of links
}

// Watcher is a store that can tell that files were written, even if they were then put back.
type Watcher interface {
	// Activity looks at a selection's data files, and at nothing else. One that is missing is no error.
	Activity(ctx context.Context, sel Selection) (Activity, error)
}

// Snapshotter is a store that serves each owner what it held when that owner first asked.
type Snapshotter interface {
	// Unpin lets go of an owner's snapshot.
	Unpin(owner string)
	// UnpinAll lets go of every owner's.
	UnpinAll()
}

// Keeper is a store that can save a partition before it is replaced.
type Keeper interface {
	// Occupied reports, for each partition of a slice, whether any data lies in its place, be it a whole partition or not.
	Occupied(ctx context.Context, s Slice) ([]bool, error)
	// SetAside makes a durable copy of a partition, where no reader looks and nothing
	// deletes it. where is for people, and is "" if nothing is there to copy.
	SetAside(ctx context.Context, keys []string, ordinal int64) (where string, err error)
}

// Remover is a store whose partitions Partita can delete.
type Remover interface {
	// Remove deletes partitions, and never through a link. Writer.Sync makes that durable.
	Remove(ctx context.Context, s Slice) error
}

// Sharer is a store that may have names which only its server can match.
type Sharer interface {
	// SharesPlace reports whether another store is the same place, although their Settings.Place differ.
	SharesPlace(ctx context.Context, other Store) (bool, error)
}

// Rememberer is a store that may use Query.Known, although not all of its kind do.
type Rememberer interface {
	// Remembers reports whether this one does.
	Remembers() bool
}

// Tidier is a store that can find what a job wrote before its path was edited.
type Tidier interface {
	// Leftovers returns the files in places of the earlier templates that nothing in the
	// project could use, relative to the project or as URLs. When in doubt, it leaves a file out.
	Leftovers(ctx context.Context, earlier []string) ([]string, error)
	// RemoveLeftovers deletes files that Leftovers returned, and the folders that this empties.
	RemoveLeftovers(ctx context.Context, files []string) error
}

// Digester is a store whose signatures can move while the content stays the same.
type Digester interface {
	// Digest hashes a partition's bytes, and returns how many it read. The
	// digest is 0 when the partition is gone, may not be read, or is larger than the stated limit.
	Digest(ctx context.Context, keys []string, ordinal int64) (digest uint64, size int64, err error)
}

// Rebaser is a store whose signatures and digests covered stray files too, in earlier releases.
type Rebaser interface {
	// FormerSigns returns those of a partition that has been scanned. Both are 0 if it has no stray file.
	FormerSigns(keys []string, ordinal int64) (signature, digest uint64)
}

// Written describes a partition that was just published.
type Written struct {
	Signature uint64 // what Scan will say; 0 for a table's partition that was built empty
	Digest    uint64 // what Digest will say, or 0
	// Content tells whether a rebuild changed anything: a query's rows in any
	// order, or else Digest. It is 0 when unknown, which counts as a change.
	Content uint64
	Rows    int64 // what Scan will say
	// Unavailable is set if the store cannot serve it yet.
	Unavailable bool
}

// Attempt names one try at one task, uniquely: Owner is the build, and has only letters and digits.
type Attempt struct {
	Owner  string
	Serial int64
	// Output tells apart the outputs of one job, which may be staged in one folder. It is 0 for the job's own.
	Output int `json:",omitempty"`
}

// Target is the partitions that one attempt writes.
type Target struct {
	Slice
	Attempt Attempt
}

// Writer is a store whose partitions Partita replaces. An attempt first stages
// them where no reader looks, as a Stager or a TableWriter; any process that
// shares the store can then publish them.
type Writer interface {
	// Publish makes what was staged the target's partitions. It calls stillHeld
	// before each swap, and gives up if that fails.
	Publish(ctx context.Context, t Target, stillHeld func() error) ([]Written, error)
	// Inspect returns a signature of what is staged, or 0 if nothing is. It moves
	// once a Publish has taken or replaced any part.
	Inspect(ctx context.Context, t Target) (uint64, error)
	// Discard removes what was staged, if anything.
	Discard(ctx context.Context, t Target) error
	// Sync makes everything published so far durable.
	Sync(ctx context.Context) error
	// Recover finishes or removes whatever a dead owner left half done.
	Recover(ctx context.Context, owner string) error
}

// Copier is a Writer that can stage partitions as they are in another place of the same dataset.
type Copier interface {
	Writer
	// StageCopy leaves the target's partitions ready to publish. from is a Copier too, and has them all.
	StageCopy(ctx context.Context, t Target, from Store) error
}

// Amendment is what production's place would do to rows that an environment holds, were it given them.
type Amendment int8

// The amendments.
const (
	AsGiven Amendment = iota
	// Filled: it would fill columns that they lack.
	Filled
	// Triggered: it would run code of its own on them, even on those that it had once.
	Triggered
)

// Version turns the version of some rows into that of the same rows on the other side of the amendment, either way.
// So what was made from an environment's rows does not pass for made from production's.
func (a Amendment) Version(version uint64) uint64 {
	if a == AsGiven || version == 0 {
		return version
	}
	return ^version
}

// Amender is an environment's store whose rows may not stay as they are in production.
type Amender interface {
	Amendment(ctx context.Context, s Slice) (Amendment, error)
}

// AmendmentOf is Amender.Amendment for any store.
func AmendmentOf(ctx context.Context, place Store, s Slice) (Amendment, error) {
	if amender, ok := place.(Amender); ok {
		return amender.Amendment(ctx, s)
	}
	return AsGiven, nil
}

// Preparer is a store whose place in an environment must be made before a job writes there.
type Preparer interface {
	// Prepare fails if the place is not the environment's own.
	Prepare(ctx context.Context) error
}

// Previewer is a Writer that can show one of the partitions that this process has staged, and not yet sealed.
type Previewer interface {
	// LocateStaged is Locate for it. It fails if the job has left nothing there.
	LocateStaged(t Target, ordinal int64) (string, error)
	// StagedRows is Readable.Rows for it, with the columns that readers will see. The selection's slices do not count.
	StagedRows(ctx context.Context, s *duck.Session, t Target, ordinal int64, sel Selection) (string, error)
}

// Output is a local file or folder for a job to fill.
type Output struct {
	Path string
	// Extension is the file's ending, or "" for a folder.
	Extension string
}

// Stager is a Writer whose partitions are files or folders.
type Stager interface {
	Writer
	// Stage returns a place for each of the target's partitions. Folders exist, and files do not.
	Stage(t Target) ([]Output, error)
	// Seal checks that the job wrote each place, and leaves them ready to publish.
	Seal(ctx context.Context, t Target) error
	// Direct returns where a job that stages nothing is to write a partition.
	Direct(keys []string, ordinal int64) (string, error)
	// Disagreement returns expressions, for the embedded DuckDB, of the text that a row's path gives a column, and of
	// its having another value. position counts the target's partitions from 0. Both are "" if no path holds that column.
	Disagreement(t Target, column, position string) (condition, value string)
}

// TableWriter is a Writer whose partitions are a query's rows.
type TableWriter interface {
	Writer
	// StageRows stages the rows of a table in the embedded DuckDB. It returns a
	// digest of each partition's rows, and fails if a row belongs to none of them.
	StageRows(ctx context.Context, t Target, s *duck.Session, rows duck.Table) ([]uint64, error)
	// StageQuery is StageRows for a query that runs on the table's own connection.
	StageQuery(ctx context.Context, t Target, compose Composer) ([]uint64, error)
}

// Selection is the partitions of one dataset that a task reads.
type Selection struct {
	Slices []Slice
	// Clip, unless nil, is the instants to which rows are cut, where they have a time column.
	Clip span.Set
	// Owner is the build. A store may serve one build from what it has already read.
	Owner string
	// Words are those of the query that will read the rows, and Zone, unless nil, is the one that it runs in.
	Words sqlscan.Words
	Zone  *calendar.Zone
	// Suspect, unless nil, is told what may be to blame if the query fails.
	Suspect func(cause string)
	// Lacking, unless nil, is told of each column that the query names, and that is null for want of it in some file.
	Lacking func(column, file string)
}

// Lister is a store whose partitions a shell job can open.
type Lister interface {
	// Locations returns the paths or URLs of a selection, in order.
	Locations(ctx context.Context, sel Selection) ([]string, error)
}

// Readable is a store whose partitions a query can read.
type Readable interface {
	// Rows returns a SELECT of the selection's rows, good until the session is
	// released. It is "" when the store is so empty that it has no columns.
	Rows(ctx context.Context, s *duck.Session, sel Selection) (string, error)
}

// Part is some of a dataset's partitions, in the store that has them.
type Part struct {
	Store Store
	Selection
}

// RowsFunc is Readable.Rows for whichever database is to run a query. It unites an environment's part with production's.
type RowsFunc func(parts ...Part) (string, error)

// Composer writes a query, given the rows of the stores that its connection holds.
type Composer func(rows RowsFunc) (string, error)

// Traits says what a store can promise.
type Traits struct {
	// ExactSignatures is true when equal signatures mean equal content.
	ExactSignatures bool
	// AtomicReplace is true when no reader sees a partition that Publish has half replaced.
	AtomicReplace bool
}
