package sqlscan

import (
	"maps"
	"slices"
	"strings"
)

// Rename returns the query with each table that a key of names calls now called by its value: where
// it is read, and where it qualifies a column. Columns, aliases and strings keep their spelling.
func Rename(query string, names map[string]string) string {
	s := scan(query, Standard)
	tables := s.referencesByToken()
	var b strings.Builder
	copied := 0
	for i := 0; i < len(s.tokens); {
		table, isTable := tables[i]
		end := max(table.end, i+1)
		if isTable || s.isQualifier(i) {
			mention := s.tokens[i:end]
			text, ok := respell(mention, names)
			if ok {
				b.WriteString(query[copied:mention[0].start])
				b.WriteString(" " + text + " ")
				copied = mention[len(mention)-1].end()
			}
		}
		i = end
	}
	return b.String() + query[copied:]
}

// isQualifier reports whether a token is the t of t.column, and no name that the query itself gave.
func (s *scanner) isQualifier(i int) bool {
	t := s.at(i)
	return t.isName() && s.at(i+1).isSymbol('.') && !s.at(i-1).isSymbol('.') && !s.given[strings.ToLower(t.name())]
}

// respell writes the other name of a mention in the same manner: quoted by choice, or in capitals.
func respell(mention tokens, names map[string]string) (string, bool) {
	written := ""
	for _, t := range mention {
		written += t.name()
	}
	other, ok := names[written]
	if !ok {
		known := slices.Sorted(maps.Keys(names))
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, written) })
		if i < 0 {
			return "", false
		}
		other = names[known[i]]
		if written == strings.ToUpper(written) {
			other = strings.ToUpper(other)
		}
	}
	quotedByChoice := mention[0].kind == quoted && !needsQuotes(written)
	if quotedByChoice || needsQuotes(other) {
		return `"` + strings.ReplaceAll(other, `"`, `""`) + `"`, true
	}
	return other, true
}

func needsQuotes(name string) bool {
	for part := range strings.SplitSeq(name, ".") {
		if part == "" || '0' <= part[0] && part[0] <= '9' {
			return true
		}
		if slices.ContainsFunc([]byte(part), func(c byte) bool { return !isWordByte(c) }) {
			return true
		}
	}
	return false
}
