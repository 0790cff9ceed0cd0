package graph

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// checkEdges notes in faulty the inputs whose time rules mean nothing.
func (m *Model) checkEdges(n *node, r *report, faulty map[*Input]bool) {
	for i := range n.Inputs {
		input := &n.Inputs[i]
		in := m.find(input.Dataset, r, at("inputs", input.Alias, "dataset"))
		if in == nil {
			continue
		}
		p := pairing{n, in}
		p.checkClip(input, r)
		if input.Python != "" {
			continue
		}
		p.checkKeyRules(input, r)
		if before := len(r.problems); n.Timing != nil && in.Timing != nil {
			p.checkTimeRule(input, r)
			faulty[input] = len(r.problems) > before
			if !faulty[input] && input.Overhang == OverhangClipped {
				p.checkClipOfRun(input, r)
				m.checkClipOfFilledTime(p, input, r)
			}
		}
	}
	for _, member := range n.Members {
		path := at("members", member.Dataset)
		in := m.find(member.Dataset, r, path)
		r.checkMarks(member.Marks, n.Frame, path)
		for _, key := range slices.Sorted(maps.Keys(member.Where)) {
			n.checkValues(key, member.Where[key], r, at("members", member.Dataset, "where", key))
		}
		if in != nil && in.Timing != nil && n.Timing != nil && n.Calendar == nil && (in.Calendar != nil || member.Marks != Marks{}) {
			r.add(path, "give "+n.Name+" a grain", "the composite %s has no time, but its member %s has", n.Name, in.Name)
		}
	}
}

// checkValues reports a key that the dataset lacks, or values that the key lacks.
func (n *node) checkValues(name string, values []string, r *report, path []string) {
	key := n.keyIndex(name)
	if key < 0 {
		r.add(path, fault.Suggest(name, n.KeyNames()), "%s has no key %q", n.Name, name)
		return
	}
	for _, value := range values {
		if _, found := slices.BinarySearch(n.values[key], value); !found && !n.Keys[key].Discover {
			r.add(path, fault.Suggest(value, n.values[key]), "the key %s of %s has no value %q", name, n.Name, value)
		}
	}
}

func (p pairing) checkKeyRules(input *Input, r *report) {
	for _, name := range slices.Sorted(maps.Keys(input.Keys)) {
		rule, path := p.keyRule(input.Keys, name), at("inputs", input.Alias, "keys", name)
		sources, values := slices.Sorted(maps.Keys(rule.Map)), rule.Values
		for _, source := range sources {
			values = append(values, rule.Map[source]...)
		}
		p.in.checkValues(name, values, r, path)
		if rule.Key != "" && p.in.keyIndex(name) >= 0 {
			p.out.checkValues(rule.Key, sources, r, path)
		}
	}
}

func (p pairing) checkTimeRule(input *Input, r *report) {
	rule, out, in := input.Time, p.out, p.in
	path := at("inputs", input.Alias, "time")
	refuse := func(fix, format string, args ...any) {
		r.add(path, fix, "%s reads %s with %s, but %s", out.Name, in.Name, rule, fmt.Sprintf(format, args...))
	}
	switch {
	case in.Calendar == nil:
		if rule.Kind != TimeDefault {
			refuse("remove the time rule", "%s is not partitioned by time", in.Name)
		}
	case rule.Kind == TimeDefault:
		if out.Calendar == nil && !out.hasWindow {
			r.add(path, "state one, such as `time: latest`, `time: all` or `time: {from: start}`",
				"%s is not partitioned by time, so it needs a time rule to read %s", out.Name, in.Name)
		}
	case rule.Kind == TimeEquals && out.Calendar != in.Calendar:
		refuse("use `time: overlap`",
			"%s is partitioned by %s and %s by %s", out.Name, out.describeCalendar(), in.Name, in.describeCalendar())
	case rule.Kind == TimeSince:
		for _, side := range []*node{out, in} {
			if side.Calendar != nil && side.Calendar.Grain().CoarserThan(rule.Since) {
				refuse("use a unit no shorter than that", "%s is partitioned by %s", side.Name, side.Calendar.Grain())
				break
			}
		}
	case rule.Kind == TimeValues:
		if _, err := listedPeriods(in, rule.Values, 0); err != nil {
			message, fix := fault.Split(err)
			refuse(fix, "%s", message)
		}
	case rule.Kind == TimeAsOf && rule.From.N < 0:
		refuse("count back, such as {as_of: 5d}", "as_of never looks ahead")
	case out.Calendar == nil && input.Overhang == OverhangClipped && rule.slides():
		refuse("count back whole periods, such as {from: 7d}, or remove clip",
			"its clip would move every second, since %s has no time", out.Name)
	case rule.FromDate.Relative():
		refuse("write a date, or a step such as 1d", "%s is not a fixed date", rule.FromDate)
	case rule.Kind == TimeRange || rule.Kind == TimeAsOf:
		before := len(r.problems)
		p.checkStep(rule.From, rule, r, append(path[:3:3], "from"))
		if rule.To.N != 0 {
			p.checkStep(rule.To, rule, r, append(path[:3:3], "to"))
		}
		if len(r.problems) == before && rule.Kind == TimeRange && p.alwaysEmpty(rule) {
			refuse("`from` is the older end: swap them, or write `after` for a step forward", "that range always ends before it starts")
		}
	}
}

