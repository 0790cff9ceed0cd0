package tabular

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/secret"
)

// Converter spells the values of a file as some types, which its own widen to. It serves one goroutine.
type Converter struct {
	options     *Options
	file        *File
	as          []Type
	isText      []bool
	isKey       []bool
	hasDecimals []bool
	buffer      []byte
}

// Converter takes a type for each of the file's columns.
func (o *Options) Converter(f *File, as []Type) *Converter {
	c := &Converter{options: o, file: f, as: as, isKey: make([]bool, len(as))}
	for _, t := range as {
		c.isText = append(c.isText, t.IsText())
		c.hasDecimals = append(c.hasDecimals, strings.Contains(t.SQL(), "DECIMAL"))
	}
	for _, key := range o.Keys {
		if i, found := Find(f.Names(), key); found {
			c.isKey[i] = true
		}
	}
	return c
}

// IsPlain reports whether DuckDB would read just those values from the file itself.
func (c *Converter) IsPlain() bool {
	for i, column := range c.file.Columns {
		gainsZone := c.as[i].Kind == Instant && column.Type.Kind != Instant
		if !c.isText[i] && (!column.Plain || gainsZone) {
			return false
		}
	}
	return c.file.Regular
}

// Time reads a row's time column.
func (c *Converter) Time(row *Row) Time {
	i := c.file.Time
	if i < 0 {
		return Time{}
	}
	field, format := row.Fields[i], c.options.TimeFormat
	row.isISO = false
	if format == "" {
		row.at = parseISO(field)
		row.isISO = row.at.Valid
	}
	if !row.isISO {
		row.at = readTime(field, format, c.file.Columns[i].Order)
	}
	return row.at
}

func (c *Converter) timeAt(row *Row, i int) Time {
	if i == c.file.Time {
		return c.Time(row)
	}
	return readTime(row.Fields[i], "", c.file.Columns[i].Order)
}

func (c *Converter) numberAt(row *Row, i int) (number, bool) {
	return c.file.Columns[i].parseNumber(row.Fields[i])
}

// instant reads a time with no offset in the dataset's zone.
func (c *Converter) instant(at Time) time.Time {
	if at.Instant {
		return at.At
	}
	seconds := c.options.Zone.Instant(calendar.Wall(at.At.Unix()))
	return time.Unix(seconds, int64(at.At.Nanosecond())).UTC()
}

// Copy writes a file's rows as DuckDB reads them: JSON as one object a line, with the names c0, c1 and so on, and
// delimited text as CSV under that header. extend, unless nil, says whether a row is wanted, and fills in the integers
// of its further columns. Copy returns the length of the longest row.
func (c *Converter) Copy(ctx context.Context, to io.Writer, further int, extend func(*Row, []int64) bool) (int, error) {
	w := bufio.NewWriter(to)
	names := make([]string, len(c.as)+further)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	if !c.file.JSON {
		_, _ = w.WriteString(strings.Join(names, ",") + "\n") // Flush reports a failure
	}
	var line []byte
	longest := 0
	integers := make([]int64, further)
	_, err := c.options.eachRow(ctx, c.file, func(row *Row) (err error) {
		if extend != nil && !extend(row, integers) {
			return nil
		}
		line, err = c.appendRow(line[:0], row, names, integers)
		if err != nil {
			return c.file.errorAt(row.Line, err)
		}
		longest = max(longest, len(line))
		_, err = w.Write(line)
		return err
	})
	if err != nil {
		return 0, err
	}
	return longest, w.Flush()
}

func (c *Converter) appendRow(line []byte, row *Row, names []string, integers []int64) (_ []byte, err error) {
	if c.file.JSON {
		line = append(line, '{')
	}
	for i, name := range names {
		if i > 0 {
			line = append(line, ',')
		}
		if c.file.JSON {
			line = append(append(append(line, '"'), name...), `":`...)
		}
		if i >= len(c.as) {
			line = strconv.AppendInt(line, integers[i-len(c.as)], 10)
			continue
		}
		line, err = c.appendField(line, row, i)
		if err != nil {
			return nil, err
		}
	}
	if c.file.JSON {
		line = append(line, '}')
	}
	return append(line, '\n'), nil
}

