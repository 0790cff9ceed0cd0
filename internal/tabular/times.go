package tabular

import (
	"fmt"
	"time"
)

// Time is a date or time as a file spells it: an instant if it names its
// offset, and otherwise a reading of some wall clock.
type Time struct {
	// At is the instant, or the wall-clock reading written as if in UTC.
	At time.Time
	// Instant says that the value carries an offset, or counts from the epoch.
	Instant bool
	// DateOnly says that the value has no time of day.
	DateOnly bool
	// Numeric says that the value is a bare number, such as 20240305 or
	// 1709596800. Code that guesses which column holds times should doubt those.
	Numeric bool
	// Valid is false where the value could not be read.
	Valid bool
}

// Times is a column read as times.
type Times struct {
	// Values has one entry for each row of the table.
	Values []Time
	// Unreadable counts the entries that are not Valid, blank ones included.
	Unreadable int
	// FirstLine and FirstValue tell of the first of those.
	FirstLine  int
	FirstValue string
}

// AmbiguousError says that a column's dates can be read in more than one way.
type AmbiguousError struct {
	File   string
	Line   int
	Column string
	Value  string
	// Formats are the time_format values for the possible readings.
	Formats [2]string
}

func (e *AmbiguousError) Error() string {
	where := e.File
	if e.Line > 0 {
		where = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return fmt.Sprintf("%s: cannot tell the day from the month in %q (column %s); set time_format: %q or %q",
		where, e.Value, e.Column, e.Formats[0], e.Formats[1])
}

// Times reads a column as times. With a format (as strftime writes them),
// values must follow it. With none, any unambiguous spelling will do, and the
// order of day and month is settled for the column as a whole: if no value
// settles it and it matters, the error is an *AmbiguousError.
func (t *Table) Times(column int, format string) (*Times, error) {
	if err := CheckFormat(format); err != nil {
		return nil, err
	}
	times := &Times{Values: make([]Time, len(t.Rows))}
	if format != "" {
		for i, row := range t.Rows {
			times.Values[i] = parseFormatted(row.Fields[column], format)
		}
	} else if err := t.guessTimes(column, times.Values); err != nil {
		return nil, err
	}
	for i, v := range times.Values {
		if v.Valid {
			continue
		}
		if times.Unreadable++; times.Unreadable == 1 {
			times.FirstLine, times.FirstValue = t.Rows[i].Line, t.Rows[i].Fields[column]
		}
	}
	return times, nil
}

// fieldOrder is a way to read a date that is three small numbers.
type fieldOrder int

const (
	dayFirst fieldOrder = iota
	monthFirst
	yearFirst // only for the likes of 24-03-05
	fieldOrders
)

func (o fieldOrder) format(sample string) string {
	separator, year := "/", "%y"
	digits := 0
	for _, c := range sample {
		if c == ' ' {
			break
		} else if c < '0' || c > '9' {
			separator, digits = string(c), 0
		} else if digits++; digits == 4 {
			year = "%Y"
		}
	}
	parts := [fieldOrders][3]string{{"%d", "%m", year}, {"%m", "%d", year}, {year, "%m", "%d"}}[o]
	return parts[0] + separator + parts[1] + separator + parts[2]
}

func (t *Table) guessTimes(column int, values []Time) error {
	type undecided struct {
		row      int
		readings [fieldOrders]Time
	}
	var open []undecided
	var ruledOut [fieldOrders]bool
	ambiguous := func(row int, a, b fieldOrder) error {
		value := t.Rows[row].Fields[column]
		return &AmbiguousError{t.Name, t.Rows[row].Line, t.Header[column], value, [2]string{a.format(value), b.format(value)}}
	}
	for i, row := range t.Rows {
		var ordered bool
		if values[i], ordered = parseTime(row.Fields[column], dayFirst); !ordered {
			continue
		}
		u := undecided{row: i}
		for o := range fieldOrders {
			u.readings[o], _ = parseTime(row.Fields[column], o)
		}
		if u.readings == [fieldOrders]Time{} {
			continue // a typo says nothing of the order
		}
		for o, reading := range u.readings {
			ruledOut[o] = ruledOut[o] || !reading.Valid
		}
		if ruledOut == [fieldOrders]bool{true, true, true} {
			return ambiguous(i, dayFirst, monthFirst)
		}
		open = append(open, u)
	}
	for _, u := range open {
		chosen := fieldOrders
		for o := range fieldOrders {
			switch {
			case ruledOut[o]:
			case chosen == fieldOrders:
				chosen = o
			case !u.readings[o].At.Equal(u.readings[chosen].At):
				return ambiguous(u.row, chosen, o)
			}
		}
		values[u.row] = u.readings[chosen]
	}
	return nil
}
