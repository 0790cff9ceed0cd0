package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// A query reads Parquet copies of the files that hold its rows. So all the tasks of a build see one version of a
// file, which is parsed once, and each finds its rows by their period.

// Rows implements store.Readable.
func (f *fileStore) Rows(ctx context.Context, s *duck.Session, sel store.Selection) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	const tries = 3
	var err error
	for range tries {
		var rows string
		rows, err = f.selectRows(ctx, s, sel)
		if !errors.Is(err, tabular.ErrChanged) {
			return rows, f.failed(localfs.Confine(err))
		}
		delete(f.pinned, sel.Owner) // no row of that file was ever served
	}
	return "", f.failed(localfs.Confine(err))
}

func (f *fileStore) selectRows(ctx context.Context, s *duck.Session, sel store.Selection) (string, error) {
	snap, err := f.snapshotFor(ctx, sel.Owner)
	if err == nil {
		err = f.use(ctx, s, snap)
	}
	if err != nil || len(snap.shape.Columns) == 0 {
		return "", err
	}
	review, files := f.Review(sel), filesOf(snap.sources)
	if err := f.reader.Vet(review, files, nil); err != nil {
		return "", err
	}
	parts := []reader.Part{*snap.shape}
	held := snap.holding(sel.Slices)
	for len(held) > 0 {
		var part reader.Part
		part, held, err = f.nextPart(ctx, snap, held, sel)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	table, err := reader.Unite(ctx, s, f.Dataset.Zone.Name(), parts)
	if err != nil {
		return "", err
	}
	review.Cells(files, snap.types)
	review.Blank(table, files, snap.types)
	review.Schema(table, f.reader.Schema)
	review.Gaps(table)
	review.Respell(table)
	at, hasTime := snap.shape.Find(f.Dataset.Store.TimeColumn)
	if !hasTime || f.Dataset.Calendar == nil {
		return table.Select(), nil
	}
	f.WarnOfOtherTimes(table.Columns, sel)
	return f.WithComparableTime(table.Select(), table.Columns[at], sel), nil
}

// use keeps a snapshot's copies until a session is released.
func (f *fileStore) use(ctx context.Context, s *duck.Session, snap *snapshot) error {
	if snap.shape == nil {
		shape := reader.Part{Name: f.Dataset.Store.Location}
		var parts []reader.Part
		for i := range snap.sources {
			parts = append(parts, f.partOf(snap, i))
		}
		table, err := reader.Unite(ctx, s, f.Dataset.Zone.Name(), parts)
		if err != nil {
			return err
		}
		f.Review(store.Selection{}).Together(filesOf(snap.sources))
		shape.Columns = table.Columns
		snap.shape, snap.copies = &shape, make([]string, len(snap.sources))
		f.copied = append(f.copied, snap)
	}
	snap.readers++
	s.Defer(func() { f.release(snap) })
	return nil
}

// release ends a session's use of a snapshot, and removes the copies of those that no one can read again.
func (f *fileStore) release(snap *snapshot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	snap.readers--
	f.copied = slices.DeleteFunc(f.copied, func(old *snapshot) bool {
		if old == f.current || old.readers > 0 || f.isPinned(old) {
			return false
		}
		for _, path := range old.copies {
			_ = os.Remove(path) // closing the scratch folder removes what is left
		}
		return true
	})
}

func (f *fileStore) isPinned(snap *snapshot) bool {
	for _, pinned := range f.pinned {
		if pinned == snap {
			return true
		}
	}
	return false
}

// partOf describes the columns of a source's copy.
func (f *fileStore) partOf(snap *snapshot, i int) reader.Part {
	s := snap.sources[i]
	if s.File.Text != nil {
		return reader.TextPart(s.File, snap.types[i])
	}
	p, _ := f.openParquet(s.File) // it had its partition columns when it was inspected
	part := reader.Part{Name: s.File.Name, Columns: p.viewColumns(s.TimeKind)}
	for column := range part.Columns {
		part.Values = append(part.Values, reader.Positional(column))
	}
	return part
}

// nextPart selects from the first of some sources, and from those after it that have the same columns.
func (f *fileStore) nextPart(ctx context.Context, snap *snapshot, held []int, sel store.Selection) (reader.Part, []int, error) {
	part := f.partOf(snap, held[0])
	var paths []string
	var rest []int
	for _, i := range held {
		if !slices.Equal(f.partOf(snap, i).Columns, part.Columns) {
			rest = append(rest, i)
			continue
		}
		if err := f.copy(ctx, snap, i); err != nil {
			return part, nil, err
		}
		paths = append(paths, snap.copies[i])
	}
	part.From = reader.ReadParquet(paths...) + " WHERE " + f.condition(part, sel)
	return part, rest, nil
}

// condition selects the rows of some partitions from a copy.
func (f *fileStore) condition(part reader.Part, sel store.Selection) string {
	matcher := rowstore.Matcher{
		Literal:   duck.Literal,
		InPeriods: func(periods span.Set) string { return rowstore.Within(rowstore.OrdinalColumn, periods) },
	}
	for _, name := range f.KeyNames() {
		column, _ := part.Find(name)
		matcher.Keys = append(matcher.Keys, reader.Positional(column))
	}
	condition := matcher.Condition(sel.Slices)
	if sel.Clip != nil && f.Dataset.Calendar != nil {
		condition += " AND " + rowstore.Within(rowstore.InstantColumn, sel.Clip)
	}
	return condition
}

// copy makes a source's copy, unless it has one. The error is tabular.ErrChanged if the file no longer has its rows.
func (f *fileStore) copy(ctx context.Context, snap *snapshot, i int) error {
	if snap.copies[i] != "" {
		return nil
	}
	s := snap.sources[i]
	path, err := f.Set.Scratch().NewPath(".parquet")
	if err != nil {
		return err
	}
	var names []string
	for column := range s.File.Names() {
		names = append(names, reader.Positional(column))
	}
	names = append(names, rowstore.OrdinalColumn, rowstore.InstantColumn)
	err = f.withSession(ctx, func(session *duck.Session) error {
		rows, err := f.placedRows(ctx, session, s, snap.types[i])
		if err != nil {
			return err
		}
		return session.Exec(ctx, fmt.Sprintf("COPY (FROM (%s) AS placed (%s)) TO %s (FORMAT parquet)",
			rows, strings.Join(names, ", "), duck.Text(path)))
	})
	// Text is checked against what was surveyed as it is read, so rows may be added to it meanwhile.
	stamp, _ := f.stamp(s.File.Path)
	if stamp != s.Stamp && (err != nil || s.File.Text == nil) {
		err = fmt.Errorf("%s: %w", s.File.Name, tabular.ErrChanged)
	}
	if err == nil {
		snap.copies[i] = path
	}
	return err
}

// placedRows returns a SELECT of a source's columns, and then of each row's period and instant.
func (f *fileStore) placedRows(ctx context.Context, session *duck.Session, s *source, types []tabular.Type) (string, error) {
	if s.File.Text == nil {
		p, err := f.openParquet(s.File)
		if err != nil {
			return "", err
		}
		return p.selectRows(ctx, session, s.TimeKind)
	}
	sorter, err := f.newTextSorter(s.File.Text, types)
	if err != nil {
		return "", err
	}
	rows, err := f.reader.Rewrite(ctx, session, s.File, types, 2, sorter.extend)
	return "FROM " + rows, err
}
