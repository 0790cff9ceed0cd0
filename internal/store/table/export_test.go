package table

import (
	"context"
	"database/sql"
	"slices"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/store"
)

// Commit runs a statement on the database at an address, as a store that writes there does.
func Commit(ctx context.Context, set *store.Set, address string, zone *calendar.Zone, statement string) error {
	db, err := findDatabase(set, store.Settings{Connection: address})
	if err != nil {
		return err
	}
	return db.use(ctx, zone, true, func(conn *sql.Conn) error { return execute(ctx, conn, statement) })
}

// BeforeEachStatement has f see all that goes to a driver from now on.
func BeforeEachStatement(f func(text string)) {
	connectorMade = func(c *adbc.Connector) {
		prepare := c.Prepare
		c.Prepare = func(ctx context.Context, text string, wantsRows bool) adbc.Request {
			if !slices.Contains(c.Setup, text) {
				f(text)
			}
			if prepare == nil {
				return adbc.Request{Text: text}
			}
			return prepare(ctx, text, wantsRows)
		}
	}
}
