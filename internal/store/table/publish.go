package table

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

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
		// Looking first spares the transaction an error, which would end it.
		_, err := t.open(ctx, conn)
		create := isNoTable(err)
		if err != nil && !create {
			return err
		}
		staged := t.staging(target.Attempt)
		columns, err := t.db.describe(ctx, conn, "SELECT * FROM "+staged)
		if err != nil {
			return err
		}
		return transact(ctx, conn, t.db.begin(quoteName(t.name)), func() (err error) {
			if create {
				if err := execute(ctx, conn, t.creation(staged, columnNames(columns))); err != nil {
					return err
				}
			}
			o, err := t.open(ctx, conn)
			if err != nil {
				return err
			}
			if written, err = o.replace(ctx, target, staged, columns); err != nil {
				return err
			}
			if err := execute(ctx, conn, "DROP TABLE "+staged); err != nil {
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

// creation makes the table with the staged columns, and the partition columns that they lack.
func (t *tableStore) creation(staged string, have []string) string {
	columns := "*"
	for i, name := range t.PartitionNames() {
		if _, ok := tabular.Find(have, name); ok {
			continue
		}
		kind := "TEXT"
		if i == len(t.Dataset.Keys) {
			kind = t.db.timeType(t.naturalTime())
		}
		columns += fmt.Sprintf(", CAST(NULL AS %s) AS %s", kind, duck.Name(name))
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS SELECT %s FROM %s WHERE 1 = 0", quoteName(t.name), columns, staged)
}

// naturalTime is the kind of time column that suits the dataset's grain.
func (t *tableStore) naturalTime() tabular.Kind {
	if t.Dataset.Calendar.Grain().Unit >= calendar.Day {
		return tabular.Date
	}
	return tabular.Instant
}

func (o *openTable) replace(
	ctx context.Context, target store.Target, staged string, columns []column,
) ([]store.Written, error) {
	spellings, err := o.spellings(ctx)
	if err != nil {
		return nil, err
	}
	insert, err := o.insertion(target, staged, columns)
	if err != nil {
		return nil, err
	}
	if err := execute(ctx, o.conn, fmt.Sprintf("DELETE FROM %s WHERE %s", o.quoted, o.condition([]store.Slice{target.Slice}, nil, spellings))); err != nil {
		return nil, err
	}
	var inserted int64
	if err := o.conn.QueryRowContext(ctx, "SELECT count(*) FROM "+staged).Scan(&inserted); err != nil {
		return nil, err
	}
	if err := execute(ctx, o.conn, insert); err != nil {
		if isOutage(err) {
			return nil, err
		}
		return nil, fault.New(fault.Unmet, "the table %s refuses the result: %w", o.Dataset.Store.Location, err)
	}
	// The table's types may have moved rows, as a date column does with hours.
	groups, found, err := o.scan(ctx, target.Query())
	if err != nil {
		return nil, err
	}
	if found != inserted {
		return nil, fault.New(fault.Unmet, "of the result's %d rows, the table %s would show %d in the task's partitions", inserted, o.Dataset.Store.Location, found).
			WithFix("give its partition columns types that can hold the dataset's times and key values; the table is unchanged")
	}
	return target.Written(groups), nil
}

// insertion copies the staged rows by name, and fills in the partition columns that they lack.
func (o *openTable) insertion(target store.Target, staged string, columns []column) (string, error) {
	values := make([]string, len(o.columns))
	for i, position := range o.Keys {
		values[position] = duck.Text(target.Keys[i])
	}
	if o.Time >= 0 {
		values[o.Time] = o.timeOf(target.Periods.Lo)
	}
	for _, c := range columns {
		position, ok := tabular.Find(columnNames(o.columns), c.name)
		if !ok {
			return "", fault.New(fault.Unmet, "the result has the column %s, which the table %s lacks", c.name, o.Dataset.Store.Location).
				WithFix("add it with ALTER TABLE, or leave it out of the query; the table has %s", strings.Join(columnNames(o.columns), ", "))
		}
		if !slices.Contains(o.Keys, position) { // a key's literal fits any type, and vet found the two equal
			values[position] = duck.Name(c.name)
		}
	}
	var names []string
	for i, value := range values {
		if value != "" {
			names = append(names, o.columns[i].name)
		}
	}
	values = slices.DeleteFunc(values, func(v string) bool { return v == "" })
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", o.quoted, duck.List(names, duck.Name), strings.Join(values, ", "), staged), nil
}

// timeOf spells a period's start for the time column.
func (o *openTable) timeOf(ordinal int64) string {
	cal, kind := o.Dataset.Calendar, o.columns[o.Time].kind
	if kind == tabular.Text {
		kind = o.naturalTime()
	}
	if kind == tabular.Date {
		return timeLiteral(kind, cal.Date(ordinal))
	}
	return timeLiteral(kind, cal.Zone().Time(cal.Start(ordinal)))
}
