// Package folder keeps each partition in a local file or folder.
package folder

import (
	"github.com/partita-dev/partita/internal/store"
)

// Kind is a local `path:`.
var Kind = &store.Kind{
	Key:      "path",
	Form:     store.Template,
	Expands:  true,
	Options:  append([]string{"marker"}, store.FileOptions...),
	Identity: store.PathIdentity,
	Open:     newFolderStore,

	Commands:     store.Staged,
	TakesQueries: true,
	Queryable:    true,
	SetsAside:    true,
}
