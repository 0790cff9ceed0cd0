package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// mostDigits is the precision of DuckDB's widest decimal.
const mostDigits = 38

// digits tallies a column of numbers that has no one type, to find one in DuckDB that holds them all.
type digits struct {
	whole, fraction int // the most before and after the point, less trailing zeros
	scale           int // the most after the point, as written
	longest         string
	special         string // NaN or an infinity
	tooLong         string // one that a double would change
}

func (d *digits) add(text string) {
	approximate, _ := strconv.ParseFloat(text, 64)
	if strings.ContainsAny(text, "NI") {
		d.special = text
		return
	}
	whole, written, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
	fraction := strings.TrimRight(written, "0")
	if len(whole) > d.whole || len(fraction) > d.fraction {
		d.longest = text
	}
	d.whole = max(d.whole, len(whole))
	d.fraction = max(d.fraction, len(fraction))
	d.scale = max(d.scale, len(written))

	const alwaysKept = 15
	if d.tooLong != "" || len(whole)+len(fraction) <= alwaysKept {
		return
	}
	if math.IsInf(approximate, 0) || !sameNumber(text, strconv.FormatFloat(approximate, 'g', -1, 64), textType) {
		d.tooLong = text
	}
}

// decimal returns the type that holds the numbers with some scale, or "".
func (d *digits) decimal(scale int) string {
	if d.special != "" || d.whole+scale > mostDigits {
		return ""
	}
	return fmt.Sprintf("DECIMAL(%d, %d)", mostDigits, scale)
}

// cast reads the numbers' text as doubles if that changes none, and otherwise as decimals. If neither
// holds them, only a query that uses the column fails.
func (d *digits) cast(text, column string) string {
	if d.tooLong == "" {
		return text + "::DOUBLE"
	}
	if decimal := d.decimal(d.fraction); decimal != "" {
		return text + "::" + decimal
	}
	held := d.tooLong
	for _, other := range []string{d.special, d.longest} {
		if other != "" && other != d.tooLong {
			held += " and " + other
			break
		}
	}
	message := fmt.Sprintf("the column %s holds %s, for which DuckDB has no type; "+
		"round it, or cast it to text, in a query on its own connection", column, held)
	return failOnUse(text, "DOUBLE", message)
}
