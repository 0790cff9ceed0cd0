package sqlscan

import (
	"slices"
	"strings"
)

// Attached returns the files that ATTACH statements name.
func Attached(sql string) (files []string) {
	for _, ts := range statements(sql) {
		i := slices.IndexFunc(ts, func(t token) bool { return t.kind == text })
		if ts[0].isWord("attach") && i >= 0 {
			files = append(files, ts[i].value())
		}
	}
	return files
}

// Files returns the names or patterns of files that SQL may read: FROM 'a.csv', FROM "a.csv", read_csv('a.csv').
func Files(sql string) (files []string) {
	s := scan(sql, Standard)
	for i, t := range s.tokens {
		before := s.at(i - 1)
		switch {
		case t.kind == text && (s.literalTables[i] || before.isWord("from")):
			files = append(files, t.value())
		case t.isSymbol('(') && before.isReader():
			files = append(files, s.firstArgument(i+1)...)
		}
	}
	for _, r := range s.references {
		if strings.Contains(r.name, ".") {
			files = append(files, r.name)
		}
	}
	return files
}

// isReader reports whether t names one of DuckDB's functions that read files.
func (t token) isReader() bool {
	name := strings.ToLower(t.src)
	return t.kind == word && (strings.HasPrefix(name, "read_") || strings.HasSuffix(name, "_scan"))
}

// firstArgument returns the strings of an argument that is one, or a list of them, and not an expression.
func (ts tokens) firstArgument(i int) (values []string) {
	isList := ts.at(i).isSymbol('[')
	if isList {
		i++
	}
	for ; ts.at(i).kind == text; i += 2 {
		next := ts.at(i + 1)
		if next.isSymbol(',') || next.isSymbol(')') || next.isSymbol(']') {
			values = append(values, ts.at(i).value())
		}
		if !isList || !next.isSymbol(',') {
			break
		}
	}
	return values
}

// value is the text of a plain string.
func (t token) value() string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(t.src, "'"), "'"), "''", "'")
}
