package ledger

import (
	"context"
	"fmt"

	"github.com/partita-dev/partita/internal/fault"
)

// migrations[n] takes the ledger from format n to format n+1, in SQL that both
// databases accept. A released migration never changes: add another.
var migrations = []string{`
CREATE TABLE partita_meta (format BIGINT NOT NULL, seq BIGINT NOT NULL);
INSERT INTO partita_meta VALUES (0, 0);
CREATE TABLE partita_datasets (
	id BIGINT PRIMARY KEY, name TEXT NOT NULL, shape TEXT NOT NULL, version BIGINT NOT NULL,
	last_change BIGINT NOT NULL, until_compaction BIGINT NOT NULL, record BYTEA NOT NULL);
CREATE INDEX partita_datasets_by_version ON partita_datasets (version);
CREATE TABLE partita_changes (
	dataset BIGINT NOT NULL, seq BIGINT NOT NULL, at BIGINT NOT NULL, kind TEXT NOT NULL, partitions BYTEA NOT NULL,
	PRIMARY KEY (dataset, seq));
CREATE TABLE partita_contents (
	dataset BIGINT NOT NULL, chunk BIGINT NOT NULL, keys TEXT NOT NULL, entries BYTEA NOT NULL,
	PRIMARY KEY (dataset, chunk, keys));
CREATE TABLE partita_builds (
	id BIGINT PRIMARY KEY, owner TEXT NOT NULL, command TEXT NOT NULL, started BIGINT NOT NULL, ended BIGINT NOT NULL,
	outcome TEXT NOT NULL, built BIGINT NOT NULL, failed BIGINT NOT NULL);
CREATE TABLE partita_tasks (
	build BIGINT NOT NULL, serial BIGINT NOT NULL, dataset BIGINT NOT NULL, name TEXT NOT NULL, keys TEXT NOT NULL,
	lo BIGINT NOT NULL, hi BIGINT NOT NULL, spec TEXT NOT NULL, seq BIGINT NOT NULL, started BIGINT NOT NULL,
	millis BIGINT NOT NULL, attempts BIGINT NOT NULL, error TEXT NOT NULL, log BYTEA NOT NULL,
	PRIMARY KEY (build, serial));
CREATE INDEX partita_tasks_by_partition ON partita_tasks (dataset, keys, hi);
CREATE TABLE partita_notes (name TEXT PRIMARY KEY, value BYTEA);
CREATE TABLE partita_leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires BIGINT NOT NULL);
`}

// Format is the ledger format that this version writes.
func Format() int { return len(migrations) }

func readFormat(ctx context.Context, q querier) (format int, err error) {
	if err = q.QueryRowContext(ctx, "SELECT format FROM partita_meta").Scan(&format); err == nil && format > Format() {
		err = fault.Storagef("the ledger has format %d, and this partita knows formats up to %d", format, Format()).
			WithFix("upgrade partita; the ledger was left untouched")
	}
	return format, err
}

func migrate(ctx context.Context, q querier, from int) error {
	for n := max(from, 0); n < Format(); n++ {
		if _, err := q.ExecContext(ctx, migrations[n]+fmt.Sprintf("UPDATE partita_meta SET format = %d;", n+1)); err != nil {
			return err
		}
	}
	return nil
}

// upgrade brings an existing ledger to this version's format.
func (l *Ledger) upgrade(ctx context.Context) error {
	format, err := readFormat(ctx, l.reads)
	if err != nil || format == Format() {
		return l.explain(err)
	}
	return l.write(ctx, func(q querier, _ int64) error {
		if format, err = readFormat(ctx, q); err != nil {
			return err
		}
		return migrate(ctx, q, format)
	})
}
