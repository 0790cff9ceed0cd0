package sqlscan

import "strings"

// mostRenamings bounds the chain of names through which a macro's value is followed.
const mostRenamings = 8

// MakesFromTimes reports whether a query makes a column of one value of a time macro, as in `{{dstart}}::date AS day`,
// be it under other names on the way. A series of times, from unnest or a table function, does not count.
func (d Dialect) MakesFromTimes(query, column string) bool {
	ts := tokenize(query, d)
	timed := map[string]bool{}
	for range mostRenamings {
		known := len(timed)
		ts.addTimedNames(timed)
		if len(timed) == known {
			break
		}
	}
	return timed[strings.ToLower(column)]
}

// brackets is what is known so far of the inside of a pair of brackets, or of the item in hand where that is a list of columns.
type brackets struct {
	inList, hasTimes, isSeries, isValues bool
}

// addTimedNames adds, in lower case, the names that a query gives to a macro's value or to one of the timed names.
func (ts tokens) addTimedNames(timed map[string]bool) {
	var outer []brackets
	var here brackets
	for i, t := range ts {
		before := ts.at(i - 1)
		switch {
		case t.isSymbol('(') || t.isSymbol('['):
			outer = append(outer, here)
			here = brackets{inList: before.isWord("replace") && ts.at(i-2).isSymbol('*'), isSeries: before.isWord("unnest")}
		case (t.isSymbol(')') || t.isSymbol(']')) && len(outer) > 0:
			inner := here
			here, outer = outer[len(outer)-1], outer[:len(outer)-1]
			here.hasTimes = here.hasTimes || inner.hasTimes && !inner.isSeries
			if inner.isValues && inner.hasTimes {
				ts.addColumnAliases(i+1, timed)
			}
		case t.isWord("select"), t.isSymbol(',') && here.inList:
			here = brackets{inList: true}
		case t.isWord("from"):
			here.inList = false
		case t.isWord("values"):
			here.isValues = true
		case t.isTimeMacro():
			here.hasTimes = true
		case !t.isName() || before.isSymbol(':'):
		case here.inList && here.hasTimes && ts.isAlias(i):
			timed[strings.ToLower(t.name())] = true
		case !before.isWord("as") && timed[strings.ToLower(t.name())]:
			here.hasTimes = true
		}
	}
}

// isAlias reports whether the name at i ends an item of a SELECT, and is no part of its expression.
func (ts tokens) isAlias(i int) bool {
	before, after := ts.at(i-1), ts.at(i+1)
	endsItem := after.kind == none || after.isSymbol(',') || after.isSymbol(')') || after.isWord("from", "union")
	followsValue := before.kind != symbol || before.isSymbol(')') || before.isSymbol(']')
	return before.isWord("as") || endsItem && followsValue
}

// addColumnAliases adds a and b, where `AS t(a, b)` begins at i.
func (ts tokens) addColumnAliases(i int, names map[string]bool) {
	if ts.at(i).isWord("as") {
		i++
	}
	if !ts.at(i + 1).isSymbol('(') {
		return
	}
	for i += 2; ts.at(i).isName(); i += 2 {
		names[strings.ToLower(ts.at(i).name())] = true
		if !ts.at(i + 1).isSymbol(',') {
			return
		}
	}
}
