package table

import (
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
)

// Move returns the settings of a table as an environment has it.
func Move(s store.Settings, to store.Elsewhere) store.Settings {
	if file := DatabaseFile("/", s.Connection); file != "" {
		scheme, _, _ := strings.Cut(s.Connection, ":")
		s.Connection = scheme + ":" + filepath.Join(to.Local, file)
		return s
	}
	name := bigQuerySQL.splitName(s.Location)
	s.Location = duck.Name(to.Schema) + "." + duck.Name(name[len(name)-1])
	return s
}

// InSchema reports whether a table's name puts it in a schema of a server.
func InSchema(s store.Settings, schema string) bool {
	name := bigQuerySQL.splitName(s.Location)
	return len(name) > 1 && strings.EqualFold(name[len(name)-2], schema)
}
