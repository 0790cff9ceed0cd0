package iceberg_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

const clientSecret = "s3cret+of/the client"

// catalog stands in for what SeaweedFS's lacks: tokens, warehouses and keys. It has the one table shop.eu.sales.
type catalog struct {
	*httptest.Server
	mu       sync.Mutex
	metadata string
	// token is the one that it accepts, and signIns counts those that it has given out.
	token   string
	signIns int
	// extras are more fields of its answer about the table.
	extras func() map[string]any
}

func startCatalog(t *testing.T, metadata string) *catalog {
	c := &catalog{metadata: metadata, token: "first-token", extras: func() map[string]any { return nil }}
	c.Server = httptest.NewServer(c)
	t.Cleanup(c.Close)
	return c
}

func (c *catalog) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
}

// ServeHTTP repeats the secrets that it refuses, as some servers do.
func (c *catalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := func(status int, body map[string]any) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
	refuse := func(status int, kind, message string) {
		answer(status, map[string]any{"error": map[string]any{"type": kind, "message": message}})
	}
	path := r.URL.EscapedPath()
	switch {
	case path == "/api/v1/oauth/tokens":
		form := strings.Join([]string{r.FormValue("grant_type"), r.FormValue("client_id"), r.FormValue("scope")}, " ")
		if form != "client_credentials etl catalog" || r.FormValue("client_secret") != clientSecret {
			answer(401, map[string]any{"error": "invalid_client", "error_description": "not " + r.FormValue("client_secret")})
			return
		}
		c.signIns++
		answer(200, map[string]any{"access_token": c.token, "token_type": "bearer", "expires_in": 3600})
	case r.Header.Get("Authorization") != "Bearer "+c.token:
		refuse(401, "NotAuthorizedException", "not "+r.Header.Get("Authorization"))
	case path == "/api/v1/config" && r.FormValue("warehouse") == "main":
		answer(200, map[string]any{"defaults": map[string]string{"prefix": "wrong"}, "overrides": map[string]string{"prefix": "ws/main"}})
	case path == "/api/v1/ws/main/namespaces/shop%1Feu/tables/sales":
		table := map[string]any{"metadata": json.RawMessage(c.metadata)}
		if r.Header.Get("X-Iceberg-Access-Delegation") == "vended-credentials" {
			maps.Copy(table, c.extras())
		}
		answer(200, table)
	case strings.HasPrefix(path, "/api/v1/ws/main/namespaces/"):
		refuse(404, "NoSuchTableException", "no such table")
	default:
		http.NotFound(w, r)
	}
}

func (c *catalog) declare(f *storetest.Fixture, options, settings string) {
	f.Helper()
	f.Write(project.FileName, fmt.Sprintf(`start: 2024-01-01
connections: {c: {url: "%s/api/", options: {%s}}}
datasets: {d: {grain: day, connection: c, time_column: ts, %s}}`, c.URL, options, cmp.Or(settings, "iceberg: shop.eu.sales")))
	var err error
	f.Project, err = project.Load(f.Dir, os.LookupEnv)
	f.Must(err)
}

// emptyTable returns a catalog whose table has no files to reach.
func emptyTable(t *testing.T) (*storetest.Fixture, *catalog) {
	f := storetest.New(t)
	return f, startCatalog(t, f.Spark("iceberg_positions")[0].Written["metadata/v1.metadata.json"])
}

func TestSigningIn(t *testing.T) {
	f, c := emptyTable(t)
	c.declare(f, "warehouse: main, token: first-token", "")
	f.Expect()

	c.declare(f, fmt.Sprintf("warehouse: main, credential: 'etl:%s'", clientSecret), "")
	_, s := f.Open()
	for _, token := range []string{"first-token", "first-token", "second-token"} {
		c.change(func() { c.token = token })
		_, err := f.Scan(s)
		f.Must(err)
	}
	c.change(func() {
		if c.signIns != 2 {
			t.Errorf("it signed in %d times for two tokens", c.signIns)
		}
	})

	for options, words := range map[string]string{
		"token: wrong-value":            "answered 401",
		"credential: 'etl:wrong-value'": "invalid_client",
	} {
		c.declare(f, "warehouse: main, "+options, "")
		_, s := f.Open()
		_, err := f.Scan(s)
		f.Mentions(fmt.Sprint(err), words, "`options`")
		if strings.Contains(fmt.Sprint(err), "wrong-value") {
			t.Errorf("%q holds a secret", err)
		}
	}
}

