package storetest

import (
	"embed"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// DruidPassword is the one that the fake Druid accepts.
const DruidPassword = "druid-password-55d1"

// recordings are a real Druid's answers, which scripts/record-druid saves.
//
//go:embed testdata/druid
var recordings embed.FS

// Druid is a fake: a router that redirects to a broker, which has the one datasource sales.
type Druid struct {
	URL    string
	CutOff atomic.Bool
	t      testing.TB
	mu     sync.Mutex
	rows   []map[string]any
}

// StartDruid starts a Druid that has no segments yet.
func StartDruid(t testing.TB) *Druid {
	d := &Druid{t: t, rows: []map[string]any{}}
	broker := httptest.NewServer(d)
	router := httptest.NewServer(http.RedirectHandler(broker.URL+"/druid/v2/sql", http.StatusTemporaryRedirect))
	t.Cleanup(broker.Close)
	t.Cleanup(router.Close)
	d.URL = strings.Replace(router.URL, "://", "://reader:"+DruidPassword+"@", 1)
	return d
}

// Replay replaces the segments with those of a recording.
func (d *Druid) Replay(name string) {
	d.t.Helper()
	var rows []map[string]any
	text, err := recordings.ReadFile("testdata/druid/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(text, &rows)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rows = rows
}

// Add adds a segment, which is published and loaded unless other says otherwise.
// As on older servers, it has no replication_factor.
func (d *Druid) Add(start, end, version string, other map[string]any) {
	row := map[string]any{
		"start": start, "end": end, "version": version, "partition_num": 0,
		"is_published": 1, "is_available": 1, "is_realtime": 0, "is_overshadowed": 0,
		"shard_spec": `{"type":"numbered"}`, "dimensions": `["shop"]`, "metrics": `["amount"]`,
	}
	maps.Copy(row, other)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rows = append(d.rows, row)
}

func (d *Druid) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Parameters []struct{ Value string } }
	if _, password, _ := r.BasicAuth(); password != DruidPassword {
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
	} else if d.CutOff.Load() {
		body = body[:len(body)-1]
	}
	_, _ = w.Write(body)
}
