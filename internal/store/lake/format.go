// Package lake is what Delta and Iceberg tables share. A format tells which files each commit added and removed.
// This package finds the partitions in those files, tells a change from housekeeping, and reads the rows.
package lake

import (
	"context"
	"slices"
)

// Log is one table's history, as its format records it. Its methods, and its snapshots', are called one at a time.
type Log interface {
	// Latest returns the table as it is now, or a NoTable error. known is the Cursor of an earlier snapshot, or nil.
	// Where nothing has been committed since that, it should read next to nothing.
	Latest(ctx context.Context, known []byte) (Snapshot, error)
}

// Snapshot is a table at one version. The Bounds of the files that it returns are those of some columns of its schema.
type Snapshot interface {
	Head() Head
	// Commits leads from the snapshot that Latest was told of to this one. Where that is not in its history, the
	// first commit is Whole. It may merge neighbours that agree on Housekeeping.
	Commits(ctx context.Context, bounded []Column) ([]Commit, error)
	// Files lists all that are live.
	Files(ctx context.Context, bounded []Column) ([]File, error)
	// Storage reaches its files.
	Storage() *Storage
}

// Head is what is known of a snapshot before any file is listed.
type Head struct {
	// Table tells it from any other table that has been in the same place.
	Table string
	// Cursor is what the format needs so as to go on from here. It is kept in the ledger, so it is small and holds no
	// secret. Equal cursors mean equal files and an equal schema.
	Cursor []byte
	Schema Schema
}

// NoTable is the error for a place or a name at which there is no table.
type NoTable struct{ error }

// NewNoTable marks the error that says so.
func NewNoTable(err error) error { return NoTable{err} }

// Unwrap returns the error as the format put it.
func (e NoTable) Unwrap() error { return e.error }

// Commit is a step from one set of live files to another. A file whose deletes change is removed and added.
type Commit struct {
	// Removed need only their ID. With a Location too, their rows can be compared with those that replace them.
	Removed []File
	// Added replace any live file that has the same ID.
	Added []File
	// Whole is set when Added lists every live file, and so all others are removed.
	Whole bool
	// Housekeeping is set when the format says that no row has changed.
	Housekeeping bool
}

// File is a Parquet file of rows, along with what deletes some of them.
type File struct {
	// ID is a hash that tells it from the other live files, and moves with its Vector and its Deletes.
	ID uint64
	// Stamp is a hash that stands for its bytes and its Constants. Signatures are made of these two, so their
	// recipes never change, and they stay the same wherever the table is moved or mounted.
	Stamp uint64
	// Location is a path or URL for Storage.
	Location string
	// Listed is the text by which position deletes name it, if that is not its Location.
	Listed string
	Size   int64
	// Rows counts the deleted ones too. It is -1 if unknown.
	Rows int64
	// Constants are the columns that have one value in all its rows, whatever the file itself holds.
	Constants []Constant
	// Bounds has one for each of the columns that were asked for, or is nil.
	Bounds  []Bounds
	Vector  *Vector
	Deletes []*DeleteFile
}

// constant returns the position of a column among the file's Constants, or -1.
func (f File) constant(column string) int {
	return slices.IndexFunc(f.Constants, func(c Constant) bool { return c.Column == column })
}

// Value is nil, a bool, an int64, a []byte, a time.Time, or a string that DuckDB can cast to the column's type.
// A date, or a timestamp with no zone, is a time.Time in UTC that reads the same.
type Value any

// Constant is a value of a top-level column, which has that name in the snapshot's schema.
type Constant struct {
	Column string
	Value  Value
}

// Bounds enclose a column's values in a file, both ends included. Low and High are nil if unknown.
type Bounds struct {
	Low, High Value
	// NoNulls is set if the file is known to have no null there.
	NoNulls bool
}

// Vector is a bitmap of deleted rows. Both formats frame it alike: its length, a magic number, the bitmap, a checksum.
type Vector struct {
	Location string
	// Offset and Size are those of the whole frame.
	Offset, Size int64
	// Inline, where there is no Location, is the magic number and the bitmap.
	Inline []byte
	// Count is how many rows it deletes.
	Count int64
}

// DeleteFile is a Parquet file that names rows to delete. The files to which it applies share one DeleteFile.
type DeleteFile struct {
	Location string
	Size     int64
	// Equal has the top-level columns by whose values it names rows, though the table may have dropped them since.
	// Without any, it names rows by file_path and pos.
	Equal []Column
}
