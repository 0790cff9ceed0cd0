package store_test

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/environment"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// awkward is a key value that must stay text in paths, queries and ids.
const awkward = "o'neil/../*|é"

// backend is one kind of store, set up for a daily dataset with the key shop.
type backend struct {
	settings, url string
	// add gives a partition of March 2024 another row, as some other program would.
	add func(day int, shop string, amount int)
	// stop puts the store out of reach, and resume brings it back. They are nil for one that is not the test's own.
	stop, resume func()
	// leftovers lists what is staged. It is nil for a store that Partita does not write.
	leftovers func() []string
	// readCopy returns the text of a partition that was set aside. It is set along with leftovers.
	readCopy func(where string) string
}

func hiveFile(day int, shop string, amount int) (name, content string) {
	folder := strings.NewReplacer("'", "%27", "/", "%2F", "*", "%2A").Replace(shop)
	return fmt.Sprintf("d/shop=%s/day=2024-03-%02d/part-%d.csv", folder, day, amount), fmt.Sprintf("amount\n%d\n", amount)
}

// spoil replaces a file or folder with junk, and mend puts it back.
func spoil(f *storetest.Fixture, name, junk string) (spoil, mend func()) {
	path := filepath.Join(f.Dir, name)
	return func() { f.Must(os.Rename(path, path+".away")); f.Write(name, junk) },
		func() { f.Must(errors.Join(os.Remove(path), os.Rename(path+".away", path))) }
}

// lookInto lets the suite read a database by itself. tables lists the tables' names, and ends in WHERE and that column.
func (b *backend) lookInto(f *storetest.Fixture, driver, address, tables string) {
	ask := func(query string) (values []string) {
		db, err := sql.Open(driver, address)
		f.Must(err)
		conn, err := db.Conn(f.Context())
		f.Must(err)
		var value string
		err = duck.EachRow(f.Context(), conn, query, []any{&value}, func() error {
			values = append(values, value)
			return nil
		})
		f.Must(errors.Join(err, conn.Close(), db.Close()))
		return values
	}
	b.leftovers = func() []string { return ask(tables + " LIKE 'partita_staged%'") }
	b.readCopy = func(where string) string { return ask("SELECT CAST(sum(amount) AS TEXT) FROM " + where)[0] }
}

func tableBackend(url string, exec func(string)) backend {
	exec("CREATE TABLE sales (day DATE, shop TEXT, amount INTEGER)")
	return backend{settings: "table: sales, connection: c, time_column: day", url: url, add: func(day int, shop string, amount int) {
		exec(fmt.Sprintf("INSERT INTO sales VALUES ('2024-03-%02d', %s, %d)", day, duck.Text(shop), amount))
	}}
}

func postgresBackend(f *storetest.Fixture, server *testserver.Postgres, url string) backend {
	b := tableBackend(url, server.Exec)
	b.stop, b.resume = server.Stop, server.Restart
	b.lookInto(f, "pgx", server.URL, "SELECT tablename FROM pg_tables WHERE tablename")
	return b
}

func runSQLite(f *storetest.Fixture, statements string) {
	f.Helper()
	db, err := sql.Open("sqlite3", filepath.Join(f.Dir, "shop.db"))
	f.Must(err)
	_, err = db.Exec(statements)
	f.Must(errors.Join(err, db.Close()))
}

// lakeBackend makes a table in a folder. It is partitioned by day, so that only its statistics tell the shop.
func lakeBackend(f *storetest.Fixture, format, log string) backend {
	library := storetest.StartLake(f)
	library.Create(format, filepath.Join(f.Dir, "sales"), "day")
	b := backend{settings: format + ": sales, time_column: day", add: library.Add}
	b.stop, b.resume = spoil(f, "sales/"+log, "")
	return b
}

