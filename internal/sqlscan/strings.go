package sqlscan

import "strings"

// Rewrite offers change each string, with its quotes, and each macro outside one. It puts the answer in its place.
// Where a type's name stands before a string, as in DATE '2024-01-01', that is replaced too, and passed in upper case.
func (d Dialect) Rewrite(sql string, change func(source, typeName string) (string, bool)) string {
	var b strings.Builder
	copied := 0
	ts := tokenize(sql, d)
	for i, t := range ts {
		if t.kind != text && t.kind != macro {
			continue
		}
		from, typeName := t.start, ""
		if before := ts.at(i - 1); t.kind == text && before.isWord("date", "datetime", "timestamp") {
			from, typeName = before.start, strings.ToUpper(before.src)
		}
		if changed, ok := change(t.src, typeName); ok {
			b.WriteString(sql[copied:from] + changed)
			copied = t.end()
		}
	}
	return b.String() + sql[copied:]
}

// Selected returns the expressions of a query's outermost SELECT, or of the first where there are several, each as Normalize spells it.
func (d Dialect) Selected(query string) (expressions []string) {
	depth, inList := 0, false
	var words []string
	ts := tokenize(query, d)
	for i, t := range ts {
		endsList := t.isWord("from", "union", "where") && !ts.at(i-1).isWord("distinct") || t.isSymbol(';')
		switch {
		case depth == 0 && !inList:
			inList = t.isWord("select")
		case depth == 0 && endsList:
			return append(expressions, strings.Join(words, " "))
		case depth == 0 && t.isSymbol(','):
			expressions, words = append(expressions, strings.Join(words, " ")), nil
		case inList && (words != nil || !t.isWord("distinct")):
			words = append(words, t.src)
		}
		if t.isSymbol('(') || t.isSymbol('[') {
			depth++
		} else if t.isSymbol(')') || t.isSymbol(']') {
			depth--
		}
	}
	return append(expressions, strings.Join(words, " "))
}
