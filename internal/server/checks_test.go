package server_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

const checked = `
start: 2024-03-01
datasets:
  raw: {grain: day, path: "raw/{date}.csv", checks: [{not_null: [id]}]}
  all: {grain: day, members: [raw]}
  out: {grain: day, inputs: {all: {allow_missing: true}}, path: "out/{date}.txt", run: 'xargs cat < $PARTITA_INPUT_ALL > $PARTITA_OUT'}
`

func TestARejectionShowsEverywhereAndIsAlertedOnce(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	s := newSite(t, march3, "notify: "+hook.URL+checked)
	s.write("raw/2024-03-01.csv", "id,name\n1,a\n")
	s.write("raw/2024-03-02.csv", "id,name\n,private\n")
	s.start().awaitFile("out/2024-03-01.txt", "id,name\n1,a")
	s.awaitAnswer("/api/v1/place?target=raw&spec=2024-03-02", `"state":"rejected"`)
	expectIn(t, s.ask("/api/v1/place?target=out&spec=2024-03-02"), `"state":"blocked"`)
	expectIn(t, s.ask("/api/v1/status?target=all"), `"rejected":{"count":1,`)
	expectIn(t, s.ask("/metrics"), `partita_partitions{dataset="raw",state="rejected"} 1`)
	s.eventually("the alerts are sent", func() bool { return strings.Count(hook.texts(), "\n") == 2 })
	expectIn(t, hook.texts(), `raw 2024-03-02 is rejected: the check "not_null(id)" failed: 1 row has no id`, "all 2024-03-02 is rejected")

	// Between a second bad delivery and its check, nothing has recovered.
	s.write("raw/2024-03-02.csv", "id,name\n,private too\n")
	s.rounds()
	s.awaitAnswer("/api/v1/place?target=raw&spec=2024-03-02", `"state":"rejected"`)
	s.rounds()
	expect(t, "alerts in "+hook.texts(), strings.Count(hook.texts(), "\n"), 2)
	expect(t, "what read it", s.read("out/2024-03-02.txt"), "")

	s.write("raw/2024-03-02.csv", "id,name\n2,b\n")
	s.awaitFile("out/2024-03-02.txt", "id,name\n2,b")
	s.eventually("it recovers", func() bool { return strings.Contains(hook.texts(), "raw 2024-03-02 has recovered") })
	expect(t, "an alert has a row", strings.Contains(hook.texts(), "private"), false)
}

func TestASlowCheckHoldsBackOnlyItsReaders(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain+`
  slow: {path: slow.txt, checks: [{run: 'until [ -e go ]; do sleep 0.02; done'}]}
  after: {inputs: [slow], path: after.txt, run: 'echo done > "$PARTITA_OUT"'}
`)
	s.write("slow.txt", "x")
	s.start().awaitAnswer("/api/v1/place?target=after&spec=NP", `"state":"waiting"`)
	s.write("raw/2024-03-02.txt", "new")
	s.awaitFile("loud/2024-03-02.txt", "NEW")
	expect(t, "the reader of what is being checked", s.read("after.txt"), "")
	s.write("go", "")
	s.awaitFile("after.txt", "done")
}

func TestAnOutputThatFailedACheckRestsUntilThatIsEdited(t *testing.T) {
	t.Parallel()
	const project = "datasets:\n  out: {path: out.csv, run: 'echo out >> journal; printf \"n\\n1\\n\" > $PARTITA_OUT', checks: [{rows: {min: 2}}]}\n"
	s := newSite(t, march3, project).start()
	s.awaitAnswer("/api/v1/place?target=out&spec=NP", `"state":"failed"`)
	s.rounds()
	expect(t, "tasks", len(s.journal()), 1)
	s.write("partita.yaml", strings.Replace(project, "min: 2", "min: 1", 1))
	s.awaitFile("out.csv", "n\n1")
}

func TestThePageShowsARejection(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, march3, checked)
	s.write("raw/2024-03-02.csv", "id,name\n,b\n")
	s.start().awaitAnswer("/api/v1/place?target=raw&spec=2024-03-02", `"state":"rejected"`)
	b := newBrowser(s, chromium)
	b.open("")
	at := b.pointAt("raw", "2024-03-02T12:00:00Z")
	b.do(chromedp.MouseClickXY(at.X, at.Y))
	b.see("#inspector", "rejected", "1 row has no id")
	b.shoot("rejected")
}
