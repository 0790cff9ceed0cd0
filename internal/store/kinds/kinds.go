// Package kinds lists the kinds of store.
package kinds

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/delta"
	"github.com/partita-dev/partita/internal/store/druid"
	"github.com/partita-dev/partita/internal/store/file"
	"github.com/partita-dev/partita/internal/store/folder"
	"github.com/partita-dev/partita/internal/store/iceberg"
	"github.com/partita-dev/partita/internal/store/probe"
	"github.com/partita-dev/partita/internal/store/s3"
	"github.com/partita-dev/partita/internal/store/table"
)

// All is every kind, in the order in which messages name them.
var All = []*store.Kind{
	folder.Kind,
	s3.Kind,
	file.Kind,
	table.Kind,
	delta.Kind,
	iceberg.Kind,
	druid.Kind,
	probe.Kind,
}

// Find returns the kind of a location under a key, or store.None if no kind has the key.
func Find(key, location string) *store.Kind {
	found := store.None
	for _, kind := range All {
		fits := kind.Key == key && strings.HasPrefix(location, kind.Scheme)
		if fits && len(kind.Scheme) >= len(found.Scheme) {
			found = kind
		}
	}
	return found
}

// Keys returns the keys of the kinds that pass a test, each once.
func Keys(test func(*store.Kind) bool) (keys []string) {
	for _, kind := range All {
		if test(kind) && !slices.Contains(keys, kind.Key) {
			keys = append(keys, kind.Key)
		}
	}
	return keys
}

// Draft returns the settings of a store at a local path, which holds a partition as the given one would.
func Draft(s store.Settings, path string) store.Settings {
	s.Moved = nil
	if s.Kind.IsTable() {
		s.Kind, s.Connection, s.Location = table.Kind, "duckdb:"+path+".duckdb", duck.Name(s.Location)
		s.Driver, s.Dialect, s.ConnectionOptions = "", "", nil
		return s
	}
	s.Kind, s.Location = folder.Kind, below(path, s.Location)
	return s
}
