package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store"
)

// stagingTablePrefix starts the names of an owner's staging tables. The owner
// is hashed, since PostgreSQL cuts names at 63 bytes.
func (t *tableStore) stagingTablePrefix(owner string) string {
	return t.fold(fmt.Sprintf("partita_staged_%016x_", store.HashTexts(owner)))
}

// beside names a table in the same schema as this one.
func (t *tableStore) beside(table string) string {
	return t.quoteName(append(slices.Clone(t.name[:len(t.name)-1]), table))
}

func (t *tableStore) stagingName(a store.Attempt) []string {
	return append(slices.Clone(t.name[:len(t.name)-1]), fmt.Sprint(t.stagingTablePrefix(a.Owner), a.Serial))
}

func (t *tableStore) staging(a store.Attempt) string { return t.quoteName(t.stagingName(a)) }

// write lends a connection to f, and passes on as they are the errors that are the job's fault.
func (t *tableStore) write(ctx context.Context, doing string, f func(context.Context, *sql.Conn) error) error {
	if err := t.Prepare(ctx); err != nil {
		return err
	}
	return t.writeUnprepared(ctx, doing, f)
}

func (t *tableStore) writeUnprepared(ctx context.Context, doing string, f func(context.Context, *sql.Conn) error) error {
	ctx = Labelled(ctx, t.Dataset, store.Slice{})
	err := t.db.use(ctx, t.Dataset.Zone, true, func(conn *sql.Conn) error {
		return store.WithTimeout(ctx, store.TransferFactor, func(ctx context.Context) error { return f(ctx, conn) })
	})
	if fault.KindOf(err) == fault.Unmet {
		return err
	}
	return t.Failure(doing+" the table "+t.Dataset.Store.Location, err)
}

