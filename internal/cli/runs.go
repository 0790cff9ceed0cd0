package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/span"
)

const timelineWidth = 32

func (a *app) runsCommand() *cobra.Command {
	req := &engine.Request{}
	var from, to string
	cmd := a.ask("runs DATASET", "Draw a schedule's runs: what each reads, writes and waits for", cobra.ExactArgs(1), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			runs, err := e.Runs(ctx, req, from, to)
			if err != nil {
				return err
			}
			return a.show(runs, func() {
				for _, run := range runs.Runs {
					a.printRun(runs.Dataset, run)
				}
				if len(runs.Runs) == 0 {
					a.printf("no run of %s in that time writes anything\n", req.Target)
				} else {
					a.printf("Each run's rows share one time axis: ─ read  █ written  ▲ this run  ○ an upstream run before it  ● one after it\n")
				}
			})
		})
	cmd.Flags().StringVar(&from, "from", "", "the first `TIME` (default: a few runs around now)")
	cmd.Flags().StringVar(&to, "to", "", "the last `TIME`, inclusive")
	return withWhere(cmd, req)
}

// axis draws instants on a line of fixed width.
type axis span.Range

func (x axis) draw(line []rune, instants span.Range, mark rune) []rune {
	if line == nil {
		for range timelineWidth {
			line = append(line, '·')
		}
	}
	place := func(instant int64) int64 { return (instant - x.Lo) * timelineWidth / (x.Hi - x.Lo) }
	for i := place(instants.Lo); !instants.Empty() && i <= place(instants.Hi-1); i++ {
		line[i] = mark
	}
	return line
}

func moment(instant int64) span.Range { return span.Range{Lo: instant, Hi: instant + 1} }

func (a *app) printRun(d *graph.Dataset, described engine.Run) {
	run, zone := described.Forecast, d.Frame.Zone
	written := moment(run.At)
	if d.Calendar != nil {
		written = d.Written(run.Writes.Bounds())
	}
	whole := moment(run.At).Set().Union(written.Set()).Union(run.Window.Set())
	for _, up := range run.Upstream {
		ticks := up.Ticks.Bounds()
		whole = whole.Union(span.Between(up.Dataset.Ticks.Start(ticks.Lo), up.Dataset.Ticks.Start(ticks.Hi-1)+1))
	}
	x := axis(whole.Bounds())
	rows := [][]string{
		{"  reads", string(x.draw(nil, run.Window, '─')), clock(zone, run.Window.Lo) + " up to " + clock(zone, run.Window.Hi)},
		{"  writes", string(x.draw(nil, written, '█')), linesOf(described.Writes)[0].text},
	}
	ready := run.At
	for _, up := range run.Upstream {
		var line []rune
		var last int64
		for tick := range up.Ticks.Values() {
			mark := '○'
			last = up.Dataset.Ticks.Start(tick)
			if last > run.At {
				mark = '●'
			}
			line = x.draw(line, moment(last), mark)
		}
		note := "its run of " + clock(zone, last)
		if count := up.Ticks.Count(); count > 1 {
			note = plural(count, "run") + ", " + clock(zone, up.Dataset.Ticks.Start(up.Ticks[0].Lo)) + " to " + clock(zone, last)
		}
		ready = max(ready, last)
		if last > run.At {
			note += ": waits " + length(time.Duration(last-run.At)*time.Second)
		}
		rows = append(rows, []string{"  needs " + up.Dataset.Name, string(line), note})
	}
	note := "can start at once"
	if ready > run.At {
		note = "cannot start before " + clock(zone, ready)
	}
	a.printf("%s\n", a.paint(bold, d.Name+" at "+zone.Time(run.At).Format("Mon 2006-01-02 15:04 MST")))
	a.table(append(rows, []string{"  fires", string(x.draw(nil, moment(run.At), '▲')), note}))
	a.printf("\n")
}

func clock(zone *calendar.Zone, instant int64) string {
	return zone.Time(instant).Format("2006-01-02 15:04")
}
