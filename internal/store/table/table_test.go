package table_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/store/table"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestBuildsOfOneProcessTakeTurnsAtADuckDBFile(t *testing.T) {
	const builds, commits = 3, 15
	f := storetest.New(t)
	f.Declare("table: d, connection: c", "duckdb:shop.duckdb")
	f.Duck("ATTACH './shop.duckdb'; CREATE TABLE shop.d (n INT)")
	f.Must(os.Symlink(f.Dir, filepath.Join(f.Dir, "link")))

	var group errgroup.Group
	for _, address := range [builds]string{"shop.duckdb", "shop.duckdb", "link/shop.duckdb"} {
		set, _ := f.Open()
		group.Go(func() error {
			for range commits {
				err := table.Commit(t.Context(), set, address, f.Project.Zone, "INSERT INTO d VALUES (1)")
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	f.Must(group.Wait())

	if got, want := f.Query(wholeTable, "count(*)"), fmt.Sprint(builds*commits); got != want {
		t.Errorf("the table has %s of the %s rows that were committed", got, want)
	}
}

func TestPostgresTimeColumns(t *testing.T) {
	f := storetest.New(t)
	server := testserver.StartPostgres(t)
	// The clock repeats 01:00 on November 3, and skips 02:00 on March 10.
	server.Exec(`CREATE SCHEMA "my.app"; CREATE TABLE "my.app"."Events" AS
		SELECT at, at AT TIME ZONE 'America/New_York' AS wall, (at AT TIME ZONE 'America/New_York')::date AS day,
			to_char(at AT TIME ZONE 'America/New_York', 'YYYYMMDD')::int AS number, 9 AS version
		FROM generate_series('2024-01-01 00:00-05'::timestamptz, '2024-12-31 23:59-05', '20 min') at`)
	settings := `table: '"my.app".Events', connection: c, updated_column: version, `
	for _, column := range []string{"at", "wall", "day", "number"} {
		f.Declare(settings+"grain: day, time_column: "+column, server.URL)
		_, s := f.Open()
		logged := len(server.Log())
		found, err := f.Scan(s)
		if queries := strings.Count(server.Log()[logged:], "Events"); err != nil || len(found) != 31 || queries != 1 {
			t.Errorf("by %s: found %d partitions in %d queries: %v", column, len(found), queries, err)
		}
		if got := f.Query(store.Selection{Slices: []store.Slice{{Periods: f.March(10, 10)}}}, "concat_ws(' ', count(*), min(wall), max(wall))"); got != "69 2024-03-10 00:00:00 2024-03-10 23:40:00" {
			t.Errorf("by %s: got %s", column, got)
		}
	}
	for _, column := range []string{"at", "wall"} {
		f.Declare(settings+"grain: hour, time_column: "+column, server.URL)
		repeated := f.Project.Datasets["d"].Calendar.AtWall(calendar.Date(2024, 11, 3) + calendar.HourSeconds)
		if got := f.Query(store.Selection{Slices: []store.Slice{{Periods: span.Range{Lo: repeated, Hi: repeated + 1}}}}, "count(*)"); got != "6" {
			t.Errorf("by %s: the repeated hour has %s rows", column, got)
		}
	}

	f.Declare(settings+"grain: month, time_column: at", server.URL)
	signatures := map[uint64]bool{}
	for _, version := range []int{9, 10, 11} { // as text, 9 would stay the greatest
		server.Exec(`UPDATE "my.app"."Events" SET version = ` + strconv.Itoa(version) + ` WHERE day = '2024-03-20'`)
		signatures[f.Expect("2024-03")["2024-03"]] = true
	}
	if len(signatures) != 3 {
		t.Error("an update went unnoticed")
	}

	f.Declare("grain: day, table: evnts, connection: c, time_column: at", server.URL)
	f.Refusal("evnts", "does not exist")
	f.Declare(settings+"grain: day, time_column: at", strings.Replace(server.URL, testserver.PostgresPassword, "wrong-password", 1))
	f.Refusal("authentication failed")
}

func TestRowsWithNoKeyValueGetAWarning(t *testing.T) {
	f := storetest.New(t)
	f.Duck(`ATTACH './shop.duckdb';
		CREATE TABLE shop.d AS SELECT date '2024-03-01' AS day, unnest(['a', NULL, '']) AS shop`)
	const table = "grain: day, table: d, connection: c, time_column: day, "
	for _, values := range []string{"discover", "[a]"} {
		f.Warnings = nil
		f.Declare(table+"keys: {shop: "+values+"}", "duckdb:shop.duckdb")
		f.Expect("2024-03-01|a")
		f.Mentions(fmt.Sprint(f.Warnings), "2 rows", "key shop", "2024-03-01")
	}
}

func TestANewDuckDBFileOpensInVersion15(t *testing.T) {
	f := storetest.New(t)
	f.Declare("table: d, connection: c", "duckdb:shop.duckdb")
	set, _ := f.Open()
	f.Must(table.Commit(t.Context(), set, "shop.duckdb", f.Project.Zone, "CREATE TABLE d (n INT)"))
	f.Must(table.Alone(t.Context(), set, f.Project.Zone, nil, func(s *duck.Session) error {
		return s.Exec(t.Context(), "ATTACH "+duck.Text(filepath.Join(f.Dir, "attached.duckdb")))
	}))
	const versionAt, newestReadable = 12, 68
	for _, name := range []string{"shop.duckdb", "attached.duckdb"} {
		if version := binary.LittleEndian.Uint64([]byte(f.Read(name)[versionAt:])); version > newestReadable {
			t.Errorf("the storage version of %s is %d", name, version)
		}
	}
}
