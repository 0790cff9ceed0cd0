package table

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// vendor is what differs between warehouses. A further one is a file like warehouse_snowflake.go, and a name in adbc.go.
type vendor interface {
	dialect() *dialect
	// home returns, with no secret, the account, and the leading parts of the name of a table that is given none.
	// A part that the connection does not state is "".
	home() (account string, schema []string)
	// configure sets a driver up for sessions whose clock is in a zone.
	configure(c *adbc.Connector, pool *sql.DB, zone *calendar.Zone)

	// listColumns fails with a noTableError if the table is not there.
	listColumns(ctx context.Context, conn *sql.Conn, name []string) ([]warehouseColumn, error)
	tablesQuery(schema []string) string
	// changes asks the metadata when each part of a table last changed. It returns none if that cannot be known.
	changes(ctx context.Context, o *openTable) ([]part, error)

	timeType(kind tabular.Kind) string
	// typeOf returns the type for a column of DuckDB's.
	typeOf(duckType string) string
	// classify reads a type's spelling.
	classify(spelling string) (t columnType, duckType string)
	// roomy returns a type without the limits that a result's first values may have given it.
	roomy(t columnType) columnType
	// definition is the type of a new column, as CREATE TABLE takes it.
	definition(t columnType) string
	// cast converts a value. With try, one that does not convert is null wherever the warehouse can arrange that.
	cast(value string, from, to columnType, try bool) string
	// wider lists the types to which a column of type b can be altered in place.
	wider(a, b columnType) []columnType

	// scratchTable begins a statement that makes a table which need not be recoverable.
	scratchTable() string
	// layout ends the CREATE TABLE of an output. It is given the time column, or nil, and the keys, quoted.
	layout(time *warehouseColumn, keys []string) string
	// loads is true if the driver can append Arrow to a table.
	loads() bool
	// digest is an aggregate that adds up a hash of each row, given a list of its columns.
	digest(columns string) string
	// swap replaces the rows that meet a condition, all at once. It calls checkClaim as late as it can.
	swap(ctx context.Context, r replacement, condition string, checkClaim func() error) error
}

// warehouseColumn is one of a table's columns, as its catalog has it.
type warehouseColumn struct {
	name, spelling, comment string
	partitions, hasDefault  bool
}

// vendorTypes has a warehouse's types by their names.
type vendorTypes map[string]struct {
	family   family
	duckType string
}

// find is for a type whose spelling begins with a name. One that is not listed reaches DuckDB as JSON.
func (all vendorTypes) find(name, spelling string) (t columnType, duckType string) {
	known := all[name]
	return columnType{spelling: spelling, family: known.family}, cmp.Or(known.duckType, "JSON")
}

// timeTypeAmong picks a warehouse's name for a kind of time.
func timeTypeAmong(kind tabular.Kind, date, wallClock, instant string) string {
	switch kind {
	case tabular.Date:
		return date
	case tabular.WallClock:
		return wallClock
	}
	return instant
}

// tooWide stands for a type of number that DuckDB cannot take, and so gets as text.
const tooWide = "BIGNUM"

// warehouse is a database that bills for what is scanned, and where no transaction covers a change of columns.
type warehouse struct {
	local
	vendor
	link *link
	// turns has one for each table, by which a process publishes to it one task at a time.
	turns store.Cache[string, chan struct{}]
	// listings has, for each connection while it is lent, the columns of tables by their quoted names. Asking is slow, and may be billed.
	listings sync.Map
}

func (w *warehouse) use(ctx context.Context, zone *calendar.Zone, _ bool, f func(*sql.Conn) error) error {
	pool := w.link.pool(zone.Name(), func(c *adbc.Connector, pool *sql.DB) { w.configure(c, pool, zone) })
	return withConn(ctx, pool, func(conn *sql.Conn) error {
		defer w.listings.Delete(conn)
		return f(conn)
	})
}

func (w *warehouse) columns(ctx context.Context, conn *sql.Conn, name []string) ([]warehouseColumn, error) {
	listing, _ := w.listings.LoadOrStore(conn, &store.Cache[string, []warehouseColumn]{})
	return listing.(*store.Cache[string, []warehouseColumn]).Get(quoteName(name), func() ([]warehouseColumn, error) {
		return w.listColumns(ctx, conn, name)
	})
}

// alter runs a statement that changes a table's columns.
func (w *warehouse) alter(ctx context.Context, conn *sql.Conn, table, change string) error {
	w.listings.Delete(conn)
	return execute(ctx, conn, "ALTER TABLE "+table+" "+change)
}

