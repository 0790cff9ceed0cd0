package tabular

import (
	"fmt"
	"strings"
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
	// Vague says that the value names no day, as with a month or a week.
	Vague bool
	// Valid is false where the value could not be read.
	Valid bool
}

// Times is a column read as times.
type Times struct {
	// Values has one entry for each row of the table.
	Values []Time
	// Unreadable counts the entries that are not Valid, blank ones included.
	Unreadable int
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
	seen := evidence{role: timeRole, format: format}
	for _, row := range t.Rows {
		seen.addTime(Cell{row.Line, row.Fields[column]})
	}
	order, err := seen.orders.settle(t.Name, t.Header[column], "")
	if err != nil {
		return nil, err
	}
	for i, row := range t.Rows {
		times.Values[i] = readTime(row.Fields[column], format, order)
		if !times.Values[i].Valid {
			times.Unreadable++
		}
	}
	return times, nil
}

// readTime reads a time by a format, or with none in any spelling.
func readTime(text, format string, order fieldOrder) Time {
	if format != "" {
		return parseFormatted(text, format)
	}
	at, _ := parseTime(text, order)
	return at
}

// Kind gives Date, WallClock or Instant.
func (t Time) Kind() Kind {
	switch {
	case t.Instant:
		return Instant
	case t.DateOnly:
		return Date
	}
	return WallClock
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
		}
		digits++
		if c < '0' || c > '9' {
			separator, digits = string(c), 0
		}
		if digits == 4 {
			year = "%Y"
		}
	}
	parts := [fieldOrders][3]string{{"%d", "%m", year}, {"%m", "%d", year}, {year, "%m", "%d"}}[o]
	return parts[0] + separator + parts[1] + separator + parts[2]
}

// orders is what a column's dates say of the order of day and month.
type orders struct {
	// ruledOut has, for each order, the first date that cannot be read in it.
	ruledOut [fieldOrders]Cell
	// differs has, for two orders, the first date that they read differently.
	differs [fieldOrders][fieldOrders]Cell
}

// add takes in a date whose reading depends on the order, and returns one of its readings.
func (o *orders) add(c Cell) (some Time) {
	var readings [fieldOrders]Time
	for order := range fieldOrders {
		readings[order], _ = parseTime(c.Value, order)
		if readings[order].Valid {
			some = readings[order]
		}
	}
	if !some.Valid {
		return some // a typo says nothing of the order
	}
	for order, reading := range readings {
		if !reading.Valid {
			o.ruledOut[order].note(c)
		}
		for earlier := range order {
			if !reading.At.Equal(readings[earlier].At) {
				o.differs[earlier][order].note(c)
			}
		}
	}
	return some
}

func (o *orders) merge(other *orders) {
	for a := range fieldOrders {
		o.ruledOut[a].note(other.ruledOut[a])
		for b := range fieldOrders {
			o.differs[a][b].note(other.differs[a][b])
		}
	}
}

// settle returns the order in which all the dates can be read. Where several will do, it goes by a time_format.
func (o *orders) settle(file, column, format string) (fieldOrder, error) {
	ambiguous := func(c Cell, a, b fieldOrder) error {
		return &AmbiguousError{file, c.Line, column, c.Value, [2]string{a.format(c.Value), b.format(c.Value)}}
	}
	var possible []fieldOrder
	var last Cell
	for order, c := range o.ruledOut {
		if c.Value == "" {
			possible = append(possible, fieldOrder(order))
		} else if c.Line >= last.Line {
			last = c
		}
	}
	if len(possible) == 0 {
		return dayFirst, ambiguous(last, dayFirst, monthFirst)
	}
	stated, isStated := orderOf(format)
	if isStated && o.ruledOut[stated].Value == "" {
		return stated, nil
	}
	for _, other := range possible[1:] {
		c := o.differs[possible[0]][other]
		if c.Value != "" {
			return dayFirst, ambiguous(c, possible[0], other)
		}
	}
	return possible[0], nil
}

func orderOf(format string) (order fieldOrder, ok bool) {
	format = strings.NewReplacer("%-", "%", "%e", "%d").Replace(format)
	day, month := strings.Index(format, "%d"), strings.Index(format, "%m")
	switch {
	case day < 0 || month < 0 || strings.HasPrefix(format, "%Y"):
		return dayFirst, false
	case strings.HasPrefix(format, "%y"):
		return yearFirst, true
	case day < month:
		return dayFirst, true
	}
	return monthFirst, true
}
