package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// inspect finds a file's columns. Delimited text is digested in the same pass, as if it were the only file,
// and without DuckDB, which only a query has to wait for.
func (f *fileStore) inspect(ctx context.Context, s *source, path string) (err error) {
	s.File, err = f.reader.Identify(path, f.Set.Relative(path))
	if err != nil {
		return err
	}
	if s.File.Format == reader.Parquet {
		err = f.withSession(ctx, func(session *duck.Session) error { return f.reader.Inspect(ctx, session, s.File, nil) })
	} else {
		pass := textPass{fileStore: f}
		err = f.reader.Inspect(ctx, nil, s.File, pass.begin)
		gather(s, pass.sorters...)
	}
	if err != nil || len(s.File.Names()) == 0 {
		return err
	}
	if s.File.Format == reader.CSV {
		s.Context = delimitedContext(s.File.Text, s.File.Text.Types())
	}
	_, err = f.FindColumns(s.File.Name, s.File.Names())
	return err
}

func (f *fileStore) withSession(ctx context.Context, use func(*duck.Session) error) error {
	session, err := f.Set.Duck().Session(ctx, "UTC")
	if err != nil {
		return err
	}
	defer session.Release()
	return use(session)
}

// textPass sorts the rows of a text file as tabular goes over them.
type textPass struct {
	*fileStore
	// types are those by which to digest, if not the file's own.
	types   []tabular.Type
	sorters []*sorter
}

// begin is a tabular.Sorter.
func (p *textPass) begin(file *tabular.File, n int) []func(*tabular.Row) bool {
	types := p.types
	if types == nil {
		types = file.Types()
	}
	p.sorters = nil
	visitors := make([]func(*tabular.Row) bool, n)
	for i := range visitors {
		s, err := p.newTextSorter(file, types)
		switch {
		case err != nil: // JSON may yet show the column that it lacks
			visitors[i] = func(*tabular.Row) bool { return true }
		case file.JSON:
			visitors[i] = s.admit
		default:
			visitors[i] = s.digest
		}
		p.sorters = append(p.sorters, s.sorter)
	}
	return visitors
}

// delimitedContext covers all that a delimited file's digests owe to its columns' types.
func delimitedContext(file *tabular.File, types []tabular.Type) uint64 {
	var texts []string
	for i, t := range types {
		hasValues := file.Columns[i].Type.Kind != tabular.Empty
		texts = append(texts, fmt.Sprint(hasValues && t.IsHashedAsSpelt(), hasValues && t.Kind == tabular.Instant))
	}
	return store.HashTexts(texts...)
}

// digest takes the signatures of a snapshot's files, unless those that they have are still good.
func (f *fileStore) digest(ctx context.Context, of *snapshot) error {
	for i, s := range of.sources {
		if s.File.Format != reader.CSV || len(s.File.Names()) == 0 {
			continue
		}
		wanted := delimitedContext(s.File.Text, of.types[i])
		if wanted == s.Context {
			continue
		}
		pass := textPass{fileStore: f, types: of.types[i]}
		if err := f.reader.Revisit(ctx, s.File.Text, pass.begin); err != nil {
			return err
		}
		gather(s, pass.sorters...)
		s.Context = wanted
	}
	for _, format := range []string{reader.JSON, reader.Parquet} {
		if err := f.digestTyped(ctx, of, format); err != nil {
			return err
		}
	}
	return nil
}

// digestTyped has DuckDB digest each row of the files of one format, as a struct of the columns of them all.
func (f *fileStore) digestTyped(ctx context.Context, of *snapshot, format string) error {
	var positions []int
	var parts []reader.Part
	for i, s := range of.sources {
		if s.File.Format != format || len(s.File.Names()) == 0 {
			continue
		}
		part := f.reader.ParquetPart(s.File)
		if format == reader.JSON {
			part = reader.TextPart(s.File, of.types[i])
		}
		positions, parts = append(positions, i), append(parts, part)
	}
	if len(parts) == 0 {
		return nil
	}
	var table *reader.Table
	err := f.withSession(ctx, func(session *duck.Session) (err error) {
		table, err = reader.Unite(ctx, session, "UTC", parts)
		return err
	})
	if err != nil {
		return err
	}
	wanted := store.HashTexts(fmt.Sprint(table.Columns))
	for _, i := range positions {
		s := of.sources[i]
		if s.Context == wanted {
			continue
		}
		err := f.withSession(ctx, func(session *duck.Session) error {
			if format == reader.JSON {
				return f.digestJSON(ctx, session, s, of.types[i], table)
			}
			return f.digestParquet(ctx, session, s, table)
		})
		if err != nil {
			return err
		}
		s.Context = wanted
	}
	return nil
}

// rowsDigest is an aggregate over some values, one for each of a table's columns. Ledgers hold its results.
func rowsDigest(table *reader.Table, values []string) string {
	fields := make([]string, len(values))
	for i, value := range values {
		fields[i] = duck.Name(table.Columns[i].Name) + " := " + value
	}
	return duck.RowsDigest("struct_pack(" + strings.Join(fields, ", ") + ")")
}

func (f *fileStore) digestJSON(ctx context.Context, session *duck.Session, s *source, shared []tabular.Type, table *reader.Table) error {
	text := s.File.Text
	types := slices.Clone(shared)
	for i, c := range text.Columns {
		// The recipe takes a time as it is spelt, unless that is as ISO has it, and then to the microsecond.
		isTime := c.Type.IsTime() || c.Type.Kind == tabular.Clock
		if i == text.Time || isTime && !c.Plain || shared[i].Short {
			types[i] = tabular.Type{Kind: tabular.Text}
		}
		types[i].Nanoseconds = false
		types[i].Size.Noisy = false // it takes all the digits that are written
	}
	sorter, err := f.newTextSorter(text, types)
	if err != nil {
		return err
	}
	var entries []*store.Entry
	numbers := map[*store.Entry]int64{}
	rows, err := f.reader.Rewrite(ctx, session, s.File, types, 1, func(row *tabular.Row, further []int64) bool {
		_, entry := sorter.entryOf(row)
		if _, known := numbers[entry]; entry != nil && !known {
			numbers[entry] = int64(len(entries))
			entries = append(entries, entry)
		}
		further[0] = numbers[entry]
		return entry != nil
	})
	if err != nil {
		return err
	}
	asRead := func(value string, _, _ duck.Column) string { return value }
	digest := rowsDigest(table, table.Values(reader.TextPart(s.File, types), asRead))
	query := fmt.Sprintf("SELECT %s, %s FROM %s GROUP BY 1", reader.Positional(len(types)), digest, rows)
	var number int64
	var signature uint64
	err = duck.EachRow(ctx, session.Conn, query, []any{&number, &signature}, func() error {
		entries[number].Signature = signature
		return nil
	})
	gather(s, sorter.sorter)
	return err
}
