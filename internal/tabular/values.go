package tabular

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Kind is the type that all the values of a column share.
type Kind int

// The kinds of column. Values gives the Go type named beside each.
const (
	Empty     Kind = iota // no value at all
	Text                  // string
	Integer               // int64
	Number                // float64
	Boolean               // bool
	Date                  // time.Time
	WallClock             // time.Time, the reading written as if in UTC
	Instant               // time.Time
)

// Values reads a column as the narrowest kind that fits all of it, with nil for
// blanks. Numbers may have a decimal comma and grouped thousands. Digits with a
// leading zero are a code, and stay text. So does a column that could be read in
// two ways, and doubt then says why.
func (t *Table) Values(column int) (kind Kind, values []any, doubt error) {
	values = make([]any, len(t.Rows))
	nothing := func(string) (any, bool) { return nil, false }
	asText := func(s string) (any, bool) { return s, true }
	if t.fill(column, values, nothing, isBlank) {
		return Empty, values, nil
	}
	if t.fill(column, values, nothing, isPlaceholder) { // NA may be Namibia
		t.fill(column, values, asText, isBlank)
		return Text, values, nil
	}
	if kind, doubt = t.numbers(column, values); kind != Text {
		return kind, values, nil
	}
	if t.fill(column, values, parseBoolean, isPlaceholder) {
		return Boolean, values, nil
	}
	if kind = t.dates(column, values); kind != Text {
		return kind, values, nil
	}
	t.fill(column, values, asText, isBlank)
	return Text, values, doubt
}

// fill parses a column into values, and says whether all of it could be.
func (t *Table) fill(column int, values []any, parse func(string) (any, bool), isNull func(string) bool) bool {
	for i, row := range t.Rows {
		if field := row.Fields[column]; isNull(field) {
			values[i] = nil
		} else if v, ok := parse(field); ok {
			values[i] = v
		} else {
			return false
		}
	}
	return true
}

func isBlank(s string) bool { return s == "" }

// isPlaceholder knows what people and programs write for "no value".
func isPlaceholder(s string) bool {
	switch s {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "-", `\N`:
		return true
	}
	return false
}

func parseBoolean(s string) (any, bool) {
	yes := strings.EqualFold(s, "true")
	return yes, yes || strings.EqualFold(s, "false")
}

func (t *Table) dates(column int, values []any) Kind {
	for _, row := range t.Rows {
		if field := row.Fields[column]; !isPlaceholder(field) {
			// Most text is turned away here, as are versions such as 1.2.10.
			if at, ordered := parseTime(field, dayFirst); (!at.Valid && !ordered) || at.Numeric || len(field) < len(time.DateOnly)-2 {
				return Text
			}
		}
	}
	times := make([]Time, len(t.Rows))
	if t.guessTimes(column, times) != nil {
		return Text
	}
	kind := Empty
	for i, at := range times {
		if values[i] = nil; isPlaceholder(t.Rows[i].Fields[column]) {
			continue
		}
		if !at.Valid || (kind != Empty && at.Instant != (kind == Instant)) {
			return Text
		}
		values[i], kind = at.At, max(kind, at.Kind())
	}
	return kind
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

// numbers reads a column as Integer or Number if it can, and otherwise gives Text.
func (t *Table) numbers(column int, values []any) (Kind, error) {
	point, comma, differs := t.notations(column)
	if !point && !comma {
		return Text, nil
	}
	if point && comma && differs != nil {
		value := differs.Fields[column]
		point, comma = t.usualNotation(value)
		if point == comma {
			return Text, fmt.Errorf("%s:%d: %q in column %s may have a decimal or a thousands separator, so the column is read as text; save the numbers without thousands separators, with a decimal point",
				t.Name, differs.Line, value, t.Header[column])
		}
	}
	decimal := byte(',')
	if point {
		decimal = '.'
	}
	whole, fits := true, true
	t.fill(column, values, func(s string) (any, bool) {
		plain, _ := plainNumber(s, decimal)
		whole = whole && !strings.ContainsAny(plain, ".eE")
		return plain, true
	}, isPlaceholder)
	for i, v := range values {
		var err error
		if plain, ok := v.(string); ok && whole {
			values[i], err = strconv.ParseInt(plain, 10, 64)
		} else if ok {
			values[i], err = strconv.ParseFloat(plain, 64)
		}
		fits = fits && err == nil
	}
	switch {
	case !fits: // long identifiers would lose digits
		return Text, nil
	case whole:
		return Integer, nil
	}
	return Number, nil
}

// notations says whether a whole column reads as numbers with a decimal point,
// and with a decimal comma, and gives the first row where the two disagree.
func (t *Table) notations(column int) (point, comma bool, differs *Row) {
	point, comma = true, true
	for i := 0; i < len(t.Rows) && (point || comma); i++ {
		field := t.Rows[i].Fields[column]
		if isPlaceholder(field) {
			continue
		}
		a, okPoint := plainNumber(field, '.')
		b, okComma := plainNumber(field, ',')
		point, comma = point && okPoint, comma && okComma
		if a != b && differs == nil {
			differs = &t.Rows[i]
		}
	}
	return point, comma, differs
}

// usualNotation settles a value such as 1,234 by the other columns, and failing
// that by what goes with the file's delimiter.
func (t *Table) usualNotation(value string) (point, comma bool) {
	for column := range t.Header {
		p, c, _ := t.notations(column)
		point, comma = point || (p && !c), comma || (c && !p)
	}
	if point != comma {
		return point, comma
	}
	if !strings.Contains(value, ",") {
		return true, false
	}
	return t.delimiter == ',', t.delimiter == ';'
}

// plainNumber respells a number as strconv reads it.
func plainNumber(text string, decimal byte) (string, bool) {
	c, sign := cursor{text}, ""
	if c.skip("-") || c.skip("\u2212") {
		sign = "-"
	} else {
		c.skip("+")
	}
	whole := c.digits(len(c.rest))
	if len(whole) > 1 && whole[0] == '0' {
		return "", false
	}
	if len(whole) >= 1 && len(whole) <= 3 && whole != "0" && c.rest != "" {
		for _, separator := range []string{",", ".", " ", "\u00a0", "\u202f", "'", "\u2019"} {
			if separator[0] == decimal || !strings.HasPrefix(c.rest, separator) {
				continue
			}
			for c.skip(separator) {
				group := c.digits(4)
				if len(group) != 3 {
					return "", false
				}
				whole += group
			}
			break
		}
	}
	fraction := ""
	if c.rest != "" && c.rest[0] == decimal {
		c.take(1)
		fraction = "." + c.digits(len(c.rest))
	}
	if whole == "" && len(fraction) < 2 {
		return "", false
	}
	exponent := c.rest
	if (c.skip("e") || c.skip("E")) && (c.skip("-") || c.skip("+") || fraction != "") && allDigits(c.rest) {
		return sign + whole + fraction + exponent, true
	}
	return sign + whole + fraction, exponent == ""
}
