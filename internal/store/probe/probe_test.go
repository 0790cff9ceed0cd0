package probe_test

import (
	"testing"

	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestProbe(t *testing.T) {
	f := storetest.New(t)
	f.Declare(`grain: day, probe: 'test $PARTITA_END = 2024-04-01T00:00:00-04:00 && echo "$PARTITA_START"; echo; echo 2024-03-05; echo 2024-04-05'`, "")
	f.Expect("2024-03-01", "2024-03-05")
	f.Declare(`grain: day, probe: 'echo 2024-03'`, "")
	f.Refusal(`"2024-03"`, "2024-03-01")
	f.Declare(`grain: day, probe: 'echo 2024-03-05; echo quota exceeded >&2; exit 1'`, "")
	f.Refusal("quota exceeded")
}
