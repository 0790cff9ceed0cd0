package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/kinds"
	"github.com/partita-dev/partita/internal/tabular"
)

var (
	// storeKeys are the settings that say where a dataset lives.
	storeKeys = kinds.Keys(func(*store.Kind) bool { return true })
	// sharedOptions have fields in store.Settings.
	sharedOptions = []string{"marker", "format", "time_column", "time_format", "schema", "header", "encoding", "columns", "empty"}
	// storeOptions are the settings that only some kinds of store have a meaning for. The shared ones come first.
	storeOptions = findStoreOptions()
)

func findStoreOptions() []string {
	options := slices.Clone(sharedOptions)
	for _, kind := range kinds.All {
		options = appendNew(options, kind.Options)
	}
	return options
}

// appendNew appends the names that a list lacks.
func appendNew(list, names []string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

// spellKeys spells some keys for a message, each with its colon.
func spellKeys(keys []string, separator string) string {
	return strings.Join(keys, ":"+separator) + ":"
}

func (e *entry) readStore() {
	s := &e.dataset.Store
	place := e.oneOf(e.settings, "a dataset lives in one place", storeKeys...)
	e.readLocation(place)
	e.checkStoreOptions()
	s.Marker, _ = e.text(e.settings.get("marker"))
	s.Format = e.choice(e.settings.get("format"), "csv", "parquet", "json")
	s.TimeColumn, _ = e.text(e.settings.get("time_column"))
	s.TimeFormat, _ = e.text(e.settings.get("time_format"))
	if err := tabular.CheckFormat(s.TimeFormat); err != nil {
		e.failWith(e.settings.get("time_format").node, err)
	}
	e.readFileOptions()
	e.readOwnOptions()
	s.Columns = e.texts(e.settings.get("columns"))
	s.EmptyOK = e.choice(e.settings.get("empty"), "ok", "missing") == "ok"
	e.checkMarkerName()
	e.readConnection(place)
	e.dataset.Stored, e.dataset.HasMarker = s.Kind != store.None, s.Marker != ""
	e.dataset.HoldsRows = s.Kind.HoldsRows
	if e.dataset.Stored {
		s.Identity = s.Kind.Key + " " + s.Kind.Identity(*s, e.getenv)
	}
	s.Place = s.Identity
	if s.Kind.Place != nil {
		s.Place = s.Kind.Key + " " + s.Kind.Place(*s, e.project.Root)
	}
}

func (e *entry) checkMarkerName() {
	marker := e.dataset.Store.Marker
	name := strings.TrimPrefix(marker, "/")
	if strings.Contains(name, "/") || name == "." || name == ".." || marker == "/" {
		e.fail(e.settings.get("marker").node, "marker must be the name of a file",
			"write _SUCCESS for one in each partition's folder, or /_SUCCESS for one in the folder above the first placeholder")
	}
}

func (e *entry) readLocation(place field) {
	s := &e.dataset.Store
	s.Kind = store.None
	if place.absent() {
		return
	}
	read := e.text
	if kinds.Find(place.name(), "").Expands {
		read = e.expanded
	}
	location, ok := read(place)
	s.Kind, s.Location = kinds.Find(place.name(), location), location
	if ok && location == "" {
		e.fail(place.node, place.name()+" is empty once its variables are replaced", "give the variable a value")
	} else if ok {
		e.place = place
		s.Written = place.node.Value
	}
}

func (e *entry) readOwnOptions() {
	s := &e.dataset.Store
	for _, option := range storeOptions[len(sharedOptions):] {
		text, ok := e.text(e.settings.get(option))
		if !ok {
			continue
		}
		if s.Own == nil {
			s.Own = map[string]string{}
		}
		s.Own[option] = text
	}
}

func (e *entry) checkStoreOptions() {
	for _, option := range storeOptions {
		f := e.settings.get(option)
		if f.absent() || e.dataset.Store.Kind.Takes(option) {
			continue
		}
		keys := kinds.Keys(func(k *store.Kind) bool { return k.Takes(option) })
		if option == "time_column" { // those that need it come first
			keys = appendNew(kinds.Keys(func(k *store.Kind) bool { return k.Takes(option) && k.HoldsRows }), keys)
		}
		e.failf(f.key, "remove it, or say where the dataset lives",
			"%s has a meaning only with %s", option, spellKeys(keys, " or "))
	}
}

func (e *entry) readConnection(place field) {
	s, f := &e.dataset.Store, e.settings.get("connection")
	needed := s.Kind.NeedsConnection
	jobUsesIt := !e.settings.get("sql").absent() || !e.settings.get("sql_file").absent() || !e.settings.get("exclusive").absent()
	name, ok := e.text(f)
	c, known := e.connections[name]
	const declare = "declare it at the top level, as connections: {warehouse: {url: URL}}, and write connection: warehouse"
	switch {
	case f.absent() && needed:
		e.fail(place.key, place.name()+" needs a connection", declare)
	case !ok:
	case !known && strings.ContainsAny(name, ":=/$"):
		e.fail(f.node, "connection takes a name, not an address", declare)
	case !known && len(e.connections) == 0:
		e.failf(f.node, declare, "unknown connection %q", name)
	case !known:
		e.failf(f.node, fault.Suggest(name, slices.Sorted(maps.Keys(e.connections))), "unknown connection %q", name)
	case !needed && !s.Kind.TakesConnection && !jobUsesIt:
		keys := kinds.Keys(func(k *store.Kind) bool { return k.NeedsConnection || k.TakesConnection })
		e.failf(f.key, "remove it, or name the table",
			"connection has a meaning only with %s or a query", spellKeys(keys, ", "))
	}
	if known {
		e.vetConnection(name)
	}
	s.Connection, s.ConnectionOptions = c.url, c.options
	s.Driver, s.Dialect = c.driver, c.dialect
}
