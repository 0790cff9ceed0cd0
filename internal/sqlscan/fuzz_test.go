package sqlscan

import (
	"slices"
	"strings"
	"testing"
)

func FuzzScan(f *testing.F) {
	for _, c := range DuckDBQueries {
		f.Add(c.Query, "x")
	}
	f.Add("select date '{{start}}', {{shop}} from `a.b`.c-d", `o'neil\`)
	f.Add("# a\n// b\nselect '''x''', \"{{shop}}\" from d..t, [u] where t between {{start}} and '{{shop}}'", "'; --")
	f.Add("select ''{{shop}}{{shop}}'', e{{shop}}, r'{{shop}}' and{{start}}", `\`)
	f.Add("begin; create trigger t after insert on a begin delete from b; end; attach 'f'; commit", "")
	f.Fuzz(func(t *testing.T, query, value string) {
		if strings.Contains(strings.TrimPrefix(query, byteOrderMark), byteOrderMark) {
			return // it is a letter, except at the start
		}
		for _, d := range []Dialect{Standard, BigQuery, Snowflake} {
			checkTokens(t, d, query)
			checkTables(t, d, query)
			checkFill(t, d, query, value)
			for _, statement := range d.Split(query) {
				if len(tokenize(statement, d)) == 0 {
					t.Fatalf("dialect %d: the statement %q is empty", d, statement)
				}
			}
			d.Origin(query, "i", "a")
			d.Selected(query)
			d.Conditions(query)
			d.LeavesOpen(query)
			d.WordsOf(query)
		}
		Files(query)
		Rename(query, map[string]string{"a": "b", "s.a": "c"})
	})
}

func sources(ts tokens) (texts []string) {
	for _, t := range ts {
		texts = append(texts, t.src)
	}
	return texts
}

// checkTokens holds that tokens, spaces and comments make up all of a query, and that its normal form has the same tokens.
func checkTokens(t *testing.T, d Dialect, query string) {
	ts, end := tokenize(query, d), 0
	for _, token := range append(ts, token{start: len(query)}) {
		if token.start < end || query[token.start:token.end()] != token.src || len(tokenize(query[end:token.start], d)) > 0 {
			t.Fatalf("dialect %d: token %+v does not follow byte %d", d, token, end)
		}
		end = token.end()
	}
	if strings.Contains(query, "{{") {
		return // a macro loses its spaces
	}
	normal := d.Normalize(query)
	if want := sources(tokenize(d.Trim(query), d)); !slices.Equal(sources(tokenize(normal, d)), want) {
		t.Fatalf("dialect %d: the normal form %q lacks the tokens %q", d, normal, want)
	}
}

func checkTables(t *testing.T, d Dialect, query string) {
	tables := Tables(query, d)
	if same := d.Redirect(query, nil); same != query {
		t.Fatalf("dialect %d: with no views, it became %q", d, same)
	}
	views := map[string]string{}
	for _, table := range tables {
		views[table] = "v"
	}
	d.Redirect(query, views)
	untracked := d.Untrack(query, func(string) bool { return true })
	if left := Tables(untracked, d); left != nil || d.Normalize(untracked) != d.Normalize(query) {
		t.Fatalf("dialect %d: untracked, it is %q, and reads %q", d, untracked, left)
	}
}

// checkFill holds that each macro becomes one literal, and that nothing else changes.
func checkFill(t *testing.T, d Dialect, query, value string) {
	// With this brace, no {{ and }} can enclose the literal.
	value = strings.NewReplacer("{", "", "}", "").Replace(value) + " { "
	escapes := map[Dialect][]string{Standard: {`'`, `''`}, Snowflake: {`'`, `''`, `\`, `\\`}, BigQuery: {`'`, `\'`, `\`, `\\`}}
	text := "'" + strings.NewReplacer(escapes[d]...).Replace(value) + "'"
	literals := map[string]string{"shop": text, "start": "DATE " + text}
	filled, err := d.Fill(query, func(macro string) (string, bool) { return literals[macro], literals[macro] != "" })
	if err != nil {
		return
	}
	var want []string
	ts := tokenize(query, d)
	for i, token := range ts {
		name, isMacro := wholeMacro(token)
		literal := sources(tokenize(literals[name], d))
		switch before := ts.at(i - 1); {
		case !isMacro:
			want = append(want, token.src)
		case token.kind != macro && before.isWord("date", "timestamp", "timestamptz"):
			want = slices.Concat(want[:len(want)-1], []string{"CAST", "("}, literal, []string{"AS", before.src, ")"})
		case d == BigQuery && before.isWord("r") && before.end() == token.start:
			want = append(want[:len(want)-1], literal...)
		default:
			want = append(want, literal...)
		}
	}
	if got := sources(tokenize(filled, d)); !slices.Equal(got, want) {
		t.Fatalf("dialect %d: filled, it has the tokens %q, not %q", d, got, want)
	}
}
