package table

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
)

// createStaging makes a table that no publication holds, since a subscriber would stop at one that it lacks.
func (p *postgres) createStaging(ctx context.Context, conn *sql.Conn) (string, error) {
	var publishes bool
	err := conn.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM pg_publication)").Scan(&publishes)
	if publishes {
		return "CREATE UNLOGGED TABLE", err
	}
	return "CREATE TABLE", err
}

// sealStaged notes the count of rows where it outlives a crash of the server, which empties an unlogged table.
func (p *postgres) sealStaged(ctx context.Context, conn *sql.Conn, table string) error {
	count, err := countRows(ctx, conn, table)
	if err != nil {
		return err
	}
	return execute(ctx, conn, fmt.Sprintf("COMMENT ON TABLE %s IS '%d'", table, count))
}

func (p *postgres) countStaged(ctx context.Context, conn *sql.Conn, table string) (count int64, err error) {
	var sealed sql.NullInt64
	query := fmt.Sprintf("SELECT count(*), obj_description(%s::regclass, 'pg_class') FROM %s", duck.Text(table), table)
	err = conn.QueryRowContext(ctx, query).Scan(&count, &sealed)
	if err == nil && sealed.Valid && sealed.Int64 != count {
		err = fault.Storagef("the server has lost the %d rows that were staged, as it does in a crash", sealed.Int64).
			WithFix("build again; the table is unchanged")
	}
	return count, err
}

// allowDeletes gives a replica identity to a table, or to its partitions, where a publication needs one and none is set.
func (p *postgres) allowDeletes(ctx context.Context, conn *sql.Conn, table string) error {
	var lacking []string
	var name string
	query := fmt.Sprintf(`
		SELECT c.oid::regclass::text FROM pg_class c
		WHERE EXISTS (SELECT FROM pg_publication WHERE pubdelete)
		AND c.oid IN (SELECT %s::regclass UNION SELECT relid FROM pg_partition_tree(%[1]s))
		AND relkind = 'r' AND relreplident = 'd'
		AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
		AND EXISTS (
			SELECT FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
			WHERE pubdelete AND t.relid IN (SELECT c.oid UNION SELECT relid FROM pg_partition_ancestors(c.oid))
		)`, duck.Text(table))
	err := duck.EachRow(ctx, conn, query, []any{&name}, func() error {
		lacking = append(lacking, name)
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range lacking {
		statement := "ALTER TABLE " + name + " REPLICA IDENTITY FULL"
		if err := execute(ctx, conn, statement); err != nil {
			return fault.Storagef("it is in a publication, and has no key by which to delete rows: %w", err).
				WithFix("have its owner add a primary key, or run %s", statement)
		}
	}
	return nil
}
