package store

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/testserver"
)

// checkKeeping sets aside and removes the awkward shop's March 9, which holds the amount 900.
func checkKeeping(f *fixture, ids []string) {
	set, s := f.open()
	ninth := Slice{[]string{awkward}, f.march(9, 9)}
	setAside := func() string {
		where, err := s.(Keeper).SetAside(f.Context(), ninth.Keys, ninth.Periods.Lo)
		f.must(err)
		return where
	}
	occupied := func(want ...bool) {
		got, err := s.(Keeper).Occupied(f.Context(), Slice{ninth.Keys, f.march(8, 9)})
		if f.must(err); !slices.Equal(got, want) {
			f.Errorf("of March 8 and 9, %v is occupied", got)
		}
	}
	occupied(false, true)
	first, second := setAside(), setAside()
	if first == "" || first == second {
		f.Errorf("it was set aside in %q, and then in %q", first, second)
	}
	f.expect(ids...)
	f.must(s.(Writer).Recover(f.Context(), "altered"))
	f.must(s.(Remover).Remove(f.Context(), Slice{ninth.Keys, f.march(8, 9)}))
	f.expect(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "2024-03-09|"+awkward })...)
	occupied(false, false)
	if setAside() != "" {
		f.Error("a partition that is gone was set aside")
	}

	session, err := set.Duck().Session(f.Context(), "UTC")
	f.must(err)
	defer session.Release()
	_, err = s.(Readable).Rows(f.Context(), session, Selection{Slices: []Slice{ninth}})
	if !f.project.Datasets["d"].HoldsRows && fault.KindOf(err) != fault.Unmet {
		f.Errorf("reading files that are gone gave %v", err)
	}

	var amount string
	switch s := s.(type) {
	case *tableStore:
		f.must(s.db.use(f.Context(), s.zone(), false, func(conn *sql.Conn) error {
			return conn.QueryRowContext(f.Context(), "SELECT CAST(sum(amount) AS TEXT) FROM "+first).Scan(&amount)
		}))
	case *bucketStore:
		key := strings.TrimPrefix(first, s.url("")) + "/part-900.csv"
		f.must(s.bucket.download(f.Context(), object{key: key}, filepath.Join(f.dir, "copy")))
		amount = f.read("copy")
	default:
		amount = f.read(first + "/part-900.csv")
	}
	if !strings.HasSuffix(strings.TrimSpace(amount), "900") {
		f.Errorf("the copy holds %q", amount)
	}
}

func (f *fixture) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	f.must(err)
	return string(data)
}

func TestACopyInTheProjectsFolderIsNobodysData(t *testing.T) {
	f := newFixture(t)
	settings := `grain: day, keys: {k: discover}, path: "{k}/{date}", run: x, watch: "**/*.csv"`
	f.write("a/2024-03-01/part.csv", "1")
	f.write("elsewhere.txt", "2")
	f.must(os.Symlink("../../elsewhere.txt", filepath.Join(f.dir, "a/2024-03-01/link")))
	f.declare(settings, "")
	hash := f.project.Datasets["d"].Job.Hash
	_, s := f.open()
	where, err := s.(Keeper).SetAside(t.Context(), []string{"a"}, f.march(1, 1).Lo)
	f.must(err)
	f.mentions(f.read(where+"/part.csv")+f.read(where+"/link"), "12")
	f.declare(settings, "")
	f.expect("2024-03-01|a")
	if f.project.Datasets["d"].Job.Hash != hash {
		t.Error("the copy became part of the job")
	}
}

func TestRemoveFollowsNoLink(t *testing.T) {
	f := newFixture(t)
	f.declare(`grain: day, keys: {k: discover}, path: "d/{k}/{year}-{month}-{day}", run: x`, "")
	f.write("archive/2024-03-01/part", "kept")
	f.write("d/a/2024-03-02/part", "")
	f.write("d/a/2024-3-2/part", "")
	f.must(os.Symlink("../../archive/2024-03-01", filepath.Join(f.dir, "d/a/2024-03-01")))
	f.must(os.Symlink("../archive", filepath.Join(f.dir, "d/b")))
	_, s := f.open()
	f.must(s.(Remover).Remove(t.Context(), Slice{[]string{"a"}, f.march(1, 2)}))
	if s.(Remover).Remove(t.Context(), Slice{[]string{"b"}, f.march(1, 1)}) == nil {
		t.Error("a partition behind a link was removed")
	}
	f.read("archive/2024-03-01/part")
	left, err := os.ReadDir(filepath.Join(f.dir, "d"))
	if err != nil || len(left) != 1 {
		t.Errorf("the root holds %v, %v", left, err)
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
			f := newFixture(t)
			put, holds := f.write, func(name string) bool { return exists(filepath.Join(f.dir, name)) }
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
				f.write(name, "x")
			}
			f.write(project.FileName, strings.ReplaceAll(`
start: 2024-01-01
ledger: out/2022/ledger.db
datasets:
  d: {grain: day, keys: {c: [FR]}, path: "@out/dt={date}/c={c}", run: sh out/2022/job.sh}
  source: {grain: day, path: "@out/dt={date}/source.csv"}
  rows: {file: "out/**/*.json"}
`, "@", root))
			var err error
			f.project, err = project.Load(f.dir, os.LookupEnv)
			f.must(err)
			_, s := f.open()
			earlier := []string{root + "out/dt={date}", root + "out/{year}/{name}", root + "far/{year}", "{anything}"}
			found, err := s.(Tidier).Leftovers(t.Context(), earlier)
			f.must(err)
			if strings.ReplaceAll(strings.Join(found, " "), "s3://lake/", "") != strings.Join(leftovers, " ") {
				t.Fatalf("got %q", found)
			}
			if s.(Tidier).RemoveLeftovers(t.Context(), []string{root + spared[0]}) == nil {
				t.Error("a partition's file passed for a leftover")
			}
			f.must(s.(Tidier).RemoveLeftovers(t.Context(), found))
			if slices.ContainsFunc(leftovers, holds) || !holds(spared[0]) {
				t.Error("the wrong files were removed")
			}
		})
	}
}
