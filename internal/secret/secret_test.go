package secret

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestValuesAreHiddenHoweverWritesCutThem(t *testing.T) {
	mask := NewMask([]string{"aba", "", "cc", "abab", "b\nc"})
	naive := strings.NewReplacer("abab", hidden, "aba", hidden, "b\nc", hidden, "cc", hidden)
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		var whole, got strings.Builder
		w, flush := mask.Writer(&got)
		for range 12 {
			piece := make([]byte, r.IntN(5))
			for i := range piece {
				piece[i] = "aabbc\n"[r.IntN(6)]
			}
			whole.Write(piece)
			if _, err := w.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if err := flush(); err != nil {
			t.Fatal(err)
		}
		want := naive.Replace(whole.String())
		if got.String() != want || mask.Hide(whole.String()) != want {
			t.Fatalf("%q became %q in pieces and %q whole, want %q", whole.String(), got.String(), mask.Hide(whole.String()), want)
		}
	}
}

func TestValuesAreHiddenThoughQuotedOrCut(t *testing.T) {
	const value = `pa"ss\w'örd-0123456789`
	mask := NewMask([]string{value})
	for text, want := range map[string]string{
		strconv.Quote(value):                         `"***"`,
		`'pa"ss\\w\'örd-0123456789'`:                 `'***'`,
		`'pa"ss\w''örd-0123456789'`:                  `'***'`,
		strconv.Quote(Excerpt("key "+value, 16)):     `"key ***…"`,
		Excerpt(value, 9) + " " + Excerpt(value, 12): "***… ***…",
		Excerpt("a sheep in a field", 7):             "a sheep…",
		Excerpt("short", 5):                          "short",
	} {
		if got := mask.Hide(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
