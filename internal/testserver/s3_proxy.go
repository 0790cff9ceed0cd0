package testserver

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// S3Proxy stands in front of a server, to make the faults that SeaweedFS does not.
type S3Proxy struct {
	URL string
	// Connections counts those that are open.
	Connections atomic.Int64
}

// Proxy passes on each request that intercept does not answer. intercept may alter it, and is called concurrently.
func (s *S3) Proxy(intercept func(http.ResponseWriter, *http.Request) (answered bool)) *S3Proxy {
	return s.proxy(s.Endpoint, intercept)
}

// CatalogProxy is Proxy for its REST catalog.
func (s *S3) CatalogProxy(intercept func(http.ResponseWriter, *http.Request) (answered bool)) *S3Proxy {
	return s.proxy(s.Catalog, intercept)
}

func (s *S3) proxy(address string, intercept func(http.ResponseWriter, *http.Request) bool) *S3Proxy {
	target, err := url.Parse(address)
	if err != nil {
		s.t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	proxy := &S3Proxy{}
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			proxy.Connections.Add(1)
		case http.StateClosed:
			proxy.Connections.Add(-1)
		}
	}
	server.Start()
	s.t.Cleanup(server.Close)
	proxy.URL = server.URL
	return proxy
}

// RefuseS3 answers a request with one of S3's errors, and returns true.
func RefuseS3(w http.ResponseWriter, status int, code string) bool {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused by the test</Message></Error>", code)
	return true
}
