package scaffold

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/tabular"
)

func tableKind(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".csv", ".tsv":
		return "csv"
	case ".parquet":
		return "parquet"
	}
	return ""
}

// fileSources describes the files whose names say nothing. Those that differ only in a number are one dataset.
func (s *surveyor) fileSources() (sources []*source) {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
	for _, pattern := range slices.Sorted(maps.Keys(s.undated)) {
		names := s.undated[pattern]
		groups := [][]string{names}
		// A glob must not take in other files, nor join tables of different shapes.
		if len(names) > 1 && !s.isSeries(names) {
			groups = slices.Collect(slices.Chunk(names, 1))
		}
		for _, group := range groups {
			location, stem := escape.Replace(path.Join(s.prefix, group[0])), group[0]
			if len(group) > 1 {
				base := patterns().digits.ReplaceAllString(escape.Replace(path.Base(stem)), "[0-9]*")
				location, stem = path.Join(path.Dir(location), base), strings.Replace(pattern, "part-*", "", 1)
			}
			found, err := s.describeFiles(location, group)
			if err != nil {
				s.note("%v", err)
				continue
			}
			found.name = s.nameFor(strings.TrimSuffix(stem, path.Ext(stem)))
			sources = append(sources, found)
		}
	}
	return sources
}

func (s *surveyor) readTable(name string) (*tabular.Table, error) {
	if tableKind(name) == "parquet" {
		return s.readParquet(filepath.Join(s.root, name))
	}
	return tabular.ReadFile(filepath.Join(s.root, name))
}

func (s *surveyor) isSeries(names []string) bool {
	first, err := s.readTable(names[0])
	last, lastErr := s.readTable(names[len(names)-1])
	return err == nil && lastErr == nil && slices.Equal(first.Header, last.Header)
}

// describeFiles chooses the columns from the first file, and takes times and key values from all.
func (s *surveyor) describeFiles(location string, names []string) (found *source, err error) {
	for _, name := range names {
		table, err := s.readTable(name)
		if err != nil {
			return nil, err
		}
		if found == nil {
			if found, err = chooseColumns(location, table); err != nil || found.timeColumn == "" {
				return found, err
			}
		}
		if err := found.addRows(table); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func chooseColumns(location string, table *tabular.Table) (*source, error) {
	column, times, err := findTimeColumn(table)
	if times == nil {
		return newSource("file", location, nil), err
	}
	found := newSource("file", location, findKeyColumn(table, column, times))
	found.timeColumn, found.finest = table.Header[column], calendar.Hour
	return found, nil
}

// findTimeColumn returns the column that reads best as times. Bare numbers count only under a name that speaks of time.
func findTimeColumn(table *tabular.Table) (column int, times *tabular.Times, err error) {
	best := 0
	for i, header := range table.Header {
		read, readErr := table.Times(i, "")
		if ambiguous := (*tabular.AmbiguousError)(nil); errors.As(readErr, &ambiguous) {
			err = readErr
		}
		if readErr != nil || 2*read.Unreadable >= len(table.Rows) {
			continue
		}
		name := tabular.Fold(header)
		timely := slices.ContainsFunc(strings.Split(name, "_"), func(word string) bool {
			return slices.Contains([]string{"date", "time", "timestamp", "datetime", "day", "dt", "ts", "at", "month", "hour"}, word)
		})
		if !timely && slices.ContainsFunc(read.Values, func(t tabular.Time) bool { return t.Numeric }) {
			continue
		}
		score := 1
		if timely {
			score++
		}
		if !strings.Contains(name, "birth") && !strings.Contains(name, "updated") && !strings.Contains(name, "modified") {
			score += 2
		}
		if score > best {
			best, column, times = score, i, read
		}
	}
	if times != nil {
		err = nil
	}
	return column, times, err
}

// findKeyColumn looks for a panel: a column of a few names, each with one row at nearly every time.
func findKeyColumn(table *tabular.Table, timeColumn int, times *tabular.Times) []string {
	distinct := map[int64]bool{}
	for _, t := range times.Values {
		distinct[t.At.Unix()] = true
	}
	type cell struct {
		at    int64
		value string
	}
	for i, header := range table.Header {
		values, cells := map[string]bool{}, map[cell]bool{}
		for row := 0; row < len(table.Rows) && len(cells) == row && len(values) <= mostListed; row++ {
			value := table.Rows[row].Fields[i]
			values[value], cells[cell{times.Values[row].At.Unix(), value}] = true, true
		}
		dense := 4*len(cells) >= 3*len(values)*len(distinct)
		if i == timeColumn || len(cells) < len(table.Rows) || !dense || len(values) < 2 || len(values) > mostListed || len(distinct) < 2 || values[""] {
			continue
		}
		if table.IsText(i) && !patterns().notInNames.MatchString(strings.ReplaceAll(tabular.Fold(header), "_", "")) {
			return []string{tabular.Fold(header)}
		}
	}
	return nil
}

func (s *source) addRows(table *tabular.Table) error {
	var columns []int
	for _, name := range append([]string{s.timeColumn}, s.keys...) {
		column, ok := table.Column(name)
		if !ok {
			return errors.New(table.Name + " lacks the column " + name + " of the files beside it")
		}
		columns = append(columns, column)
	}
	times, err := table.Times(columns[0], "")
	if err != nil {
		return err
	}
	for i, t := range times.Values {
		if year := t.At.Year(); !t.Valid || year < calendar.FirstYear || year > calendar.LastYear {
			continue
		}
		var values []string
		for _, column := range columns[1:] {
			values = append(values, table.Rows[i].Fields[column])
		}
		s.add(t.At.UTC(), values, false)
	}
	if len(s.partitions) == 0 {
		return errors.New(table.Name + " has no time between the years 1900 and 2200")
	}
	return nil
}
