package project

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/kinds"
	"github.com/partita-dev/partita/internal/yamldoc"
)

var (
	jobKeys = []string{"run", "sql", "sql_file"}
	// rivals are the groups of settings of which a dataset has at most one.
	rivals = [][]string{storeKeys, append([]string{"made_by"}, jobKeys...), {"data_window", "window"}}
)

// readDefaults leaves out the keys that are unknown, having reported them once.
func (r reader) readDefaults(f field) fields {
	return slices.DeleteFunc(r.fields(f, datasetKeys), func(f field) bool { return !slices.Contains(datasetKeys, f.name()) })
}

// withDefaults returns a dataset's entry with the defaults that suit it. They keep their nodes, and so their lines.
func withDefaults(dataset field, defaults fields) field {
	if len(defaults) == 0 || !dataset.is(yaml.MappingNode) && !yamldoc.IsNull(dataset.node) {
		return dataset
	}
	h := heir{name: dataset.name()}
	for pair := range slices.Chunk(dataset.node.Content, 2) {
		h.own = append(h.own, field{pair[0], pair[1]})
	}
	// An empty value lifts a default. An empty end stays, to lift the project's too.
	h.settings = slices.DeleteFunc(slices.Clone(h.own), func(f field) bool {
		return yamldoc.IsNull(f.node) && f.name() != "end" && !defaults.get(f.name()).absent()
	})
	stated := len(h.settings)
	for _, f := range defaults {
		if !h.overrides(f.name()) {
			h.settings = append(h.settings, f)
		}
	}
	merged := *dataset.node
	merged.Kind, merged.Tag, merged.Value, merged.Content = yaml.MappingNode, "!!map", "", nil
	for i, f := range h.settings {
		if i < stated || h.canUse(f) {
			merged.Content = append(merged.Content, f.key, f.node)
		}
	}
	return field{dataset.key, &merged}
}

// heir is a dataset that takes defaults.
type heir struct {
	name string
	own  fields
	// settings are its own, and the defaults that those do not override.
	settings fields
}

func (h heir) states(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !h.own.get(name).optional().absent() })
}

func (h heir) has(names ...string) bool { return !h.settings.first(names).absent() }

// overrides reports whether the dataset's own settings leave no room for a default.
func (h heir) overrides(name string) bool {
	for _, group := range rivals {
		if slices.Contains(group, name) && h.states(group...) {
			return true
		}
	}
	switch {
	case !h.own.get(name).absent():
		return true
	case name == "members":
		return h.states(notInComposites...)
	case name == "checks" || slices.Contains(notInComposites, name):
		return h.states("members")
	case name == "grain":
		return h.states("window")
	case name == "window":
		return h.states("grain")
	}
	return false
}

// canUse reports whether a default has a meaning beside the other settings.
func (h heir) canUse(f field) bool {
	place := h.settings.first(storeKeys)
	kind, location := store.None, ""
	if !place.absent() {
		kind, location = kinds.Find(place.name(), place.node.Value), place.node.Value
	}
	name, grain := f.name(), h.settings.get("grain")
	if slices.Contains(storeOptions, name) && !kind.Takes(name) {
		return false
	}
	if h.has("made_by") && !slices.Contains(ownKeys, name) {
		return false
	}
	hasTime := h.has("grain", "schedule", "made_by") && grain.word() != "none"
	hasQuery := h.has("sql", "sql_file")
	switch name {
	case "for_each":
		return strings.Contains(h.name, eachMark)
	case "inputs":
		listed, _ := child(f.node, h.name)
		return listed == nil && f.node.Value != h.name
	case "expect":
		parsed, _ := calendar.ParseGrain(grain.word())
		return hasTime && parsed.Unit <= calendar.Day
	case "data_window":
		return hasTime || h.has("schedule")
	case "window":
		return h.has("schedule")
	case "time_column", "time_format", "open", "refresh":
		return hasTime
	case "connection":
		return kind.NeedsConnection || hasQuery
	case "marker":
		return !namesFiles(location) || strings.HasPrefix(f.node.Value, "/")
	case "format":
		return !slices.Contains([]string{".csv", ".json", ".parquet"}, path.Ext(location)) || !h.states(storeKeys...)
	case "header", "encoding":
		return !hasQuery
	case "assets", "each_day", "exclusive":
		return h.has("run")
	case "writes":
		return h.has("run") && kind.Commands != store.Direct
	case "batch":
		return !hasQuery || kind.Form != store.Template
	case "on_altered":
		return kind.SetsAside
	case "checks":
		return kind != store.None || h.has(jobKeys...)
	}
	return true
}

// namesFiles reports whether a path ends in an extension.
func namesFiles(template string) bool {
	extension := path.Ext(template)
	return extension != "" && !strings.ContainsAny(extension, "{%")
}
