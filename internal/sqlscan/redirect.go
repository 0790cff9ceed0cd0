package sqlscan

import (
	"strings"
)

// Redirect makes a query read a view wherever it reads a table. The keys of views are as Tables spells them, and its
// values are ready for SQL. The table's name still qualifies its columns.
func Redirect(query string, views map[string]string) string { return Standard.Redirect(query, views) }

// Redirect is the package's, for a dialect.
func (d Dialect) Redirect(query string, views map[string]string) string {
	s := scan(query, d)
	var b strings.Builder
	copied := 0
	replace := func(first, end int, text string) {
		b.WriteString(query[copied:s.at(first).start] + " " + text)
		copied = s.at(end - 1).end()
	}
	tables := s.referencesByToken()
	for i := 0; i < len(s.tokens); i++ {
		if r, isTable := tables[i]; isTable {
			if view, ok := views[r.name]; ok {
				replace(r.first, r.end, view+s.aliasFor(r))
			}
			i = r.end - 1
			continue
		}
		// In database.schema.table.column, all before the table must go.
		if table := s.tableOfColumn(i, views); table > i {
			replace(i, table, "")
		}
	}
	return b.String() + query[copied:]
}

// referencesByToken has each reference under the index of its first token.
func (s *scanner) referencesByToken() map[int]reference {
	found := map[int]reference{}
	for _, r := range s.references {
		found[r.first] = r
	}
	return found
}

// tableOfColumn returns where the table's own name stands in a column's name that begins at first,
// if it is one with a view. Otherwise it is 0.
func (s *scanner) tableOfColumn(first int, views map[string]string) int {
	if !s.isQualifier(first) {
		return 0
	}
	written := ""
	for i := first; s.at(i).isSymbol('.') || s.at(i).isName() && s.at(i+1).isSymbol('.'); i++ {
		written += strings.ToLower(s.at(i).name())
		for table := range views {
			if i > first && strings.HasSuffix("."+strings.ToLower(table), "."+written) {
				return i
			}
		}
	}
	return 0
}

// aliasFor keeps a table's name for it, unless it has an alias or may have none.
func (s *scanner) aliasFor(r reference) string {
	before, after := s.at(r.first-1), s.at(r.end)
	isAliased := before.isSymbol(':') || after.isName() && !after.isWord(afterTable...)
	if isAliased || before.isWord("table", "pivot", "unpivot", "summarize", "describe") {
		return ""
	}
	if s.dialect == BigQuery { // where one pair of backticks may hold the whole name
		return " AS `" + r.name[strings.LastIndexByte(r.name, '.')+1:] + "`"
	}
	if s.isBracketed(r.end - 3) {
		return ` AS "` + s.at(r.end-2).src + `"`
	}
	return " AS " + s.at(r.end-1).src
}

// Untrack marks each table that passes a test, so that Tables leaves it out.
func (d Dialect) Untrack(query string, test func(table string) bool) string {
	s := scan(query, d)
	var b strings.Builder
	copied := 0
	for _, r := range s.references {
		if test(r.name) {
			at := s.at(r.first).start
			b.WriteString(query[copied:at] + "/* @ignoreupstream */ ")
			copied = at
		}
	}
	return b.String() + query[copied:]
}

// afterTable are the keywords that may follow a table that has no alias.
var afterTable = strings.Fields(`anti asof cross except fetch for full group having inner intersect join left limit
	natural offset on order pivot positional qualify returning right select semi tablesample union unpivot using when
	where window with`)
