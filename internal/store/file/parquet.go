package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// parquetFile is a file that only DuckDB reads. Its times still go through package
// tabular, once for each distinct value, so that all formats agree.
type parquetFile struct {
	*fileStore
	reader.Part
	rowstore.PartitionColumns
}

func (f *fileStore) openParquet(file *reader.File) (*parquetFile, error) {
	part := f.reader.ParquetPart(file)
	part.From = reader.ReadParquet(file.Path)
	columns, err := f.FindColumns(file.Name, file.Names())
	return &parquetFile{f, part, columns}, err
}

func (p *parquetFile) text(column int) string { return rowstore.AsText(p.Values[column]) }

func (p *parquetFile) timeKind() tabular.Kind {
	if p.Time < 0 {
		return tabular.Text
	}
	return rowstore.TimeKind(p.Columns[p.Time].Type)
}

func (p *parquetFile) speller() rowstore.Speller {
	s := rowstore.Speller{Base: p.Base, Kind: p.timeKind()}
	if p.Time >= 0 {
		s.Value = p.Values[p.Time]
	}
	return s
}

// rowGroup is the rows that share a spelling of their time, and their key values.
type rowGroup struct {
	rowstore.Spelling
	keys   []string
	count  int64
	digest uint64
}

// groups takes an aggregate for the digests.
func (p *parquetFile) groups(ctx context.Context, s *duck.Session, digest string) ([]rowGroup, error) {
	g := rowGroup{keys: make([]string, len(p.Keys))}
	targets := []any{&g.count, &g.digest, &g.Text}
	grouping := []string{p.speller().Text()}
	for i, column := range p.Keys {
		targets, grouping = append(targets, &g.keys[i]), append(grouping, p.text(column))
	}
	query := fmt.Sprintf("SELECT count(*), %s, %s FROM %s GROUP BY ALL HAVING count(*) > 0", digest, strings.Join(grouping, ", "), p.From)
	var groups []rowGroup
	var rows []tabular.Row
	err := duck.EachRow(ctx, s.Conn, query, targets, func() error {
		groups = append(groups, rowGroup{g.Spelling, slices.Clone(g.keys), g.count, g.digest})
		rows = append(rows, tabular.Row{Fields: []string{g.Text}})
		return nil
	})
	if err != nil {
		return nil, err
	}
	times, err := p.speller().Times(p.Name, rows)
	for i, at := range times {
		groups[i].At = at
	}
	return groups, err
}

// sort returns the distinct spellings of the rows that are in some partition.
func (p *parquetFile) sort(groups []rowGroup, into *sorter) (spellings []rowstore.Spelling) {
	seen := map[string]bool{}
	for _, g := range groups {
		entry := into.find(g.At, g.Text, g.keys, 0, g.count)
		if entry == nil {
			continue
		}
		entry.Signature += g.digest
		if !seen[g.Text] {
			seen[g.Text] = true
			spellings = append(spellings, g.Spelling)
		}
	}
	return spellings
}

func (f *fileStore) digestParquet(ctx context.Context, session *duck.Session, s *source, table *reader.Table) error {
	p, err := f.openParquet(s.File)
	if err != nil {
		return err
	}
	// A value that does not fit fails the queries that read it, and no one else.
	loosely := func(value string, _, to duck.Column) string { return "TRY_CAST(" + value + " AS " + to.Type + ")" }
	groups, err := p.groups(ctx, session, rowsDigest(table, table.Values(p.Part, loosely)))
	if err != nil {
		return err
	}
	sorter := f.newSorter(s.File.Name)
	s.TimeKind = rowstore.KindOfSpellings(p.sort(groups, sorter))
	gather(s, sorter)
	return nil
}

// retypes reports whether the time column holds spellings, in place of which a query is to see times.
func (p *parquetFile) retypes(kind tabular.Kind) bool {
	return p.Time >= 0 && p.timeKind() == tabular.Text && kind != tabular.Integer
}

// viewColumns returns the columns as a query sees them.
func (p *parquetFile) viewColumns(kind tabular.Kind) []duck.Column {
	columns := slices.Clone(p.Columns)
	for _, i := range p.Keys {
		columns[i].Type = "VARCHAR"
	}
	if p.retypes(kind) {
		columns[p.Time].Type = tabular.Type{Kind: kind}.SQL()
	}
	return columns
}

// selectRows returns a SELECT of viewColumns, and then of each row's period and instant.
func (p *parquetFile) selectRows(ctx context.Context, s *duck.Session, kind tabular.Kind) (string, error) {
	groups, err := p.groups(ctx, s, "0::UBIGINT")
	if err != nil {
		return "", err
	}
	meanings, _, err := p.LoadMeanings(ctx, s, p.sort(groups, p.newSorter(p.Name)))
	if err != nil {
		return "", err
	}
	inner, outer := slices.Clone(p.Values), make([]string, len(p.Values))
	for _, i := range p.Keys {
		inner[i] = p.text(i)
	}
	for i := range inner {
		outer[i] = reader.Positional(i)
		inner[i] += " AS " + outer[i]
	}
	if p.retypes(kind) {
		outer[p.Time] = "meaning.value"
	}
	return fmt.Sprintf("SELECT %s, %s, %s + slack FROM (SELECT %s, %s AS spelling, %s AS slack FROM %s) JOIN %s meaning USING (spelling)",
		strings.Join(outer, ", "), rowstore.OrdinalColumn, rowstore.InstantColumn,
		strings.Join(inner, ", "), p.speller().Text(), p.speller().Slack(), p.From, meanings), nil
}