// remoteLakeBackend makes a table in S3, or in the server's catalog if it has one.
// Proxies make the outage, since the server is slow to start again.
func remoteLakeBackend(f *storetest.Fixture, server *testserver.S3, format string, partitions ...string) backend {
	var down atomic.Bool
	refuse := func(w http.ResponseWriter, _ *http.Request) bool {
		return down.Load() && testserver.RefuseS3(w, http.StatusBadGateway, "BadGateway")
	}
	testserver.UseS3(f, server.Proxy(refuse).URL)
	f.Setenv("AWS_MAX_ATTEMPTS", "1")
	library := storetest.StartLake(f)
	library.Create(format, cmp.Or(server.Catalog, "s3://lake/sales"), partitions...)
	b := backend{settings: format + ": s3://lake/sales, time_column: day", add: library.Add}
	b.stop, b.resume = func() { down.Store(true) }, func() { down.Store(false) }
	if server.Catalog != "" {
		b.settings, b.url = "iceberg: shop.sales, connection: c, time_column: day", server.CatalogProxy(refuse).URL
	}
	return b
}

var backends = map[string]func(*storetest.Fixture) backend{
	"folder": func(f *storetest.Fixture) (b backend) {
		b.settings = `path: "d/shop={shop}/day={date}"`
		b.add = func(day int, shop string, amount int) { f.Write(hiveFile(day, shop, amount)) }
		b.stop, b.resume = spoil(f, "d", "")
		b.readCopy = func(where string) string { return f.Read(where + "/part-900.csv") }
		b.leftovers = func() []string {
			names, err := filepath.Glob(filepath.Join(f.Dir, "d", ".partita*"))
			f.Must(err)
			return names
		}
		return b
	},
	"s3": func(f *storetest.Fixture) backend {
		server := testserver.StartS3(f)
		testserver.UseS3(f, server.Endpoint)
		f.Setenv("AWS_MAX_ATTEMPTS", "1")
		return backend{
			settings:  `path: "s3://lake/d/shop={shop}/day={date}"`,
			add:       func(day int, shop string, amount int) { server.Put(hiveFile(day, shop, amount)) },
			stop:      server.Stop,
			resume:    server.Restart,
			leftovers: func() []string { return server.Keys("d/.partita") },
			readCopy: func(where string) string {
				return server.Get(strings.TrimPrefix(where, "s3://lake/") + "/part-900.csv")
			},
		}
	},
	"file": func(f *storetest.Fixture) (b backend) {
		text := "day,shop,amount\n"
		f.Write("d.csv", text)
		b.settings = "file: d.csv, time_column: day"
		b.add = func(day int, shop string, amount int) {
			text += fmt.Sprintf("2024-03-%02d,%s,%d\n", day, shop, amount)
			f.Write("d.csv", text)
		}
		b.stop, b.resume = spoil(f, "d.csv", "day,shop\n\"cut off")
		return b
	},
	"postgres": func(f *storetest.Fixture) backend {
		server := testserver.StartPostgres(f)
		return postgresBackend(f, server, server.URL)
	},
	"postgres through PgBouncer": func(f *storetest.Fixture) backend {
		server := testserver.StartPostgres(f)
		pooler := testserver.StartPgBouncer(f, server)
		b := postgresBackend(f, server, pooler.URL)
		b.stop, b.resume = pooler.Stop, pooler.Restart
		return b
	},
	"postgres under a publication": func(f *storetest.Fixture) backend {
		server := testserver.StartPostgres(f)
		server.Exec("CREATE PUBLICATION everything FOR ALL TABLES")
		b := postgresBackend(f, server, server.URL)
		// A crash would empty the unlogged table in which rows are staged here.
		b.stop = func() {
			server.Exec("ALTER ROLE etl NOLOGIN")
			server.Exec("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'etl'")
		}
		b.resume = func() { server.Exec("ALTER ROLE etl LOGIN") }
		server.Exec(fmt.Sprintf("CREATE ROLE etl LOGIN PASSWORD '%s'", testserver.PostgresPassword))
		server.Exec("GRANT CREATE ON SCHEMA public TO etl; ALTER TABLE sales OWNER TO etl; CREATE SCHEMA partita_conformance AUTHORIZATION etl")
		b.url = strings.Replace(server.URL, "//partita:", "//etl:", 1)
		return b
	},
	"postgres that is serializable": func(f *storetest.Fixture) backend {
		server := testserver.StartPostgres(f)
		server.Exec("ALTER DATABASE postgres SET default_transaction_isolation = serializable")
		return postgresBackend(f, server, server.URL)
	},
	"sqlite": func(f *storetest.Fixture) backend {
		b := tableBackend("sqlite:shop.db", func(statement string) { runSQLite(f, statement) })
		b.stop, b.resume = spoil(f, "shop.db", strings.Repeat("junk", 2000))
		b.lookInto(f, "sqlite3", filepath.Join(f.Dir, "shop.db"), "SELECT name FROM sqlite_master WHERE name")
		return b
	},
	"duckdb": func(f *storetest.Fixture) backend {
		b := tableBackend("duckdb:shop.duckdb", func(statement string) { f.Duck("ATTACH './shop.duckdb'; USE shop; " + statement) })
		b.stop, b.resume = spoil(f, "shop.duckdb", strings.Repeat("junk", 2000))
		b.lookInto(f, "duckdb", filepath.Join(f.Dir, "shop.duckdb"),
			"SELECT table_name FROM duckdb_tables() WHERE table_name")
		return b
	},
	"delta":   func(f *storetest.Fixture) backend { return lakeBackend(f, "delta", "_delta_log") },
	"iceberg": func(f *storetest.Fixture) backend { return lakeBackend(f, "iceberg", "metadata") },
	"delta in S3": func(f *storetest.Fixture) backend {
		return remoteLakeBackend(f, testserver.StartS3(f), "delta", "day", "shop")
	},
	"iceberg in S3": func(f *storetest.Fixture) backend {
		return remoteLakeBackend(f, testserver.StartS3(f), "iceberg", "day", "shop")
	},
	"iceberg in a catalog": func(f *storetest.Fixture) backend {
		return remoteLakeBackend(f, testserver.StartCatalog(f), "iceberg")
	},
	"probe": func(f *storetest.Fixture) (b backend) {
		text := ""
		f.Write("ids", text)
		b.settings = "probe: cat ids && ! grep -q down ids"
		b.add = func(day int, shop string, amount int) {
			text += fmt.Sprintf("2024-03-%02d|%s\t%d\n", day, strings.NewReplacer("/", "%2F", "|", "%7C").Replace(shop), amount)
			f.Write("ids", text)
		}
		b.stop, b.resume = spoil(f, "ids", "2024-03-09|007\tdown\n")
		return b
	},
	"druid": func(f *storetest.Fixture) backend {
		server := storetest.StartDruid(f)
		server.Add("2020-01-01T05:00:00.000Z", "2020-01-02T05:00:00.000Z", "0", nil)
		return backend{
			settings: "druid: sales, connection: c",
			url:      server.URL,
			add: func(day int, _ string, amount int) {
				cal := f.Project.Datasets["d"].Calendar
				instants := cal.Instants(f.March(day, day))
				server.Add(cal.Zone().Format(instants.Lo), cal.Zone().Format(instants.Hi), "1", map[string]any{"partition_num": amount})
			},
			stop:   func() { server.CutOff.Store(true) },
			resume: func() { server.CutOff.Store(false) },
		}
	},
}

