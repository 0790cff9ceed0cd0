package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/cluster"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/alert"
	"github.com/partita-dev/partita/internal/server/scheduler"
	"github.com/partita-dev/partita/internal/testserver"
)

// startWorker runs a worker on the site's project until stop is called.
func (s *site) startWorker(queues ...string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		ended <- cluster.Work(ctx, cluster.WorkerOptions{Load: s.options.Load, Slots: 2, Queues: queues, Report: func(string) {}})
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		s.check(<-ended)
	})
	s.Cleanup(stop)
	return stop
}

func (s *site) health() string {
	s.Helper()
	var answer string
	if s.call(http.MethodGet, "/healthz", "", &answer) == http.StatusServiceUnavailable {
		return "down"
	}
	return decode[struct{ Status string }](answer).Status
}

// onCall is someone with the page open, who gets the alerts.
type onCall struct {
	*browser
	hook *webhook
	// events are the alerts so far, and days how many have arrived.
	events string
	days   int
}

func (o *onCall) alerted(event alert.Event, kind string) alert.Message {
	o.Helper()
	o.events = strings.TrimSpace(o.events + " " + string(event))
	m := o.hook.await(o.site, o.events)
	expect(o, "the kind of "+m.Text, m.Problem, kind)
	return m
}

func (o *onCall) untilPageShows(text string, shown bool) {
	o.Helper()
	o.eventually(fmt.Sprintf("it is %v that the page shows %q", shown, text), func() bool {
		page := evaluate[string](o.browser, "document.body.innerText")
		for _, past := range o.scheduler.Builds() { // the history rightly keeps why a build failed
			page = strings.Replace(page, past.Error, "", 1)
		}
		return strings.Contains(page, text) == shown
	})
}

func (o *onCall) deliver() {
	o.days++
	o.write(fmt.Sprintf("raw/2024-03-%02d.csv", o.days), "n\n1\n")
}

func (o *onCall) untilBuilt() {
	o.Helper()
	o.awaitCount("lake", plan.Fresh, int64(o.days))
	o.awaitCount("mart", plan.Fresh, int64(o.days))
	o.eventually("the builds have ended", func() bool { return o.scheduler.Totals().Running == 0 })
}

type outage struct {
	kind, health string
	// text is in the alert and on the page.
	text           string
	begin, recover func()
}

// sitThrough begins an outage while a job runs, and has more data arrive. It touches nothing but the server that is down.
func (o *onCall) sitThrough(out outage) alert.Message {
	o.Helper()
	o.remove("gate")
	o.deliver()
	o.awaitFile("begun", fmt.Sprintf("2024-03-%02d", o.days))
	began := time.Now()
	out.begin()
	o.write("gate", "")
	o.deliver()
	m := o.alerted(alert.Trouble, out.kind)
	o.Logf("%s: alerted within %s", out.kind, time.Since(began).Round(time.Second))
	expectIn(o, m.Text, out.text)
	expect(o, "the health during "+m.Text, o.health(), out.health)
	o.untilPageShows(out.text, true)
	expect(o, "trouble with alerts", o.scheduler.State().Problems[scheduler.AlertsStuck], "")

	out.recover()
	o.alerted(alert.Recovered, out.kind)
	o.untilPageShows(out.text, false)
	o.untilBuilt()
	expect(o, "the health after "+m.Text, o.health(), "ok")
	return m
}

func TestEachOutageIsAlertedOnceAndMendsByItself(t *testing.T) {
	chromium := findChromium(t)
	temporal, s3 := testserver.StartTemporal(t), testserver.StartS3(t)
	ledger, warehouse := testserver.StartPostgres(t), testserver.StartPostgres(t)
	testserver.UseS3(t, s3.Endpoint)
	hook := newWebhook(t)
	s := newSite(t, "2024-03-20T01:00:00Z", fmt.Sprintf(`
notify: %s
ledger: %s
executor: {temporal: %q}
connections: {warehouse: {url: %q}, shared: {url: %[2]q}}
start: 2024-03-01
datasets:
  raw: {grain: day, path: "raw/{date}.csv"}
  lake:
    grain: day
    inputs: [raw]
    path: s3://lake/{date}.csv
    run: echo $PARTITA_PARTITION > begun; until test -e gate; do sleep 0.1; done; echo n > "$PARTITA_OUT"
  mart: {grain: day, inputs: [raw], table: mart, connection: warehouse, time_column: day, sql: "select {{start}} as day, 1 as n"}
  beside: {grain: day, inputs: [raw], table: beside, connection: shared, time_column: day, sql: "select {{start}} as day, 1 as n"}
`, hook.URL, ledger.URL, temporal.Address, warehouse.URL))
	s.options.Poll, s.options.AlertDelay = 500*time.Millisecond, 2*time.Second
	s.write("gate", "")
	stopWorker := s.startWorker()
	o := &onCall{browser: newBrowser(s.start(), chromium), hook: hook}
	o.open("")
	o.deliver()
	o.untilBuilt()
	evaluate[bool](o.browser, "window.neverReloaded = true")

	outlastLeases := func() {
		ledger.Stop()
		time.Sleep(16 * time.Second)
	}
	o.sitThrough(outage{"ledger", "down", "The ledger cannot be used", outlastLeases, ledger.Restart})
	o.awaitCount("beside", plan.Fresh, int64(o.days))
	table := o.sitThrough(outage{"store", "degraded", "connection refused", warehouse.Stop, warehouse.Restart})
	expect(t, "the table that is down", table.Dataset, "mart")
	objects := o.sitThrough(outage{"store", "degraded", "connection refused", s3.Stop, s3.Restart})
	expect(t, "the path that is down", objects.Dataset, "lake")
	o.sitThrough(outage{"workers", "degraded", "partita worker --queue partita", stopWorker, func() { s.startWorker() }})
	o.sitThrough(outage{"workers", "degraded", "cannot reach Temporal", temporal.Stop, temporal.Restart})

	hook.await(s, o.events)
	expect(t, "the page is the one that was opened", evaluate[bool](o.browser, "window.neverReloaded === true"), true)
}

func TestAnIdleQueueWithNoWorkerIsAProblem(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	local := "notify: " + hook.URL + `
datasets:
  raw: {path: raw.txt}
  small: {inputs: [raw], run: "true"}
  large: {inputs: [raw], run: "true", queue: heavy}
`
	executor := fmt.Sprintf("executor: {temporal: %q}\n", testserver.StartTemporal(t).Address)
	s := newSite(t, march3, executor+local)
	s.startWorker()
	s.start()
	m := hook.await(s, "problem")
	expectIn(t, m.Text, "no worker answers on the queue heavy at", "partita worker --queue heavy")
	expect(t, "the health", s.health(), "degraded")
	s.write("partita.yaml", strings.Replace(local, ", queue: heavy", "", 1))
	hook.await(s, "problem recovered")
	expect(t, "the health with no executor", s.health(), "ok")
}
