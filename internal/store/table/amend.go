package table

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// Production's table may amend the rows that it is given, by defaults, generated columns and triggers. An environment's
// has none of those. So a hidden column tells, as JSON, which columns a row leaves for production's table to fill.
const unfilledColumn = "partita_unfilled"

// habits is what a table does to the rows that it is given.
type habits struct {
	fills       []string
	hasTriggers bool
}

func habitsOf(ctx context.Context, conn *sql.Conn, db database, name []string) (h habits, err error) {
	if w, isWarehouse := db.(*warehouse); isWarehouse {
		columns, err := w.columns(ctx, conn, name)
		for _, c := range columns {
			if c.hasDefault {
				h.fills = append(h.fills, c.name)
			}
		}
		return h, err
	}
	columns, triggers := habitQueries(db, name)
	var column string
	err = duck.EachRow(ctx, conn, columns, []any{&column}, func() error {
		h.fills = append(h.fills, column)
		return nil
	})
	if err != nil {
		return h, err
	}
	count, err := countRows(ctx, conn, triggers)
	h.hasTriggers = count > 0
	return h, err
}

// habitQueries returns a query for the columns that a table fills, and its triggers on insertion as `TABLE WHERE …`.
func habitQueries(db database, name []string) (columns, triggers string) {
	schema, table := name[:len(name)-1], duck.Text(name[len(name)-1])
	if file, isDuck := db.(*duckFile); isDuck {
		return "SELECT column_name FROM " + file.columnsOf(name) + " AND (column_default IS NOT NULL OR is_generated)",
			"duckdb_triggers() WHERE event_manipulation = 'INSERT' AND lower(table_name) = lower(" + table + ") AND " + file.inSchema(schema)
	}
	if db.dialect() == postgresSQL {
		// The rows of a partitioned table meet the triggers of its parts too.
		own := duck.Text(quoteName(name)) + "::regclass"
		return "SELECT attname::text FROM pg_attribute WHERE attrelid = " + own + " AND NOT attisdropped AND (atthasdef OR attidentity <> '')",
			"pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 4 = 4 " +
				"AND (tgrelid = " + own + " OR tgrelid IN (SELECT relid FROM pg_partition_tree(" + own + ")))"
	}
	return "SELECT name FROM pragma_table_xinfo(" + table + ", 'main') WHERE dflt_value IS NOT NULL OR hidden > 1 OR pk = 1 AND upper(type) = 'INTEGER'",
		"main.sqlite_master WHERE type = 'trigger' AND lower(tbl_name) = lower(" + table + ") AND sql LIKE '%insert%'"
}

// unfilledBy returns the columns that the table would fill, were it given only some.
func (h habits) unfilledBy(given []string) []string {
	return slices.DeleteFunc(slices.Clone(h.fills), func(name string) bool {
		_, isGiven := tabular.Find(given, name)
		return isGiven
	})
}

// hideUnfilled takes the hidden column out of an environment's table.
func (o *openTable) hideUnfilled() {
	if at, found := tabular.Find(columnNames(o.columns), unfilledColumn); found && o.isMoved() {
		o.columns, o.notesUnfilled = slices.Delete(slices.Clone(o.columns), at, at+1), true
	}
}

// noteUnfilled has a replacement fill the hidden column too, if there is anything to note.
func (r *replacement) noteUnfilled(ctx context.Context, unfilled []string) error {
	if len(unfilled) == 0 {
		return nil
	}
	note, err := json.Marshal(unfilled)
	name := r.fold(unfilledColumn)
	r.names, r.values = append(slices.Clip(r.names), name), append(r.values, r.text(string(note)))
	if err != nil || r.notesUnfilled {
		return err
	}
	change := "ADD COLUMN " + r.quote(name) + " " + r.textType
	if w, isWarehouse := r.db.(*warehouse); isWarehouse {
		return w.alter(ctx, r.conn, r.quoted, change)
	}
	return execute(ctx, r.conn, "ALTER TABLE "+r.quoted+" "+change)
}

// unfilledIn returns the columns that any of some rows leave to production, and whether all of them leave the same.
// rows is as rowsOf spells it.
func (o *openTable) unfilledIn(ctx context.Context, rows string) (unfilled []string, isUniform bool, err error) {
	if !o.notesUnfilled {
		return nil, true, nil
	}
	var note string
	notes := 0
	query := fmt.Sprintf("SELECT DISTINCT coalesce(%s, '[]') FROM %s", o.quote(o.fold(unfilledColumn)), rows)
	err = duck.EachRow(ctx, o.conn, query, []any{&note}, func() error {
		var names []string
		err := json.Unmarshal([]byte(note), &names)
		unfilled = append(unfilled, names...)
		notes++
		return err
	})
	return unfilled, notes <= 1, err
}

// refuseUnfilled fails if a query names a column that some rows will have only in production.
func (o *openTable) refuseUnfilled(ctx context.Context, rows string, sel store.Selection) error {
	unfilled, _, err := o.unfilledIn(ctx, rows)
	named := slices.DeleteFunc(unfilled, func(name string) bool { return !sel.Words.Has(name) })
	if err != nil || len(named) == 0 {
		return err
	}
	slices.Sort(named)
	return fault.New(fault.Unmet, "the query names %s, which production's table %s fills by itself, so the environment's rows lack it",
		strings.Join(slices.Compact(named), ", "), o.Dataset.Store.Moved.From).
		WithFix("promote %s, and build its readers in production", o.Dataset.Name)
}

// Amendment implements store.Amender.
func (t *tableStore) Amendment(ctx context.Context, s store.Slice) (amendment store.Amendment, err error) {
	model, err := t.productionModel(ctx)
	if model.hasTriggers {
		return store.Triggered, err
	}
	if len(model.fills) == 0 || err != nil {
		return store.AsGiven, err
	}
	err = t.read(ctx, 1, func(ctx context.Context, o *openTable) error {
		rows, err := o.rowsOf(ctx, s)
		if err != nil {
			return err
		}
		unfilled, _, err := o.unfilledIn(ctx, rows)
		if len(unfilled) > 0 || len(model.unfilledBy(columnNames(o.columns))) > 0 { // a default may be newer than the rows
			amendment = store.Filled
		}
		return err
	})
	return amendment, err
}
