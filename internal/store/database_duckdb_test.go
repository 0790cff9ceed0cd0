package store

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/span"
)

func TestBuildsOfOneProcessTakeTurnsAtADuckDBFile(t *testing.T) {
	const builds, commits = 3, 15
	f := newFixture(t)
	f.declare("table: d, connection: c", "duckdb:shop.duckdb")
	f.duck("ATTACH './shop.duckdb'; CREATE TABLE shop.d (n INT)")
	f.must(os.Symlink(f.dir, filepath.Join(f.dir, "link")))

	var group errgroup.Group
	for _, address := range [builds]string{"shop.duckdb", "shop.duckdb", "link/shop.duckdb"} {
		set, _ := f.open()
		db, err := set.database(address)
		f.must(err)
		group.Go(func() error {
			for range commits {
				err := db.use(t.Context(), f.project.Zone, true, func(conn *sql.Conn) error {
					return execute(t.Context(), conn, "INSERT INTO d VALUES (1)")
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	f.must(group.Wait())

	whole := Selection{Slices: []Slice{{Periods: span.Range{Hi: 1}}}}
	if got, want := f.query(whole, "count(*)"), fmt.Sprint(builds*commits); got != want {
		t.Errorf("the table has %s of the %s rows that were committed", got, want)
	}
}
