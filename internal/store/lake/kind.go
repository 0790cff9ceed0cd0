package lake

import (
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// NewKind returns the kind of store for a format. open reaches no server yet.
func NewKind(key string, open func(store.Base) (Log, error)) *store.Kind {
	return &store.Kind{
		Key:      key,
		Form:     store.Name,
		Expands:  true,
		Options:  []string{"time_column", "time_format", "empty"},
		Check:    check,
		Identity: store.PathIdentity,
		Place:    place,
		Open: func(b store.Base) (store.Store, error) {
			log, err := open(b)
			if err != nil {
				return nil, b.Failure("read "+b.Dataset.Store.Location, err)
			}
			return &table{Base: rowstore.Base{Base: b}, log: log, pinned: map[string]*view{}}, nil
		},

		Commands:        store.Direct,
		Queryable:       true,
		AbsenceFix:      rowstore.AbsenceFix,
		Remote:          true,
		HoldsRows:       true,
		TextKeys:        true,
		KeepsMemo:       true,
		ServesSnapshots: true,
	}
}

func check(d *store.Dataset, stated func(string) bool) *store.Problem {
	location := d.Store.Location
	if problem := checkScheme(location); problem != nil {
		return &store.Problem{Message: problem.Message, Fix: problem.Fix}
	}
	if strings.ContainsAny(d.Store.Written, "{*") && strings.ContainsAny(location, "{*") {
		return &store.Problem{
			Message: d.Store.Kind.Key + " takes the table's own folder, with no placeholder or *",
			Fix:     "name the folder; the table's log says where each partition is",
		}
	}
	return rowstore.CheckTimeColumn(d, stated)
}

// place is a Kind.Place.
func place(s store.Settings, root string) string {
	path, isLocal := localPath(s.Location)
	if !isLocal || s.Connection != "" {
		return s.Identity
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil { // it may be yet to be written
		return filepath.Clean(path)
	}
	return resolved
}
