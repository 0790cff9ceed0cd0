package server_test

import (
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/partita-dev/partita/internal/engine"
)

// quietly starts a server that looks once, and builds only when asked.
func (s *site) quietly() *site {
	s.options.NoBuild, s.options.Poll, s.options.Log = true, time.Hour, log.New(io.Discard, "", 0)
	return s.start()
}

func newWeather(b *testing.B) *site {
	s := newSite(b, "2014-01-01T00:00:00-05:00", "")
	s.check(os.RemoveAll(s.dir))
	s.check(os.CopyFS(s.dir, os.DirFS("../../examples/weather")))
	if output, code := s.command("build"); code != 0 {
		b.Fatal(output)
	}
	return s.quietly()
}

// newEstate has 100 chains of a source and two jobs, each with ten years of days for 500 shops. In each source, five
// shops lack a day, which blocks the jobs there. The rest of the jobs' partitions are fresh.
func newEstate(b *testing.B) *site {
	shops := make([]string, 500)
	for i := range shops {
		shops[i] = fmt.Sprintf("s%03d", i)
	}
	yaml := "start: 2015-01-01\ndefaults: {grain: day, keys: {shop: [" + strings.Join(shops, ", ") + "]}}\ndatasets:\n"
	for i := range 100 {
		yaml += fmt.Sprintf("  raw%d: {}\n  clean%[1]d: {inputs: [raw%[1]d], run: 'true'}\n  report%[1]d: {inputs: [clean%[1]d], run: 'true'}\n", i)
	}
	s := newSite(b, "2025-01-01T00:00:00Z", yaml)
	e := must(engine.Open(b.Context(), must(s.options.Load()), func(string) {}))
	for i := range 100 {
		var parts []string
		whole := slices.Clone(shops)
		for gap := range 5 {
			shop, day := i+100*gap, time.Date(2015, 1, 2+7*i+700*gap, 0, 0, 0, 0, time.UTC)
			before, after := day.AddDate(0, 0, -1).Format(time.DateOnly), day.AddDate(0, 0, 1).Format(time.DateOnly)
			parts = append(parts, fmt.Sprintf("2015/%s|%s,%s/2024|%[2]s", before, shops[shop], after))
			whole = slices.DeleteFunc(whole, func(name string) bool { return name == shops[shop] })
		}
		spec := strings.Join(append(parts, "2015/2024|"+strings.Join(whole, "/")), ",")
		for _, name := range []string{"raw", "clean", "report"} {
			must(e.Mark(b.Context(), engine.Request{Target: fmt.Sprint(name, i), Spec: spec, Now: s.now.Load()}))
		}
	}
	s.check(e.Close())
	return s.quietly()
}

// drawn gives the page's own clock one frame after the root causes, the graph and the timeline's rows are all there.
const drawn = `new Promise(function wait(resolve) {
	const ready = [".cause", ".node", ".label[data-keys]"].every((selector) => document.querySelector(selector));
	requestAnimationFrame(() => (ready ? resolve(performance.now()) : wait(resolve)));
})`

// timeToDraw loads the page with a dataset's keys open, and returns the milliseconds from navigation until it is drawn.
func (b *browser) timeToDraw(open string) float64 {
	b.scheduler.Changed(b.Context()) // a new survey, whose root causes are yet to be found
	b.open("#open=" + open)
	return must(chromedp.Run(b.tab, chromedp.Evaluate[float64](drawn, chromedp.EvalAwaitPromise)))
}

// BenchmarkPage loads the page of the weather example and that of a large project in turn, and reports the medians.
func BenchmarkPage(b *testing.B) {
	weather := newBrowser(newWeather(b), findChromium(b))
	estate := &browser{newEstate(b), weather.tab}
	weather.timeToDraw("weather") // Chromium's first page is slow
	var small, large []float64
	for b.Loop() {
		small = append(small, weather.timeToDraw("weather"))
		large = append(large, estate.timeToDraw("raw0"))
	}
	estate.see("#verdict", "100 things need attention")
	estate.shootAll("estate")
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(median(small), "ms-weather")
	b.ReportMetric(median(large), "ms-large")
	b.ReportMetric(median(large)/median(small), "ratio")
}
