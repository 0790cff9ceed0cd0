package reader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/tabular"
)

// nullType is that of a column with no value at all.
const nullType = `"NULL"`

// Part is some of a table's rows, which have the same columns.
type Part struct {
	// Name is what messages call it.
	Name    string
	Columns []duck.Column
	// Values has an expression for each column.
	Values []string
	// From is what follows FROM. A part with none has no rows, and only adds its columns to the table.
	From string
	// Files are the positions of those that it reads.
	Files []int
}

// Describe makes a part of a query.
func Describe(ctx context.Context, s *duck.Session, name, query string) (Part, error) {
	columns, err := duck.Describe(ctx, s.Conn, query)
	part := Part{Name: name, Columns: columns, From: "(" + query + ")"}
	for _, c := range columns {
		part.Values = append(part.Values, duck.Name(c.Name))
	}
	return part, err
}

// Find returns the position of a column, whatever its letter case and spacing.
func (p Part) Find(name string) (int, bool) { return tabular.Find(duck.NamesOf(p.Columns), name) }

// match returns where each of one file's names stands among all, to which it adds those that are new.
func match(all, own []string) (more []string, positions []int) {
	positions = slices.Repeat([]int{-1}, len(own))
	taken := make([]bool, len(all))
	for _, spell := range []func(string) string{strings.ToLower, tabular.Fold} {
		if !slices.Contains(positions, -1) {
			break
		}
		free := map[string]int{}
		for at, name := range slices.Backward(all) {
			if !taken[at] {
				free[spell(name)] = at
			}
		}
		for i, name := range own {
			at, found := free[spell(name)]
			if found && positions[i] < 0 && !taken[at] {
				positions[i], taken[at] = at, true
			}
		}
	}
	for i, name := range own {
		if positions[i] < 0 {
			positions[i] = len(all)
			all = append(all, name)
		}
	}
	return all, positions
}

// Table is some parts, with their columns matched by name.
type Table struct {
	Columns []duck.Column
	Parts   []Part
	// Zone is that of the timestamps that must become instants.
	Zone string
}

// Unite finds for each column of some parts a type that holds it in all.
func Unite(ctx context.Context, s *duck.Session, zone string, parts []Part) (*Table, error) {
	var names []string
	var types [][]string
	for _, part := range parts {
		var positions []int
		names, positions = match(names, duck.NamesOf(part.Columns))
		types = append(types, make([][]string, len(names)-len(types))...)
		for i, at := range positions {
			own := part.Columns[i].Type
			if own != nullType && !slices.Contains(types[at], own) {
				types[at] = append(types[at], own)
			}
		}
	}
	t := &Table{Parts: parts, Zone: zone}
	for i, name := range names {
		shared, err := commonType(ctx, s, types[i])
		if err != nil {
			return nil, fmt.Errorf("the column %s has the types %s, which do not go together", name, strings.Join(types[i], " and "))
		}
		t.Columns = append(t.Columns, duck.Column{Name: name, Type: shared})
	}
	return t, nil
}

// Values returns a part's expression for each of the table's columns. convert gives one another type.
func (t *Table) Values(part Part, convert func(value string, from, to duck.Column) string) []string {
	values := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		values[i] = "NULL::" + c.Type
	}
	_, positions := match(duck.NamesOf(t.Columns), duck.NamesOf(part.Columns))
	for i, at := range positions {
		switch own := part.Columns[i]; own.Type {
		case t.Columns[at].Type:
			values[at] = part.Values[i]
		case nullType:
		default:
			values[at] = convert(part.Values[i], own, t.Columns[at])
		}
	}
	return values
}

// blank makes one of the columns null in every part.
func (t *Table) blank(column int) {
	t.Columns[column].Type = nullType
	for i := range t.Parts {
		part := &t.Parts[i]
		if at, found := part.Find(t.Columns[column].Name); found && part.From != "" {
			part.Columns[at].Type, part.Values[at] = nullType, "NULL"
		}
	}
}

// Select returns a query for the table's rows. It fails at any value that its column's type cannot hold.
func (t *Table) Select() string {
	parts := slices.DeleteFunc(slices.Clone(t.Parts), func(p Part) bool { return p.From == "" })
	if len(parts) == 0 {
		parts = []Part{{From: "range(0)"}}
	}
	selects := make([]string, len(parts))
	for i, part := range parts {
		values := t.Values(part, func(value string, from, to duck.Column) string {
			return convert(value, from, to.Type, t.Zone, part.Name)
		})
		for at, c := range t.Columns {
			values[at] += " AS " + duck.Name(c.Name)
		}
		selects[i] = "SELECT " + strings.Join(values, ", ") + " FROM " + part.From
	}
	return strings.Join(selects, " UNION ALL ")
}