func (w *warehouse) Close() error { return w.link.close() }

// fullName puts before a name those parts that it lacks and the connection states.
func fullName(v vendor, name []string) []string {
	_, schema := v.home()
	for i := len(schema) - len(name); i >= 0 && schema[i] != ""; i-- {
		name = slices.Insert(slices.Clone(name), 0, schema[i])
	}
	return name
}

func (w *warehouse) describe(ctx context.Context, conn *sql.Conn, name []string) (columns []column, err error) {
	listed, err := w.columns(ctx, conn, name)
	for _, c := range listed {
		_, duckType := w.classify(c.spelling)
		described := columnOf(c.name, duckType)
		described.partitions = c.partitions
		columns = append(columns, described)
	}
	return columns, err
}

func (w *warehouse) columnTypes(ctx context.Context, conn *sql.Conn, name []string) (columns []typedColumn, err error) {
	listed, err := w.columns(ctx, conn, name)
	for _, c := range listed {
		t, _ := w.classify(c.spelling)
		typed := typedColumn{c.name, t, c.comment}
		_, scaled := t.scale()
		typed.rounds = scaled && !typed.isChosen()
		columns = append(columns, typed)
	}
	return columns, err
}

func (w *warehouse) exists(ctx context.Context, conn *sql.Conn, name []string) (bool, error) {
	return isDescribed(ctx, w, conn, name)
}

func (w *warehouse) qualify(ctx context.Context, conn *sql.Conn, name []string) (string, error) {
	name = fullName(w, name)
	if len(name) > 1 {
		return w.dialect().quoteName(name), nil
	}
	var schema string
	err := conn.QueryRowContext(ctx, "SELECT CURRENT_SCHEMA()").Scan(&schema)
	return w.dialect().quoteName([]string{schema, name[0]}), err
}

func (w *warehouse) begin(string) string { return "" }

func (w *warehouse) literal(value string) string {
	if !isText(value) {
		return "NULL"
	}
	return w.dialect().text(value)
}

func (w *warehouse) instant(zone *calendar.Zone, at int64) string {
	return w.dialect().timeLiteral(tabular.Instant, zone.Time(at))
}

func (w *warehouse) createStaging(context.Context, *sql.Conn) (string, error) {
	return w.scratchTable(), nil
}

func (w *warehouse) createEmpty(ctx context.Context, conn *sql.Conn, table, like string) error {
	return standard{}.createEmpty(ctx, conn, table, like)
}

func (w *warehouse) convert(value string, from, to columnType) string {
	return w.converted(value, from, to, false)
}

func (w *warehouse) converted(value string, from, to columnType, try bool) string {
	if from.spelling == to.spelling || from.family == texts && to.family == texts { // where a cast might cut it short
		return value
	}
	return w.cast(value, from, to, try)
}

// misfit has the warehouse convert each value and back. Only text whose spelling would change is fetched, to see what it means.
func (w *warehouse) misfit(ctx context.Context, conn *sql.Conn, v values, to columnType) (*string, error) {
	try := func(value string, from, to columnType) string { return w.converted(value, from, to, true) }
	converted := try("v", v.columnType, to)
	lost := try(converted, to, v.columnType) + " IS DISTINCT FROM v"
	switch {
	case w.roomy(v.columnType).spelling == to.spelling, to.family == documents: // which refuses what it cannot hold
		return nil, nil
	case v.family == texts && to.family == texts && !to.cuts():
		return nil, nil
	case v.family == texts && to.family == texts:
		_, length, _ := strings.Cut(strings.TrimSuffix(to.spelling, ")"), "(")
		lost = "LENGTH(v) > " + length
	case v.family == texts:
		return changedValue(ctx, conn, w.dialect(), v.present(), v.columnType, to, try)
	case to.rounds && v.isNumber(), to.statesPrecision() && w.roomy(to).spelling == w.roomy(v.columnType).spelling:
		lost = converted + " IS NULL"
	}
	from := fmt.Sprintf("(SELECT v FROM (%s) AS present WHERE %s) AS lost", v.present(), lost)
	return values{"v", from, v.columnType}.first(ctx, conn, w.dialect())
}

func (w *warehouse) retype(ctx context.Context, conn *sql.Conn, table, column string, to columnType, _ string) error {
	return w.alter(ctx, conn, table, fmt.Sprintf("ALTER COLUMN %s SET DATA TYPE %s", w.dialect().quote(column), to.spelling))
}

// comment has nothing to do, since a column gets its comment with its definition.
func (w *warehouse) comment(string, string, string) string { return "" }
