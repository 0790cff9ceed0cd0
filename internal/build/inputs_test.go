package build

import (
	"testing"

	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// A task runs beside the commits of others, so to share the book's map with them would crash the build.
func TestAnExpectationIsApartFromLaterCommits(t *testing.T) {
	s := newSite(t)
	setup := s.setup(chain)
	book := setup.Book
	first := book.World.Graph.Dataset("first")
	_, _, day := address(setup, "first", 5)
	read := job.Read{Dataset: "first", Set: partition.One(0, day)}
	book.SetContents(first, state.Contents{0: {{Ordinal: day, Signature: 7}}})
	contents, err := book.Contents(t.Context(), first, read.Set)
	s.must(err)

	e := expect(book.World, read, contents, false)
	book.SetContents(first, state.Contents{0: {{Ordinal: day, Signature: 8}}})

	if got := e.contents.Find(0, day).Signature; got != 7 {
		t.Errorf("it expects the signature %d, want 7", got)
	}
}
