package tabular

import (
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// Hash hashes the value of a field of a delimited file, however that is spelt. A null gives 0. It follows a call of Time
// on the row. Ledgers hold sums of these, so the recipe never changes.
func (c *Converter) Hash(row *Row, i int, seed uint64) uint64 {
	field, t := row.Fields[i], &c.as[i]
	switch {
	case field == "":
		return 0
	case t.IsHashedAsSpelt() || t.Kind == Clock:
		if strings.IndexByte(field, '\r') >= 0 {
			field = strings.ReplaceAll(field, "\r\n", "\n")
		}
	case IsPlaceholder(field):
		return 0
	case t.Kind == Boolean:
		field = strings.ToLower(field)
	case t.Kind == Integer || t.Kind == Number:
		return c.hashNumber(row, i, seed)
	case t.Kind >= Date:
		return c.hashTime(row, i, seed)
	}
	return xxh3.HashStringSeed(field, seed)
}

// IsHashedAsSpelt reports whether the recipe takes a column for text, as it does one with short dates.
func (t Type) IsHashedAsSpelt() bool { return t.Kind == Text || t.Kind == Placeholder || t.Short }

func (c *Converter) hashNumber(row *Row, i int, seed uint64) uint64 {
	field := row.Fields[i]
	_, scale, isPlain := plainNumber(field)
	if isPlain && scale == 0 {
		return xxh3.HashStringSeed(field, seed)
	}
	if isPlain && !c.file.Columns[i].DecimalComma {
		return xxh3.HashStringSeed(strings.TrimSuffix(strings.TrimRight(field, "0"), "."), seed)
	}
	n, ok := c.numberAt(row, i)
	if !ok {
		return xxh3.HashStringSeed(field, seed)
	}
	c.buffer = n.appendValue(c.buffer[:0])
	return xxh3.HashSeed(c.buffer, seed)
}

func (c *Converter) hashTime(row *Row, i int, seed uint64) uint64 {
	at := row.at
	if i != c.file.Time {
		at = c.timeAt(row, i)
	}
	if !at.Valid {
		return xxh3.HashStringSeed(row.Fields[i], seed)
	}
	if c.as[i].Kind == Instant && !at.Instant {
		at.At = c.instant(at).Truncate(time.Second)
	}
	c.buffer = strconv.AppendInt(c.buffer[:0], at.At.UnixMicro(), 10)
	return xxh3.HashSeed(c.buffer, seed)
}
