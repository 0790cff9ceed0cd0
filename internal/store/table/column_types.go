package table

import (
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/tabular"
)

// typeSystem is what a database knows of its columns' types.
type typeSystem interface {
	// columnTypes lists a table's columns.
	columnTypes(ctx context.Context, conn *sql.Conn, table []string) ([]typedColumn, error)
	// convert spells an expression as a value of another type.
	convert(value string, from, to columnType) string
	// misfit returns one of some values that a type cannot hold, as text, or nil.
	misfit(ctx context.Context, conn *sql.Conn, v values, to columnType) (*string, error)
	// wider lists the types that may hold the values of two, the likeliest first.
	wider(a, b columnType) []columnType
	// retype changes a column's type. value is an expression for what it then holds.
	retype(ctx context.Context, conn *sql.Conn, table, column string, to columnType, value string) error
	// comment is a statement that sets a column's comment, or "" if the database has none.
	comment(table, column, text string) string
}

// family groups the types whose values are compared in the same way.
type family int8

const (
	others family = iota
	integers
	decimals
	floats
	texts
	documents // JSON
	times     // dates and timestamps
	clocks    // times of day
	nested    // arrays, lists, structs and maps
)

// columnType is a type as a database spells it.
type columnType struct {
	spelling string
	family   family
	// rounds is true for a decimal whose scale the user declared, so that rounding to it is no loss.
	rounds bool
	// strict is true in a STRICT table of SQLite.
	strict bool
}

var textType = columnType{spelling: "TEXT", family: texts}

// typeNamed knows the spellings of DuckDB and of PostgreSQL.
func typeNamed(spelling string) columnType {
	t := columnType{spelling: spelling}
	name, _, _ := strings.Cut(strings.ToUpper(spelling), "(")
	switch {
	case isNested(spelling):
		t.family = nested
	case integerName().MatchString(name):
		t.family = integers
	case name == "DECIMAL" || name == "NUMERIC":
		t.family = decimals
	case slices.Contains([]string{"FLOAT", "REAL", "DOUBLE", "DOUBLE PRECISION"}, name):
		t.family = floats
	case slices.Contains([]string{"TEXT", "VARCHAR", "CHARACTER VARYING", "CHARACTER", "BPCHAR", "NAME"}, name):
		t.family = texts
	case name == "JSON" || name == "JSONB":
		t.family = documents
	case name == "DATE" || strings.HasPrefix(name, "TIMESTAMP"):
		t.family = times
	case name == "TIME" || strings.HasPrefix(name, "TIME "):
		t.family = clocks
	}
	return t
}

