package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/testserver"
)

// awkward is a key value that must stay text in paths, queries and ids.
const awkward = "o'neil/../*|é"

// backend is one kind of store, set up for a daily dataset with the key shop.
type backend struct {
	settings, url string
	// add gives a partition of March 2024 another row, as some other program would.
	add func(day int, shop string, amount int)
	// stop puts the store out of reach, and resume brings it back.
	stop, resume func()
	// leftovers lists what is staged. It is nil for a store that Partita does not write.
	leftovers func() []string
}

func hiveFile(day int, shop string, amount int) (name, content string) {
	folder := strings.NewReplacer("'", "%27", "/", "%2F", "*", "%2A").Replace(shop)
	return fmt.Sprintf("d/shop=%s/day=2024-03-%02d/part-%d.csv", folder, day, amount), fmt.Sprintf("amount\n%d\n", amount)
}

// spoil replaces a file or folder with junk, and mend puts it back.
func (f *fixture) spoil(name, junk string) (spoil, mend func()) {
	path := filepath.Join(f.dir, name)
	return func() { f.must(os.Rename(path, path+".away")); f.write(name, junk) },
		func() { f.must(errors.Join(os.Remove(path), os.Rename(path+".away", path))) }
}

func (f *fixture) staged(driver, address, query string) (names []string) {
	db, err := sql.Open(driver, address)
	f.must(err)
	var name string
	f.must(withConn(f.Context(), db, func(conn *sql.Conn) error {
		return duck.EachRow(f.Context(), conn, query+" LIKE 'partita_staged%'", []any{&name}, func() error {
			names = append(names, name)
			return nil
		})
	}))
	f.must(db.Close())
	return names
}

func tableBackend(url string, exec func(string)) backend {
	exec("CREATE TABLE sales (day DATE, shop TEXT, amount INTEGER)")
	return backend{settings: "table: sales, connection: c, time_column: day", url: url, add: func(day int, shop string, amount int) {
		exec(fmt.Sprintf("INSERT INTO sales VALUES ('2024-03-%02d', %s, %d)", day, duck.Text(shop), amount))
	}}
}

func (f *fixture) sqlite(statements string) {
	f.Helper()
	db, err := sql.Open("sqlite3", filepath.Join(f.dir, "shop.db"))
	f.must(err)
	_, err = db.Exec(statements)
	f.must(errors.Join(err, db.Close()))
}

var backends = map[string]func(*fixture) backend{
	"folder": func(f *fixture) (b backend) {
		b.settings = `path: "d/shop={shop}/day={date}"`
		b.add = func(day int, shop string, amount int) { f.write(hiveFile(day, shop, amount)) }
		b.stop, b.resume = f.spoil("d", "")
		b.leftovers = func() []string {
			names, err := filepath.Glob(filepath.Join(f.dir, "d", ".partita*"))
			f.must(err)
			return names
		}
		return b
	},
	"s3": func(f *fixture) backend {
		server := testserver.StartS3(f)
		testserver.UseS3(f, server.Endpoint)
		f.Setenv("AWS_MAX_ATTEMPTS", "1")
		return backend{
			settings:  `path: "s3://lake/d/shop={shop}/day={date}"`,
			add:       func(day int, shop string, amount int) { server.Put(hiveFile(day, shop, amount)) },
			stop:      server.Stop,
			resume:    server.Restart,
			leftovers: func() []string { return server.Keys("d/.partita") },
		}
	},
	"file": func(f *fixture) (b backend) {
		text := "day,shop,amount\n"
		f.write("d.csv", text)
		b.settings = "file: d.csv, time_column: day"
		b.add = func(day int, shop string, amount int) {
			text += fmt.Sprintf("2024-03-%02d,%s,%d\n", day, shop, amount)
			f.write("d.csv", text)
		}
		b.stop, b.resume = f.spoil("d.csv", "day,shop\n\"cut off")
		return b
	},
	"postgres": func(f *fixture) backend {
		server := testserver.StartPostgres(f)
		b := tableBackend(server.URL, server.Exec)
		b.stop, b.resume = server.Stop, server.Restart
		b.leftovers = func() []string { return f.staged("pgx", server.URL, "SELECT tablename FROM pg_tables WHERE tablename") }
		return b
	},
	"sqlite": func(f *fixture) backend {
		b := tableBackend("sqlite:shop.db", f.sqlite)
		b.stop, b.resume = f.spoil("shop.db", strings.Repeat("junk", 2000))
		b.leftovers = func() []string {
			return f.staged("sqlite3", filepath.Join(f.dir, "shop.db"), "SELECT name FROM sqlite_master WHERE name")
		}
		return b
	},
	"duckdb": func(f *fixture) backend {
		b := tableBackend("duckdb:shop.duckdb", func(statement string) { f.duck("ATTACH './shop.duckdb'; USE shop; " + statement) })
		b.stop, b.resume = f.spoil("shop.duckdb", strings.Repeat("junk", 2000))
		b.leftovers = func() []string {
			return f.staged("duckdb", filepath.Join(f.dir, "shop.duckdb"), "SELECT table_name FROM duckdb_tables() WHERE table_name")
		}
		return b
	},
	"probe": func(f *fixture) (b backend) {
		text := ""
		f.write("ids", text)
		b.settings = "probe: cat ids && ! grep -q down ids"
		b.add = func(day int, shop string, amount int) {
			text += fmt.Sprintf("2024-03-%02d|%s\t%d\n", day, strings.NewReplacer("/", "%2F", "|", "%7C").Replace(shop), amount)
			f.write("ids", text)
		}
		b.stop, b.resume = f.spoil("ids", "2024-03-09|007\tdown\n")
		return b
	},
	"druid": func(f *fixture) backend {
		server := newFakeDruid(f)
		server.add("2020-01-01T05:00:00.000Z", "2020-01-02T05:00:00.000Z", "0", nil)
		return backend{
			settings: "druid: sales, connection: c",
			url:      server.url,
			add: func(day int, _ string, amount int) {
				cal := f.project.Datasets["d"].Calendar
				instants := cal.Instants(f.march(day, day))
				server.add(cal.Zone().Format(instants.Lo), cal.Zone().Format(instants.Hi), "1", map[string]any{"partition_num": amount})
			},
			stop:   func() { server.cutOff.Store(true) },
			resume: func() { server.cutOff.Store(false) },
		}
	},
}

