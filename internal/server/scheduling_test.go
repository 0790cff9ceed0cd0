package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/server/scheduler"

	"github.com/partita-dev/partita/internal/testserver"
)

const march3 = "2024-03-03T01:00:00Z"

// chain has a source and two jobs. The first fails on an input that says "bad".
const chain = `
start: 2024-03-01
datasets:
  raw: {grain: day, path: "raw/{date}.txt"}
  clean:
    grain: day
    inputs: [raw]
    path: clean/{date}.txt
    run: |
      echo "clean $PARTITA_PARTITION" >> journal
      if xargs grep -q bad < "$PARTITA_INPUT_RAW"; then echo "cannot parse <row>" >&2; exit 3; fi
      xargs cat < "$PARTITA_INPUT_RAW" > "$PARTITA_OUT"
  loud:
    grain: day
    inputs: [clean]
    path: loud/{date}.txt
    run: xargs cat < "$PARTITA_INPUT_CLEAN" | tr a-z A-Z > "$PARTITA_OUT"
`

// gated is a job that notes its start, and ends once the file `go` exists.
const gated = `echo "$PARTITA_DATASET $PARTITA_PARTITION" >> journal; until [ -e go ]; do sleep 0.02; done; echo done > "$PARTITA_OUT"`

func (s *site) awaitJournal(lines int) {
	s.Helper()
	s.eventually("more tasks start", func() bool { return len(s.journal()) >= lines })
}

func (s *site) awaitAnswer(path, part string) {
	s.Helper()
	s.eventually(path+" holds "+part, func() bool { return strings.Contains(s.ask(path), part) })
}

func TestAFailedTaskRestsUntilSomethingChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain)
	s.write("raw/2024-03-01.txt", "bad")
	s.start().awaitAnswer("/api/v1/datasets", `"health":"failed"`)
	expectIn(t, s.ask("/api/v1/place?target=loud&spec=2024-03-01"), `"state":"blocked"`)
	s.stop()
	s.start().rounds()
	expect(t, "attempts, after a restart", len(s.journal()), 1)

	expect(t, "a build that was asked for", s.build(`{"target": "clean", "spec": "2024-03-01"}`).State, "failed")
	expect(t, "attempts, once asked", len(s.journal()), 2)
	s.write("partita.yaml", strings.Replace(chain, "exit 3", "exit 4", 1))
	s.awaitAnswer("/api/v1/log?target=clean", "status 4")
	s.write("raw/2024-03-01.txt", "good")
	s.awaitFile("loud/2024-03-01.txt", "GOOD")
	expect(t, "attempts in all", len(s.journal()), 4)
}

