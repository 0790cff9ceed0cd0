package tabular

import (
	"context"
	"slices"
)

// Table is all the rows of a small delimited file.
type Table struct {
	// Name is what messages call the file.
	Name string
	// Header holds the column names, trimmed, and distinct in any letter case.
	Header []string
	// Rows leaves out blank rows. Each has as many fields as Header.
	Rows []Row
}

// Parse reads a table. The columns that the caller expects, if any, tell the
// header from a title above it; it is no error for them to be absent. A file
// with no text gives a table with no header.
func Parse(name string, data []byte, expected ...string) (*Table, error) {
	o := &Options{Keys: expected}
	f, err := o.Survey(context.Background(), File{Name: name, data: data}, nil)
	if err != nil {
		return nil, err
	}
	t := &Table{Name: f.Name, Header: f.Names()}
	_, err = o.eachRow(context.Background(), f, func(row *Row) error {
		t.Rows = append(t.Rows, Row{Line: row.Line, Fields: slices.Clone(row.Fields[:len(t.Header)])})
		return nil
	})
	return t, err
}

// Column finds a column by name, as Find does.
func (t *Table) Column(name string) (int, bool) { return Find(t.Header, name) }
