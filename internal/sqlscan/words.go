package sqlscan

import (
	"slices"
	"strings"
)

// Words is what a query's text shows of the columns that it may read.
type Words struct {
	names map[string]bool
	// Star says that it may read columns that it does not name.
	Star bool
	// ComparesTimes says that it sets something against a time macro, by <, > or BETWEEN.
	ComparesTimes bool
}

// WordsOf reads a query whose macros are not yet filled in.
func WordsOf(query string) Words {
	w := Words{names: map[string]bool{}}
	ts := tokenize(query, Standard)
	for i, t := range ts {
		before := ts.at(i - 1)
		switch {
		case t.kind == macro:
			w.ComparesTimes = w.ComparesTimes || ts.comparesTime(i)
		case t.isSymbol('*'):
			w.Star = w.Star || before.isWord("select", "distinct") || before.isSymbol('.') || before.isSymbol(',')
		case t.isWord("from"):
			w.Star = w.Star || before.kind == none || before.isSymbol('(')
		case t.isName():
			w.names[strings.ToLower(t.name())] = true
		}
	}
	return w
}

// Has reports whether the query spells a name, in any letter case.
func (w Words) Has(name string) bool { return w.names[strings.ToLower(name)] }

func (ts tokens) comparesTime(i int) bool {
	name := strings.ToLower(strings.Trim(ts[i].src, "{} \t"))
	if !slices.Contains([]string{"start", "end", "dstart", "dend"}, name) || ts.at(i+1).isSymbol(':') {
		return false // a cast makes it something else
	}
	isOrder := func(t token) bool { return t.isSymbol('<') || t.isSymbol('>') }
	before := ts.at(i - 1)
	if before.isSymbol('=') {
		before = ts.at(i - 2)
	}
	return isOrder(before) || before.isWord("between") || isOrder(ts.at(i+1))
}
