package table

import (
	"context"
	"database/sql"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/store"
)

// Commit runs a statement on the database at an address, as a store that writes there does.
func Commit(ctx context.Context, set *store.Set, address string, zone *calendar.Zone, statement string) error {
	db, err := findDatabase(set, address)
	if err != nil {
		return err
	}
	return db.use(ctx, zone, true, func(conn *sql.Conn) error { return execute(ctx, conn, statement) })
}
