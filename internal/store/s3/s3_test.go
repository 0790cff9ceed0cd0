package s3_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestS3ListsAThousandObjectsARequest(t *testing.T) {
	const partitions, logs = 20_000, 5
	f := storetest.New(t)
	server := testserver.StartS3(t)
	var requests, stopAt atomic.Int64
	proxy := server.Proxy(func(http.ResponseWriter, *http.Request) bool {
		if requests.Add(1) == stopAt.Load() {
			server.Stop()
		}
		return false
	})
	testserver.UseS3(t, proxy.URL)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")

	f.Declare(`grain: hour, timezone: UTC, path: "s3://lake/raw/dt={date}/{hour}.csv"`, "")
	cal := f.Project.Datasets["d"].Calendar
	first := cal.AtWall(calendar.Date(2022, 1, 1))
	periods := span.Between(first, first+partitions)
	var uploads errgroup.Group
	uploads.SetLimit(8)
	for ordinal := range periods.Values() {
		uploads.Go(func() error {
			server.Put(cal.Date(ordinal).Format("raw/dt=2006-01-02/15.csv"), "")
			return nil
		})
	}
	f.Must(uploads.Wait())
	_, s := f.Open()
	groups, err := s.Scan(t.Context(), store.Query{Periods: periods})
	if f.Must(err); len(groups[0].Entries) != partitions || requests.Load() > partitions/1000+logs {
		t.Errorf("found %d partitions in %d requests", len(groups[0].Entries), requests.Load())
	}
	requests.Store(0)
	if groups, err = s.Scan(t.Context(), store.Query{Periods: f.March(15, 15).Set()}); err != nil || len(groups[0].Entries) != 24 || requests.Load() > 2 {
		t.Errorf("one day took %d requests: %v", requests.Load(), err)
	}

	stopAt.Store(requests.Load() + 5)
	if groups, err = s.Scan(t.Context(), store.Query{Periods: periods}); err == nil || fault.KindOf(err) != fault.Storage || groups != nil {
		t.Errorf("a listing that was cut off gave %d groups, and %v", len(groups), err)
	}
}

func TestS3MarkersAndRefusals(t *testing.T) {
	f := storetest.New(t)
	server := testserver.StartS3(t)
	testserver.UseS3(t, server.Endpoint)
	for _, key := range []string{"2024/3/1/a", "2024/3/1/_SUCCESS", "2024/03/02/a", "2024/03/03/", "2024/03/04_$folder$", "2024/03/05/_temporary/a"} {
		server.Put("raw/"+key, "")
	}
	server.Put("delta/_delta_log/0.json", "")
	f.Declare(`grain: day, path: "s3://lake/raw/{year}/{month}/{day}"`, "")
	f.Expect("2024-03-01", "2024-03-02")
	f.Declare(`grain: day, path: "s3://lake/raw/{year}/{month}/{day}", marker: _SUCCESS`, "")
	f.Expect("2024-03-01")
	f.Declare(`grain: day, path: "s3://lake/delta/dt={date}"`, "")
	f.Refusal("Delta", "use delta:")
	for format, sign := range map[string]string{
		"Hudi":      ".hoodie/hoodie.properties",
		"Iceberg":   "metadata/v1.metadata.json",
		"Hive ACID": "data/dt=2024-03-01/delta_0000001_0000001_0000/bucket_00000",
	} {
		server.Put(format+"/"+sign, "")
		server.Put(format+"/data/dt=2024-03-01/a.parquet", "")
		f.Declare(`grain: day, path: "s3://lake/`+format+`/data/dt={date}"`, "")
		f.Refusal(format + " table")
	}
	f.Declare(`grain: day, path: "s3://pond/dt={date}"`, "")
	f.Refusal("NoSuchBucket")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret-key")
	f.Declare(`grain: day, path: "s3://lake/raw/{date}"`, "")
	f.Refusal("SignatureDoesNotMatch", "AWS keys")
}