// StageRows implements store.TableWriter.
func (t *tableStore) StageRows(ctx context.Context, target store.Target, s *duck.Session, rows duck.Table) (content []uint64, err error) {
	err = t.write(ctx, "stage rows for", func(ctx context.Context, conn *sql.Conn) error {
		return transact(ctx, conn, t.db.begin(t.staging(target.Attempt)), func() (err error) {
			asText, err := t.overflowing(ctx, conn, s, rows)
			if err != nil {
				return err
			}
			if err := t.db.receive(ctx, conn, t.stagingName(target.Attempt), s, rows, asText); err != nil {
				return t.unstageable(err)
			}
			content, err = t.seal(ctx, conn, target)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return content, t.conform(ctx, target)
}

// unstageable blames the task for a value that the database refuses, such as text with a NUL in it.
func (t *tableStore) unstageable(err error) error {
	const dataException = "22"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, dataException) {
		return t.refusal("the result", err)
	}
	if refusal, ok := errors.AsType[*adbc.Error](err); ok && strings.HasPrefix(refusal.SQLState, dataException) {
		return t.refusal("the result", err)
	}
	return err
}

// overflowing returns the columns of a result that only text can hold in this database. Publish then judges whether
// the table's own column can. It fails if a new column would have to be text, unless on_schema_change allows that.
func (t *tableStore) overflowing(
	ctx context.Context, conn *sql.Conn, s *duck.Session, rows duck.Table,
) (names []string, err error) {
	columns, err := duck.Describe(ctx, s.Conn, "FROM "+rows.String())
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		condition := t.db.overflows(c)
		if condition == "" {
			continue
		}
		from := fmt.Sprintf("(FROM %s WHERE %s)", rows, condition)
		value, err := values{expression: duck.Name(c.Name), from: from}.first(ctx, s.Conn, standardSQL)
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		judged, err := t.hasColumn(ctx, conn, c.Name)
		if err != nil {
			return nil, err
		}
		isNaN := typeNamed(c.Type).family == floats // it would pass for text in any column
		if !t.mayAlter() && (!judged || isNaN) {
			return nil, fault.New(fault.Unmet, "the result's column %s has the value %s, which the table %s could hold only as text",
				c.Name, describeValue(*value), t.Dataset.Store.Location).
				WithFix("convert it in the query, or set on_schema_change: add to keep it as text; the table is unchanged")
		}
		names = append(names, c.Name)
	}
	return names, nil
}

func (t *tableStore) hasColumn(ctx context.Context, conn *sql.Conn, name string) (bool, error) {
	exists, err := t.db.exists(ctx, conn, t.name)
	if !exists {
		return false, err
	}
	columns, err := t.db.columnTypes(ctx, conn, t.name)
	_, found := findColumn(columns, name)
	return found, err
}

// StageQuery implements store.TableWriter.
func (t *tableStore) StageQuery(
	ctx context.Context, target store.Target, compose store.Composer,
) (content []uint64, err error) {
	if err := t.Prepare(ctx); err != nil {
		return nil, err
	}
	into := t.seenFrom(t.home)
	err = (&Connection{t.Base.Base, t.db, t.home}).run(ctx, true, compose, func(conn *sql.Conn, query string) (err error) {
		if err := into.stageAs(ctx, conn, target, query); err != nil {
			return QueryFailure(err)
		}
		content, err = into.seal(ctx, conn, target)
		return err
	})
	if err != nil {
		return nil, err
	}
	return content, t.conform(ctx, target)
}

// stageAs makes a target's staging table from a query.
func (t *tableStore) stageAs(ctx context.Context, conn *sql.Conn, target store.Target, query string) error {
	create, err := t.db.createStaging(ctx, conn)
	if err != nil {
		return err
	}
	return execute(ctx, conn, fmt.Sprintf("%s %s AS %s", create, t.staging(target.Attempt), query))
}

func (t *tableStore) seal(ctx context.Context, conn *sql.Conn, target store.Target) ([]uint64, error) {
	content, err := t.vet(ctx, conn, target)
	if err != nil {
		return nil, err
	}
	return content, t.db.sealStaged(ctx, conn, t.staging(target.Attempt))
}

func describeValue(value any) string {
	if value == nil || value == "" {
		return "empty"
	}
	const longest = 200
	return strconv.Quote(secret.Excerpt(fmt.Sprint(value), longest))
}

func (t *tableStore) stagedBy(a store.Attempt) func(table string) bool {
	return func(table string) bool {
		return t.beside(strings.TrimSuffix(table, t.fold(arrivingSuffix))) == t.staging(a)
	}
}

// Inspect implements store.Writer. A staging table is there whole or not at all.
func (t *tableStore) Inspect(ctx context.Context, target store.Target) (uint64, error) {
	tables, err := t.findStaged(ctx, t.stagedBy(target.Attempt))
	return store.StagedSignature(tables), err
}

// Discard implements store.Writer.
func (t *tableStore) Discard(ctx context.Context, target store.Target) error {
	return t.dropStaged(ctx, t.stagedBy(target.Attempt))
}

// Recover implements store.Writer. A transaction that was cut short has undone itself.
func (t *tableStore) Recover(ctx context.Context, owner string) error {
	return t.dropStaged(ctx, func(table string) bool { return strings.HasPrefix(table, t.stagingTablePrefix(owner)) })
}

func (t *tableStore) findStaged(ctx context.Context, isStaged func(table string) bool) (left []string, err error) {
	ctx = Labelled(ctx, t.Dataset, store.Slice{})
	err = t.db.use(ctx, t.Dataset.Zone, false, func(conn *sql.Conn) error {
		return store.WithTimeout(ctx, 1, func(ctx context.Context) (err error) {
			left, err = t.listTables(ctx, conn, isStaged)
			return err
		})
	})
	if t.isMissing(err) {
		return nil, nil
	}
	return left, t.Failure("look for rows staged for the table "+t.Dataset.Store.Location, err)
}

// listTables returns some of Partita's own tables in this one's schema.
func (t *tableStore) listTables(ctx context.Context, conn *sql.Conn, isWanted func(table string) bool) (tables []string, err error) {
	var table string
	err = duck.EachRow(ctx, conn, t.db.tablesQuery(t.schema()), []any{&table}, func() error {
		if isWanted(table) {
			tables = append(tables, table)
		}
		return nil
	})
	return tables, err
}

// dropStaged looks before it writes, so as to create no database file.
func (t *tableStore) dropStaged(ctx context.Context, isStaged func(table string) bool) error {
	left, err := t.findStaged(ctx, isStaged)
	if err != nil || len(left) == 0 {
		return err
	}
	return t.write(ctx, "remove rows staged for", func(ctx context.Context, conn *sql.Conn) (err error) {
		for i := 0; i < len(left) && err == nil; i++ {
			err = execute(ctx, conn, "DROP TABLE IF EXISTS "+t.beside(left[i]))
		}
		return err
	})
}

// Sync implements store.Writer. A commit is durable.
func (t *tableStore) Sync(context.Context) error { return nil }
