package scaffold

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/partita-dev/partita/internal/reader"
)

// fileSources describes the files whose paths tell no partition.
func (s *surveyor) fileSources(ctx context.Context, files []string) (sources []*source) {
	var tables, others []string
	for _, name := range files {
		if s.isTable(ctx, name) {
			tables = append(tables, name)
		} else if err := s.whyUnreadable(ctx, name); err != nil {
			s.note("%v", err)
		} else {
			others = append(others, name)
		}
	}
	for _, group := range s.groupTables(ctx, tables) {
		found, err := s.describeFiles(ctx, group)
		if err != nil {
			s.note("%v", err)
			continue
		}
		sources = append(sources, found)
	}
	s.leaveOut(others, "with no time in their names and no table in them")
	return sources
}

// whyUnreadable returns the reader's error for a file whose name promises a table.
func (s *surveyor) whyUnreadable(ctx context.Context, name string) error {
	if reader.FormatOf(name) == "" || reader.Ending(name) == ".txt" {
		return nil
	}
	_, err := s.inspect(ctx, name)
	return err
}

// group is some files of one table, and the pattern that matches just them.
type group struct {
	files         []string
	pattern, stem string
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// groupTables joins the files of one folder that have like columns, if they are numbered or many.
func (s *surveyor) groupTables(ctx context.Context, tables []string) (groups []group) {
	for _, alike := range s.sortTables(ctx, tables) {
		if g, ok := s.asGroup(alike); ok {
			groups = append(groups, g)
			continue
		}
		for _, family := range groupBy(alike, familyOf) {
			if g, ok := s.asGroup(family); ok {
				groups = append(groups, g)
				continue
			}
			for _, name := range family {
				groups = append(groups, group{[]string{name}, globEscaper.Replace(name), strings.TrimSuffix(name, extensionOf(name))})
			}
		}
	}
	return groups
}

// sortTables returns the files that have one folder, one extension and like columns.
func (s *surveyor) sortTables(ctx context.Context, tables []string) (sorted [][]string) {
	for _, neighbours := range groupBy(tables, func(name string) string { return path.Dir(name) + "/" + extensionOf(name) }) {
		var kinds [][]string
		for _, name := range neighbours {
			i := slices.IndexFunc(kinds, func(kind []string) bool { return s.areAlike(ctx, []string{kind[len(kind)-1], name}) })
			if i < 0 {
				i, kinds = len(kinds), append(kinds, nil)
			}
			kinds[i] = append(kinds[i], name)
		}
		sorted = append(sorted, kinds...)
	}
	return sorted
}

// groupBy keeps the order in which the groups are first seen.
func groupBy(names []string, keyOf func(string) string) (groups [][]string) {
	known := map[string]int{}
	for _, name := range names {
		key := keyOf(name)
		if _, ok := known[key]; !ok {
			known[key], groups = len(groups), append(groups, nil)
		}
		groups[known[key]] = append(groups[known[key]], name)
	}
	return groups
}

// asGroup tries some patterns, narrowest first, for one that matches just some files.
func (s *surveyor) asGroup(files []string) (group, bool) {
	const fewestUnnumbered = 4
	if len(files) < 2 || len(files) < fewestUnnumbered && len(groupBy(files, familyOf)) > 1 {
		return group{}, false
	}
	folder, first := path.Split(files[0])
	start, end := sharedStart(files), extensionOf(first)
	numbered := digitRun().ReplaceAllString(globEscaper.Replace(strings.TrimSuffix(first, end)), "[0-9]*")
	for _, pattern := range []string{globEscaper.Replace(folder) + numbered + end, globEscaper.Replace(start) + "*" + end} {
		misses := func(name string) bool { return !doublestar.MatchUnvalidated(pattern, name) }
		if slices.Equal(slices.DeleteFunc(slices.Clone(s.startingWith(folder)), misses), files) {
			stem := folder + strings.TrimPrefix(start[len(folder):], "part-")
			return group{files, pattern, stem}, true
		}
	}
	return group{}, false
}

// sharedStart returns the whole words with which all of some paths in one folder start, up to any that has a digit.
func sharedStart(files []string) string {
	folder, name := path.Split(files[0])
	start := folder
	for from := range wordsIn(strings.TrimSuffix(name, extensionOf(name))) {
		longer := folder + name[:from]
		if !hasDigit(name[:from]) && !slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, longer) }) {
			start = longer
		}
	}
	return start
}

// describeFiles finds how a group's rows are partitioned, if they are.
func (s *surveyor) describeFiles(ctx context.Context, g group) (*source, error) {
	found := &source{
		store: "file", location: path.Join(globEscaper.Replace(s.prefix), g.pattern), stem: g.stem, files: len(g.files), seen: newPartitionSet(nil),
	}
	first, err := s.inspect(ctx, g.files[0])
	if err != nil {
		return nil, err
	}
	s.settleHeader(ctx, found, first)
	s.doubtVersions(found, g.files)
	if doubt := s.overruled[g.files[0]]; doubt != "" {
		found.doubt("%s", doubt)
	}
	var files []*reader.File
	for _, name := range g.files[:min(len(g.files), mostListed)] {
		f, err := s.inspect(ctx, name)
		if found.schema != nil {
			f, err = s.contents.inspect(ctx, found.reader(), s.onDisk(name), s.inProject(name))
		}
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	rows, err := s.contents.sample(ctx, found.reader(), files)
	if err != nil {
		return nil, err
	}
	return s.chooseTime(ctx, found, rows)
}
