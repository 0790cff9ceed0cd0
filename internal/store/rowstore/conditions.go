package rowstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// Within is a condition that an integer lies in a set.
func Within(expression string, set span.Set) string {
	terms := make([]string, len(set))
	for i, r := range set {
		terms[i] = fmt.Sprintf("%s >= %d AND %[1]s < %[3]d", expression, r.Lo, r.Hi)
	}
	return AnyOf(terms)
}

// AnyOf joins conditions with OR, as a balanced tree, since databases limit the depth of an expression.
func AnyOf(terms []string) string {
	switch n := len(terms); n {
	case 0:
		return "(1 = 0)"
	case 1:
		return "(" + terms[0] + ")"
	default:
		return "(" + AnyOf(terms[:n/2]) + " OR " + AnyOf(terms[n/2:]) + ")"
	}
}

// Selecting is a condition for a selection's rows, from those for a tuple of key values and for a set of periods.
func Selecting(sel []store.Slice, hasKeys func([]string) []string, inPeriods func(span.Set) string) string {
	var terms []string
	for i := 0; i < len(sel); {
		var periods span.Builder
		keys := sel[i].Keys
		for ; i < len(sel) && slices.Equal(sel[i].Keys, keys); i++ {
			periods.Add(sel[i].Periods.Lo, sel[i].Periods.Hi)
		}
		terms = append(terms, strings.Join(append(hasKeys(keys), inPeriods(periods.Set())), " AND "))
	}
	return AnyOf(terms)
}
