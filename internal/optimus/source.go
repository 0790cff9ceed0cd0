// Package optimus brings Optimus projects over: Import turns their jobs into
// datasets, and Migrate turns their windows into data windows.
package optimus

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
)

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
		presets, broken := readFile(layout.Absolute(s.root, name.text()))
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
			files = append(files, s.findJobs(layout.Absolute(s.root, path.text()), variables(config.get("project"), namespace), seen)...)
		}
		if len(namespace.get("datastore").items) > 0 {
			report.note("", namespace.get("datastore"), "the resources of namespace %s are left out: Partita does not manage the schemas of tables", namespace.get("name").text())
		}
	}
	return s, files, nil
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
				broken = fault.Usagef("it inherits from %s: %s", defaults.broken.Where, defaults.broken.Message).
					WithFix("%s", defaults.broken.Fix).At(name)
			}
			s.report.skip(own.get("name").text(), broken)
			if broken == nil && own.node != nil {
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
