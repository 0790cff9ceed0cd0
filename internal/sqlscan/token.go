// Package sqlscan reads just enough SQL to find the tables that a query reads, to compare two queries
// whatever their layout, and to fill in macros. It never rejects SQL: judging that is the database's job.
package sqlscan

import "strings"

// Dialect selects the rules for quotes and comments, the only place where the supported databases disagree.
type Dialect int

const (
	// Standard is the SQL of DuckDB, PostgreSQL and SQLite.
	Standard Dialect = iota
	// BigQuery quotes names in backticks and strings in either quote. Go template actions may appear anywhere.
	BigQuery
	// Snowflake has backslashes in its strings, and comments that begin with //.
	Snowflake
)

type kind uint8

const (
	none   kind = iota // before the first token or past the last
	word               // a keyword, a bare name or a number
	quoted             // a quoted name
	text               // a string literal, with its prefix and quotes
	macro              // {{...}}
	symbol             // any other single byte
)

type token struct {
	kind    kind
	ignored bool // an @ignoreupstream comment precedes it
	start   int
	src     string
}

func (t token) end() int { return t.start + len(t.src) }

func (t token) isSymbol(c byte) bool { return t.kind == symbol && t.src[0] == c }

func (t token) isName() bool { return t.kind == word || t.kind == quoted }

// isWord reports whether t is one of the given keywords, in any letter case.
func (t token) isWord(keywords ...string) bool {
	if t.kind != word {
		return false
	}
	for _, k := range keywords {
		if strings.EqualFold(t.src, k) {
			return true
		}
	}
	return false
}

// name is the text of a name without its quotes.
func (t token) name() string {
	if t.kind != quoted {
		return t.src
	}
	quote := t.src[:1]
	return strings.ReplaceAll(strings.TrimSuffix(t.src[1:], quote), quote+quote, quote)
}

// Unquoted returns a table's dotted name without the quotes of any dialect.
func Unquoted(name string) string { return strings.NewReplacer(`"`, "", "`", "").Replace(name) }

// tokens is a query without its spaces and comments.
type tokens []token

// at returns a token of kind none outside the query, so that looking around needs no bounds checks.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

const byteOrderMark = "\uFEFF"

// tokenize splits a query. A quote or comment that is never closed runs to the end.
func tokenize(query string, dialect Dialect) tokens {
	out := make(tokens, 0, len(query)/4)
	ignored := false
	for i := len(query) - len(strings.TrimPrefix(query, byteOrderMark)); i < len(query); {
		rest := query[i:]
		if rest[0] <= ' ' {
			i++
			continue
		}
		if n := commentLength(rest, dialect); n > 0 {
			ignored = ignored || rest[0] == '/' && strings.Contains(strings.ToLower(rest[:n]), "@ignoreupstream")
			i += n
			continue
		}
		k, n := nextToken(rest, dialect)
		out = append(out, token{kind: k, ignored: ignored, start: i, src: rest[:n]})
		ignored = false
		i += n
	}
	return out
}

func commentLength(s string, dialect Dialect) int {
	if strings.HasPrefix(s, "--") || dialect == BigQuery && s[0] == '#' || dialect == Snowflake && strings.HasPrefix(s, "//") {
		if n := strings.IndexAny(s, "\r\n"); n >= 0 {
			return n
		}
		return len(s)
	}
	if !strings.HasPrefix(s, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(s); i++ {
		switch {
		case s[i:i+2] == "*/":
			depth--
			if depth == 0 {
				return i + 2
			}
			i++
		case s[i:i+2] == "/*" && dialect == Standard:
			depth++
			i++
		}
	}
	return len(s)
}

func nextToken(s string, dialect Dialect) (kind, int) {
	switch c := s[0]; {
	case c == '`', c == '"' && dialect != BigQuery:
		return quoted, doubledLength(s, false)
	case dialect == BigQuery && (c == '\'' || c == '"'):
		return text, bigQueryStringLength(s)
	case c == '\'':
		return text, doubledLength(s, dialect == Snowflake)
	case dialect == Standard && (c == 'e' || c == 'E') && strings.HasPrefix(s[1:], "'"):
		return text, 1 + doubledLength(s[1:], true)
	case c == '$' && dialect != BigQuery:
		if n := dollarStringLength(s); n > 0 {
			return text, n
		}
	case c == '{':
		if n := macroLength(s); n > 0 {
			return macro, n
		}
	case isWordByte(c):
		n := 1
		for n < len(s) && (isWordByte(s[n]) || s[n] == '$') {
			n++
		}
		return word, n
	}
	return symbol, 1
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// doubledLength measures a quoted run in which a doubled quote stands for one.
func doubledLength(s string, backslashes bool) int {
	for i := 1; i < len(s); i++ {
		switch {
		case backslashes && s[i] == '\\':
			i++
		case s[i] != s[0]:
		case i+1 < len(s) && s[i+1] == s[0]:
			i++
		default:
			return i + 1
		}
	}
	return len(s)
}

func bigQueryStringLength(s string) int {
	quote := s[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s, triple) {
		quote = triple
	}
	for i := len(quote); i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[i] == '{':
			// A template action is gone before BigQuery sees the query, and so are the quotes inside it.
			i += max(macroLength(s[i:])-1, 0)
		case strings.HasPrefix(s[i:], quote):
			return i + len(quote)
		}
	}
	return len(s)
}

// dollarStringLength measures $tag$...$tag$. It is zero for a parameter such as $1 or $name.
func dollarStringLength(s string) int {
	n := 1
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	if n == len(s) || s[n] != '$' || '0' <= s[1] && s[1] <= '9' {
		return 0
	}
	tag := s[:n+1]
	if body := strings.Index(s[len(tag):], tag); body >= 0 {
		return body + 2*len(tag)
	}
	return len(s)
}

// macroLength measures the {{...}} that s begins with, or is zero.
func macroLength(s string) int {
	if !strings.HasPrefix(s, "{{") {
		return 0
	}
	n := strings.IndexAny(s[2:], "{}")
	if n < 0 || !strings.HasPrefix(s[2+n:], "}}") {
		return 0
	}
	return n + 4
}

// Normalize returns a form of the query that is the same whatever its comments, spacing and final
// semicolon. Letter case is kept, because it names the result's columns.
func Normalize(query string) string { return Standard.Normalize(query) }

// Normalize is the package's, for a dialect.
func (d Dialect) Normalize(query string) string {
	ts := tokenize(query, d)
	for len(ts) > 0 && ts[len(ts)-1].isSymbol(';') {
		ts = ts[:len(ts)-1]
	}
	var b strings.Builder
	b.Grow(len(query))
	for i, t := range ts {
		if i > 0 {
			b.WriteByte(' ')
		}
		if t.kind == macro {
			b.WriteString("{{" + macroName(t.src) + "}}")
		} else {
			b.WriteString(t.src)
		}
	}
	return b.String()
}
