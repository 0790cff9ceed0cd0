package table

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/store"
)

// An environment's schema has a register. A table is entered there before it is made, and no other is ever written or dropped.
const registerName = "partita_environment"

// ownSchema is entered in place of a table's name where the environment may make its schema, and so may drop it.
const ownSchema = ""

// registering keeps a process's tasks from making one schema side by side.
var registering sync.Mutex

func (t *tableStore) isMoved() bool { return t.Dataset.Store.Moved != nil }

var noSchema = lazy.Regexp(`Schema .* does not exist|Not found: Dataset`)

// isNoSchema knows the warehouses' errors. The other databases say that the table is not there.
func isNoSchema(err error) bool { return err != nil && noSchema().MatchString(err.Error()) }

// isMissing is isNoTable, but allows that an environment is yet to make its schema.
func (t *tableStore) isMissing(err error) bool {
	return isNoTable(err) || t.isMoved() && isNoSchema(err)
}

func (t *tableStore) schema() []string { return slices.Clone(t.name[:len(t.name)-1]) }

func (t *tableStore) ownName() string { return t.name[len(t.name)-1] }

func (t *tableStore) register() *tableStore { return t.named(append(t.schema(), t.fold(registerName))) }

// Prepare implements store.Preparer. It comes before each write.
func (t *tableStore) Prepare(ctx context.Context) error {
	if !t.isMoved() {
		return nil
	}
	_, err := t.prepared.Get(struct{}{}, func() (struct{}, error) {
		return struct{}{}, t.writeUnprepared(ctx, "make room for", t.makePlace)
	})
	return err
}

func (t *tableStore) makePlace(ctx context.Context, conn *sql.Conn) error {
	switch t.db.(type) {
	case *duckFile:
		schema, _ := schemaAndTable(t.name, "main")
		return execute(ctx, conn, "CREATE SCHEMA IF NOT EXISTS "+t.quote(schema))
	case fileDatabase:
		return nil
	}
	registering.Lock()
	defer registering.Unlock()
	if err := t.refuseSearched(ctx, conn); err != nil {
		return err
	}
	// A table that another process makes meanwhile is in the register by then.
	absent := t.requireTable(ctx, conn)
	if absent != nil && !t.isMissing(absent) {
		return absent
	}
	entries, err := t.readRegister(ctx, conn)
	if err != nil && !t.isMissing(err) {
		return err
	}
	if absent == nil && !slices.ContainsFunc(entries, func(e entry) bool { return e.table == t.ownName() }) {
		return fault.Usagef("it is there already, and no environment made it").
			WithFix("choose another name, or another schema under environments:")
	}
	if err != nil {
		// Snowflake has a session go on in the schema that it makes. ErrBadConn tells the pool to close it.
		defer conn.Raw(func(any) error { return driver.ErrBadConn }) //nolint:errcheck
		if err := t.makeRegister(ctx, conn); err != nil {
			return err
		}
	}
	if slices.Contains(entries, entry{t.ownName(), t.Dataset.Store.Moved.Owner}) {
		return nil
	}
	return t.enter(ctx, conn, t.ownName())
}

// refuseSearched fails if the server looks in the environment's schema for a table that is named without one.
func (t *tableStore) refuseSearched(ctx context.Context, conn *sql.Conn) error {
	query := `SELECT replace(current_setting('search_path'), '$user', current_user)`
	switch t.dialect {
	case bigQuerySQL: // whose settings tell
		return nil
	case snowflakeSQL:
		query = "SELECT CURRENT_SCHEMA()"
	}
	var path sql.NullString
	if err := conn.QueryRowContext(ctx, query).Scan(&path); err != nil {
		return err
	}
	own, _ := schemaAndTable(t.name, "")
	for schema := range strings.SplitSeq(path.String, ",") {
		if strings.EqualFold(strings.Trim(schema, `" `), cutName(own)) {
			return fault.Usagef("its schema is production's, since the connection finds there the tables that are named without one").
				WithFix("choose another name, or another schema under environments:")
		}
	}
	return nil
}

func (t *tableStore) makeRegister(ctx context.Context, conn *sql.Conn) error {
	create, err := t.lastingTable(ctx, conn)
	if err != nil {
		return err
	}
	// Either may fail for what is there: a schema that was made for a role that may make none, or another process's work.
	register := t.register()
	schemaErr := execute(ctx, conn, "CREATE SCHEMA IF NOT EXISTS "+t.quoteName(t.schemaToName()))
	tableErr := execute(ctx, conn, fmt.Sprintf("%s IF NOT EXISTS %s (table_name %s, made_for %[3]s)", create, t.quoteName(register.name), t.textType))
	if err := register.requireTable(ctx, conn); err != nil {
		return fault.Storagef("%w", cmp.Or(schemaErr, tableErr, err)).
			WithFix("have the schema %s made for this role, or let the role make schemas", t.spellName(t.schema()))
	}
	if schemaErr != nil {
		return nil
	}
	return t.enter(ctx, conn, ownSchema)
}

