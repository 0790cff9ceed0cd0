package sqlscan

import (
	"slices"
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
	for i := 0; i < len(s.tokens); i++ {
		at := slices.IndexFunc(s.references, func(r reference) bool { return r.first == i })
		if at >= 0 {
			r := s.references[at]
			if view, ok := views[r.name]; ok {
				replace(r.first, r.end, view+s.aliasFor(r))
			}
			i = r.end - 1
			continue
		}
		// In schema.table.column, the schema must go.
		if s.isQualifier(i) && s.at(i+3).isSymbol('.') && views[s.at(i).name()+"."+s.at(i+2).name()] != "" {
			replace(i, i+2, "")
		}
	}
	return b.String() + query[copied:]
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
	return " AS " + s.at(r.end-1).src
}

// Untrack marks each table that passes a test, so that Tables leaves it out.
func (d Dialect) Untrack(query string, test func(table string) bool) string {
	s := scan(query, d)
	for _, r := range slices.Backward(s.references) {
		if at := s.at(r.first).start; test(r.name) {
			query = query[:at] + "/* @ignoreupstream */ " + query[at:]
		}
	}
	return query
}

// afterTable are the keywords that may follow a table that has no alias.
var afterTable = strings.Fields(`anti asof cross except fetch for full group having inner intersect join left limit
	natural offset on order pivot positional qualify returning right select semi tablesample union unpivot using when
	where window with`)
