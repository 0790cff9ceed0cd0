package server_test

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/engine"
)

// fetch reads an answer and drops it, so that the client's memory is not counted as the server's.
func fetch(client *http.Client, url string) (int64, error) {
	response, err := client.Get(url)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	size, err := io.Copy(io.Discard, response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, response.Status)
	}
	return size, err
}

// newDecade serves hourly datasets with ten years of history, each with some outages.
func newDecade(b *testing.B, datasets, outages int) *site {
	var yaml strings.Builder
	yaml.WriteString("timezone: America/New_York\nstart: 2015-01-01\ndatasets:\n")
	for i := range datasets {
		fmt.Fprintf(&yaml, "  feed%d: {grain: hour}\n", i)
	}
	s := newSite(b, "2025-01-01T00:00:00-05:00", yaml.String())
	s.options.Poll, s.options.Log = time.Hour, log.New(io.Discard, "", 0)
	e := must(engine.Open(b.Context(), must(s.options.Load()), func(string) {}))
	random, start := rand.New(rand.NewPCG(1, 2)), time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range datasets {
		spec, days := "2015/", random.Perm(3650)[:outages]
		slices.Sort(days)
		for _, day := range days {
			spec += fmt.Sprintf("%s-08,%[1]s-12/", start.AddDate(0, 0, day).Format(time.DateOnly))
		}
		must(e.Mark(b.Context(), engine.Request{Target: fmt.Sprint("feed", i), Spec: spec + "2024", Now: s.now.Load()}))
	}
	s.check(e.Close())
	return s.start()
}

// BenchmarkTimeline times what the page asks for when it loads, but with all 1,000 rows and not one screenful.
func BenchmarkTimeline(b *testing.B) {
	s := newDecade(b, 1000, 10)
	now := s.options.Now()
	views := []time.Time{now.AddDate(0, -1, 0), now.AddDate(-10, 0, 0)}
	for i, name := range []string{"month", "decade"} {
		rows := fmt.Sprintf("/api/v1/timeline?limit=1000&width=1600&from=%d&to=%d", views[i].Unix(), now.Unix())
		load := func(paths ...string) func(*testing.B) {
			return func(b *testing.B) {
				var size int64
				for b.Loop() {
					size = 0
					for _, path := range paths {
						size += must(fetch(http.DefaultClient, s.url+path))
					}
				}
				b.ReportMetric(float64(size)/1000, "kB")
			}
		}
		b.Run(name+"/page", load("/api/v1/overview", "/api/v1/datasets", rows))
		b.Run(name+"/rows", load(rows))
	}
	b.Run("survey", func(b *testing.B) {
		for b.Loop() {
			s.scheduler.Changed(b.Context())
		}
	})
}

func liveMegabytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// BenchmarkPolling has 50 clients poll through a build of 8,784 tasks. It reports the live heap in each third of the build.
func BenchmarkPolling(b *testing.B) {
	const clients, tasks = 50, 8784
	paths := []string{
		"/api/v1/overview", "/api/v1/datasets", "/api/v1/timeline?from=1704067200&to=1735689600",
		"/api/v1/status", "/api/v1/plan", "/api/v1/builds/1", "/metrics",
	}
	for b.Loop() {
		s := newSite(b, "2025-01-01T00:00:00Z", "datasets:\n  hours: {grain: hour, start: 2024-01-01, run: 'true'}\n")
		s.options.NoBuild, s.options.Poll, s.options.Log = true, time.Second, log.New(io.Discard, "", 0)
		s.start().ask("/api/v1/builds", "{}")
		var requests, failures atomic.Int64
		var done atomic.Bool
		var polling sync.WaitGroup
		for first := range clients {
			polling.Go(func() {
				client := &http.Client{Transport: &http.Transport{}}
				defer client.CloseIdleConnections()
				for i := first; !done.Load(); i++ {
					if _, err := fetch(client, s.url+paths[i%len(paths)]); err != nil && failures.Add(1) == 1 {
						b.Error(err)
					}
					requests.Add(1)
					time.Sleep(100 * time.Millisecond)
				}
			})
		}
		var thirds [3][]float64
		for ; s.scheduler.Totals().Running > 0; time.Sleep(250 * time.Millisecond) {
			third := min(3*s.scheduler.Totals().Built["hours"]/tasks, 2)
			thirds[third] = append(thirds[third], liveMegabytes())
		}
		done.Store(true)
		polling.Wait()
		expect(b, "built", s.awaitBuild("1").Built, tasks)
		for i, samples := range thirds {
			slices.Sort(samples)
			b.ReportMetric(samples[len(samples)/2], fmt.Sprintf("MB-third-%d", i+1))
		}
		b.ReportMetric(float64(requests.Load()), "requests")
		b.ReportMetric(float64(failures.Load()), "errors")
		s.stop()
	}
}
