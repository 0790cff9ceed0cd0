package cluster_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/partita-dev/partita/internal/testserver"
)

func testSecrets(t *testing.T, s *servers) {
	const key = "test-api-key-55d1"
	p := s.newSite(t, "")
	p.settings = strings.Replace(p.settings, "queue:", "api_key: '${API_KEY}', queue:", 1)
	p.env = append(p.env, "API_KEY="+key)
	const token = "the-workers-own-token"
	const job = `run: 'echo "$DATABASE_URL $AWS_SECRET_ACCESS_KEY $API_KEY; $TOKEN has ${#TOKEN}"'` + "\n    env: {TOKEN: '${VAULT}'}"
	p.define(strings.Replace(days(1, job), "out:", "chatty:", 1))
	p.env = append(p.env, "VAULT="+token)
	p.worker()
	p.env = append(p.env, "VAULT=")
	p.run(0, "build")
	if p.run(0, "log", "chatty", "1990-01-01").untilSaid("*** ***; *** has 21").said(key) {
		t.Error("the log has the API key")
	}

	temporal, err := client.DialContext(t.Context(), client.Options{HostPort: s.temporal.Address})
	p.check(err)
	defer temporal.Close()
	var runs *workflowservice.ListWorkflowExecutionsResponse
	p.until("Temporal lists the task", func() bool {
		runs, err = temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowId STARTS_WITH 'partita/chatty/1990-01-01/'"})
		return err != nil || len(runs.GetExecutions()) > 0
	})
	p.check(err)
	var history string
	id := runs.GetExecutions()[0].GetExecution().GetWorkflowId()
	for events := temporal.GetWorkflowHistory(t.Context(), id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		p.check(err)
		history += event.String()
	}
	if !strings.Contains(history, "the job of chatty") || strings.Contains(history, key) || strings.Contains(history, token) ||
		strings.Contains(history, testserver.PostgresPassword) || strings.Contains(history, testserver.S3SecretKey) {
		t.Errorf("the history is %s", history)
	}
}

// testTLS puts a proxy before the development server, which has neither TLS nor keys.
func testTLS(t *testing.T, s *servers) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes its trusted certificates from SSL_CERT_FILE")
	}
	plain := &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.temporal.Address})
	proxy.Transport, proxy.ErrorLog = plain, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right-key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	t.Cleanup(front.Close)

	p := s.newSite(t, "")
	p.settings = strings.Replace(p.settings, strconv.Quote(s.temporal.Address), fmt.Sprintf("%q, tls: true, api_key: '${API_KEY}'", front.Listener.Addr()), 1)
	p.define(days(1, "run: 'true'"))
	p.write("trusted.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	p.env = append(p.env, "SSL_CERT_FILE=trusted.pem", "API_KEY=wrong-key")
	p.run(3, "build").untilSaid("api_key")
	p.env = append(p.env, "API_KEY=right-key")
	p.worker()
	p.run(0, "build")
}
