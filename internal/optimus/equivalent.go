package optimus

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// Dates, weekdays and leap years repeat after this many years.
const yearsCompared = 28

// proposal is a data window that may stand for a legacy one.
type proposal struct {
	frame  calendar.Frame
	window graph.DataWindow
}

// comparison holds one dataset's runs against proposals.
type comparison struct {
	dataset *project.Dataset
	old     *graph.Timing
	runs    span.Range // the ticks to compare
	// proven spares datasets with the same timing from comparing the same ticks again.
	proven map[claim]span.Set
}

type claim struct {
	schedule calendar.Cron
	legacy   graph.LegacyWindow
	proposal
}

func newComparison(d *project.Dataset, proven map[claim]span.Set) *comparison {
	old, _ := graph.NewTiming(d.Name, d.TimeSpec) // the project has loaded, so it has no problems
	first := old.Ticks.At(d.Marks.Start.Span(d.Frame, 0).Lo-1) + 1
	last := old.Ticks.AtWall(old.Ticks.Label(first).AddMonths(12 * yearsCompared))
	return &comparison{d, old, span.Range{Lo: first, Hi: last + 1}, proven}
}

// findEquivalent returns a proposal that gives every run its old window. Failing
// that, it explains where the one that holds longest first differs.
func (c *comparison) findEquivalent() (proposal, *graph.Timing, *Kept) {
	var closest *graph.Timing
	differs := span.Min
	for _, p := range c.proposals() {
		spec := c.dataset.TimeSpec
		spec.Frame, spec.Window, spec.Legacy = p.frame, &p.window, nil
		timing, problems := graph.NewTiming(c.dataset.Name, spec)
		if len(problems) > 0 {
			continue
		}
		tick, same := c.compare(p, timing)
		if same {
			return p, timing, nil
		}
		if tick > differs {
			closest, differs = timing, tick
		}
	}
	if closest == nil {
		const reason = "reads %s, which ends more than one partition after the run; ahead cannot reach that far"
		return proposal{}, nil, c.keep(c.runs.Lo, reason, c.interval(c.old.Window(c.runs.Lo)))
	}
	was := c.interval(c.old.Window(differs))
	if writes := closest.Writes(differs); writes.Len() != 1 {
		return proposal{}, nil, c.keep(differs, "reads %s, but with the closest data_window it would write %d partitions, not one",
			was, writes.Len())
	}
	gives := c.interval(closest.Window(closest.Writes(differs).Lo))
	return proposal{}, nil, c.keep(differs, "reads %s, but the closest data_window gives %s", was, gives)
}

func (c *comparison) compare(p proposal, timing *graph.Timing) (differs int64, same bool) {
	key := claim{*c.dataset.Schedule, *c.dataset.Legacy, p}
	for tick := range c.runs.Set().Subtract(c.proven[key]).Values() {
		if writes := timing.Writes(tick); writes.Len() != 1 || timing.Window(writes.Lo) != c.old.Window(tick) {
			return tick, false
		}
	}
	c.proven[key] = c.proven[key].Union(c.runs.Set())
	return 0, true
}

// proposals reads a delay and an amount off a few runs, since one may fall at a clock change or in a short month.
func (c *comparison) proposals() (list []proposal) {
	zone := c.dataset.Frame.Zone
	grain, regular := c.old.Ticks.RegularGrain()
	for _, tick := range []int64{c.runs.Lo, c.runs.Lo + 1, c.runs.Lo + 2, c.runs.Lo + c.runs.Len()/(2*yearsCompared)} {
		window := c.old.Window(tick)
		run, start, end := c.old.Ticks.Label(tick), zone.Wall(window.Lo), zone.Wall(window.Hi)
		frame := c.dataset.Frame
		if regular && grain.Unit >= calendar.Day {
			frame.DayStart = int64(end.Time().Hour()*calendar.HourSeconds + end.Time().Minute()*calendar.MinuteSeconds)
		}
		if regular && grain.Unit == calendar.Week {
			frame.WeekStart = end.Time().Weekday()
		}
		for _, delay := range spellings(min(run, end), max(run, end)) {
			for _, amount := range spellings(min(start, end), end) {
				p := proposal{frame, graph.DataWindow{MaxDelay: delay, Amount: amount}}
				if end > run {
					p.window.MaxDelay, p.window.Ahead = calendar.Duration{}, delay
				}
				if !slices.Contains(list, p) {
					list = append(list, p)
				}
			}
		}
	}
	return list
}

