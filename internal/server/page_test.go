package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/partita-dev/partita/internal/server/guard"
)

const shopProject = `
timezone: Europe/Paris
start: 2024-01-01
datasets:
  old_tills: {grain: day, end: 2024-02-15}
  new_tills: {grain: day, start: 2024-02-05}
  orders:
    description: Every order, from whichever tills a day had.
    grain: day
    members: {old_tills: {end: 2024-02-09}, new_tills: {start: 2024-02-10}}
  visits:
    grain: hour
    keys: &regions {region: {de: {}, fr: {}, it: {start: 2024-01-22}}}
    deadline: 2h
    owner: web
  rates: {grain: day, expect: {days: mon-fri}}
  traffic:
    grain: day
    keys: *regions
    inputs: [visits]
    batch: 100
    run: echo "counted the visits from $PARTITA_START to $PARTITA_END"
  revenue:
    owner: finance
    grain: day
    inputs: {orders: {}, rates: {time: as_of}}
    batch: 100
    run: '[ ! -e no-rates ] || { echo "no rate for CHF" >&2; exit 1; }'
  conversion:
    description: Orders for each visit, over the last seven days.
    owner: growth
    grain: day
    inputs: {revenue: {}, traffic: {time: {from: 6d}}}
    batch: 100
    run: "true"
  weekly_report: {grain: week, inputs: [conversion], batch: 100, run: "true"}
`

// newShop serves a project with some history: a gap in visits, a failure, and a restatement.
func newShop(t *testing.T) *site {
	s := newSite(t, "2024-03-20T09:20:00+01:00", shopProject)
	s.options.NoBuild, s.options.Poll = true, time.Second
	s.start()
	for target, spec := range map[string]string{
		"old_tills": "2024", "new_tills": "2024-02/2024-03-19", "rates": "2024-01/2024-03-19",
		"visits": "2024-01/2024-03-20-08|de/it,2024-01/2024-02-19-03|fr,2024-02-20-20/2024-03-19-13|fr",
	} {
		s.ask("/api/v1/marks", `{"target": "`+target+`", "spec": "`+spec+`"}`)
	}
	s.build(`{"target": "weekly_report", "spec": "2024-01/2024-03-10"}`)
	s.build(`{"target": "traffic"}`)
	s.ask("/api/v1/restatements", `{"target": "rates", "spec": "2024-01-15/2024-01-19"}`)
	s.write("no-rates", "")
	s.build(`{"target": "revenue", "spec": "2024-03-11/2024-03-12"}`)
	return s
}

func TestThePageInChromium(t *testing.T) {
	chromium := findChromium(t)
	b := newBrowser(newShop(t), chromium)
	const inspector, why, plan = "#inspector", `[data-section="Why"]`, `[data-section="Plan"]`

	b.open("#open=orders,visits")
	b.see("#graph", "weekly_report", "2 failed", "late")
	b.see("#labels", "member", "fr")
	b.shoot("serve")
	b.shootAll("overview")

	// Find a gap with the keyboard, and read why it is there.
	b.click(`.label[data-dataset="traffic"] .name`)
	b.see(inspector, "Next due")
	b.press("n")
	b.see(why, "blocked", "traffic 2024-02-19|fr", "absent", "visits 2024-02-19-04|fr")
	b.see(`[data-section="Reads"]`, "visits 2024-02-19-00/2024-02-19-23|fr")
	b.see(`[data-section="Read by"]`, "conversion 2024-02-19/2024-02-25")
	b.press(kb.ArrowRight)
	b.see(why, "traffic 2024-02-20|fr")

	// A click shows a failure with its log, and the address brings the same view back.
	failed := b.pointAt("revenue", "2024-03-11T12:00:00Z")
	b.do(chromedp.MouseClickXY(failed.X, failed.Y))
	b.see(`[data-section="Log"]`, "no rate for CHF")
	b.eventually("the address holds the choice", func() bool { return strings.Contains(evaluate[string](b, "location.hash"), "spec=2024-03-11") })
	b.reload()
	b.see(inspector, "failed", "no rate for CHF")
	b.see(why, "failed revenue 2024-03-11")
	b.shootAll("failure")
	b.click("#theme")
	b.see("#theme", "Light")
	b.click("#theme")

	// Drag over the gap. Once the data has come, the plan follows, and the build turns it fresh.
	from, to := b.pointAt("conversion", "2024-02-19T12:00:00Z"), b.pointAt("conversion", "2024-02-26T12:00:00Z")
	b.do(chromedp.DragAndDropXY(from.X, from.Y, to.X, to.Y))
	b.see(plan, "blocked conversion 2024-02-19/2024-02-26", "absent visits")
	b.see(`[data-section="Read by"]`, "weekly_report")
	b.shoot("blocked")
	b.ask("/api/v1/marks", `{"target": "visits", "spec": "2024-02-19-04/2024-02-20-19|fr"}`)
	b.see(plan, "Build 10 partitions")
	b.click("#build")
	b.see("#state", "fresh")
	b.see("#builds li", "succeeded", "10 partitions built")
	b.press(kb.Escape)
	b.seePainted(b.pointAt("conversion", "2024-02-22T12:00:00Z"), "fresh")

	for name, length := range map[string]time.Duration{"10 years": 87660 * time.Hour, "Hour": time.Hour} {
		b.click(`[data-zoom="` + name + `"]`)
		b.eventually("the view is "+name, func() bool {
			from, to := b.view()
			return to.Sub(from) == length
		})
		b.shoot(name)
	}
}

