package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/duck"
)

// valueKind is a type of column.
type valueKind struct {
	name, sqlType string
	// bare is set if a JSON file holds the values without quotes.
	bare bool
	draw func(*rand.Rand) string
	// same reports whether two texts spell one value.
	same func(a, b string) bool
}

var valueKinds = []valueKind{
	{"integer", "BIGINT", true, drawInteger, sameNumber},
	{"long", "HUGEINT", true, func(r *rand.Rand) string { return drawSigned(r, 1+r.IntN(38)) }, sameNumber},
	{"money", "DECIMAL(18,2)", true, func(r *rand.Rand) string { return drawDecimal(r, 16, 2) }, sameNumber},
	{"fine", "DECIMAL(38,18)", true, func(r *rand.Rand) string { return drawDecimal(r, 20, 18) }, sameNumber},
	{"double", "DOUBLE", true, drawDouble, sameDouble},
	{"flag", "BOOLEAN", true, func(r *rand.Rand) string { return pick(r, "true", "false") }, sameFlag},
	{"code", "VARCHAR", false, drawCode, sameText},
	{"words", "VARCHAR", false, drawWords, sameText},
	{"date", "DATE", false, drawTime(time.DateOnly), sameTime},
	{"clock", "TIME", false, drawTime("15:04:05.999999"), sameTime},
	{"wall", "TIMESTAMP", false, drawTime("2006-01-02 15:04:05.999999"), sameTime},
	{"nanos", "TIMESTAMP_NS", false, drawTime("2006-01-02 15:04:05.999999999"), sameTime},
	{"instant", "TIMESTAMPTZ", false, drawTime("2006-01-02 15:04:05.999999-07:00"), sameTime},
}

func drawDigits(r *rand.Rand, n int) string {
	digits := make([]byte, n)
	for i := range digits {
		digits[i] = byte('0' + r.IntN(10))
	}
	return string(digits)
}

func drawSigned(r *rand.Rand, digits int) string {
	return pick(r, "", "-") + strconv.Itoa(1+r.IntN(9)) + drawDigits(r, digits-1)
}

func drawInteger(r *rand.Rand) string {
	return strconv.FormatInt(pick(r, r.Int64(), -r.Int64(), r.Int64N(100), 1<<53+1, math.MaxInt64), 10)
}

func drawDecimal(r *rand.Rand, whole, scale int) string {
	return drawSigned(r, 1+r.IntN(whole)) + "." + drawDigits(r, 1+r.IntN(scale))
}

func drawDouble(r *rand.Rand) string {
	value := pick(r, r.Float64(), r.NormFloat64()*1e6, math.Ldexp(r.Float64(), r.IntN(600)-300), float64(r.IntN(9)))
	return strconv.FormatFloat(value, 'g', -1, 64)
}

// drawCode returns text that looks like a value of another type.
func drawCode(r *rand.Rand) string {
	return pick(r, "0"+drawDigits(r, 4), drawSigned(r, 3), drawSigned(r, 25), drawSigned(r, 45), "1e5", "12e34", "1.50",
		"1,234", "+1", "-0", "0x1F", "1_000", "1.", ".5", "NaN", "inf", "TRUE", "2024-3-5", "03/04/2024", "9:05")
}

func drawWords(r *rand.Rand) string {
	var text strings.Builder
	for range r.IntN(4) {
		text.WriteString(pick(r, "a", " ", `"`, `""`, "'", `\`, `\"`, `\N`, ",", ";", "\t", "|", "\n", "\r\n", "\r", "\n\n",
			"NA", "null", "#", "é", "日本", "🙂", "{", "[1]", "\x01", "=1+1", "%s"))
	}
	return text.String()
}

func drawTime(layout string) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		const century = 100 * 365 * 86400
		nanos := pick(r, 0, r.Int64N(1000)*1e6, r.Int64N(1e9))
		zone := time.FixedZone("", pick(r, 0, -5*3600, 5*3600+1800))
		return time.Unix(r.Int64N(2*century)-century, nanos).In(zone).Format(layout)
	}
}

