package rowstore

import (
	"fmt"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/tabular"
)

// WholeMinutesSince is the start of 1973, by when no zone's offset had seconds in it.
const WholeMinutesSince = 94_694_400

// Speller turns a time column in the embedded DuckDB into few distinct texts. Those go through package tabular,
// so that all formats place a row alike.
type Speller struct {
	Base
	// Value is an expression for the column, or "" for a dataset without time.
	Value string
	// Kind is its TimeKind.
	Kind tabular.Kind
}

// Slack is an expression for how many seconds a timestamp can lose without leaving its partition.
func (s Speller) Slack() string {
	if s.Kind < tabular.WallClock {
		return "0"
	}
	const quarterHour = 15 * calendar.MinuteSeconds
	step := calendar.MinuteSeconds
	if s.Dataset.Calendar.Grain().Unit >= calendar.Hour && s.Dataset.Frame.DayStart%quarterHour == 0 {
		step = quarterHour
	}
	return fmt.Sprintf("(CASE WHEN %[1]s >= %[2]d THEN %[1]s %% %[3]d ELSE 0 END)", s.seconds(), WholeMinutesSince, step)
}

func (s Speller) seconds() string { return "TRY_CAST(floor(epoch(" + s.Value + ")) AS BIGINT)" }

// Text is an expression for a row's time as text, which does not depend on the session's zone. Timestamps lose their Slack.
func (s Speller) Text() string {
	if s.Value == "" {
		return "''"
	}
	if s.Kind < tabular.WallClock {
		return AsText(s.Value)
	}
	suffix := ""
	if s.Kind == tabular.Instant {
		suffix = "Z"
	}
	return fmt.Sprintf("coalesce(CAST(make_timestamp((%s - %s) * 1000000) AS VARCHAR) || '%s', '')", s.seconds(), s.Slack(), suffix)
}

// Times reads what Text gave. time_format is for text, not for what the column's type says is a time.
func (s Speller) Times(where string, rows []tabular.Row) ([]tabular.Time, error) {
	if s.Kind == tabular.Text {
		return s.ReadSpellings(where, s.Dataset.Store.TimeColumn, rows)
	}
	table := tabular.Table{Name: where, Header: []string{s.Dataset.Store.TimeColumn}, Rows: rows}
	times, err := table.Times(0, "")
	if err != nil {
		return nil, err
	}
	return times.Values, nil
}

// AsText is an expression for a value as text, which is empty for null.
func AsText(value string) string { return "coalesce(CAST(" + value + " AS VARCHAR), '')" }

// InMicroseconds cuts off a time's nanoseconds, which DuckDB would round, and so move a row to the next period.
func InMicroseconds(value, columnType string) string {
	switch columnType {
	case "TIMESTAMP_NS":
		return "make_timestamp(epoch_ns(" + value + ") // 1000)"
	case "TIMESTAMPTZ_NS":
		return "make_timestamptz(epoch_ns(" + value + ") // 1000)"
	}
	return value
}
