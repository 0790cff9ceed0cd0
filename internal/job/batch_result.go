package job

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// positionColumn says which of a batch's partitions a row is in, counting from 0.
const positionColumn = "partita_position"

// mostWrittenTogether is how many rows DuckDB writes on one thread, and so in their order, when it partitions them itself.
const mostWrittenTogether = 100_000

// batchResult sorts the rows of a query with a `batch` into its partitions' files.
type batchResult struct {
	attempt *attempt
	session *duck.Session
	files   []resultFile
	// spareFolder is a name beside the files, which is cleared up as they are after a crash.
	spareFolder string
}

// share is one partition's rows. Only Parquet needs their digest.
type share struct {
	rows   int64
	digest uint64
}

// write runs the query, and returns a digest of each partition's rows.
func (b batchResult) write(ctx context.Context, query string) ([]uint64, error) {
	result := b.session.TemporaryTable()
	if err := b.session.Exec(ctx, fmt.Sprintf("CREATE TABLE %s AS %s", result, query)); err != nil {
		return nil, err
	}
	rows := "FROM " + result.String()
	columns, err := duck.Describe(ctx, b.session.Conn, rows)
	if err != nil {
		return nil, err
	}
	name := b.attempt.dataset.Store.TimeColumn
	at, hasTime := tabular.Find(duck.NamesOf(columns), name)
	if !hasTime && len(b.files) > 1 {
		return nil, rowstore.CannotSplit(name)
	}
	if !hasTime {
		digest, err := b.attempt.writeResult(ctx, b.session, b.files[0], rows)
		return []uint64{digest}, err
	}
	rows = fmt.Sprintf("SELECT %s %s", lossless(columns, b.files[0].format), rows)
	var written fit
	if err := written.learn(ctx, b.session, rows); err != nil {
		return nil, err
	}
	sorted, shares, err := b.sort(ctx, rows, columns[at])
	if err != nil {
		return nil, err
	}
	b.session.Drop(result)
	if err := b.compareWithPaths(ctx, sorted, columns); err != nil {
		return nil, err
	}
	if err := b.writeTogether(ctx, sorted, shares); err != nil {
		return nil, err
	}
	return b.finishFiles(ctx, sorted, shares, written.rowType)
}

