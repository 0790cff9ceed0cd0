package iceberg

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

// Kind is `iceberg:`. Its location is a table's folder, or with a connection its name in that catalog.
var Kind = newKind()

func newKind() *store.Kind {
	kind := lake.NewKind("iceberg", open)
	kind.TakesConnection = true
	kind.Identity = identity
	checkTable := kind.Check
	kind.Check = func(d *store.Dataset, stated func(string) bool) *store.Problem {
		if d.Store.Connection != "" && !isName(d.Store.Location) {
			return &store.Problem{
				Message: "with a connection, iceberg takes the table's name in that catalog",
				Fix:     "write it as NAMESPACE.TABLE, or remove connection to read the table from its folder",
			}
		}
		return checkTable(d, stated)
	}
	return kind
}

func isName(location string) bool {
	parts := strings.Split(location, ".")
	return len(parts) > 1 && !slices.Contains(parts, "") && !strings.Contains(location, "/")
}

func open(b store.Base) (lake.Log, error) {
	settings := b.Dataset.Store
	if settings.Connection == "" {
		return folder{storage: lake.NewStorage(b), location: lake.Root(b)}, nil
	}
	return &named{base: b, catalog: catalogOf(b), name: settings.Location}, nil
}

// identity tells apart the warehouses of one catalog.
func identity(s store.Settings, getenv func(string) (string, bool)) string {
	if s.Connection == "" {
		return store.PathIdentity(s, getenv)
	}
	place := store.ConnectionIdentity(s, getenv)
	for _, name := range []string{"warehouse", "prefix"} {
		if value := s.ConnectionOptions[name]; value != "" {
			place += " " + name + "=" + value
		}
	}
	return place
}
