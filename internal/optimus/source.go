// Package optimus brings Optimus projects over: Import turns their jobs into
// datasets, and Migrate turns their windows into data windows.
package optimus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// value is a node of one of Optimus's files. Looking up what is not there gives the zero value.
type value struct {
	file    string
	node    *yaml.Node
	entries []entry // of a mapping
	items   []value // of a list
}

type entry struct {
	name string
	value
}

func newValue(file string, node *yaml.Node, budget *int) value {
	v := value{file: file, node: node}
	for i := 0; i < len(node.Content) && *budget > 0; i++ {
		if *budget--; node.Kind == yaml.SequenceNode {
			v.items = append(v.items, newValue(file, node.Content[i], budget))
		} else if i%2 == 1 {
			v.entries = append(v.entries, entry{node.Content[i-1].Value, newValue(file, node.Content[i], budget)})
		}
	}
	return v
}

func (v value) get(path ...string) value {
	for _, name := range path {
		i := slices.IndexFunc(v.entries, func(e entry) bool { return e.name == name })
		if i < 0 {
			return value{}
		}
		v = v.entries[i].value
	}
	return v
}

func (v value) text() string {
	if yamldoc.IsNull(v.node) {
		return ""
	}
	return strings.TrimSpace(v.node.Value)
}

func (v value) empty() bool { return v.text() == "" && len(v.entries) == 0 && len(v.items) == 0 }

func (v value) where() string {
	if v.node == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", v.file, v.node.Line, v.node.Column)
}

// Optimus reads these settings as numbers or flags, and cannot tell their zeros from none.
var typedSettings = []string{
	"version", "behavior.depends_on_past", "behavior.catch_up",
	"behavior.retry.count", "behavior.retry.delay", "behavior.retry.exponential_backoff",
}

// uninherited are the keys of a window that a this.yaml does not pass down.
var uninherited = []string{"preset", "shift_by", "location"}

// unset reports whether the value at a path gives way to its default.
func (v value) unset(path string) bool {
	switch {
	case strings.HasPrefix(path, "labels.") || strings.HasPrefix(path, "task.config."):
		return false
	case slices.Contains(typedSettings, path):
		return v.empty() || v.zero()
	}
	return v.empty()
}

func (v value) zero() bool {
	length, err := time.ParseDuration(v.text())
	return err == nil && length == 0 || slices.Contains([]string{"false", "no", "off"}, strings.ToLower(v.text()))
}

// over lays the value at a path over its defaults: the nearest wins, mappings merge and lists add up.
func (v value) over(defaults value, path string) value {
	if v.unset(path) && !defaults.empty() {
		return defaults
	}
	merged := v
	merged.entries = nil
	for _, e := range v.entries {
		inner := strings.TrimPrefix(path+"."+e.name, ".")
		merged.entries = append(merged.entries, entry{e.name, e.over(defaults.get(e.name), inner)})
	}
	for _, e := range defaults.entries {
		if len(v.entries) > 0 && v.get(e.name).node == nil {
			merged.entries = append(merged.entries, e)
		}
	}
	if len(v.items) > 0 {
		merged.items = slices.Concat(v.items, defaults.items)
	}
	return merged
}

// without returns a mapping less the entry at a path.
func (v value) without(path ...string) value {
	var kept []entry
	for _, e := range v.entries {
		if e.name != path[0] {
			kept = append(kept, e)
		} else if len(path) > 1 {
			kept = append(kept, entry{e.name, e.without(path[1:]...)})
		}
	}
	v.entries = kept
	return v
}

// maxValues is far more than any of Optimus's files holds.
const maxValues = 20_000

// readFile reads a mapping. It is the zero value, with no error, if the file is not there.
func readFile(name string) (value, *fault.Error) {
	data, err := yamldoc.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return value{}, nil
	} else if err != nil {
		return value{}, fault.Usagef("cannot read it: %v", err).At(name)
	}
	root, problems := yamldoc.Parse(data)
	if len(problems) > 0 {
		return value{}, problems[0].In(name)
	}
	budget := maxValues
	v := newValue(name, root, &budget)
	switch {
	case root.Kind != yaml.MappingNode:
		return value{}, fault.Usagef("the file must be a mapping").WithFix("write `name: value` entries").At(v.where())
	case budget <= 0:
		return value{}, fault.Usagef("the file has more than %d values", maxValues).At(name)
	}
	return v, nil
}

