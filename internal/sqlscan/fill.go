package sqlscan

import (
	"fmt"
	"strings"
)

// Fill replaces each {{macro}} in a query with the literal that value gives for it, which must already
// be quoted. Comments are left alone. A string that is exactly '{{macro}}' is replaced whole, so a habit
// from tools that paste text does no harm. An unknown macro is an error, and so is a known one inside a
// longer string or a quoted name, where a value could break out of the quotes.
func Fill(query string, value func(macro string) (literal string, ok bool)) (string, error) {
	return Standard.Fill(query, value)
}

// Fill is the package's, for a dialect.
func (d Dialect) Fill(query string, value func(macro string) (literal string, ok bool)) (string, error) {
	if !strings.Contains(query, "{{") {
		return query, nil
	}
	var b strings.Builder
	copied := 0
	ts := tokenize(query, d)
	for i, t := range ts {
		name, whole := wholeMacro(t)
		if !whole {
			if inner := embeddedMacro(t, value); inner != "" {
				return "", fmt.Errorf("line %d of the query has {{%s}} inside %s; "+
					"a macro is a whole value, so join it on with ||, as in 'text' || {{%[2]s}}", lineOf(query, t), inner, t.src)
			}
			continue
		}
		literal, ok := value(name)
		if !ok {
			return "", fmt.Errorf("line %d of the query has the unknown macro {{%s}}; "+
				"there are {{dstart}}, {{dend}}, {{start}}, {{end}} and one for each key and var", lineOf(query, t), name)
		}
		from, before := t.start, ts.at(i-1)
		if t.kind == text && before.isWord("date", "timestamp", "timestamptz") {
			// In DATE '{{start}}' the literal brings a type of its own, and two in a row do not parse.
			from, literal = before.start, "CAST("+literal+" AS "+before.src+")"
		}
		if d == BigQuery && before.isWord("r") && before.end() == from {
			from = before.start // in r'{{pattern}}', the literal's escapes would be read as they are spelt
		}
		b.WriteString(query[copied:from])
		if d.runsOn(b.String(), literal) {
			b.WriteByte(' ')
		}
		b.WriteString(literal)
		if d.runsOn(literal, query[t.end():]) {
			b.WriteByte(' ')
		}
		copied = t.end()
	}
	b.WriteString(query[copied:])
	return b.String(), nil
}

// runsOn reports whether the last token of some SQL would be read together with the first of some more.
func (d Dialect) runsOn(sql, more string) bool {
	if sql == "" || more == "" {
		return false
	}
	last, first := sql[len(sql)-1], more[0]
	if first != '\'' {
		return (isWordByte(last) || last == '$') && isWordByte(first)
	}
	// After an E, a backslash in a string is an escape.
	return last == '\'' || d == Standard && (last == 'e' || last == 'E')
}

// wholeMacro returns the name of the macro that t stands for, bare or in single quotes.
func wholeMacro(t token) (name string, ok bool) {
	if t.kind == macro {
		return macroName(t.src), true
	}
	if t.kind != text || len(t.src) < len("'{{}}'") || t.src[0] != '\'' || t.src[len(t.src)-1] != '\'' {
		return "", false
	}
	body := t.src[1 : len(t.src)-1]
	if macroLength(body) != len(body) {
		return "", false
	}
	// PostgreSQL writes nested arrays as '{{1,2}}'.
	name = macroName(body)
	return name, name != "" && !strings.ContainsAny(name, `,"`) && !strings.ContainsAny(name[:1], "0123456789-")
}

// embeddedMacro returns the first known macro inside a string or a quoted name.
func embeddedMacro(t token, value func(string) (string, bool)) string {
	if t.kind != text && t.kind != quoted {
		return ""
	}
	for i := range len(t.src) {
		if n := macroLength(t.src[i:]); n > 0 {
			name := macroName(t.src[i : i+n])
			if _, ok := value(name); ok {
				return name
			}
		}
	}
	return ""
}

func macroName(src string) string { return strings.TrimSpace(src[2 : len(src)-2]) }

func lineOf(query string, t token) int { return 1 + strings.Count(query[:t.start], "\n") }

// Rewrite offers change each string, with its quotes, and each macro outside one. It puts the answer in its place.
// Where a type's name stands before a string, as in DATE '2024-01-01', that is replaced too, and passed in upper case.
func (d Dialect) Rewrite(sql string, change func(source, typeName string) (string, bool)) string {
	var b strings.Builder
	copied := 0
	ts := tokenize(sql, d)
	for i, t := range ts {
		if t.kind != text && t.kind != macro {
			continue
		}
		from, typeName := t.start, ""
		if before := ts.at(i - 1); t.kind == text && before.isWord("date", "datetime", "timestamp") {
			from, typeName = before.start, strings.ToUpper(before.src)
		}
		if changed, ok := change(t.src, typeName); ok {
			b.WriteString(sql[copied:from] + changed)
			copied = t.end()
		}
	}
	return b.String() + sql[copied:]
}
