package project

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/yamldoc"
)

var (
	projectKeys = []string{
		"datasets", "include", "defaults", "vars", "timezone", "week_start", "day_start", "start", "end",
		"connections", "ledger", "executor", "notify", "history", "environments",
	}
	includedKeys = projectKeys[:4]
	// laterKeys were not known to the first releases, where an anchor made each mere text to repeat. It still does.
	laterKeys = []string{"defaults", "vars"}
)

// Load reads and checks the project whose root is dir. Its error joins one
// *fault.Error for each fault, in the order of their lines.
func Load(dir string, getenv func(string) (string, bool)) (*Project, error) {
	return LoadEdited(dir, getenv, nil)
}

// LoadEdited is Load with some YAML files, named relative to dir, read from memory and not from disk.
func LoadEdited(dir string, getenv func(string) (string, bool), edited map[string][]byte) (*Project, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, fault.Usagef("cannot find the project's folder: %w", err)
	}
	l := &loader{
		project:     &Project{Root: root, Datasets: map[string]*Dataset{}},
		getenv:      getenv,
		edited:      edited,
		frame:       calendar.DefaultFrame,
		byName:      map[string]*entry{},
		connections: map[string]connection{},
		included:    map[string]bool{},
		digests:     map[string]uint64{},
		keyLists:    map[*yaml.Node]graph.Key{},
		keyFiles:    map[keyFile]graph.Key{},
	}
	data, err := l.read(FileName)
	if err != nil {
		return nil, unreadableProject(root, err)
	}
	l.readProjectFile(FileName, data, nil)
	if !l.incomplete {
		l.readDatasets()
		l.watchNamedFiles()
		l.shareJobs()
		l.findQueryInputs()
		l.finishChecks()
		l.compile()
		l.checkClips()
		l.checkPlaces()
	}
	if len(l.errors) > 0 {
		return nil, l.errors.join()
	}
	slices.Sort(l.project.Files)
	l.project.Files = slices.Compact(l.project.Files)
	l.project.mask = secret.NewMask(l.project.secrets)
	l.project.Warnings = sync.OnceValue(l.findWarnings)
	return l.project, nil
}

// loader is the state of one load.
type loader struct {
	project *Project
	getenv  func(string) (string, bool)
	edited  map[string][]byte

	// The defaults that a dataset may override.
	frame       calendar.Frame
	marks       graph.Marks
	badDefaults bool

	connections map[string]connection
	entries     []*entry
	byName      map[string]*entry
	included    map[string]bool // by real path
	// notified is the owners that `notify` names.
	notified []*yaml.Node

	// What many datasets share is read once.
	digests  map[string]uint64
	keyLists map[*yaml.Node]graph.Key
	keyFiles map[keyFile]graph.Key

	errors, warnings findings
	// incomplete means that a file could not be read, so that its datasets would pass for unknown.
	incomplete bool
}

func unreadableProject(root string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return fault.Usagef("cannot read %s: %w", filepath.Join(root, FileName), err)
	}
	fix := "start a project with `partita init`, or name its folder with -C"
	if _, err := os.Stat(filepath.Join(root, "partita.yml")); err == nil {
		fix = "rename partita.yml to " + FileName
	}
	return fault.Usagef("there is no %s in %s", FileName, root).WithFix("%s", fix)
}

// absolute resolves a path of the project file.
func (l *loader) absolute(name string) string { return layout.Absolute(l.project.Root, name) }

func (l *loader) read(name string) ([]byte, error) {
	l.project.Files = append(l.project.Files, l.absolute(name))
	if data, ok := l.edited[name]; ok {
		return data, nil
	}
	return yamldoc.ReadFile(l.absolute(name))
}

// realPath is the same for all names of one file.
func (l *loader) realPath(name string) string {
	if resolved, err := filepath.EvalSymlinks(l.absolute(name)); err == nil {
		return resolved
	}
	return l.absolute(name)
}

