package tabular

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// namer gives columns names that are distinct in any letter case. For each that is taken, it has the next suffix to try.
type namer map[string]int

func (taken namer) name(wanted string) string {
	if wanted == "" {
		wanted = fmt.Sprintf("column%d", len(taken))
	}
	unique, lower := wanted, strings.ToLower(wanted)
	for taken[strings.ToLower(unique)] > 0 {
		unique = fmt.Sprintf("%s_%d", wanted, taken[lower])
		taken[lower]++
	}
	taken[strings.ToLower(unique)] = 1
	return strings.Clone(unique)
}

// Find gives the position of name among names. An exact match wins; failing
// that, names are compared as Fold leaves them.
func Find(names []string, name string) (int, bool) {
	if i := slices.Index(names, name); i >= 0 {
		return i, true
	}
	folded := Fold(name)
	i := slices.IndexFunc(names, func(n string) bool { return Fold(n) == folded })
	return i, i >= 0
}

// Fold gives a column name in lower case, with one underscore between words.
func Fold(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return unicode.IsSpace(r) || r == '_' || r == '-'
	})
	return strings.Join(words, "_")
}
