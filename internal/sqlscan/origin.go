package sqlscan

import (
	"slices"
	"strings"
)

// mixingWords are those by which one row of a result may depend on several that were read.
var mixingWords = []string{
	"select", "join", "over", "qualify", "group", "having", "distinct", "limit", "offset", "fetch", "top",
	"union", "intersect", "except", "minus", "pivot", "unpivot", "sample", "tablesample", "connect", "rownum",
}

// MixesRows reports whether a piece of an expression might look beyond its own row.
func (d Dialect) MixesRows(piece string) bool { return tokenize(piece, d).mixRows() }

func (ts tokens) mixRows() bool {
	for i, t := range ts {
		startsSubquery := t.isWord("from", "table") && ts.at(i-1).isSymbol('(')
		if startsSubquery || t.isWord(mixingWords...) {
			return true
		}
	}
	return false
}

// Origin returns the column of a table that a query hands on unchanged as one of its own. It is false unless each row of
// the result plainly comes from one row of that table: the query must be a chain of simple SELECTs, each from the one before.
func (d Dialect) Origin(query, column, table string) (origin string, ok bool) {
	named, step, ok := splitWith(tokenize(query, d))
	for ok {
		var from string
		column, from, ok = step.handsOn(column)
		at := slices.IndexFunc(named, func(n namedQuery) bool { return strings.EqualFold(n.name, from) })
		if at < 0 {
			return column, ok && from == table
		}
		named, step = named[:at], named[at].body
	}
	return "", false
}

type namedQuery struct {
	name string
	body tokens
}

// splitWith parts the queries of a WITH from the one that follows them.
func splitWith(ts tokens) (named []namedQuery, last tokens, ok bool) {
	if !ts.at(0).isWord("with") {
		return nil, ts, true
	}
	for {
		if !ts.at(1).isName() || !ts.at(2).isWord("as") || !ts.at(3).isSymbol('(') {
			return nil, nil, false
		}
		body, rest, closed := ts[4:].cutOutsideBrackets(func(t token) bool { return t.isSymbol(')') })
		if !closed {
			return nil, nil, false
		}
		named, ts = append(named, namedQuery{ts[1].name(), body}), rest
		if !ts.at(0).isSymbol(',') {
			return named, ts, true
		}
	}
}

func (ts tokens) cutOutsideBrackets(matches func(token) bool) (before, after tokens, found bool) {
	depth := 0
	for i, t := range ts {
		switch {
		case depth == 0 && matches(t):
			return ts[:i], ts[i+1:], true
		case t.isSymbol('(') || t.isSymbol('[') || t.isSymbol('{'):
			depth++
		case t.isSymbol(')') || t.isSymbol(']') || t.isSymbol('}'):
			depth--
		}
	}
	return ts, nil, false
}

// handsOn follows a column through `SELECT items FROM name [[AS] alias] [WHERE condition]`.
func (ts tokens) handsOn(column string) (origin, from string, ok bool) {
	if !ts.at(0).isWord("select") || ts[1:].mixRows() {
		return "", "", false
	}
	items, rest, _ := ts[1:].cutOutsideBrackets(func(t token) bool { return t.isWord("from") })
	source, _, _ := rest.cutOutsideBrackets(func(t token) bool { return t.isWord("where") })
	isOneTable := len(source) > 0 && len(source) <= 3 && !slices.ContainsFunc(source, func(t token) bool { return !t.isName() })
	if !isOneTable {
		return "", "", false
	}
	alias := source[len(source)-1].name()
	var origins []string
	for more := true; more; {
		var item tokens
		item, items, more = items.cutOutsideBrackets(func(t token) bool { return t.isSymbol(',') })
		if item.at(1).isSymbol('.') && strings.EqualFold(item[0].name(), alias) {
			item = item[2:]
		}
		first, last := item.at(0), item.at(len(item)-1)
		isRenamed := len(item) == 2 || len(item) == 3 && item[1].isWord("as")
		switch {
		case first.isSymbol('*') && len(item) == 1:
			origins = append(origins, column)
		case first.isSymbol('*'):
			return "", "", false
		case !last.isName() || !strings.EqualFold(last.name(), column):
		case first.isName() && (len(item) == 1 || isRenamed):
			origins = append(origins, first.name())
		default:
			return "", "", false
		}
	}
	if len(origins) != 1 {
		return "", "", false
	}
	return origins[0], source[0].name(), true
}