// schemaToName is the schema as CREATE and DROP take it.
func (t *tableStore) schemaToName() []string {
	if t.isWarehouse() {
		return t.schema()
	}
	return t.schema()[len(t.name)-2:]
}

// lastingTable begins the statement that makes one of an environment's tables. PostgreSQL's subscribers must not be sent it.
func (t *tableStore) lastingTable(ctx context.Context, conn *sql.Conn) (string, error) {
	if t.isWarehouse() {
		return "CREATE TABLE", nil
	}
	return t.db.createStaging(ctx, conn)
}

// entry is a row of the register.
type entry struct{ table, owner string }

func (t *tableStore) enter(ctx context.Context, conn *sql.Conn, table string) error {
	return execute(ctx, conn, fmt.Sprintf("INSERT INTO %s VALUES (%s, %s)", t.quoteName(t.register().name), t.text(table), t.text(t.Dataset.Store.Moved.Owner)))
}

func (t *tableStore) readRegister(ctx context.Context, conn *sql.Conn) (entries []entry, err error) {
	register := t.register()
	if err := register.requireTable(ctx, conn); err != nil {
		return nil, err
	}
	var e entry
	err = duck.EachRow(ctx, conn, "SELECT table_name, made_for FROM "+t.quoteName(register.name), []any{&e.table, &e.owner}, func() error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// DropMoved drops the tables that an environment has made in the schemas of some of its stores.
// Those that it has made for datasets that are gone are among them, and those of another project's environment are not.
func DropMoved(ctx context.Context, stores []store.Store) error {
	type place struct {
		db     database
		schema string
	}
	bySchema := map[place][]*tableStore{}
	for _, s := range stores {
		if t, isTable := s.(*tableStore); isTable && t.isMoved() && t.Dataset.Store.Moved.File == "" {
			at := place{t.db, quoteName(t.schema())}
			bySchema[at] = append(bySchema[at], t)
		}
	}
	for _, tables := range bySchema {
		err := tables[0].writeUnprepared(ctx, "remove the schema of", func(ctx context.Context, conn *sql.Conn) error {
			return tables[0].dropEntered(ctx, conn, tables)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tableStore) dropEntered(ctx context.Context, conn *sql.Conn, known []*tableStore) error {
	entries, err := t.readRegister(ctx, conn)
	if t.isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	register, isShared := t.quoteName(t.register().name), false
	for _, e := range entries {
		// A checkout in another folder may have entered a table of this project's.
		isKnown := slices.ContainsFunc(known, func(k *tableStore) bool { return k.Dataset.HasJob && k.ownName() == e.table })
		switch {
		case e.table == ownSchema:
		case isKnown || e.owner == t.Dataset.Store.Moved.Owner:
			err = execute(ctx, conn, "DROP TABLE IF EXISTS "+t.beside(e.table))
			if err == nil {
				err = execute(ctx, conn, "DELETE FROM "+register+" WHERE table_name = "+t.text(e.table))
			}
		default:
			isShared = true
		}
		if err != nil {
			return err
		}
	}
	if isShared {
		return nil
	}
	return t.dropRegister(ctx, conn, slices.ContainsFunc(entries, func(e entry) bool { return e.table == ownSchema }))
}

// dropRegister drops what was staged or set aside, the register, and then the schema if that is empty.
func (t *tableStore) dropRegister(ctx context.Context, conn *sql.Conn, withSchema bool) error {
	tables, err := t.listTables(ctx, conn, func(table string) bool {
		return strings.HasPrefix(table, t.fold("partita_staged_")) || strings.HasPrefix(table, t.fold("partita_altered_"))
	})
	tables = append(tables, t.fold(registerName))
	for i := 0; i < len(tables) && err == nil; i++ {
		err = execute(ctx, conn, "DROP TABLE IF EXISTS "+t.beside(tables[i]))
	}
	if err != nil || !withSchema || t.dialect == snowflakeSQL { // which would drop all that is in it
		return err
	}
	if err := execute(ctx, conn, "DROP SCHEMA "+t.quoteName(t.schemaToName())); err != nil && isOutage(err) {
		return err
	}
	return nil // it may well hold something of someone's
}
