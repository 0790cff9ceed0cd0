package file

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/store"
)

// Opened starts a store from a memo, and returns a function that names the files which it has inspected since.
func Opened(s store.Store, memo *store.Memo) func() string {
	f := s.(*fileStore)
	f.recall(memo)
	var known []*source
	if f.current != nil {
		known = f.current.sources
	}
	return func() string {
		var names []string
		for _, file := range filesOf(f.current.sources) {
			if !slices.Contains(filesOf(known), file) {
				names = append(names, file.Name)
			}
		}
		return strings.Join(names, " ")
	}
}
