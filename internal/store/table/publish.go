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

// Publish implements store.Writer. One transaction, or one statement, replaces all of the target's partitions.
func (t *tableStore) Publish(ctx context.Context, target store.Target, stillHeld func() error) (written []store.Written, err error) {
	var lost error
	checkClaim := func() error {
		lost = stillHeld()
		return lost
	}
	ctx = Labelled(ctx, t.Dataset, target.Slice)
	p := &publishing{tableStore: t, target: target}
	if p.production, err = t.productionModel(ctx); err != nil {
		return nil, err
	}
	err = t.write(ctx, "write to", func(ctx context.Context, conn *sql.Conn) (err error) {
		if w, isWarehouse := t.db.(*warehouse); isWarehouse {
			written, err = p.replaceInWarehouse(ctx, w, conn, checkClaim)
			return err
		}
		return transact(ctx, conn, t.db.begin(t.quoteName(t.name)), func() (err error) {
			if written, err = p.replace(ctx, conn); err != nil {
				return err
			}
			if err := execute(ctx, conn, "DROP TABLE "+t.staging(target.Attempt)); err != nil {
				return err
			}
			return checkClaim()
		})
	})
	if lost != nil {
		return nil, lost
	}
	if err == nil && t.isMoved() && (p.leavesColumns || len(p.converted) > 0) {
		if err := t.write(ctx, "alter", p.followResult); err != nil { // the rows are published all the same
			t.Warn("earlier columns", "the environment keeps the columns of an earlier result: %v", err)
		}
	}
	return written, err
}

// publishing is one call of Publish.
type publishing struct {
	*tableStore
	target store.Target
	// production is empty but for an environment's table.
	production model
	// makeReady notes the columns that it fills, those of them that it converts, and whether the table has others.
	filled        []string
	converted     []typedColumn
	leavesColumns bool
}

// replacement is a staged result that its table has been made ready for.
type replacement struct {
	*openTable
	target store.Target
	staged string
	count  int64
	// names are the columns to fill, and values has an expression over the staged rows for each.
	names, values []string
}

// makeReady creates or alters the table, as far as the result needs and the project allows.
func (p *publishing) makeReady(ctx context.Context, conn *sql.Conn) (r replacement, err error) {
	t, target := p.tableStore, p.target
	r.target, r.staged = target, t.staging(target.Attempt)
	if r.count, err = t.db.countStaged(ctx, conn, r.staged); err != nil {
		return r, err
	}
	isNew, err := t.create(ctx, conn, t.stagingName(target.Attempt), p.production.columns)
	if err != nil {
		return r, err
	}
	o, err := t.open(ctx, conn)
	if err != nil {
		return r, err
	}
	f := &fitting{openTable: o, target: target, staged: t.stagingName(target.Attempt)}
	filled, err := f.fit(ctx, isNew)
	if err != nil {
		return r, err
	}
	if r.openTable, err = t.open(ctx, conn); err != nil { // its columns may have changed
		return r, err
	}
	if r.Time >= 0 && filled[r.columns[r.Time].name] == "" {
		name, start := r.columns[r.Time].name, r.timeOf(target.Periods.Lo)
		if !r.typedTime() {
			start = f.typed(start, name)
		}
		filled[name] = start
	}
	r.names = slices.Sorted(maps.Keys(filled))
	p.filled, p.converted, p.leavesColumns = r.names, f.converted, len(r.names) < len(r.columns)
	for _, name := range r.names {
		r.values = append(r.values, filled[name])
	}
	err = r.noteUnfilled(ctx, p.production.unfilledBy(r.names))
	return r, err
}

func (r replacement) insert() string {
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s",
		r.quoted, duck.List(r.names, r.quote), strings.Join(r.values, ", "), r.staged)
}

// requireAll fails unless all rows show in the task's partitions. The table's types may move some, as a date column does with hours.
func (r replacement) requireAll(found int64) error {
	if found == r.count {
		return nil
	}
	return fault.New(fault.Unmet, "of the result's %d rows, the table %s would show %d in the task's partitions",
		r.count, r.Dataset.Store.Location, found).
		WithFix("give its partition columns (%s) types, or a time_format, that keep the dataset's times and key values; "+
			"the table is unchanged", strings.Join(r.PartitionNames(), ", "))
}

func (p *publishing) replace(ctx context.Context, conn *sql.Conn) ([]store.Written, error) {
	t, target := p.tableStore, p.target
	r, err := p.makeReady(ctx, conn)
	if err != nil {
		return nil, err
	}
	if err := r.delete(ctx, target.Slice); err != nil {
		return nil, err
	}
	if r.count > 0 {
		if err := execute(ctx, conn, r.insert()); err != nil {
			return nil, t.refusal("the result", err)
		}
	}
	groups, found, err := r.scan(ctx, target.Query())
	if err != nil {
		return nil, err
	}
	return target.Written(groups), r.requireAll(found)
}

// create makes the table, unless it is there, with the staged columns and the partition columns that they lack.
func (t *tableStore) create(ctx context.Context, conn *sql.Conn, stagedName []string, modelled []typedColumn) (isNew bool, err error) {
	exists, err := t.db.exists(ctx, conn, t.name)
	if exists || err != nil {
		return false, err
	}
	if w, isWarehouse := t.db.(*warehouse); isWarehouse {
		return true, t.createInWarehouse(ctx, w, conn, stagedName, modelled)
	}
	staged := t.quoteName(stagedName)
	have, err := t.db.describe(ctx, conn, stagedName)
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
		columns += fmt.Sprintf(", CAST(NULL AS %s) AS %s", t.partitionType(i, modelled), t.quote(name))
	}
	like := fmt.Sprintf("SELECT %s FROM %s", columns, staged)
	if !t.isMoved() || t.dialect != postgresSQL {
		return true, t.db.createEmpty(ctx, conn, t.quoteName(t.name), like)
	}
	create, err := t.lastingTable(ctx, conn)
	if err != nil {
		return false, err
	}
	return true, execute(ctx, conn, fmt.Sprintf("%s %s AS %s WITH NO DATA", create, t.quoteName(t.name), like))
}

// partitionType is the type of one of PartitionNames, where a new table's first result lacks it.
func (t *tableStore) partitionType(i int, modelled []typedColumn) string {
	if c, found := findColumn(modelled, t.PartitionNames()[i]); found {
		return c.spelling
	}
	if i == len(t.Dataset.Keys) && t.Dataset.Store.TimeFormat == "" {
		return t.db.timeType(t.naturalTime())
	}
	return t.textType
}

// newColumns selects the staged columns for a new table. In SQLite one with no value gets no type, and so holds any.
func (t *tableStore) newColumns(ctx context.Context, conn *sql.Conn, staged string, have []column) (string, error) {
	selected := make([]string, len(have))
	for i, c := range have {
		selected[i] = t.quote(c.name)
		if _, places := tabular.Find(t.PartitionNames(), c.name); places || !t.isSQLite() {
			continue
		}
		some, err := values{expression: selected[i], from: staged}.first(ctx, conn, t.dialect)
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
		return o.text(strftime.Format(format, start))
	}
	if kind == tabular.Text {
		kind = o.naturalTime()
	}
	if kind == tabular.Date {
		start = cal.Date(ordinal)
	}
	if !o.typedTime() {
		return o.text(spellTime(kind, start))
	}
	return o.timeLiteral(kind, start)
}
