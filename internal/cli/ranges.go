package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// People are shown this many ranges of a set, and this many values of a key. --json has them all.
const (
	shownRanges = 12
	shownValues = 6
)

// line is one range of time, folded over the keys that share it.
type line struct {
	text  string
	count int64
}

func linesOf(s engine.Set) (lines []line) {
	grid := s.Dataset.Grid
	sharing := map[span.Range]*span.Builder{}
	for _, band := range s.Set {
		for _, periods := range band.Time {
			if sharing[periods] == nil {
				sharing[periods] = &span.Builder{}
			}
			sharing[periods].Add(band.Keys.Lo, band.Keys.Hi)
		}
	}
	ranges := slices.SortedFunc(maps.Keys(sharing),
		func(a, b span.Range) int { return cmp.Or(cmp.Compare(a.Lo, b.Lo), cmp.Compare(a.Hi, b.Hi)) })
	rest := s.Count()
	for i, periods := range ranges {
		if i == shownRanges && len(ranges) > i+1 {
			return append(lines, line{fmt.Sprintf("… and %s more ranges", number(int64(len(ranges)-i))), rest})
		}
		tuples := sharing[periods].Set()
		var parts []string
		if grid.Calendar != nil {
			parts = append(parts, grid.TimeSpec(periods))
		}
		parts = append(parts, keyParts(grid.Space, tuples)...)
		lines = append(lines, line{cmp.Or(strings.Join(parts, " | "), partition.NoPartition), tuples.Count() * periods.Len()})
		rest -= tuples.Count() * periods.Len()
	}
	return lines
}

// keyParts writes tuples key by key where they are a product, and else one by one.
func keyParts(space *partition.Space, tuples span.Set) (parts []string) {
	product := int64(1)
	for key, values := range space.Values {
		digits := space.Project(key, tuples)
		product *= digits.Count()
		if digits.Count() > shownValues && digits.Count() == int64(len(values)) {
			parts = append(parts, "every "+space.Names[key])
		} else {
			parts = append(parts, some(digits, func(digit int64) string { return partition.Escape(values[digit]) }))
		}
	}
	if product == tuples.Count() {
		return parts
	}
	return []string{some(tuples, space.Spec)}
}

func some(s span.Set, name func(int64) string) string {
	var names []string
	for n := range s.Values() {
		if len(names) == shownValues {
			names = append(names, fmt.Sprintf("+%s more", number(s.Count()-shownValues)))
			break
		}
		names = append(names, name(n))
	}
	return strings.Join(names, " ")
}

// rowsOf returns a row for each of a set's lines. The first has the leading cells and the note.
func rowsOf(s engine.Set, note string, leading ...string) (rows [][]string) {
	for i, l := range linesOf(s) {
		if i == 1 {
			leading, note = make([]string, len(leading)), ""
		}
		rows = append(rows, append(slices.Clone(leading), l.text, plural(l.count, "partition"), note))
	}
	return rows
}

// rowsOfSets returns the rows of several datasets, inputs first.
func rowsOfSets(sets engine.Sets, leading ...string) (rows [][]string) {
	for _, s := range inOrder(sets) {
		rows = append(rows, rowsOf(s, "", append(slices.Clone(leading), s.Dataset.Name)...)...)
	}
	return rows
}

func inOrder(sets engine.Sets) []engine.Set {
	return slices.SortedFunc(maps.Values(sets), func(a, b engine.Set) int { return cmp.Compare(a.Dataset.Index, b.Dataset.Index) })
}

// firstID returns the id of a set's first partition.
func firstID(s engine.Set) string { return s.Dataset.Grid.ID(s.First()) }
