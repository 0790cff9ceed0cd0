package pathstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
)

// This file is about the columns that a partition's path holds: its keys, and its folders named NAME=VALUE.

var folderTypes = [...]string{layout.TextColumn: "VARCHAR", layout.IntegerColumn: "BIGINT", layout.DateColumn: "DATE"}

// addFolderColumns adds them to some files' own. A key is always the path's text. For the others, a file's own value wins.
func (v *view) addFolderColumns(ctx context.Context, part *reader.Part) error {
	part.Columns = slices.Clone(part.Columns)
	for _, c := range v.Template.Columns() {
		column := duck.Column{Name: c.Name, Type: folderTypes[c.Kind]}
		text := v.valueByFile(c, part.Files)
		value := text + "::" + column.Type
		at, inFiles := part.Find(c.Name)
		switch {
		case !inFiles:
			part.Columns, part.Values = append(part.Columns, column), append(part.Values, value)
		case c.IsKey || part.Values[at] == "NULL":
			if err := v.warnOfHiding(ctx, *part, at, text); err != nil {
				return err
			}
			part.Columns[at], part.Values[at] = column, value
		default:
			part.Values[at] = fmt.Sprintf("coalesce(%s, TRY_CAST(%s AS %s))", part.Values[at], text, part.Columns[at].Type)
		}
	}
	return nil
}

// valueByFile is an expression for a column's text in each of some files.
func (v *view) valueByFile(c layout.Column, files []int) string {
	values := make([]string, len(files))
	for i, file := range files {
		values[i] = v.Template.Value(c, v.places[file].Keys, v.places[file].Ordinal, v.places[file].Piece)
	}
	return pick(values, reader.FileIndex)
}

// pick is an expression for the text at some position, counted from 0.
func pick(values []string, position string) string {
	if !slices.ContainsFunc(values, func(value string) bool { return value != values[0] }) {
		return duck.Text(values[0])
	}
	return fmt.Sprintf("([%s][%s::BIGINT + 1])", duck.List(values, duck.Text), position)
}

// warnOfHiding tells of a column whose values are not those of the key that hides it. A query's result was looked at
// when it was written.
func (v *view) warnOfHiding(ctx context.Context, part reader.Part, at int, key string) error {
	name := part.Columns[at].Name
	if v.Dataset.HasQuery || !v.review.Reads(name) || part.Values[at] == "NULL" {
		return nil
	}
	own, folder, err := disagreement(ctx, v.session, part.From, part.Values[at], key, part.Columns[at].Type)
	if own != folder {
		v.review.Warn("hidden "+name, "%s has a column %s, which the key of that name hides: a query sees %q where the file has %q; "+
			"rename the key to read both", part.Name, name, folder, own)
	}
	return err
}

// disagreement returns a value that differs from a folder's, and that. Both are "" if there is none.
func disagreement(ctx context.Context, s *duck.Session, from, value, folder, as string) (own, other string, err error) {
	query := fmt.Sprintf("SELECT CAST(%[1]s AS VARCHAR), %[2]s FROM %[3]s WHERE %[4]s LIMIT 1", value, folder, from, differs(value, folder, as))
	err = s.QueryRowContext(ctx, query).Scan(&own, &other)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return own, other, err
}

// Disagreement implements store.Stager.
func (p *Base) Disagreement(t store.Target, column, position string) (condition, value string) {
	for _, c := range p.Template.Columns() {
		if !strings.EqualFold(c.Name, column) {
			continue
		}
		var values []string
		for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
			values = append(values, p.Template.Value(c, t.Keys, ordinal, ""))
		}
		value = pick(values, position)
		return differs(duck.Name(column), value, folderTypes[c.Kind]), value
	}
	return "", ""
}

// differs is the condition of a value that is not a folder's, either as text or as some type.
func differs(value, folder, as string) string {
	return fmt.Sprintf("CAST(%[1]s AS VARCHAR) != %[2]s AND coalesce(TRY_CAST(%[1]s AS %[3]s) != TRY_CAST(%[2]s AS %[3]s), true)",
		value, folder, as)
}