// source is an Optimus project on disk.
type source struct {
	root     string
	name     string
	presets  value
	report   *Report
	defaults map[string]inheritance // by folder
}

// inheritance is what the this.yaml files give to the jobs in and below a folder.
type inheritance struct {
	value
	broken *fault.Error
}

// jobFile is a job.yaml with all that it inherits.
type jobFile struct {
	value
	folder    string
	variables map[string]string // the project's and the namespace's config, by macro
}

// readSource finds the job files. A folder with no optimus.yaml is taken for a folder of jobs.
func readSource(root string, report *Report) (*source, []jobFile, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, nil, fault.Usagef("%s is not a folder", root).WithFix("name the folder that holds optimus.yaml")
	}
	s := &source{root: filepath.Clean(root), report: report, defaults: map[string]inheritance{}}
	config, broken := readFile(filepath.Join(root, "optimus.yaml"))
	if broken != nil {
		return nil, nil, broken
	}
	s.name = config.get("project", "name").text()
	if name := config.get("project", "preset_path"); !name.empty() {
		presets, broken := readFile(s.resolve(name.text()))
		if broken == nil && presets.node == nil {
			broken = fault.Usagef("there is no file of presets at %s", name.text()).At(name.where())
		}
		report.skip("", broken)
		s.presets = presets.get("presets")
	}
	namespaces := config.get("namespaces").items
	if len(namespaces) == 0 {
		return s, s.findJobs(s.root, variables(config.get("project")), map[string]bool{}), nil
	}
	var files []jobFile
	seen := map[string]bool{}
	for _, namespace := range namespaces {
		if path := namespace.get("job", "path"); !path.empty() {
			files = append(files, s.findJobs(s.resolve(path.text()), variables(config.get("project"), namespace), seen)...)
		}
		if len(namespace.get("datastore").items) > 0 {
			report.note("", namespace.get("datastore"), "the resources of namespace %s are left out: Partita does not manage the schemas of tables", namespace.get("name").text())
		}
	}
	return s, files, nil
}

func (s *source) resolve(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(s.root, name)
}

func variables(scopes ...value) map[string]string {
	found := map[string]string{}
	for _, scope := range scopes {
		for _, e := range scope.get("config").entries {
			found["GLOBAL__"+strings.ToUpper(e.name)] = e.text()
			found["PROJ."+strings.ToUpper(e.name)] = e.text()
		}
	}
	return found
}

func (s *source) findJobs(folder string, variables map[string]string, seen map[string]bool) (files []jobFile) {
	// The trailing separator makes the walk follow a folder that is itself a link.
	_ = filepath.WalkDir(folder+string(filepath.Separator), func(name string, d fs.DirEntry, err error) error { // each failure is reported here
		name = filepath.Clean(name)
		switch {
		case err != nil:
			s.report.skip("", fault.Usagef("cannot read this folder of jobs: %v", errors.Unwrap(err)).At(name))
		case d.IsDir() && name != folder && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case d.Name() == "job.yaml" && !seen[name]:
			seen[name] = true
			own, broken := readFile(name)
			defaults := s.inherited(filepath.Dir(name))
			if broken == nil && defaults.broken != nil {
				broken = fault.Usagef("it inherits from %s: %s", defaults.broken.Where, defaults.broken.Message).WithFix("%s", defaults.broken.Fix).At(name)
			}
			if s.report.skip(own.get("name").text(), broken); broken == nil && own.node != nil {
				merged := own.over(defaults.value, "")
				merged.file, merged.node = own.file, own.node
				files = append(files, jobFile{merged, filepath.Dir(name), variables})
			}
		}
		return nil
	})
	return files
}

func (s *source) inherited(folder string) inheritance {
	if known, ok := s.defaults[folder]; ok {
		return known
	}
	var above inheritance
	if relative, err := filepath.Rel(s.root, folder); err == nil && relative != "." && filepath.Base(relative) != ".." {
		above = s.inherited(filepath.Dir(folder))
	}
	own, broken := readFile(filepath.Join(folder, "this.yaml"))
	if broken == nil {
		broken = above.broken
	}
	for _, key := range uninherited {
		setting := own.get("task", "window", key)
		if !setting.empty() {
			s.report.note("", setting, "window.%s is ignored, as Optimus passes it down to no job; set it in each", key)
		}
		own = own.without("task", "window", key)
	}
	s.defaults[folder] = inheritance{own.over(above.value, ""), broken}
	return s.defaults[folder]
}
