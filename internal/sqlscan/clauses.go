package sqlscan

import (
	"iter"
	"strings"
)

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

// Conditions returns what the outermost WHERE joins by AND, each as Normalize spells it. With an OR between them, they are one.
// The AND of a BETWEEN cuts too.
func (d Dialect) Conditions(query string) (conditions []string) {
	var words, whole []string
	inWhere, hasOr := false, false
	for t, isOutermost := range tokenize(query, d).withDepth() {
		switch {
		case !inWhere:
			inWhere = isOutermost && whole == nil && t.isWord("where")
			continue
		case isOutermost && (t.isWord("group", "having", "qualify", "window", "order", "limit") || t.isSymbol(';')):
			inWhere = false
			continue
		case isOutermost && t.isWord("and"):
			conditions, words = append(conditions, strings.Join(words, " ")), nil
		default:
			words = append(words, t.src)
		}
		hasOr = hasOr || isOutermost && t.isWord("or")
		whole = append(whole, t.src)
	}
	switch {
	case whole == nil:
		return nil
	case hasOr:
		return []string{strings.Join(whole, " ")}
	}
	return append(conditions, strings.Join(words, " "))
}

// IsCompound reports whether a query's result is that of several SELECTs, as by UNION.
func (d Dialect) IsCompound(query string) bool {
	var before token
	for t, isOutermost := range tokenize(query, d).withDepth() {
		if isOutermost && (t.isWord("union", "intersect") || t.isWord("except") && !before.isSymbol('*')) {
			return true
		}
		before = t
	}
	return false
}

// withDepth yields each token, and whether it is outside all brackets and CASEs.
func (ts tokens) withDepth() iter.Seq2[token, bool] {
	return func(yield func(token, bool) bool) {
		depth := 0
		for i, t := range ts {
			isField := ts.at(i - 1).isSymbol('.')
			if t.isSymbol('(') || t.isSymbol('[') || t.isWord("case") && !isField {
				depth++
			}
			if !yield(t, depth == 0) {
				return
			}
			if t.isSymbol(')') || t.isSymbol(']') || t.isWord("end") && !isField {
				depth--
			}
		}
	}
}
