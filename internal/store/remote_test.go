package store

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestS3ListsAThousandObjectsARequest(t *testing.T) {
	const partitions = 20_000
	f := newFixture(t)
	server := testserver.StartS3(t)
	target, err := url.Parse(server.Endpoint)
	f.must(err)
	var requests, stopAt atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == stopAt.Load() {
			server.Stop()
		}
		proxy.ServeHTTP(w, r)
	}))
	defer counter.Close()
	testserver.UseS3(t, counter.URL)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")

	f.declare(`grain: hour, timezone: UTC, path: "s3://lake/raw/dt={date}/{hour}.csv"`, "")
	cal := f.project.Datasets["d"].Calendar
	first := cal.AtWall(calendar.Date(2022, 1, 1))
	periods := span.Between(first, first+partitions)
	f.must(inParallel(t.Context(), slices.Collect(periods.Values()), func(_ context.Context, ordinal int64) error {
		server.Put(cal.Date(ordinal).Format("raw/dt=2006-01-02/15.csv"), "")
		return nil
	}))
	_, s := f.open()
	groups, err := s.Scan(t.Context(), Query{Periods: periods})
	if f.must(err); len(groups[0].Entries) != partitions || requests.Load() > partitions/1000+3 {
		t.Errorf("found %d partitions in %d requests", len(groups[0].Entries), requests.Load())
	}
	requests.Store(0)
	if groups, err = s.Scan(t.Context(), Query{Periods: f.march(15, 15).Set()}); err != nil || len(groups[0].Entries) != 24 || requests.Load() > 2 {
		t.Errorf("one day took %d requests: %v", requests.Load(), err)
	}

	stopAt.Store(requests.Load() + 5)
	if groups, err = s.Scan(t.Context(), Query{Periods: periods}); err == nil || fault.KindOf(err) != fault.Storage || groups != nil {
		t.Errorf("a listing that was cut off gave %d groups, and %v", len(groups), err)
	}
}

func TestS3MarkersAndRefusals(t *testing.T) {
	f := newFixture(t)
	server := testserver.StartS3(t)
	testserver.UseS3(t, server.Endpoint)
	for _, key := range []string{"2024/3/1/a", "2024/3/1/_SUCCESS", "2024/03/02/a", "2024/03/03/", "2024/03/04_$folder$", "2024/03/05/_temporary/a"} {
		server.Put("raw/"+key, "")
	}
	server.Put("delta/_delta_log/0.json", "")
	f.declare(`grain: day, path: "s3://lake/raw/{year}/{month}/{day}"`, "")
	f.expect("2024-03-01", "2024-03-02")
	f.declare(`grain: day, path: "s3://lake/raw/{year}/{month}/{day}", marker: _SUCCESS`, "")
	f.expect("2024-03-01")
	f.declare(`grain: day, path: "s3://lake/delta/dt={date}"`, "")
	f.refusal("Delta", "probe:")
	f.declare(`grain: day, path: "s3://pond/dt={date}"`, "")
	f.refusal("NoSuchBucket")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret-key")
	f.declare(`grain: day, path: "s3://lake/raw/{date}"`, "")
	f.refusal("SignatureDoesNotMatch", "AWS keys")
}

