package server_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// These tests are of how the page tells what is wrong.

const firstCause = ".cause:first-child"

// newFeeds serves 55 feeds with an old gap each, and a job that failed today.
func newFeeds(t *testing.T) *site {
	const feed = "ds_%02d_clickstream_events_from_the_partner_gateway"
	yaml := "start: 2024-01-01\ndatasets:\n"
	for i := range 55 {
		yaml += fmt.Sprintf("  "+feed+": {grain: day, owner: feeds, deadline: 2h}\n", i)
	}
	yaml += fmt.Sprintf(`  totals: {grain: day, start: 2024-03-01, owner: finance, inputs: [`+feed+`], run: '[ $PARTITA_PARTITION != 2024-03-02 ]'}
  board: {grain: day, start: 2024-03-01, inputs: [totals], run: "true"}
`, 54)
	s := newSite(t, march3, yaml)
	s.options.Poll = time.Second
	s.start()
	for i := range 55 {
		s.ask("/api/v1/marks", fmt.Sprintf(`{"target": "`+feed+`", "spec": "2024-01-01/2024-01-09,2024-01-11/2024-03-02"}`, i))
	}
	return s
}

func TestThePageListsTodaysFailureBeforeOldGaps(t *testing.T) {
	chromium := findChromium(t)
	b := newBrowser(newFeeds(t), chromium)
	b.open("")
	b.see(firstCause, "failed", "totals 2024-03-02", "Owner: finance", "just now", "holds up 1 partition of board", "Read the log")
	b.see(".cause:nth-child(2)", "absent", "2024-01-10", "Owner: feeds", "due 52 days ago", "holds up nothing")
	b.see("#verdict", "56 things need attention")
	b.shootAll("feeds")
	b.click("#about .more")
	b.until(`document.querySelectorAll(".cause").length === 56`)
}

func TestThePageOnAPhoneShowsTheTroubleFirstAndWholeNames(t *testing.T) {
	chromium := findChromium(t)
	b := newBrowser(newFeeds(t), chromium)
	b.do(chromedp.EmulateViewport(390, 700))
	b.open("")
	b.see(firstCause, "totals 2024-03-02")
	b.see("#labels", "ds_07")
	expect(t, "the first cause is on the first screen", evaluate[bool](b, `document.querySelector(".cause").getBoundingClientRect().bottom < innerHeight`), true)
	expect(t, "the page's width", evaluate[int](b, `document.documentElement.scrollWidth`), 390)
	expect(t, "room for a name", evaluate[int](b, `document.querySelector(".label .name").offsetWidth`) > 280, true)

	b.click(`.label[data-dataset^="ds_07"] .name`)
	b.see("#inspector h2", "ds_07")
	b.until(`document.querySelector("#inspector").getBoundingClientRect().top >= 0`)
	evaluate[bool](b, `!document.querySelector("#timeline").scrollIntoView()`)
	b.shoot("phone-timeline")
}

const readings = `
start: 2024-03-01
datasets:
  readings: {grain: day, owner: sensors, file: readings.csv, time_column: time}
  daily: {grain: day, inputs: [readings], run: "true"}
  other: {grain: day, run: "true"}
`

const readingRows = ",value\n2024-03-01,1\n2024-03-02,2\n"

func TestThePageShowsWhatCannotBeReadAndFollowsItBack(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, march3, readings)
	s.write("readings.csv", "time"+readingRows)
	b := newBrowser(s.start(), chromium)
	b.open("")
	b.see("#inspector", "Everything is fresh")
	b.shootAll("fresh")

	s.write("readings.csv", "renamed"+readingRows)
	b.see(firstCause, "unreadable", "readings", "Owner: sensors", "time", "holds up daily")
	b.see("#verdict", "1 thing needs attention")
	b.see("#graph", "2 unreadable")
	b.until(`document.querySelector('.label[data-dataset="daily"]').ariaLabel.includes("unreadable")`)
	b.shootAll("unreadable")

	// A selection that is made during the outage follows the recovery.
	b.open("#dataset=daily&spec=2024-03-01")
	b.see("#state", "unreadable")
	b.see("#inspector", "Its store cannot be read")
	s.write("readings.csv", "time"+readingRows)
	b.see("#state", "fresh")
	b.see(`[data-section="Reads"]`, "readings 2024-03-01")
	b.see(`[data-section="Plan"]`, "Restate", "Nothing to do")
	b.seeNo("#inspector .error")
	b.see("#verdict", "Everything is fresh")
}