var traits = map[string]store.Traits{
	"folder": {AtomicReplace: true}, "postgres": {AtomicReplace: true}, "sqlite": {AtomicReplace: true},
	"duckdb": {AtomicReplace: true}, "s3": {ExactSignatures: true}, "file": {ExactSignatures: true},
	"probe": {ExactSignatures: true}, "druid": {ExactSignatures: true},
	"delta": {ExactSignatures: true}, "iceberg": {ExactSignatures: true},
}

func TestConformance(t *testing.T) {
	for name, setUp := range backends {
		t.Run(name, func(t *testing.T) {
			f := storetest.New(t)
			b := setUp(f)
			settings := fmt.Sprintf("grain: day, keys: {shop: ['007', %q]}, %s", awkward, b.settings)
			f.Declare(settings, b.url)
			f.Expect()

			// March 10 is 23 hours long.
			for _, day := range []int{10, 9, 12} {
				b.add(day, "007", day)
				b.add(day, awkward, 100*day)
			}
			var ids []string
			for _, day := range []string{"09", "10", "12"} {
				ids = append(ids, "2024-03-"+day+"|007", "2024-03-"+day+"|"+awkward)
			}
			before := f.Expect(ids...)
			b.add(10, "007", 5)
			for id, signature := range f.Expect(ids...) {
				if moved := signature != before[id]; moved != (id == "2024-03-10|007") && (name != "druid" || !strings.Contains(id, "-10|")) {
					t.Errorf("the signature of %s moved: %v", id, moved)
				}
			}
			before = f.Expect(ids...)
			_, s := f.Open()
			one := store.Slice{Keys: []string{awkward}, Periods: f.March(10, 10)}
			groups, err := s.Scan(t.Context(), one.Query())
			if f.Must(err); one.Signatures(groups)[0] != before["2024-03-10|"+awkward] {
				t.Error("a narrow scan gives another signature than a wide one")
			}
			if (one.Entries(groups)[0].Rows == 1) != f.Project.Datasets["d"].HoldsRows {
				t.Errorf("it counts the rows of %v", groups)
			}
			if kind, _, _ := strings.Cut(name, " "); s.Traits() != traits[kind] {
				t.Errorf("its traits are %+v", s.Traits())
			}
			checkClaims(f, s)
			if _, ok := s.(store.Readable); ok {
				checkReading(f)
			}
			if b.stop != nil {
				checkOutage(f, b, s, before)
			}
			if b.leftovers != nil {
				f.Declare(settings+", sql: select 1", b.url)
				checkWriting(f, b, ids)
				if name != "adbc yours" { // whose role is not to make a schema
					checkCopying(f, b)
				}
				checkKeeping(f, b, append(ids, "2024-03-22|"+awkward))
			}
		})
	}
}