func TestPostgresTimeColumns(t *testing.T) {
	f := newFixture(t)
	server := testserver.StartPostgres(t)
	// The clock repeats 01:00 on November 3, and skips 02:00 on March 10.
	server.Exec(`CREATE SCHEMA "my.app"; CREATE TABLE "my.app"."Events" AS
		SELECT at, at AT TIME ZONE 'America/New_York' AS wall, (at AT TIME ZONE 'America/New_York')::date AS day,
			to_char(at AT TIME ZONE 'America/New_York', 'YYYYMMDD')::int AS number, 9 AS version
		FROM generate_series('2024-01-01 00:00-05'::timestamptz, '2024-12-31 23:59-05', '20 min') at`)
	settings := `table: '"my.app".Events', connection: c, updated_column: version, `
	for _, column := range []string{"at", "wall", "day", "number"} {
		f.declare(settings+"grain: day, time_column: "+column, server.URL)
		_, s := f.open()
		logged := len(server.Log())
		found, err := f.scan(s)
		if queries := strings.Count(server.Log()[logged:], "Events"); err != nil || len(found) != 31 || queries != 1 {
			t.Errorf("by %s: found %d partitions in %d queries: %v", column, len(found), queries, err)
		}
		if got := f.query(Selection{Slices: []Slice{{nil, f.march(10, 10)}}}, "concat_ws(' ', count(*), min(wall), max(wall))"); got != "69 2024-03-10 00:00:00 2024-03-10 23:40:00" {
			t.Errorf("by %s: got %s", column, got)
		}
	}
	for _, column := range []string{"at", "wall"} {
		f.declare(settings+"grain: hour, time_column: "+column, server.URL)
		repeated := f.project.Datasets["d"].Calendar.AtWall(calendar.Date(2024, 11, 3) + calendar.HourSeconds)
		if got := f.query(Selection{Slices: []Slice{{nil, span.Range{Lo: repeated, Hi: repeated + 1}}}}, "count(*)"); got != "6" {
			t.Errorf("by %s: the repeated hour has %s rows", column, got)
		}
	}

	f.declare(settings+"grain: month, time_column: at", server.URL)
	signatures := map[uint64]bool{}
	for _, version := range []int{9, 10, 11} { // as text, 9 would stay the greatest
		server.Exec(`UPDATE "my.app"."Events" SET version = ` + strconv.Itoa(version) + ` WHERE day = '2024-03-20'`)
		signatures[f.expect("2024-03")["2024-03"]] = true
	}
	if len(signatures) != 3 {
		t.Error("an update went unnoticed")
	}

	f.declare("grain: day, table: evnts, connection: c, time_column: at", server.URL)
	f.refusal("evnts", "does not exist")
	f.declare(settings+"grain: day, time_column: at", strings.Replace(server.URL, testserver.PostgresPassword, "wrong-password", 1))
	f.refusal("authentication failed")
}

func TestASilentStoreTimesOut(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts connections, and nothing answers
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close() //nolint:errcheck // nothing was written
	t.Setenv(timeoutVariable, "1s")
	testserver.UseS3(t, "http://"+silent.Addr().String())
	for settings, scheme := range map[string]string{
		`path: "s3://lake/{date}"`:                 "",
		"probe: sleep 600":                         "",
		"druid: d, connection: c":                  "http",
		"table: d, connection: c, time_column: at": "postgres",
	} {
		f := newFixture(t)
		address := ""
		if scheme != "" {
			address = fmt.Sprintf("%s://%s/", scheme, silent.Addr())
		}
		f.declare("grain: day, "+settings, address)
		f.refusal("no answer within 1s", timeoutVariable)
	}
}

func TestProbe(t *testing.T) {
	f := newFixture(t)
	f.declare(`grain: day, probe: 'test $PARTITA_END = 2024-04-01T00:00:00-04:00 && echo "$PARTITA_START"; echo; echo 2024-03-05; echo 2024-04-05'`, "")
	f.expect("2024-03-01", "2024-03-05")
	f.declare(`grain: day, probe: 'echo 2024-03'`, "")
	f.refusal(`"2024-03"`, "2024-03-01")
	f.declare(`grain: day, probe: 'echo 2024-03-05; echo quota exceeded >&2; exit 1'`, "")
	f.refusal("quota exceeded")
}

func TestRedact(t *testing.T) {
	for _, address := range []string{"postgres://u:s%40cret@h/d", "postgres://u:s@cret@h/d", "host=h password=s@cret", "postgres://h/d?password=s%40cret&x=1"} {
		if got := redact("bad "+address+": s@cret is wrong", address); strings.Contains(got, "cret") {
			t.Errorf("got %q", got)
		}
	}
}
