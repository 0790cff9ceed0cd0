package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/scratch"
	"github.com/partita-dev/partita/internal/tabular"
)

// Survey is what From made of some data.
type Survey struct {
	Datasets []Found `json:"datasets"`
	// Notes name what was passed over, and why.
	Notes []string `json:"notes"`
}

// Found is one dataset of a survey. Grain, First and Last are empty for one without time.
type Found struct {
	Name     string   `json:"name"`
	Location string   `json:"location"`
	Grain    string   `json:"grain,omitempty"`
	Keys     []string `json:"keys,omitempty"`
	First    string   `json:"first,omitempty"`
	Last     string   `json:"last,omitempty"`
}

// From writes into dir a project whose sources describe the folder or the file at data:
// Hive folders, dated names, and CSV or Parquet files with a time column.
func From(ctx context.Context, dir, data string) (survey *Survey, err error) {
	if err := RefuseExisting(dir); err != nil {
		return nil, err
	}
	s, err := newSurveyor(dir, data)
	if err != nil {
		return nil, err
	}
	spill := scratch.OnDisk()
	engine := duck.New(s.root, spill) // it opens only if there is Parquet to read
	defer func() { err = errors.Join(err, engine.Close(), spill.Close()) }()
	s.readParquet = func(path string) (*tabular.Table, error) { return readParquet(ctx, engine, path) }
	if err := s.walk(); err != nil {
		return nil, fault.Storagef("cannot read %s: %w", data, err)
	}
	sources := slices.Concat(s.pathSources(), s.fileSources())
	if len(sources) == 0 {
		fix := "it looks for Hive folders (dt=2024-03-05), names that hold a date with the year first, and CSV or Parquet files"
		return nil, fault.Usagef("found no data to describe in %s", data).WithFix("%s", strings.Join(append(s.Notes, fix), "\n"))
	}
	var text strings.Builder
	text.WriteString("# Worked out from the data as it was found. Check the grains and the starts.\n")
	text.WriteString("timezone: UTC # the zone in which the data's dates are meant\n\ndatasets:")
	taken := map[string]bool{}
	for _, source := range sources {
		s.Datasets = append(s.Datasets, source.write(&text, freeName(source.name, taken)))
	}
	_, err = Write(dir, map[string][]byte{project.FileName: []byte(text.String())})
	return &s.Survey, err
}

type surveyor struct {
	Survey
	root        string // absolute
	only        string // the one file to look at, if a file was named
	prefix      string // leads from the project to the root
	readParquet func(path string) (*tabular.Table, error)

	patterns map[string]*source  // by path template
	undated  map[string][]string // files, by their names with * for digits
}

func newSurveyor(dir, data string) (*surveyor, error) {
	info, err := os.Stat(data)
	if err != nil {
		return nil, fault.Usagef("cannot look at the data: %w", err).WithFix("name a folder, or a CSV or Parquet file")
	}
	s := &surveyor{Survey: Survey{Notes: []string{}}, patterns: map[string]*source{}, undated: map[string][]string{}}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if s.root, err = filepath.Abs(data); err != nil {
		return nil, err
	}
	if !info.IsDir() {
		s.root, s.only = filepath.Dir(s.root), filepath.Base(s.root)
	}
	if s.prefix, err = filepath.Rel(dir, s.root); err != nil || strings.HasPrefix(s.prefix, "../..") {
		s.prefix = s.root
	}
	return s, nil
}

func (s *surveyor) note(format string, args ...any) {
	const most = 20
	if len(s.Notes) < most {
		s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
	} else if len(s.Notes) == most {
		s.Notes = append(s.Notes, "more was passed over")
	}
}

func (s *surveyor) walk() error {
	if s.only != "" {
		s.undated[s.only] = []string{s.only}
		return nil
	}
	files := os.DirFS(s.root)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.ContainsAny(path.Base(name)[:1], "._")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir() && isTableFormat(files, name):
			s.note("%s is a Delta or Iceberg table, which cannot be judged from its files; declare it with probe:", path.Join(s.prefix, name))
			return fs.SkipDir
		case !entry.IsDir() && (!hidden || entry.Name() == successMarker):
			s.addFile(name)
		}
		return nil
	})
}

func isTableFormat(files fs.FS, folder string) bool {
	if _, err := fs.Stat(files, path.Join(folder, "_delta_log")); err == nil {
		return true
	}
	entries, _ := fs.ReadDir(files, path.Join(folder, "metadata")) // most folders have none
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), ".metadata.json") })
}

func (s *surveyor) addFile(name string) {
	r := readPath(name)
	if r.template == "" {
		if tableKind(name) != "" {
			pattern := path.Join(path.Dir(name), patterns().digits.ReplaceAllString(path.Base(name), "*"))
			s.undated[pattern] = append(s.undated[pattern], name)
		}
		return
	}
	if r.literalsClash || strings.ContainsAny(s.prefix, "{%") {
		s.note("%s has { or %% in a name, which a path would read as a placeholder", path.Join(s.prefix, name))
		return
	}
	found := s.patterns[r.template]
	if found == nil {
		found = newSource("path", path.Join(s.prefix, r.template), r.keys)
		found.name, found.finest, found.inFolders = s.nameFor(r.stem), r.finest, !r.isFile
		s.patterns[r.template] = found
	}
	found.add(r.at(), r.values, name == path.Join(r.place, successMarker))
}

// pathSources leaves out dated names that each differ in more than their date, as no template fits them all.
func (s *surveyor) pathSources() (sources []*source) {
	lone := map[string]int{} // by folder
	for template, found := range s.patterns {
		if len(found.partitions) == 1 {
			lone[path.Dir(template)]++
		}
	}
	for _, template := range slices.Sorted(maps.Keys(s.patterns)) {
		if found := s.patterns[template]; len(found.partitions) > 1 || lone[path.Dir(template)] <= 3 {
			sources = append(sources, found)
		} else {
			s.note("%s fits only one name; for names with changing endings, declare file: with a glob", found.location)
		}
	}
	return sources
}

// nameFor names a dataset after the fixed words in its path, or else after the data's folder.
func (s *surveyor) nameFor(stem string) string {
	for _, text := range []string{stem, filepath.Base(s.root)} {
		if name := strings.Trim(patterns().notInNames.ReplaceAllString(text, "_"), "_"); name != "" {
			return strings.ToLower(name)
		}
	}
	return "data"
}

func freeName(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, "_", n)
	}
	taken[free] = true
	return free
}
