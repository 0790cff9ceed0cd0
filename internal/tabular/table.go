// Package tabular reads delimited text as people and spreadsheets save it: in
// any common encoding, with any common delimiter, under a title, with blank
// rows, and with local spellings of numbers and times.
package tabular

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
)

// Table is a file's header and data rows.
type Table struct {
	// Name is what messages call the file.
	Name string
	// Header holds the column names, trimmed, and distinct in any letter case.
	Header []string
	// Rows leaves out blank rows. Each has as many fields as Header.
	Rows []Row

	delimiter byte
}

// Row is one record, with the line on which it starts.
type Row struct {
	Line   int
	Fields []string
}

// sampleRecords is how far into a file the delimiter and header are sought.
const sampleRecords = 200

// ReadFile reads the table in a file. See Parse for expected.
func ReadFile(path string, expected ...string) (*Table, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, expected...)
}

// Parse reads a table. The columns that the caller expects, if any, tell the
// header from a title above it; it is no error for them to be absent. A file
// with no text gives a table with no header.
func Parse(name string, data []byte, expected ...string) (*Table, error) {
	text, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	t := &Table{Name: name}
	var headerLine int
	t.delimiter, headerLine = sniff(text, expected)

	var header []string
	for s := newSplitter(text, t.delimiter); s.more(); {
		row, err := s.next()
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", name, row.Line, err)
		case row.Line < headerLine || filled(row.Fields) == 0:
		case header == nil:
			header = row.Fields
		case slices.Equal(row.Fields, header): // files that were joined end to end
		case len(row.Fields) > len(header) && filled(row.Fields[len(header):]) > 0:
			return nil, fmt.Errorf("%s:%d: the row has %d fields, but the header on line %d has %d; put quotes round values that hold %q",
				name, row.Line, len(row.Fields), headerLine, len(header), t.delimiter)
		default:
			row.Fields = append(row.Fields, make([]string, max(0, len(header)-len(row.Fields)))...)
			t.Rows = append(t.Rows, row)
		}
	}
	t.setHeader(header)
	return t, nil
}

// setHeader names the columns, and drops the unnamed and empty ones that
// spreadsheets leave on the right.
func (t *Table) setHeader(names []string) {
	width := len(names)
	for width > 0 && names[width-1] == "" && !slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Fields[width-1] != "" }) {
		width--
	}
	for i := range t.Rows {
		t.Rows[i].Fields = t.Rows[i].Fields[:width]
	}
	taken := map[string]bool{}
	for i, name := range names[:width] {
		if name = strings.Join(strings.Fields(name), " "); name == "" {
			name = fmt.Sprintf("column%d", i)
		}
		unique := name
		for n := 1; taken[strings.ToLower(unique)]; n++ {
			unique = fmt.Sprintf("%s_%d", name, n)
		}
		taken[strings.ToLower(unique)] = true
		t.Header = append(t.Header, unique)
	}
}

// Column finds a column by name, as Find does.
func (t *Table) Column(name string) (int, bool) { return Find(t.Header, name) }

// Find gives the position of name among names. An exact match wins; failing
// that, names are compared as Fold leaves them.
func Find(names []string, name string) (int, bool) {
	if i := slices.Index(names, name); i >= 0 {
		return i, true
	}
	folded := Fold(name)
	i := slices.IndexFunc(names, func(n string) bool { return Fold(n) == folded })
	return i, i >= 0
}

// Fold gives a column name in lower case, with one underscore between words.
func Fold(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return unicode.IsSpace(r) || r == '_' || r == '-'
	})
	return strings.Join(words, "_")
}

// sniff picks the delimiter, and the line of the header.
func sniff(text string, expected []string) (delimiter byte, headerLine int) {
	candidates := "\t;,|" // on a tie, commas are more likely to be part of the values
	if rest, ok := strings.CutPrefix(text, "sep="); ok && len(rest) > 1 && (rest[1] == '\n' || rest[1] == '\r') {
		candidates, text = rest[:1], rest[1:] // Excel's own hint
	}
	best := -1
	for _, d := range []byte(candidates) {
		if line, score := findHeader(sample(text, d), expected); score > best {
			delimiter, headerLine, best = d, line, score
		}
	}
	return delimiter, headerLine
}

func sample(text string, delimiter byte) []Row {
	var rows []Row
	for s := newSplitter(text, delimiter); s.more() && len(rows) < sampleRecords; {
		row, err := s.next()
		if err != nil {
			break
		}
		if filled(row.Fields) > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// findHeader gives the line of the likeliest header among rows, and a score
// that is higher the more they look like a table under it.
func findHeader(rows []Row, expected []string) (line, score int) {
	if len(rows) == 0 {
		return 0, 0
	}
	widths := map[int]int{}
	usual, fullest := 0, 0
	for _, r := range rows {
		w := len(r.Fields)
		widths[w]++
		if widths[w] >= widths[usual] {
			usual = w
		}
		fullest = max(fullest, filled(r.Fields))
	}
	header, found := 0, 0
	for i, r := range rows {
		// A later row wins only over a title that happens to name a column.
		n := countNamed(r.Fields, expected)
		if n > found || (n > 0 && n == found && filled(rows[header].Fields) == 1 && filled(r.Fields) > 1) {
			header, found = i, n
		}
	}
	if found == 0 {
		header = max(0, slices.IndexFunc(rows, func(r Row) bool {
			return len(r.Fields) >= usual && 2*filled(r.Fields) > fullest
		}))
	}
	width := len(rows[header].Fields)
	score = found * 2 * sampleRecords
	if width > 1 {
		score += widths[width]
	} else if usual == 1 {
		score++ // one column, and this delimiter does not cut its values
	}
	return rows[header].Line, score
}

func countNamed(fields, names []string) (n int) {
	for _, name := range names {
		if _, ok := Find(fields, name); ok {
			n++
		}
	}
	return n
}

func filled(fields []string) (n int) {
	for _, f := range fields {
		if f != "" {
			n++
		}
	}
	return n
}
