package table

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// tableStore is a `table:`.
type tableStore struct {
	rowstore.Base
	// home is production's database, which is db but where an environment has a file of its own.
	db, home database
	*dialect
	name []string // the schema, if any, then the table
	// resolved is what a PostgreSQL server knows the table by.
	resolved store.Cache[struct{}, string]
	// isAttached is set where name is that of a table in the second of two files.
	isAttached bool
	// These are for an environment's table.
	prepared     store.Cache[struct{}, struct{}]
	inProduction store.Cache[struct{}, model]
}

func newTableStore(b store.Base) (store.Store, error) {
	db, home, err := findDatabases(b.Set, b.Dataset.Store)
	if err != nil {
		return nil, b.Failure("reach the table "+b.Dataset.Store.Location, err)
	}
	name := db.dialect().splitName(b.Dataset.Store.Location)
	return &tableStore{Base: rowstore.Base{Base: b}, db: db, home: home, dialect: db.dialect(), name: name}, nil
}

// named returns another table of the same dataset and database.
func (t *tableStore) named(name []string) *tableStore {
	return &tableStore{Base: t.Base, db: t.db, home: t.home, dialect: t.dialect, name: name}
}

// Locate implements store.Store.
func (t *tableStore) Locate([]string, int64) string { return t.located(t.Dataset.Store.Location) }

// located puts an environment's file before a table's name, which alone would lead to production's.
func (t *tableStore) located(name string) string {
	if t.db == t.home {
		return name
	}
	return t.Dataset.Store.Moved.File + ":" + name
}

// openTable is a table whose columns are known, on a connection.
type openTable struct {
	*tableStore
	conn    *sql.Conn
	quoted  string
	columns []column
	// selected, unless "", stands for * where its rows are read.
	selected string
	// notesUnfilled is set where it has the hidden column of amend.go, which columns leaves out.
	notesUnfilled bool
	rowstore.PartitionColumns
}

func (t *tableStore) open(ctx context.Context, conn *sql.Conn) (*openTable, error) {
	o := &openTable{tableStore: t, conn: conn, quoted: t.quoteName(t.name)}
	err := store.WithTimeout(ctx, 1, func(ctx context.Context) (err error) {
		o.columns, err = t.db.describe(ctx, conn, t.name)
		return err
	})
	if err == nil {
		o.hideUnfilled()
		o.PartitionColumns, err = t.FindColumns("it", columnNames(o.columns))
	}
	return o, err
}

// read calls f with the table open, unless it is an output that is yet to be created. It has a number of timeouts.
func (t *tableStore) read(ctx context.Context, timeouts time.Duration, f func(context.Context, *openTable) error) error {
	ctx = Labelled(ctx, t.Dataset, store.Slice{})
	return t.readFailure(t.db.use(ctx, t.Dataset.Zone, false, func(conn *sql.Conn) error {
		return store.WithTimeout(ctx, timeouts, func(ctx context.Context) error {
			return transact(ctx, conn, t.db.begin(""), func() error {
				o, err := t.open(ctx, conn)
				if err != nil {
					return err
				}
				return f(ctx, o)
			})
		})
	}))
}

func (t *tableStore) readFailure(err error) error {
	if t.isMissing(err) && t.Dataset.HasJob {
		return nil
	}
	return t.Failure("read the table "+t.Dataset.Store.Location, err)
}

// Scan implements store.Store.
func (t *tableStore) Scan(ctx context.Context, q store.Query) (groups []store.Group, err error) {
	if len(q.Periods) == 0 {
		return nil, nil
	}
	err = t.read(ctx, 1, func(ctx context.Context, o *openTable) (err error) {
		if w, isWarehouse := t.db.(*warehouse); isWarehouse && q.Known != nil {
			groups, err = o.scanChanges(ctx, w, q)
		} else {
			groups, _, err = o.scan(ctx, q)
		}
		return err
	})
	return groups, err
}

// tally is what a scan knows of a partition, or of a part of one.
type tally struct {
	keys    []string
	count   int64
	updated string
	rank    int64 // of updated, in the database's own order
}

