package graph

import (
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// window returns a time rule as a window. For the rules that see only what
// exists, it is the time in which they look.
func (p pairing) window(rule TimeRule, now int64) *window {
	out, in := p.out, p.in
	switch {
	case in.Calendar == nil:
		return constantWindow(span.Range{Hi: 1}, true)
	case rule.Kind == TimeDefault:
		return p.defaultWindow(now)
	case rule.Kind == TimeValues || rule.Kind == TimeLatest || rule.Kind == TimeAll:
		return constantWindow(span.All, true)
	case rule.Kind == TimeAsOf:
		return p.asOfReach(rule.From, now)
	case rule.Kind == TimeLast: // the edge stretches it back
		return p.asOfPoint(now)
	case rule.Kind == TimeEquals:
		return shiftWindow(0, 1)
	case rule.Kind == TimePrevious:
		if out.Calendar == in.Calendar {
			return shiftWindow(-1, 0)
		}
		return p.point(func(y int64) int64 { return in.Calendar.At(p.subject(y, now).Lo) - 1 })
	}
	if w := p.asShift(rule); w != nil {
		return w
	}
	if rule.Kind == TimeOverlap && out.ByRun() && in.legacy == nil {
		return p.point(func(y int64) int64 { return in.Calendar.At(out.Calendar.Start(y)) })
	}
	r := p.spanRule(rule)
	return p.overlapping(func(y int64) span.Range { return r.span(p.subject(y, now)) }, r.solid, r.backtracks)
}

// asShift returns the rule as plain arithmetic, where both sides and both steps count the same periods.
func (p pairing) asShift(rule TimeRule) *window {
	if !p.tiles() || p.out.Calendar != p.in.Calendar {
		return nil
	}
	counts := func(step calendar.Step) bool { return step.Unit == 0 || step.Unit.Grain() == p.out.Calendar.Grain() }
	switch {
	case rule.Kind == TimeOverlap:
		return shiftWindow(0, 1)
	case rule.Kind != TimeRange || rule.Unaligned || rule.FromStart || !rule.FromDate.IsZero():
		return nil
	case counts(rule.From) && (counts(rule.To) || rule.To.N == 0) && rule.From.N >= rule.To.N:
		return shiftWindow(-rule.From.N, 1-rule.To.N)
	}
	return nil
}

// defaultWindow is the rule of an input that states none.
func (p pairing) defaultWindow(now int64) *window {
	out, in := p.out, p.in
	switch {
	case out.Calendar == nil:
		return p.ownWindow(now)
	case in.fallsBack() || out.fallsBack() && in.ByRun():
		return p.latestRun()
	case out.fallsBack() && in.Ticks != nil:
		return p.lastWritten()
	case out.fallsBack():
		return p.point(func(y int64) int64 { return in.Calendar.At(out.Calendar.Start(y)) - 1 })
	case out.legacy != nil || !out.amount.IsZero():
		return p.ownWindow(now)
	}
	return p.window(TimeRule{Kind: TimeOverlap}, now)
}

// latestRun reads the input's latest run at or before the reader's own, or, with no schedule, before E.
func (p pairing) latestRun() *window {
	out, in := p.out, p.in.Calendar
	switch {
	case out.Calendar == in:
		return shiftWindow(0, 1)
	case out.Ticks == nil:
		return p.point(func(y int64) int64 { return in.At(out.Calendar.End(y) - 1) })
	}
	w := p.point(func(y int64) int64 { return in.At(out.DueAt(y)) })
	// Runs that go by the month are not evenly spaced, so one may write two partitions and the next none.
	grain, _ := out.Ticks.RegularGrain()
	isEven := grain == out.Calendar.Grain() && grain.Unit < calendar.Month
	if !isEven && !out.ByRun() || out.delay.Months != 0 {
		w.solid = false
	}
	return w
}

// lastWritten reads what a scheduled input with a grain last wrote, by the reader's run.
func (p pairing) lastWritten() *window {
	out, in := p.out.Calendar, p.in.Timing
	return p.seamed(&window{
		solid: out.Longest() <= in.Ticks.Shortest(),
		at: func(y int64) (span.Range, bool) {
			return in.Writes(in.RunOf(in.DueBy(out.Start(y)) - 1)), true
		},
	}, out.Zone(), in.zone)
}

// point returns the window of a rule that reads one partition, found from a time close to the output's own.
func (p pairing) point(input func(output int64) int64) *window {
	w := &window{solid: true, at: func(y int64) (span.Range, bool) {
		x := input(y)
		return span.Range{Lo: x, Hi: x + 1}, true
	}}
	if p.out.Calendar == nil {
		return w
	}
	w.solid = p.out.Calendar.Longest() <= p.in.Calendar.Shortest()
	return p.seamed(w, p.out.zone, p.in.zone)
}

// seamed marks the outputs near the zones' clock changes, where lengths are not what they nominally are.
func (p pairing) seamed(w *window, zones ...*calendar.Zone) *window {
	out := p.out
	w.seams = func(outputs span.Range) (seams []int64) {
		instants := span.Range{Lo: out.Calendar.Start(outputs.Lo - 2), Hi: out.DueAt(outputs.Hi + 2)}
		for i, zone := range zones {
			if i > 0 && zone == zones[0] {
				continue
			}
			for _, change := range zone.Transitions(instants) {
				holding, due := out.Calendar.At(change), out.DueBy(change)
				seams = append(seams, holding-1, holding, holding+1, due-1, due, due+1)
			}
		}
		return seams
	}
	return w
}

// asOfReach is the window of the partitions that as_of may pick from.
func (p pairing) asOfReach(step calendar.Step, now int64) *window {
	in := p.in.Calendar
	r := p.spanRule(TimeRule{Kind: TimeRange, From: step, FromStart: step.Unit == 0})
	return &window{solid: r.solid, at: func(y int64) (span.Range, bool) {
		instants := r.span(p.subject(y, now))
		return in.Overlapping(instants), !instants.Empty()
	}}
}

// asOfPoint is the window of the last partition that begins before E.
func (p pairing) asOfPoint(now int64) *window {
	if p.out.Calendar == p.in.Calendar {
		return shiftWindow(0, 1)
	}
	return p.point(func(y int64) int64 { return p.in.Calendar.At(p.subject(y, now).Hi - 1) })
}
