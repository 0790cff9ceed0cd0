package ledger

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// An environment that machines share keeps its ledger beside production's on PostgreSQL, in a schema of its own.

const schemaPrefix = "partita_ledger_"

func schemaOf(environment string) string {
	return pgx.Identifier{schemaPrefix + environment}.Sanitize()
}

// Beside returns the location of an environment's ledger on the server of another.
func Beside(location, environment string) string {
	address, query, _ := strings.Cut(location, "?")
	parameters := slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool {
		return p == "" || strings.HasPrefix(p, "search_path=")
	})
	return address + "?" + strings.Join(append(parameters, "search_path="+url.QueryEscape(schemaOf(environment))), "&")
}

// onServer runs f in a transaction of its own, on the server of a ledger.
func onServer(ctx context.Context, location string, f func(q querier) error) error {
	l, p, err := connectPostgres(location)
	if err != nil {
		return err
	}
	return errors.Join(l.explain(p.alone(ctx, f)), l.Close())
}

// ListBeside returns the environments that have a ledger on the server of another.
func ListBeside(ctx context.Context, location string) (environments []string, err error) {
	var schema string
	err = onServer(ctx, location, func(q querier) error {
		const query = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, $1) ORDER BY 1"
		return each(ctx, q, query, []any{schemaPrefix}, []any{&schema}, func() error {
			environments = append(environments, strings.TrimPrefix(schema, schemaPrefix))
			return nil
		})
	})
	return environments, err
}

// CreateBeside makes the schema for an environment's ledger.
func CreateBeside(ctx context.Context, location, environment string) error {
	return onServer(ctx, location, func(q querier) error {
		_, err := q.ExecContext(ctx, "CREATE SCHEMA IF NOT EXISTS "+schemaOf(environment))
		return err
	})
}

// DropBeside removes an environment's ledger, and its schema. It fails if that holds anything else.
func DropBeside(ctx context.Context, location, environment string) error {
	schema := schemaOf(environment)
	var tables []string
	for _, table := range append([]string{"partita_meta", "partita_leases"}, copiedTables...) {
		tables = append(tables, schema+"."+table)
	}
	return onServer(ctx, location, func(q querier) error {
		_, err := q.ExecContext(ctx, "DROP TABLE IF EXISTS "+strings.Join(tables, ", ")+"; DROP SCHEMA IF EXISTS "+schema)
		return err
	})
}
