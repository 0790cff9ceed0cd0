package store

import (
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	for _, address := range []string{"postgres://u:s%40cret@h/d", "postgres://u:s@cret@h/d", "host=h password=s@cret", "postgres://h/d?password=s%40cret&x=1"} {
		if got := redact("bad "+address+": s@cret is wrong", address); strings.Contains(got, "cret") {
			t.Errorf("got %q", got)
		}
	}
}
