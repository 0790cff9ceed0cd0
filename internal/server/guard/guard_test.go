package guard

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestPolicyAdmits(t *testing.T) {
	var (
		open    = Policy{}
		proxied = Policy{Hosts: []string{"data.example"}}
		exposed = Policy{Token: "full", ReadToken: "look", Exposed: true}
		named   = Policy{Token: "full", Exposed: true, Hosts: []string{"data.example"}}
	)
	const api = "http://127.0.0.1:7420/api/v1/status"
	for name, c := range map[string]struct {
		policy      Policy
		method, url string
		header      string
		want        int
	}{
		"loopback":                  {open, "POST", api, "", 200},
		"localhost":                 {open, "GET", "http://localhost:7420/api/v1/status", "", 200},
		"IPv6 loopback":             {open, "GET", "http://[::1]:7420/api/v1/status", "", 200},
		"a rebound name":            {open, "GET", "http://other.example:7420/api/v1/status", "", 403},
		"a name that starts alike":  {open, "GET", "http://localhost.example/", "", 403},
		"its own page":              {open, "POST", api, "Origin: http://127.0.0.1:7420", 200},
		"another site":              {open, "POST", api, "Origin: https://other.example", 403},
		"another port":              {open, "POST", api, "Origin: http://127.0.0.1:8000", 403},
		"a sandboxed page":          {open, "POST", api, "Origin: null", 403},
		"an image on another site":  {open, "GET", api, "Sec-Fetch-Site: cross-site", 403},
		"a link from another site":  {open, "GET", "http://127.0.0.1:7420/", "Sec-Fetch-Site: cross-site", 200},
		"a proxy's name":            {proxied, "GET", "http://data.example/api/v1/status", "", 200},
		"a proxy that renames":      {proxied, "POST", api, "Origin: https://data.example", 200},
		"no token":                  {exposed, "GET", api, "", 401},
		"no token for metrics":      {exposed, "GET", "http://127.0.0.1/metrics", "", 401},
		"no token for health":       {exposed, "GET", "http://data.example/healthz", "", 200},
		"a wrong token":             {exposed, "GET", api, "Authorization: Bearer ful", 401},
		"an empty token":            {named, "GET", api, "Authorization: Bearer ", 401},
		"the full token":            {exposed, "POST", api, "Authorization: Bearer full", 200},
		"the read token reads":      {exposed, "GET", api, "Authorization: Bearer look", 204},
		"the read token writes":     {exposed, "POST", api, "Authorization: Bearer look", 403},
		"a name that is not listed": {named, "GET", "http://other.example/api/v1/status", "Authorization: Bearer full", 403},
	} {
		t.Run(name, func(t *testing.T) {
			request, response := httptest.NewRequest(c.method, c.url, nil), httptest.NewRecorder()
			if key, value, found := strings.Cut(c.header, ": "); found {
				request.Header.Set(key, value)
			}
			c.policy.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !CanWrite(r.Context()) {
					w.WriteHeader(http.StatusNoContent)
				}
			}), func(w http.ResponseWriter, r Refusal) { w.WriteHeader(r.Status) }).ServeHTTP(response, request)
			if response.Code != c.want {
				t.Errorf("got status %d, want %d", response.Code, c.want)
			}
		})
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		policy Policy
		sound  bool
	}{
		{Policy{}, true},
		{Policy{Exposed: true}, false},
		{Policy{Exposed: true, ReadToken: "look"}, true},
		{Policy{Token: "same", ReadToken: "same"}, false},
	} {
		if err := c.policy.Check(); (err == nil) != c.sound {
			t.Errorf("%+v: got %v", c.policy, err)
		}
	}
}