// scan finds what exists, and counts its rows, with one grouped query.
func (o *openTable) scan(ctx context.Context, q store.Query) (groups []store.Group, rows int64, err error) {
	updated := "'', 0"
	name := o.Dataset.Store.Own[updatedColumn]
	i, hasIt := tabular.Find(columnNames(o.columns), name)
	if name != "" && !hasIt && !o.isMoved() { // production's may be filled by a default
		return nil, 0, fault.Storagef("it has no column %s", name).WithFix("its columns are %s", strings.Join(columnNames(o.columns), ", "))
	}
	if name != "" && hasIt {
		latest := "max(" + o.quote(o.columns[i].name) + ")"
		updated = fmt.Sprintf("coalesce(%s, ''), rank() OVER (ORDER BY %s NULLS FIRST)", o.exactText(latest), latest)
	}
	grouping, conditions := []string{o.timeGroup(q.Periods.Bounds())}, []string{"1 = 1"}
	if o.typedTime() && o.isWarehouse() { // where what lies between is paid for
		conditions[0] = o.inTypedTime(q.Periods, nil)
	} else if o.typedTime() {
		conditions[0] = o.between(q.Periods.Bounds())
	}
	for i, position := range o.Keys {
		value := o.columnText(position)
		grouping = append(grouping, value)
		if i < len(q.Keys) && len(q.Keys[i]) == 1 {
			// Rows with no value are counted too, for the warning.
			wanted := o.db.literal(q.Keys[i][0])
			conditions = append(conditions, fmt.Sprintf("(%s IN (%s, '') OR %[1]s IS NULL)", value, wanted))
		}
	}
	query := fmt.Sprintf("SELECT count(*), %s, %s FROM %s WHERE %s GROUP BY %s",
		updated, strings.Join(grouping, ", "), o.quoted, strings.Join(conditions, " AND "), o.groupBy())

	var row tally
	fields := make([]sql.NullString, len(grouping))
	targets := []any{&row.count, &row.updated, &row.rank}
	for i := range fields {
		targets = append(targets, &fields[i])
	}
	var parts []tally
	var spellings []tabular.Row
	err = duck.EachRow(ctx, o.conn, query, targets, func() error {
		row.keys = make([]string, len(o.Keys))
		for i := range row.keys {
			row.keys[i] = fields[i+1].String
		}
		parts, spellings = append(parts, row), append(spellings, tabular.Row{Fields: []string{fields[0].String}})
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	times, err := o.readTimes(spellings)
	if err != nil {
		return nil, 0, err
	}

	totals := map[store.PartitionKey]tally{}
	var unreadable rowstore.StrayRows
	keyless := make([]rowstore.StrayRows, len(o.Keys))
	for i, part := range parts {
		if o.Time >= 0 && !rowstore.Plausible(times[i]) {
			unreadable.Add(part.count, func() string {
				return fmt.Sprintf("one whose %s is %q", o.columns[o.Time].name, spellings[i].Fields[0])
			})
			continue
		}
		ordinal, _ := o.Place(times[i])
		if !q.Periods.Contains(ordinal) {
			continue
		}
		if blank := o.blankKey(part.keys); blank >= 0 {
			keyless[blank].Add(part.count, func() string { return o.describeRow(ordinal) })
			continue
		}
		if !q.AdmitsAll(part.keys) {
			continue
		}
		rows += part.count
		key := store.KeyOf(part.keys, ordinal)
		total, seen := totals[key]
		if seen && total.rank > part.rank {
			part.updated, part.rank = total.updated, total.rank
		}
		part.count += total.count
		totals[key] = part
	}
	for i, name := range o.KeyNames() {
		for _, warning := range keyless[i].Warning("want of a value for the key " + name) {
			o.Warn("no value for "+name, "%s", warning)
		}
	}
	for _, warning := range unreadable.Warning("want of a readable time") {
		o.Warn("unreadable times", "%s", warning)
	}
	var found store.Collector
	for key, total := range totals {
		signature := store.HashTexts(strconv.FormatInt(total.count, 10), total.updated)
		found.AddEntry(total.keys, store.Entry{Ordinal: key.Ordinal, Signature: signature, Rows: total.count})
	}
	return found.Sorted(), rows, nil
}

// groupBy names the time and the keys of scan's query, by their positions in it.
func (o *openTable) groupBy() string {
	const timePosition = 4
	terms := []string{strconv.Itoa(timePosition)}
	if _, isDuck := o.db.(*duckFile); isDuck && o.Time >= 0 && o.columns[o.Time].kind == tabular.Date {
		terms[0] = o.quote(o.columns[o.Time].name) // which spares working out each row's seconds
	}
	for i := range o.Keys {
		terms = append(terms, strconv.Itoa(timePosition+1+i))
	}
	return strings.Join(terms, ", ")
}

// isText reports whether a value can be spelt in a query.
func isText(value string) bool { return utf8.ValidString(value) && !strings.Contains(value, "\x00") }

// blankKey returns the first key that is null or empty where the project does not declare that value, or -1.
func (o *openTable) blankKey(keys []string) int {
	for i, value := range keys {
		if value == "" && !slices.Contains(o.Dataset.Keys[i].Values, "") {
			return i
		}
	}
	return -1
}

func (o *openTable) describeRow(ordinal int64) string {
	if o.Time < 0 {
		return "one in " + o.Dataset.Store.Location
	}
	return "one of " + o.Dataset.Calendar.ID(ordinal)
}

// columnText spells a column's values as text. A warehouse is not trusted to prune through a cast that does nothing.
func (o *openTable) columnText(position int) string {
	c := o.columns[position]
	if o.isWarehouse() && c.duckType == "VARCHAR" {
		return o.quote(c.name)
	}
	return o.asText(o.quote(c.name))
}

// typedTime reports whether the database itself can compare the time column with times.
func (o *openTable) typedTime() bool { return o.Time >= 0 && o.columns[o.Time].kind != tabular.Text }

// timeGroup is an expression that no two partitions' rows share, and that
// readTimes understands. It counts in seconds from the epoch where it can, so
// that the database's own table of time zones does not matter.
func (o *openTable) timeGroup(periods span.Range) string {
	if o.Time < 0 {
		return "''"
	}
	c := o.columns[o.Time]
	if !o.typedTime() {
		return o.columnText(o.Time)
	}
	// The longest step that no partition begins in the middle of.
	const periodsExamined, finestOffset = 100_000, 15 * calendar.MinuteSeconds
	cal, step := o.Dataset.Calendar, int64(calendar.DaySeconds)
	for n := periods.Lo; n <= min(periods.Hi, periods.Lo+periodsExamined) && c.kind != tabular.Date; n++ {
		step = gcd(step, int64(cal.Label(n)))
		if c.kind == tabular.Instant {
			step = gcd(step, cal.Start(n))
		} else {
			step = gcd(step, int64(cal.Zone().Wall(cal.Start(n))))
		}
	}
	if periods.Len() > periodsExamined && c.kind != tabular.Date {
		step = gcd(step, finestOffset)
	}
	return fmt.Sprintf("CAST(floor(%s / %d) AS BIGINT) * %[2]d", o.epoch(o.quote(c.name), c.kind), step)
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

func (o *openTable) readTimes(spellings []tabular.Row) ([]tabular.Time, error) {
	if !o.typedTime() {
		return o.ReadSpellings(o.Dataset.Store.Location, o.Dataset.Store.TimeColumn, spellings)
	}
	times := make([]tabular.Time, len(spellings))
	for i, spelling := range spellings {
		if seconds, err := strconv.ParseInt(spelling.Fields[0], 10, 64); err == nil {
			times[i] = timeOfKind(o.columns[o.Time].kind, seconds)
		}
	}
	return times, nil
}

// timeOfKind reads seconds from the epoch, on the wall clock unless the kind is Instant.
func timeOfKind(kind tabular.Kind, seconds int64) tabular.Time {
	return tabular.Time{At: time.Unix(seconds, 0).UTC(), Instant: kind == tabular.Instant, DateOnly: kind == tabular.Date, Valid: true}
}

// between is a condition for the rows of some periods, in a typed time column.
func (o *openTable) between(periods span.Range) string {
	first := func(ordinal int64) string {
		return o.firstValue(o.Dataset.Calendar.Start(ordinal), func(at tabular.Time) bool {
			n, _ := o.Place(at)
			return n >= ordinal
		})
	}
	return fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", o.quote(o.columns[o.Time].name), first(periods.Lo), first(periods.Hi))
}

// firstValue spells the least value of the time column that has reached a
// boundary near an instant. Searching with the rule that places rows keeps the two in step.
func (o *openTable) firstValue(near int64, reached func(tabular.Time) bool) string {
	kind, unit := o.columns[o.Time].kind, int64(1)
	if kind == tabular.Date {
		unit = calendar.DaySeconds
	}
	const margin = 3 * calendar.DaySeconds
	n := span.Search(span.Range{Lo: (near - margin) / unit, Hi: (near + margin) / unit}, func(n int64) bool { return reached(timeOfKind(kind, n*unit)) })
	return o.timeLiteral(kind, time.Unix(n*unit, 0).UTC())
}

// Traits implements store.Store. A count of rows alone misses an update.
func (t *tableStore) Traits() store.Traits {
	return store.Traits{ExactSignatures: t.Dataset.Store.Own[updatedColumn] != "", AtomicReplace: true}
}

// Remembers implements store.Rememberer.
func (t *tableStore) Remembers() bool { return t.isWarehouse() }
