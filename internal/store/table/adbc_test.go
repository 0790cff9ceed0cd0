package table_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestADriverAltersNoValueOfPostgres(t *testing.T) {
	f, driver, server := storetest.New(t), testserver.Driver(t, "postgresql"), testserver.StartPostgres(t)
	cases := []struct{ declared, value, want string }{
		{"money", "12.34", "VARCHAR $12.34"},
		{"price", "12.34", "VARCHAR $12.34"},
		{"money[]", "'{12.34}'", "VARCHAR {$12.34}"},
		{"oid", "4000000000", "VARCHAR 4000000000"},
		{"oid[]", "'{4000000000}'", "VARCHAR {4000000000}"},
		{"regproc", "'now'", "VARCHAR now"},
		{"regclass", "'pg_class'", "VARCHAR pg_class"},
		{"xid", "'4000000000'", "VARCHAR 4000000000"},
		{"bit(3)", "'101'", "VARCHAR 101"},
		{"timetz", "'12:00+02'", "VARCHAR 12:00:00+02"},
		{"smallint", "-7", "INTEGER -7"},
		{"tally", "5000000000", "BIGINT 5000000000"},
		{"birthday", "'2000-02-29'", "DATE 2000-02-29"},
	}
	server.Exec(`CREATE DOMAIN price AS money; CREATE DOMAIN whole AS bigint; CREATE DOMAIN tally AS whole NOT NULL DEFAULT 0;
		CREATE DOMAIN birthday AS date; CREATE TABLE odd AS SELECT DATE '2024-03-01' AS d`)
	for i, c := range cases {
		server.Exec(fmt.Sprintf("ALTER TABLE odd ADD v%d %s DEFAULT %s", i, c.declared, c.value))
	}
	for _, connection := range []string{server.URL, fmt.Sprintf("{adbc: %q, url: %q}", driver, server.URL)} {
		f.Declare("grain: day, table: odd, connection: c, time_column: d", connection)
		all := store.Selection{Slices: []store.Slice{{Periods: f.March(1, 1)}}}
		for i, c := range cases {
			if got := f.Query(all, fmt.Sprintf("typeof(v%d) || ' ' || v%[1]d", i)); got != c.want {
				t.Errorf("%s on %s is %q, want %q", c.declared, connection, got, c.want)
			}
		}
	}
}

func TestPostgresIsTheSameThroughADriver(t *testing.T) {
	f, driver, server := storetest.New(t), testserver.Driver(t, "postgresql"), testserver.StartPostgres(t)
	server.Exec(`CREATE TYPE mood AS ENUM ('calm');
		CREATE TABLE odd (at timestamptz, d date, t timestamp, z timestamptz, n numeric, f real, u uuid, j jsonb, i interval, a int[], m mood, b bytea, c time);
		INSERT INTO odd (at) VALUES ('2024-03-01 12:00Z');
		INSERT INTO odd VALUES
			('2024-03-02 12:00Z', 'infinity', '-infinity', 'infinity', 'NaN', 'NaN', gen_random_uuid(), '{"a": 1}', '-1 day +2 hours', '{1,2}', 'calm', '\x00ff', '24:00'),
			('2024-03-02 13:00Z', '0044-03-15 BC', '1969-12-31 23:59:59.5', '9999-12-31 12:00Z', 0.125, 0.1, NULL, 'null', '1 mon', '{}', NULL, '', '00:00:00.5')`)
	connections := []string{server.URL, fmt.Sprintf("{adbc: %q, url: %q}", driver, server.URL)}
	var seen [2][]string
	for i, connection := range connections {
		f.Declare("grain: day, table: odd, connection: c, time_column: at, updated_column: t", connection)
		seen[i] = []string{f.Project.Datasets["d"].Store.Identity, fmt.Sprint(f.Expect("2024-03-01", "2024-03-02"))}
		for _, column := range []string{"d", "t", "z", "n", "f", "u", "j", "i", "a", "m", "b", "c"} {
			all := store.Selection{Slices: []store.Slice{{Periods: f.March(1, 2)}}}
			seen[i] = append(seen[i], f.Query(all, fmt.Sprintf(`any_value(typeof(%s)) || list(%[1]s ORDER BY "at")::VARCHAR`, column)))
		}
	}
	if !slices.Equal(seen[0], seen[1]) {
		t.Errorf("without the driver: %q\nwith it: %q", seen[0], seen[1])
	}

	db := f.Connect(connections[1])
	await := func(count string) {
		const sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
		for deadline := time.Now().Add(time.Minute); db.Ask(sleepers)[0] != count; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the server never had %s statements asleep", count)
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		ended <- db.Connection.Exec(ctx, nil, func(store.RowsFunc) (string, error) { return "SELECT pg_sleep(600)", nil })
	}()
	await("1")
	cancel()
	if <-ended == nil {
		t.Error("a statement that was cancelled succeeded")
	}
	await("0")
}
