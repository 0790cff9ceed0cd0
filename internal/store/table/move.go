package table

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/store"
)

// Move returns a job's settings as an environment has them. A table on a server gets a name in the environment's schema.
// A database in a file gets a second file, even for a job that only runs its query there.
func Move(s store.Settings, to store.Elsewhere) store.Settings {
	moved := &store.Moved{From: s.Location, Owner: to.Folder}
	if file := fileOf(s, to.Root); file != "" {
		mirror, err := filepath.Rel(to.Root, file)
		if err != nil || !filepath.IsLocal(mirror) {
			mirror = filepath.Join("outside", file)
		}
		moved.File = filepath.Join(to.Local, mirror)
		s.Moved = moved
		return s
	}
	if !s.Kind.IsTable() {
		return s
	}
	d, name := nameOnServer(s)
	schema, table := schemaAndTable(name, "")
	catalog := slices.Clone(name[:max(len(name)-2, 0)])
	s.Location, s.Moved = d.spellName(append(catalog, d.schemaNamed(to.Schema), d.joinNames(schema, table))), moved
	return s
}

func fileOf(s store.Settings, root string) string {
	if vendorOf(s) != nil {
		return ""
	}
	return DatabaseFile(root, s.Connection)
}

// nameOnServer returns a table's name, with those parts that its connection states.
func nameOnServer(s store.Settings) (*dialect, []string) {
	if v := vendorOf(s); v != nil {
		return v.dialect(), fullName(v, v.dialect().splitName(s.Location))
	}
	name := postgresSQL.splitName(s.Location)
	if len(name) == 1 {
		name = []string{defaultSchema(s), name[0]}
	}
	return postgresSQL, name
}

// defaultSchema returns that of a table which is named without one, as far as the settings of a server tell.
func defaultSchema(s store.Settings) string {
	if v := vendorOf(s); v != nil {
		_, home := v.home()
		return home[len(home)-1]
	}
	server, _ := servers.Get(s.Connection, func() (postgresServer, error) { return parseServer(s.Connection) }) // opening it says what is wrong
	return cmp.Or(server.schema, "public")
}

// schemaNamed returns what the database calls an environment's schema.
func (d *dialect) schemaNamed(schema string) string {
	if d == bigQuerySQL { // whose datasets can have no hyphen
		return strings.ReplaceAll(schema, "-", "__")
	}
	return d.fold(schema)
}

// joinNames gives the tables of all schemas names that can stand in one. A hash tells apart those that could be read two ways, or must be cut.
func (d *dialect) joinNames(schema, table string) string {
	const joint, longest, hashLength = "__", 63, 9
	name := table
	if schema != "" && schema != d.fold("public") {
		name = schema + joint + table
	}
	if len(name) <= longest && !strings.Contains(schema+"_", joint) && !strings.Contains("_"+table, joint) && table != d.fold(registerName) {
		return name
	}
	hash := d.fold(fmt.Sprintf("_%08x", uint32(store.HashTexts(schema, table))))
	return strings.ToValidUTF8(name[:min(len(name), longest-hashLength)], "") + hash
}

var plainName = lazy.Regexp(`^[a-z_][a-z0-9_]*$`)

// spellName is the reverse of splitName, with quotes only where SQL needs them.
func (d *dialect) spellName(parts []string) string {
	spelt := slices.Clone(parts)
	for i, part := range parts {
		isPlain := plainName().MatchString(lowerASCII(part)) && part == d.fold(lowerASCII(part))
		if !isPlain && d != bigQuerySQL {
			spelt[i] = d.quote(part)
		}
	}
	return strings.Join(spelt, ".")
}

// InSchema reports whether a table's settings put it, or those that its connection names without a schema, in a schema of a server.
func InSchema(s store.Settings, schema string) bool {
	if fileOf(s, "/") != "" {
		return false
	}
	d, name := nameOnServer(s)
	own, _ := schemaAndTable(name, "")
	isIt := func(other string) bool { return strings.EqualFold(cutName(other), cutName(d.schemaNamed(schema))) }
	return isIt(own) || isIt(defaultSchema(s))
}