func TestASlowDatasetHoldsBackOnlyItsReaders(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-03-07T01:00:00Z", chain+`
  slow: {grain: day, path: "slow/{date}.txt", run: '`+gated+`'}
  after: {grain: day, inputs: [slow], path: "after/{date}.txt", run: 'echo done > "$PARTITA_OUT"'}
`)
	s.write("raw/2024-03-01.txt", "older than all that is slow")
	s.start().awaitFile("loud/2024-03-01.txt", "OLDER THAN ALL THAT IS SLOW")
	s.write("raw/2024-03-02.txt", "new")
	s.awaitFile("loud/2024-03-02.txt", "NEW")
	expect(t, "the slow dataset's reader", s.read("after/2024-03-06.txt"), "")
	s.write("go", "")
	s.awaitFile("after/2024-03-01.txt", "done")
	s.rounds()
	expect(t, "tasks of clean and slow", len(s.journal()), 2+6)
}

func TestNewPartitionsGoBeforeABackfill(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-03-21T01:00:00Z", "datasets:\n  days: {grain: day, start: 2024-03-01, path: 'days/{date}.txt', run: '"+gated+"'}\n")
	s.options.Pool = build.NewPool(1)
	s.start().awaitJournal(1)
	s.setNow("2024-03-22T01:00:00Z")
	s.eventually("the new day has a build", func() bool { return len(s.scheduler.Builds()) == 2 })
	s.rounds()
	s.write("go", "")
	s.awaitJournal(21)
	expect(t, "the first tasks", strings.Join(s.journal()[:3], ", "), "days 2024-03-20, days 2024-03-21, days 2024-03-19")
}

func TestPause(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain).start()
	s.ask("/api/v1/datasets/clean/pause", "")
	expectIn(t, s.ask("/api/v1/datasets"), `"paused":true`)
	s.stop()
	s.write("raw/2024-03-01.txt", "one")
	s.start().rounds()
	expect(t, "tasks while paused", len(s.journal()), 0)
	expectIn(t, s.ask("/api/v1/place?target=loud&spec=2024-03-01"), `"state":"waiting"`)
	s.ask("/api/v1/datasets/clean/resume", "")
	s.awaitFile("loud/2024-03-01.txt", "ONE")
}

func TestABrokenEditIsShownWhileTheLastGoodOneRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain).start()
	s.write("partita.yaml", strings.Replace(chain, "inputs: [clean]", "inputs: [claen]", 1))
	s.awaitAnswer("/api/v1/overview", `partita.yaml:15:`)
	expectIn(t, s.ask("/healthz"), "degraded")
	s.write("raw/2024-03-01.txt", "one")
	s.awaitFile("loud/2024-03-01.txt", "ONE")

	s.write("partita.yaml", strings.Replace(chain, "tr a-z A-Z", "tr o 0", 1))
	s.awaitFile("loud/2024-03-01.txt", "0ne")
	expectIn(t, s.ask("/api/v1/overview"), `"problems":[]`)
}

func TestAnEditIsNoticedBeforeThePoll(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain)
	s.options.Poll = time.Hour
	s.start()
	s.write("partita.yaml", chain+`  added: {path: added.txt, run: 'echo here > "$PARTITA_OUT"'}`)
	s.awaitFile("added.txt", "here")
}

func TestHealthFollowsASilentLedgerBetweenRounds(t *testing.T) {
	t.Setenv("PARTITA_STORE_TIMEOUT", "3s")
	pooler := testserver.StartPgBouncer(t, testserver.StartPostgres(t))
	s := newSite(t, march3, "ledger: "+pooler.URL+chain)
	s.options.Poll, s.options.NoBuild = time.Hour, true
	s.start()
	awaitHealth := func(status int) {
		s.eventually(http.StatusText(status), func() bool { return s.call(http.MethodGet, "/healthz", "", nil) == status })
	}
	awaitHealth(http.StatusOK)
	pooler.Freeze()
	awaitHealth(http.StatusServiceUnavailable)
	expectIn(t, s.ask("/api/v1/overview"), "no answer within 3s")
	pooler.Thaw()
	awaitHealth(http.StatusOK)
}

func TestAStoreThatIsDownHoldsBackOnlyItsReaders(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain+`
  remote: {grain: day, probe: "cat listing"}
  copy: {grain: day, inputs: [remote], path: "copy/{date}.txt", run: 'echo done > "$PARTITA_OUT"'}
`)
	s.write("raw/2024-03-01.txt", "one")
	s.start().awaitFile("loud/2024-03-01.txt", "ONE")
	expectIn(t, s.ask("/api/v1/overview"), "remote", "held back with it: copy")
	expect(t, "a question about it", s.call(http.MethodGet, "/api/v1/status?target=copy", "", nil), http.StatusInternalServerError)
	s.write("listing", "2024-03-01\n")
	s.awaitFile("copy/2024-03-01.txt", "done")
}

func TestStopping(t *testing.T) {
	t.Parallel()
	project := "datasets:\n  days: {grain: day, start: 2024-03-01, path: 'days/{date}.txt', run: '" + gated + "'}\n"
	t.Run("a running task finishes, and no other starts", func(t *testing.T) {
		s := newSite(t, march3, project)
		s.options.Pool = build.NewPool(1)
		s.start().awaitJournal(1)
		go s.stop()
		s.eventually("builds are refused", func() bool {
			return s.call(http.MethodPost, "/api/v1/builds", `{"target": "none"}`, nil) == http.StatusServiceUnavailable
		})
		s.write("go", "")
		s.stop()
		expect(t, "the running task's output", s.read("days/2024-03-02.txt"), "done\n")
		expect(t, "tasks", len(s.journal()), 1)
	})
	t.Run("a task that outlasts the grace period is run again later", func(t *testing.T) {
		s := newSite(t, march3, project)
		s.options.Grace = 50 * time.Millisecond
		s.start().awaitJournal(2)
		s.stop()
		expect(t, "the stopped task's output", s.read("days/2024-03-02.txt"), "")
		s.write("go", "")
		s.start().awaitFile("days/2024-03-02.txt", "done")
	})
}

func TestAlertsAreSentOnce(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	s := newSite(t, "2024-03-02T02:59:00Z", "notify: "+hook.URL+"/secret"+strings.Replace(chain, "inputs: [clean]", "inputs: [clean]\n    deadline: 3h", 1))
	awaitAlerts := func(n int) string {
		t.Helper()
		s.eventually("an alert is sent", func() bool { return strings.Count(hook.texts(), "\n") >= n })
		s.rounds()
		expect(t, "alerts in "+hook.texts(), strings.Count(hook.texts(), "\n"), n)
		return strings.Split("\n"+hook.texts(), "\n")[n]
	}
	s.start()
	awaitAlerts(0)

	hook.down.Store(true)
	s.setNow("2024-03-02T03:00:00Z")
	s.awaitAnswer("/api/v1/overview", "502 Bad Gateway")
	expect(t, "the webhook's URL is shown", strings.Contains(s.ask("/api/v1/overview"), "secret"), false)
	hook.down.Store(false)
	expectIn(t, awaitAlerts(1), "loud 2024-03-01 is late: raw 2024-03-01 is absent")
	expectIn(t, s.ask("/metrics"), `partita_late_partitions{dataset="loud"} 1`)

	s.write("raw/2024-03-01.txt", "bad")
	expectIn(t, awaitAlerts(2), "clean 2024-03-01 failed", "cannot parse &lt;row&gt;")
	s.stop()
	s.start()
	awaitAlerts(2)

	s.write("raw/2024-03-01.txt", "good")
	awaitAlerts(4)
	expectIn(t, hook.texts(), "clean 2024-03-01 has recovered", "loud 2024-03-01 has recovered")
}

func TestAnOddKeyValueIsAlertedOnce(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	s := newSite(t, march3, "notify: ["+hook.URL+", "+hook.URL+`]
datasets:
  raw: {keys: {shop: discover}, path: "raw/{shop}.txt"}
  out: {keys: {shop: discover}, inputs: [raw], path: "out/{shop}.txt", run: "false"}
