package storetest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
)

// DruidPassword is the one that the fake Druid accepts.
const DruidPassword = "druid-password-55d1"

// Druid is a fake: a router that redirects to a broker, which answers as Druid's documentation says.
type Druid struct {
	URL    string
	CutOff atomic.Bool
	mu     sync.Mutex
	rows   []map[string]any
}

// StartDruid starts a Druid whose datasource sales has no segments yet.
func StartDruid(f *Fixture) *Druid {
	d := &Druid{}
	broker := httptest.NewServer(d)
	router := httptest.NewServer(http.RedirectHandler(broker.URL+"/druid/v2/sql", http.StatusTemporaryRedirect))
	f.Cleanup(broker.Close)
	f.Cleanup(router.Close)
	d.URL = strings.Replace(router.URL, "://", "://reader:"+DruidPassword+"@", 1)
	return d
}

func (d *Druid) Add(start, end, version string, other map[string]any) {
	row := map[string]any{
		"start": start, "end": end, "version": version, "partition_num": 0, "is_published": 1, "is_available": 1, "is_overshadowed": 0,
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
