package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
)

// Data tells which files are, or may be, the data of a project's datasets.
type Data struct {
	patterns []layout.Pattern
	globs    []glob
	fixed    []string // the files and folders that a location names outright
}

type glob struct{ folder, pattern string }

// data returns the places of every `path:` and `file:`. Unless declaredOnly is set, a key may have any value.
func (p *Project) data(declaredOnly bool) *Data {
	data := &Data{}
	for _, d := range p.Datasets {
		location := d.Store.Location
		switch d.Store.Kind.Form {
		case store.Template:
			data.patterns = append(data.patterns, p.pattern(d, declaredOnly))
		case store.Glob:
			folder, pattern := doublestar.SplitPattern(filepath.Clean(location))
			data.globs = append(data.globs, glob{p.Resolve(folder), pattern})
		default:
			continue
		}
		data.fixed = append(data.fixed, p.Resolve(location))
	}
	return data
}

// pattern returns the places of a `path:`, with its root resolved.
func (p *Project) pattern(d *Dataset, declaredOnly bool) layout.Pattern {
	keys := map[string][]string{}
	for _, key := range d.Keys {
		keys[key.Name] = nil
		if declaredOnly && !key.Discover {
			keys[key.Name] = key.Values
		}
	}
	pattern := layout.Loosely(d.Store.Location, keys)
	pattern.Root = p.Resolve(pattern.Root)
	return pattern
}

// Holds reports whether a file, as Resolve names it, lies at or inside a place of some dataset.
func (d *Data) Holds(file string) bool {
	return slices.ContainsFunc(d.fixed, func(place string) bool { return layout.Within(place, file) }) ||
		slices.ContainsFunc(d.patterns, func(p layout.Pattern) bool { return p.Holds(file) }) ||
		slices.ContainsFunc(d.globs, func(g glob) bool { return g.matches(file) })
}

func (g glob) matches(file string) bool {
	below, inside := layout.Below(g.folder, file)
	return inside && doublestar.MatchUnvalidated(g.pattern, below)
}

// Resolve returns the one name that all names of a file share: absolute, and
// through no link, as far as it exists. An s3:// URL stays as it is.
func (p *Project) Resolve(name string) string {
	if strings.HasPrefix(name, "s3://") {
		return name
	}
	name = layout.Absolute(p.Root, name)
	resolved, err := filepath.EvalSymlinks(name)
	if err == nil {
		return resolved
	}
	if name == filepath.Dir(name) {
		return name
	}
	return filepath.Join(p.Resolve(filepath.Dir(name)), filepath.Base(name))
}

// ownFiles returns the files that loading read, and the scripts that jobs and probes name, watched or not.
func (p *Project) ownFiles() []string {
	files := slices.Clone(p.Files)
	for _, d := range p.Datasets {
		if d.Store.Kind.Form == store.Command {
			files = append(files, findScripts(p, d.Store.Location)...)
		}
		if d.Job != nil {
			files = append(files, findScripts(p, d.Job.Run)...)
			files = append(files, sqlscan.Files(d.Job.SQL)...)
		}
	}
	return files
}
