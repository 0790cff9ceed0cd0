// Package file finds partitions among the rows of local files.
package file

import (
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// Kind is `file:`.
var Kind = &store.Kind{
	Key:      "file",
	Form:     store.Glob,
	Expands:  true,
	Options:  append([]string{"empty"}, store.FileOptions...),
	Check:    rowstore.CheckTimeColumn,
	Identity: store.PathIdentity,
	Open:     newFileStore,

	Commands:        store.DirectIfStated,
	Queryable:       true,
	AbsenceFix:      rowstore.AbsenceFix,
	HoldsRows:       true,
	DigestsRows:     true,
	OmitsUndeclared: true,
	KeepsMemo:       true,
	ServesSnapshots: true,
}
