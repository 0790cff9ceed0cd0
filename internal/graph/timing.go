package graph

import (
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// Timing is a dataset's calendar, and when and over what window its partitions are written.
type Timing struct {
	Calendar *calendar.Calendar // nil without time
	Ticks    *calendar.Calendar // nil without a schedule

	zone      *calendar.Zone
	hasWindow bool
	delay     calendar.Duration // negative for `ahead`
	amount    calendar.Duration
	legacy    *legacyWindow
}

// NewTiming works out a dataset's timing, or why it has none.
func NewTiming(name string, spec TimeSpec) (*Timing, []Problem) {
	r := &report{dataset: name}
	t := &Timing{zone: spec.Frame.Zone, hasWindow: spec.Window != nil}
	if spec.Schedule != nil {
		if !spec.Schedule.Fires() {
			r.add(at("schedule"), "pick a day that the month has", "the schedule of %s never fires", name)
			return nil, r.problems
		}
		t.Ticks = t.zone.Ticks(*spec.Schedule)
	}
	switch {
	case spec.Grain.Unit != 0:
		t.Calendar = spec.Frame.Calendar(spec.Grain)
	case t.Ticks != nil && !spec.NoGrain:
		t.Calendar = t.Ticks
		if grain, regular := t.Ticks.RegularGrain(); regular && t.hasWindow {
			t.Calendar = spec.Frame.Calendar(grain)
		}
	}
	if t.hasWindow {
		t.readWindow(spec.Window, r)
	}
	if spec.Legacy != nil {
		t.readLegacy(spec, r)
	}
	if r.problems != nil {
		return nil, r.problems
	}
	return t, nil
}

func (t *Timing) readWindow(w *DataWindow, r *report) {
	t.delay, t.amount = w.MaxDelay, w.Amount
	if !w.Ahead.IsZero() {
		t.delay = w.Ahead.Negated()
	}
	if t.Calendar == nil && t.Ticks == nil {
		r.add(at("data_window"), "add a schedule or a grain", "%s has a data_window, but no time to measure it from", r.dataset)
		return
	}
	r.refuseBareM(w.MaxDelay.BareM, "data_window", "max_delay")
	r.refuseBareM(w.Ahead.BareM, "data_window", "ahead")
	r.refuseBareM(w.Amount.BareM && t.belowDay(), "data_window", "amount")
	if !w.Ahead.IsZero() && !w.MaxDelay.IsZero() {
		r.add(at("data_window", "ahead"), "keep one of them", "%s has both max_delay and ahead", r.dataset)
	}
	if t.Calendar != nil && w.Ahead.Shortest() > t.Calendar.Longest() {
		r.add(at("data_window", "ahead"), "a run can write the period in progress, but none that has not begun",
			"%s looks ahead by %s, which is more than one partition", r.dataset, w.Ahead)
	}
}

func (t *Timing) readLegacy(spec TimeSpec, r *report) {
	switch {
	case spec.Window != nil:
		r.add(at("window"), "keep one of them; `partita migrate` turns a window into a data_window",
			"%s has both window and data_window", r.dataset)
	case t.Ticks == nil:
		r.add(at("window"), "add a schedule", "%s has a legacy window, which is measured from a run's time, but no schedule", r.dataset)
	case !t.ByRun():
		r.add(at("grain"), "remove the grain, or use data_window",
			"%s has a legacy window, so it has one partition for each run and no grain", r.dataset)
	default:
		t.legacy = parseLegacy(spec.Legacy, r)
	}
}

// ByRun reports whether the dataset has one partition for each tick.
func (t *Timing) ByRun() bool { return t.Ticks != nil && t.Calendar == t.Ticks }

// fallsBack reports whether the dataset reads, and is read, by the latest run.
func (t *Timing) fallsBack() bool { return t.ByRun() && t.legacy == nil }

func (t *Timing) belowDay() bool {
	return t.Calendar != nil && t.Calendar.Shortest() < calendar.DaySeconds
}

// back takes a duration off an instant, at which the clock counts as reading wall.
func (t *Timing) back(instant int64, wall calendar.Wall, d calendar.Duration) int64 {
	var elapsed int64
	if t.belowDay() && !t.ByRun() {
		elapsed, d.Seconds = d.Seconds, 0
	}
	if !d.IsZero() {
		instant = t.zone.Instant(d.Before(wall))
	}
	return instant - elapsed
}

// cutoff is an instant less the delay.
func (t *Timing) cutoff(instant int64) int64 {
	return t.back(instant, t.zone.Reached(instant), t.delay)
}

// endedBy returns the first partition that has not ended by an instant less the delay.
func (t *Timing) endedBy(instant int64) int64 {
	cutoff := t.cutoff(instant)
	if t.delay.Months > 0 {
		// March 29, 30 and 31 all land on February 28; what was due stays due.
		wall := t.zone.Reached(instant)
		if wall.AddMonths(-t.delay.Months).Time().Day() != wall.Time().Day() {
			eve := t.zone.Instant(calendar.WallOf(wall.Time().Truncate(day))) - 1
			if t.Ticks != nil {
				eve = t.Ticks.Start(t.Ticks.At(eve))
			}
			return max(t.Calendar.At(cutoff), t.endedBy(eve))
		}
	}
	return t.Calendar.At(cutoff)
}

// written returns the first partition that no run up to a tick writes.
func (t *Timing) written(tick int64) int64 {
	if t.ByRun() {
		return tick + 1
	}
	return t.endedBy(t.Ticks.Start(tick))
}

// Writes returns the partitions that the run at a tick writes.
func (t *Timing) Writes(tick int64) span.Range {
	if t.Calendar == nil {
		return span.Range{Hi: 1}
	}
	return span.Range{Lo: t.written(tick - 1), Hi: t.written(tick)}
}

// RunOf returns the tick whose run writes a partition.
func (t *Timing) RunOf(ordinal int64) int64 {
	if t.ByRun() {
		return ordinal
	}
	return span.Search(span.Range{Lo: t.Ticks.At(t.Calendar.Start(ordinal-2)) - 1, Hi: span.Max},
		func(tick int64) bool { return t.written(tick) > ordinal })
}

// DueBy returns the first partition that is not due at an instant.
func (t *Timing) DueBy(now int64) int64 {
	switch {
	case t.Calendar == nil:
		return 1
	case t.Ticks != nil:
		return t.written(t.Ticks.At(now))
	}
	return t.endedBy(now)
}

// DueAt returns the instant at which a partition falls due. The dataset must have time.
func (t *Timing) DueAt(ordinal int64) int64 {
	switch {
	case t.Ticks != nil:
		return t.Ticks.Start(t.RunOf(ordinal))
	case t.delay.IsZero():
		return t.Calendar.End(ordinal)
	}
	return span.Search(span.Range{Lo: t.Calendar.Start(ordinal - 2), Hi: span.Max},
		func(now int64) bool { return t.endedBy(now) > ordinal })
}

// Window returns a partition's dstart and dend. For a scheduled dataset without time, ordinal is a tick.
func (t *Timing) Window(ordinal int64) span.Range {
	if t.Calendar != nil && !t.ByRun() {
		window := t.Calendar.Instants(span.Range{Lo: ordinal, Hi: ordinal + 1})
		if t.amount.IsZero() {
			return window
		}
		start := t.back(window.Hi, t.Calendar.Label(ordinal+1), t.amount)
		// Where the clock skips a day, a day back from its end must still hold the partition itself.
		onTheWall := !t.belowDay() || t.amount.Months+t.amount.Days > 0
		if onTheWall && t.amount.Shortest() >= t.Calendar.Longest() {
			start = min(start, window.Lo)
		}
		return span.Range{Lo: start, Hi: window.Hi}
	}
	run := t.Ticks.Start(ordinal)
	switch {
	case t.legacy != nil:
		return t.legacy.window(run)
	case t.amount.IsZero():
		return span.Range{Lo: t.cutoff(t.Ticks.Start(ordinal - 1)), Hi: t.cutoff(run)}
	}
	end := t.cutoff(run)
	return span.Range{Lo: t.zone.Instant(t.amount.Before(t.zone.Wall(end))), Hi: end}
}

// WindowKind says what a dataset's dstart and dend are measured from.
type WindowKind int8

// The kinds of window.
const (
	OwnSpan    WindowKind = iota // the partition itself
	FromEnd                      // Amount back from the partition's end
	FromRun                      // Delay and Amount back from the run's time
	FromLegacy                   // Optimus's arithmetic
)

// WindowTerms is all that decides dstart and dend, given the calendar.
type WindowTerms struct {
	Kind          WindowKind
	Delay, Amount calendar.Duration
	Legacy        LegacyTerms
}

// WindowTerms returns the terms of the dataset's window.
func (t *Timing) WindowTerms() WindowTerms {
	switch {
	case t.legacy != nil:
		return WindowTerms{Kind: FromLegacy, Legacy: t.legacy.terms()}
	case t.Calendar == nil || t.ByRun():
		return WindowTerms{Kind: FromRun, Delay: t.delay, Amount: t.amount}
	case t.amount.IsZero() || t.amountIs(t.Calendar.Grain()):
		return WindowTerms{Kind: OwnSpan}
	}
	return WindowTerms{Kind: FromEnd, Amount: t.amount}
}

// amountIs reports whether the amount is exactly one partition, even where the clock changes.
func (t *Timing) amountIs(grain calendar.Grain) bool {
	one, amount := calendar.Step{N: int64(grain.N), Unit: grain.Unit}.Duration(), t.amount
	if grain.Unit < calendar.Day {
		return t.zone.Fixed() && amount.Months == 0 && amount.Shortest() == one.Shortest()
	}
	return amount.Months == one.Months && amount.Shortest() == one.Shortest()
}

// Written returns the time that some partitions hold data of. That is their own span, but for a legacy window.
func (t *Timing) Written(periods span.Range) span.Range {
	if t.legacy != nil {
		return span.Range{Lo: t.Window(periods.Lo - 1).Hi, Hi: t.Window(periods.Hi - 1).Hi}
	}
	return t.Calendar.Instants(periods)
}
