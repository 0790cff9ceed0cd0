package file

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// The reasons for which a row is in no partition.
const (
	noTime = iota
	noKey
	undeclaredKey
)

var reasons = [...]string{noTime: "want of a readable time", noKey: "want of a key value", undeclaredKey: "an undeclared key value"}

// strays counts the rows that are in no partition.
type strays [len(reasons)]struct {
	Count int64
	// First describes the first, which is on Line.
	First string
	Line  int
}

func (s *strays) add(reason int, count int64, file string, line int, column, value string) {
	if s[reason].Count == 0 {
		where := "in " + file
		if line > 0 {
			where = fmt.Sprintf("%s:%d", file, line)
		}
		s[reason].First, s[reason].Line = fmt.Sprintf("%s, where %s is %q", where, column, value), line
	}
	s[reason].Count += count
}

// merge takes in those of a later file.
func (s *strays) merge(later strays) {
	for reason, other := range later {
		if s[reason].Count == 0 {
			s[reason].First, s[reason].Line = other.First, other.Line
		}
		s[reason].Count += other.Count
	}
}

// interleave takes in those of other rows of the same file.
func (s *strays) interleave(others strays) {
	for reason, other := range others {
		if other.Count > 0 && other.Line < s[reason].Line {
			s[reason].First, s[reason].Line = other.First, other.Line
		}
	}
	s.merge(others)
}

func (s *strays) warnings() (all []tabular.Warning) {
	for reason, found := range s {
		var rows rowstore.StrayRows
		rows.Add(found.Count, func() string { return found.First })
		for _, message := range rows.Warning(reasons[reason]) {
			all = append(all, tabular.Warning{Topic: message, Message: message})
		}
	}
	return all
}

// sorter puts rows of one file into partitions. It serves one goroutine.
type sorter struct {
	*fileStore
	name   string
	strays strays
	// tuples has the partitions found, by their joined key values, and tuple is the last of those.
	tuples map[string]*tuple
	tuple  *tuple
	joined []byte
	// The last partition holds the times that differ from lastTime only in their seconds.
	lastTime    tabular.Time
	lastOrdinal int64
}

type tuple struct {
	keys    []string
	entries map[int64]*store.Entry
	last    *store.Entry
	// refused is the position of a key whose value is in no partition, or -1.
	refused int
}

func (f *fileStore) newSorter(name string) *sorter {
	return &sorter{fileStore: f, name: name, tuples: map[string]*tuple{}}
}

// find returns the entry of the partition of some rows, or nil after counting them as strays.
func (s *sorter) find(at tabular.Time, spelling string, keys []string, line int, count int64) *store.Entry {
	d := s.Dataset
	if d.Calendar != nil && !s.place(at) {
		s.strays.add(noTime, count, s.name, line, d.Store.TimeColumn, spelling)
		return nil
	}
	t := s.tupleOf(keys)
	if i := t.refused; i >= 0 {
		reason := undeclaredKey
		if keys[i] == "" {
			reason = noKey
		}
		s.strays.add(reason, count, s.name, line, d.Keys[i].Name, keys[i])
		return nil
	}
	if t.last == nil || t.last.Ordinal != s.lastOrdinal {
		t.last = t.entries[s.lastOrdinal]
	}
	if t.last == nil {
		t.last = &store.Entry{Ordinal: s.lastOrdinal}
		t.entries[s.lastOrdinal] = t.last
	}
	t.last.Rows += count
	return t.last
}

// place sets lastOrdinal, and reports whether a time has one.
func (s *sorter) place(at tabular.Time) bool {
	last, seconds := s.lastTime, at.At.Unix()
	sameMinute := seconds >= rowstore.WholeMinutesSince && seconds/60 == last.At.Unix()/60
	if at.Valid && sameMinute && at.Kind() == last.Kind() {
		return true
	}
	if !rowstore.Plausible(at) {
		return false
	}
	s.lastTime, s.lastOrdinal = at, s.Ordinal(at)
	return true
}

func (s *sorter) tupleOf(keys []string) *tuple {
	if s.tuple != nil && len(keys) == 0 {
		return s.tuple
	}
	s.joined = s.joined[:0]
	for _, value := range keys {
		s.joined = append(append(s.joined, value...), 0)
	}
	s.tuple = s.tuples[string(s.joined)]
	if s.tuple != nil {
		return s.tuple
	}
	s.tuple = &tuple{entries: map[int64]*store.Entry{}, refused: -1}
	for i, k := range s.Dataset.Keys {
		s.tuple.keys = append(s.tuple.keys, strings.Clone(keys[i]))
		admitted := store.Contains(s.declared()[i], keys[i]) || k.Discover && keys[i] != ""
		if !admitted && s.tuple.refused < 0 {
			s.tuple.refused = i
		}
	}
	s.tuples[string(s.joined)] = s.tuple
	return s.tuple
}

// gather gives a source what some sorters found in it.
func gather(into *source, sorters ...*sorter) {
	var all store.Collector
	into.Strays = strays{}
	for _, s := range sorters {
		into.Strays.interleave(s.strays)
		for _, t := range s.tuples {
			for _, e := range t.entries {
				all.AddEntry(t.keys, *e)
			}
		}
	}
	into.Groups = all.Sorted()
}

// textSorter is a sorter of the rows of CSV or JSON.
type textSorter struct {
	*sorter
	rowstore.PartitionColumns
	converter *tabular.Converter
	keys      []string
	// seeds has one for each column.
	seeds []uint64
}

// newTextSorter fails if the file lacks a partition column.
func (f *fileStore) newTextSorter(file *tabular.File, types []tabular.Type) (*textSorter, error) {
	columns, err := f.FindColumns(file.Name, file.Names())
	s := &textSorter{sorter: f.newSorter(file.Name), PartitionColumns: columns, converter: f.reader.Converter(file, types)}
	s.keys = make([]string, len(columns.Keys))
	for _, name := range file.Names() {
		s.seeds = append(s.seeds, store.HashTexts(tabular.Fold(name)))
	}
	return s, err
}

// entryOf returns a row's time, and the entry of its partition, or nil.
func (s *textSorter) entryOf(row *tabular.Row) (tabular.Time, *store.Entry) {
	for i, column := range s.Keys {
		s.keys[i] = row.Fields[column]
	}
	at := s.converter.Time(row)
	return at, s.find(at, row.Fields[max(s.Time, 0)], s.keys, row.Line, 1)
}

// admit reports whether a row is in a partition.
func (s *textSorter) admit(row *tabular.Row) bool {
	_, entry := s.entryOf(row)
	return entry != nil
}

// digest is admit that also adds a delimited row to its partition's signature. It hashes values and not their
// spelling, and leaves out blanks and the order of columns, so that saving a file in another way changes no partition.
// Ledgers hold these sums, so the recipe never changes.
func (s *textSorter) digest(row *tabular.Row) bool {
	_, entry := s.entryOf(row)
	if entry == nil {
		return false
	}
	var sum uint64
	for i, seed := range s.seeds {
		sum += s.converter.Hash(row, i, seed)
	}
	entry.Signature += xxh3.HashStringSeed("row", sum) // hashing the sum again ties the values to their row
	return true
}

// extend is for tabular's Copy. The further columns are a row's period and its instant.
func (s *textSorter) extend(row *tabular.Row, further []int64) bool {
	at, entry := s.entryOf(row)
	if entry != nil {
		further[0], further[1] = s.Place(at)
	}
	return entry != nil
}
