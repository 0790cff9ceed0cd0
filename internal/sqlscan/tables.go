package sqlscan

import "strings"

// Tables returns the tables that a query reads, in order of first appearance. A name loses its quotes
// and keeps its letter case, and its parts are joined by dots. Left out are common table expressions,
// table functions, files, the table that a statement writes, and any name that follows the comment
// /* @ignoreupstream */.
func Tables(query string, dialect Dialect) []string {
	s := scan(query, dialect)
	var names []string
	seen := map[string]bool{}
	for i, r := range s.references {
		if !seen[r.name] && !s.isColumnPath(i) {
			seen[r.name] = true
			names = append(names, r.name)
		}
	}
	return names
}

// IgnoredTables returns the names that Tables leaves out for their comment.
func IgnoredTables(query string, dialect Dialect) []string { return scan(query, dialect).ignored }

func scan(query string, dialect Dialect) *scanner {
	s := &scanner{tokens: tokenize(query, dialect), dialect: dialect}
	s.scope, s.given, s.literalTables = &scope{query: true}, map[string]bool{}, map[int]bool{}
	for s.i < len(s.tokens) {
		s.step()
	}
	return s
}

type reference struct {
	name  string
	head  string // the first part of a dotted name, in lower case
	scope *scope
	// first and end bound its tokens.
	first, end int
}

type scanner struct {
	tokens
	dialect    Dialect
	i          int
	scope      *scope
	references []reference
	ignored    []string
	given      map[string]bool // the aliases and CTEs, in lower case
	// literalTables holds the index of each string that stands where a table may.
	literalTables map[int]bool
}

func (s *scanner) step() {
	t, sc := s.at(s.i), s.scope
	wantTable, wantAlias := sc.wantTable, sc.wantAlias
	sc.wantTable, sc.wantAlias = false, false
	switch {
	case wantTable && s.isBracketed(s.i):
		s.table()
		return
	case t.kind == symbol:
		s.symbol(t.src[0], wantTable)
	case t.kind == word && !s.isPlainName() && s.keyword(wantTable, wantAlias):
	case wantTable && (t.isName() || t.kind == macro):
		s.table()
		return
	case wantTable && t.kind == text:
		s.literalTables[s.i] = true
	case wantAlias && t.isName():
		sc.alias(t.name(), -1)
		s.given[strings.ToLower(t.name())] = true
	}
	s.i++
}

func (s *scanner) symbol(c byte, wantTable bool) {
	sc := s.scope
	switch c {
	case '(', '[', '{':
		// Where a table is wanted, brackets hold a subquery or a join.
		join := wantTable && c == '('
		s.scope = &scope{parent: sc, from: join, wantTable: join}
	case ')', ']', '}':
		if sc.parent == nil {
			return
		}
		s.scope = sc.parent
		s.scope.wantAlias = s.scope.from
		if s.scope.defining != "" {
			s.scope.define(s.scope.defining)
			s.scope.defining = ""
			s.scope.with = s.at(s.i + 1).isSymbol(',')
		}
	case ',':
		if sc.with {
			sc.with = s.cteHeader(s.i + 1)
		} else {
			sc.wantTable = sc.from
		}
	case ';':
		s.scope = &scope{query: true}
	}
}

// isPlainName reports whether the word at hand is a column, an alias or a parameter, however it is spelled.
func (s *scanner) isPlainName() bool {
	before := s.at(s.i - 1)
	if before.isSymbol('.') {
		// The dot may instead end a number, as in SELECT 1. FROM t.
		owner := s.at(s.i - 2)
		return owner.kind != word || strings.Trim(owner.src, "0123456789") != ""
	}
	return before.isSymbol('@') || before.isSymbol('$') || s.scope.selecting && before.isWord("as")
}

// keyword acts on the word at hand, and reports whether it was a keyword.
func (s *scanner) keyword(wantTable, wantAlias bool) bool {
	sc, before, after := s.scope, s.at(s.i-1), s.at(s.i+1)
	switch strings.ToLower(s.at(s.i).src) {
	case "select":
		sc.query, sc.selecting, sc.from = true, true, false
	case "from":
		if s.beginsFromClause() {
			sc.query, sc.selecting, sc.from = true, false, true
			sc.wantTable = !before.isWord("delete")
		}
	case "join":
		sc.wantTable = sc.from
	case "lateral", "only":
		sc.wantTable = wantTable
	case "as":
		sc.wantAlias = wantAlias
	case "with":
		sc.recursive = after.isWord("recursive")
		first := s.i + 1
		if sc.recursive {
			first++
		}
		sc.with = s.cteHeader(first)
		if sc.with {
			sc.query, sc.from = true, false
		}
	case "delete", "merge":
		if wantTable {
			return false
		}
		sc.query, sc.modifying = true, !sc.selecting
	case "using":
		if sc.modifying && !after.isSymbol('(') {
			sc.from, sc.wantTable = true, true
		}
	case "table", "pivot", "unpivot", "summarize", "describe":
		if !s.beginsShorthand(wantTable) {
			return false
		}
		sc.query, sc.from, sc.wantTable = true, false, true
	case "values":
		if !after.isSymbol('(') {
			return false
		}
		sc.query, sc.from = true, sc.from && !before.isSymbol('(')
	case "offset":
		// BigQuery's UNNEST(x) WITH OFFSET stays inside the clause.
		sc.from = sc.from && before.isWord("with")
	case "for":
		sc.from = sc.from && !after.isWord("update", "share", "no", "key")
	case "set":
		if wantTable {
			return false
		}
		sc.query, sc.from = true, false
	case "where", "group", "having", "qualify", "window", "order", "limit", "fetch", "returning", "union", "intersect":
		sc.selecting, sc.from = false, false
	case "except":
		sc.from = false
	default:
		return false
	}
	return true
}

