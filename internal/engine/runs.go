package engine

import (
	"context"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
)

// Each run lists its upstream runs one by one, so the answer is bounded.
const (
	maxRuns         = 200_000
	maxUpstreamRuns = 5_000_000
	defaultRuns     = 5
)

// Runs is the answer to `runs`.
type Runs struct {
	Dataset *graph.Dataset `json:"-"`
	Runs    []Run          `json:"runs"`
}

// Run is one run of a schedule.
type Run struct {
	At       string              `json:"at"`
	Writes   Set                 `json:"writes"`
	DStart   string              `json:"dstart"`
	DEnd     string              `json:"dend"`
	Upstream map[string][]string `json:"upstream"`
	Forecast plan.Run            `json:"-"`
}

// Runs forecasts a dataset's runs between two times, both inclusive. With neither, it gives the few around now.
func (e *Engine) Runs(ctx context.Context, req Request, from, to string) (answer *Runs, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	if err := e.one(req.Target); err != nil {
		return nil, err
	}
	config := e.Project.Datasets[req.Target]
	if config.Schedule == nil {
		return nil, fault.Usagef("%s has no schedule, so it has no runs", req.Target).WithFix("give it a `schedule`, or ask `partita deps %s`", req.Target)
	}
	clock := config.Frame.Zone.Ticks(*config.Schedule)
	ticks, err := ticksBetween(clock, config.Frame, from, to, req.Now)
	if err != nil {
		return nil, err
	}
	s.request.Now = max(req.Now, clock.Start(ticks.Hi))
	if err := s.bind(ctx, []string{req.Target}); err != nil {
		return nil, err
	}
	d := s.graph.Dataset(req.Target)
	filters, err := parseFilters(req.Where)
	if err != nil {
		return nil, err
	}
	tuples, err := d.Passing(filters)
	if err != nil {
		return nil, err
	}
	if bounds := d.Expected.Bounds(); d.Calendar != nil && !bounds.Empty() {
		marked := span.Range{Lo: d.RunOf(bounds.Lo), Hi: d.RunOf(bounds.Hi-1) + 1}
		if from == "" && to == "" {
			ticks.Lo = max(min(ticks.Lo, marked.Hi-defaultRuns), marked.Lo)
			ticks.Hi = ticks.Lo + defaultRuns
		}
		ticks = ticks.Intersect(marked)
	}
	tooMany := fault.Usagef("that is more than %d runs, or %d upstream runs", maxRuns, maxUpstreamRuns).
		WithFix("bring --from and --to closer together")
	if ticks.Len() > maxRuns {
		return nil, tooMany
	}
	answer = &Runs{Dataset: d, Runs: []Run{}}
	var listed int64
	for tick := range ticks.Set().Values() {
		if run, writes := plan.RunAt(d, tick, tuples); writes {
			for _, up := range run.Upstream {
				listed += up.Ticks.Count()
				if listed > maxUpstreamRuns {
					return nil, tooMany
				}
			}
			answer.Runs = append(answer.Runs, describeRun(d, run))
		}
	}
	return answer, nil
}

func ticksBetween(clock *calendar.Calendar, frame calendar.Frame, from, to string, now int64) (span.Range, error) {
	ticks := span.Range{Lo: clock.At(now) - defaultRuns/2}
	frame.DayStart = 0
	if from != "" {
		moment, err := calendar.ParseMoment(from)
		if err != nil {
			return ticks, err
		}
		ticks.Lo = clock.At(moment.Span(frame, now).Lo-1) + 1
	}
	ticks.Hi = ticks.Lo + defaultRuns
	if to == "" {
		return ticks, nil
	}
	moment, err := calendar.ParseMoment(to)
	if err != nil {
		return ticks, err
	}
	end := moment.Span(frame, now).Hi
	ticks.Hi = clock.At(end-1) + 1
	if from == "" {
		ticks.Lo = ticks.Hi - defaultRuns
	} else if ticks.Hi < ticks.Lo {
		return ticks, fault.Usagef("--to %s is before --from %s", to, from).WithFix("swap them")
	}
	return ticks, nil
}

func describeRun(d *graph.Dataset, run plan.Run) Run {
	zone := d.Frame.Zone
	described := Run{zone.Format(run.At), Set{d, run.Writes}, zone.Format(run.Window.Lo), zone.Format(run.Window.Hi), map[string][]string{}, run}
	for _, up := range run.Upstream {
		for tick := range up.Ticks.Values() {
			described.Upstream[up.Dataset.Name] = append(described.Upstream[up.Dataset.Name], up.Dataset.Frame.Zone.Format(up.Dataset.Ticks.Start(tick)))
		}
	}
	return described
}