func TestOnlyTheCatalogsOwnWordMeansThatThereIsNoTable(t *testing.T) {
	f, c := emptyTable(t)
	c.declare(f, "warehouse: main, token: first-token", "iceberg: shop.other")
	f.Refusal("no table shop.other")
	c.declare(f, "warehouse: main, token: first-token", "iceberg: shop.other, run: 'true'")
	f.Expect()
	c.declare(f, "warehouse: other, token: first-token", "iceberg: shop.other, run: 'true'")
	f.Refusal("answered 404", "/api/v1/config")
}

func TestWarehousesAreDifferentPlaces(t *testing.T) {
	f, c := emptyTable(t)
	c.declare(f, "warehouse: main, token: first-token", "")
	// Released ledgers hold this.
	if got, want := f.Project.Datasets["d"].Store.Identity, "iceberg shop.eu.sales at "+c.URL+"/api warehouse=main"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOtherProtocolsAreNamed(t *testing.T) {
	f, c := emptyTable(t)
	c.declare(f, "warehouse: main, rest.sigv4-enabled: 'true'", "")
	f.Refusal("sigv4")
	c.declare(f, "warehouse: main, token: first-token", "")
	for words, config := range map[string]map[string]string{
		"remote signing":            {"s3.remote-signing-enabled": "true"},
		"server-side scan planning": {"scan-planning-mode": "server"},
	} {
		c.change(func() { c.extras = func() map[string]any { return map[string]any{"config": config} } })
		f.Refusal(words)
	}
}

func TestKeysFromTheCatalog(t *testing.T) {
	f := storetest.New(t)
	server := testserver.StartS3(t)
	library := storetest.StartLake(t, testserver.S3Env(server.Endpoint)...)
	library.Create("iceberg", "s3://lake/sales")
	library.Add(9, "north", 70)
	files := server.Keys("sales/metadata/00001-")
	c := startCatalog(t, server.Get(files[0]))

	// The environment's own keys and endpoint are of no use.
	testserver.UseS3(t, server.Proxy(func(w http.ResponseWriter, _ *http.Request) bool {
		return testserver.RefuseS3(w, http.StatusForbidden, "AccessDenied")
	}).URL)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
	key, life := "an-unknown-key", time.Duration(0)
	c.extras = func() map[string]any {
		keys := func(key string) map[string]string {
			return map[string]string{
				"s3.access-key-id": key, "s3.secret-access-key": testserver.S3SecretKey,
				"s3.session-token-expires-at-ms": fmt.Sprint(time.Now().Add(life).UnixMilli()),
			}
		}
		return map[string]any{
			"config": map[string]string{"s3.endpoint": server.Endpoint},
			"storage-credentials": []map[string]any{
				{"prefix": "s3", "config": keys("too-broad")},
				{"prefix": "s3://lake/sales/", "config": keys(key)},
				{"prefix": "s3://lake/sales-of-others/", "config": keys("of-others")},
			},
		}
	}
	c.declare(f, "warehouse: main, token: first-token", "")
	set, s := f.Open()
	_, err := f.Scan(s)
	f.Mentions(fmt.Sprint(err), "InvalidAccessKeyId")
	if strings.Contains(fmt.Sprint(err), testserver.S3SecretKey) {
		t.Errorf("%q holds a secret", err)
	}

	// A build pins its snapshot, so that only the keys' expiry has it ask the catalog again.
	c.change(func() { key = testserver.S3AccessKey })
	day := store.Slice{Periods: f.March(9, 9)}
	_, err = s.Scan(t.Context(), store.Query{Periods: day.Periods.Set(), Owner: "build"})
	f.Must(err)
	session, err := set.Duck().Session(t.Context(), "UTC")
	f.Must(err)
	defer session.Release()
	read := func() (string, error) {
		return s.(store.Readable).Rows(t.Context(), session, store.Selection{Slices: []store.Slice{day}, Owner: "build"})
	}
	c.change(func() { key = "a-revoked-key" })
	_, err = read()
	f.Mentions(fmt.Sprint(err), "InvalidAccessKeyId")
	c.change(func() { key, life = testserver.S3AccessKey, time.Hour })
	rows, err := read()
	f.Must(err)
	var amount int
	f.Must(session.QueryRowContext(t.Context(), "SELECT amount FROM ("+rows+")").Scan(&amount))
	if amount != 70 {
		t.Errorf("it reads %d", amount)
	}
}
