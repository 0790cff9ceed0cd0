package store_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// lake is a place for files, local or in S3.
type lake struct {
	*storetest.Fixture
	put  func(name, content string)
	root string // of paths in the project
	url  string // of locations
}

func (l lake) declare(path, more string) {
	l.Helper()
	l.Declare(`grain: day, path: "`+l.root+path+`"`+more, "")
}

func inEachLake(t *testing.T, test func(lake)) {
	t.Run("folder", func(t *testing.T) {
		f := storetest.New(t)
		test(lake{f, f.Write, "", f.Dir + "/"})
	})
	t.Run("s3", func(t *testing.T) {
		server := testserver.StartS3(t)
		testserver.UseS3(t, server.Endpoint)
		test(lake{storetest.New(t), server.Put, "s3://lake/", "s3://lake/"})
	})
}

func TestLayoutsWithStars(t *testing.T) {
	inEachLake(t, func(l lake) {
		allThatMatchesIsOnePartition(l)
		starsInFoldersGiveColumns(l)
		everyPieceNeedsItsMarker(l)
		l.put("tables/t/_delta_log/0.json", "")
		l.put("tables/t/2024-03-01.csv", "n\n1\n")
		l.declare("tables/*/{date}.csv", "")
		l.Refusal("Delta")
	})
}

func allThatMatchesIsOnePartition(l lake) {
	l.put("x/o_2024-03-01_b.csv", "n\n2\n")
	l.put("x/o_2024-03-01_a.csv", "n\n1\n")
	l.put("x/o_2024-03-02_c.csv", "n\n4\n")
	l.put("x/o_2024-03-03_d.csv.tmp", "n\n8\n")
	l.declare("x/o_{date}_*", "")
	before := l.Expect("2024-03-01", "2024-03-02")
	both := store.Selection{Slices: []store.Slice{{Periods: l.March(1, 2)}}}
	_, s := l.Open()
	_, err := l.Scan(s)
	l.Must(err)

	l.put("x/o_2024-03-02_e.csv", "n\n16\n")
	after := l.Expect("2024-03-01", "2024-03-02")
	if after["2024-03-01"] != before["2024-03-01"] || after["2024-03-02"] == before["2024-03-02"] {
		l.Errorf("a new piece took the signatures from %v to %v", before, after)
	}
	locations, err := s.(store.Lister).Locations(l.Context(), both)
	l.Must(err)
	got := strings.ReplaceAll(strings.Join(locations, " "), l.url+"x/o_2024-03-", "")
	if got != "01_a.csv 01_b.csv 02_c.csv 02_e.csv" {
		l.Errorf("got the locations %q", locations)
	}
	if sum := l.Query(both, "sum(n)"); sum != "23" {
		l.Errorf("got the sum %s", sum)
	}
	_, err = s.(store.Lister).Locations(l.Context(), store.Selection{Slices: []store.Slice{{Periods: l.March(3, 3)}}})
	if err == nil {
		l.Error("a partition that nothing matches has a location")
	}
}

func starsInFoldersGiveColumns(l lake) {
	l.put("h/region=a%3Ab/dt=2024-03-01/p.csv", "n\n1\n")
	l.put("h/region=eu/dt=2024-03-01/p.csv", "n\n2\n")
	l.declare("h/region=*/dt={date}", "")
	first := store.Selection{Slices: []store.Slice{{Periods: l.March(1, 1)}}}
	if got := l.Query(first, "string_agg(concat_ws(' ', region, dt, n), ', ' ORDER BY n)"); got != "a:b 2024-03-01 1, eu 2024-03-01 2" {
		l.Errorf("got %s", got)
	}
}

func everyPieceNeedsItsMarker(l lake) {
	for _, name := range []string{"01/run-a/p.csv", "01/run-a/DONE", "02/run-a/p.csv", "02/run-a/DONE", "02/run-b/p.csv", "03/part-0.csv", "03/DONE", "04/part-0.csv"} {
		l.put("m/2024-03-"+name, "n\n1\n")
	}
	l.declare("m/{date}/run-*", ", marker: DONE")
	l.Expect("2024-03-01")
	l.declare("m/{date}/part-*.csv", ", marker: DONE")
	l.Expect("2024-03-03")
	_, s := l.Open()
	third := store.Slice{Periods: l.March(3, 3)}
	if groups, err := s.Scan(l.Context(), third.Query()); err != nil || slices.Contains(third.Signatures(groups), 0) {
		l.Errorf("a narrow scan missed the marker: %v", err)
	}
}

func TestAMarkerAboveThePartitions(t *testing.T) {
	inEachLake(t, func(l lake) {
		l.put("spark/dt=2024-03-01/part-0.csv", "n\n1\n")
		l.put("spark/dt=2024-03-02/_temporary/part-0.csv", "n\n1\n")
		l.put("spark/_SUCCESS.old", "")
		l.declare("spark/dt={date}", ", marker: /_SUCCESS")
		l.Expect()
		l.Mentions(strings.Join(l.Warnings, "\n"), "spark has no _SUCCESS")
		l.put("spark/_SUCCESS", "")
		before := l.Expect("2024-03-01")
		l.put("spark/_SUCCESS", "written again")
		if after := l.Expect("2024-03-01"); after["2024-03-01"] != before["2024-03-01"] {
			l.Error("the marker is part of a signature")
		}

		l.put("keyed/a/2024-03-01.csv", "n\n1\n")
		l.put("keyed/DONE", "")
		l.declare("keyed/{k}/{date}.csv", ", keys: {k: discover}, marker: /DONE")
		l.Expect("2024-03-01|a")

		l.declare("out/{date}.csv", ", run: x, marker: /_SUCCESS")
		_, s := l.Open()
		target := store.Target{Slice: store.Slice{Periods: l.March(1, 1)}, Attempt: store.Attempt{Owner: "a"}}
		outputs, err := s.(store.Stager).Stage(target)
		l.Must(err)
		l.Must(os.WriteFile(filepath.Clean(outputs[0].Path), []byte("n\n1\n"), 0o666))
		l.Must(s.(store.Stager).Seal(l.Context(), target))
		_, err = s.(store.Stager).Publish(l.Context(), target, func() error { return nil })
		l.Must(err)
		l.Expect("2024-03-01")
	})
}
