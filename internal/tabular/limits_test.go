package tabular

import (
	"fmt"
	"strings"
	"testing"
)

// repeat joins n texts, each with its number in place of %[1]d.
func repeat(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func nest(depth int) string {
	return `{"v": ` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
}

func TestLimits(t *testing.T) {
	lower(t, &longestRecord, 200_000)
	lower(t, &mostNested, 1000)
	asJSON := Options{Schema: []Field{{"v", Type{Kind: Mixed, Declared: "JSON"}}}}
	for name, c := range map[string]struct {
		text    string
		options Options
		refusal string
	}{
		"a wide header":         {text: strings.Repeat("a,", mostColumns) + "a\n", refusal: "f:1: this row has more than 100000 fields"},
		"a wide row":            {text: "a,b\n1,2\n" + strings.Repeat(",", mostColumns), refusal: "f:3: this row has more than 100000 fields"},
		"one name, many times":  {text: strings.Repeat("a,", 20_000) + "a\n"},
		"a long header":         {text: "a," + strings.Repeat("b", sniffSize) + "\n1,2\n", refusal: "f:1: the header does not end"},
		"one that a query made": {text: strings.Repeat("b", sniffSize+1), options: Options{Exact: true}, refusal: "f:1: the header does not end"},
		"a long first row":      {text: "a,b\n1," + strings.Repeat("x", sniffSize)},
		"a long number":         {text: "a;b\n1;1" + strings.Repeat(",000", 300_000)},

		"many records":   {text: strings.Repeat(`{"a": "`+strings.Repeat("x", 1000)+`"}`, 500)},
		"a long record":  {text: "{}\n" + `{"a": "` + strings.Repeat("x", 2<<20) + `"}`, refusal: "f:2: this record is longer than 256 MiB"},
		"many names":     {text: "{" + repeat(`"a%d": 1,`, mostNames+1) + "}", refusal: "more than 10000 names"},
		"many twins":     {text: "{" + repeat(`"a%d": 1, "A%[1]d": 1,`, mostTwins+1) + "}", refusal: "more than 100 names in two letter cases"},
		"deep":           {text: nest(deepestNesting)},
		"too deep":       {text: nest(deepestNesting + 1), refusal: "f:1: a value here is nested more than 200 levels deep"},
		"deep, declared": {text: nest(deepestNesting + 1), options: asJSON},
		"many paths":     {text: repeat(`{"v": {"a%d": {"b": {"c": {"d": 1}}}}}`, 200), refusal: "more than 1000 distinct paths"},
	} {
		_, err := c.options.Survey(t.Context(), File{Name: "f", JSON: c.text[0] == '{', data: []byte(c.text)}, nil)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %.200v, want %q", name, err, c.refusal)
		}
	}
}
