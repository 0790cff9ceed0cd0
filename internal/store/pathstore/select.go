package pathstore

import (
	"context"
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// PartitionFile is a local file of one partition.
type PartitionFile struct {
	localfs.DataFile
	// Origin is what messages call it.
	Origin string
	// Piece is the path below the root that matched a *, if any did.
	Piece   string
	Keys    []string
	Ordinal int64
}

// Fetcher lists the files of some partitions.
type Fetcher func(store.Slice) ([]PartitionFile, error)

// samplesTried bounds the search for a partition from which an empty view can take its columns.
const samplesTried = 50

// SelectFiles returns a SELECT of the selection's files.
func (p *Base) SelectFiles(
	ctx context.Context, s *duck.Session, whole store.Store, sel store.Selection, fetch Fetcher,
) (string, error) {
	v := view{Base: p, session: s, selection: sel, review: p.Review(sel)}
	for _, slice := range sel.Slices {
		if err := v.add(ctx, slice, fetch); err != nil {
			return "", err
		}
	}
	if !v.hasRows() {
		query, err := v.selectNothing(ctx, whole, fetch)
		if query != "" {
			return query, localfs.Confine(v.reader.Vet(v.review, v.files, v.samples))
		}
		if err != nil {
			return "", err
		}
	}
	if len(v.files) == 0 && v.blank != "" && sel.Words.Star {
		p.Warn("no columns", "%s is empty and no partition has rows, so * finds none of its columns; "+
			"name them in the query, or keep the dataset as CSV or Parquet", v.blank)
	}
	return v.selectRows(ctx)
}

// view is the files that one query reads of a dataset.
type view struct {
	*Base
	session   *duck.Session
	selection store.Selection
	review    reader.Review

	files  []*reader.File
	places []PartitionFile // of each of files
	// blank names a file that has no columns, as JSON with no rows has none.
	blank string
	// samples are those of another partition, from which a view of no rows has its columns.
	samples []*reader.File
}

func (v *view) add(ctx context.Context, slice store.Slice, fetch Fetcher) error {
	places, err := fetch(slice)
	if err != nil {
		return err
	}
	for _, place := range places {
		if place.Size == 0 {
			v.blank = place.Origin
			continue
		}
		file, err := v.inspect(ctx, v.session, place)
		if err != nil {
			return err
		}
		if len(file.Names()) > 0 {
			v.files, v.places = append(v.files, file), append(v.places, place)
		} else {
			v.blank = place.Origin
		}
	}
	return nil
}

// hasRows reports whether any file can tell the columns' types.
func (v *view) hasRows() bool { return slices.ContainsFunc(v.files, (*reader.File).HasRows) }

// selectNothing returns a SELECT of no rows, with the columns of some partition that has rows.
func (v *view) selectNothing(ctx context.Context, whole store.Store, fetch Fetcher) (string, error) {
	like := func(slice store.Slice) (string, error) {
		sample := view{Base: v.Base, session: v.session, selection: v.selection, review: v.review}
		sample.review.Warn = func(string, string, ...any) {} // the task does not read it
		if err := sample.add(ctx, slice, fetch); err != nil || !sample.hasRows() {
			return "", err
		}
		query, err := sample.selectRows(ctx)
		if err != nil {
			return "", err
		}
		v.sample.Store(&slice)
		v.samples = sample.files
		return "SELECT * FROM (" + query + ") LIMIT 0", nil
	}
	if slice := v.sample.Load(); slice != nil {
		if query, _ := like(*slice); query != "" { // it may have been deleted since
			return query, nil
		}
	}
	groups, err := whole.Scan(ctx, store.Query{Periods: store.AllPeriods(v.Dataset.Calendar)})
	if err != nil {
		return "", err
	}
	tried := 0
	for _, g := range groups {
		for _, e := range slices.Backward(g.Entries) {
			tried++
			if tried > samplesTried {
				return "", nil
			}
			// A bad file that the task does not read is no reason to fail it.
			query, err := like(store.Single(g.Keys, e.Ordinal))
			if query != "" || err != nil && fault.KindOf(err) != fault.Unmet && !localfs.IsUnreadable(err) && !localfs.Gone(err) {
				return query, err
			}
		}
	}
	return "", nil
}

// selectRows returns "" if no file has columns.
func (v *view) selectRows(ctx context.Context) (string, error) {
	if len(v.files) == 0 {
		return "", nil
	}
	query, err := v.unite(ctx)
	return query, localfs.Confine(err)
}

func (v *view) unite(ctx context.Context) (string, error) {
	if err := v.checkFiles(); err != nil {
		return "", err
	}
	parts, err := v.reader.Parts(ctx, v.session, v.files)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = v.addFolderColumns(ctx, &parts[i])
	}
	if err != nil {
		return "", err
	}
	table, err := reader.Unite(ctx, v.session, v.Dataset.Zone.Name(), parts)
	if err != nil {
		return "", err
	}
	types := v.reader.TextTypes(v.files)
	v.review.Cells(v.files, types)
	v.review.Blank(table, v.files, types)
	v.review.Schema(table, v.reader.Schema)
	v.review.Gaps(table)
	v.review.Respell(table)
	if v.Dataset.Store.TimeColumn == "" || v.Dataset.Calendar == nil {
		return table.Select(), nil
	}
	return v.withTime(ctx, table)
}

// withTime selects a table's rows with a true time in the time column, and cuts them to the selection's Clip.
func (v *view) withTime(ctx context.Context, table *reader.Table) (string, error) {
	rows, base, name := table.Select(), rowstore.Base{Base: v.Base.Base}, v.Dataset.Store.TimeColumn
	at, found := reader.Part{Columns: table.Columns}.Find(name)
	if !found && v.selection.Clip != nil {
		return "", fault.New(fault.Unmet, "%s has no column %s", v.files[0].Name, name).WithFix("correct time_column")
	}
	if !found {
		return rows, nil
	}
	column := table.Columns[at]
	isDeclared := slices.ContainsFunc(v.reader.Schema, func(f tabular.Field) bool { return tabular.Fold(f.Name) == tabular.Fold(name) })
	if rowstore.TimeKind(column.Type) == tabular.Text && !isDeclared {
		text := "CAST(" + duck.Name(column.Name) + " AS VARCHAR)"
		spellings, unreadable, err := base.SpellingsIn(ctx, v.session.Conn, v.files[0].Name, text, "("+rows+")")
		if unreadable != "" {
			err = fault.New(fault.Unmet, "%s, or a file like it: %q in the column %s is not a time", v.files[0].Name, unreadable, name).
				WithFix("correct it, or say how times are spelt with time_format:")
		}
		if err == nil {
			rows, column, err = base.WithTypedTime(ctx, v.session, rows, column, spellings)
		}
		if err != nil {
			return "", err
		}
	}
	if clip := v.selection.Clip; clip != nil {
		rows = fmt.Sprintf("SELECT * FROM (%s) WHERE %s", rows, base.TimeWithin(column, clip))
	}
	base.WarnOfOtherTimes(table.Columns, v.selection)
	return base.WithComparableTime(rows, column, v.selection), nil
}