func (p pairing) checkStep(step calendar.Step, rule TimeRule, r *report, path []string) {
	if step.BareM && p.out.belowDay() {
		r.refuseBareM(true, path...)
	} else if grain := p.in.Calendar.Grain(); step.Unit != 0 && step.Unit < grain.Unit {
		r.add(path, fmt.Sprintf("use whole %ss, such as {%s: 1%s}", grain.Unit, path[len(path)-1], grain.Unit.Short()),
			"%s reads %s with %s, but %s is partitioned by %s", p.out.Name, p.in.Name, rule, p.in.Name, grain)
	}
}

// samples visits outputs at each kind of place in the calendar: a stretch of
// neighbours, then the first and last of each day of eight years.
func samples(cal *calendar.Calendar, start calendar.Wall) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		const neighbours = 1500
		first := cal.AtWall(start)
		last := first + min(neighbours, 8*366*calendar.DaySeconds/cal.Shortest())
		for y := first; y <= last; y++ {
			if !yield(y) {
				return
			}
		}
		midnight := calendar.WallOf(start.Time().Truncate(day))
		for n := range calendar.Wall(8 * 366) {
			y := cal.AtWall(midnight + n*calendar.DaySeconds)
			if y > last && (!yield(y) || !yield(y-1)) {
				return
			}
			last = max(last, y)
		}
	}
}

func (p pairing) alwaysEmpty(rule TimeRule) bool {
	r, cal := p.spanRule(rule), p.out.Calendar
	if r.solid {
		return false
	}
	if cal == nil {
		cal = p.in.Frame.Calendar(calendar.Minute.Grain())
	}
	for y := range samples(cal, calendar.Date(2023, 1, 1)) {
		if !r.span(p.subject(y, cal.Start(y))).Empty() {
			return false
		}
	}
	return true
}

// listedPeriods reads the spec of a `values` rule.
func listedPeriods(in *node, spec string, now int64) (span.Set, error) {
	return readListed(spec, func(part string) (span.Range, error) {
		instants, err := partition.ReadTimeIn(in.Calendar, part, in.Frame, now)
		return in.Calendar.Overlapping(instants), err
	})
}

// listedInstants is the time that the same spec covers, to which `clip` cuts.
func listedInstants(in *node, spec string, now int64) (span.Set, error) {
	return readListed(spec, func(part string) (span.Range, error) { return partition.ReadTime(part, in.Frame, now) })
}

func readListed(spec string, read func(part string) (span.Range, error)) (span.Set, error) {
	var listed span.Builder
	for part := range strings.SplitSeq(spec, ",") {
		if strings.TrimSpace(part) == "*" {
			return span.All.Set(), nil
		}
		r, err := read(part)
		if err != nil {
			return nil, err
		}
		listed.AddSet(r.Set())
	}
	return listed.Set(), nil
}
