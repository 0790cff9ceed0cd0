package scaffold

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/project"
)

// From proposes many descriptions, and keeps those that explain the files best, as judged by the code that will read them:
//
//	path_times.go  the times that a path's numbers might spell
//	propose.go     the templates that each file would fit
//	paths.go       the best of those, by layout's matcher
//	refine.go      datasets that are really one, or really several
//	check_rows.go  whether the files' rows bear their paths out; pieces.go, whether files that are read as one are parts
//	tables.go      the other files, as `file:`; columns.go scores their time columns by that store
//	lakes.go       Delta and Iceberg tables, scored alike
//	rhythm.go      the grain and the expected days that fit some times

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
	// Days are those on which data is expected, if not all.
	Days string `json:"days,omitempty"`
	// Files counts those that it explains, and Gaps the expected periods from First to Last that have nothing.
	Files int   `json:"files"`
	Gaps  int64 `json:"gaps"`
	// Doubts say what the data did not settle, and what to write if the guess is wrong.
	Doubts []string `json:"doubts,omitempty"`
}

// From writes into dir a project whose sources describe the folder or the file at data.
func From(ctx context.Context, dir, data string) (survey *Survey, err error) {
	if err := RefuseExisting(dir); err != nil {
		return nil, err
	}
	t, err := readTree(dir, data)
	if err != nil {
		return nil, err
	}
	s := &surveyor{Survey: Survey{Notes: []string{}}, tree: t, contents: newContents(t.project), overruled: map[string]string{}}
	defer func() { err = errors.Join(err, s.contents.close()) }()
	sources := s.findSources(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		fix := "it looks for Hive folders (dt=2024-03-05), names that hold a date, CSV, JSON or Parquet files, and Delta or Iceberg tables"
		return nil, fault.Usagef("found no data to describe in %s", data).WithFix("%s", strings.Join(append(s.Notes, fix), "\n"))
	}
	var text strings.Builder
	text.WriteString("# Worked out from the data as it was found. Check the grains and the starts.\n")
	text.WriteString("timezone: UTC # the zone in which the data's dates are meant\n\ndatasets:")
	taken := map[string]bool{}
	for _, source := range sources {
		s.Datasets = append(s.Datasets, source.write(&text, freeName(s.nameOf(source), taken)))
	}
	_, err = Write(dir, map[string][]byte{project.FileName: []byte(text.String())})
	return &s.Survey, err
}

type surveyor struct {
	Survey
	*tree
	contents *contents
	// overruled has a doubt for each file whose name seemed to tell its time, until its rows were read.
	overruled map[string]string
}

func (s *surveyor) findSources(ctx context.Context) []*source {
	if s.isOneFile {
		return s.fileSources(ctx, s.files)
	}
	paths, rest := s.pathSources(ctx)
	sources := slices.Concat(s.lakeSources(ctx), paths, s.fileSources(ctx, rest))
	s.leaveOut(s.strays, "that hold no data")
	return sources
}

func (s *surveyor) note(format string, args ...any) {
	const most = 20
	if len(s.Notes) < most {
		s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
	} else if len(s.Notes) == most {
		s.Notes = append(s.Notes, "more was passed over")
	}
}

// leaveOut notes some files that no dataset explains, and which those are.
func (s *surveyor) leaveOut(files []string, which string) {
	const mostNamed = 3
	if len(files) == 0 {
		return
	}
	var names []string
	for _, file := range files[:min(len(files), mostNamed)] {
		names = append(names, s.inProject(file))
	}
	list := strings.Join(names, ", ")
	if len(files) > mostNamed {
		list += fmt.Sprintf(" and %d more", len(files)-mostNamed)
	}
	s.note("left out, as files %s: %s", which, list)
}

var (
	digitRun   = lazy.Regexp(`\d+`)
	notInNames = lazy.Regexp(`[^\pL\p{Nd}]+`)
	// variablePart is a placeholder or a * of a template.
	variablePart = lazy.Regexp(`\{[^}]*\}|\*`)
)

// nameOf names a dataset after the fixed words in its location, or else after the data's folder.
func (s *surveyor) nameOf(found *source) string {
	for _, text := range []string{found.stem, filepath.Base(s.root)} {
		if name := asName(text); name != "" {
			return strings.ToLower(name)
		}
	}
	return "data"
}

func asName(text string) string {
	return strings.Trim(notInNames().ReplaceAllString(text, "_"), "_")
}

func freeName(name string, taken map[string]bool) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprint(name, "_", n)
	}
	taken[free] = true
	return free
}
