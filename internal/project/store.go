package project

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/tabular"
)

// storeKeys is the key that names each kind of store.
var storeKeys = []string{PathStore: "path", FileStore: "file", TableStore: "table", DruidStore: "druid", ProbeStore: "probe"}

// storeOptions lists the stores that each option has a meaning for.
var storeOptions = []struct {
	name  string
	kinds []StoreKind
}{
	{"marker", []StoreKind{PathStore}},
	{"format", []StoreKind{PathStore, FileStore}},
	{"time_column", []StoreKind{FileStore, TableStore, PathStore}},
	{"time_format", []StoreKind{FileStore, TableStore}},
	{"updated_column", []StoreKind{TableStore}},
	{"columns", []StoreKind{DruidStore}},
	{"empty", []StoreKind{FileStore, TableStore}},
}

func (e *entry) readStore() {
	s := &e.dataset.Store
	place := e.oneOf(e.settings, "a dataset lives in one place", storeKeys[PathStore:]...)
	if !place.absent() {
		s.Kind = StoreKind(slices.Index(storeKeys, place.name()))
		read, ok := e.text, false
		if s.Kind == PathStore || s.Kind == FileStore {
			read = e.expanded
		}
		if s.Location, ok = read(place); ok && s.Location == "" {
			e.fail(place.node, place.name()+" is empty once its variables are replaced", "give the variable a value")
		} else if ok {
			e.place = place
			s.Written = place.node.Value
		}
	}
	e.checkStoreOptions()
	s.Marker, _ = e.text(e.settings.get("marker"))
	s.Format = e.choice(e.settings.get("format"), "csv", "parquet", "json")
	s.TimeColumn, _ = e.text(e.settings.get("time_column"))
	s.TimeFormat, _ = e.text(e.settings.get("time_format"))
	if err := tabular.CheckFormat(s.TimeFormat); err != nil {
		e.failWith(e.settings.get("time_format").node, err)
	}
	s.UpdatedColumn, _ = e.text(e.settings.get("updated_column"))
	s.Columns = e.texts(e.settings.get("columns"))
	s.EmptyOK = e.choice(e.settings.get("empty"), "ok", "missing") == "ok"
	if strings.Contains(s.Marker, "/") || s.Marker == "." || s.Marker == ".." {
		e.fail(e.settings.get("marker").node, "marker must be the name of a file in the partition's folder", "write a name such as _SUCCESS")
	}
	e.readConnection(place)
	s.Identity = e.identity(*s)
	e.dataset.Stored, e.dataset.HasMarker = s.Kind != NoStore, s.Marker != ""
	e.dataset.HoldsRows = s.Kind == FileStore || s.Kind == TableStore
}

func (e *entry) checkStoreOptions() {
	for _, option := range storeOptions {
		f := e.settings.get(option.name)
		if f.absent() || slices.Contains(option.kinds, e.dataset.Store.Kind) {
			continue
		}
		var stores []string
		for _, kind := range option.kinds {
			stores = append(stores, storeKeys[kind]+":")
		}
		e.failf(f.key, "remove it, or say where the dataset lives", "%s has a meaning only with %s", option.name, strings.Join(stores, " or "))
	}
}

func (e *entry) readConnection(place field) {
	s, f := &e.dataset.Store, e.settings.get("connection")
	needed := s.Kind == TableStore || s.Kind == DruidStore
	name, ok := e.text(f)
	address, known := e.connections[name]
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
	case !needed && e.settings.get("sql").absent() && e.settings.get("sql_file").absent():
		e.fail(f.key, "connection has a meaning only with table:, druid: or a query", "remove it, or name the table")
	}
	s.Connection = address
}

// identity leaves a relative path relative, so that a project keeps its records when its folder moves.
func (l *loader) identity(s Store) string {
	kind := storeKeys[s.Kind] + " "
	switch {
	case s.Kind == NoStore:
		return ""
	case s.Kind == ProbeStore:
		return fmt.Sprintf("%s%016x", kind, xxh3.HashString(strings.TrimSpace(s.Location))) // a command may hold a secret
	case s.Kind == TableStore || s.Kind == DruidStore:
		return kind + s.Location + " at " + withoutSecrets(s.Connection)
	case !strings.HasPrefix(s.Location, "s3://"):
		return kind + path.Clean(s.Location)
	}
	location := kind + strings.TrimRight(s.Location, "/")
	for _, name := range []string{"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"} {
		if endpoint, _ := l.getenv(name); endpoint != "" {
			return location + " at " + withoutSecrets(endpoint)
		}
	}
	return location
}

// placeParameters are the connection parameters that say where the data is.
var placeParameters = []string{"host", "port", "dbname", "service", "search_path", "options"}

// withoutSecrets keeps only the parts of an address that tell one place from another.
func withoutSecrets(address string) string {
	place, parameters := "", strings.Fields(address)
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		if u, err := url.Parse(address); err == nil {
			place, parameters = u.Host+strings.TrimRight(u.Path, "/"), strings.Split(u.RawQuery, "&")
		} else {
			place, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
			parameters = nil
		}
		place = strings.Replace(scheme, "postgresql", "postgres", 1) + "://" + place
	} else if file, _, _ := strings.Cut(address, "?"); !strings.Contains(file, "=") {
		return file
	}
	slices.Sort(parameters)
	for _, parameter := range parameters {
		if name, _, _ := strings.Cut(parameter, "="); slices.Contains(placeParameters, name) {
			place += " " + parameter
		}
	}
	return strings.TrimSpace(place)
}
