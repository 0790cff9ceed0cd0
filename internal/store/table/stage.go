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
	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// stagingTablePrefix starts the names of an owner's staging tables. The owner
// is hashed, since PostgreSQL cuts names at 63 bytes.
func (t *tableStore) stagingTablePrefix(owner string) string {
	return fmt.Sprintf("partita_staged_%016x_", store.HashTexts(owner))
}

// beside names a table in the same schema as this one.
func (t *tableStore) beside(table string) string {
	return quoteName(append(slices.Clone(t.name[:len(t.name)-1]), table))
}

func (t *tableStore) stagingName(a store.Attempt) []string {
	return append(slices.Clone(t.name[:len(t.name)-1]), fmt.Sprint(t.stagingTablePrefix(a.Owner), a.Serial))
}

func (t *tableStore) staging(a store.Attempt) string { return quoteName(t.stagingName(a)) }

// write lends a connection to f, and passes on as they are the errors that are the job's fault.
func (t *tableStore) write(ctx context.Context, doing string, f func(context.Context, *sql.Conn) error) error {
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
			if err := t.db.receive(ctx, conn, t.staging(target.Attempt), s, rows, asText); err != nil {
				return t.unstageable(err)
			}
			content, err = t.seal(ctx, conn, target)
			return err
		})
	})
	return content, err
}

// unstageable blames the task for a value that the database refuses, such as text with a NUL in it.
func (t *tableStore) unstageable(err error) error {
	const dataException = "22"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Code, dataException) {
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
		value, err := values{expression: duck.Name(c.Name), from: from}.first(ctx, s.Conn)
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
	err = (&Connection{t.Base.Base, t.db}).run(ctx, true, compose, func(conn *sql.Conn, query string) (err error) {
		create, err := t.db.createStaging(ctx, conn)
		if err != nil {
			return err
		}
		statement := fmt.Sprintf("%s %s AS %s", create, t.staging(target.Attempt), query)
		if err := execute(ctx, conn, statement); err != nil {
			return QueryFailure(err)
		}
		content, err = t.seal(ctx, conn, target)
		return err
	})
	return content, err
}

func (t *tableStore) seal(ctx context.Context, conn *sql.Conn, target store.Target) ([]uint64, error) {
	content, err := t.vet(ctx, conn, target)
	if err != nil {
		return nil, err
	}
	return content, t.db.sealStaged(ctx, conn, t.staging(target.Attempt))
}

// vet checks that each staged row is in one of the target's partitions, and digests each partition's rows.
func (t *tableStore) vet(ctx context.Context, conn *sql.Conn, target store.Target) ([]uint64, error) {
	staged := t.staging(target.Attempt)
	columns, err := t.db.describe(ctx, conn, "SELECT * FROM "+staged)
	if err != nil {
		return nil, err
	}
	names := columnNames(columns)
	timeAt, hasTime := tabular.Find(names, t.Dataset.Store.TimeColumn)
	if hasTime = hasTime && t.Dataset.Calendar != nil; !hasTime && target.Periods.Len() > 1 {
		return nil, fault.New(fault.Unmet, "the result has no column %s, by which to split it among the partitions of a batch", t.Dataset.Store.TimeColumn).
			WithFix("select that column, or remove batch")
	}
	keysAt := make([]int, len(target.Keys))
	for i, name := range t.KeyNames() {
		keysAt[i], _ = tabular.Find(names, name)
	}
	outside := func(column, value string) error {
		return fault.New(fault.Unmet, "the result has a row whose %s is %s, which is outside the task's partitions", column, value).
			WithFix("filter the query, or leave that column out to have it filled in; the table is unchanged")
	}

	byTime := map[string]uint64{}
	var spellings []tabular.Row
	var text []byte
	err = eachValues(ctx, conn, fmt.Sprintf("SELECT %s FROM %s", duck.List(names, asText), staged), len(names), func(row []any) error {
		for i, at := range keysAt {
			if at < 0 {
				continue
			}
			if value, _ := row[at].(string); value != target.Keys[i] { // null is the empty value
				return outside(names[at], describeValue(row[at]))
			}
		}
		when := ""
		if hasTime {
			when, _ = row[timeAt].(string)
		}
		if _, seen := byTime[when]; !seen {
			spellings = append(spellings, tabular.Row{Fields: []string{when}})
		}
		text = text[:0]
		for _, value := range row {
			text = fmt.Appendf(text, "%q", value)
		}
		byTime[when] += xxh3.Hash(text)
		return nil
	})
	if err != nil {
		return nil, err
	}

	content := slices.Repeat([]uint64{store.HashTexts(names...)}, int(target.Periods.Len()))
	if !hasTime {
		return []uint64{store.NonZero(content[0] + byTime[""])}, nil
	}
	reader := tabular.Table{Name: "the result", Header: []string{names[timeAt]}, Rows: spellings}
	format := t.Dataset.Store.TimeFormat
	if columns[timeAt].kind != tabular.Text {
		format = ""
	}
	times, err := reader.Times(0, format)
	if err != nil {
		return nil, fault.New(fault.Unmet, "%w", err)
	}
	for i, at := range times.Values {
		when := spellings[i].Fields[0]
		ordinal, _ := t.Place(at)
		if !at.Valid || ordinal < target.Periods.Lo || ordinal >= target.Periods.Hi {
			return nil, outside(names[timeAt], describeValue(when))
		}
		content[ordinal-target.Periods.Lo] += byTime[when]
	}
	return content, nil
}

func describeValue(value any) string {
	if value == nil || value == "" {
		return "empty"
	}
	const longest = 200
	return strconv.Quote(secret.Excerpt(fmt.Sprint(value), longest))
}

func (t *tableStore) stagedBy(a store.Attempt) func(table string) bool {
	return func(table string) bool { return t.beside(table) == t.staging(a) }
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
	err = t.db.use(ctx, t.Dataset.Zone, false, func(conn *sql.Conn) error {
		return store.WithTimeout(ctx, 1, func(ctx context.Context) error {
			var table string
			return duck.EachRow(ctx, conn, t.db.tablesQuery(t.name[:len(t.name)-1]), []any{&table}, func() error {
				if isStaged(table) {
					left = append(left, table)
				}
				return nil
			})
		})
	})
	if isNoTable(err) {
		return nil, nil
	}
	return left, t.Failure("look for rows staged for the table "+t.Dataset.Store.Location, err)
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
