package check

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Details is all that people are told of a finding under its Summary. Each line is indented, and ends.
func (f Finding) Details() string {
	var lines []string
	_, more, _ := strings.Cut(f.Message, "\n")
	for _, text := range []string{more, f.Sample.String(), f.Output, f.Fix} {
		for line := range strings.Lines(strings.Trim(text, "\n")) {
			lines = append(lines, "    "+strings.TrimRight(line, " \n")+"\n")
		}
	}
	return strings.Join(lines, "")
}

// String lays the rows out in columns.
func (s *Sample) String() string {
	if s == nil {
		return ""
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	header := make([]*string, len(s.Columns))
	for i := range s.Columns {
		header[i] = &s.Columns[i]
	}
	for _, row := range append([][]*string{header}, s.Rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // a builder takes any write
	}
	_ = table.Flush()
	return b.String()
}

func oneLine(cell *string) string {
	if cell == nil {
		return "NULL"
	}
	if strings.ContainsFunc(*cell, unicode.IsControl) || strings.TrimSpace(*cell) != *cell || *cell == "" {
		return fmt.Sprintf("%q", *cell)
	}
	return *cell
}
