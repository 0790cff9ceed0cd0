package yamldoc

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMergesYieldToOwnKeysAndEarlierSources(t *testing.T) {
	root, problems := Parse([]byte("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}"))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	_, merged := Lookup(root, "c")
	var got []string
	for _, node := range merged.Content {
		got = append(got, node.Value)
	}
	if got := strings.Join(got, " "); got != "y 1 z 2 x 3" {
		t.Errorf("got %s", got)
	}
}

func FuzzQuote(f *testing.F) {
	for _, text := range []string{"NO", "007", "a: b", "a, b", "null", "", "é\n\"\\", "<<", "\u0085"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("YAML holds only Unicode")
		}
		root, problems := Parse([]byte("{key: " + Quote(text) + "}"))
		if _, value := Lookup(root, "key"); len(problems) > 0 || IsNull(value) || value.Value != text {
			t.Errorf("%q came back as %v, %v", text, value, problems)
		}
	})
}
