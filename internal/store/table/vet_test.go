package table

import (
	"fmt"
	"testing"
)

func TestValuesAreQuotedAsInStoredDigests(t *testing.T) {
	values := []any{nil, "", "é", "\xff", "a\u2028", int64(7), []byte("b")}
	for b := range 256 {
		values = append(values, string([]byte{'a', byte(b)}))
	}
	for _, value := range values {
		if got, want := string(appendQuoted(nil, value)), fmt.Sprintf("%q", value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