`)
	s.write("raw/caf%E9.txt", "one")
	s.start().eventually("an alert is sent", func() bool { return hook.texts() != "" })
	s.rounds()
	expectIn(t, hook.texts(), "out caf%E9 failed")
	expect(t, "alerts in "+hook.texts(), strings.Count(hook.texts(), "\n"), 1)
}

func TestASilentSourceRecoversInOneMessage(t *testing.T) {
	t.Parallel()
	const hours = 60 // more than are kept as separate incidents
	hook := newWebhook(t)
	s := newSite(t, "2024-03-01T01:00:00Z", "notify: "+hook.URL+"\ndatasets:\n  feed: {grain: hour, start: 2024-03-01, keys: {site: [a, b]}, deadline: 1h}\n")
	s.options.NoBuild, s.options.Poll = true, 10*time.Millisecond
	s.start()
	for hour := 1; hour <= hours; hour++ {
		s.now.Add(3600)
		s.eventually("the next hour is late", func() bool { return strings.Count(hook.texts(), "\n") >= hour })
	}
	s.ask("/api/v1/marks", `{"target": "feed", "spec": "*"}`)
	s.eventually("it recovers", func() bool { return strings.Contains(hook.texts(), "recovered") })
	s.rounds()
	expect(t, "alerts", strings.Count(hook.texts(), "\n"), hours+1)
	expectIn(t, hook.texts(), "feed 2024-03-01-00/2024-03-03-11 (120 partitions) has recovered")
}

func TestOneOfTwoServersSchedules(t *testing.T) {
	t.Parallel()
	first := newSite(t, march3, chain).start()
	second := new(*first).start()
	expect(t, "the second's role", second.scheduler.State().Role, scheduler.Standby)
	first.write("raw/2024-03-01.txt", "one")
	first.awaitFile("loud/2024-03-01.txt", "ONE")
	second.awaitAnswer("/api/v1/builds", `"state":"incomplete"`)
	expect(t, "the second's builds", len(second.scheduler.Totals().Builds), 0)

	first.stop()
	second.write("raw/2024-03-02.txt", "two")
	second.awaitFile("loud/2024-03-02.txt", "TWO")
	expect(t, "each task ran once", slices.Equal(second.journal(), []string{"clean 2024-03-01", "clean 2024-03-02"}), true)
}
