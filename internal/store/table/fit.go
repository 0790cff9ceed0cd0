package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// fitting matches a staged result with the columns of its table, in the transaction that publishes it.
type fitting struct {
	*openTable
	target store.Target
	staged []string // the staging table's name
	result []typedColumn
	own    []typedColumn
	// converted has the result's columns whose values go into another family of type.
	converted []typedColumn
}

func (t *tableStore) mayAlter() bool { return t.Dataset.Store.Own[onSchemaChange] == "add" }

// mayChange is also true in an environment, which is there to try changes. A promotion then obeys on_schema_change.
func (f *fitting) mayChange() bool { return f.mayAlter() || f.isMoved() }

// fit returns, by the name of each column to fill, an expression over the staged rows. It fails if a value would be lost.
// isNew says that the table was just made from this result.
func (f *fitting) fit(ctx context.Context, isNew bool) (filled map[string]string, err error) {
	if err := f.readTypes(ctx); err != nil {
		return nil, err
	}
	filled = map[string]string{}
	for i, position := range f.Keys {
		name := f.columns[position].name
		literal := f.text(f.target.Keys[i]) // vet found the result's own values equal to it
		if err := f.fitKey(ctx, name, literal); err != nil {
			return nil, err
		}
		filled[name] = f.typed(literal, name)
	}
	for _, c := range f.result {
		own, found := findColumn(f.own, c.name)
		if filled[own.name] != "" {
			continue
		}
		v := values{f.quote(c.name), f.quoteName(f.staged), c.columnType}
		if !found {
			own = typedColumn{name: c.name}
			err = f.add(ctx, c.name, v)
		}
		if err == nil {
			filled[own.name], err = f.fitValues(ctx, v, own.name, isNew || !found)
		}
		if err != nil {
			return nil, err
		}
	}
	return filled, nil
}

func (f *fitting) readTypes(ctx context.Context) (err error) {
	if f.result == nil {
		f.result, err = f.db.columnTypes(ctx, f.conn, f.staged)
	}
	if err == nil {
		f.own, err = f.db.columnTypes(ctx, f.conn, f.name)
	}
	return err
}

func typedNames(columns []typedColumn) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func findColumn(columns []typedColumn, name string) (typedColumn, bool) {
	at, found := tabular.Find(typedNames(columns), name)
	if !found {
		return typedColumn{}, false
	}
	return columns[at], true
}

func (f *fitting) column(name string) typedColumn {
	c, _ := findColumn(f.own, name)
	return c
}

// typed gives a bare literal the type of a column, which only a warehouse needs to be told.
func (f *fitting) typed(literal, name string) string {
	if !f.isWarehouse() {
		return literal
	}
	return f.db.convert(literal, textType, f.column(name).columnType)
}

func (f *fitting) fitKey(ctx context.Context, name, literal string) error {
	key := values{f.asText(literal), "(SELECT 1 FROM " + f.quoteName(f.staged) + " LIMIT 1) AS one", textType}
	return f.makeRoom(ctx, key, f.column(name))
}

// fitValues returns the expression that fills a column.
func (f *fitting) fitValues(ctx context.Context, v values, name string, isNew bool) (string, error) {
	c := f.column(name)
	fitsAsItIs := v.spelling == c.spelling && !c.strict
	if fitsAsItIs && !isNew {
		return v.expression, nil
	}
	if w, isWarehouse := f.db.(*warehouse); isWarehouse && w.roomy(v.columnType).spelling == c.spelling {
		return v.expression, nil
	}
	some, err := v.first(ctx, f.conn, f.dialect)
	switch {
	case err != nil:
		return "", err
	case isNew && (some == nil || c.rounds):
		return v.expression, f.noteChoice(ctx, c)
	case some == nil && f.isWarehouse():
		return "CAST(NULL AS " + f.db.(*warehouse).roomy(c.columnType).spelling + ")", nil
	case some == nil:
		return "NULL", nil
	case fitsAsItIs:
		return v.expression, nil
	}
	if err := f.makeRoom(ctx, v, c); err != nil {
		return "", err
	}
	now := f.column(name)
	if now.family != v.family && !f.isPartitionColumn(name) {
		f.converted = append(f.converted, typedColumn{name: name, columnType: v.columnType})
		if f.isMoved() && f.isWarehouse() && (!now.isNumber() || !v.isNumber()) {
			return "", fault.New(fault.Unmet, "the result's column %s is %s, but the table %s has it as %s, which a warehouse cannot alter",
				name, v.spelling, f.Dataset.Store.Location, now.spelling).WithFix("remove the environment, and build it again")
		}
	}
	if f.mayAlter() && now.family == texts && v.isOrdered() && !f.isPartitionColumn(name) {
		f.Warn("kept as text "+name, "the result's column %s is %s, but the table %s keeps it as text, where 9 sorts after 10; "+
			"alter the column back if a bad value once widened it, or else cast it to text in the query",
			name, v.spelling, f.Dataset.Store.Location)
	}
	return f.db.convert(v.expression, v.columnType, now.columnType), nil
}

