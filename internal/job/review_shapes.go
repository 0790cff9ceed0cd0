package job

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// shape is a dataset's columns, as a SELECT of no rows.
type shape struct {
	rows      string
	certainty certainty
}

// certainty is how much of a shape is known.
type certainty int8

const (
	unknown   certainty = iota
	namesOnly           // the types may be others
	exact
)

// viewsOf returns the views of all that a script reads, and the least certainty of any.
func (v *reviewer) viewsOf(ctx context.Context, m mock) (views []view, least certainty, err error) {
	least = exact
	inputs := slices.DeleteFunc(slices.Clone(m.Inputs), func(in Input) bool { return !m.reads(in.Alias) })
	if m.script.readsOwn {
		inputs = append(inputs, Input{Alias: m.Dataset, Reads: []Read{{Dataset: m.Dataset}}})
	}
	for _, input := range inputs {
		var members []shape
		for _, read := range input.Reads {
			member, err := v.shapeOf(ctx, m, read.Dataset)
			if err != nil {
				return nil, unknown, err
			}
			members = append(members, member)
		}
		whole := uniteShapes(members...)
		views = append(views, view{name: m.viewName(input.Alias), rows: whole.rows})
		least = min(least, whole.certainty)
	}
	return views, least, nil
}

func uniteShapes(parts ...shape) shape {
	if len(parts) == 1 {
		return parts[0]
	}
	var selects []string
	for _, part := range parts {
		if part.certainty == unknown {
			return shape{}
		}
		selects = append(selects, "FROM ("+part.rows+")")
	}
	return shape{strings.Join(selects, " UNION ALL BY NAME "), namesOnly}
}

// shapeOf returns a dataset's columns as a script would see them. What a query will write goes before what it once wrote.
func (v *reviewer) shapeOf(ctx context.Context, m mock, name string) (shape, error) {
	d := v.project.Datasets[name]
	result := v.results[name]
	switch {
	case result.certainty == unknown && v.data:
		return v.stored(ctx, m, name)
	case d.Store.Header == tabular.NoHeader && result.certainty == unknown:
		declared := make([]duck.Column, len(d.Store.Schema))
		for i, field := range d.Store.Schema {
			declared[i] = duck.Column{Name: field.Name, Type: field.Type.SQL()}
		}
		return v.written(d, declared, namesOnly)
	case !d.Store.Kind.IsTable() || name == m.Dataset:
		return result, nil
	case !v.data: // a table may have more columns than its job fills
		return shape{}, nil
	}
	stored, err := v.stored(ctx, m, name)
	if stored.certainty == unknown {
		return result, err
	}
	return uniteShapes(result, stored), nil
}

// stored looks at a recent partition. One that cannot be read is an error of the review.
func (v *reviewer) stored(ctx context.Context, m mock, name string) (shape, error) {
	place, err := v.stores.Store(name)
	if err != nil {
		return shape{}, err
	}
	rows, err := place.(store.Readable).Rows(ctx, m.session, m.selection(Read{}))
	if err != nil && fault.KindOf(err) == fault.Unmet {
		v.Errors = append(v.Errors, fault.Usagef("%w", err))
		return shape{}, nil
	}
	if rows == "" {
		return shape{}, err
	}
	return shape{rows, exact}, err
}

// written returns what readers will see of some columns in a dataset's store, which adds those of the partition.
func (v *reviewer) written(d *project.Dataset, columns []duck.Column, c certainty) (shape, error) {
	s := d.Store
	var added []string
	if s.Kind.Form == store.Template {
		template, err := layout.Parse(s.Location, d.Calendar, store.Base{Dataset: v.project.StoreDataset(d.Name)}.KeyNames())
		if err != nil {
			return shape{}, err
		}
		for _, column := range template.Columns() {
			added = append(added, column.Name)
		}
	} else {
		for _, key := range d.Keys {
			added = append(added, key.Name)
		}
	}
	if s.TimeColumn != "" {
		added = append(added, s.TimeColumn)
	}
	// Only Parquet gives back the types that it was given.
	format := cmp.Or(s.Format, reader.FormatOf(s.Location), reader.Parquet)
	if added != nil || s.Schema != nil || s.Kind.Form != store.Template || format != reader.Parquet {
		c = min(c, namesOnly)
	}
	var selected []string
	for _, column := range columns {
		selected = append(selected, "CAST(NULL AS "+column.Type+") AS "+duck.Name(column.Name))
	}
	for _, name := range added {
		if _, found := tabular.Find(duck.NamesOf(columns), name); !found {
			selected = append(selected, "NULL AS "+duck.Name(name))
		}
	}
	if len(columns) == 0 {
		return shape{}, nil
	}
	return shape{"SELECT " + strings.Join(selected, ", ") + " WHERE false", c}, nil
}
