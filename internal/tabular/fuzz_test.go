package tabular

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/calendar"
)

func FuzzSurvey(f *testing.F) {
	for _, text := range []string{
		"day;n\n13.03.2024 9:05 PM;1,5\n\"a\"\"b\";",
		"a,b\n1.50,\"\"\n,2024-01-01 10:00:00+01\n",
		"Sales\r\n\r\n\"a\"\t\"b\"\r\n\"x\r\ny\"\t 1 234 \r\n\ufeff\"a\"\t\"b\"\r\nTotal\t7\x1a",
		"sep= \na b c\n1  \"x\ny\"\n",
		"a,b\r\"x\ry\",1\r\ufeff\"z\r\",2\r",
		"sep=|\na|b\n\"say \\\"hi\\\"\"|caf\xe9\n",
		"9007199254740993|0.5|1e-300|0.10000000000000001|-7|1,250|1.250|NA|007|+4915112345678|inf",
		"3/4/24|13/4/24|March 2024|21:05|TRUE|2024-03-05T10:00:00.123456789Z|9999-12-31",
		`[{"a": {"b": [1.5, NaN]}, "c": "10:30"}, 7, {"C": 1, "c": null},]`,
	} {
		for mode := range uint8(4) {
			f.Add(text, mode, uint8(3))
		}
	}
	f.Fuzz(func(t *testing.T, text string, mode, size uint8) {
		isJSON, isExact := mode&1 != 0, mode&2 != 0
		o := Options{Exact: isExact, Zone: calendar.UTC}
		whole, err := readAll(t, o, text, isJSON)

		lower(t, &blockSize, 1+int(size))
		inBlocks, errInBlocks := readAll(t, o, text, isJSON)
		if (err == nil) != (errInBlocks == nil) || fmt.Sprint(whole) != fmt.Sprint(inBlocks) {
			t.Fatalf("in one block: %#v, %v\nin small ones: %#v, %v", whole, err, inBlocks, errInBlocks)
		}
		if !isJSON && utf8.ValidString(text) {
			cells := strings.Split(text, "|")
			checkCellsComeBack(t, o, cells, rune(",;\t|"[mode>>2&3]))
			checkHalvesAgree(t, cells)
		}
	})
}

// lower changes a size for the rest of a test.
func lower(t *testing.T, size *int, to int) {
	was := *size
	*size = to
	t.Cleanup(func() { *size = was })
}

// result is all that is made of a file.
type result struct {
	Names, Types []string
	Lines        []int
	Rows         [][]string
	Copy         string
}

// readAll fails the test if what a survey accepts cannot be copied, with the rows that it counted.
func readAll(t *testing.T, o Options, text string, isJSON bool) (r result, err error) {
	file, err := o.Survey(t.Context(), File{Name: "f", JSON: isJSON, data: []byte(text)}, nil)
	if err != nil {
		return r, err
	}
	var copied strings.Builder
	_, err = o.Converter(file, file.Types()).Copy(t.Context(), &copied, 0, func(row *Row, _ []int64) bool {
		r.Lines = append(r.Lines, row.Line)
		r.Rows = append(r.Rows, slices.Clone(row.Fields))
		return true
	})
	if err != nil || int64(len(r.Rows)) != file.Rows {
		t.Fatalf("%d rows of %d were copied: %v", len(r.Rows), file.Rows, err)
	}
	r.Names, r.Copy = file.Names(), copied.String()
	for _, c := range file.Columns {
		r.Types = append(r.Types, c.Type.SQL())
	}
	return r, nil
}

// checkCellsComeBack has encoding/csv write a column of cells, beside one that numbers them.
func checkCellsComeBack(t *testing.T, o Options, cells []string, delimiter rune) {
	const numbering = "numbering"
	all := strings.Join(cells, "|")
	if o.Exact {
		delimiter = ','
	} else if strings.ContainsAny(all, "\x00\ufeff") || strings.Contains(Fold(all), numbering) {
		return // no text, or what may be another file's header
	}
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma = delimiter
	rows := [][]string{{numbering, "cell"}}
	for i, cell := range cells {
		if !o.Exact {
			cells[i] = strings.TrimSpace(cell)
		}
		rows = append(rows, []string{strconv.Itoa(i), cells[i]})
	}
	if err := w.WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	o.Keys = []string{numbering}
	got, err := readAll(t, o, text.String(), false)
	if err != nil || !slices.EqualFunc(got.Rows, rows[1:], slices.Equal) {
		t.Fatalf("%q was read as %q, %v", text.String(), got.Rows, err)
	}
	copied, err := csv.NewReader(strings.NewReader(got.Copy)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i, cell := range cells {
		if value := copied[i+1][1]; !keepsDigits(got.Types[1], cell, value) {
			t.Fatalf("%q became the %s %q", cell, got.Types[1], value)
		}
	}
}

// keepsDigits reports whether a type of number holds a value, and that has all the digits of its cell.
func keepsDigits(sqlType, cell, value string) bool {
	var scale int
	_, notDecimal := fmt.Sscanf(sqlType, "DECIMAL(38,%d)", &scale)
	if notDecimal != nil && sqlType != "BIGINT" && sqlType != "DOUBLE" || isBoundless(cell) || IsPlaceholder(cell) {
		return true
	}
	digits := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return c < '0' || c > '9' }), "")
	}
	exact, isNumber := new(big.Rat).SetString(value)
	if !isNumber || digits(cell) != digits(value) {
		return false
	}
	equals := func(text string) bool {
		other, ok := new(big.Rat).SetString(text)
		return ok && other.Cmp(exact) == 0
	}
	switch sqlType {
	case "BIGINT":
		return exact.IsInt() && exact.Num().IsInt64()
	case "DOUBLE":
		double, _ := exact.Float64()
		mantissa, _, _ := strings.Cut(strings.ToLower(value), "e")
		written := len(strings.TrimLeft(digits(mantissa), "0"))
		return equals(strconv.FormatFloat(double, 'e', -1, 64)) || equals(strconv.FormatFloat(double, 'e', written-1, 64))
	}
	rounded := exact.FloatString(scale)
	return equals(rounded) && len(strings.TrimLeft(digits(rounded), "0")) <= decimalDigits
}

// checkHalvesAgree holds that a column's type does not depend on which goroutine met which of its cells.
func checkHalvesAgree(t *testing.T, cells []string) {
	var whole evidence
	var halves [2]evidence
	for i, text := range cells {
		cell := Cell{i + 1, text}
		if whole.add(cell, loose) != nil || halves[i%2].add(cell, loose) != nil {
			t.Fatalf("%q was refused", text)
		}
	}
	halves[1].merge(&halves[0])
	settle := func(e *evidence) string {
		c := newSettler(&File{Dialect: Dialect{Delimiter: ';'}}, []*evidence{e}, "").column("c", e)
		if c.Type.IsText() {
			return "text"
		}
		return fmt.Sprint(c.Type.SQL(), c.DecimalComma, c.Order, c.Plain)
	}
	if a, b := settle(&whole), settle(&halves[1]); a != b {
		t.Fatalf("%q are %s together, and %s in halves", cells, a, b)
	}
}