// checkClaims compares what a store's kind states with what the store can do.
func checkClaims(f *storetest.Fixture, s store.Store) {
	kind := f.Project.Datasets["d"].Store.Kind
	_, stages := s.(store.Stager)
	_, writes := s.(store.Writer)
	_, keeps := s.(store.Keeper)
	_, snapshots := s.(store.Snapshotter)
	stated := []bool{kind.Commands == store.Staged, kind.TakesQueries, kind.SetsAside, kind.ServesSnapshots}
	actual := []bool{stages, writes, keeps, snapshots}
	if !slices.Equal(stated, actual) {
		f.Errorf("its kind states %v, but the store does %v", stated, actual)
	}
}

func checkReading(f *storetest.Fixture) {
	sel := store.Selection{Slices: []store.Slice{{Keys: []string{"007"}, Periods: f.March(10, 10)}, {Keys: []string{"007"}, Periods: f.March(12, 12)}, {Keys: []string{awkward}, Periods: f.March(9, 9)}}}
	const summary = "concat_ws(' ', sum(amount), min(shop), max(shop), min(day), max(day), any_value(typeof(day)))"
	if got, want := f.Query(sel, summary), "927 007 "+awkward+" 2024-03-09 2024-03-12 DATE"; got != want {
		f.Errorf("got %q, want %q", got, want)
	}
	if got := f.Query(store.Selection{}, "coalesce(sum(amount), 0) + count(shop) + count(day)"); !strings.HasPrefix(got, "0") {
		f.Errorf("a view of no partitions sums to %s", got)
	}
}

