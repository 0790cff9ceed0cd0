package store

import (
	"context"
	"database/sql/driver"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/tabular"
)

// partitionColumns are the positions of the time column, which is -1 without time, and of the keys.
type partitionColumns struct {
	time int
	keys []int
}

// partitionNames lists the columns that say which partition a row is in.
func (b base) partitionNames() []string {
	if b.dataset.Calendar == nil {
		return b.keyNames()
	}
	return append(b.keyNames(), b.dataset.Store.TimeColumn)
}

// findColumns looks for the partition columns in a header, whatever their letter case and spacing.
func (b base) findColumns(where string, header []string) (partitionColumns, error) {
	found := partitionColumns{time: -1}
	for i, name := range b.partitionNames() {
		at, ok := tabular.Find(header, name)
		switch {
		case !ok:
			return found, fault.Storagef("%s has no column %s", where, name).WithFix("its columns are %s", strings.Join(header, ", "))
		case i < len(b.dataset.Keys):
			found.keys = append(found.keys, at)
		default:
			found.time = at
		}
	}
	return found, nil
}

func plausible(at tabular.Time) bool {
	year := at.At.Year()
	return at.Valid && calendar.FirstYear <= year && year <= calendar.LastYear
}

// place returns the period that a row's time falls in, and its instant. A bare
// date names a day, so where days begin at 06:00 it is not in the day before.
func (b base) place(at tabular.Time) (ordinal, instant int64) {
	cal := b.dataset.Calendar
	switch {
	case cal == nil:
		return 0, 0
	case at.Instant:
		return cal.At(at.At.Unix()), at.At.Unix()
	}
	wall := calendar.Wall(at.At.Unix())
	if at.DateOnly && cal.Grain().Unit >= calendar.Day {
		wall += calendar.Wall(b.dataset.Frame.DayStart)
	}
	return cal.AtWall(wall), cal.Zone().Instant(wall)
}

// readSpellings reads distinct values of a time column that a database holds as text.
func (b base) readSpellings(where, column string, rows []tabular.Row) ([]tabular.Time, error) {
	if b.dataset.Calendar == nil {
		return make([]tabular.Time, len(rows)), nil
	}
	table := tabular.Table{Name: where, Header: []string{column}, Rows: rows}
	times, err := table.Times(0, b.dataset.Store.TimeFormat)
	if err != nil {
		return nil, err
	}
	return times.Values, nil
}

// widerTime returns the kind of column that holds times of both kinds.
func widerTime(kind tabular.Kind, at tabular.Time) tabular.Kind { return max(kind, at.Kind()) }

// timeValue is a row's time as a column of some kind holds it.
func (b base) timeValue(at tabular.Time, kind tabular.Kind) any {
	if kind == tabular.Instant && !at.Instant {
		return b.zone().Time(b.zone().Instant(calendar.Wall(at.At.Unix())))
	}
	return at.At
}

func duckType(kind tabular.Kind) string {
	switch kind {
	case tabular.Integer:
		return "BIGINT"
	case tabular.Number:
		return "DOUBLE"
	case tabular.Boolean:
		return "BOOLEAN"
	case tabular.Date:
		return "DATE"
	case tabular.WallClock:
		return "TIMESTAMP"
	case tabular.Instant:
		return "TIMESTAMPTZ"
	}
	return "VARCHAR"
}

// isYear reports whether a time is spelt as a bare year, which queries expect to stay a number.
func isYear(spelling string) bool { return len(spelling) == len("2006") }

// spelling is a value of a time column that the database holds as text or as a number.
type spelling struct {
	text string
	at   tabular.Time
}

// loadMeanings fills a temporary table with each spelling of a time, its value,
// its period and its instant. retype is false for bare years, which stay numbers.
func (b base) loadMeanings(ctx context.Context, s *duck.Session, spellings []spelling) (table duck.Table, retype bool, err error) {
	kind, retype := tabular.Date, len(spellings) == 0
	for _, s := range spellings {
		kind, retype = widerTime(kind, s.at), retype || !isYear(s.text)
	}
	table = s.TemporaryTable()
	columns := []duck.Column{{Name: "spelling", Type: "VARCHAR"}, {Name: "value", Type: duckType(kind)}, {Name: ordinalColumn, Type: "BIGINT"}, {Name: instantColumn, Type: "BIGINT"}}
	err = s.Load(ctx, table, columns, func(add func([]driver.Value) error) error {
		for _, s := range spellings {
			ordinal, instant := b.place(s.at)
			if err := add([]driver.Value{s.text, b.timeValue(s.at, kind), ordinal, instant}); err != nil {
				return err
			}
		}
		return nil
	})
	return table, retype, err
}
