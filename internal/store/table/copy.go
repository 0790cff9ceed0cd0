package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// StageCopy implements store.Copier. The database itself copies the rows, and Publish fits them as it does a result.
func (t *tableStore) StageCopy(ctx context.Context, target store.Target, from store.Store) error {
	ctx = Labelled(ctx, t.Dataset, target.Slice)
	if err := t.Prepare(ctx); err != nil {
		return err
	}
	source := from.(*tableStore)
	into := t.seenFrom(source.db)
	err := useBoth(ctx, t.Dataset.Zone, source.db, t.db, true, func(conn *sql.Conn) error {
		return store.WithTimeout(ctx, store.TransferFactor, func(ctx context.Context) error {
			return transact(ctx, conn, t.db.begin(""), func() error {
				query, err := source.selectCopy(ctx, conn, target.Slice, into)
				if err != nil {
					return err
				}
				if err := into.stageAs(ctx, conn, target, query); err != nil {
					return err
				}
				return t.db.sealStaged(ctx, conn, into.staging(target.Attempt))
			})
		})
	})
	if err != nil || t.isMoved() || t.mayAlter() {
		return t.Failure("copy rows to the table "+t.Dataset.Store.Location, err)
	}
	return t.write(ctx, "copy rows to", func(ctx context.Context, conn *sql.Conn) error { return t.tryFitting(ctx, conn, target) })
}

// tryFitting fails where the table's columns would refuse what is staged. Once Publish has failed,
// a ledger must doubt the partition, and a promotion could keep no way back to it.
func (t *tableStore) tryFitting(ctx context.Context, conn *sql.Conn, target store.Target) error {
	exists, err := t.db.exists(ctx, conn, t.name)
	if !exists {
		return err
	}
	undo := errors.New("it fits")
	err = transact(ctx, conn, t.db.begin(t.quoteName(t.name)), func() error {
		_, err := (&publishing{tableStore: t, target: target}).makeReady(ctx, conn)
		return cmp.Or(err, undo)
	})
	if errors.Is(err, undo) {
		return nil
	}
	return err
}

// selectCopy is a SELECT of some partitions' rows, for another table.
func (t *tableStore) selectCopy(ctx context.Context, conn *sql.Conn, s store.Slice, into *tableStore) (string, error) {
	if err := t.requireTable(ctx, conn); t.isMissing(err) { // so they are empty
		return "SELECT * FROM " + into.quoteName(into.name) + " WHERE 1 = 0", nil
	} else if err != nil {
		return "", err
	}
	o, err := t.open(ctx, conn)
	if err != nil {
		return "", err
	}
	rows, err := o.rowsOf(ctx, s)
	if err != nil {
		return "", err
	}
	names, err := o.columnsToCopy(ctx, rows, into)
	return fmt.Sprintf("SELECT %s FROM %s", duck.List(names, t.quote), rows), err
}

func (o *openTable) columnsToCopy(ctx context.Context, rows string, into *tableStore) ([]string, error) {
	if !o.isMoved() {
		return o.writableColumns(ctx)
	}
	exists, err := into.db.exists(ctx, o.conn, into.name)
	if !exists {
		return columnNames(o.columns), err
	}
	theirs, err := into.db.describe(ctx, o.conn, into.name)
	if err != nil {
		return nil, err
	}
	return o.columnsIn(ctx, rows, columnNames(theirs))
}

// writableColumns leaves out those that the database always fills, since a rollback could not insert them.
func (o *openTable) writableColumns(ctx context.Context) ([]string, error) {
	names, query := columnNames(o.columns), ""
	switch file, isDuck := o.db.(*duckFile); {
	case isDuck:
		query = "SELECT column_name FROM " + file.columnsOf(o.name) + " AND is_generated"
	case o.isSQLite():
		query = "SELECT name FROM pragma_table_xinfo(" + o.text(o.ownName()) + ", 'main') WHERE hidden > 1"
	case o.dialect == postgresSQL:
		query = "SELECT attname::text FROM pg_attribute WHERE attrelid = " + o.text(o.quoted) + "::regclass AND (attgenerated <> '' OR attidentity = 'a')"
	default:
		return names, nil
	}
	var generated string
	err := duck.EachRow(ctx, o.conn, query, []any{&generated}, func() error {
		if !o.places(slices.Index(columnNames(o.columns), generated)) {
			names = slices.DeleteFunc(names, func(name string) bool { return name == generated })
		}
		return nil
	})
	return names, err
}

// columnsIn returns the columns that some of an environment's rows give to production's table, which has some already.
// Left out are those that it is to fill, and new ones that came with other rows, from another version of the job.
func (o *openTable) columnsIn(ctx context.Context, rows string, theirs []string) (names []string, err error) {
	unfilled, isUniform, err := o.unfilledIn(ctx, rows)
	if err != nil {
		return nil, err
	}
	if !isUniform {
		return nil, fault.New(fault.Unmet, "its partitions have different columns").WithFix("promote them one by one")
	}
	for _, name := range columnNames(o.columns) {
		_, isLeftOut := tabular.Find(unfilled, name)
		if _, isKnown := tabular.Find(theirs, name); !isKnown {
			if isLeftOut, err = o.hasValuesOnlyOutside(ctx, rows, name); err != nil {
				return nil, err
			}
		}
		if !isLeftOut {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return columnNames(o.columns), nil
	}
	return names, nil
}

func (o *openTable) hasValuesOnlyOutside(ctx context.Context, rows, column string) (bool, error) {
	var inside int64
	err := o.conn.QueryRowContext(ctx, "SELECT count("+o.quote(column)+") FROM "+rows).Scan(&inside)
	if inside > 0 || err != nil {
		return false, err
	}
	return o.hasValues(ctx, column)
}

// places reports whether a column is one of those that say which partition a row is in.
func (o *openTable) places(position int) bool {
	return position == o.Time || slices.Contains(o.Keys, position)
}

func (o *openTable) hasValues(ctx context.Context, column string) (bool, error) {
	some, err := countRows(ctx, o.conn, fmt.Sprintf("(SELECT 1 AS one FROM %s WHERE %s IS NOT NULL LIMIT 1) AS present", o.quoted, o.quote(column)))
	return some > 0, err
}