func TestThePageOfALargeProjectFollowsABuild(t *testing.T) {
	chromium := findChromium(t)
	yaml := "start: 2014-03-01\ndatasets:\n"
	for i := range 500 {
		yaml += fmt.Sprintf("  feed%d: {grain: hour}\n  daily%[1]d: {grain: day, inputs: [feed%[1]d], run: 'until [ -e go ]; do sleep 0.02; done'}\n", i)
	}
	s := newSite(t, march3, yaml)
	s.options.NoBuild, s.options.Poll = true, time.Hour
	s.start().ask("/api/v1/marks", `{"target": "feed321", "spec": "2014/2019-05,2019-07/2024"}`)
	b := newBrowser(s, chromium)
	b.open("#dataset=daily321&spec=2020-02-01/2020-02-05")
	b.see(`.label[aria-selected="true"]`, "daily321")
	b.see("#graph-note", "2 of 1,000 datasets")
	b.see("#build", "Build 5 partitions")
	b.press("b" + kb.Enter)
	b.see("#state", "running")
	b.see("#builds", "0 of 5 partitions")
	b.shoot("large")
	s.write("go", "")
	b.see("#state", "fresh")

	b.click("#filter")
	b.press("feed49")
	b.see("#graph-note", "11 of 1,000 datasets")
	b.see("#labels", "feed499")
}

func TestThePageShowsTextAsTextAndAsksForAToken(t *testing.T) {
	chromium := findChromium(t)
	const markup = "<img src=x id=injected>"
	s := newSite(t, march3, `datasets:
  odd: {description: "`+markup+`", keys: {name: ["`+markup+`"]}, run: "echo '`+markup+`'"}
`)
	s.policy = guard.Policy{Token: "full", ReadToken: "look"}
	b := newBrowser(s.start(), chromium)
	b.open("#open=odd&dataset=odd")
	b.middleOf("#sign-in[open]")
	b.press("look" + kb.Enter)
	b.see("#role", "read-only")
	b.see("#inspector", markup)
	b.see("#labels", markup)
	row := b.middleOf(".label[aria-level='2']")
	b.do(chromedp.MouseClickXY(row.X+400, row.Y))
	b.see(".log", markup)
	expect(t, "markup became an element", evaluate[bool](b, `!!document.getElementById("injected")`), false)
	expect(t, "a read-only token can restate", evaluate[bool](b, `!document.getElementById("restate").disabled`), false)

	s.write("partita.yaml", "datasets: [")
	b.see("#problems", "the last good one runs on", "just now", "partita.yaml:1", "Correct the file")
	b.see("#verdict", "1 thing needs attention")
	b.shootAll("broken")
}
