package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
`,
	// Format 1's records stay as they are, to be converted as projects meet them. Their table is renamed so that
	// a process of that release which is still running fails, and does not go on with records that no one reads.
	`
ALTER TABLE partita_datasets RENAME TO partita_format1;
CREATE TABLE partita_records (
	id BIGINT PRIMARY KEY, environment TEXT NOT NULL, name TEXT NOT NULL, place TEXT NOT NULL, written TEXT NOT NULL,
	shape TEXT NOT NULL, first_name TEXT NOT NULL, first_place TEXT NOT NULL, job BIGINT NOT NULL, inputs TEXT NOT NULL,
	used BIGINT NOT NULL, version BIGINT NOT NULL, last_change BIGINT NOT NULL, until_compaction BIGINT NOT NULL,
	record BYTEA NOT NULL);
CREATE INDEX partita_records_by_version ON partita_records (version);
ALTER TABLE partita_builds ADD COLUMN run_by TEXT NOT NULL DEFAULT '';
ALTER TABLE partita_builds ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE partita_builds ADD COLUMN git_commit TEXT NOT NULL DEFAULT '';
`}

// Format is the ledger format that this version writes.
func Format() int { return len(migrations) }

// meta is the ledger's one row about itself.
type meta struct {
	format int
	seq    int64
}

// readMeta reads it, with a clause that may lock it.
func readMeta(ctx context.Context, q querier, lock string) (m meta, err error) {
	if err := q.QueryRowContext(ctx, "SELECT format, seq FROM partita_meta"+lock).Scan(&m.format, &m.seq); err != nil {
		return m, err
	}
	if m.format > Format() {
		return m, fault.Storagef("the ledger has format %d, and this partita knows formats up to %d", m.format, Format()).
			WithFix("upgrade partita; the ledger was left untouched")
	}
	return m, nil
}

// migrate brings the tables from a format to this version's. Any further statements run before a row is updated.
func migrate(ctx context.Context, q querier, from int, further ...string) error {
	setFormat := fmt.Sprintf("UPDATE partita_meta SET format = %d;", Format())
	script := slices.Concat(migrations[max(from, 0):], further, []string{setFormat})
	_, err := q.ExecContext(ctx, strings.Join(script, ""))
	return err
}

// checkFormat refuses a ledger that is damaged or too new. An older one is read as it is, until the first write.
func (l *Ledger) checkFormat(ctx context.Context) error {
	return l.read(ctx, func(querier, meta) error { return nil })
}

var errEarlierRelease = fault.Storagef("the ledger needs an upgrade, and a build of an earlier release is running on it").
	WithFix("let that build end, stop any `partita serve` of that release, and run the command again")

// upgrade brings a ledger to this version's format, in the transaction of a write.
func (l *Ledger) upgrade(ctx context.Context, q querier, from int) error {
	running, err := l.anyRunning(ctx, q)
	if err != nil {
		return err
	}
	if running {
		return errEarlierRelease
	}
	return migrate(ctx, q, from)
}
