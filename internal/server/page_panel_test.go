package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/partita-dev/partita/internal/server/guard"
)

// These tests are of the side panel and its buttons.

const whySection, planSection = `[data-section="Why"]`, `[data-section="Plan"]`

// watching opens a browser on a server that builds only when asked.
func watching(t *testing.T, yaml string) *browser {
	chromium := findChromium(t)
	s := newSite(t, march3, yaml)
	s.options.NoBuild = true
	return newBrowser(s.start(), chromium)
}

func (s *site) mark(target, spec string) {
	s.Helper()
	s.ask("/api/v1/marks", fmt.Sprintf(`{"target": %q, "spec": %q}`, target, spec))
}

func TestThePageFollowsACorrectionThatChangesNoState(t *testing.T) {
	b := watching(t, `start: 2024-03-02
datasets:
  left: {grain: day, path: "left/{date}.txt"}
  right: {grain: day, path: "right/{date}.txt"}
  both: {grain: day, inputs: [left, right], run: "true"}
`)
	b.write("left/2024-03-02.txt", "one")
	b.write("right/2024-03-02.txt", "one")
	b.build("{}")
	b.write("left/2024-03-02.txt", "corrected")
	b.open("#dataset=both&spec=2024-03-02")
	b.see("#state", "stale")
	b.see(whySection, "left 2024-03-02")
	b.write("right/2024-03-02.txt", "corrected")
	b.see(whySection, "right 2024-03-02")
}

func TestThePageTellsWhatMarkAndRestateDid(t *testing.T) {
	b := watching(t, `start: 2023-12-28
datasets:
  raw: {grain: day, path: "raw/{date}.txt"}
  clean: {grain: day, inputs: [raw], run: "true"}
`)
	for day := range 6 {
		b.write(fmt.Sprintf("raw/2024-01-0%d.txt", day+1), "row")
	}
	b.open("#dataset=raw&spec=2023-12-28/2024-03-02")
	b.agree()
	b.click("#mark")
	b.see("#toast", "Marked 6 partitions of raw.", "Warning: not marked, because the store of raw does not hold it")
	expectIn(t, evaluate[string](b, "asked"), "66 partitions of raw")
	b.shootAll("marked")

	b.open("#dataset=clean&spec=2024-01-01")
	b.agree()
	b.click("#restate")
	b.see("#toast", "Restated nothing.", "Warning: nothing to restate: clean does not have 2024-01-01")
}

func TestThePageLinksToJustTheKeysThatAPlanNames(t *testing.T) {
	b := watching(t, `start: 2024-03-02
datasets:
  raw: {grain: day, keys: {shop: [a, b, c, d, e, f, g, h, i, j, k, l]}}
`)
	b.open("#dataset=raw&open=raw")
	b.see(planSection, "absent raw 2024-03-02")
	b.mark("raw", "2024-03-02|b/d/f/h/j")
	b.see(planSection, "raw 2024-03-02|a/c/e and 4 more")
	b.click(planSection + " a")
	b.see("#inspector .spec", "2024-03-02|a/c/e/g/i/k/l", "7 partitions")
	b.agree()
	b.click("#mark")
	b.see("#toast", "Marked 7 partitions")
}

func TestThePageShowsEveryRangeOfAPlan(t *testing.T) {
	b := watching(t, `start: 2024-03-01
datasets:
  hours: {grain: hour, end: 2024-03-02}
  days: {grain: day, inputs: [hours], run: "true"}
`)
	// The first day lacks six separate hours, and the second eleven.
	spec := "2024-03-01-12/2024-03-02-01"
	for hour := 1; hour < 24; hour += 2 {
		spec += fmt.Sprintf(",2024-03-01-%02d,2024-03-02-%02[1]d", hour)
	}
	b.mark("hours", spec)
	b.open("#dataset=days&spec=2024-03-01")
	b.see(planSection, "hours 2024-03-01-00", "hours 2024-03-01-10")
	b.press(kb.ArrowRight)
	b.see(planSection, "Show 5 more ranges of hours")
	b.click(planSection + " .more")
	b.see(planSection, "hours 2024-03-02-22")
	b.mark("hours", "2024-03-02-02")
	b.seeNo(planSection + ` a[href$="2024-03-02-02"]`)
	b.see(planSection, "hours 2024-03-02-22")
}

const backfill = `start: 2024-02-01
datasets:
  days: {grain: day, run: 'until [ -e go ]; do sleep 0.02; done'}
`

func TestThePageStartsOneBuildForADoubleClick(t *testing.T) {
	b := watching(t, backfill)
	b.open("#dataset=days&spec=2024-02")
	b.see("#build", "Build 29 partitions")
	b.clickBy("#build", func(p point) {
		once, twice := chromedp.MouseClickXY(p.X, p.Y), chromedp.MouseClickXY(p.X, p.Y, chromedp.ClickCount(2))
		b.do(once, once, twice)
	})
	b.see("#build", "Building")
	b.press("b" + kb.Enter)
	b.click("#builds button")
	b.see("#builds li", "cancelled")
	expect(t, "builds", len(b.scheduler.Builds()), 1)
	expect(t, "running", b.scheduler.Totals().Running, 0)
}

