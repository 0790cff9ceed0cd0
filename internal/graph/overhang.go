package graph

import (
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// Overhang says what becomes of the rows that an input's whole partitions hold outside its rule's span.
type Overhang int8

// The values of `clip`.
const (
	OverhangUnstated Overhang = iota
	OverhangClipped           // true
	OverhangMeant             // false
)

// spans returns the function that gives the instants which a rule asks of each output.
// It is nil for a rule that picks whole partitions, as latest and previous do.
func (p pairing) spans(input *Input, now int64) func(output int64) span.Set {
	if input.Python != "" || p.in.Calendar == nil {
		return nil
	}
	switch rule := input.Time; rule.Kind {
	case TimeOverlap, TimeEquals, TimeRange, TimeSince:
		r := p.spanRule(rule)
		return func(y int64) span.Set { return r.span(p.subject(y, now)).Set() }
	case TimeValues:
		listed, _ := listedInstants(p.in, rule.Values, now) // Compile has read it once
		return func(int64) span.Set { return listed }
	case TimeDefault:
		if p.out.Calendar == nil {
			return func(int64) span.Set { return p.out.Window(p.out.Ticks.At(now)).Set() }
		}
		if !p.in.fallsBack() && !p.out.fallsBack() {
			return func(y int64) span.Set { return p.out.Window(y).Set() }
		}
	}
	return nil
}

// ClipOf returns the instants to which the rows that some output periods read are cut. It is nil for no cut.
func (e *Edge) ClipOf(outputs span.Set) span.Set { return e.clipAt(outputs, e.graph.Now) }

func (e *Edge) clipAt(outputs span.Set, now int64) span.Set {
	if e.Overhang != OverhangClipped {
		return nil
	}
	spanOf := pairing{e.Out.node, e.In.node}.spans(e.Input, now)
	var instants span.Builder
	for y := range outputs.Values() {
		instants.AddSet(spanOf(y))
	}
	// A cut at this very second would be out of date at the next, so the partition in progress is read as it stands.
	if e.Out.Calendar == nil && e.Time.Kind != TimeDefault && e.Time.Kind != TimeValues && e.Time.To.N == 0 {
		instants.Add(now, e.In.Calendar.End(e.In.Calendar.At(now)))
	}
	return instants.Set()
}

func (p pairing) checkClip(input *Input, r *report) {
	if input.Overhang != OverhangClipped || p.out.Timing == nil || p.in.Timing == nil || p.spans(input, 0) != nil {
		return
	}
	path := at("inputs", input.Alias, "clip")
	if p.in.Calendar == nil {
		r.add(path, "remove clip", "%s clips %s, which is not partitioned by time", p.out.Name, p.in.Name)
		return
	}
	rule := input.Time.String()
	if input.Python != "" {
		rule = "a function"
	}
	r.add(path, "remove clip, or state a span, such as `time: {from: 1d}`",
		"%s reads %s with %s, which picks whole partitions, so there is no span to clip them to", p.out.Name, p.in.Name, rule)
}

// checkClipOfRun refuses a clip to an instant. A run's own rules measure from its tick, not from the time up to the next.
func (p pairing) checkClipOfRun(input *Input, r *report) {
	if !p.out.ByRun() || p.in.Calendar == nil || !input.Time.keepsLength() {
		return
	}
	r.add(at("inputs", input.Alias, "clip"),
		"give "+p.out.Name+" a grain; or state a span, such as `time: {from: 1d, to: 1d}`; or remove clip, and filter by {{dstart}} and {{dend}}",
		"%s has a partition for each run, so the span of %s is the instant of the run, and clip would keep only that second's rows of %s",
		p.out.Name, input.Time, p.in.Name)
}

// keepsLength reports whether a rule's span is the output's own, be it moved.
func (rule TimeRule) keepsLength() bool {
	if rule.Kind != TimeRange || rule.FromStart || !rule.FromDate.IsZero() {
		return rule.Kind == TimeOverlap || rule.Kind == TimeEquals
	}
	if rule.Unaligned {
		return rule.From.Duration() == rule.To.Duration()
	}
	return rule.From.Unit == 0 && rule.To.N == 0
}

// checkClipOfFilledTime refuses a clip that should cut a partition, but could only keep or drop all of it.
func (m *Model) checkClipOfFilledTime(p pairing, input *Input, r *report) {
	filled, found := m.overhangOfFilledTime(p, input, map[*node]bool{})
	if found {
		r.add(at("inputs", input.Alias, "clip"), filled.adviseOnFilledTime(),
			"%s clips %s, whose query gives no time column; Partita fills in each partition's start, so whole partitions would be kept or dropped",
			p.out.Name, filled.in.Name)
	}
}

// overhangOfFilledTime returns the input, or a member of it, whose partitions overhang and have their time filled in.
func (m *Model) overhangOfFilledTime(p pairing, input *Input, seen map[*node]bool) (filled pairing, found bool) {
	if p.in == nil || p.in.Timing == nil || seen[p.in] { // each is an error of its own
		return p, false
	}
	seen[p.in] = true
	for _, member := range p.in.Members {
		filled, found = m.overhangOfFilledTime(pairing{p.out, m.byName[member.Dataset]}, input, seen)
		if found {
			return filled, true
		}
	}
	if p.in.TimeFilledIn {
		_, _, found = p.findOverhang(input)
	}
	return p, found
}

func (p pairing) adviseOnFilledTime() string {
	return fmt.Sprintf("have the query of %s give each row's own time as its time_column, which `clip: true` needs; or read a dataset "+
		"whose partitions fit those of %s; `clip: false` says that the overhang is meant", p.in.Name, p.out.Name)
}

// warnOfOverhang finds an input whose partitions reach beyond what its rule asks for. Runs are left out: a job with a
// window that is measured from its run has to go by dstart and dend in any case.
func (m *Model) warnOfOverhang(p pairing, input *Input, r *report) {
	if input.Overhang != OverhangUnstated || !p.out.HasJob || !p.tiles() {
		return
	}
	if output, overhanging, found := p.findOverhang(input); found {
		m.reportOverhang(p, input, output, overhanging, r)
	}
}

// findOverhang returns an output, and a partition that it reads which reaches beyond its span. Both are within their marks.
func (p pairing) findOverhang(input *Input) (output, overhanging int64, found bool) {
	spanOf := p.spans(input, 0)
	if spanOf == nil || p.out.Calendar == nil || p.in.fallsBack() || input.Time.Kind == TimeValues {
		return 0, 0, false
	}
	w := p.window(input.Time, 0)
	if w.shift != nil {
		return 0, 0, false
	}
	for _, y := range p.throughTheYear() {
		asked, inputs := spanOf(y).Bounds(), w.reads(y).Bounds().Intersect(p.in.marks)
		if asked.Empty() || inputs.Empty() {
			continue
		}
		if last := inputs.Hi - 1; p.in.Written(span.Range{Lo: last, Hi: last + 1}).Hi > asked.Hi {
			return y, last, true
		}
		if p.in.Written(span.Range{Lo: inputs.Lo, Hi: inputs.Lo + 1}).Lo < asked.Lo {
			return y, inputs.Lo, true
		}
	}
	return 0, 0, false
}

// throughTheYear returns the first outputs since the input began, and then one in each month, since zones change their
// clocks on different days.
func (p pairing) throughTheYear() (periods []int64) {
	const count = 12
	cal, marks := p.out.Calendar, p.out.marks
	first := max(marks.Lo, cal.At(p.in.Calendar.Start(p.in.marks.Lo)))
	for i := range int64(count) {
		periods = append(periods, first+i, cal.At(cal.Start(first)+i*31*calendar.DaySeconds))
	}
	slices.Sort(periods)
	return slices.DeleteFunc(slices.Compact(periods), func(y int64) bool { return y >= marks.Hi })
}

func (m *Model) reportOverhang(p pairing, input *Input, output, overhanging int64, r *report) {
	cut := "`clip: true` cuts a query's rows to the rule's span, by the time_column of " + p.in.Name
	if m.isBuilt(p.in) {
		cut += ", if its job gives each row's own time there (one that Partita fills in is only the partition's start)"
	}
	fix := fmt.Sprintf("on the input, %s; `clip: false` says that the overhang is meant, or that the job filters by time itself", cut)
	if p.in.Calendar.Shortest() > p.out.Calendar.Longest() {
		fix = fmt.Sprintf("if all of it is meant, as for a lookup, add `clip: false` to the input; otherwise %s", cut)
	}
	if filled, found := m.overhangOfFilledTime(p, input, map[*node]bool{}); found {
		fix = filled.adviseOnFilledTime()
	}
	r.add(at("inputs", input.Alias), fix,
		"rows of %s may be counted twice: %s %s (%s) gets all of %[1]s %[5]s (%[6]s), which reaches beyond its span",
		p.in.Name, p.out.Name, p.out.Calendar.ID(output), p.out.describeCalendar(), p.in.Calendar.ID(overhanging), p.in.describeCalendar())
}

// warnOfForesight finds an as_of that may pick a partition which was made from time after the output's own.
// What a run wrote at its tick knows nothing later.
func (m *Model) warnOfForesight(p pairing, input *Input, r *report) {
	out, in := p.out, p.in
	if input.Time.Kind != TimeAsOf || input.Overhang == OverhangMeant || out.Calendar == nil || in.Calendar == nil || in.ByRun() {
		return
	}
	if in.Calendar.Longest() > out.Calendar.Longest() && m.isBuilt(in) {
		r.add(at("inputs", input.Alias, "time"),
			"`time: previous` reads the last one that had ended; `clip: false` says that this is meant",
			"%s reads %s with as_of, and so may see its own future: it gets the %s in progress, which a job builds once all of it has passed",
			out.Name, in.Name, in.Calendar.Grain())
	}
}

// isBuilt reports whether a dataset has a job, or a member that has.
func (m *Model) isBuilt(n *node) bool {
	return n.HasJob || slices.ContainsFunc(n.Members, func(member Member) bool { return m.isBuilt(m.byName[member.Dataset]) })
}
