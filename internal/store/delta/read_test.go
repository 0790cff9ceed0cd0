package delta

import (
	"strings"
	"testing"
)

func TestALogWithTooManyCommits(t *testing.T) {
	found := &listing{commits: make(map[int64]bool, mostCommits+1), latest: mostCommits}
	for version := range found.latest + 1 {
		found.commits[version] = true
	}
	_, err := new(log).readVersion(t.Context(), found, found.latest)
	if err == nil || !strings.Contains(err.Error(), "more than 1000000 commits since its last checkpoint") {
		t.Errorf("got %v", err)
	}
	if found.leadsOn(-1) || !found.leadsOn(mostCommits-1) {
		t.Error("only a history within the limit is followed")
	}
}
