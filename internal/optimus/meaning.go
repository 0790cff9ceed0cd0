package optimus

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// This file knows the few shapes of SQL that are sure to mean the same in a `sql` job. Its patterns are for normalized text.

const (
	// columnPattern captures a column with its qualifier.
	columnPattern = "((?:\\w+ \\. )?`?\\w+`?)"
	timeTypes     = `(?:date|timestamp|datetime)`
	firstDay      = `date \( \{\{dstart\}\} \)`
	// Marks stand for Optimus's strings: a date, a time, and either after a type's name.
	dateMark, timeMark, typedMark = "{{date}}", "{{time}}", "{{typed}}"
)

func pattern(text string) lazy.Pattern { return lazy.Regexp("(?i)" + text) }

// asTime is a pattern for something, bare or converted to a type of time.
func asTime(inner string) string {
	return `(?:` + inner + `|` + timeTypes + ` \( ` + inner + ` \)|cast \( ` + inner + ` as ` + timeTypes + ` \))`
}

// timeUse is what stands before and after a string where BigQuery reads it as a time. mark is "" if it may be of either kind.
type timeUse struct {
	mark          string
	before, after lazy.Pattern
}

var (
	anyMark   = pattern(`\{\{(?:date|time)\}\}`)
	operand   = `(?:` + asTime(columnPattern) + `|` + asTime(`\{\{\w+\}\}`) + `)`
	opening   = `(?:^|\b(?:where|and|or|not|on|when|having|qualify|select) |[(,] )`
	comparing = ` (?:(?:[<>=!] )+|(?:not )?between (?:` + operand + ` and )?)`
	closing   = `(?:$| [^|(.\[])`
	timeUses  = []timeUse{
		{"", pattern(opening + operand + comparing + `$`), pattern(`^` + closing)},
		{"", pattern(opening + `$`), pattern(`^` + comparing + operand + closing)},
		{"", pattern(`\b` + timeTypes + ` \( $`), pattern(`^ \)`)},
		{"", pattern(`cast \( $`), pattern(`^ as ` + timeTypes + ` \)`)},
		{dateMark, pattern(`\bdate_(?:add|sub|trunc|diff) \( $`), pattern(`^ ,`)},
		{timeMark, pattern(`\b(?:date|datetime|timestamp_(?:add|sub|trunc|diff)) \( $`), pattern(`^ ,`)},
	}
)

// usesTimeAsText reports whether a query with marks has one where it may have to be a string.
func usesTimeAsText(marked string) bool {
	text := sqlscan.BigQuery.Normalize(marked)
	for _, at := range anyMark().FindAllStringIndex(text, -1) {
		fits := func(use timeUse) bool {
			isOfKind := use.mark == "" || use.mark == text[at[0]:at[1]]
			return isOfKind && use.before().MatchString(text[:at[0]]) && use.after().MatchString(text[at[1]:])
		}
		if !slices.ContainsFunc(timeUses, fits) {
			return true
		}
	}
	return false
}

var (
	startPattern = asTime(asTime(`\{\{dstart\}\}`))
	fromStart    = pattern(`^` + asTime(columnPattern) + ` > = ` + startPattern + `$`)
	beforeEnd    = pattern(`^` + asTime(columnPattern) + ` < ` + asTime(asTime(`\{\{dend\}\}`)) + `$`)
	onFirstDay   = pattern(`^` + asTime(columnPattern) + ` = (?:` + firstDay + `|(?:date|cast) \( ` + firstDay + `(?: as date)? \))$`)
	namesColumn  = pattern(`^` + asTime(columnPattern) + `(?: as ` + columnPattern + `)?$`)
	namesStart   = pattern(`^` + startPattern + ` as ` + columnPattern + `$`)
	namesAll     = pattern(`^(?:(\w+) \. )?\*$`)
	takesDate    = pattern(`\bdate\b`)
)

// windowShape is what all of a job's windows have in common.
type windowShape struct{ isWholeDays, isOneDay bool }

// columnsIn returns the columns that a pattern captures, in lower case. There are none if it takes dates that would cut a window.
func (w windowShape) columnsIn(text string, p lazy.Pattern) (columns []string) {
	found := p().FindStringSubmatch(text)
	if found == nil || !w.isWholeDays && takesDate().MatchString(text) {
		return nil
	}
	for _, column := range found[1:] {
		if column != "" {
			columns = append(columns, strings.ToLower(strings.ReplaceAll(column, "`", "")))
		}
	}
	return columns
}

// bounded returns the columns that some conditions keep to the window, and whether they do nothing else.
func (w windowShape) bounded(conditions []string) (columns []string, isAll bool) {
	var from, before []string
	for _, condition := range conditions {
		from = append(from, w.columnsIn(condition, fromStart)...)
		before = append(before, w.columnsIn(condition, beforeEnd)...)
		if w.isOneDay {
			columns = append(columns, w.columnsIn(condition, onFirstDay)...)
		}
	}
	used := len(columns)
	for _, column := range from {
		if slices.Contains(before, column) {
			columns, used = append(columns, column), used+2
		}
	}
	return columns, used == len(conditions)
}

// columnOfFilter returns the column of a PARTITION_FILTER that picks all the rows of the window and no others, or "".
func (w windowShape) columnOfFilter(filter string) string {
	columns, isAll := w.bounded(sqlscan.BigQuery.Conditions("where " + filter))
	if !isAll || len(columns) != 1 {
		return ""
	}
	return bareName(columns[0])
}

// columnsInWindow returns those of a query's result that are sure to lie in the window.
func (w windowShape) columnsInWindow(query string) (columns []string) {
	if sqlscan.BigQuery.IsCompound(query) {
		return nil
	}
	bounded, _ := w.bounded(sqlscan.BigQuery.Conditions(query))
	for _, expression := range sqlscan.BigQuery.Selected(query) {
		columns = append(columns, w.columnsIn(expression, namesStart)...)
		named, all := w.columnsIn(expression, namesColumn), namesAll().FindStringSubmatch(expression)
		hasName := len(named) == 2 || !strings.Contains(expression, "(")
		for _, column := range bounded {
			switch {
			case all != nil && (all[1] == "" || strings.HasPrefix(column, strings.ToLower(all[1])+" . ")):
				columns = append(columns, bareName(column))
			case named != nil && hasName && isSameColumn(named[0], column):
				columns = append(columns, bareName(named[len(named)-1]))
			}
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

func bareName(column string) string { return column[strings.LastIndexByte(column, ' ')+1:] }

// isSameColumn counts on BigQuery to refuse a bare name that two tables have.
func isSameColumn(a, b string) bool { return a == b || a == bareName(b) || bareName(a) == b }
