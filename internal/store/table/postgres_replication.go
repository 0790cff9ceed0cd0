package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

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

// createCopy fills the table before it is logged. That makes it durable, and yet sends no row to a subscriber.
func (p *postgres) createCopy(ctx context.Context, conn *sql.Conn, table, query string) error {
	create, err := p.createStaging(ctx, conn)
	if err != nil {
		return err
	}
	if err := execute(ctx, conn, fmt.Sprintf("%s %s AS %s", create, table, query)); err != nil {
		return err
	}
	return execute(ctx, conn, "ALTER TABLE "+table+" SET LOGGED")
}

func (p *postgres) deleteRows(ctx context.Context, conn *sql.Conn, table, rows string) error {
	if err := p.allowDeletes(ctx, conn, table); err != nil {
		return err
	}
	err := execute(ctx, conn, "DELETE FROM "+rows)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if refused && refusal.Routine == "CheckCmdReplicaIdentity" {
		return fault.Storagef("it is in a publication, and its replica identity allows no deletes: %w", err).
			WithFix("have its owner run ALTER TABLE %s REPLICA IDENTITY FULL, and publish it with no list of columns", table)
	}
	return err
}

// allowDeletes gives a replica identity to a table, or to its partitions, where a publication needs one and none is set.
// A deferrable key does not serve as one.
func (p *postgres) allowDeletes(ctx context.Context, conn *sql.Conn, table string) error {
	var lacking []string
	var name string
	query := fmt.Sprintf(`
		SELECT c.oid::regclass::text FROM pg_class c
		WHERE EXISTS (SELECT FROM pg_publication WHERE pubdelete)
		AND c.oid IN (SELECT %s::regclass UNION SELECT relid FROM pg_partition_tree(%[1]s))
		AND relkind = 'r' AND relreplident = 'd'
		AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate)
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
				WithFix("have its owner add a primary key that is not deferrable, or run %s", statement)
		}
	}
	return nil
}