func TestThePageGetsOverAnErrorThatNoSurveySaw(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, march3, readings)
	s.write("readings.csv", "time"+readingRows)
	b := newBrowser(s.quietly(), chromium)
	s.write("readings.csv", "renamed"+readingRows)
	b.open("#dataset=daily&spec=2024-03-01")
	b.see("#inspector .error", "has no column time")
	s.write("readings.csv", "time"+readingRows)
	b.see("#build", "Build 1 partition")
	b.seeNo("#inspector .error")
}

func TestThePageFollowsAPythonRuleAndSaysWhenItBreaks(t *testing.T) {
	chromium := findChromium(t)
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("install python3")
	}
	s := newSite(t, march3, `start: 2024-03-01
datasets:
  raw: {grain: day}
  ruled: {grain: day, inputs: {raw: {python: deps.py}}, run: "true"}
`)
	s.options.NoBuild, s.options.Poll = true, time.Second
	s.write("deps.py", "def get_dependencies(id):\n    return [id]\n")
	b := newBrowser(s.start(), chromium)
	b.open("")
	b.see(firstCause, "absent", "holds up 2 partitions of ruled")
	s.write("deps.py", "def get_dependencies(id):\n    raise ValueError('a typo')\n")
	b.see("#problems", "cannot be read", "ruled", "a typo")
	b.see("#verdict", "2 things need attention")
}

func TestThePageOffersWhatAutoRebuildHoldsBack(t *testing.T) {
	chromium := findChromium(t)
	const project = "start: 2024-02-22\ndatasets:\n  days: {grain: day, auto_rebuild: 3d, path: 'days/{date}.txt', run: 'echo one > $PARTITA_OUT'}\n"
	b := newBrowser(newSite(t, march3, project).start(), chromium)
	b.open("")
	b.see("#inspector", "Everything is fresh")
	b.write("partita.yaml", strings.Replace(project, "one", "two", 1))
	b.see(firstCause, "held back", "days 2024-02-22/2024-02-28", "7 tasks, about 1 s of work")
	b.see("#builds li", "succeeded", "3 partitions built")
	b.shootAll("held")
	b.click(".cause button")
	b.awaitFile("days/2024-02-22.txt", "two")
	b.see("#inspector", "Everything is fresh")
}

func TestThePageResumesWhatRestsOrWasCancelled(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, march3, `datasets:
  flaky: {grain: day, start: 2024-01-01, run: '[ -e mended ]'}
  slow: {grain: day, start: 2024-03-01, run: 'until [ -e go ]; do sleep 0.02; done'}
`)
	b := newBrowser(s.start(), chromium)
	b.open("")
	b.see(`[data-cause="resting flaky"]`, "keep failing alike", "One is tried at 2024-03-03", "exit")
	b.click("#builds button")
	b.see(`[data-cause="cancelled slow"]`, "slow 2024-03-01/2024-03-02", "until its inputs change")
	b.shootAll("resting")
	s.write("mended", "")
	s.write("go", "")
	b.click(`[data-cause="cancelled slow"] button`)
	b.seeNo(`[data-cause="cancelled slow"]`)
	b.click(`[data-cause="resting flaky"] button`)
	b.see("#inspector", "Everything is fresh")
}

func TestThePageOfAServerThatFreezesOrIsKilled(t *testing.T) {
	chromium := findChromium(t)
	binary := filepath.Join(t.TempDir(), "partita")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../cmd/partita").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s := newSite(t, march3, "datasets:\n  slow: {run: 'while [ -e hold ]; do sleep 0.02; done'}\n")
	s.write("hold", "")
	server := s.launch(binary, "first.log")
	b := newBrowser(s, chromium)
	b.open("")
	b.see("#builds li", "running", "Cancel")

	s.check(server.Process.Signal(syscall.SIGSTOP))
	b.see("#problems", "The server is not answering", "last heard")
	b.see("#verdict", "Out of date")
	b.until(`document.querySelector("#builds button").disabled`)
	b.shootAll("frozen")
	s.check(server.Process.Signal(syscall.SIGCONT))
	b.seeNo("#problems > *")

	b.click("#builds button")
	b.see("#builds li", "cancelled")
	s.ask("/api/v1/builds", `{"target": "slow"}`)
	b.see("#builds li", "running")
	s.check(server.Process.Kill())
	s.check(os.Remove(filepath.Join(s.dir, "hold")))
	s.launch(binary, "second.log")
	b.open("")
	b.see(`#builds li[title^="Build 1:"]`, "cancelled")
	b.see(`#builds li[title^="Build 2:"]`, "died", "started 20")
}
