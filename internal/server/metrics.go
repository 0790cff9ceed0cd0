package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/scheduler"
)

func metricsHandler(s *scheduler.Scheduler) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// metrics reads the scheduler at each scrape, so a dataset that is removed leaves no series behind.
type metrics struct{ scheduler *scheduler.Scheduler }

// Describe describes nothing, which tells the registry that the series are not known in advance.
func (metrics) Describe(chan<- *prometheus.Desc) {}

// Collect sends every series.
func (m metrics) Collect(out chan<- prometheus.Metric) {
	family := func(kind prometheus.ValueType, name, help string, labels ...string) func(int64, ...string) {
		description := prometheus.NewDesc("partita_"+name, help, labels, nil)
		return func(value int64, values ...string) {
			out <- prometheus.MustNewConstMetric(description, kind, float64(value), values...)
		}
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	state, totals := m.scheduler.State(), m.scheduler.Totals()
	family(gauge, "scheduling", "1 if this server schedules.")(oneIf(state.Role == scheduler.Scheduling))
	family(gauge, "problems", "Problems that the page shows, such as a broken edit or a store that is down.")(int64(len(state.Problems)))
	family(gauge, "last_survey_timestamp_seconds", "When the stores were last looked at.")(state.Survey.Now)
	family(gauge, "builds_running", "Builds that this server is running.")(int64(totals.Running))
	builds := family(counter, "builds_total", "Builds that have ended, by state.", "state")
	for outcome, n := range totals.Builds {
		builds(n, outcome)
	}

	partitions := family(gauge, "partitions", "Due partitions, by state.", "dataset", "state")
	late := family(gauge, "late_partitions", "Partitions that are not there, or have been stale, for longer than their deadline.", "dataset")
	paused := family(gauge, "paused", "1 if the dataset is paused.", "dataset")
	built := family(counter, "built_partitions_total", "Partitions that this server has built.", "dataset")
	failed := family(counter, "failed_partitions_total", "Partitions whose task used up its retries on this server.", "dataset")
	for _, d := range state.Survey.Summaries() {
		for _, state := range plan.States {
			if state != plan.NotDue {
				partitions(d.Counts[state], d.Name, string(state))
			}
		}
		late(d.Late, d.Name)
		paused(oneIf(d.Paused), d.Name)
		built(totals.Built[d.Name], d.Name)
		failed(totals.Failed[d.Name], d.Name)
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
