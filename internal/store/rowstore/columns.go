// Package rowstore is what the stores share whose partitions are groups of rows.
package rowstore

import (
	"context"
	"database/sql/driver"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// Base is a store whose partitions are groups of rows.
type Base struct{ store.Base }

// AbsenceFix is a Kind.AbsenceFix.
const AbsenceFix = "the job must write rows of that partition; if it may have none, set empty: ok"

// CheckTimeColumn is a Kind.Check: a dataset has a time_column if and only if it is partitioned by time.
func CheckTimeColumn(d *store.Dataset, stated func(string) bool) *store.Problem {
	key := d.Store.Kind.Key
	switch {
	case !stated("time_column") && d.Calendar != nil:
		return &store.Problem{
			Message: "the dataset is partitioned by time, so its " + key + " needs a time_column",
			Fix:     "add time_column: NAME, the column that says when each row is",
		}
	case stated("time_column") && d.Calendar == nil:
		return &store.Problem{
			Setting: "time_column",
			Message: "time_column has no meaning without a grain",
			Fix:     "add a grain, such as grain: day, or remove time_column",
		}
	}
	return nil
}

// PartitionColumns are the positions of the time column, which is -1 without time, and of the keys.
type PartitionColumns struct {
	Time int
	Keys []int
}

// PartitionNames lists the columns that say which partition a row is in.
func (b Base) PartitionNames() []string {
	if b.Dataset.Calendar == nil {
		return b.KeyNames()
	}
	return append(b.KeyNames(), b.Dataset.Store.TimeColumn)
}

// FindColumns looks for the partition columns in a header, whatever their letter case and spacing.
func (b Base) FindColumns(where string, header []string) (PartitionColumns, error) {
	found := PartitionColumns{Time: -1}
	for i, name := range b.PartitionNames() {
		at, ok := tabular.Find(header, name)
		switch {
		case !ok:
			return found, fault.Storagef("%s has no column %s", where, name).WithFix("its columns are %s", strings.Join(header, ", "))
		case i < len(b.Dataset.Keys):
			found.Keys = append(found.Keys, at)
		default:
			found.Time = at
		}
	}
	return found, nil
}

// Plausible reports whether a time was read, and lies in the years that users may write.
func Plausible(at tabular.Time) bool {
	year := at.At.Year()
	return at.Valid && calendar.FirstYear <= year && year <= calendar.LastYear
}

// Place returns the period that a row's time falls in, and its instant.
func (b Base) Place(at tabular.Time) (ordinal, instant int64) {
	switch {
	case b.Dataset.Calendar == nil:
		return 0, 0
	case at.Instant:
		return b.Ordinal(at), at.At.Unix()
	}
	return b.Ordinal(at), b.Dataset.Zone.Instant(b.wall(at))
}

// Ordinal is the period alone, for a dataset that has time.
func (b Base) Ordinal(at tabular.Time) int64 {
	if at.Instant {
		return b.Dataset.Calendar.At(at.At.Unix())
	}
	return b.Dataset.Calendar.AtWall(b.wall(at))
}

func (b Base) wall(at tabular.Time) calendar.Wall {
	if at.DateOnly {
		return calendar.Wall(at.At.Unix() + b.dateShift())
	}
	return calendar.Wall(at.At.Unix())
}

// dateShift is how far into its day a bare date lies. It names that day, so where days begin at 06:00 it is not in
// the day before.
func (b Base) dateShift() int64 {
	if b.Dataset.Calendar == nil || b.Dataset.Calendar.Grain().Unit < calendar.Day {
		return 0
	}
	return b.Dataset.Frame.DayStart
}

// ReadSpellings reads distinct values of a time column that a database holds as text.
func (b Base) ReadSpellings(where, column string, rows []tabular.Row) ([]tabular.Time, error) {
	if b.Dataset.Calendar == nil {
		return make([]tabular.Time, len(rows)), nil
	}
	table := tabular.Table{Name: where, Header: []string{column}, Rows: rows}
	times, err := table.Times(0, b.TimeFormat())
	if err != nil {
		return nil, err
	}
	return times.Values, nil
}

// TimeValue is a row's time as a column of some kind holds it.
func (b Base) TimeValue(at tabular.Time, kind tabular.Kind) any {
	if kind == tabular.Instant && !at.Instant {
		second := b.Dataset.Zone.Time(b.Dataset.Zone.Instant(calendar.Wall(at.At.Unix())))
		return second.Add(time.Duration(at.At.Nanosecond()))
	}
	return at.At
}

// DuckType is DuckDB's type for a kind of column.
func DuckType(kind tabular.Kind) string {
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

// Spelling is a value of a time column that the database holds as text or as a number.
type Spelling struct {
	Text string
	At   tabular.Time
}

// LoadMeanings fills a temporary table with each spelling of a time, its value,
// its period and its instant. retype is false for bare years, which stay numbers.
func (b Base) LoadMeanings(ctx context.Context, s *duck.Session, spellings []Spelling) (table duck.Table, retype bool, err error) {
	kind := KindOfSpellings(spellings)
	retype = kind != tabular.Integer
	kind = max(kind, tabular.Date)
	table = s.TemporaryTable()
	columns := []duck.Column{{Name: "spelling", Type: "VARCHAR"}, {Name: "value", Type: DuckType(kind)}, {Name: OrdinalColumn, Type: "BIGINT"}, {Name: InstantColumn, Type: "BIGINT"}}
	err = s.Load(ctx, table, columns, func(add func([]driver.Value) error) error {
		for _, s := range spellings {
			ordinal, instant := b.Place(s.At)
			if err := add([]driver.Value{s.Text, b.TimeValue(s.At, kind), ordinal, instant}); err != nil {
				return err
			}
		}
		return nil
	})
	return table, retype, err
}

// The columns that the copy of a file has beside its own.
const (
	OrdinalColumn = "partita_ordinal"
	InstantColumn = "partita_instant"
)

// CannotSplit is the failure of a batch whose result lacks the time column.
func CannotSplit(column string) error {
	return fault.New(fault.Unmet, "the result has no column %s, by which to split it among the partitions of a batch", column).
		WithFix("select that column, or remove batch")
}
