package store

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const druidPassword = "druid-password-55d1"

// fakeDruid is a router that redirects to a broker, which answers as Druid's documentation says.
type fakeDruid struct {
	url    string
	cutOff atomic.Bool
	mu     sync.Mutex
	rows   []map[string]any
}

func newFakeDruid(f *fixture) *fakeDruid {
	d := &fakeDruid{}
	broker := httptest.NewServer(d)
	router := httptest.NewServer(http.RedirectHandler(broker.URL+"/druid/v2/sql", http.StatusTemporaryRedirect))
	f.Cleanup(broker.Close)
	f.Cleanup(router.Close)
	d.url = strings.Replace(router.URL, "://", "://reader:"+druidPassword+"@", 1)
	return d
}

func (d *fakeDruid) add(start, end, version string, other map[string]any) {
	row := map[string]any{
		"start": start, "end": end, "version": version, "partition_num": 0, "is_published": 1, "is_available": 1, "is_overshadowed": 0,
		"shard_spec": `{"type":"numbered"}`, "dimensions": `["shop"]`, "metrics": `["amount"]`,
	}
	maps.Copy(row, other)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rows = append(d.rows, row)
}

func (d *fakeDruid) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Parameters []struct{ Value string } }
	if _, password, _ := r.BasicAuth(); password != druidPassword {
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.URL.Path != "/druid/v2/sql" || len(request.Parameters) != 1 {
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	body, _ := json.Marshal(d.rows)
	if request.Parameters[0].Value != "sales" {
		body = []byte("[]")
	} else if d.cutOff.Load() {
		body = body[:len(body)-1]
	}
	_, _ = w.Write(body)
}

func TestDruidTimeline(t *testing.T) {
	f := newFixture(t)
	d := newFakeDruid(f)
	add := func(first, end int, version string, other map[string]any) {
		d.add(fmt.Sprintf("2024-03-%02dT00:00:00.000Z", first), fmt.Sprintf("2024-03-%02dT00:00:00.000Z", end), version, other)
	}
	add(1, 8, "1", nil)
	add(2, 3, "2", map[string]any{"shard_spec": `{"type":"tombstone"}`, "metrics": nil})
	add(3, 4, "2", nil)
	add(3, 4, "2", map[string]any{"partition_num": 1, "is_available": 0})
	add(4, 5, "2", map[string]any{"metrics": nil})
	add(5, 6, "0", map[string]any{"is_overshadowed": 1, "is_available": 0})
	add(9, 10, "1", map[string]any{"is_published": 0})
	d.add("2024-03-10T00:00:00.000Z", "2024-03-10T23:00:00.000Z", "1", nil)

	f.declare("grain: day, timezone: UTC, druid: sales, connection: c", d.url)
	f.expect("2024-03-01", "2024-03-04", "2024-03-05", "2024-03-06", "2024-03-07")
	f.declare("grain: day, timezone: UTC, druid: sales, connection: c, columns: [shop, amount]", d.url)
	f.expect("2024-03-01", "2024-03-05", "2024-03-06", "2024-03-07")

	d.add("-146136543-09-08T08:23:32.096Z", "146140482-04-24T15:36:27.903Z", "3", nil)
	f.declare("grain: month, druid: sales, connection: c", d.url)
	f.expect("2024-03")
}

func TestDruidRefusals(t *testing.T) {
	f := newFixture(t)
	d := newFakeDruid(f)
	f.declare("grain: day, druid: other, connection: c", d.url)
	f.refusal("unknown", "permission")
	f.declare("grain: day, druid: sales, connection: c", strings.Replace(d.url, druidPassword, "wrong", 1))
	f.refusal("401")
}