func (c *Converter) appendField(to []byte, row *Row, i int) ([]byte, error) {
	field, form, t := row.Fields[i], row.form(i), &c.as[i]
	isNull := form == absent || form == loose && field == ""
	standsForNull := (form == loose || form == quoted && !c.file.Exact) && IsPlaceholder(field)
	switch {
	case c.isKey[i] || c.isText[i] && !isNull:
		return c.appendText(to, field), nil
	case t.Kind == Mixed && !isNull && form != nested && form != literal:
		return c.appendText(to, field), nil
	case isNull || standsForNull:
		if c.file.JSON {
			to = append(to, "null"...)
		}
		return to, nil
	case t.isNested() && form == literal:
		return appendJSONNumber(to, field, false), nil
	case t.isNested():
		return appendJSON(to, field, c.hasDecimals[i]), nil
	}
	to = append(to, '"')
	to, err := c.appendScalar(to, row, i)
	if err != nil {
		return nil, fmt.Errorf("%q in the column %s %w", secret.Excerpt(field, 60), c.file.Columns[i].Name, err)
	}
	return append(to, '"'), nil
}

func (c *Converter) appendText(to []byte, text string) []byte {
	if c.file.JSON {
		to, _ = jsontext.AppendQuote(to, text) // it is UTF-8
		return to
	}
	return append(append(append(to, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

var (
	yeses = []string{"true", "t", "yes", "y", "1"}
	noes  = []string{"false", "f", "no", "n", "0"}
)

// appendScalar fails only for the time column and where a type is declared, or if the file has changed.
func (c *Converter) appendScalar(to []byte, row *Row, i int) ([]byte, error) {
	field, t := row.Fields[i], &c.as[i]
	switch {
	case t.isNumber():
		return c.appendNumber(to, row, i)
	case t.IsTime():
		return c.appendTime(to, c.timeAt(row, i), t)
	case t.Kind == Clock:
		at, _, ok := parseClock(field)
		if ok {
			return at.AppendFormat(to, "15:04:05.999999"), nil
		}
		return nil, errors.New("is not a time of day")
	case slices.Contains(yeses, strings.ToLower(field)):
		return append(to, "true"...), nil
	case slices.Contains(noes, strings.ToLower(field)):
		return append(to, "false"...), nil
	}
	return nil, errors.New("is neither true nor false")
}

func (c *Converter) appendNumber(to []byte, row *Row, i int) ([]byte, error) {
	field, t := row.Fields[i], &c.as[i]
	n, ok := c.numberAt(row, i)
	if !ok && isBoundless(field) && t.SQL() == "DOUBLE" {
		return append(to, field...), nil
	}
	if !ok {
		return nil, errors.New("is not a number")
	}
	if t.Declared == "" || t.Declared == "DOUBLE" {
		return n.append(to), nil
	}
	plain := n
	plain.whole = strings.TrimLeft(n.whole, "0")
	plain.fraction = strings.TrimRight(n.fraction, "0")
	plain.pointed = plain.fraction != ""
	size := plain.size()
	if t.Kind == Integer && (size.Scale > 0 || size.Long) || t.Kind == Number && size.Whole > t.Size.Whole {
		return nil, fmt.Errorf("does not fit its declared type, %s", strings.ToLower(t.Declared))
	}
	return n.append(to), nil
}

func (c *Converter) appendTime(to []byte, at Time, t *Type) ([]byte, error) {
	const wallClock = "2006-01-02 15:04:05.999999999"
	switch {
	case !at.Valid && c.options.TimeFormat != "":
		return nil, fmt.Errorf("is not a time; time_format is %q", c.options.TimeFormat)
	case !at.Valid:
		return nil, errors.New("is not a time; correct it, or say with time_format: how times are spelt")
	case t.Kind == Instant:
		return c.instant(at).AppendFormat(to, wallClock+"Z"), nil
	case at.Instant:
		wall := c.options.Zone.Wall(at.At.Unix())
		at.At = time.Unix(int64(wall), int64(at.At.Nanosecond())).UTC()
	}
	if t.Kind == WallClock {
		return at.At.AppendFormat(to, wallClock), nil
	}
	if !at.At.Equal(at.At.Truncate(24 * time.Hour)) {
		return nil, errors.New("has a time of day, which its declared type, date, would lose")
	}
	return at.At.AppendFormat(to, time.DateOnly), nil
}
