package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
)

// copiedTables is every table but partita_meta, and partita_leases, whose rows belong to live processes.
var copiedTables = []string{
	"partita_records", "partita_format1", "partita_changes", "partita_contents", "partita_builds", "partita_tasks", "partita_notes",
}

// tableIn returns the name that a table has in a format, or "" if that has none like it.
func tableIn(format int, table string) string {
	switch {
	case format == 1 && table == "partita_format1":
		return "partita_datasets"
	case format == 1 && table == "partita_records":
		return ""
	}
	return table
}

// One INSERT carries at most this much, well within what either database takes.
const (
	insertValues = 900
	insertBytes  = 8 << 20
)

// Totals is how much a ledger holds.
type Totals struct {
	Datasets int64 `json:"datasets"`
	Builds   int64 `json:"builds"`
	Tasks    int64 `json:"tasks"`
}

// Copy makes the ledger at to hold what the one at from does. It reads one snapshot and
// writes one transaction, so a failure changes nothing. It refuses to copy while a
// build runs on either, and, unless replace is set, into a ledger that holds anything.
func Copy(ctx context.Context, from, to string, replace bool) (copied Totals, err error) {
	if from == to {
		return copied, fault.Usagef("FROM and TO are the same ledger")
	}
	if !strings.Contains(from, "://") && !exists(from) {
		return copied, fault.Usagef("there is no ledger %s", from).WithFix("a project's own is .partita/ledger.db")
	}
	source, err := openIdle(ctx, from)
	if err != nil {
		return copied, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	err = source.read(ctx, func(snapshot querier, m meta) (err error) {
		if copied, err = totals(ctx, snapshot, m.format); err != nil {
			return err
		}
		if copied == (Totals{}) {
			return fault.Usagef("the ledger to copy from holds nothing").WithFix("the order is FROM, then TO")
		}
		target, err := openIdle(ctx, to)
		if err != nil {
			return err
		}
		return errors.Join(target.write(ctx, func(q querier, _ int64) error {
			if err := makeRoom(ctx, q, replace); err != nil {
				return err
			}
			for _, table := range copiedTables {
				from := tableIn(m.format, table)
				if from == "" {
					continue
				}
				if err := source.copyTable(ctx, snapshot, from, &inserter{ledger: target, q: q, table: table}); err != nil {
					return err
				}
			}
			_, err := q.ExecContext(ctx, "UPDATE partita_meta SET seq = $1", m.seq)
			return err
		}), target.Close())
	})
	return copied, err
}

// openIdle opens a ledger, unless a build is running on it.
func openIdle(ctx context.Context, location string) (*Ledger, error) {
	if scheme, _, isURL := strings.Cut(location, "://"); isURL && scheme != "postgres" && scheme != "postgresql" {
		return nil, fault.Usagef("a ledger cannot be at a %s:// URL", scheme).
			WithFix("give a postgres:// URL, or the path of an SQLite file")
	}
	l, err := Open(ctx, location)
	if err != nil {
		return nil, err
	}
	err = l.ask(ctx, func(q querier) error {
		running, err := l.anyRunning(ctx, q)
		if running {
			return fault.Storagef("a build is running on one of the ledgers").
				WithFix("let it end, stop any `partita serve`, and copy again")
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func totals(ctx context.Context, q querier, format int) (t Totals, err error) {
	datasets := "partita_datasets"
	if format > 1 {
		datasets = "(SELECT id FROM partita_records UNION SELECT id FROM partita_format1) AS records"
	}
	query := "SELECT count(*), (SELECT count(*) FROM partita_builds), (SELECT count(*) FROM partita_tasks) FROM " + datasets
	err = q.QueryRowContext(ctx, query).Scan(&t.Datasets, &t.Builds, &t.Tasks)
	return t, err
}

func makeRoom(ctx context.Context, q querier, replace bool) error {
	held, err := totals(ctx, q, Format())
	if err == nil && held != (Totals{}) && !replace {
		return fault.Usagef("the ledger to copy into is not empty (datasets: %d, builds: %d)", held.Datasets, held.Builds).
			WithFix("two ledgers cannot be merged; add --replace to discard what it holds")
	}
	for i := 0; i < len(copiedTables) && err == nil; i++ {
		_, err = q.ExecContext(ctx, "DELETE FROM "+copiedTables[i])
	}
	return err
}

func (l *Ledger) copyTable(ctx context.Context, snapshot querier, table string, into *inserter) error {
	rows, err := snapshot.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return l.explain(err)
	}
	defer rows.Close() //nolint:errcheck // rows.Err has the error
	columns, err := rows.Columns()
	into.columns = columns
	row, fields := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		fields[i] = &row[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(fields...); err == nil {
			restoreText(snapshot, fields)
			err = into.add(ctx, row)
		}
	}
	if err == nil {
		err = rows.Err()
	}
	if err != nil {
		return l.explain(err)
	}
	return into.flush(ctx)
}

// inserter gathers rows, to spare a round trip for each.
type inserter struct {
	ledger *Ledger
	q      querier
	table  string
	// columns are named, since an earlier format has fewer.
	columns []string

	rows   []string // each as a list of placeholders
	values []any
	size   int
}

func (in *inserter) add(ctx context.Context, row []any) error {
	in.shortenKeys(row)
	places := make([]string, len(row))
	for i, value := range row {
		in.values = append(in.values, value)
		places[i] = fmt.Sprint("$", len(in.values))
		if blob, ok := value.([]byte); ok {
			in.size += len(blob)
		}
	}
	in.rows = append(in.rows, "("+strings.Join(places, ", ")+")")
	if len(in.values) < insertValues && in.size < insertBytes {
		return nil
	}
	return in.flush(ctx)
}

// shortenKeys makes a row fit its table's index.
func (in *inserter) shortenKeys(row []any) {
	at := slices.Index(in.columns, "keys")
	if at < 0 {
		return
	}
	keys, _ := row[at].(string)
	row[at] = storedKeys(in.q, keys)
	at = slices.Index(in.columns, "entries")
	if at >= 0 {
		entries, _ := row[at].([]byte)
		_, row[at] = packChunk(in.q, keys, entries)
	}
}

func (in *inserter) flush(ctx context.Context) error {
	if len(in.rows) == 0 {
		return nil
	}
	columns, rows := strings.Join(in.columns, ", "), strings.Join(in.rows, ", ")
	_, err := in.q.ExecContext(ctx, "INSERT INTO "+in.table+" ("+columns+") VALUES "+rows, in.values...)
	in.rows, in.values, in.size = nil, nil, 0
	return in.ledger.explain(err)
}
