package store_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestActivity(t *testing.T) {
	for _, settings := range []string{`path: "d/{date}.csv"`, "file: d/*.csv, time_column: day"} {
		f := storetest.New(t)
		f.Declare("grain: day, "+settings, "")
		f.Write("d/2024-03-01.csv", "day\n2024-03-01\n")
		f.Write("d/2024-03-02.csv", "day\n2024-03-02\n")
		path := filepath.Join(f.Dir, "d/2024-03-01.csv")
		_, s := f.Open()
		var last store.Activity
		look := func(when string, times, sizes bool) {
			t.Helper()
			sel := store.Selection{Slices: []store.Slice{{Periods: f.March(1, 1)}}}
			now, err := s.(store.Watcher).Activity(t.Context(), sel)
			f.Must(err)
			if (now.Times != last.Times) != times || (now.Sizes != last.Sizes) != sizes {
				t.Errorf("%s, %s: %v became %v", settings, when, last, now)
			}
			last = now
		}
		look("at first", true, true)
		f.Write("d/2024-03-02.csv", "day\n2024-03-02\n2024-03-02\n")
		look("another file is written", false, false)
		f.Must(os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
		look("touched", true, false)
		time.Sleep(20 * time.Millisecond) // a tick of the kernel's clock
		f.Must(os.Link(path, filepath.Join(f.Dir, "backup")))
		look("linked", true, true)
		f.Must(os.Remove(path))
		look("gone", true, true)
	}
}

func TestASilentStoreTimesOut(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts connections, and nothing answers
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close() //nolint:errcheck // nothing was written
	t.Setenv("PARTITA_STORE_TIMEOUT", "1s")
	testserver.UseS3(t, "http://"+silent.Addr().String())
	for settings, scheme := range map[string]string{
		`path: "s3://lake/{date}"`:                 "",
		"probe: sleep 600":                         "",
		"druid: d, connection: c":                  "http",
		"table: d, connection: c, time_column: at": "postgres",
	} {
		f := storetest.New(t)
		address := ""
		if scheme != "" {
			address = fmt.Sprintf("%s://%s/", scheme, silent.Addr())
		}
		f.Declare("grain: day, "+settings, address)
		f.Refusal("no answer within 1s", "PARTITA_STORE_TIMEOUT")
	}
}

func TestLeftovers(t *testing.T) {
	leftovers := []string{"out/2023/old.csv", "out/dt=2024-01-01/_SUCCESS", "out/dt=2024-01-01/part-0.parquet"}
	spared := []string{
		"out/dt=2024-01-01/c=FR/part-0.parquet", "out/dt=2024-01-01/c=undeclared/part-0.parquet",
		"out/dt=2024-01-02/source.csv", "out/dt=latest/part-0.parquet", "out/notes.txt", "far/2024/a.csv",
		"out/.partita-altered/x/dt=2024-01-01/a", "out/2023/.git/config",
	}
	for _, root := range []string{"", "s3://lake/"} {
		t.Run(root, func(t *testing.T) {
			f := storetest.New(t)
			put, holds := f.Write, func(name string) bool { return localfs.Exists(filepath.Join(f.Dir, name)) }
			if root != "" {
				server := testserver.StartS3(t)
				testserver.UseS3(t, server.Endpoint)
				put, holds = server.Put, func(name string) bool { return len(server.Keys(name)) > 0 }
			}
			for _, name := range slices.Concat(leftovers, spared) {
				put(name, "x")
			}
			own := []string{"out/2022/job.sh", "out/2022/ledger.db-wal", "out/2022/rows.json", "README"}
			for _, name := range own {
				f.Write(name, "x")
			}
			f.Write(project.FileName, strings.ReplaceAll(`
start: 2024-01-01
ledger: out/2022/ledger.db
datasets:
  d: {grain: day, keys: {c: [FR]}, path: "@out/dt={date}/c={c}", run: sh out/2022/job.sh}
  source: {grain: day, path: "@out/dt={date}/source.csv"}
  rows: {file: "out/**/*.json"}
`, "@", root))
			var err error
			f.Project, err = project.Load(f.Dir, os.LookupEnv)
			f.Must(err)
			_, s := f.Open()
			earlier := []string{root + "out/dt={date}", root + "out/{year}/{name}", root + "far/{year}", "{anything}"}
			found, err := s.(store.Tidier).Leftovers(t.Context(), earlier)
			f.Must(err)
			if strings.ReplaceAll(strings.Join(found, " "), "s3://lake/", "") != strings.Join(leftovers, " ") {
				t.Fatalf("got %q", found)
			}
			if s.(store.Tidier).RemoveLeftovers(t.Context(), []string{root + spared[0]}) == nil {
				t.Error("a partition's file passed for a leftover")
			}
			f.Must(s.(store.Tidier).RemoveLeftovers(t.Context(), found))
			if slices.ContainsFunc(leftovers, holds) || !holds(spared[0]) {
				t.Error("the wrong files were removed")
			}
		})
	}
}
