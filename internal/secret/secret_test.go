package secret

import (
	"math/rand/v2"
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