var traits = map[string]Traits{
	"folder": {AtomicReplace: true}, "postgres": {AtomicReplace: true}, "sqlite": {AtomicReplace: true},
	"duckdb": {AtomicReplace: true}, "s3": {ExactSignatures: true}, "file": {ExactSignatures: true},
	"probe": {ExactSignatures: true}, "druid": {ExactSignatures: true},
}

func TestConformance(t *testing.T) {
	for name, setUp := range backends {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			b := setUp(f)
			settings := fmt.Sprintf("grain: day, keys: {shop: ['007', %q]}, %s", awkward, b.settings)
			f.declare(settings, b.url)
			f.expect()

			// March 10 is 23 hours long.
			for _, day := range []int{10, 9, 12} {
				b.add(day, "007", day)
				b.add(day, awkward, 100*day)
			}
			var ids []string
			for _, day := range []string{"09", "10", "12"} {
				ids = append(ids, "2024-03-"+day+"|007", "2024-03-"+day+"|"+awkward)
			}
			before := f.expect(ids...)
			b.add(10, "007", 5)
			for id, signature := range f.expect(ids...) {
				if moved := signature != before[id]; moved != (id == "2024-03-10|007") && (name != "druid" || !strings.Contains(id, "-10|")) {
					t.Errorf("the signature of %s moved: %v", id, moved)
				}
			}
			before = f.expect(ids...)
			_, s := f.open()
			one := Slice{[]string{awkward}, f.march(10, 10)}
			groups, err := s.Scan(t.Context(), one.Query())
			if f.must(err); one.Signatures(groups)[0] != before["2024-03-10|"+awkward] {
				t.Error("a narrow scan gives another signature than a wide one")
			}
			if (one.Entries(groups)[0].Rows == 1) != f.project.Datasets["d"].HoldsRows {
				t.Errorf("it counts the rows of %v", groups)
			}
			if s.Traits() != traits[name] {
				t.Errorf("its traits are %+v", s.Traits())
			}
			if _, ok := s.(Readable); ok {
				checkReading(f)
			}
			checkOutage(f, b, s, before)
			if b.leftovers != nil {
				f.declare(settings+", sql: select 1", b.url)
				checkWriting(f, b, ids)
				checkKeeping(f, append(ids, "2024-03-22|"+awkward))
			}
		})
	}
}

