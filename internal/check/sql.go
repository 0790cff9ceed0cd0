package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/tabular"
)

// This file spells the checks on columns for DuckDB. Each is given a SELECT of the rows to check.

// column is qualified, or a misspelt name could be taken for a function or for the row.
func column(name string) string { return "partita_row." + duck.Name(name) }

// Screen returns a query that answers, in one pass, with the number of rows and whether all checks on columns pass.
func (s Suite) Screen(rows string) string {
	passes := []string{"true"}
	for _, c := range s.Checks {
		switch c.Kind {
		case NotNull, Values:
			passes = append(passes, fmt.Sprintf("count(CASE WHEN %s THEN 1 END) = 0", c.Offends()))
		case Unique:
			passes = append(passes, fmt.Sprintf("count(%s) = count(DISTINCT %[1]s)", c.key()))
		}
	}
	return fmt.Sprintf("SELECT count(*), %s FROM (%s) AS partita_row", strings.Join(passes, " AND "), rows)
}

// Offenders returns a query of the rows that fail a check on columns.
func (c Check) Offenders(rows string) string {
	all := "SELECT partita_row.* FROM (" + rows + ") AS partita_row"
	if c.Kind != Unique {
		return all + " WHERE " + c.Offends()
	}
	return fmt.Sprintf("%s WHERE %s IS NOT NULL QUALIFY count(*) OVER (PARTITION BY %[3]s) > 1 ORDER BY %[3]s",
		all, c.key(), duck.List(c.Columns, column))
}

// key is what must be unique. It is null for a row that has none of the columns, which is for not_null to find.
func (c Check) key() string {
	if len(c.Columns) == 1 {
		return column(c.Columns[0])
	}
	present := make([]string, len(c.Columns))
	for i, name := range c.Columns {
		present[i] = column(name) + " IS NOT NULL"
	}
	return fmt.Sprintf("(CASE WHEN %s THEN row(%s) END)", strings.Join(present, " OR "), duck.List(c.Columns, column))
}

var (
	plainNumber = lazy.Regexp(`^-?(0|[1-9]\d{0,18})(\.\d{1,18})?$`)
	clock       = lazy.Regexp(`^\d\d:\d\d$`)
)

// Offends is the condition of a partita_row that fails NotNull or Values. Text must match to the letter, but 1.0 is 1.
func (c Check) Offends() string {
	value := column(c.Columns[0])
	if c.Kind == NotNull {
		return value + " IS NULL"
	}
	var numbers, truths, clocks []string
	for _, allowed := range c.Allowed {
		if plainNumber().MatchString(allowed) {
			numbers = append(numbers, allowed)
		}
		if lower := strings.ToLower(allowed); lower == "true" || lower == "false" {
			truths = append(truths, lower)
		}
		if clock().MatchString(allowed) {
			clocks = append(clocks, allowed+":00")
		}
	}
	text := "CAST(" + value + " AS VARCHAR)"
	matches := []string{fmt.Sprintf("%s IN (%s)", text, duck.List(c.Allowed, duck.Text))}
	if numbers != nil {
		matches = append(matches, fmt.Sprintf("typeof(%s) <> 'VARCHAR' AND TRY_CAST(%s AS DECIMAL(38, 18)) IN (%s)",
			value, text, duck.List(numbers, func(n string) string { return duck.Text(n) + "::DECIMAL(38, 18)" })))
	}
	if truths != nil {
		matches = append(matches, fmt.Sprintf("typeof(%s) = 'BOOLEAN' AND %s IN (%s)", value, text, duck.List(truths, duck.Text)))
	}
	if clocks != nil {
		matches = append(matches, fmt.Sprintf("typeof(%s) = 'TIME' AND %s IN (%s)", value, text, duck.List(clocks, duck.Text)))
	}
	inJSON := duck.List(c.Allowed, func(allowed string) string { return duck.Text(`"` + allowed + `"`) })
	matches = append(matches, fmt.Sprintf("typeof(%s) = 'JSON' AND %s IN (%s)", value, text, inJSON))
	return fmt.Sprintf("%s IS NOT NULL AND (%s) IS NOT TRUE", value, strings.Join(matches, " OR "))
}

// Mentions returns text that has every name that the checks read, for a store that goes by a query's words.
// A column that has only the likes of NA is null to a query that sums it, and so it is to a check, unless that lists them.
func (s Suite) Mentions() string {
	var b strings.Builder
	for _, c := range s.Checks {
		switch {
		case c.Kind == Query:
			b.WriteString(c.Text)
		case c.Kind == Unique:
			b.WriteString(duck.List(c.Columns, duck.Name))
		case c.OnColumns() && s.listsNoValue(c.Columns[0]):
			b.WriteString(duck.Name(c.Columns[0]))
		case c.OnColumns():
			b.WriteString("sum(" + duck.Name(c.Columns[0]) + ")")
		}
		b.WriteString("\n;\n")
	}
	return b.String()
}

// listsNoValue reports whether a Values check allows a column some text that elsewhere stands for null.
func (s Suite) listsNoValue(column string) bool {
	return slices.ContainsFunc(s.Checks, func(c Check) bool {
		return c.Kind == Values && strings.EqualFold(c.Columns[0], column) && slices.ContainsFunc(c.Allowed, tabular.IsPlaceholder)
	})
}
