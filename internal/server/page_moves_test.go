package server_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// These tests are of getting about the page.

const cursorRow = `.label[aria-selected="true"]`

// newShops has 500 shops, of which s321 and s480 have gaps.
func newShops(t *testing.T) *browser {
	shops := make([]string, 500)
	for i := range shops {
		shops[i] = fmt.Sprintf("s%03d", i)
	}
	yaml := `start: 2024-01-01
datasets:
  sales: {grain: day, keys: {shop: [` + strings.Join(shops, ", ") + `]}}
  totals: {grain: day, owner: finance, inputs: [sales], run: "true"}
`
	for i := range 40 {
		yaml += fmt.Sprintf("  other%d: {grain: day, start: 2025-01-01}\n", i)
	}
	b := watching(t, yaml)
	b.mark("sales", "2024-01-01/2024-01-09,2024-01-11/2024-02-09,2024-02-11/2024-03-02")
	b.ask("/api/v1/marks", `{"target": "sales", "spec": "2024-01-10,2024-02-10", "where": ["shop!=s321,s480"]}`)
	return b
}

func TestThePageFindsKeysAndOwnersAndPutsBadKeysFirst(t *testing.T) {
	b := newShops(t)
	b.open("#open=sales")
	b.see("#labels", "s001")
	expect(t, "the first rows", strings.HasPrefix(b.list(`.label[data-keys]`, "dataset.keys"), "s321, s480, s000, s001"), true)
	b.shootAll("keys")

	b.press(kb.Tab + kb.Enter)
	expect(t, "where Tab and Enter lead", evaluate[string](b, "document.activeElement.id"), "rows")
	expect(t, "the graph's stops for Tab", evaluate[int](b, `document.querySelectorAll('#graph [tabindex="0"]').length`), 1)

	b.open("#filter=finance")
	b.see("#graph-note", "1 of 42")
	b.see("#labels", "totals")
	expect(t, "rows for an owner", b.list(".label", "dataset.dataset"), "totals")
	b.open("#filter=nobody")
	b.see("#rows-note", "No dataset, owner or key value matches")

	b.open("")
	b.see("#labels", "sales")
	b.click("#filter")
	b.press("S480")
	b.until(`document.querySelectorAll(".label").length === 2`)
	b.click(`.label[data-keys="s480"] .name`)
	for _, step := range [][2]string{{"n", "2024-01-10"}, {"n", "2024-02-10"}, {"n", "2024-01-10"}, {"p", "2024-02-10"}} {
		b.press(step[0])
		b.see("#inspector .spec", step[1]+"|s480")
	}
}

func TestThePageKeepsItsPlaceOverBackAndReload(t *testing.T) {
	b := newShops(t)
	b.open("")
	b.see(firstCause, "sales 2024-02-10|s321/s480", "and 2 elsewhere")
	b.click(firstCause + " a")
	b.see("#inspector .spec", "2024-02-10|s321/s480")
	b.click(`[data-section="Read by"] a`)
	b.see(whySection, "blocked totals 2024-02-10")
	evaluate[bool](b, "!history.back()")
	b.see("#inspector .spec", "2024-02-10|s321/s480")
	evaluate[bool](b, "!history.back()")
	b.see("#inspector h2", "1 thing needs attention")

	// A row far down the list, with a view that has left the selection behind.
	b.open("#open=sales&dataset=sales&keys=s400&spec=2024-02-01|s400")
	b.see(cursorRow, "s400")
	b.see("#state", "fresh")
	b.press("[[[[[[")
	b.until(`location.hash.includes("to=2023") && location.hash.includes("top=")`)
	address := evaluate[string](b, "location.hash")
	b.reload()
	b.see(cursorRow, "s400")
	b.see(whySection, "fresh")
	expect(t, "the address after a reload", evaluate[string](b, "location.hash"), address)
	expect(t, "the row is on screen", b.middleOf(cursorRow).Y < 900, true)
	b.press(kb.ArrowRight)
	b.see("#inspector .spec", "2024-02-02|s400")
}

func TestThePageDrawsACyclesBackEdge(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, "2024-04-05T00:00:00Z", "")
	s.check(os.RemoveAll(s.dir))
	s.check(os.CopyFS(s.dir, os.DirFS("../../examples/shop")))
	s.write("partita.yaml", s.read("partita.yaml")+"  balance: {inputs: {balance: {time: previous}}, sql: select 1}\n")
	s.options.NoBuild = true
	b := newBrowser(s.start(), chromium)
	b.open("")
	b.see("#graph", "model reads scores", "scores reads earlier partitions of model", "balance reads earlier partitions of balance")
	b.see(`[data-cause="unchecked orders"]`, "holds up", "revenue")
	b.shootAll("cycle")
}
