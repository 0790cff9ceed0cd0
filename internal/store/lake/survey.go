package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// tally is what reading a file shows of one partition.
type tally struct {
	rows, live int64
	// positions is a hash of where the live rows are in the file, and digest one of their values.
	positions, digest uint64
}

// depth is how much of a file a survey reads.
type depth bool

const (
	countsOnly  depth = false // the time and key columns
	withDigests depth = true  // all of them
)

// A batch is read by one query, and what it downloads is on the disk at once.
const mostInBatch, largestBatch = 500, 1 << 30

// survey reads files, and returns each one's tallies. It marks as gone those that have, and may have.
func (l *layout) survey(
	ctx context.Context, ix *index, files []File, d depth, mayBeGone func(File) bool,
) (tallies []map[cell]tally, gone []bool, err error) {
	for len(files) > 0 {
		batch := files[:batchSize(files)]
		files = files[len(batch):]
		found, err := l.surveyBatch(ctx, ix, batch, d)
		if err == nil {
			tallies, gone = append(tallies, found...), append(gone, make([]bool, len(batch))...)
			continue
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
		for _, f := range batch {
			found, err := l.surveyBatch(ctx, ix, []File{f}, d)
			isGone := errors.Is(err, fs.ErrNotExist) && mayBeGone(f)
			if isGone {
				found = []map[cell]tally{nil}
			} else if err != nil {
				return nil, nil, err
			}
			tallies, gone = append(tallies, found[0]), append(gone, isGone)
		}
	}
	return tallies, gone, nil
}

func batchSize(files []File) int {
	var bytes int64
	for i, f := range files {
		bytes += f.Size
		if i == mostInBatch || i > 0 && bytes > largestBatch {
			return i
		}
	}
	return len(files)
}

// surveyed is the rows of a file that share a spelling of their time, and their key values.
type surveyed struct {
	file int
	keys []string
	tally
}

func (l *layout) surveyBatch(ctx context.Context, ix *index, files []File, d depth) ([]map[cell]tally, error) {
	session, err := l.Set.Duck().Session(ctx, l.Dataset.Zone.Name())
	if err != nil {
		return nil, err
	}
	defer session.Release()
	columns := l.columns
	if d == withDigests {
		columns = slices.Concat(columns, l.schema.Columns)
	}
	source, err := l.open(ctx, session, files, d == countsOnly)
	if err != nil {
		return nil, err
	}
	rows, err := source.rows(ctx, columns)
	if err != nil {
		return nil, err
	}
	row := surveyed{keys: make([]string, len(l.in.Keys))}
	var spelling string
	targets := []any{&row.rows, &row.live, &row.positions, &row.digest, &row.file, &spelling}
	for i := range row.keys {
		targets = append(targets, &row.keys[i])
	}
	var found []surveyed
	var spellings []tabular.Row
	speller := l.speller(len(l.in.Keys))
	err = duck.EachRow(ctx, session.Conn, l.surveyQuery(rows, speller, len(columns)), targets, func() error {
		found = append(found, surveyed{row.file, slices.Clone(row.keys), row.tally})
		spellings = append(spellings, tabular.Row{Fields: []string{spelling}})
		return nil
	})
	if err != nil {
		return nil, source.explain(err)
	}
	times, err := speller.Times(l.Dataset.Store.Location, spellings)
	if err != nil {
		return nil, err
	}
	tallies := make([]map[cell]tally, len(files))
	for i := range tallies {
		tallies[i] = map[cell]tally{}
	}
	for i, s := range found {
		at := l.cellAt(ix, s.keys, times[i])
		tallies[s.file][at] = tallies[s.file][at].plus(s.tally)
	}
	return tallies, nil
}

func (t tally) plus(other tally) tally {
	return tally{t.rows + other.rows, t.live + other.live, t.positions + other.positions, t.digest + other.digest}
}

// surveyQuery groups rows that have the layout's columns, and then any to digest.
func (l *layout) surveyQuery(rows string, speller rowstore.Speller, columns int) string {
	grouping := []string{fileColumn, speller.Text()}
	for i := range l.in.Keys {
		grouping = append(grouping, rowstore.AsText(valueColumn(i)))
	}
	var digested []string
	for i := len(l.columns); i < columns; i++ {
		digested = append(digested, valueColumn(i))
	}
	digest := "0"
	if len(digested) > 0 {
		digest = "md5_number_lower(CAST(row(" + strings.Join(digested, ", ") + ") AS VARCHAR))"
	}
	sumOfLive := func(value string) string {
		return fmt.Sprintf("CAST(coalesce(sum(%s) FILTER (%s), 0) %% 18446744073709551616 AS UBIGINT)", value, liveColumn)
	}
	return fmt.Sprintf("SELECT count(*), count(*) FILTER (%s), %s, %s, %s FROM (%s) GROUP BY ALL",
		liveColumn, sumOfLive(scramble(rowColumn)), sumOfLive(digest), strings.Join(grouping, ", "), rows)
}

// scramble is an expression that gives each row's position a hash of its own. Unlike DuckDB's, it is the same in every version.
func scramble(position string) string {
	mixed := fmt.Sprintf("(CAST(%s AS UBIGINT) & 4294967295)", position)
	for _, factor := range []uint32{2654435761, 2246822519} {
		product := fmt.Sprintf("((%s * CAST(%d AS UBIGINT)) & 4294967295)", mixed, factor)
		mixed = fmt.Sprintf("xor(%[1]s, %[1]s >> 15)", product)
	}
	return mixed
}

// speller is for rows that have the time column at some position.
func (l *layout) speller(position int) rowstore.Speller {
	s := rowstore.Speller{Base: l.Base, Kind: l.timeKind}
	if l.hasTime() {
		s.Value = rowstore.InMicroseconds(valueColumn(position), l.schema.Columns[l.in.Time].Type)
	}
	return s
}