func (s *scanner) beginsFromClause() bool {
	before, earlier := s.at(s.i-1), s.at(s.i-2)
	if before.isWord("distinct") && earlier.isWord("is", "not") {
		return false
	}
	// DuckDB lets a query begin with FROM.
	return s.scope.query || before.isSymbol('(') && !earlier.isWord("trim")
}

// beginsShorthand reports whether the word at hand begins a query that names its table without FROM,
// such as TABLE t or PIVOT t ON x.
func (s *scanner) beginsShorthand(wantTable bool) bool {
	before, after := s.at(s.i-1), s.at(s.i+1)
	if !after.isName() || after.isWord("as", "is", "in", "and", "or", "not", "like", "between") || s.scope.selecting {
		return false
	}
	switch {
	case before.kind == none, before.isSymbol(';'), before.isSymbol('('):
		return true
	case before.isSymbol(')'):
		return !s.scope.from
	case before.isSymbol(','):
		return s.at(s.i).isWord("table") && !wantTable
	}
	return before.isWord("union", "all", "intersect", "except")
}

// cteHeader reads `name [(columns)] [USING KEY (columns)] AS [[NOT] MATERIALIZED] (` at i. If it is
// there, the scanner moves to just before the bracket.
func (s *scanner) cteHeader(i int) bool {
	name := s.at(i)
	if !name.isName() {
		return false
	}
	i = s.skipColumns(i + 1)
	if s.at(i).isWord("using") && s.at(i+1).isWord("key") {
		i = s.skipColumns(i + 2)
	}
	if !s.at(i).isWord("as") {
		return false
	}
	for s.at(i+1).isWord("not", "materialized") {
		i++
	}
	if !s.at(i + 1).isSymbol('(') {
		return false
	}
	s.i, s.scope.defining = i, name.name()
	s.given[strings.ToLower(name.name())] = true
	if s.scope.recursive {
		s.scope.define(name.name())
	}
	return true
}

func (s *scanner) skipColumns(i int) int {
	if !s.at(i).isSymbol('(') {
		return i
	}
	i++
	for s.at(i).isName() || s.at(i).isSymbol(',') {
		i++
	}
	return i + 1
}

// table reads the name at hand, which stands where a table may.
func (s *scanner) table() {
	sc, first, start := s.scope, s.at(s.i), s.i
	parts := []string{s.namePart()}
	for s.at(s.i).isSymbol('.') {
		if s.at(s.i+1).isSymbol('.') && s.at(s.i+2).isName() { // Snowflake's database..table
			s.i++
			parts = append(parts, "")
		}
		if next := s.at(s.i + 1); !next.isName() && next.kind != macro && !s.isBracketed(s.i+1) {
			break
		}
		s.i++
		parts = append(parts, s.namePart())
	}
	switch next := s.at(s.i); {
	case next.isSymbol('('), first.isWord("rows") && next.isWord("from"):
		if !next.isSymbol('(') {
			s.i++ // PostgreSQL's ROWS FROM (f(), g()) holds only functions
		}
		return
	case next.isSymbol(':') && s.dialect == Standard: // DuckDB's `alias: table`
		s.i++
		sc.wantTable = true
		return
	}
	sc.wantAlias = true
	name := strings.Join(parts, ".")
	index := -1
	isTable := len(parts) > 1 || !s.given[strings.ToLower(name)] || !sc.isCTE(name)
	if isTable && first.ignored {
		s.ignored = append(s.ignored, name)
	} else if isTable {
		r := reference{name: name, scope: sc, first: start, end: s.i}
		if len(parts) > 1 {
			r.head = strings.ToLower(parts[0])
		}
		index = len(s.references)
		s.references = append(s.references, r)
	}
	if next := s.at(s.i); next.isWord("as") && s.at(s.i+1).isName() {
		sc.alias(s.at(s.i+1).name(), index)
		s.given[strings.ToLower(s.at(s.i+1).name())] = true
		s.i += 2
		sc.wantAlias = false
	} else {
		sc.alias(name[strings.LastIndexByte(name, '.')+1:], index)
	}
}

// namePart reads up to the next dot. BigQuery allows dashes in a bare name, and a template may supply part of one.
func (s *scanner) namePart() string {
	if s.isBracketed(s.i) {
		s.i += 3
		return s.at(s.i - 2).src
	}
	var part strings.Builder
	for {
		t := s.at(s.i)
		part.WriteString(t.name())
		s.i++
		next := s.at(s.i)
		joins := next.kind == word || next.kind == macro || next.isSymbol('-')
		if s.dialect != BigQuery || t.kind == quoted || next.start != t.end() || !joins {
			return part.String()
		}
	}
}

// isBracketed reports whether SQLite's [name] begins at i.
func (s *scanner) isBracketed(i int) bool {
	return s.dialect == Standard && s.at(i).isSymbol('[') && s.at(i+1).kind == word && s.at(i+2).isSymbol(']')
}

// isColumnPath reports whether a reference is BigQuery's `FROM orders o, o.items`, which reads an array
// column. It is decided last, because a select list may use an alias before the FROM clause gives it.
func (s *scanner) isColumnPath(index int) bool {
	r := s.references[index]
	if s.dialect != BigQuery || r.head == "" {
		return false
	}
	for sc := r.scope; sc != nil; sc = sc.parent {
		if owner, ok := sc.aliases[r.head]; ok && owner != index && (owner < 0 || s.references[owner].head != r.head) {
			return true
		}
	}
	return false
}