// checkOutage stops the store under a Set that has already used it.
func checkOutage(f *storetest.Fixture, b backend, s store.Store, before map[string]uint64) {
	b.stop()
	_, err := f.Scan(s)
	if err == nil || fault.KindOf(err) != fault.Storage || !strings.HasPrefix(err.Error(), "d: cannot") {
		f.Fatalf("a store that is down gave %v", err)
	}
	for _, secret := range []string{testserver.PostgresPassword, testserver.S3SecretKey, storetest.DruidPassword} {
		if strings.Contains(err.Error(), secret) {
			f.Errorf("%q holds a secret", err)
		}
	}
	b.resume()
	if after, err := f.Scan(s); err != nil || fmt.Sprint(after) != fmt.Sprint(before) {
		f.Errorf("once back, it gave %v, %v", after, err)
	}
}

// stage stages one row for a day of the awkward shop.
func stage(f *storetest.Fixture, day, amount int, owner string) store.Target {
	f.Helper()
	set, s := f.Open()
	target := store.Target{
		Slice:   store.Slice{Keys: []string{awkward}, Periods: f.March(day, day)},
		Attempt: store.Attempt{Owner: owner, Serial: int64(amount)},
	}
	if stager, ok := s.(store.Stager); ok {
		outputs, err := stager.Stage(target)
		f.Must(err)
		f.Must(os.WriteFile(filepath.Join(outputs[0].Path, "new.csv"), fmt.Appendf(nil, "amount\n%d\n", amount), 0o666))
		f.Must(stager.Seal(f.Context(), target))
		return target
	}
	session, err := set.Duck().Session(f.Context(), "America/New_York")
	f.Must(err)
	defer session.Release()
	rows := session.TemporaryTable()
	f.Must(session.Exec(f.Context(), fmt.Sprintf("CREATE TABLE %s AS SELECT %d AS amount", rows, amount)))
	_, err = s.(store.TableWriter).StageRows(f.Context(), target, session, rows)
	f.Must(err)
	return target
}

func checkWriting(f *storetest.Fixture, b backend, ids []string) {
	_, s := f.Open() // not the Set that stages, as on a cluster
	w, held, lost := s.(store.Writer), func() error { return nil }, errors.New("lost")
	holds := func(target store.Target, want string) {
		f.Helper()
		if got := f.Query(store.Selection{Slices: []store.Slice{target.Slice}}, "sum(amount)"); got != want {
			f.Errorf("the partition sums to %s, want %s", got, want)
		}
	}

	isStaged := func(target store.Target, want bool) {
		f.Helper()
		if signature, err := w.Inspect(f.Context(), target); err != nil || (signature != 0) != want {
			f.Errorf("what is staged has the signature %d: %v", signature, err)
		}
	}

	target := stage(f, 10, 1, "a")
	isStaged(target, true)
	before := f.Expect(ids...)
	if _, err := w.Publish(f.Context(), target, func() error { return lost }); !errors.Is(err, lost) {
		f.Errorf("publishing without a claim gave %v", err)
	}
	holds(target, "1000")
	if b.stop != nil {
		b.stop()
		if _, err := w.Publish(f.Context(), target, held); err == nil || fault.KindOf(err) != fault.Storage {
			f.Errorf("publishing to a store that is down gave %v", err)
		}
		b.resume()
	}
	holds(target, "1000")
	written, err := w.Publish(f.Context(), target, held)
	f.Must(errors.Join(err, w.Sync(f.Context())))
	holds(target, "1")
	isStaged(target, false)
	before["2024-03-10|"+awkward] = written[0].Signature
	if after := f.Expect(ids...); fmt.Sprint(after) != fmt.Sprint(before) {
		f.Errorf("got %v, want %v", after, before)
	}

	f.Must(w.Discard(f.Context(), stage(f, 20, 2, "a")))
	stage(f, 21, 3, "dead")
	alive := stage(f, 22, 4, "dead2")
	f.Must(w.Recover(f.Context(), "dead"))
	_, err = w.Publish(f.Context(), alive, held)
	f.Must(err)
	f.Expect(append(ids, "2024-03-22|"+awkward)...)
	if left := b.leftovers(); len(left) > 0 {
		f.Errorf("%q is left behind", left)
	}
}

