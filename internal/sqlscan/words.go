package sqlscan

import (
	"slices"
	"strings"
)

// Words is what a query's text shows of the columns that it may read.
type Words struct {
	// names, compared and computed are in lower case.
	names, compared, computed map[string]bool
	// Star says that it may read columns that it does not name.
	Star bool
	// HasTimes says that it has a time macro.
	HasTimes bool
	// ComparesTimes says that it sets something against a time macro, by <, >, = or BETWEEN.
	ComparesTimes bool
}

// WordsOf reads a query whose macros are not yet filled in.
func WordsOf(query string) Words { return Standard.WordsOf(query) }

// WordsOf is the package's, for a dialect.
func (d Dialect) WordsOf(query string) Words {
	w := Words{names: map[string]bool{}, compared: map[string]bool{}, computed: map[string]bool{}}
	ts := tokenize(query, d)
	for i, t := range ts {
		before := ts.at(i - 1)
		switch {
		case t.isTimeMacro():
			w.HasTimes = true
			operand, compares := ts.comparedWith(i)
			w.ComparesTimes = w.ComparesTimes || compares
			w.compared[strings.ToLower(operand)] = true
		case t.isSymbol('*'):
			w.Star = w.Star || before.isWord("select", "distinct") || before.isSymbol('.') || before.isSymbol(',') ||
				ts.at(i+1).isWord("from", "exclude", "replace")
		case t.isWord("from"):
			w.Star = w.Star || before.kind == none || before.isSymbol('(')
		case t.isName():
			name := strings.ToLower(t.name())
			w.names[name] = true
			w.computed[name] = w.computed[name] || ts.needsNumber(i)
		}
	}
	// What is compared under another name, as in `seen AS t`, is compared too.
	for i, t := range slices.Backward(ts) {
		if t.isName() && w.Compares(t.name()) && ts.at(i-1).isWord("as") {
			w.compared[strings.ToLower(ts.columnEndingAt(i-2))] = true
		}
	}
	return w
}

// Has reports whether the query spells a name, in any letter case.
func (w Words) Has(name string) bool { return w.names[strings.ToLower(name)] }

// MayGive reports whether the query's result may have a column. It errs towards yes: some words bring columns that are not spelt.
func (w Words) MayGive(column string) bool {
	unspelt := []string{"columns", "pivot", "unpivot", "unnest", "table", "with", "union"}
	return w.Star || w.Has(column) || slices.ContainsFunc(unspelt, w.Has)
}

// Compares reports whether the query sets a column against a time macro, and converts neither by itself.
func (w Words) Compares(column string) bool {
	return column != "" && w.compared[strings.ToLower(column)]
}

// Computes reports whether the query uses a column as text cannot be used: in arithmetic, in a sum, or against a number.
func (w Words) Computes(column string) bool { return w.computed[strings.ToLower(column)] }

// needsNumber is Computes for the name at i.
func (ts tokens) needsNumber(i int) bool {
	left, right := i-1, i+1
	for ts.at(left).isSymbol('.') {
		left -= 2
	}
	before, after := ts.at(left), ts.at(right)
	for ts.at(right).isComparison() {
		right++
	}
	switch {
	case after.isSymbol('(') || after.isSymbol(':') || after.isSymbol('[') || after.isSymbol('.'):
		return false // the operand is something made of it
	case before.isSymbol('(') && (after.isSymbol(')') || after.isSymbol(',')):
		return ts.at(left-1).isWord("sum", "avg", "mean", "stddev", "variance", "round", "abs", "floor", "ceil", "sqrt")
	case after.isComparison() && ts.at(right).isNumber():
		return true
	}
	isArrow := after.isSymbol('-') && ts.at(i+2).isSymbol('>')
	return before.isArithmetic() || after.isArithmetic() && !isArrow
}

func (t token) isArithmetic() bool { return t.kind == symbol && strings.Contains("+-*/%", t.src) }

func (t token) isNumber() bool { return t.kind == word && '0' <= t.src[0] && t.src[0] <= '9' }

func (t token) isTimeMacro() bool {
	name, _ := wholeMacro(t)
	return slices.Contains([]string{"start", "end", "dstart", "dend"}, strings.ToLower(name))
}

func (t token) isComparison() bool {
	return t.kind == symbol && strings.Contains("<>=!", t.src)
}

// comparedWith reports whether the macro at i is one side of a comparison. column is the other, if that is a bare one.
func (ts tokens) comparedWith(i int) (column string, compares bool) {
	if ts.at(i + 1).isSymbol(':') {
		return "", false // a cast makes it something else
	}
	left, right := i-1, i+1
	for ts.at(left).isComparison() {
		left--
	}
	for ts.at(right).isComparison() {
		right++
	}
	if ts.at(i-1).isWord("and") && ts.at(i-3).isWord("between") {
		left = i - 3
	}
	switch {
	case ts.at(left).isWord("between") && ts.at(left-1).isWord("not"):
		return ts.columnEndingAt(left - 2), true
	case ts.at(left).isWord("between"):
		return ts.columnEndingAt(left - 1), true
	case left < i-1:
		return ts.columnEndingAt(left), true
	case right > i+1:
		return ts.columnStartingAt(right), true
	}
	return "", false
}

// columnEndingAt returns the c of an operand that is `c`, `t.c`, `min(c)` or `max(c)`, and otherwise "".
func (ts tokens) columnEndingAt(i int) string {
	last := ts.at(i)
	if last.isSymbol(')') {
		open := i - 2
		for ts.at(open).isSymbol('.') {
			open -= 2
		}
		if ts.at(open).isSymbol('(') && ts.at(open-1).isWord("min", "max") {
			return ts.columnEndingAt(i - 1)
		}
	}
	if !last.isName() || ts.at(i-1).isSymbol(':') {
		return ""
	}
	return last.name()
}

func (ts tokens) columnStartingAt(i int) string {
	if ts.at(i).isWord("min", "max") && ts.at(i+1).isSymbol('(') {
		i += 2
	}
	for ts.at(i + 1).isSymbol('.') {
		i += 2
	}
	next := ts.at(i + 1)
	if !ts.at(i).isName() || next.isSymbol('(') || next.isSymbol(':') || next.isSymbol('|') {
		return ""
	}
	return ts.at(i).name()
}
