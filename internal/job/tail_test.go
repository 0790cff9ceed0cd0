package job

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestATailThatIsSplicedFromEndsKeepsItsPlaceInTheWhole(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		remote, log := &Tail{Limit: 40}, &Tail{Limit: 80}
		const before = "attempt 1\n"
		whole := before
		_, _ = log.Write([]byte(before))
		for i := range r.IntN(12) {
			piece := strings.Repeat(string(rune('a'+i)), r.IntN(20))
			whole += piece
			_, _ = remote.Write([]byte(piece))
			if r.IntN(2) == 0 {
				log.Splice(len(before), remote.Last(15))
			}
			if from, text := SplitEnd(log.End()); whole[from:from+len(text)] != text {
				t.Fatalf("%q is not at %d of %q", text, from, whole)
			}
		}
		log.Splice(len(before), remote.End())
		if from, text := SplitEnd(log.End()); whole[from:] != text || len(text) < min(remote.Size(), remote.Limit) {
			t.Fatalf("%q, from %d, is not the end of %q", text, from, whole)
		}
	}
}
