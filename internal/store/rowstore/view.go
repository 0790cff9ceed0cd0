package rowstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// TimeKind returns Date, WallClock or Instant for DuckDB's types of time, and otherwise Text.
func TimeKind(duckType string) tabular.Kind {
	switch {
	case strings.HasSuffix(duckType, "]"):
	case duckType == "DATE":
		return tabular.Date
	case strings.HasPrefix(duckType, "TIMESTAMPTZ") || duckType == "TIMESTAMP WITH TIME ZONE":
		return tabular.Instant
	case strings.HasPrefix(duckType, "TIMESTAMP"):
		return tabular.WallClock
	}
	return tabular.Text
}

// Comparable spells the time column, for DuckDB or PostgreSQL, so that it compares rightly with a query's time macros.
// Times with no offset become instants where the query runs in another zone. A date stays one, since it names its day in
// any zone, unless days start late and the query sets it against a macro, which would then put it in the day before.
func (b Base) Comparable(column string, kind tabular.Kind, sel store.Selection) string {
	return b.ComparableBy(StandardClock{}, column, kind, sel)
}

// Clock spells arithmetic on times for one database.
type Clock interface {
	// Shifted is the reading that lies some seconds into a date.
	Shifted(date string, seconds int64) string
	// InZone is a reading in one zone, as a query in another is to see it.
	InZone(reading, own, other string) string
}

// StandardClock is that of DuckDB and PostgreSQL.
type StandardClock struct{}

// Shifted implements Clock.
func (StandardClock) Shifted(date string, seconds int64) string {
	return fmt.Sprintf("(%s + INTERVAL '%d seconds')", date, seconds)
}

// InZone implements Clock.
func (StandardClock) InZone(reading, own, _ string) string {
	return fmt.Sprintf("timezone(%s, CAST(%s AS TIMESTAMP))", duck.Text(own), reading)
}

// ComparableBy is Comparable for any database.
func (b Base) ComparableBy(clock Clock, column string, kind tabular.Kind, sel store.Selection) string {
	if kind == tabular.Date && b.dateShift() != 0 && sel.Words.ComparesTimes {
		column = clock.Shifted(column, b.dateShift())
		kind = tabular.WallClock
	}
	if kind == tabular.WallClock && sel.Zone != nil && sel.Zone.Name() != b.Dataset.Zone.Name() {
		return clock.InZone(column, b.Dataset.Zone.Name(), sel.Zone.Name())
	}
	return column
}

// WarnOfOtherTimes tells a query in another zone of the timestamps that it names, and that Comparable leaves as they are.
// Nothing says that they are on the dataset's clock, and a query may already convert them by itself.
func (b Base) WarnOfOtherTimes(columns []duck.Column, sel store.Selection) {
	own := b.Dataset.Zone.Name()
	if sel.Zone == nil || sel.Zone.Name() == own || sel.Words.Has("timezone") {
		return
	}
	for _, c := range columns {
		isTimeColumn := tabular.Fold(c.Name) == tabular.Fold(b.Dataset.Store.TimeColumn)
		if !isTimeColumn && TimeKind(c.Type) == tabular.WallClock && sel.Words.Has(c.Name) {
			b.Warn("zone of "+c.Name, "the column %s has no offset, so a job in %s takes it for its own time, unlike the time column; "+
				"if it is in %s, write timezone(%s, %[1]s)", c.Name, sel.Zone.Name(), own, duck.Text(own))
		}
	}
}

// TimeWithin is a condition, in the embedded DuckDB, that a row's time is among some instants, as Place has it.
func (b Base) TimeWithin(time duck.Column, instants span.Set) string {
	value := duck.Name(time.Name)
	switch TimeKind(time.Type) {
	case tabular.Date:
		value = StandardClock{}.Shifted(value, b.dateShift())
	case tabular.WallClock:
	default:
		return Within("epoch(CAST("+value+" AS TIMESTAMPTZ))", instants)
	}
	// The bounds go to the clock, since DuckDB would take a reading that comes twice for the later one.
	readings := instants.Map(func(instant int64) int64 {
		if instant <= span.Min || instant >= span.Max {
			return instant
		}
		return int64(b.Dataset.Zone.Reached(instant-1)) + 1
	})
	return Within("epoch("+value+")", readings)
}

// WithComparableTime applies Comparable to a SELECT in the embedded DuckDB.
func (b Base) WithComparableTime(rows string, time duck.Column, sel store.Selection) string {
	name := duck.Name(time.Name)
	value := b.Comparable(name, TimeKind(time.Type), sel)
	if value == name {
		return rows
	}
	return fmt.Sprintf("SELECT * REPLACE (%s AS %s) FROM (%s)", value, name, rows)
}

// SpellingsIn returns the readable values of an expression that gives times as text, and the first of the others.
func (b Base) SpellingsIn(
	ctx context.Context, conn *sql.Conn, where, text, from string,
) (readable []Spelling, unreadable string, err error) {
	var rows []tabular.Row
	var value sql.NullString
	err = duck.EachRow(ctx, conn, fmt.Sprintf("SELECT DISTINCT %s FROM %s", text, from), []any{&value}, func() error {
		rows = append(rows, tabular.Row{Fields: []string{value.String}})
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	times, err := b.ReadSpellings(where, b.Dataset.Store.TimeColumn, rows)
	for i, at := range times {
		if Plausible(at) {
			readable = append(readable, Spelling{rows[i].Fields[0], at})
		} else if unreadable == "" {
			unreadable = rows[i].Fields[0]
		}
	}
	return readable, unreadable, err
}

// WithTypedTime gives rows in the embedded DuckDB a true time in place of its spelling. It returns the column as it then is.
func (b Base) WithTypedTime(
	ctx context.Context, s *duck.Session, rows string, time duck.Column, spellings []Spelling,
) (string, duck.Column, error) {
	meanings, retype, err := b.LoadMeanings(ctx, s, spellings)
	if err != nil || !retype {
		return rows, time, err
	}
	time.Type = DuckType(KindOfSpellings(spellings))
	return fmt.Sprintf("SELECT partita_row.* REPLACE (meaning.value AS %s) FROM (%s) partita_row "+
		"LEFT JOIN %s meaning ON meaning.spelling = partita_row.%[1]s::VARCHAR", duck.Name(time.Name), rows, meanings), time, nil
}

// KindOfSpellings returns the kind of column that holds some times, or Integer if they are bare years.
func KindOfSpellings(spellings []Spelling) tabular.Kind {
	kind, onlyYears := tabular.Date, len(spellings) > 0
	for _, s := range spellings {
		kind = max(kind, s.At.Kind())
		onlyYears = onlyYears && len(s.Text) == len("2006")
	}
	if onlyYears {
		return tabular.Integer
	}
	return kind
}
