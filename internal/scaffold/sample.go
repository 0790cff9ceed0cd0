package scaffold

import (
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/tabular"
)

// sample is the first rows of a table, as text.
type sample struct {
	*tabular.Table
	columns []duck.Column
	// partitionedBy names the columns by which a Delta or Iceberg table is itself partitioned.
	partitionedBy []string
}

// holdsTimes reports whether most of a column reads as times. Bare numbers count only under a name that speaks of time.
func (s sample) holdsTimes(column int, times *tabular.Times) bool {
	plausible := 0
	for _, t := range times.Values {
		if t.Numeric && !isTimely(s.Header[column]) {
			return false
		}
		if t.Valid && calendar.FirstYear <= t.At.Year() && t.At.Year() <= calendar.LastYear {
			plausible++
		}
	}
	return 2*plausible > len(s.Rows)
}

// hasUnique reports whether a column that has one of some words in its name tells all the rows apart.
func (s sample) hasUnique(words ...string) bool {
	for column, name := range s.Header {
		if !hasWord(name, words...) {
			continue
		}
		values := map[string]bool{}
		for _, row := range s.Rows {
			values[row.Fields[column]] = true
		}
		if len(s.Rows) > 1 && 10*len(values) > 9*len(s.Rows) { // a few people share a name
			return true
		}
	}
	return false
}

// namesThings reports whether each row has a name of its own.
func (s sample) namesThings() bool {
	return s.hasUnique("name", "email", "title", "phone", "address", "sku", "username")
}

// keysBeside returns the columns that are to be keys, given the time column.
func (s sample) keysBeside(timeColumn int, times *tabular.Times) (keys []string) {
	for _, c := range s.columns {
		if slices.Contains(s.partitionedBy, c.Name) && canBeKey(c) && c.Name != s.Header[timeColumn] && !isTimely(c.Name) {
			keys = append(keys, tabular.Fold(c.Name))
		}
	}
	if keys == nil {
		return s.panelKey(timeColumn, times)
	}
	return keys
}

func canBeKey(c duck.Column) bool {
	name := tabular.Fold(c.Name)
	return c.Type == "VARCHAR" && name != "" && !notInNames().MatchString(strings.ReplaceAll(name, "_", ""))
}

// panelKey looks for a column of a few names, each with one row at nearly every time.
func (s sample) panelKey(timeColumn int, times *tabular.Times) []string {
	distinct := map[int64]bool{}
	for _, t := range times.Values {
		distinct[t.At.Unix()] = true
	}
	for column, c := range s.columns {
		if column != timeColumn && canBeKey(c) && len(distinct) > 1 && s.isPanel(column, times, len(distinct)) {
			return []string{tabular.Fold(c.Name)}
		}
	}
	return nil
}

func (s sample) isPanel(column int, times *tabular.Times, distinctTimes int) bool {
	type cell struct {
		at    int64
		value string
	}
	values, cells := map[string]bool{}, map[cell]bool{}
	for i, row := range s.Rows {
		here := cell{times.Values[i].At.Unix(), row.Fields[column]}
		if here.value == "" || cells[here] || len(values) > mostListed {
			return false
		}
		values[here.value], cells[here] = true, true
	}
	return len(values) > 1 && 4*len(cells) >= 3*len(values)*distinctTimes
}

// unitOf returns the unit in which times are given. Those that fall within hours are events, which are best looked at by the day.
func (s sample) unitOf(column int, times *tabular.Times) calendar.Unit {
	unit := calendar.Year
	for i, t := range times.Values {
		at := t.At.UTC()
		switch {
		case !t.Valid || len(s.Rows[i].Fields[column]) == len("2024"):
		case !at.Truncate(time.Hour).Equal(at):
			return calendar.Day
		case at.Hour() != 0:
			unit = calendar.Hour
		case !t.Vague || at.Day() != 1:
			unit = min(unit, calendar.Day)
		case at.Month() != time.January:
			unit = min(unit, calendar.Month)
		}
	}
	return unit
}
