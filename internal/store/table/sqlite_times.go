package table

import (
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// timeCollation orders ISO times by their instants, so that a view's time column keeps its text and yet compares
// rightly. A time with no offset is on the query's clock, as its macros are.
const timeCollation = "partita_time"

func addTimeCollation(conn *sql.Conn, zone *calendar.Zone) error {
	return conn.Raw(func(raw any) error {
		return raw.(*sqlite3.SQLiteConn).RegisterCollation(timeCollation, func(a, b string) int {
			first, isTime := readISO(a, zone)
			second, isOtherTime := readISO(b, zone)
			if isTime && isOtherTime {
				return first.Compare(second)
			}
			return strings.Compare(a, b)
		})
	})
}

// lacksCollation is true of SQLite through ADBC, to which none can be added.
func (t *tableStore) lacksCollation() bool {
	_, lacks := t.db.(*sqliteADBC)
	return lacks
}

func allISO(spellings []rowstore.Spelling, sel store.Selection) bool {
	return !slices.ContainsFunc(spellings, func(s rowstore.Spelling) bool {
		_, isISO := readISO(s.Text, sel.Zone)
		return !isISO
	})
}

// readISO reads the spellings that SQLite's own functions write, with or without a T and an offset.
func readISO(text string, zone *calendar.Zone) (time.Time, bool) {
	const date = len(time.DateOnly)
	if len(text) == date {
		text += "T00:00:00"
	}
	if len(text) < len(time.DateTime) || text[date] != ' ' && text[date] != 'T' {
		return time.Time{}, false
	}
	hasOffset := strings.ContainsAny(text[date:], "Z+-")
	text = text[:date] + "T" + text[date+1:]
	if !hasOffset {
		text += "Z"
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	if err != nil || hasOffset {
		return at, err == nil
	}
	return time.Unix(zone.Instant(calendar.Wall(at.Unix())), int64(at.Nanosecond())), true
}

// misleadsSQLite reports whether timeCollation would take a spelling for another time than it is, or for none.
func (o *openTable) misleadsSQLite(s rowstore.Spelling, sel store.Selection) bool {
	taken, isTime := readISO(s.Text, sel.Zone)
	meant, _ := readISO(o.sqliteTime(s.At, sel.Zone), sel.Zone)
	return !isTime || !taken.Equal(meant)
}

// sqliteTime spells a row's time on a query's clock. As in rowstore's Comparable, a date names its day in any zone.
func (o *openTable) sqliteTime(at tabular.Time, zone *calendar.Zone) string {
	instant := o.instantOf(at)
	if at.DateOnly && instant.Hour() == 0 && instant.Minute() == 0 {
		return at.At.Format(time.DateOnly)
	}
	layout := "2006-01-02 15:04:05.999999999"
	if zone.Instant(zone.Wall(instant.Unix())) != instant.Unix() { // the clock shows this time twice
		layout += "-07:00"
	}
	return instant.In(zone.Location()).Format(layout)
}

// instantOf returns a row's time in the dataset's zone.
func (o *openTable) instantOf(at tabular.Time) time.Time {
	_, instant := o.Place(at)
	return o.Dataset.Zone.Time(instant).Add(time.Duration(at.At.Nanosecond()))
}