func TestThePageSaysWhatAPauseDoesNotStop(t *testing.T) {
	b := watching(t, backfill)
	b.open("#dataset=days")
	b.click("#build")
	b.see("#inspector", "2 running", "Build 1 is working on it")
	b.click("#pause")
	b.see("#despite-pause", "Build 1 was asked for, so it goes on writing days")
	b.shootAll("paused")
	b.click("#despite-pause button")
	b.see("#builds li", "cancelled")
	b.seeNo("#despite-pause")
	b.see(`[data-cause="paused days"]`, "owed")
	b.click(`[data-cause="paused days"] button`)
	b.see("#pause", "Pause")
}

func TestThePageSaysWhyATokenIsRefusedAndSignsOut(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, march3, backfill)
	s.options.NoBuild, s.policy = true, guard.Policy{Token: "full"}
	b := newBrowser(s.start(), chromium)
	b.open("")
	enter := func(token string) {
		b.middleOf("#sign-in[open]")
		evaluate[string](b, `document.getElementById("token").value = %q`, token)
		b.click("#sign-in button")
	}
	enter("wrong")
	b.see("#sign-in[open]", "That token was refused", "PARTITA_TOKEN")
	enter("“full”")
	b.see("#sign-in[open]", "quotation marks")
	b.shootAll("token")
	enter("full")
	b.see("#labels", "days")
	b.click("#sign-out")
	b.do(chromedp.WaitVisible("#sign-in[open]"))
	expect(t, "the rows after signing out", b.text("#labels"), "")
}

func TestThePageGivesMarksAsTheyWereWritten(t *testing.T) {
	b := watching(t, `timezone: America/New_York
start: 2013-01-01
end: 2013-12-30
datasets:
  weather: {grain: hour, keys: {airport: {EWR: {}, JFK: {start: 2013-03-10, end: 2013-06-30}}}}
`)
	b.open("#open=weather&dataset=weather")
	b.see(".facts", "Start2013-01-01End2013-12-30")
	b.click(`.label[data-keys="JFK"] .name`)
	b.see("#inspector", "weather JFK", "Start2013-03-10End2013-06-30", "2,711 missing")
	b.open("#dataset=weather&spec=2013-12-29/2013-12-30")
	b.see("#inspector", "2013-12-29 to 2013-12-30")
}

func TestThePageSaysWhatCausedABuild(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, march3, chain)
	s.write("raw/2024-03-01.txt", "one")
	s.write("raw/2024-03-02.txt", "one")
	b := newBrowser(s.start(), chromium)
	b.open("")
	b.see("#inspector", "Everything is fresh")
	s.write("raw/2024-03-01.txt", "corrected")
	b.see("#builds li .build-cause", "raw 2024-03-01")
}

func TestThePageFollowsALogAndKeepsItsPlace(t *testing.T) {
	b := watching(t, `datasets:
  talker:
    run: |
      await() { until [ -e "$1" ]; do sleep 0.02; done; }
      seq 100; await second
      seq 101 200; await third
      seq 201 300; await last
      echo "Error: no such column"; seq 301 400; exit 1
`)
	const log = `document.querySelector(".log")`
	const atEnd = log + `.scrollTop + ` + log + `.clientHeight >= ` + log + `.scrollHeight - 4`
	b.ask("/api/v1/builds", "{}")
	b.open("#dataset=talker&spec=NP")
	b.see("#logs", "running", "Now, in build 1", "\n100\n")
	b.write("second", "")
	b.see(".log", "\n200\n")
	b.until(atEnd)
	b.shootAll("log")

	evaluate[int](b, log+".scrollTop = 50")
	b.write("third", "")
	b.see(".log", "\n300\n")
	expect(t, "the reader's place", evaluate[int](b, log+".scrollTop"), 50)
	b.write("last", "")
	b.see("#logs", "failed", "Ran in build 1")
	expect(t, "the reader's place at the end", evaluate[int](b, log+".scrollTop"), 50)

	b.click("#builds a")
	b.see("#inspector h2", "Build 1")
	b.see(".log mark", "Error: no such column")
	b.until(`((mark, log) => mark.top >= log.top && mark.bottom <= log.bottom)(...[".log mark", ".log"].map((s) => document.querySelector(s).getBoundingClientRect()))`)
	b.shootAll("build")
}

func TestThePageKeepsAReadersPlaceInALogWhoseStartIsDropped(t *testing.T) {
	b := watching(t, `datasets:
  talker: {run: 'seq 100; until [ -e more ]; do sleep 0.02; done; seq 1000000'}
`)
	b.ask("/api/v1/builds", "{}")
	b.open("#build=1")
	b.see(".log", "\n100\n")
	evaluate[int](b, `document.querySelector(".log").scrollTop = 50`)
	b.write("more", "")
	b.see("#logs", "succeeded", "Scroll to the end")
	expect(t, "what the reader has", strings.Count(b.text(".log"), "\n"), 100)
	evaluate[int](b, `document.querySelector(".log").scrollTop = 1e6`)
	b.see(".log", "\n1000000\n")
}

func TestThePageLabelsTheLogOfAnEarlierRun(t *testing.T) {
	b := watching(t, strings.Replace(backfill, "until [ -e go ]", "echo ran; while [ -e hold ]", 1))
	b.build("{}")
	b.write("hold", "")
	b.ask("/api/v1/builds", `{"force": true}`)
	b.open("#dataset=days&spec=2024-02-15")
	b.see("#logs", "This is an earlier run. Build 2 is still working on days", "Ran in build 1", "ran")
	b.click("#builds button")
	b.see("#builds li", "cancelled")
}
