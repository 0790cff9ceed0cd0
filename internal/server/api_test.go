package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/cli"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server"
	"github.com/partita-dev/partita/internal/server/guard"
	"github.com/partita-dev/partita/internal/server/survey"
)

func TestQuestionsAnswerAsTheCommandsDo(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain+`
  sales: {grain: day, keys: {shop: [a, b, "c;d"]}}
  nightly: {schedule: "0 2 * * *", data_window: {max_delay: 2h}, inputs: [loud, sales], run: "true"}
`)
	s.options.NoBuild = true
	s.write("raw/2024-03-01.txt", "one")
	s.start()
	for query, command := range map[string]string{
		"status": "status",
		"status?target=sales&where=shop=a,b&where=shop!=b&grain=month": "status sales --where shop=a,b --where shop!=b --grain month",
		"status?target=sales&spec=2024-03|c;d":                         "status sales 2024-03|c;d",
		"status?target=raw&now=2024-03-02":                             "status raw --now 2024-03-02",
		"plan":                                                         "plan",
		"plan?target=loud&spec=2024-03-01&only&allow-loss=true":        "plan loud 2024-03-01 --only --allow-loss",
		"deps?target=nightly&spec=2024-03-01":                          "deps nightly 2024-03-01",
		"impact?target=raw&spec=2024-03-01":                            "impact raw 2024-03-01",
		"why?target=loud&spec=2024-03-02":                              "why loud 2024-03-02",
		"runs?target=nightly&from=2024-03-02&to=2024-03-05":            "runs nightly --from 2024-03-02 --to 2024-03-05",
	} {
		var stdout bytes.Buffer
		status := cli.Run(t.Context(), append([]string{"-C", s.dir, "--json", "--now", march3}, strings.Fields(command)...), nil, &stdout, t.Output())
		expect(t, "the exit code of "+command, status, 0)
		expect(t, query, s.ask("/api/v1/"+query), stdout.String())
		name, _, _ := strings.Cut(query, "?")
		expectIn(t, s.ask("/openapi.json"), `"/api/v1/`+name+`"`)
	}
}

func TestErrorsAreJSONWithTheirCause(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain+"  wide: {keys: {a: &many ["+numbers(500)+"], b: *many}}\n").start()
	for _, c := range []struct {
		request, body string
		status        int
		cause         string
	}{
		{"GET /api/v1/status?target=rwa", "", 400, "rwa"},
		{"GET /api/v1/plan?target=raw&spec=03/05/2024", "", 400, "ambiguous"},
		{"GET /api/v1/plan?tagret=raw", "", 400, "tagret"},
		{"GET /api/v1/plan?target=raw&spec=%zz", "", 400, "%zz"},
		{"GET /api/v1/status?target=wide", "", 400, "limit"},
		{"GET /api/v1/status?spec=" + strings.Repeat("9", 9000), "", 400, "spec"},
		{"GET /api/v1/timeline?from=0&to=99999999999999", "", 400, "to"},
		{"GET /api/v1/builds/41", "", 404, "41"},
		{"GET /api/v1/log?target=loud&spec=2024-03-01", "", 404, "task"},
		{"GET /partita.yaml", "", 404, "no route"},
		{"GET /api/v1/marks", "", 405, "GET"},
		{"POST /api/v1/builds", `{"target": "none"}`, 400, "none"},
		{"POST /api/v1/builds", `{"run": "true"}`, 400, "run"},
		{"POST /api/v1/builds", `{"target": `, 400, "JSON"},
		{"POST /api/v1/builds", `{"spec": "` + strings.Repeat("9", 100_000) + `"}`, 413, "large"},
		{"POST /api/v1/marks", `{"target": "raw"}`, 400, "spec"},
		{"POST /api/v1/marks", `{"target": "raw", "spec": "2024-03-01"}`, 409, "does not hold"},
		{"POST /api/v1/datasets/none/pause", "", 400, "none"},
	} {
		var answer struct{ Error string }
		method, path, _ := strings.Cut(c.request, " ")
		expect(t, "the status for "+c.cause, s.call(method, path, c.body, &answer), c.status)
		expectIn(t, answer.Error, c.cause)
	}
}

func numbers(n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strconv.Itoa(i) + ", ")
	}
	return text.String()
}