// readProjectFile reads partita.yaml or a file that it includes. The chain holds the files that led here.
func (l *loader) readProjectFile(name string, data []byte, chain []string) {
	r := reader{loader: l, file: name, rank: len(l.included)}
	l.included[l.realPath(name)] = true
	root, problems := yamldoc.Parse(data)
	for _, p := range problems {
		l.errors = append(l.errors, finding{name, r.rank, p})
	}
	if root == nil {
		l.incomplete = true
		return
	}
	known := projectKeys
	if len(chain) > 0 {
		known = includedKeys
	}
	top := r.fields(field{node: withoutAnchorHolders(root, known)}, known)
	r.vars = l.project.Vars.with(r.readVars(top.get("vars")))
	if len(chain) == 0 {
		l.project.Vars = r.vars
		r.readSettings(top)
		if len(l.errors) == 0 && top.get("datasets").absent() && top.get("include").absent() {
			r.fail(root, "the project has no datasets", "add `datasets:`, and under it an entry such as `events: {grain: day}`")
		}
	}
	r.collectDatasets(top.get("datasets"), r.readDefaults(top.get("defaults")))
	for _, pattern := range r.items(top.get("include")) {
		r.include(pattern, append(chain, name))
	}
}

// withoutAnchorHolders drops the top-level entries that exist only for aliases to repeat.
func withoutAnchorHolders(root *yaml.Node, known []string) *yaml.Node {
	if root.Kind != yaml.MappingNode {
		return root
	}
	kept := *root
	kept.Content = nil
	for i := 0; i < len(root.Content); i += 2 {
		key, value := root.Content[i], root.Content[i+1]
		isHolder := value.Anchor != "" || strings.HasPrefix(key.Value, "x-")
		if slices.Contains(laterKeys, key.Value) {
			// An alias has become the node that it names, which stands earlier.
			isHolder = isHolder && cmp.Or(value.Line-key.Line, value.Column-key.Column) > 0
		} else if slices.Contains(known, key.Value) {
			isHolder = false
		}
		if !isHolder {
			kept.Content = append(kept.Content, key, value)
		}
	}
	return &kept
}

func (r reader) include(f field, chain []string) {
	pattern, ok := r.text(f)
	if !ok {
		return
	}
	for _, name := range r.matchFiles(f, pattern) {
		real := r.realPath(name)
		if !r.included[real] {
			if data, ok := r.readNamed(f, name); ok {
				r.readProjectFile(name, data, chain)
			} else {
				r.incomplete = true
			}
			continue
		}
		// A pattern such as *.yaml may match the file that holds it.
		at := slices.IndexFunc(chain, func(file string) bool { return r.realPath(file) == real })
		if at >= 0 && (at < len(chain)-1 || !isGlob(pattern)) {
			r.fail(f.node, "files include each other in a loop: "+strings.Join(chain[at:], " → ")+" → "+name, "remove this include")
		}
	}
}

func (r reader) collectDatasets(f field, defaults fields) {
	for _, entry := range r.entriesOf(f) {
		for _, d := range r.instances(withDefaults(entry, defaults)) {
			if len(r.entries) == graph.MaxDatasets {
				r.failf(d.key, "split it into several projects", "the project has more than the limit of %d datasets", graph.MaxDatasets)
				r.incomplete = true
				return
			}
			r.addDataset(d)
		}
	}
}

func (r reader) addDataset(d instance) {
	name := d.name()
	if first, twice := r.byName[name]; twice {
		r.failf(d.key, "remove or rename one of the two", "duplicate dataset %s: it is already at %s:%d", name, first.file, first.key.Line)
		return
	}
	if strings.Contains(name, eachMark) {
		r.failf(d.key, "list its values, as in for_each: [a, b]", "%s has no for_each", name)
	} else if !IsDatasetName(name) {
		r.failf(d.key, "use letters, digits, _, - and .", "%q cannot be a dataset's name", name)
	}
	e := &entry{reader: r, field: withOwnName(d.field), each: d.each}
	e.subject = name
	e.dataset = &Dataset{Definition: &graph.Definition{Name: name}, File: r.file}
	r.entries = append(r.entries, e)
	r.byName[name], r.project.Datasets[name] = e, e.dataset
}

// IsDatasetName reports whether a dataset may have this name.
func IsDatasetName(name string) bool {
	return strings.Trim(name, ".") != "" && !strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !unicode.IsMark(c) && !strings.ContainsRune("_-.", c)
	})
}

// suggestDataset words the fix for an unknown dataset.
func (l *loader) suggestDataset(name string) string {
	if len(l.errors) > maxErrors || len(l.warnings) > maxErrors {
		return "" // each search reads every name
	}
	names := make([]string, len(l.entries))
	for i, e := range l.entries {
		names[i] = e.dataset.Name
	}
	return fault.Suggest(name, names)
}
