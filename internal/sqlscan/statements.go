package sqlscan

import (
	"slices"
	"strings"
)

// statements splits SQL at its semicolons, and leaves out the empty.
func statements(sql string) []tokens { return Standard.statements(sql) }

func (d Dialect) statements(sql string) (all []tokens) {
	rest := tokenize(sql, d)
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

// Split returns the text of each statement. A trigger of SQLite's keeps those of its body.
func (d Dialect) Split(sql string) (texts []string) {
	for _, ts := range d.wholeStatements(sql) {
		texts = append(texts, sql[ts[0].start:ts[len(ts)-1].end()])
	}
	return texts
}

func (d Dialect) wholeStatements(sql string) (all []tokens) {
	inTrigger := false
	for _, ts := range d.statements(sql) {
		if inTrigger {
			all[len(all)-1] = slices.Concat(all[len(all)-1], ts)
			inTrigger = !ts[0].isWord("end")
			continue
		}
		all = append(all, ts)
		isTrigger := ts[0].isWord("create") && (ts.at(1).isWord("trigger") || ts.at(2).isWord("trigger"))
		inTrigger = isTrigger && slices.ContainsFunc(ts, func(t token) bool { return t.isWord("begin") })
	}
	return all
}

// Trim ends SQL with its last word, so that more can follow it.
func (d Dialect) Trim(sql string) string {
	all := d.statements(sql)
	if len(all) == 0 {
		return ""
	}
	last := all[len(all)-1]
	return strings.TrimPrefix(sql[:last[len(last)-1].end()], byteOrderMark)
}

// LeavesOpen reports whether statements begin a transaction, and do not end it.
func (d Dialect) LeavesOpen(sql string) (isOpen bool) {
	for _, ts := range d.wholeStatements(sql) {
		for i, t := range ts {
			next := ts.at(i + 1)
			// In a warehouse, BEGIN may open a block, and a transaction may begin or end inside one.
			begins := t.isWord("begin") && i == 0 && (d == Standard || next.kind == none || next.isWord("work", "name"))
			ends := t.isWord("commit", "rollback") && !next.isWord("to") || t.isWord("end", "abort") && d == Standard
			switch {
			case begins, t.isWord("begin", "start") && next.isWord("transaction"):
				isOpen = true
			case ends && (i == 0 || d != Standard):
				isOpen = false
			}
		}
	}
	return isOpen
}

// IsSingle reports whether SQL is one statement.
func IsSingle(sql string) bool { return len(statements(sql)) == 1 }

// IsQuery reports whether SQL is one statement that only reads. When in doubt, it says no.
func IsQuery(sql string) bool { return Standard.IsQuery(sql) }

// IsQuery is the package's, for a dialect.
func (d Dialect) IsQuery(sql string) bool {
	all := d.statements(sql)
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
