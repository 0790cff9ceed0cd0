package sqlscan

import (
	"slices"
	"strings"
)

// statements splits SQL at its semicolons, and leaves out the empty.
func statements(sql string) (all []tokens) {
	rest := tokenize(sql, Standard)
	for len(rest) > 0 {
		end := slices.IndexFunc(rest, func(t token) bool { return t.isSymbol(';') })
		if end < 0 {
			return append(all, rest)
		}
		if end > 0 {
			all = append(all, rest[:end])
		}
		rest = rest[end+1:]
	}
	return all
}

// IsSingle reports whether SQL is one statement.
func IsSingle(sql string) bool { return len(statements(sql)) == 1 }

// IsQuery reports whether SQL is one statement that only reads. When in doubt, it says no.
func IsQuery(sql string) bool {
	all := statements(sql)
	if len(all) != 1 {
		return false
	}
	ts := all[0]
	if !ts[0].isWord("select", "with", "from", "values", "table") && !ts[0].isSymbol('(') {
		return false
	}
	writes := func(t token) bool { return t.isWord("insert", "update", "delete", "merge", "into") }
	return !slices.ContainsFunc(ts, writes)
}

// IsPivot reports whether SQL is one statement that only reads, and pivots. DuckDB makes several of such a one.
func IsPivot(sql string) bool {
	all := statements(sql)
	pivots := func(t token) bool { return t.isWord("pivot", "pivot_wider") }
	return len(all) == 1 && slices.ContainsFunc(all[0], pivots) && (pivots(all[0][0]) || IsQuery(sql))
}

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
