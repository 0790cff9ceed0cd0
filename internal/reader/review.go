package reader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/tabular"
)

// Review tells the author of a query what may surprise them about the columns that it reads.
type Review struct {
	Words sqlscan.Words
	// Warn is given a topic, so that it can pass on one warning of each.
	Warn func(topic, format string, args ...any)
	// Suspect is told of each cell that made a column text, in case the query fails.
	Suspect func(cause string)
	// Lacking, unless nil, is told of each gap, in place of Warn.
	Lacking func(column, file string)
}

// Names reports whether the query names a column, in either of its spellings.
func (v Review) Names(column string) bool {
	return v.Words.Has(column) || v.Words.Has(tabular.Fold(column))
}

// Reads reports whether the query may read a column.
func (v Review) Reads(column string) bool { return v.Words.Star || v.Names(column) }

// Files passes on what was found odd in some files.
func (v Review) Files(files []*File) {
	for _, f := range files {
		if f.Text == nil {
			continue
		}
		for _, w := range f.Text.Warnings {
			v.Warn(w.Topic, "%s", w.Message)
		}
	}
}

// Cells looks at how the columns of text files came by their types, which are as TextTypes gave them.
func (v Review) Cells(files []*File, types [][]tabular.Type) {
	var suspects []tabular.Column
	explained := map[string]bool{}
	for i, f := range files {
		for at, shared := range types[i] {
			c := f.Text.Columns[at]
			if !v.Reads(c.Name) {
				continue
			}
			if c.Doubt {
				v.Warn("type of "+tabular.Fold(c.Name), "%s", c.Cause)
			}
			switch {
			case !shared.IsText() && shared.Kind != tabular.Mixed:
			case c.Cause != "" && v.Names(c.Name):
				suspects = append(suspects, c)
			case c.Cause == "" && c.Type.Kind != tabular.Empty && c.Type.SQL() != shared.SQL() && !explained[c.Name]:
				explained[c.Name] = true
				v.warnOfOtherFiles(f, c, files)
			}
		}
	}
	v.tell(suspects)
}

// tell passes on the likeliest causes, one for each column.
func (v Review) tell(suspects []tabular.Column) {
	likelihood := func(c tabular.Column) int {
		switch {
		case c.Doubt:
			return 2
		case c.Wordy:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(suspects, func(a, b tabular.Column) int { return likelihood(b) - likelihood(a) })
	told := map[string]bool{}
	for _, c := range suspects {
		if !told[c.Name] && (!c.Wordy || suspects[0].Wordy) {
			told[c.Name] = true
			v.Suspect(c.Cause)
		}
	}
}

// warnOfOtherFiles explains a column that is text only for the sake of another file.
func (v Review) warnOfOtherFiles(f *File, c tabular.Column, files []*File) {
	for _, other := range files {
		at, found := tabular.Find(other.Names(), c.Name)
		if !found || other.Text == nil {
			continue
		}
		own := other.Text.Columns[at]
		if own.Type.Kind != c.Type.Kind && own.Type.Kind != tabular.Empty && own.Type.Kind != tabular.Placeholder {
			cause := fmt.Sprintf("the column %s is read as text, since it is %s in %s and %s in %s",
				c.Name, c.Type.SQL(), f.Name, own.Type.SQL(), other.Name)
			if own.Cause != "" {
				cause = fmt.Sprintf("%s, in %s too", own.Cause, f.Name)
			}
			v.Warn("type of "+tabular.Fold(c.Name), "%s", cause)
			v.Suspect(cause)
			return
		}
	}
}

// Schema warns of a declared column that is in none of a table's parts.
func (v Review) Schema(t *Table, schema []tabular.Field) {
	for _, f := range schema {
		if _, found := tabular.Find(duck.NamesOf(t.Columns), f.Name); !found {
			v.Warn("schema "+f.Name, "schema names the column %s, but %s has only %s",
				f.Name, t.Parts[0].Name, strings.Join(duck.NamesOf(t.Columns), ", "))
		}
	}
}

// Gaps warns of the columns that the query names, and that some of a table's rows lack.
func (v Review) Gaps(t *Table) {
	for _, c := range t.Columns {
		if !v.Names(c.Name) {
			continue
		}
		lacks := func(p Part) bool {
			_, found := p.Find(c.Name)
			return !found && p.From != ""
		}
		switch i := slices.IndexFunc(t.Parts, lacks); {
		case i < 0:
		case v.Lacking != nil:
			v.Lacking(c.Name, t.Parts[i].Name)
		default:
			v.Warn("gap in "+tabular.Fold(c.Name), "%s has no column %s, as other partitions do, so it is null there; it has %s",
				t.Parts[i].Name, c.Name, strings.Join(duck.NamesOf(t.Parts[i].Columns), ", "))
		}
	}
}

// Blank makes nulls of a column that has only the likes of NA, if the query computes with it. Text would only fail there.
func (v Review) Blank(t *Table, files []*File, types [][]tabular.Type) {
	for i, c := range t.Columns {
		isComputed := v.Words.Computes(c.Name) || v.Words.Computes(tabular.Fold(c.Name))
		if isComputed && hasOnlyPlaceholders(c.Name, files, types) {
			t.blank(i)
		}
	}
}

func hasOnlyPlaceholders(column string, files []*File, types [][]tabular.Type) (has bool) {
	for i, f := range files {
		at, found := tabular.Find(f.Names(), column)
		if found && (f.Text == nil || types[i][at].Kind != tabular.Placeholder) {
			return false
		}
		has = has || found
	}
	return has
}

// Respell lets a query that says unit_price read a file that says Unit Price.
func (v Review) Respell(t *Table) {
	for i, c := range t.Columns {
		folded := tabular.Fold(c.Name)
		isTaken := slices.ContainsFunc(duck.NamesOf(t.Columns), func(name string) bool { return strings.EqualFold(name, folded) })
		if !v.Words.Has(c.Name) && v.Words.Has(folded) && !isTaken {
			t.Columns[i].Name = folded
		}
	}
}
