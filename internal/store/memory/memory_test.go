package memory

import (
	"testing"

	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

func TestGroupsAreInTheOrderOfTheirKeyValues(t *testing.T) {
	s := rows{disk: &Disk{}, place: "d", keys: 2}
	s.disk.Put("d", []string{"ab", "x"}, 0, "")
	s.disk.Put("d", []string{"a", "x"}, 0, "")
	groups, err := s.Scan(t.Context(), store.Query{Periods: span.One(0)})
	if err != nil || len(groups) != 2 || groups[0].Keys[0] != "a" {
		t.Errorf("got %v, %v", groups, err)
	}
}