func checkReading(f *fixture) {
	sel := Selection{Slices: []Slice{{[]string{"007"}, f.march(10, 10)}, {[]string{"007"}, f.march(12, 12)}, {[]string{awkward}, f.march(9, 9)}}}
	const summary = "concat_ws(' ', sum(amount), min(shop), max(shop), min(day), max(day), any_value(typeof(day)))"
	if got, want := f.query(sel, summary), "927 007 "+awkward+" 2024-03-09 2024-03-12 DATE"; got != want {
		f.Errorf("got %q, want %q", got, want)
	}
	if got := f.query(Selection{}, "coalesce(sum(amount), 0) + count(shop) + count(day)"); !strings.HasPrefix(got, "0") {
		f.Errorf("a view of no partitions sums to %s", got)
	}
}

// checkOutage stops the store under a Set that has already used it.
func checkOutage(f *fixture, b backend, s Store, before map[string]uint64) {
	b.stop()
	_, err := f.scan(s)
	if err == nil || fault.KindOf(err) != fault.Storage || !strings.HasPrefix(err.Error(), "d: cannot") {
		f.Fatalf("a store that is down gave %v", err)
	}
	for _, secret := range []string{testserver.PostgresPassword, testserver.S3SecretKey, druidPassword} {
		if strings.Contains(err.Error(), secret) {
			f.Errorf("%q holds a secret", err)
		}
	}
	b.resume()
	if after, err := f.scan(s); err != nil || fmt.Sprint(after) != fmt.Sprint(before) {
		f.Errorf("once back, it gave %v, %v", after, err)
	}
}

// stage stages one row for a day of the awkward shop.
func (f *fixture) stage(day, amount int, owner string) Target {
	f.Helper()
	set, s := f.open()
	target := Target{Slice{[]string{awkward}, f.march(day, day)}, Attempt{owner, int64(amount)}}
	if stager, ok := s.(Stager); ok {
		outputs, err := stager.Stage(target)
		f.must(err)
		f.must(os.WriteFile(filepath.Join(outputs[0].Path, "new.csv"), fmt.Appendf(nil, "amount\n%d\n", amount), 0o666))
		f.must(stager.Seal(f.Context(), target))
		return target
	}
	session, err := set.Duck().Session(f.Context(), "America/New_York")
	f.must(err)
	defer session.Release()
	rows := session.TemporaryTable()
	f.must(session.Exec(f.Context(), fmt.Sprintf("CREATE TABLE %s AS SELECT %d AS amount", rows, amount)))
	_, err = s.(TableWriter).StageRows(f.Context(), target, session, rows)
	f.must(err)
	return target
}

func checkWriting(f *fixture, b backend, ids []string) {
	_, s := f.open() // not the Set that stages, as on a cluster
	w, held, lost := s.(Writer), func() error { return nil }, errors.New("lost")
	holds := func(target Target, want string) {
		f.Helper()
		if got := f.query(Selection{Slices: []Slice{target.Slice}}, "sum(amount)"); got != want {
			f.Errorf("the partition sums to %s, want %s", got, want)
		}
	}

	isStaged := func(target Target, want bool) {
		f.Helper()
		if signature, err := w.Inspect(f.Context(), target); err != nil || (signature != 0) != want {
			f.Errorf("what is staged has the signature %d: %v", signature, err)
		}
	}

	target := f.stage(10, 1, "a")
	isStaged(target, true)
	before := f.expect(ids...)
	if _, err := w.Publish(f.Context(), target, func() error { return lost }); !errors.Is(err, lost) {
		f.Errorf("publishing without a claim gave %v", err)
	}
	holds(target, "1000")
	b.stop()
	if _, err := w.Publish(f.Context(), target, held); err == nil || fault.KindOf(err) != fault.Storage {
		f.Errorf("publishing to a store that is down gave %v", err)
	}
	b.resume()
	holds(target, "1000")
	written, err := w.Publish(f.Context(), target, held)
	f.must(errors.Join(err, w.Sync(f.Context())))
	holds(target, "1")
	isStaged(target, false)
	before["2024-03-10|"+awkward] = written[0].Signature
	if after := f.expect(ids...); fmt.Sprint(after) != fmt.Sprint(before) {
		f.Errorf("got %v, want %v", after, before)
	}

	f.must(w.Discard(f.Context(), f.stage(20, 2, "a")))
	f.stage(21, 3, "dead")
	alive := f.stage(22, 4, "dead2")
	f.must(w.Recover(f.Context(), "dead"))
	_, err = w.Publish(f.Context(), alive, held)
	f.must(err)
	f.expect(append(ids, "2024-03-22|"+awkward)...)
	if left := b.leftovers(); len(left) > 0 {
		f.Errorf("%q is left behind", left)
	}
}
