package reader

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/tabular"
)

// This file is about the files that lie among a dataset's, and hold none of its data.

// LeaveOut is the fix for a file that is not data.
const LeaveOut = "if one of them is not data, move it, or start its name with _"

// SharesColumn reports whether two files have a column of the same name.
func (f *File) SharesColumn(other *File) bool { return overlap(f.Names(), other.Names()) }

func overlap(a, b []string) bool {
	if slices.Equal(a, b) {
		return true
	}
	all, _ := match(slices.Clone(a), b)
	return len(all) < len(a)+len(b)
}

// HasRows reports whether a file can tell its columns' types.
func (f *File) HasRows() bool { return f.Text == nil || f.Text.Rows > 0 }

// CheckKinship refuses a file, such as a manifest, that has another ending than the rest and shares no column with them.
func CheckKinship(files []*File) error {
	type family struct {
		first *File
		count int
		names []string
	}
	var families []*family
	byEnding := map[string]*family{}
	for _, f := range files {
		if len(f.Names()) == 0 {
			continue
		}
		ending := f.Format + Ending(f.Name)
		if byEnding[ending] == nil {
			byEnding[ending] = &family{first: f}
			families = append(families, byEnding[ending])
		}
		own := byEnding[ending]
		own.count++
		own.names, _ = match(own.names, f.Names())
	}
	slices.SortStableFunc(families, func(a, b *family) int { return b.count - a.count })
	for i := 1; i < len(families); i++ {
		rest, odd := families[0], families[i]
		if overlap(rest.names, odd.names) {
			rest.names, _ = match(rest.names, odd.names)
			continue
		}
		fix := LeaveOut
		if odd.first.Format != rest.first.Format {
			fix += ", or set format: to that of the other"
		}
		return fault.Storagef("%s shares no column with %s", odd.first.Name, rest.first.Name).WithFix("%s", fix)
	}
	return nil
}

// Vet refuses the files that a query would misread. others are more of the dataset's, which show what its columns are.
func (r *Reader) Vet(v Review, files, others []*File) error {
	tables := slices.DeleteFunc(slices.Concat(files, others), func(f *File) bool { return !f.HasRows() })
	for _, f := range files {
		if f.Text != nil && f.Text.Refusal != "" {
			return errors.New(f.Text.Refusal)
		}
		isLoneLine := !f.HasRows() && len(f.Names()) > 0 && !f.Text.Exact && !f.Text.Headless
		if !isLoneLine || slices.ContainsFunc(tables, f.SharesColumn) {
			continue
		}
		if overlap(f.Names(), r.Expected()) || slices.ContainsFunc(f.Names(), v.Names) {
			continue
		}
		doubt := fmt.Sprintf("%s:%d: the file has no rows, and its only line, %q,",
			f.Name, f.Text.FirstLine, secret.Excerpt(strings.Join(f.Text.Header, string(f.Text.Dialect.Delimiter)), 60))
		if len(tables) > 0 || f.Text.HeaderIsData() && r.Header == tabular.HeaderUnstated {
			return fault.New(fault.Unmet, "%s names none of the dataset's columns", doubt).
				WithFix("replace the file, or empty it; if that line is a row, set header: false, and name the columns under schema:")
		}
		v.Suspect(doubt + " is read as the header")
	}
	return nil
}

// Together warns of a file that seems not to belong with the others of its partition.
func (v Review) Together(files []*File) {
	var first *File
	byName, byContent := map[string]*File{}, map[uint64]*File{}
	for _, f := range files {
		byName[f.Name] = f
	}
	for _, f := range files {
		if !f.HasRows() {
			continue
		}
		if first == nil {
			first = f
		}
		if !f.SharesColumn(first) {
			v.Warn("stranger", "%s shares no column with %s, yet the rows of both are read; %s", f.Name, first.Name, LeaveOut)
		}
		original := byName[strings.TrimSuffix(f.Name, filepath.Ext(f.Name))]
		if f.Text != nil && !f.Text.Exact {
			original = cmp.Or(byContent[f.Text.Hash], original)
			byContent[f.Text.Hash] = f
		}
		if original != nil && original != f {
			v.Warn("copy", "%s seems to be a copy of %s, yet the rows of both are read; %s", f.Name, original.Name, LeaveOut)
		}
	}
}