// makeRoom sees to it that a column can hold some values.
func (f *fitting) makeRoom(ctx context.Context, v values, c typedColumn) error {
	if c.family == texts && v.family == texts && !c.cuts() {
		return nil
	}
	held := values{f.quote(c.name), f.quoted, c.columnType}
	if c.isChosen() && !f.isPartitionColumn(c.name) && !f.isWarehouse() {
		some, err := held.first(ctx, f.conn, f.dialect)
		if err != nil {
			return err
		}
		// Its type was only a guess, made without a value to go by.
		if some == nil {
			return f.retype(ctx, c, v.columnType, "NULL")
		}
	}
	lost, err := f.db.misfit(ctx, f.conn, v, c.columnType)
	if err != nil || lost == nil {
		return f.refusal("the result's column "+c.name, err)
	}
	fix := "convert it in the query, alter the column, or set on_schema_change: add to let Partita widen it"
	if f.mayChange() {
		wider, found, err := f.holdingBoth(ctx, v, held, c.name)
		if err != nil {
			return f.refusal("the result's column "+c.name, err)
		}
		if found && f.mayAlter() && wider.family == texts && c.isOrdered() {
			f.Warn("widened "+c.name, "the value %s turns the column %s of the table %s from %s into text, for every partition and for good, "+
				"so that 9 sorts after 10; if the value is a mistake, correct it and alter the column back",
				describeValue(*lost), c.name, f.Dataset.Store.Location, c.spelling)
		}
		if found {
			return f.retype(ctx, c, wider, f.db.convert(held.expression, c.columnType, wider))
		}
		fix = "on_schema_change: add found no type for both it and the table's rows; " +
			"convert it in the query, or alter the column"
	}
	if f.isMoved() {
		fix = "no type holds both it and the rows that the environment has; remove the environment, and build it again"
	}
	return fault.New(fault.Unmet, "the column %s of the table %s is %s, which cannot hold the result's value %s",
		c.name, f.Dataset.Store.Location, c.spelling, describeValue(*lost)).WithFix("%s; the table is unchanged", fix)
}

func (f *fitting) isPartitionColumn(name string) bool {
	at := slices.Index(columnNames(f.columns), name)
	return at >= 0 && f.places(at)
}

// holdingBoth finds a type for a result's values and for those that a column already holds.
func (f *fitting) holdingBoth(ctx context.Context, v, held values, name string) (columnType, bool, error) {
	types := f.db.wider(v.columnType, held.columnType)
	if scale, _ := held.scale(); held.rounds && !f.isWarehouse() {
		roomier := typeNamed(fmt.Sprintf("DECIMAL(38,%d)", scale))
		roomier.rounds = true
		types = slices.Insert(types, 0, roomier)
	}
	isTime := f.Time >= 0 && f.columns[f.Time].name == name
	for _, t := range types {
		// Rows must stay in their partitions: a date names its day, but its midnight may be in the day before.
		if isTime && (t.family != times || f.Dataset.Frame.DayStart != 0) {
			continue
		}
		lost, err := f.db.misfit(ctx, f.conn, v, t)
		if err == nil && lost == nil {
			lost, err = f.db.misfit(ctx, f.conn, held, t)
		}
		if err != nil || lost == nil {
			return t, err == nil, err
		}
	}
	return columnType{}, false, nil
}

func (f *fitting) add(ctx context.Context, name string, v values) error {
	if !f.mayChange() {
		return fault.New(fault.Unmet, "the result has the column %s, which the table %s lacks", name, f.Dataset.Store.Location).
			WithFix("add it with ALTER TABLE or by on_schema_change: add, or leave it out of the query; the table has %s",
				strings.Join(columnNames(f.columns), ", "))
	}
	if err := f.addColumn(ctx, name, v); err != nil {
		return f.refusal("the new column "+name, err)
	}
	return f.readTypes(ctx)
}

func (f *fitting) addColumn(ctx context.Context, name string, v values) error {
	if w, isWarehouse := f.db.(*warehouse); isWarehouse {
		return w.alter(ctx, f.conn, f.quoted, "ADD COLUMN "+f.quote(name)+" "+w.definition(v.columnType))
	}
	some, err := v.first(ctx, f.conn, f.dialect)
	if err != nil {
		return err
	}
	spelling := v.spelling
	if f.isSQLite() && (some == nil || spelling == "BLOB" || spelling == "NUMERIC") {
		spelling = anyValue(f.own[0].strict).spelling
	}
	return execute(ctx, f.conn, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", f.quoted, f.quote(name), spelling))
}

func (f *fitting) retype(ctx context.Context, c typedColumn, to columnType, value string) error {
	staysDeclared := c.rounds && to.rounds
	err := f.db.retype(ctx, f.conn, f.quoted, c.name, to, value)
	if err != nil {
		return f.refusal(fmt.Sprintf("to make its column %s %s", c.name, to.spelling), err)
	}
	if err := f.readTypes(ctx); err != nil {
		return err
	}
	now := f.column(c.name)
	now.comment = strings.ReplaceAll(c.comment, fmt.Sprintf(chosenNote, c.spelling), "")
	if staysDeclared || !now.rounds && !c.isChosen() {
		return nil
	}
	return f.noteChoice(ctx, now)
}

func (f *fitting) noteChoice(ctx context.Context, c typedColumn) error {
	text := strings.TrimSpace(strings.TrimSpace(c.comment) + " " + fmt.Sprintf(chosenNote, c.spelling))
	statement := f.db.comment(f.quoted, c.name, text)
	if statement == "" {
		return nil
	}
	return execute(ctx, f.conn, statement)
}

// refusal blames the task for an error, unless the database is down. It passes nil through.
func (t *tableStore) refusal(what string, err error) error {
	if err == nil || isOutage(err) {
		return err
	}
	return fault.New(fault.Unmet, "the table %s refuses %s: %w", t.Dataset.Store.Location, what, err)
}