var (
	integerName = lazy.Regexp(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM)$`)
	scaleSuffix = lazy.Regexp(`, ?(\d+)\)$`)
	// plainNumber is text that means nothing more than a number does, unlike 007, +1 or 1e5.
	plainNumber = lazy.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	anyNumber   = lazy.Regexp(`-?\d+(\.\d+)?([eE][-+]?\d+)?`)
)

func typesNamed(spellings ...string) (types []columnType) {
	for _, spelling := range spellings {
		types = append(types, typeNamed(spelling))
	}
	return types
}

func (t columnType) isNumber() bool { return integers <= t.family && t.family <= floats }

// isOrdered is true of numbers and times, which text sorts otherwise.
func (t columnType) isOrdered() bool { return t.isNumber() || t.family == times || t.family == clocks }

func (t columnType) isText() bool { return t.family == texts || t.family == documents }

func (t columnType) isSingle() bool {
	return strings.EqualFold(t.spelling, "real") || t.spelling == "FLOAT"
}

// cuts is true of PostgreSQL's types, and arrays of them, whose casts shorten or pad text without an error.
func (t columnType) cuts() bool {
	element := strings.TrimSuffix(t.spelling, "[]")
	isSized := strings.Contains(element, "(") && (t.family == texts || strings.HasPrefix(element, "bit"))
	return isSized || element == "name" || element == `"char"`
}

// statesPrecision is true of the likes of timestamp(0), whose rounding the user has asked for.
func (t columnType) statesPrecision() bool {
	return (t.family == times || t.family == clocks) && strings.Contains(t.spelling, "(")
}

// scale returns how many digits of a fraction a decimal keeps, if its type says.
func (t columnType) scale() (digits int, stated bool) {
	match := scaleSuffix().FindStringSubmatch(t.spelling)
	if t.family != decimals || match == nil {
		return 0, false
	}
	digits, _ = strconv.Atoi(match[1])
	return digits, true
}

// typedColumn is one of a table's columns.
type typedColumn struct {
	name string
	columnType
	comment string
}

// commentedColumns reads the names, types and comments that a query on a catalog lists.
func commentedColumns(ctx context.Context, conn *sql.Conn, query string) (columns []typedColumn, err error) {
	var name, spelling, comment string
	err = duck.EachRow(ctx, conn, query, []any{&name, &spelling, &comment}, func() error {
		c := typedColumn{name, typeNamed(spelling), comment}
		_, scaled := c.scale()
		c.rounds = scaled && !c.isChosen()
		columns = append(columns, c)
		return nil
	})
	return columns, err
}

// chosenNote, in a column's comment, tells a type that Partita took from a result from one that the user declared.
const chosenNote = "Partita chose the type %s."

func (c typedColumn) isChosen() bool {
	return strings.Contains(c.comment, fmt.Sprintf(chosenNote, c.spelling))
}

// values is an expression over the rows of a table.
type values struct {
	expression string
	from       string
	columnType
}

func (v values) present() string {
	return fmt.Sprintf("SELECT %s AS v FROM %s WHERE %[1]s IS NOT NULL", v.expression, v.from)
}

// first returns one of the values as text, or nil if all are null.
func (v values) first(ctx context.Context, conn *sql.Conn, d *dialect) (value *string, err error) {
	query := fmt.Sprintf("SELECT %s FROM (%s LIMIT 1) AS present", d.shown("v", v.columnType), v.present())
	err = duck.EachRow(ctx, conn, query, []any{&value}, func() error { return nil })
	return value, err
}

// castValue converts by way of text where digits are at stake, since the direct casts are not exact.
func castValue(cast, value string, from, to columnType) string {
	if from.spelling == to.spelling {
		return value
	}
	if from.isNumber() && (to.family == decimals || to.family == floats && from.family != floats) {
		value = "CAST(" + value + " AS TEXT)"
	}
	return fmt.Sprintf("%s(%s AS %s)", cast, value, to.spelling)
}

// changedValue converts the column v of some rows, and returns a value that does not survive, or nil.
func changedValue(
	ctx context.Context, conn *sql.Conn, d *dialect, rows string, from, to columnType,
	convert func(value string, from, to columnType) string,
) (changed *string, err error) {
	converted, returned := convert("v", from, to), "NULL"
	if !from.isText() && to.family != texts && (!from.isNumber() || !to.isNumber()) {
		returned = convert(converted, to, from)
	}
	query := fmt.Sprintf("SELECT DISTINCT %s, %s, %s FROM (%s) AS present WHERE %[1]s IS DISTINCT FROM %[2]s",
		d.asText("v"), d.asText(converted), d.asText(returned), rows)
	var before string
	var after, back sql.NullString
	err = duck.EachRow(ctx, conn, query, []any{&before, &after, &back}, func() error {
		cameBack := back.Valid && (back.String == before || from.isNumber() && sameNumber(before, back.String, from))
		if changed != nil || cameBack {
			return nil
		}
		if !after.Valid || !survives(before, after.String, from, to) {
			changed = new(before)
		}
		return nil
	})
	return changed, err
}

// survives reports whether a value means the same after a conversion that has changed its spelling.
func survives(before, after string, from, to columnType) bool {
	switch {
	case to.isNumber() && from.isNumber():
		return to.rounds || sameNumber(before, after, from)
	case to.statesPrecision() && from.family == to.family:
		return true
	case !from.isText() || to.family == texts || to.cuts():
		return false
	case to.isNumber():
		return plainNumber().MatchString(before) && (to.rounds || sameNumber(before, after, from))
	case to.family == times:
		return sameTime(before, after)
	case to.family == clocks:
		return nonZeroDigits(before) == nonZeroDigits(after)
	case to.family == nested:
		return sameNumbers(before, after)
	}
	return true // an enum, a uuid and the like refuse what they cannot hold
}

func sameNumber(before, after string, from columnType) bool {
	if from.family == floats {
		bits := 64
		if from.isSingle() {
			bits = 32
		}
		a, errBefore := strconv.ParseFloat(before, bits)
		b, errAfter := strconv.ParseFloat(after, bits)
		return errBefore == nil && errAfter == nil && a == b
	}
	a, okBefore := new(big.Rat).SetString(before)
	b, okAfter := new(big.Rat).SetString(after)
	return okBefore && okAfter && a.Cmp(b) == 0
}

// sameNumbers compares the numbers in two spellings of a list.
func sameNumbers(before, after string) bool {
	return slices.EqualFunc(anyNumber().FindAllString(before, -1), anyNumber().FindAllString(after, -1),
		func(a, b string) bool {
			padded := len(a) > 1 && a[0] == '0' && a[1] != '.'
			return a == b || !padded && sameNumber(a, b, textType)
		})
}

func sameTime(before, after string) bool {
	both := tabular.Table{Header: []string{""}, Rows: []tabular.Row{{Fields: []string{before}}, {Fields: []string{after}}}}
	read, err := both.Times(0, "")
	if err != nil || read.Unreadable > 0 {
		return false
	}
	a, b := read.Values[0], read.Values[1]
	if !a.Instant && b.Instant { // it has gained the dataset's offset
		return sameTime(before, after[:strings.LastIndexAny(after, "+-")])
	}
	return a.Instant == b.Instant && a.At.Equal(b.At)
}

func nonZeroDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '1' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// widerThan is typeSystem.wider for a database with some types of number and of time, each list from narrow to wide.
func widerThan(a, b columnType, numbers, timestamps []string) []columnType {
	switch {
	case a.family == texts || b.family == texts:
		return []columnType{textType}
	case a.isNumber() && b.isNumber():
		// Whole numbers stay whole, and exact ones exact, for as long as a type holds them.
		own := max(a.family, b.family)
		types := slices.DeleteFunc(typesNamed(numbers...), func(t columnType) bool { return t.family < min(own, decimals) })
		if own == floats {
			slices.Reverse(types)
		}
		return types
	case a.family == times && b.family == times:
		hasZone := func(t columnType) bool { return strings.Contains(strings.ToUpper(t.spelling), "WITH TIME ZONE") }
		if hasZone(a) || hasZone(b) {
			return typesNamed("TIMESTAMP WITH TIME ZONE")
		}
		return typesNamed(timestamps...)
	}
	return typesNamed(a.spelling)
}

func alterType(ctx context.Context, conn *sql.Conn, table, column string, to columnType, value string) error {
	statement := fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %s", table, duck.Name(column), to.spelling, value)
	return execute(ctx, conn, statement)
}

func commentOn(table, column, text string) string {
	return fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", table, duck.Name(column), duck.Text(text))
}
