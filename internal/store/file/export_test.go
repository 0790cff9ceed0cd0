package file

import "github.com/partita-dev/partita/internal/store"

// HasParsed reports whether a store has read its files.
func HasParsed(s store.Store) bool { return s.(*fileStore).current != nil }
