package rowstore

import (
	"fmt"

	"github.com/partita-dev/partita/internal/span"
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
