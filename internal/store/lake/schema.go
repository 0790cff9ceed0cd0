package lake

import (
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
)

// Schema is a table's columns, and how to find them in its files.
type Schema struct {
	Columns []Column
	// ByID is set when a file that has field ids is read by them.
	ByID bool
	// LastID is the highest id that the table has given out, or 0 if it has none.
	LastID int
}

// Column is a column, or a part of a nested one.
type Column struct {
	Name string
	ID   int
	// Stored has its names in files that are not read by id.
	Stored []string
	// Type is Struct, List, Map, or a plain type as DuckDB spells it, with TIMESTAMPTZ for an instant.
	Type string
	// Fields are a struct's fields, a list's element, or a map's key and value.
	Fields []Column
	// Default is its value in a file that lacks it.
	Default Value
}

// The nested types.
const (
	Struct = "STRUCT"
	List   = "LIST"
	Map    = "MAP"
)

// sql spells the column's whole type.
func (c Column) sql() string {
	switch c.Type {
	case Struct:
		return "STRUCT(" + duck.List(c.Fields, func(f Column) string { return duck.Name(f.Name) + " " + f.sql() }) + ")"
	case List:
		return c.Fields[0].sql() + "[]"
	case Map:
		return "MAP(" + c.Fields[0].sql() + ", " + c.Fields[1].sql() + ")"
	}
	return c.Type
}

// outline is what decides the values that a schema reads from the same files: a line for each column, nested ones too.
// Their order does not count.
type outline []outlined

type outlined struct {
	Text       string
	ID         int
	HasDefault bool
}

func outlineOf(s Schema) (lines outline) {
	var visit func(parent string, columns []Column)
	visit = func(parent string, columns []Column) {
		for _, c := range columns {
			source := strings.Join(c.Stored, "\x00")
			if s.ByID {
				source = literal(int64(c.ID))
			}
			path := parent + duck.Name(c.Name)
			text := strings.Join([]string{path, c.Type, source, literal(c.Default)}, " ")
			lines = append(lines, outlined{Text: text, ID: c.ID, HasDefault: c.Default != nil})
			visit(path+".", c.Fields)
		}
	}
	visit("", s.Columns)
	return lines
}

// hash goes into signatures, so its recipe never changes.
func (o outline) hash() (sum uint64) {
	for _, line := range o {
		sum += store.HashTexts(line.Text)
	}
	return sum
}

// extends reports whether it differs from an earlier outline only by columns that are null in all the files of that time.
// lastID is that of the earlier one: a column that was dropped and has been restored has its old values again.
func (o outline) extends(earlier outline, lastID int) bool {
	had := map[string]bool{}
	for _, line := range earlier {
		had[line.Text] = true
	}
	kept := 0
	for _, line := range o {
		if had[line.Text] {
			kept++
		} else if line.HasDefault || line.ID != 0 && line.ID <= lastID {
			return false
		}
	}
	return kept == len(had)
}
