package job

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// resultFile is where a query's result goes.
type resultFile struct {
	path   string
	format string
}

func newResultFile(out store.Output, format string) resultFile {
	if out.Extension == "" {
		format = cmp.Or(format, reader.Parquet)
		return resultFile{filepath.Join(out.Path, "part-0."+format), format}
	}
	return resultFile{out.Path, cmp.Or(format, reader.FormatOf(out.Extension), reader.Parquet)}
}

// write runs a query into the file, and returns the number of its rows.
func (f resultFile) write(ctx context.Context, s *duck.Session, query string) (int64, error) {
	options := "FORMAT " + f.format + ", USE_TMP_FILE false"
	if f.format == reader.CSV {
		options += ", HEADER true"
		if strings.Contains(strings.ToLower(filepath.Base(f.path)), ".tsv") {
			options += ", DELIMITER '\t'"
		}
	}
	result, err := s.ExecContext(ctx, fmt.Sprintf("COPY (%s) TO %s (%s)", query, duck.Text(f.path), options))
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// digest is the same for the file's rows in any order.
func (f resultFile) digest(ctx context.Context, s *duck.Session, rows int64) (digest uint64, err error) {
	switch {
	case rows <= 1: // there is no order to discount, and so no need of a second statement
		var data []byte
		data, err = os.ReadFile(f.path)
		digest = xxh3.Hash(data)
	case f.format == reader.Parquet:
		digest, err = f.digestRows(ctx, s)
	default:
		digest, err = f.digestRecords()
	}
	return store.NonZero(digest), err
}

func (f resultFile) digestRows(ctx context.Context, s *duck.Session) (uint64, error) {
	var digest uint64
	var types string
	query := fmt.Sprintf("SELECT %s, any_value(typeof(partita_row)) FROM read_parquet(%s, %s) partita_row",
		duck.RowsDigest("partita_row"), duck.Files([]string{f.path}), "hive_partitioning = false")
	err := s.QueryRowContext(ctx, query).Scan(&digest, &types)
	return xxh3.HashStringSeed(types, digest), err
}

// digestRecords sums the hashes of a text file's records, which spares parsing them.
func (f resultFile) digestRecords() (digest uint64, err error) {
	file, err := tabular.Open(f.path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var record uint64
	quotes, seed := 0, uint64(0)
	if f.format == reader.CSV {
		seed = 1 // sets the header apart from the rows
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return digest, nil // DuckDB ends the last record with a line break too
		}
		if err != nil {
			return 0, err
		}
		record = xxh3.HashSeed(line, record+seed)
		quotes += bytes.Count(line, []byte(`"`))
		if quotes%2 == 0 || f.format != reader.CSV {
			digest, record, seed = digest+record, 0, 0
		}
	}
}
