package table

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// replaceInWarehouse does first all that may fail or alter columns, since only the swap of rows can be undone.
func (p *publishing) replaceInWarehouse(ctx context.Context, w *warehouse, conn *sql.Conn, checkClaim func() error) ([]store.Written, error) {
	t, target := p.tableStore, p.target
	turn, _ := w.turns.Get(t.quoteName(fullName(w, t.name)), func() (chan struct{}, error) { return make(chan struct{}, 1), nil })
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := checkClaim(); err != nil {
		return nil, err
	}
	r, err := p.makeReady(ctx, conn)
	if err != nil {
		return nil, err
	}
	if err := r.rehearse(ctx); err != nil {
		return nil, err
	}
	spellings, err := r.spellings(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.swap(ctx, r, r.condition([]store.Slice{target.Slice}, nil, spellings), checkClaim); err != nil {
		return nil, t.refusal("the result", err)
	}
	groups, found, err := r.scan(ctx, target.Query())
	if err != nil {
		return nil, err
	}
	if found != r.count {
		return nil, fault.New(fault.Unmet, "the table %s was given %d rows, but shows %d in the task's partitions",
			t.Dataset.Store.Location, r.count, found).
			WithFix("see whether another program writes to them, or the table's partitions expire")
	}
	return target.Written(groups), execute(ctx, conn, "DROP TABLE "+r.staged)
}

// selectAs is a SELECT of the values to insert, under the name that each is given.
func (r replacement) selectAs(name func(i int) string) string {
	selected := make([]string, len(r.values))
	for i, value := range r.values {
		selected[i] = value + " AS " + name(i)
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), r.staged)
}

// rehearse finds in which partitions the rows would show, once they have the table's types.
func (r replacement) rehearse(ctx context.Context) error {
	trial := *r.openTable
	trial.quoted = "(" + r.selectAs(func(i int) string { return r.quote(r.names[i]) }) + ") AS partita_row"
	rows, err := trial.rowsOf(ctx, r.target.Slice)
	if err != nil {
		return r.refusal("the result", err)
	}
	found, err := countRows(ctx, r.conn, rows)
	if err != nil {
		return r.refusal("the result", err)
	}
	return r.requireAll(found)
}

// createInWarehouse makes the table in one statement, laid out so that a filter on its partition columns prunes.
func (t *tableStore) createInWarehouse(ctx context.Context, w *warehouse, conn *sql.Conn, staged []string, modelled []typedColumn) error {
	columns, err := w.columns(ctx, conn, staged)
	if err != nil {
		return err
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	var time *warehouseColumn
	var keys []string
	for i, name := range t.PartitionNames() {
		at, found := tabular.Find(names, name)
		if !found {
			at = len(columns)
			columns = append(slices.Clip(columns), warehouseColumn{name: t.fold(name), spelling: t.partitionType(i, modelled)})
		}
		if i == len(t.Dataset.Keys) {
			time = new(columns[at])
		} else if own, _ := w.classify(columns[at].spelling); own.family == texts || own.family == integers {
			keys = append(keys, t.quote(columns[at].name))
		}
	}
	definitions := duck.List(columns, func(c warehouseColumn) string {
		own, _ := w.classify(c.spelling)
		if model, found := findColumn(modelled, c.name); found && model.spelling == own.spelling && !model.isChosen() {
			return t.quote(c.name) + " " + own.spelling
		}
		return t.quote(c.name) + " " + w.definition(own)
	})
	return execute(ctx, conn, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)%s", t.quoteName(t.name), definitions, w.layout(time, keys)))
}
