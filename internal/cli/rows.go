package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/lazy"
)

// rowPrinter writes a query's rows to stdout as they come.
type rowPrinter interface {
	duck.Sink
	// End is given the other fields of a JSON answer, as a value that marshals to an object.
	End(rest any) error
	Count() int64
}

func withFormat(cmd *cobra.Command, format *string) *cobra.Command {
	cmd.Flags().StringVar(format, "format", "table", "print the rows in this `FORMAT`: table, csv or json")
	return cmd
}

func (a *app) newRowPrinter(format string) (rowPrinter, error) {
	format = strings.ToLower(format)
	switch {
	case format == "csv" && a.json:
		return nil, fault.Usagef("--json and --format csv exclude each other")
	case format == "csv":
		return &csvRows{rowWriter: rowWriter{out: a.out}}, nil
	case format == "json" || format == "table" && a.json:
		return &jsonRows{rowWriter: rowWriter{out: a.out}}, nil
	case format == "table":
		return &tableRows{rowWriter: rowWriter{out: a.out}}, nil
	}
	return nil, fault.Usagef("--format cannot be %q", format).WithFix("write table, csv or json")
}

// rowWriter is what the printers share.
type rowWriter struct {
	out     *bufio.Writer
	columns []duck.Column
	// isNumber goes by column.
	isNumber []bool
	begun    bool
	count    int64
	line     []byte
}

var numberType = lazy.Regexp(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\(.*\))$`)

func (r *rowWriter) begin(columns []duck.Column) (names []string) {
	r.columns, r.begun, names = columns, true, []string{}
	for _, c := range columns {
		r.isNumber = append(r.isNumber, numberType().MatchString(c.Type))
		names = append(names, c.Name)
	}
	return names
}

func (r *rowWriter) Count() int64 { return r.count }

func (r *rowWriter) writeLine() error {
	_, err := r.out.Write(r.line)
	r.line = r.line[:0]
	return err
}

// csvRows tells a null, which is nothing, from empty text, which is "". encoding/csv cannot.
type csvRows struct{ rowWriter }

func (r *csvRows) Begin(columns []duck.Column) error {
	for i, name := range r.begin(columns) {
		r.add(i, inert(name))
	}
	r.line = append(r.line, '\n')
	return r.writeLine()
}

func (r *csvRows) Row(cells []*string) error {
	r.count++
	for i, cell := range cells {
		switch {
		case cell == nil && i > 0:
			r.line = append(r.line, ',')
		case cell == nil:
		case r.isNumber[i]:
			r.add(i, *cell)
		default:
			r.add(i, inert(*cell))
		}
	}
	r.line = append(r.line, '\n')
	return r.writeLine()
}

func (r *csvRows) add(column int, text string) {
	if column > 0 {
		r.line = append(r.line, ',')
	}
	if text == "" || strings.ContainsAny(text, ",\"\r\n;\t") || strings.TrimSpace(text) != text {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	r.line = append(r.line, text...)
}

func (r *csvRows) End(any) error { return nil }

// inert keeps a spreadsheet from running text as a formula.
func inert(text string) string {
	if text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return "'" + text
	}
	return text
}

// jsonRows writes numbers with all their digits.
type jsonRows struct{ rowWriter }

func (r *jsonRows) Begin(columns []duck.Column) error {
	types := []string{}
	for _, c := range columns {
		types = append(types, c.Type)
	}
	r.line = fmt.Appendf(nil, `{"columns":%s,"types":%s,"rows":[`, jsonOf(r.begin(columns)), jsonOf(types))
	return r.writeLine()
}

func (r *jsonRows) Row(cells []*string) error {
	r.count++
	if r.count > 1 {
		r.line = append(r.line, ',')
	}
	r.line = append(r.line, '[')
	for i, cell := range cells {
		if i > 0 {
			r.line = append(r.line, ',')
		}
		isBare := r.isNumber[i] || r.columns[i].Type == "BOOLEAN" || r.columns[i].IsNested()
		if cell != nil && isBare && json.Valid([]byte(*cell)) { // which nan and inf are not
			r.line = append(r.line, *cell...)
		} else {
			r.line = append(r.line, jsonOf(cell)...)
		}
	}
	r.line = append(r.line, ']')
	return r.writeLine()
}

func (r *jsonRows) End(rest any) error {
	if !r.begun {
		if err := r.Begin(nil); err != nil {
			return err
		}
	}
	fields, err := json.Marshal(rest)
	if err != nil {
		return err
	}
	r.line = fmt.Appendf(r.line, "],%s\n", bytes.TrimPrefix(fields, []byte("{")))
	return r.writeLine()
}

func jsonOf(text any) []byte {
	encoded, _ := json.Marshal(text) // text always marshals
	return encoded
}

// tableRows is for reading on a screen. It shows the first rows, and counts the rest.
type tableRows struct {
	rowWriter
	shown [][]string
}

const (
	shownRows  = 100
	widestCell = 80
)

func (r *tableRows) Begin(columns []duck.Column) error {
	r.shown = [][]string{r.begin(columns)}
	return nil
}

func (r *tableRows) Row(cells []*string) error {
	r.count++
	if r.count > shownRows {
		return nil
	}
	row := make([]string, len(cells))
	for i, cell := range cells {
		switch {
		case cell == nil:
			row[i] = "NULL"
		case strings.ContainsFunc(*cell, unicode.IsControl):
			row[i] = strconv.Quote(*cell)
		default:
			row[i] = *cell
		}
		if utf8.RuneCountInString(row[i]) > widestCell {
			row[i] = fmt.Sprintf("%.*s…", widestCell-1, row[i])
		}
	}
	r.shown = append(r.shown, row)
	return nil
}

func (r *tableRows) End(any) error {
	widths := make([]int, len(r.columns))
	for _, row := range r.shown {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range r.shown {
		for i, cell := range row {
			layout := "%-*s  "
			if r.isNumber[i] {
				layout = "%*s  "
			}
			r.line = fmt.Appendf(r.line, layout, widths[i], printable(cell))
		}
		r.line = append(bytes.TrimRight(r.line, " "), '\n')
	}
	switch {
	case r.count > shownRows:
		r.line = fmt.Appendf(r.line, "… the first %d of %s; --format csv prints them all\n", shownRows, plural(r.count, "row"))
	case r.count == 0 && r.shown != nil:
		r.line = append(r.line, "no rows\n"...)
	}
	return r.writeLine()
}