func TestBuildsMarksAndRestatements(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, `
start: 2024-03-01
datasets:
  signal: {grain: day}
  note: {grain: day, inputs: [signal], run: 'echo "noted $PARTITA_PARTITION" | tee -a journal'}
`)
	s.options.NoBuild = true
	s.start()
	blocked := s.build(`{}`)
	expect(t, "a build with nothing to run", blocked.ID+" "+blocked.State, "idle-1 incomplete")

	s.ask("/api/v1/marks", `{"target": "signal", "spec": "2024-03"}`)
	s.rounds()
	expect(t, "tasks that no one asked for", len(s.journal()), 0)
	done := s.build(`{"target": "note"}`)
	expect(t, "the build", done.State, "succeeded")
	expect(t, "its counts", [3]int{done.Planned, done.Built, done.Failed}, [3]int{2, 2, 0})
	expect(t, "its result", done.Result["ok"], any(true))

	s.ask("/api/v1/restatements", `{"target": "signal", "spec": "2024-03-02"}`)
	expectIn(t, s.ask("/api/v1/datasets"), `"counts":{"fresh":1,"stale":1}`)
	expect(t, "rebuilt", s.build(`{}`).Built, 1)
	expectIn(t, s.ask("/metrics"), `partita_built_partitions_total{dataset="note"} 3`, `partita_partitions{dataset="note",state="fresh"} 2`)

	s.stop()
	expectIn(t, s.start().ask("/api/v1/builds/"+done.ID+"/log"), "noted 2024-03-01", "noted 2024-03-02")
}

func TestPlace(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-03-10T01:00:00Z", "datasets:\n  sales: {grain: day, start: 2024-03-01, keys: {shop: [a, b/c]}}\n  list: {keys: {shop: [a, b]}}\n").start()
	s.ask("/api/v1/marks", `{"target": "sales", "spec": "*|a,2024-03-01/2024-03-03,2024-03-05/2024-03-08"}`)
	s.ask("/api/v1/marks", `{"target": "list", "spec": "a"}`)
	const march = "&from=1709251200&to=1711929600"
	for query, want := range map[string]string{
		"sales&pick=range":             "2024-03-01/2024-03-10 missing",
		"sales&pick=range&keys=a":      "2024-03-01/2024-03-10|a fresh",
		"sales&pick=worst":             "2024-03-04|b%2Fc missing",
		"sales&pick=first":             "2024-03-01|a fresh",
		"sales&pick=last&keys=b%252Fc": "2024-03-31|b%2Fc not due",
		"sales&pick=first_gap":         "2024-03-04|b%2Fc missing",
		"sales&pick=last_gap":          "2024-03-09|b%2Fc missing",
		"list&pick=worst":              "b missing",
		"list&pick=range&keys=a":       "a fresh",
	} {
		place := decode[struct{ Spec, State string }](s.ask("/api/v1/place?target=" + query + march))
		expect(t, query, place.Spec+" "+place.State, want)
	}
	expect(t, "a row with no gap", s.call(http.MethodGet, "/api/v1/place?target=sales&keys=a&pick=first_gap"+march, "", nil), http.StatusNotFound)

	rows := decode[survey.Timeline](s.ask("/api/v1/timeline?open=sales&offset=1&limit=1" + march))
	expect(t, "all rows", rows.Total, 4)
	expect(t, "the second row, which is the key with gaps", fmt.Sprint(rows.Rows[0].Label, rows.Rows[0].States[plan.Missing]), "b/c[1709510400 1709596800 1709942400 1710028800]")
}

func TestCancel(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, "datasets:\n  days: {grain: day, start: 2024-03-01, path: 'days/{date}.txt', run: '"+gated+"'}\n")
	s.options.NoBuild = true
	id := decode[progress](s.start().ask("/api/v1/builds", `{}`)).ID
	s.awaitAnswer("/api/v1/datasets", `"running":2`)
	s.ask("/api/v1/builds/"+id+"/cancel", "")
	expect(t, "the build", s.awaitBuild(id).State, "cancelled")
	expectIn(t, s.ask("/api/v1/datasets"), `"counts":{"missing":2}`)
	expect(t, "cancelling again", s.call(http.MethodPost, "/api/v1/builds/"+id+"/cancel", "", nil), http.StatusConflict)
}

func TestTheGuardStandsBeforeEveryRoute(t *testing.T) {
	t.Parallel()
	_, _, err := server.Listen(t.Context(), ":0", guard.Policy{})
	expectIn(t, err.Error(), "needs a token")

	s := newSite(t, march3, chain)
	s.policy = guard.Policy{Token: "full", ReadToken: "look"}
	s.start()
	const pause = "/api/v1/datasets/clean/pause"
	for _, path := range []string{"/api/v1/status", "/api/v1/timeline", "/metrics", "/openapi.json"} {
		expect(t, path+" with no token", s.call(http.MethodGet, path, "", nil), http.StatusUnauthorized)
	}
	expect(t, "reading", s.call(http.MethodGet, "/api/v1/status", "", nil, "Authorization", "Bearer look"), http.StatusOK)
	expect(t, "writing with the read-only token", s.call(http.MethodPost, pause, "", nil, "Authorization", "Bearer look"), http.StatusForbidden)
	expect(t, "writing from another site", s.call(http.MethodPost, pause, "", nil, "Authorization", "Bearer full", "Origin", "https://other.example"), http.StatusForbidden)
	expect(t, "writing", s.call(http.MethodPost, pause, "", nil, "Authorization", "Bearer full"), http.StatusOK)
}