// sort copies rows to a table that has the positionColumn and is in its order. It fails if one is in no partition.
func (b batchResult) sort(ctx context.Context, rows string, time duck.Column) (duck.Table, []share, error) {
	speller := rowstore.Speller{
		Base:  rowstore.Base{Base: store.Base{Set: b.attempt.stores, Dataset: b.attempt.project.StoreDataset(b.attempt.Dataset)}},
		Value: rowstore.InMicroseconds("partita_row."+duck.Name(time.Name), time.Type),
		Kind:  rowstore.TimeKind(time.Type),
	}
	spellings, groups, err := b.groupByTime(ctx, rows, speller)
	if err != nil {
		return "", nil, err
	}
	times, err := speller.Times("the result", spellings)
	if err != nil {
		return "", nil, fault.New(fault.Unmet, "%w", err)
	}
	shares := make([]share, len(b.files))
	positions := b.session.TemporaryTable()
	columns := []duck.Column{{Name: "spelling", Type: "VARCHAR"}, {Name: positionColumn, Type: "BIGINT"}}
	err = b.session.Load(ctx, positions, columns, func(add func([]driver.Value) error) error {
		for i, at := range times {
			spelling := spellings[i].Fields[0]
			position := speller.Ordinal(at) - b.attempt.Periods.Lo
			if !rowstore.Plausible(at) || position < 0 || position >= int64(len(shares)) {
				return outsideBatch(time.Name, spelling)
			}
			shares[position].rows += groups[i].rows
			shares[position].digest += groups[i].digest
			if err := add([]driver.Value{spelling, position}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return "", nil, err
	}
	sorted := b.session.TemporaryTable()
	const sorting = "CREATE TABLE %[1]s AS SELECT partita_row.* EXCLUDE (partita_order), place.%[2]s " +
		"FROM (SELECT *, row_number() OVER () AS partita_order FROM (%[3]s)) AS partita_row " +
		"JOIN %[4]s AS place ON place.spelling = %[5]s ORDER BY place.%[2]s, partita_row.partita_order"
	return sorted, shares, b.session.Exec(ctx, fmt.Sprintf(sorting, sorted, positionColumn, rows, positions, speller.Text()))
}

func outsideBatch(column, spelling string) error {
	const longest = 200
	value := fmt.Sprintf("%q", secret.Excerpt(spelling, longest))
	if spelling == "" {
		value = "empty"
	}
	return fault.New(fault.Unmet, "the result has a row whose %s is %s, which is outside the task's partitions", column, value).
		WithFix("filter the query, or remove batch")
}

// groupByTime returns each spelling of the rows' times, and the rows that have it.
func (b batchResult) groupByTime(ctx context.Context, rows string, speller rowstore.Speller) ([]tabular.Row, []share, error) {
	digest := "0"
	if b.files[0].format == reader.Parquet {
		digest = duck.RowsDigest("partita_row")
	}
	query := fmt.Sprintf("SELECT %s, count(*), %s FROM (%s) AS partita_row GROUP BY 1 ORDER BY 1", speller.Text(), digest, rows)
	var spellings []tabular.Row
	var groups []share
	var spelling string
	var group share
	err := duck.EachRow(ctx, b.session.Conn, query, []any{&spelling, &group.rows, &group.digest}, func() error {
		spellings = append(spellings, tabular.Row{Fields: []string{spelling}})
		groups = append(groups, group)
		return nil
	})
	return spellings, groups, err
}

// compareWithPaths warns of a column that disagrees with its partition's path.
func (b batchResult) compareWithPaths(ctx context.Context, sorted duck.Table, columns []duck.Column) error {
	for _, c := range columns {
		differs, words := b.attempt.disagreementIn(c.Name, positionColumn)
		if differs == "" {
			continue
		}
		var warning string
		query := fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT 1", words, sorted, differs)
		err := duck.EachRow(ctx, b.session.Conn, query, []any{&warning}, func() error {
			b.attempt.warnOfDisagreement(warning)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeTogether writes a small result's Parquet files in one statement, since one for each would cost more than its rows.
// It leaves out a partition of which DuckDB makes no file, or several.
func (b batchResult) writeTogether(ctx context.Context, sorted duck.Table, shares []share) (err error) {
	var rows int64
	for _, s := range shares {
		rows += s.rows
	}
	if b.files[0].format != reader.Parquet || len(b.files) == 1 || rows > mostWrittenTogether {
		return nil
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.spareFolder)) }()
	statement := fmt.Sprintf("COPY %s TO %s (FORMAT parquet, PARTITION_BY (%s))", sorted, duck.Text(b.spareFolder), positionColumn)
	if err := b.session.Exec(ctx, statement); err != nil {
		return err
	}
	for i, file := range b.files {
		folder := filepath.Join(b.spareFolder, fmt.Sprintf("%s=%d", positionColumn, i))
		written, _ := os.ReadDir(folder)
		if len(written) != 1 {
			continue
		}
		if err := os.Rename(filepath.Join(folder, written[0].Name()), file.path); err != nil {
			return err
		}
	}
	return nil
}

// finishFiles writes the files that are not yet there, and returns the digests of all.
func (b batchResult) finishFiles(ctx context.Context, sorted duck.Table, shares []share, rowType string) ([]uint64, error) {
	content := make([]uint64, len(b.files))
	for i, file := range b.files {
		_, err := os.Stat(file.path)
		if err != nil {
			_, err = file.write(ctx, b.session, fmt.Sprintf("SELECT * EXCLUDE (%[1]s) FROM %[2]s WHERE %[1]s = %[3]d", positionColumn, sorted, i))
		}
		if err != nil {
			return nil, err
		}
		if file.format == reader.Parquet { // whose bytes depend on the rest of the batch
			content[i] = store.NonZero(xxh3.HashStringSeed(rowType, shares[i].digest))
			continue
		}
		content[i], err = file.digest(ctx, b.session, shares[i].rows)
		if err != nil {
			return nil, err
		}
	}
	return content, nil
}
