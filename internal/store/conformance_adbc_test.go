package store_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestMain(m *testing.M) {
	testserver.Confine()
	os.Exit(m.Run())
}

// adbcBackend makes a table with a name that is safe to use in someone's own schema, and drops it at the end.
func adbcBackend(f *storetest.Fixture, connection string) backend {
	const name = "partita_conformance"
	db := f.Connect(connection)
	db.Exec("CREATE TABLE " + name + " (day DATE, shop TEXT, amount INTEGER)")
	f.Cleanup(func() {
		for _, table := range append(db.Tables("partita_altered_"+name), name) {
			db.Exec("DROP TABLE " + table)
		}
	})
	return backend{
		settings: "table: " + name + ", connection: c, time_column: day",
		url:      connection,
		add: func(day int, shop string, amount int) {
			db.Exec(fmt.Sprintf("INSERT INTO %s VALUES ('2024-03-%02d', %s, %d)", name, day, db.Connection.Text(shop), amount))
		},
		leftovers: func() []string { return db.Tables("partita_staged") },
		readCopy:  func(where string) string { return db.Ask("SELECT amount FROM " + where)[0] },
	}
}

func warehouseBackend(f *storetest.Fixture, dialect string) backend {
	server := testserver.StartWarehouse(f, dialect)
	relay := testserver.StartRelay(f, server.Address)
	b := adbcBackend(f, server.Connection)
	b.url = strings.Replace(b.url, server.Address, relay.Address, 1)
	b.stop, b.resume = relay.Cut, relay.Restore
	return b
}

func init() {
	traits["adbc"] = store.Traits{AtomicReplace: true}
	backends["adbc postgres"] = func(f *storetest.Fixture) backend {
		driver := testserver.Driver(f, "postgresql")
		server := testserver.StartPostgres(f)
		b := adbcBackend(f, fmt.Sprintf("{adbc: %q, url: %q}", driver, server.URL))
		b.stop, b.resume = server.Stop, server.Restart
		return b
	}
	backends["adbc sqlite"] = func(f *storetest.Fixture) backend {
		b := adbcBackend(f, fmt.Sprintf("{adbc: %q, url: sqlite:shop.db}", testserver.Driver(f, "sqlite")))
		b.stop, b.resume = spoil(f, "shop.db", strings.Repeat("junk", 2000))
		return b
	}
	backends["adbc snowflake"] = func(f *storetest.Fixture) backend { return warehouseBackend(f, "snowflake") }
	backends["adbc bigquery"] = func(f *storetest.Fixture) backend { return warehouseBackend(f, "bigquery") }
	if connection := os.Getenv("PARTITA_TEST_CONNECTION"); connection != "" {
		backends["adbc yours"] = func(f *storetest.Fixture) backend { return adbcBackend(f, connection) }
	}
}
