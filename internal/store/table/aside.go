package table

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/store"
)

// Occupied implements store.Keeper.
func (t *tableStore) Occupied(ctx context.Context, s store.Slice) ([]bool, error) {
	groups, err := t.Scan(ctx, s.Query())
	if err != nil {
		return nil, err
	}
	signatures := s.Signatures(groups)
	return store.EachPlace(s, func(ordinal int64) (bool, error) { return signatures[ordinal-s.Periods.Lo] != 0, nil })
}

// SetAside implements store.Keeper.
func (t *tableStore) SetAside(ctx context.Context, keys []string, ordinal int64) (string, error) {
	const longestName = 24 // PostgreSQL cuts the whole at 63 bytes
	own := t.name[len(t.name)-1]
	own = strings.ToValidUTF8(own[:min(len(own), longestName)], "")
	table := t.fold("partita_altered_" + own + "_" + strings.ToLower(store.CopyName()))
	s := store.Single(keys, ordinal)
	found, err := t.change(ctx, "set aside rows of", s, func(ctx context.Context, o *openTable) error {
		rows, err := o.rowsOf(ctx, s)
		if err != nil {
			return err
		}
		return t.db.createCopy(ctx, o.conn, t.beside(table), "SELECT * FROM "+rows)
	})
	if err != nil || !found {
		return "", err
	}
	return strings.Join(append(slices.Clone(t.name[:len(t.name)-1]), table), "."), nil
}

// change calls f in a transaction, if a slice has any rows.
func (t *tableStore) change(
	ctx context.Context, doing string, s store.Slice, f func(context.Context, *openTable) error,
) (bool, error) {
	ctx = Labelled(ctx, t.Dataset, s)
	// Looking first creates no database file.
	groups, err := t.Scan(ctx, s.Query())
	if err != nil || len(s.Entries(groups)) == 0 {
		return false, err
	}
	return true, t.write(ctx, doing, func(ctx context.Context, conn *sql.Conn) error {
		return transact(ctx, conn, t.db.begin(t.quoteName(t.name)), func() error {
			o, err := t.open(ctx, conn)
			if err != nil {
				return err
			}
			return f(ctx, o)
		})
	})
}

// Remove implements store.Remover.
func (t *tableStore) Remove(ctx context.Context, s store.Slice) error {
	_, err := t.change(ctx, "remove rows of", s, func(ctx context.Context, o *openTable) error { return o.delete(ctx, s) })
	return err
}
