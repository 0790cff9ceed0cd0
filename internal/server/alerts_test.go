package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/alert"
)

// await waits for a webhook's events so far to be just these, and to stay so. It returns the last message.
func (w *webhook) await(s *site, events string) alert.Message {
	s.Helper()
	s.eventually("the alerts are: "+events, func() bool { return len(strings.Fields(w.events())) >= len(strings.Fields(events)) })
	time.Sleep(2 * s.options.AlertDelay)
	expect(s, "alerts in "+w.texts(), w.events(), events)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.messages[len(w.messages)-1]
}

func TestABrokenProjectIsAlertedOnce(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	project := "notify: " + hook.URL + chain
	s := newSite(t, march3, project)
	s.options.URL = "https://partita.example"
	s.start()
	s.write("partita.yaml", strings.Replace(project, "[clean]", "[claen]", 1))
	m := hook.await(s, "problem")
	expect(t, "its kind", m.Problem, "project")
	expectIn(t, m.Text, "shop: The edited project does not load", "claen", "<https://partita.example/|open>")
	expectIn(t, s.ask("/healthz"), "degraded")
	s.write("partita.yaml", strings.Replace(project, "[clean]", "[clena]", 1))
	s.awaitAnswer("/api/v1/overview", "clena")
	s.write("partita.yaml", project)
	expect(t, "the recovery's kind", hook.await(s, "problem recovered").Problem, "project")
	expectIn(t, s.ask("/healthz"), `"ok"`)
}

func TestAStoreThatIsDownIsAlertedOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	s := newSite(t, march3, "notify: "+hook.URL+`
start: 2024-03-01
datasets:
  a: {grain: day, probe: "cat listing"}
  b: {grain: day, probe: "cat  listing"}
  rows: {grain: day, file: rows.csv, time_column: at, empty: ok}
  copy: {grain: day, inputs: [a], run: "false"}
`)
	s.write("listing", "2024-03-01\n")
	s.write("rows.csv", "at\n2024-03-01\n")
	s.start()
	hook.await(s, "failed")
	s.remove("listing")
	expect(t, "those that share a message", fmt.Sprint(hook.await(s, "failed problem").Datasets), "[a b]")
	s.stop()
	s.start()
	s.write("rows.csv", "renamed\n2024-03-01\n")
	expectIn(t, hook.await(s, "failed problem problem").Text, "(rows)", "renamed")
	expect(t, "unreadable partitions", s.dataset("copy").In(plan.Unreadable).Count(), 2)
	s.write("listing", "2024-03-01\n")
	expectIn(t, hook.await(s, "failed problem problem recovered").Text, "No longer so", "(a, b)")
}

func TestAMomentsTroubleWakesNoOne(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	s := newSite(t, march3, "notify: "+hook.URL+chain)
	s.options.AlertDelay = time.Hour
	s.start()
	s.write("partita.yaml", "datasets: [")
	s.awaitAnswer("/healthz", "degraded")
	s.rounds()
	expect(t, "alerts", hook.events(), "")
}

func TestAlertsGoByOwner(t *testing.T) {
	t.Parallel()
	all, finance, ads := newWebhook(t), newWebhook(t), newWebhook(t)
	s := newSite(t, march3, fmt.Sprintf(`
notify: [%s, {url: %s, owner: finance}, {url: %s, owner: [ads, web]}]
datasets:
  ledger: {owner: finance, keys: {shop: ["a&b"]}, run: "false"}
  feed: {probe: cat listing}
  clicks: {owner: web, inputs: [feed], run: "true"}
`, all.URL, finance.URL, ads.URL))
	s.options.URL = "https://partita.example/"
	s.write("listing", "NP\n")
	s.start()
	expect(t, "the link", finance.await(s, "failed").Link, "https://partita.example/#dataset=ledger&spec=a%26b")
	s.remove("listing")
	expect(t, "the store that holds up an owner's dataset", ads.await(s, "problem").Dataset, "feed")
	all.await(s, "failed problem")
	finance.await(s, "failed")
	output, _ := s.command("check")
	expectIn(t, output, "notify names the owner ads, who has no dataset")
}

func TestWhatStaysStaleIsLate(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	s := newSite(t, "2024-03-02T01:00:00Z", "notify: "+hook.URL+strings.Replace(chain, "inputs: [raw]", "inputs: [raw]\n    deadline: 3h", 1))
	s.write("raw/2024-03-01.txt", "one")
	s.start().awaitFile("loud/2024-03-01.txt", "ONE")
	s.ask("/api/v1/datasets/clean/pause", "")
	s.setNow("2024-03-02T10:00:00Z")
	s.rounds()
	s.write("raw/2024-03-01.txt", "corrected")
	s.awaitCount("clean", plan.Stale, 1)
	s.setNow("2024-03-02T12:59:00Z")
	s.rounds()
	expect(t, "alerts before its deadline", hook.events(), "")
	s.stop()
	s.setNow("2024-03-02T13:01:00Z")
	s.start()
	expectIn(t, hook.await(s, "late").Text, "clean 2024-03-01 is late", "its dataset is paused")
	expect(t, "resuming", s.call(http.MethodPost, "/api/v1/datasets/clean/resume", "", nil), http.StatusOK)
	hook.await(s, "late recovered")
}
