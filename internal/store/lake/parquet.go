package lake

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
)

// parquetFile is a file of rows or of deletes.
type parquetFile struct {
	location string
	size     int64
	// path is where DuckDB finds it. With isPartial, only its footer and the layout's columns are there.
	path      string
	isPartial bool

	columns []stored
	// shape is the same for files with the same columns.
	shape string
}

// checkSize fails if another file has taken the place of the one that the table lists.
func (p *parquetFile) checkSize() error {
	info, err := os.Stat(p.path)
	if err == nil && p.size > 0 && info.Size() != p.size {
		return fault.Storagef("it has %d bytes, where the table says %d", info.Size(), p.size).
			WithFix("a table's files must never be changed; restore this one")
	}
	return err
}

// stored is a column as a file has it, or a part of a nested one.
type stored struct {
	name string
	id   int
	// kind is as Column.Type.
	kind   string
	fields []stored
	// leaves is how many plain columns the file keeps for it.
	leaves int
}

const noID = -1

func storedColumn(i int) string { return fmt.Sprint("stored_", i) }

// readParquet scans files with the same columns. These get other names, lest one hide file_index or file_row_number.
func readParquet(files ...*parquetFile) string {
	names := make([]string, len(files[0].columns))
	for i := range names {
		names[i] = storedColumn(i)
	}
	return fmt.Sprintf("read_parquet(%s, hive_partitioning = false) AS scanned (%s)", pathsOf(files), strings.Join(names, ", "))
}

func pathsOf(files []*parquetFile) string {
	paths := make([]string, len(files))
	for i, p := range files {
		paths[i] = p.path
	}
	return duck.Files(paths)
}

// element is one node of a Parquet schema, which lists them depth first.
type element struct {
	name, duckType string
	// annotation is LIST or MAP for the outer group of one.
	annotation   string
	isRepeated   bool
	id, children int
}

// describe reads the files' columns from their footers.
func describe(ctx context.Context, s *duck.Session, files []*parquetFile) error {
	query := fmt.Sprintf("SELECT DISTINCT file_name, column_id, name, coalesce(duckdb_type, ''), coalesce(converted_type, ''), "+
		"coalesce(repetition_type = 'REPEATED', false), coalesce(field_id, %d), coalesce(num_children, 0) "+
		"FROM parquet_schema(%s) ORDER BY column_id", noID, pathsOf(files))
	elements := map[string][]element{}
	var path string
	var e element
	targets := []any{&path, new(int), &e.name, &e.duckType, &e.annotation, &e.isRepeated, &e.id, &e.children}
	err := duck.EachRow(ctx, s.Conn, query, targets, func() error {
		elements[path] = append(elements[path], e)
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range files {
		own := elements[p.path]
		if len(own) < 2 {
			return fmt.Errorf("%s has no columns", p.path)
		}
		root, _ := treeOf(own)
		p.columns, p.shape = root.fields(), fmt.Sprintf("%#v", own[1:])
	}
	return nil
}

type node struct {
	element
	below []node
}

// treeOf takes the first of some elements, with all below it. DuckDB has checked that they are whole.
func treeOf(elements []element) (n node, rest []element) {
	n.element, rest = elements[0], elements[1:]
	for range n.children {
		var child node
		child, rest = treeOf(rest)
		n.below = append(n.below, child)
	}
	return n, rest
}

func (n node) fields() (fields []stored) {
	for _, child := range n.below {
		field := child.column()
		if child.isRepeated { // a list in the oldest spelling
			field = stored{name: child.name, id: child.id, kind: List, fields: []stored{field}, leaves: field.leaves}
		}
		fields = append(fields, field)
	}
	return fields
}

// column drops the groups by which Parquet spells lists and maps.
func (n node) column() stored {
	c := stored{name: n.name, id: n.id}
	isWrapper := len(n.below) == 1 && n.below[0].isRepeated
	switch {
	case len(n.below) == 0:
		c.kind = strings.Replace(n.duckType, "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ", 1)
		c.leaves = 1
	case isWrapper && strings.HasPrefix(n.annotation, "MAP"):
		c.kind, c.fields = Map, n.below[0].fields()
	case isWrapper && n.annotation == "LIST":
		repeated := n.below[0]
		c.kind, c.fields = List, repeated.fields()
		if len(repeated.below) != 1 || repeated.name == "array" || repeated.name == n.name+"_tuple" {
			c.fields = []stored{repeated.column()}
		}
	default:
		c.kind, c.fields = Struct, n.fields()
	}
	for _, field := range c.fields {
		c.leaves += field.leaves
	}
	return c
}