// checkCopying takes the awkward shop's March 12, which holds the amount 1200, to an environment and back.
func checkCopying(f *storetest.Fixture, b backend) {
	production := f.Project
	p, err := production.InEnvironment("conformance")
	f.Must(err)
	f.Must(environment.Create(f.Context(), p))
	f.Project = p
	set, own := f.Open()
	theirs, err := set.Store(p.StoreName("d", true))
	f.Must(err)
	target := store.Target{Slice: store.Slice{Keys: []string{awkward}, Periods: f.March(12, 12)}, Attempt: store.Attempt{Owner: "copy"}}
	copyTo := func(to, from store.Store) {
		f.Helper()
		f.Must(to.(store.Copier).StageCopy(f.Context(), target, from))
		_, err := to.(store.Copier).Publish(f.Context(), target, func() error { return nil })
		f.Must(err)
		if got := f.Query(store.Selection{Slices: []store.Slice{target.Slice}}, "sum(amount)"); got != "1200" {
			f.Errorf("the copy sums to %s", got)
		}
	}
	copyTo(own, theirs)
	f.Expect("2024-03-12|" + awkward)
	b.add(12, awkward, 1)
	f.Project = production
	copyTo(theirs, own)
	f.Must(environment.Remove(f.Context(), p))
	if left := b.leftovers(); len(left) > 0 {
		f.Errorf("%q is left behind", left)
	}
}

// checkKeeping sets aside and removes the awkward shop's March 9, which holds the amount 900.
func checkKeeping(f *storetest.Fixture, b backend, ids []string) {
	set, s := f.Open()
	ninth := store.Slice{Keys: []string{awkward}, Periods: f.March(9, 9)}
	setAside := func() string {
		where, err := s.(store.Keeper).SetAside(f.Context(), ninth.Keys, ninth.Periods.Lo)
		f.Must(err)
		return where
	}
	occupied := func(want ...bool) {
		got, err := s.(store.Keeper).Occupied(f.Context(), store.Slice{Keys: ninth.Keys, Periods: f.March(8, 9)})
		if f.Must(err); !slices.Equal(got, want) {
			f.Errorf("of March 8 and 9, %v is occupied", got)
		}
	}
	occupied(false, true)
	first, second := setAside(), setAside()
	if first == "" || first == second {
		f.Errorf("it was set aside in %q, and then in %q", first, second)
	}
	f.Expect(ids...)
	f.Must(s.(store.Writer).Recover(f.Context(), "altered"))
	f.Must(s.(store.Remover).Remove(f.Context(), store.Slice{Keys: ninth.Keys, Periods: f.March(8, 9)}))
	f.Expect(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "2024-03-09|"+awkward })...)
	occupied(false, false)
	if setAside() != "" {
		f.Error("a partition that is gone was set aside")
	}

	session, err := set.Duck().Session(f.Context(), "UTC")
	f.Must(err)
	defer session.Release()
	_, err = s.(store.Readable).Rows(f.Context(), session, store.Selection{Slices: []store.Slice{ninth}})
	if !f.Project.Datasets["d"].HoldsRows && fault.KindOf(err) != fault.Unmet {
		f.Errorf("reading files that are gone gave %v", err)
	}

	amount := b.readCopy(first)
	if !strings.HasSuffix(strings.TrimSpace(amount), "900") {
		f.Errorf("the copy holds %q", amount)
	}
}
