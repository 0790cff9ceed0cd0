package graph

import (
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// How many runs from a dataset's start stand for all of them.
const sampledRuns = 60

// Warnings returns what is legal but probably a mistake.
func (m *Model) Warnings() (warnings []Problem) {
	for _, n := range m.nodes {
		r := &report{dataset: n.Name}
		n.warnOfCutoff(r)
		n.warnOfHoles(r)
		n.warnOfProvisional(r)
		for i := range n.Inputs {
			if input := &n.Inputs[i]; input.Python == "" {
				p := pairing{n, m.byName[input.Dataset]}
				p.warnOfKeys(input, r)
				p.warnOfProvisionalInput(input, r)
				p.warnOfShortReach(input, r)
				p.warnOfFallback(input, r)
				m.warnOfOverhang(p, input, r)
				m.warnOfForesight(p, input, r)
				if runs := p.sampleRuns(input); !p.warnOfSkips(runs, r) {
					p.warnOfWait(runs, r)
				}
			}
		}
		warnings = append(warnings, r.problems...)
	}
	return warnings
}

func seconds(n int64) calendar.Duration {
	return calendar.Duration{Days: n / calendar.DaySeconds, Seconds: n % calendar.DaySeconds}
}

// warnOfCutoff finds runs whose time less the delay falls inside a partition.
func (n *node) warnOfCutoff(r *report) {
	if !n.hasWindow || n.Ticks == nil || n.Calendar == nil || n.ByRun() {
		return
	}
	var cutoff, boundary int64
	for y := n.marks.Lo; y < n.marks.Lo+3; y++ { // a clock change cannot move all three
		cutoff = n.cutoff(n.DueAt(y))
		boundary = n.Calendar.Start(n.Calendar.At(cutoff))
		if boundary == cutoff {
			return
		}
	}
	fix := fmt.Sprintf("that is fine if the spare %s is meant; below a day, day_start moves nothing, so add it to max_delay",
		seconds(cutoff-boundary))
	if !n.belowDay() {
		fix = n.adviseOnCutoff(cutoff)
	}
	r.add(at("data_window", "max_delay"), fix,
		"the runs of %s, less max_delay, fall inside a partition, so each window ends %s earlier, where that partition begins",
		n.Name, seconds(cutoff-boundary))
}

// adviseOnCutoff gives the day_start and week_start of one run's cutoff, if periods would then begin at the others' too.
func (n *node) adviseOnCutoff(cutoff int64) string {
	clock, grain := n.zone.Time(cutoff), n.Calendar.Grain()
	frame := n.Frame
	frame.DayStart = int64(clock.Hour()*3600 + clock.Minute()*60)
	advice := fmt.Sprintf("to end the window there, set day_start: %q", clock.Format("15:04"))
	if grain.Unit == calendar.Week {
		frame.WeekStart, grain = clock.Weekday(), calendar.Week.Grain()
		advice += " and week_start: " + clock.Weekday().String()
	}
	moved, misses := frame.Calendar(grain), 0
	for y := n.marks.Lo; y < n.marks.Lo+sampledRuns; y++ {
		if other := n.cutoff(n.DueAt(y)); moved.Start(moved.At(other)) != other {
			misses++
		}
	}
	if misses <= sampledRuns/10 { // the clock may skip a few
		return advice
	}
	return "that is fine if a run is to write only periods that have ended; day_start moves only the time of day, so it cannot end the window there; " +
		"a finer grain ends it nearer, and ahead, in place of max_delay, can reach the end of the period in progress"
}

// warnOfHoles finds windows that leave time which no run reads.
func (n *node) warnOfHoles(r *report) {
	if n.Calendar == nil || n.legacy == nil && n.amount.IsZero() {
		return
	}
	var read span.Builder
	for y := n.marks.Lo; y < n.marks.Lo+sampledRuns; y++ {
		read.AddSet(n.Window(y).Set())
	}
	if covered := read.Set(); len(covered) > 1 {
		path, fix := at("data_window", "amount"), "raise amount to at least the time between runs"
		if n.legacy != nil {
			path, fix = at("window", "size"), "raise size to at least the time between runs"
		}
		r.add(path, fix, "the window of %s skips data between runs: nothing reads the %s from %s",
			n.Name, seconds(covered[1].Lo-covered[0].Hi), n.zone.Format(covered[0].Hi))
	}
}

// warnOfKeys finds output values for which a key rule reads nothing at all.
func (p pairing) warnOfKeys(input *Input, r *report) {
	for inKey, key := range p.in.Keys {
		rule := p.keyRule(input.Keys, key.Name)
		if rule.Key == "" || rule.Kind == KeyEquals && key.Discover {
			continue
		}
		for _, value := range p.out.values[p.out.keyIndex(rule.Key)] {
			_, reads := slices.BinarySearch(p.in.values[inKey], value)
			if rule.Kind == KeyMap {
				reads = len(rule.Map[value]) > 0
			}
			if !reads {
				r.add(at("inputs", input.Alias, "keys", key.Name), "add the value to the input's key or to the map, unless that is meant",
					"for %s=%s, %s reads nothing of %s", rule.Key, value, p.out.Name, p.in.Name)
				break
			}
		}
	}
}

func (p pairing) warnOfFallback(input *Input, r *report) {
	if input.Time.Kind != TimeDefault || p.out.Calendar == nil || !p.in.fallsBack() {
		return
	}
	cause, fix := "has no window", "give "+p.in.Name+" a data_window, so that what each run writes is known"
	if p.in.hasWindow {
		cause, fix = "has an irregular schedule", "give "+p.in.Name+" a grain, so that what each run writes is known"
	}
	r.add(at("inputs", input.Alias), fix, "%s falls back on the latest run of %s, which %s", p.out.Name, p.in.Name, cause)
}

// sampledRun is when a run fires, when the last upstream run that it needs does, and when its own next one does.
type sampledRun struct{ at, ready, next int64 }

// sampleRuns returns the first runs of a scheduled reader of a scheduled input. One that reads nothing is ready at once.
func (p pairing) sampleRuns(input *Input) (runs []sampledRun) {
	out, in, kind := p.out, p.in, input.Time.Kind
	if out.Ticks == nil || out.Calendar == nil || in.Ticks == nil || in.Calendar == nil ||
		kind == TimeLatest || kind == TimeAll || kind == TimeAsOf || kind == TimeValues {
		return nil
	}
	w := p.window(input.Time, 0)
	first := out.RunOf(max(out.marks.Lo, out.Calendar.At(in.Calendar.Start(in.marks.Lo))))
	for y := out.Writes(first).Hi; len(runs) < sampledRuns; {
		tick := out.RunOf(y)
		writes := out.Writes(tick)
		y = writes.Hi
		run := sampledRun{at: out.Ticks.Start(tick), ready: out.Ticks.Start(tick), next: out.DueAt(y)}
		if reads := w.needs(writes.Set()); len(reads) > 0 {
			run.ready = in.DueAt(reads.Bounds().Hi - 1)
		}
		runs = append(runs, run)
		if run.ready <= run.at && !out.SkipsMissedRuns { // that settles it
			break
		}
	}
	return runs
}

// warnOfSkips finds runs that `catch_up: false` skips while they still wait, and reports whether there are any.
func (p pairing) warnOfSkips(runs []sampledRun, r *report) bool {
	if !p.out.SkipsMissedRuns || !p.out.HasJob {
		return false
	}
	skipped := 0
	for _, run := range runs {
		if run.ready >= run.next {
			skipped++
		}
	}
	if skipped == 0 {
		return false
	}
	which := "no run of " + p.out.Name + " is ever built unasked"
	if skipped < len(runs) {
		which = fmt.Sprintf("%d in %d runs of %s are never built unasked", skipped, len(runs), p.out.Name)
	}
	fix := fmt.Sprintf("remove catch_up: false, with a start from which to build; or read what there is of %s, with time: as_of", p.in.Name)
	r.add(at("catch_up"), fix, "%s: each still waits for %s when the next one fires, and catch_up: false then skips it", which, p.in.Name)
	return true
}

// warnOfWait finds a run that always comes before an upstream run that it needs.
func (p pairing) warnOfWait(runs []sampledRun, r *report) {
	out, in := p.out, p.in
	var waits []int64
	var longest, ready int64
	for _, run := range runs {
		wait := run.ready - run.at
		waits = append(waits, wait)
		if wait > longest {
			longest, ready = wait, run.ready
		}
	}
	if len(waits) == 0 || slices.Min(waits) <= 0 {
		return
	}
	length, layout := seconds(longest).String(), "15:04"
	if slices.Min(waits) != longest {
		length = "up to " + length
	}
	switch gap := out.Ticks.Shortest(); {
	case gap < calendar.DaySeconds:
		layout = "minute 04"
	case gap == 7*calendar.DaySeconds:
		layout = "15:04 on Monday"
	}
	fix := fmt.Sprintf("run %s %s later, at %s, and delay its window by as much so that it reads the same; or run %s earlier",
		out.Name, seconds(longest), out.zone.Time(ready).Format(layout), in.Name)
	r.add(at("schedule"), fix, "every run of %s waits %s for a later run of %s", out.Name, length, in.Name)
}
