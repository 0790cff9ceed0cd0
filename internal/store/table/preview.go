package table

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// LocateStaged implements store.Previewer. One table holds the whole of a batch.
func (t *tableStore) LocateStaged(target store.Target, _ int64) (string, error) {
	if t.isMoved() {
		return t.located(t.spellName(t.stagingName(target.Attempt))), nil
	}
	return strings.Join(t.stagingName(target.Attempt), "."), nil
}

// StagedRows implements store.Previewer.
func (t *tableStore) StagedRows(
	ctx context.Context, s *duck.Session, target store.Target, ordinal int64, sel store.Selection,
) (rows string, err error) {
	staging := t.named(t.stagingName(target.Attempt))
	o := &openTable{tableStore: staging, quoted: t.staging(target.Attempt), PartitionColumns: rowstore.PartitionColumns{Time: -1}}
	sel.Slices = []store.Slice{store.Single(nil, ordinal)} // all its rows have the target's keys
	ctx = Labelled(ctx, t.Dataset, target.Slice)
	err = t.db.use(ctx, t.Dataset.Zone, false, func(conn *sql.Conn) error {
		return store.WithTimeout(ctx, store.TransferFactor, func(ctx context.Context) error {
			return transact(ctx, conn, t.db.begin(""), func() (err error) {
				o.conn = conn
				if o.columns, err = t.db.describe(ctx, conn, o.name); err != nil {
					return err
				}
				if at, found := tabular.Find(columnNames(o.columns), t.Dataset.Store.TimeColumn); found && t.Dataset.Calendar != nil {
					o.Time = at
				}
				if o.selected, err = t.asPublished(ctx, o); err != nil {
					return err
				}
				rows, err = o.copyRows(ctx, s, sel)
				return err
			})
		})
	})
	if err != nil {
		return "", t.Failure("read the rows staged for the table "+t.Dataset.Store.Location, err)
	}
	return o.withFilled(rows, target.Keys, ordinal), nil
}

// asPublished selects staged columns as the table's types will hold them, which may round or respell a value.
// It is "" where they stay as they are.
func (t *tableStore) asPublished(ctx context.Context, staged *openTable) (string, error) {
	exists, err := t.db.exists(ctx, staged.conn, t.name)
	if t.isSQLite() || !exists { // whose types change no value
		return "", err
	}
	result, err := t.db.columnTypes(ctx, staged.conn, staged.name)
	if err != nil {
		return "", err
	}
	own, err := t.db.columnTypes(ctx, staged.conn, t.name)
	if err != nil {
		return "", err
	}
	selected := make([]string, len(result))
	for i, c := range result {
		selected[i] = t.quote(c.name)
		to, found := findColumn(own, c.name)
		if !found || to.spelling == c.spelling || i == staged.Time {
			continue
		}
		// With a value that does not fit, Publish will widen the column or fail.
		lost, err := t.db.misfit(ctx, staged.conn, values{selected[i], staged.quoted, c.columnType}, to.columnType)
		if err != nil {
			return "", t.refusal("the result's column "+c.name, err)
		}
		if lost == nil {
			selected[i] = t.db.convert(selected[i], c.columnType, to.columnType) + " AS " + selected[i]
		}
	}
	return strings.Join(selected, ", "), nil
}

// withFilled adds to staged rows the partition columns that Publish will fill in.
func (o *openTable) withFilled(rows string, keys []string, ordinal int64) string {
	selected := []string{"*"}
	if cal := o.Dataset.Calendar; cal != nil && o.Time < 0 {
		start := Instant(cal.Zone(), cal.Start(ordinal))
		if o.naturalTime() == tabular.Date {
			start = "DATE " + duck.Text(cal.Date(ordinal).Format("2006-01-02"))
		}
		selected = append(selected, start+" AS "+duck.Name(o.Dataset.Store.TimeColumn))
	}
	for i, name := range o.KeyNames() {
		if _, found := tabular.Find(columnNames(o.columns), name); !found {
			selected = append(selected, duck.Text(keys[i])+" AS "+duck.Name(name))
		}
	}
	return fmt.Sprintf("SELECT %s FROM (%s)", strings.Join(selected, ", "), rows)
}
