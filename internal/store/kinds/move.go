package kinds

import (
	"path"
	"strings"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

// Move returns the settings of a job's store as an environment has it. A probe stays as it is, and is told the environment.
func Move(s store.Settings, to store.Elsewhere) store.Settings {
	s = table.Move(s, to)
	switch {
	case s.Kind.IsTable():
	case s.Kind.Form == store.Glob:
		s.Location = below(to.Local, s.Location)
	case s.Kind.Form == store.Template || s.InFolder():
		s.Location = below(to.Folder, s.Location)
		s.Kind = Find(s.Kind.Key, s.Location)
	case s.Kind.Form == store.Name && s.Kind != store.None:
		s.Location = to.Schema + "." + s.Location[strings.LastIndexByte(s.Location, '.')+1:]
	}
	return s
}

// below returns the place in a folder that mirrors a location, and cannot lead out of it.
func below(folder, location string) string {
	names := strings.Split(path.Clean(strings.Replace(location, "://", "/", 1)), "/")
	for i, name := range names {
		if name == ".." {
			names[i] = "up"
		}
	}
	return folder + "/" + strings.TrimLeft(strings.Join(names, "/"), "/")
}

// InSchema reports whether a store's settings put it in a schema of a server.
func InSchema(s store.Settings, schema string) bool {
	if s.Kind.IsTable() {
		return table.InSchema(s, schema)
	}
	return s.Connection != "" && strings.HasPrefix(strings.ToLower(s.Location), strings.ToLower(schema)+".")
}
