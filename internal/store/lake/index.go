package lake

import (
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/store"
)

// index says which partitions each live file has rows of. Once a view has it, it is not changed.
//
// A partition's signature is the sum of its pieces' and of the schema's hash, so it follows from the snapshot alone and
// is the same in any process. Housekeeping moves it too; the index remembers the sums that stood for the same rows.
type index struct {
	heading
	// numbers gives each of the heading's Tuples its position, by store.JoinKeys.
	numbers    map[string]int32
	files      placements
	partitions map[cell]partition

	// These are made at first use.
	sorted  []store.Group
	encoded []byte
}

// heading is all of an index that does not grow with the files.
type heading struct {
	Table  string
	Cursor []byte
	// Layout is the hash of the layout by which the files were placed.
	Layout  uint64
	Outline outline
	LastID  int
	// Narrower has the hashes of the earlier outlines that this one extends.
	Narrower []uint64
	// Tuples has the key values that have been seen.
	Tuples [][]string
}

// cell is a partition: the position of its key values, and its period. Rows that are in none have a negative tuple.
type cell struct {
	tuple   int32
	ordinal int64
}

var noTime = cell{tuple: -1}

func noKey(key int) cell { return cell{tuple: -2, ordinal: int64(key)} }

// piece is the live rows that one file has of one partition.
type piece struct {
	cell
	rows      int64
	signature uint64
}

type partition struct {
	rows int64
	sum  uint64
	// former has the earlier sums under which it held the same rows.
	former []uint64
}

// mostRemembered bounds the lists of former sums and schemas. A ledger that has missed more sees a change.
const mostRemembered = 16

// remember returns a list with one more hash. It keeps the oldest, which a ledger that has not looked since still has.
func remember(hashes []uint64, hash uint64) []uint64 {
	if slices.Contains(hashes, hash) {
		return hashes
	}
	hashes = append(slices.Clone(hashes), hash)
	if len(hashes) > mostRemembered {
		return slices.Delete(hashes, 1, 2)
	}
	return hashes
}

func newIndex() *index {
	return &index{numbers: map[string]int32{}, partitions: map[cell]partition{}}
}

// clone returns a copy with room for some more files.
func (ix *index) clone(room int) *index {
	next := &index{heading: ix.heading, numbers: maps.Clone(ix.numbers), files: ix.files.clone(room), partitions: maps.Clone(ix.partitions)}
	next.Tuples = slices.Clip(next.Tuples)
	return next
}

// cellOf returns the cell of some key values in a period, and numbers them if they are new.
func (ix *index) cellOf(keys []string, ordinal int64) cell {
	if blank := slices.Index(keys, ""); blank >= 0 {
		return noKey(blank)
	}
	joined := store.JoinKeys(keys)
	tuple, known := ix.numbers[joined]
	if !known {
		tuple = int32(len(ix.Tuples))
		ix.numbers[joined] = tuple
		ix.Tuples = append(ix.Tuples, slices.Clone(keys))
	}
	return cell{tuple, ordinal}
}

// holds reports whether a file is live.
func (ix *index) holds(f File) bool {
	known := ix.files.get(f.ID)
	return known != nil && known.stamp == f.Stamp
}

func (ix *index) holdsJust(files []File) bool {
	return len(files) == ix.files.count && !slices.ContainsFunc(files, func(f File) bool { return !ix.holds(f) })
}

// groups returns the partitions as Scan does.
func (ix *index) groups() []store.Group {
	if ix.sorted != nil {
		return ix.sorted
	}
	schema, hasHistory := ix.Outline.hash(), len(ix.Narrower) > 0
	var found store.Collector
	for at, p := range ix.partitions {
		if at.tuple >= 0 {
			found.AddEntry(ix.Tuples[at.tuple], store.Entry{Ordinal: at.ordinal, Signature: p.sum + schema, Rows: p.rows})
			hasHistory = hasHistory || len(p.former) > 0
		}
	}
	ix.sorted = found.Sorted()
	if !hasHistory {
		return ix.sorted
	}
	schemas := append([]uint64{schema}, ix.Narrower...)
	for i, g := range ix.sorted {
		tuple := ix.numbers[store.JoinKeys(g.Keys)]
		ix.sorted[i].Had = func(ordinal int64, signature uint64) bool {
			p, exists := ix.partitions[cell{tuple, ordinal}]
			return exists && signature != p.sum+schema && p.had(signature, schemas)
		}
	}
	return ix.sorted
}

func (p partition) had(signature uint64, schemas []uint64) bool {
	return slices.ContainsFunc(schemas, func(schema uint64) bool {
		return signature-schema == p.sum || slices.Contains(p.former, signature-schema)
	})
}