func sameText(a, b string) bool { return a == b }

func sameFlag(a, b string) bool {
	x, errX := strconv.ParseBool(a)
	y, errY := strconv.ParseBool(b)
	return errX == nil && errY == nil && x == y
}

func sameNumber(a, b string) bool {
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}

func sameDouble(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}

func sameTime(a, b string) bool {
	layouts := []string{
		time.DateOnly, time.TimeOnly, time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z07",
	}
	parse := func(text string) (time.Time, bool) {
		for _, layout := range layouts {
			if parsed, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
				return parsed, true
			}
		}
		return time.Time{}, false
	}
	x, okX := parse(a)
	y, okY := parse(b)
	return okX && okY && x.Equal(y)
}

type valueColumn struct {
	valueKind
	header string
	values []*string // nil is null
}

// valueTable also has the column id, which numbers its rows from 0.
type valueTable struct {
	rows    int
	columns []valueColumn
}

func drawTable(r *rand.Rand) valueTable {
	table := valueTable{rows: pick(r, 1, 2, 3, 40)}
	for i := range 1 + r.IntN(5) {
		column := valueColumn{valueKind: pick(r, valueKinds...)}
		column.header = fmt.Sprint(column.name, "_", i)
		nulls := pick(r, 0, 0, 0.3, 0.9)
		for range table.rows {
			value := new(column.draw(r))
			if r.Float64() < nulls {
				value = nil
			}
			column.values = append(column.values, value)
		}
		table.columns = append(table.columns, column)
	}
	return table
}

// lines returns each row's id and cells, joined.
func (t valueTable) lines(separator string, cell func(valueColumn, *string) string) (lines []string) {
	for row := range t.rows {
		cells := []string{strconv.Itoa(row)}
		for _, c := range t.columns {
			cells = append(cells, cell(c, c.values[row]))
		}
		lines = append(lines, strings.Join(cells, separator))
	}
	return lines
}

func (t valueTable) headers() []string {
	headers := []string{"id"}
	for _, c := range t.columns {
		headers = append(headers, c.header)
	}
	return headers
}

// asQuery reads the one row of origin, which is no table, so that it runs on the embedded DuckDB.
func (t valueTable) asQuery() string {
	rows := t.lines(", ", func(c valueColumn, value *string) string {
		if value == nil {
			return "NULL::" + c.sqlType
		}
		return duck.Text(*value) + "::" + c.sqlType
	})
	values := strings.Join(rows, "), (")
	return fmt.Sprintf("SELECT t.* FROM origin, (VALUES (%s)) AS t(%s)", values, strings.Join(t.headers(), ", "))
}

// asDelimited is the table as another program would save it.
func (t valueTable) asDelimited(delimiter, lineEnd string) string {
	rows := t.lines(delimiter, func(c valueColumn, value *string) string {
		switch {
		case value == nil:
			return ""
		case c.sqlType == "VARCHAR":
			return `"` + strings.ReplaceAll(*value, `"`, `""`) + `"`
		}
		return *value
	})
	return strings.Join(t.headers(), delimiter) + lineEnd + strings.Join(rows, lineEnd) + lineEnd
}

func (t valueTable) asJSON() string {
	rows := t.lines(", ", func(c valueColumn, value *string) string {
		text, _ := json.Marshal(value)
		if c.bare && value != nil {
			text = []byte(*value)
		}
		return fmt.Sprintf("%q: %s", c.header, text)
	})
	return `{"id": ` + strings.Join(rows, "}\n{\"id\": ") + "}\n"
}

// textSchema declares the columns of text, which a file cannot tell from others.
func (t valueTable) textSchema() string {
	declared := []string{"id: integer"}
	for _, c := range t.columns {
		if c.sqlType == "VARCHAR" {
			declared = append(declared, c.header+": text")
		}
	}
	return "schema: {" + strings.Join(declared, ", ") + "}"
}
