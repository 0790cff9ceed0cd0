package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// spellings returns the readable values of a time column that is not typed.
func (o *openTable) spellings(ctx context.Context) ([]rowstore.Spelling, error) {
	if o.Time < 0 || o.typedTime() {
		return nil, nil
	}
	spellings, _, err := o.SpellingsIn(ctx, o.conn, o.Dataset.Store.Location, o.columnText(o.Time), o.quoted)
	return spellings, err
}

// condition selects the rows of some partitions, cut to clip unless that is nil.
func (o *openTable) condition(sel []store.Slice, clip span.Set, spellings []rowstore.Spelling) string {
	matcher := rowstore.Matcher{Literal: o.db.literal, BareTuples: o.isWarehouse()}
	for _, position := range o.Keys {
		matcher.Keys = append(matcher.Keys, o.columnText(position))
	}
	switch {
	case o.Time < 0:
		matcher.InPeriods = func(span.Set) string { return "1 = 1" }
	case o.typedTime():
		matcher.InPeriods = func(periods span.Set) string { return o.inTypedTime(periods, clip) }
	default:
		matcher.InPeriods = o.inSpeltTime(spellings, clip)
	}
	return matcher.Condition(sel)
}

// inSpeltTime returns a function that lists the spellings of some periods' times.
func (o *openTable) inSpeltTime(spellings []rowstore.Spelling, clip span.Set) func(span.Set) string {
	byPeriod := map[int64][]string{}
	for _, s := range spellings {
		ordinal, instant := o.Place(s.At)
		if clip == nil || clip.Contains(instant) {
			byPeriod[ordinal] = append(byPeriod[ordinal], s.Text)
		}
	}
	ordinals := slices.Sorted(maps.Keys(byPeriod))
	return func(periods span.Set) string {
		var wanted []string
		for _, r := range periods {
			first, _ := slices.BinarySearch(ordinals, r.Lo)
			end, _ := slices.BinarySearch(ordinals, r.Hi)
			for _, ordinal := range ordinals[first:end] {
				wanted = append(wanted, byPeriod[ordinal]...)
			}
		}
		if len(wanted) == 0 {
			return "1 = 0"
		}
		if c := o.columns[o.Time]; o.isWarehouse() && c.duckType == "BIGINT" { // which prunes only as a number
			return fmt.Sprintf("%s IN (%s)", o.quote(c.name), strings.Join(wanted, ", "))
		}
		return fmt.Sprintf("%s IN (%s)", o.columnText(o.Time), duck.List(wanted, o.text))
	}
}

func (o *openTable) inTypedTime(periods, clip span.Set) string {
	var terms []string
	for _, r := range periods {
		terms = append(terms, o.between(r))
	}
	if clip == nil {
		return rowstore.AnyOf(terms)
	}
	from := func(instant int64) string {
		return o.firstValue(instant, func(at tabular.Time) bool {
			_, own := o.Place(at)
			return own >= instant
		})
	}
	var cuts []string
	for _, r := range clip.Intersect(o.Dataset.Calendar.Instants(periods.Bounds()).Set()) {
		cuts = append(cuts, fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", o.quote(o.columns[o.Time].name), from(r.Lo), from(r.Hi)))
	}
	return rowstore.AnyOf(terms) + " AND " + rowstore.AnyOf(cuts)
}

// rowsOf spells the rows of some partitions as `TABLE WHERE …`.
func (o *openTable) rowsOf(ctx context.Context, s store.Slice) (string, error) {
	spellings, err := o.spellings(ctx)
	return o.quoted + " WHERE " + o.condition([]store.Slice{s}, nil, spellings), err
}

// selectRows is a SELECT of a selection for the table's own database.
func (o *openTable) selectRows(
	ctx context.Context, sel store.Selection, spellings []rowstore.Spelling,
) (string, error) {
	if o.Time >= 0 {
		columns := make([]duck.Column, len(o.columns))
		for i, c := range o.columns {
			columns[i] = duck.Column{Name: c.name, Type: c.duckType}
		}
		o.WarnOfOtherTimes(columns, sel)
	}
	where := " WHERE " + o.condition(sel.Slices, sel.Clip, spellings)
	if err := o.refuseUnfilled(ctx, o.quoted+where, sel); err != nil {
		return "", err
	}
	all := "*"
	if o.notesUnfilled {
		all = duck.List(columnNames(o.columns), o.quote)
	}
	name, err := o.quoted, error(nil)
	if !o.isAttached {
		name, err = o.db.qualify(ctx, o.conn, o.name)
	}
	return "SELECT " + cmp.Or(o.selected, all) + " FROM " + name + where, err
}

func periodsOf(sel []store.Slice) span.Set {
	var periods span.Builder
	for _, s := range sel {
		periods.Add(s.Periods.Lo, s.Periods.Hi)
	}
	return periods.Set()
}
