package table_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

func countOf(f *storetest.Fixture, url, rows string) (count int) {
	f.Helper()
	db, err := sql.Open("pgx", url)
	f.Must(err)
	f.Must(db.QueryRow("SELECT count(*) FROM " + rows).Scan(&count))
	f.Must(db.Close())
	return count
}

func TestACopyThatIsSetAsideStopsNoSubscriberAndOutlivesACrash(t *testing.T) {
	f := storetest.New(t)
	publisher, subscriber := testserver.StartPostgres(t), testserver.StartPostgres(t)
	publisher.Exec("ALTER SYSTEM SET wal_level = logical")
	publisher.Stop()
	publisher.Restart()
	const create = "CREATE TABLE d (day date, note text);"
	publisher.Exec(create + "INSERT INTO d VALUES ('2024-03-01', 'edited'); CREATE PUBLICATION everything FOR ALL TABLES")
	subscriber.Exec(create)
	subscriber.Exec(fmt.Sprintf(
		"CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION everything WITH (copy_data = false)", publisher.URL))

	f.Declare("grain: day, table: d, connection: c, time_column: day", publisher.URL)
	_, s := f.Open()
	aside, err := s.(store.Keeper).SetAside(t.Context(), nil, f.March(1, 1).Lo)
	f.Must(err)
	publisher.Exec("INSERT INTO d VALUES ('2024-03-02', 'later')")
	for countOf(f, subscriber.URL, "d") == 0 {
		if log := subscriber.Log(); strings.Contains(log, aside) {
			t.Fatalf("the subscriber has stopped:\n%s", log)
		}
		time.Sleep(20 * time.Millisecond)
	}

	publisher.Stop()
	publisher.Restart()
	if got := countOf(f, publisher.URL, aside+" WHERE note = 'edited'"); got != 1 {
		t.Errorf("after a crash, the copy has %d rows", got)
	}
}

func TestDeletingFromAPublishedTable(t *testing.T) {
	f := storetest.New(t)
	server := testserver.StartPostgres(t)
	server.Exec(`CREATE PUBLICATION everything FOR ALL TABLES;
		CREATE TABLE deferred (day date PRIMARY KEY DEFERRABLE); INSERT INTO deferred VALUES ('2024-03-01');
		CREATE TABLE nameless AS TABLE deferred; ALTER TABLE nameless REPLICA IDENTITY NOTHING`)
	remove := func(table string) error {
		f.Declare("grain: day, connection: c, time_column: day, table: "+table, server.URL)
		_, s := f.Open()
		return s.(store.Remover).Remove(t.Context(), store.Slice{Periods: f.March(1, 1)})
	}
	f.Must(remove("deferred"))
	f.Expect()
	f.Mentions(fmt.Sprint(remove("nameless")), "in a publication", `ALTER TABLE "nameless" REPLICA IDENTITY FULL`)
	f.Expect("2024-03-01")
}
