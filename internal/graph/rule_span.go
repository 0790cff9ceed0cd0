package graph

import (
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// subject is the output partition that a rule measures from: [S, E), and the clock's reading at S.
type subject struct {
	span.Range
	wall calendar.Wall
}

// spanRule is a rule that yields a span of instants, with what is known of its shape.
type spanRule struct {
	span func(s subject) span.Range
	// solid has window's meaning, in instants. It may say false of a solid rule, at a cost in time alone.
	solid      bool
	backtracks bool
}

// pairing is the two sides of a time rule.
type pairing struct {
	out, in *node
}

// frame is the calendar in which steps are counted.
func (p pairing) frame() calendar.Frame {
	if p.out.Calendar == nil {
		return p.in.Frame
	}
	return p.out.Frame
}

func (p pairing) instantSubject(instant int64) subject {
	return subject{span.Range{Lo: instant, Hi: instant + 1}, p.frame().Zone.Wall(instant)}
}

func (p pairing) subject(output, now int64) subject {
	switch cal := p.out.Calendar; {
	case cal == nil:
		return p.instantSubject(now)
	case p.out.ByRun():
		return p.instantSubject(cal.Start(output))
	default:
		return subject{cal.Instants(span.Range{Lo: output, Hi: output + 1}), cal.Label(output)}
	}
}

// tiles reports whether each output's E is the next one's S.
func (p pairing) tiles() bool { return p.out.Calendar != nil && !p.out.ByRun() }

// spanRule returns an overlap, equals, since or range rule.
func (p pairing) spanRule(rule TimeRule) spanRule {
	switch rule.Kind {
	case TimeSince:
		rule.From = calendar.Step{Unit: rule.Since}
	case TimeRange:
	default:
		return spanRule{span: func(s subject) span.Range { return s.Range }, solid: p.tiles()}
	}
	from, to := p.mover(rule.From, rule.Unaligned), p.mover(rule.To, rule.Unaligned)
	if rule.To.N == 0 {
		to = p.mover(calendar.Step{}, false)
	}
	fixed := rule.FromStart || !rule.FromDate.IsZero()
	if fixed {
		start := span.Range{Lo: span.Min}
		if !rule.FromStart {
			start = rule.FromDate.Span(p.frame(), 0)
		}
		from = func(subject) span.Range { return start }
	}
	backtracks := rule.Unaligned && max(rule.From.Unit, rule.To.Unit) >= calendar.Month && (p.out.belowDay() || p.out.ByRun())
	return spanRule{
		span:       func(s subject) span.Range { return span.Range{Lo: from(s).Lo, Hi: to(s).Hi} },
		solid:      !backtracks && (fixed || p.leavesNoHole(rule)),
		backtracks: backtracks,
	}
}

// mover returns the function that finds the period where a step lands.
func (p pairing) mover(step calendar.Step, unaligned bool) func(subject) span.Range {
	switch {
	case step.Unit == 0 || unaligned && step.N == 0:
		return func(s subject) span.Range { return s.Range }
	case unaligned:
		clock := Timing{Calendar: p.out.Calendar, Ticks: p.out.Ticks, zone: p.frame().Zone}
		return func(s subject) span.Range {
			landing := clock.back(s.Lo, s.wall, step.Duration())
			if !p.tiles() {
				return span.Range{Lo: landing, Hi: landing + 1}
			}
			return p.subject(p.out.Calendar.At(landing), 0).Range
		}
	}
	units := p.frame().Calendar(step.Unit.Grain())
	return func(s subject) span.Range {
		n := units.At(s.Lo) - step.N
		return units.Instants(span.Range{Lo: n, Hi: n + 1})
	}
}

// leavesNoHole reports whether each output's range is sure to reach the start of the next one's.
func (p pairing) leavesNoHole(rule TimeRule) bool {
	out, from, to := p.out.Calendar, rule.From, rule.To
	switch {
	case out == nil:
		return false
	case to.N == 0 && p.tiles():
		return from.N >= 0
	case rule.Unaligned:
		return false
	case from.Unit == to.Unit && to.N != 0 && from.N >= to.N:
		return out.Grain() == from.Unit.Grain() || out.Longest() <= (from.N-to.N+1)*from.Unit.Grain().Shortest()
	}
	// The range starts at least `reach` before S, and ends at most `lag` before it.
	reach := min(from.N*from.Unit.Grain().Shortest(), from.N*from.Unit.Grain().Longest())
	lag := max(to.N*to.Unit.Grain().Shortest(), to.N*to.Unit.Grain().Longest())
	years := (max(lag, -lag) + max(reach, -reach)) / calendar.Year.Grain().Shortest()
	return out.Longest()+(2+2*years)*out.Zone().Swing() <= reach-lag
}

// ownWindow returns the default rule of an output that has a window: its dstart and dend.
func (p pairing) ownWindow(now int64) *window {
	out := p.out.Timing
	if out.Calendar == nil {
		return p.overlapping(func(int64) span.Range { return out.Window(out.Ticks.At(now)) }, true, false)
	}
	if w := out.legacy; w != nil {
		strides := (out.Calendar.Longest() + w.stride() - 1) / w.stride()
		return p.seamed(p.overlapping(out.Window, w.steady() && w.size.shortest() >= strides*w.stride(), !w.steady()), out.zone)
	}
	backtracks := out.amount.Months > 0 && out.belowDay()
	covers := out.amount.Shortest() >= out.Calendar.Longest() || out.amountIs(out.Calendar.Grain())
	w := p.overlapping(out.Window, covers && !backtracks, backtracks)
	if out.belowDay() {
		return p.seamed(w, out.zone)
	}
	return w
}

// overlapping turns a rule in instants into a window on the input's partitions.
func (p pairing) overlapping(instants func(output int64) span.Range, solid, backtracks bool) *window {
	w := &window{solid: solid || p.out.Calendar == nil}
	if backtracks {
		w.backtrack = backtrackSeconds/p.out.Calendar.Shortest() + 2
	}
	if p.in.legacy != nil {
		return p.onWrittenTime(w, instants)
	}
	in := p.in.Calendar
	w.at = func(output int64) (span.Range, bool) {
		r := instants(output)
		inputs := span.Range{Lo: span.Min, Hi: in.At(r.Hi-1) + 1}
		if r.Lo > span.Min {
			inputs.Lo = in.At(r.Lo)
		}
		return inputs, !r.Empty()
	}
	return w
}

// Month arithmetic moves an end back by at most three days for each length that it adds.
const backtrackSeconds = 8 * calendar.DaySeconds

// onWrittenTime completes a window on a legacy input, whose run counts as
// writing the time from the previous run's dend to its own.
func (p pairing) onWrittenTime(w *window, instants func(output int64) span.Range) *window {
	in, legacy := p.in.Timing, p.in.legacy
	dend := func(run int64) int64 { return in.Window(run).Hi }
	// A run this long before an instant cannot have written it.
	offset := legacy.offset.shortest()
	lead := offset + max(offset, -offset)/8 + 2*legacy.stride() + backtrackSeconds
	firstPast := func(instant int64) int64 {
		if instant <= span.Min {
			return span.Min
		}
		return span.Search(span.Range{Lo: in.Ticks.At(instant-lead) - 1, Hi: span.Max}, func(run int64) bool { return dend(run) > instant })
	}
	var margin int64
	if !legacy.steady() {
		margin = backtrackSeconds/in.Ticks.Shortest() + 2
		if p.out.Calendar != nil {
			w.backtrack = 2*backtrackSeconds/p.out.Calendar.Shortest() + 2
		}
	}
	w.at = func(output int64) (span.Range, bool) {
		r := instants(output)
		return span.Range{Lo: firstPast(r.Lo) - margin, Hi: firstPast(r.Hi-1) + 1 + margin}, !r.Empty()
	}
	everyRunWrites := legacy.stride() <= in.Ticks.Shortest() && in.zone.Fixed() || legacy.stride() == 1
	if everyRunWrites && legacy.steady() {
		return w
	}
	w.solid = false
	w.sift = func(output int64, runs span.Range) span.Set {
		var writers span.Builder
		r, runs := instants(output), runs.Intersect(p.in.marks)
		for run, previous := runs.Lo, dend(runs.Lo-1); run < runs.Hi; run++ {
			written := span.Range{Lo: previous, Hi: dend(run)}
			previous = written.Hi
			if !written.Intersect(r).Empty() {
				writers.Add(run, run+1)
			}
		}
		return writers.Set()
	}
	return w
}