// spellings returns the durations that lead back from one reading to an earlier one, the most natural first.
func spellings(from, to calendar.Wall) (list []calendar.Duration) {
	a, b := from.Time(), to.Time()
	months := int64(b.Year()-a.Year())*12 + int64(b.Month()-a.Month())
	for _, m := range []int64{months, months - 1, 0} {
		if rest := int64(to.AddMonths(-m) - from); m >= 0 && rest >= 0 {
			list = append(list, calendar.Duration{Months: m, Days: rest / calendar.DaySeconds, Seconds: rest % calendar.DaySeconds})
		}
	}
	// Below a day's grain, hours are elapsed time and days are not.
	return append(list, calendar.Duration{Seconds: int64(to - from)})
}

// checkPlaces explains the first stored partition that the new timing would look for elsewhere, if there is one.
func (c *comparison) checkPlaces(timing *graph.Timing) *Kept {
	if !c.dataset.Stored || timing.ByRun() {
		return nil
	}
	place := func(cal *calendar.Calendar) func(int64) string {
		return func(ordinal int64) string { return c.interval(cal.Instants(span.Range{Lo: ordinal, Hi: ordinal + 1})) }
	}
	switch c.dataset.Store.Kind.Form {
	case store.Command:
		place = func(cal *calendar.Calendar) func(int64) string { return cal.ID }
	case store.Template:
		var keys []string
		for _, key := range c.dataset.Keys {
			keys = append(keys, key.Name)
		}
		templates := map[*calendar.Calendar]*layout.Template{}
		for _, cal := range []*calendar.Calendar{c.old.Calendar, timing.Calendar} {
			var err error
			templates[cal], err = layout.Parse(c.dataset.Store.Location, cal, keys)
			if err != nil {
				return &Kept{Reason: "its path would not suit a data_window: " + err.Error()}
			}
		}
		place = func(cal *calendar.Calendar) func(int64) string {
			return func(ordinal int64) string { return templates[cal].Render(keys, ordinal) }
		}
	}
	before, after := place(c.old.Calendar), place(timing.Calendar)
	for tick := c.runs.Lo; tick < c.runs.Hi; tick++ {
		if was, is := before(tick), after(timing.Writes(tick).Lo); was != is {
			return c.keep(tick, "is stored as %s, which would change place to %s", was, is)
		}
	}
	return nil
}

// keep words a reason that begins with the run that shows it.
func (c *comparison) keep(tick int64, format string, args ...any) *Kept {
	at := c.dataset.Frame.Zone.Format(c.old.Ticks.Start(tick))
	return &Kept{Tick: at, Reason: "the run at " + at + " " + fmt.Sprintf(format, args...)}
}

func (c *comparison) interval(instants span.Range) string {
	zone := c.dataset.Frame.Zone
	return zone.Format(instants.Lo) + "/" + zone.Format(instants.Hi)
}

// settings returns what else must be set beside the data window, so that the same runs stay expected.
func (c *comparison) settings(p proposal, timing *graph.Timing) (list []setting) {
	d, cal := c.dataset, timing.Calendar
	if timing.ByRun() {
		return nil
	}
	if p.frame.WeekStart != d.Frame.WeekStart {
		list = append(list, setting{"week_start", strings.ToLower(p.frame.WeekStart.String())})
	}
	if p.frame.DayStart != d.Frame.DayStart {
		list = append(list, setting{"day_start", time.Unix(p.frame.DayStart, 0).UTC().Format(`"15:04"`)})
	}
	if first := timing.Writes(c.runs.Lo).Lo; cal.At(d.Marks.Start.Span(p.frame, 0).Lo) != first {
		list = append(list, setting{"start", cal.ID(first)})
	}
	if end := d.Marks.End; !end.IsZero() {
		if last := timing.Writes(c.old.Ticks.At(end.Span(d.Frame, 0).Hi - 1)).Lo; cal.At(end.Span(p.frame, 0).Hi-1) != last {
			list = append(list, setting{"end", cal.ID(last)})
		}
	}
	return list
}
