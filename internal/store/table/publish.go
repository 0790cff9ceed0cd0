package table

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ncruces/go-strftime"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// Publish implements store.Writer. One transaction replaces all of the target's partitions.
func (t *tableStore) Publish(ctx context.Context, target store.Target, stillHeld func() error) (written []store.Written, err error) {
	var lost error
	err = t.write(ctx, "write to", func(ctx context.Context, conn *sql.Conn) error {
		return transact(ctx, conn, t.db.begin(quoteName(t.name)), func() (err error) {
			if written, err = t.replace(ctx, conn, target); err != nil {
				return err
			}
			if err := execute(ctx, conn, "DROP TABLE "+t.staging(target.Attempt)); err != nil {
				return err
			}
			lost = stillHeld()
			return lost
		})
	})
	if lost != nil {
		return nil, lost
	}
	return written, err
}

func (t *tableStore) replace(ctx context.Context, conn *sql.Conn, target store.Target) ([]store.Written, error) {
	staged := t.staging(target.Attempt)
	count, err := t.db.countStaged(ctx, conn, staged)
	if err != nil {
		return nil, err
	}
	isNew, err := t.create(ctx, conn, staged)
	if err != nil {
		return nil, err
	}
	o, err := t.open(ctx, conn)
	if err != nil {
		return nil, err
	}
	filled, err := (&fitting{openTable: o, target: target, staged: t.stagingName(target.Attempt)}).fit(ctx, isNew)
	if err != nil {
		return nil, err
	}
	if o, err = t.open(ctx, conn); err != nil { // its columns may have changed
		return nil, err
	}
	if err := o.delete(ctx, target.Slice); err != nil {
		return nil, err
	}
	if o.Time >= 0 && filled[o.columns[o.Time].name] == "" {
		filled[o.columns[o.Time].name] = o.timeOf(target.Periods.Lo)
	}
	names := slices.Sorted(maps.Keys(filled))
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", o.quoted, duck.List(names, duck.Name),
		duck.List(names, func(name string) string { return filled[name] }), staged)
	if count > 0 {
		if err := execute(ctx, conn, insert); err != nil {
			return nil, t.refusal("the result", err)
		}
	}
	// The table's types may have moved rows, as a date column does with hours.
	groups, found, err := o.scan(ctx, target.Query())
	if err != nil {
		return nil, err
	}
	if found != count {
		return nil, fault.New(fault.Unmet, "of the result's %d rows, the table %s would show %d in the task's partitions",
			count, t.Dataset.Store.Location, found).
			WithFix("give its partition columns (%s) types, or a time_format, that keep the dataset's times and key values; "+
				"the table is unchanged", strings.Join(t.PartitionNames(), ", "))
	}
	return target.Written(groups), nil
}

// create makes the table, unless it is there, with the staged columns and the partition columns that they lack.
func (t *tableStore) create(ctx context.Context, conn *sql.Conn, staged string) (isNew bool, err error) {
	exists, err := t.db.exists(ctx, conn, t.name)
	if exists || err != nil {
		return false, err
	}
	have, err := t.db.describe(ctx, conn, "SELECT * FROM "+staged)
	if err != nil {
		return false, err
	}
	columns, err := t.newColumns(ctx, conn, staged, have)
	if err != nil {
		return false, err
	}
	for i, name := range t.PartitionNames() {
		if _, ok := tabular.Find(columnNames(have), name); ok {
			continue
		}
		kind := "TEXT"
		if i == len(t.Dataset.Keys) && t.Dataset.Store.TimeFormat == "" {
			kind = t.db.timeType(t.naturalTime())
		}
		columns += fmt.Sprintf(", CAST(NULL AS %s) AS %s", kind, duck.Name(name))
	}
	return true, t.db.createEmpty(ctx, conn, quoteName(t.name), fmt.Sprintf("SELECT %s FROM %s", columns, staged))
}

// newColumns selects the staged columns for a new table. In SQLite one with no value gets no type, and so holds any.
func (t *tableStore) newColumns(ctx context.Context, conn *sql.Conn, staged string, have []column) (string, error) {
	_, isSQLite := t.db.(*sqliteFile)
	selected := make([]string, len(have))
	for i, c := range have {
		selected[i] = duck.Name(c.name)
		if _, places := tabular.Find(t.PartitionNames(), c.name); places || !isSQLite {
			continue
		}
		some, err := values{expression: selected[i], from: staged}.first(ctx, conn)
		if err != nil {
			return "", err
		}
		if some == nil {
			selected[i] = "NULL AS " + selected[i]
		}
	}
	return strings.Join(selected, ", "), nil
}

// naturalTime is the kind of time column that suits the dataset's grain.
func (t *tableStore) naturalTime() tabular.Kind {
	if t.Dataset.Calendar.Grain().Unit >= calendar.Day {
		return tabular.Date
	}
	return tabular.Instant
}

// delete removes the rows of some partitions.
func (o *openTable) delete(ctx context.Context, s store.Slice) error {
	rows, err := o.rowsOf(ctx, s)
	if err != nil {
		return err
	}
	return o.db.deleteRows(ctx, o.conn, o.quoted, rows)
}

// timeOf spells a period's start for the time column.
func (o *openTable) timeOf(ordinal int64) string {
	cal, kind := o.Dataset.Calendar, o.columns[o.Time].kind
	start := cal.Zone().Time(cal.Start(ordinal))
	if format := o.Dataset.Store.TimeFormat; format != "" && kind == tabular.Text {
		return duck.Text(strftime.Format(format, start))
	}
	if kind == tabular.Text {
		kind = o.naturalTime()
	}
	if kind == tabular.Date {
		return timeLiteral(kind, cal.Date(ordinal))
	}
	return timeLiteral(kind, start)
}
