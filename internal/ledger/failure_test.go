package ledger

import (
	"bytes"
	"maps"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestADamagedFileIsRefusedAndLeftAlone(t *testing.T) {
	path := inSQLite(t)
	l := must(Open(t.Context(), path))
	load(t, l).addBuild("owner1", "log")
	check(t, l.Close())
	whole := must(os.ReadFile(path))
	for name, content := range map[string][]byte{"empty": {}, "cut short": whole[:len(whole)/3], "text": bytes.Repeat([]byte("text "), 1000)} {
		t.Run(name, func(t *testing.T) {
			path := inSQLite(t)
			check(t, os.WriteFile(path, content, 0o666))
			_, err := Open(t.Context(), path)
			wantError(t, err, "is damaged")
			if !bytes.Equal(must(os.ReadFile(path)), content) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestAServerThatIsSilentFromTheStartGetsOneTimeout(t *testing.T) {
	t.Setenv("PARTITA_STORE_TIMEOUT", "1s")
	silent := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer silent.Close() //nolint:errcheck
	_, err := Open(t.Context(), "postgres://partita@"+silent.Addr().String()+"/ledger?sslmode=prefer")
	wantError(t, err, "no answer within 1s of connecting")

	check(t, must(silent.Accept()).Close())
	check(t, silent.SetDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := silent.Accept(); err == nil {
		t.Error("it tried a second connection")
	}
}

// A file lock ends only with its process, so only PostgreSQL's leases can be lost.
func TestPostgresFailures(t *testing.T) {
	server := testserver.StartPostgres(t)
	fresh := inPostgres(server)

	t.Run("a holder that lost its lease cannot commit", func(t *testing.T) {
		ctx, location := t.Context(), fresh(t)
		ours, theirs := open(t, location), open(t, location)
		v := load(t, ours)
		v.Fence = must(ours.Hold(ctx, "name1"))
		execute(t, theirs, "UPDATE partita_leases SET expires = 0")
		successor := must(theirs.Hold(ctx, "name1"))
		if successor == nil {
			t.Fatal("an expired lease cannot be taken")
		}
		defer successor.Release()
		before := dump(t, theirs)
		wantError(t, v.Update(ctx, func() error {
			v.build("2024-03")
			return nil
		}), "lost its lease")
		if v.Fence.Release(); !maps.Equal(before, dump(t, theirs)) || !must(theirs.Held(ctx, "name1")) {
			t.Error("it wrote, or it released its successor's lease")
		}
	})

	t.Run("no error has the password", func(t *testing.T) {
		for _, url := range []string{
			strings.Replace(server.URL, "/postgres?", "/absent?", 1),
			strings.Replace(server.URL, "partita:", "nobody:", 1),
			server.URL + "&connect_timeout=soon",
		} {
			if _, err := Open(t.Context(), url); err == nil || strings.Contains(err.Error(), testserver.PostgresPassword) {
				t.Errorf("got the error %v", err)
			}
		}
	})

	t.Run("a schema that is absent or forbidden is named as the cause", func(t *testing.T) {
		_, err := Open(t.Context(), server.URL+"&search_path=absent")
		wantError(t, err, "search_path absent")
		wantError(t, err, "CREATE SCHEMA")
		server.Exec("CREATE ROLE guest LOGIN PASSWORD '" + testserver.PostgresPassword + "'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
		_, err = Open(t.Context(), strings.Replace(server.URL, "partita:", "guest:", 1))
		wantError(t, err, "grant the URL's role")
	})

	t.Run("a writer that waits for another has not met silence", func(t *testing.T) {
		t.Setenv("PARTITA_STORE_TIMEOUT", "3s")
		location := fresh(t)
		ours, theirs := open(t, location), load(t, open(t, location))
		written := make(chan error)
		theirs.update(func() {
			go func() { written <- ours.SetNote(t.Context(), "memo", []byte("note")) }()
			time.Sleep(4 * time.Second)
		})
		check(t, <-written)
	})

	t.Run("a silent server is an error, and its return loses nothing", func(t *testing.T) {
		t.Setenv("PARTITA_STORE_TIMEOUT", "3s")
		pooler := testserver.StartPgBouncer(t, server)
		l := open(t, inPostgresAt(server, pooler.URL)(t))
		v := load(t, l)
		v.update(func() { v.build("2024-03") })
		err := v.Update(t.Context(), func() error {
			pooler.Freeze()
			v.build("2024-04")
			return nil
		})
		wantError(t, err, "no answer within 3s")
		_, err = l.Builds(t.Context(), 1) // on a new connection
		if wantError(t, err, "no answer within 3s"); fault.KindOf(err) != fault.Storage {
			t.Errorf("the error's kind is %d", fault.KindOf(err))
		}
		pooler.Thaw()
		v = load(t, l)
		v.wantSet("present", v.World.Record(v.clean).Present, "2024-03")
	})

	t.Run("schemas that share a pooler's sessions stay apart, in any mode", func(t *testing.T) {
		pooler := testserver.StartPgBouncer(t, server)
		for _, mode := range []string{"cache_describe", "describe_exec", "exec", "simple_protocol"} {
			l := open(t, inPostgresAt(server, pooler.URL+"&default_query_exec_mode="+mode)(t))
			if entries := must(l.Catalog(t.Context())).Entries; len(entries) > 0 {
				t.Fatalf("with %s, a new ledger holds %+v", mode, entries)
			}
			writeOdd(t, l)
			wantOdd(t, l)
		}
	})

	t.Run("an earlier release's ledger is made fit for a publication", func(t *testing.T) {
		location := fresh(t)
		l := open(t, location)
		execute(t, l, "ALTER TABLE partita_meta REPLICA IDENTITY DEFAULT")
		server.Exec("CREATE PUBLICATION everything FOR ALL TABLES")
		defer server.Exec("DROP PUBLICATION everything")
		v := load(t, l)
		wantError(t, v.Update(t.Context(), func() error {
			v.build("2024-03")
			return nil
		}), "run any partita command")
		v = load(t, open(t, location))
		v.update(func() { v.build("2024-03") })
	})

	t.Run("an outage is an error, and a restart loses nothing", func(t *testing.T) {
		l := open(t, fresh(t))
		v := load(t, l)
		v.update(func() { v.build("2024-03") })
		server.Stop()
		_, err := l.Builds(t.Context(), 1)
		if err == nil || fault.KindOf(err) != fault.Storage {
			t.Errorf("got the error %v", err)
		}
		server.Restart()
		v = load(t, l)
		v.wantSet("present", v.World.Record(v.clean).Present, "2024-03")
	})
}
