package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
)

// String writes the rule as a project file would.
func (r TimeRule) String() string {
	switch r.Kind {
	case TimeSince:
		return fmt.Sprintf("{since: %s}", r.Since)
	case TimeValues:
		return fmt.Sprintf("{values: %s}", r.Values)
	case TimeLast:
		return fmt.Sprintf("{last: %d}", r.Count)
	case TimeAsOf:
		if r.From.Unit != 0 {
			return fmt.Sprintf("{as_of: %s}", r.From)
		}
	case TimeRange:
		text := "{from: " + r.From.String()
		if r.FromStart {
			text = "{from: start"
		} else if !r.FromDate.IsZero() {
			text = "{from: " + r.FromDate.String()
		}
		if r.To.N != 0 {
			text += ", to: " + r.To.String()
		}
		if r.Unaligned {
			text += ", align: false"
		}
		return text + "}"
	}
	return [...]string{
		TimeDefault: "the default rule", TimeOverlap: "overlap", TimeEquals: "equals",
		TimeLatest: "latest", TimeAll: "all", TimeAsOf: "as_of", TimePrevious: "previous",
	}[r.Kind]
}

// String writes the rule as a project file would.
func (r KeyRule) String() string {
	switch r.Kind {
	case KeyEquals:
		return fmt.Sprintf("{equals: %s}", r.Key)
	case KeyValues:
		return fmt.Sprintf("{values: [%s]}", strings.Join(slices.Sorted(slices.Values(r.Values)), ", "))
	case KeyMap:
		var entries []string
		for _, value := range slices.Sorted(maps.Keys(r.Map)) {
			entries = append(entries, fmt.Sprintf("%s: [%s]", value, strings.Join(slices.Sorted(slices.Values(r.Map[value])), ", ")))
		}
		return fmt.Sprintf("{key: %s, map: {%s}}", r.Key, strings.Join(entries, ", "))
	}
	return [...]string{KeyEvery: "every", KeyLatest: "latest", KeyAll: "all"}[r.Kind]
}

func (n *node) describeCalendar() string {
	switch {
	case n.Calendar == nil:
		return "no time"
	case n.ByRun():
		return "run"
	}
	text, grain := n.Calendar.Grain().String(), n.Calendar.Grain()
	if grain.Unit == calendar.Week {
		text += " from " + n.Frame.WeekStart.String()
		if grain.N > 1 {
			text += " " + n.Calendar.ID(n.marks.Lo)
		}
	}
	if start := n.Frame.DayStart; grain.Unit >= calendar.Day && start != 0 {
		text += calendar.Wall(start).Time().Format(" from 15:04")
	}
	return text + " in " + n.zone.Name()
}

// Dimensions says in a few words how the dataset is partitioned.
func (d *Dataset) Dimensions() string {
	var parts []string
	switch {
	case d.ByRun():
		parts = append(parts, "run")
	case d.Calendar != nil:
		parts = append(parts, d.Calendar.Grain().String())
	case len(d.Keys) == 0:
		return "no partitions"
	}
	return strings.Join(append(parts, d.Grid.Space.Names...), " × ")
}

// Shape is a canonical form of the dataset's dimensions. The ledger holds it, so it must not change.
func (d *Definition) Shape(cal *calendar.Calendar) string {
	shape := strings.Join(d.KeyNames(), "|")
	if cal != nil {
		shape += "@" + cal.Fingerprint()
	}
	return shape
}

// ZoneOfShape returns the name of the zone in a shape, or "" if it has no time.
func ZoneOfShape(shape string) string {
	_, fingerprint, _ := strings.Cut(shape, "@")
	return calendar.ZoneIn(fingerprint)
}

// Rule says in a few words what the edge reads.
func (e *Edge) Rule() string {
	if e.Python != "" {
		return "python: " + e.Python
	}
	var parts []string
	if e.In.Calendar != nil {
		parts = append(parts, e.describeTime())
	}
	if e.Overhang == OverhangClipped {
		parts = append(parts, "clipped")
	}
	for _, name := range e.In.Grid.Space.Names {
		if rule := e.KeyRule(name); rule.Kind != KeyEquals || rule.Key != name {
			parts = append(parts, name+": "+rule.String())
		}
	}
	return strings.Join(parts, ", ")
}

func (e *Edge) describeTime() string {
	switch e.Time.Kind {
	case TimeEquals:
		return "overlap"
	case TimeDefault:
		return [...]string{
			ByOverlap: "overlap", ByWindow: "window", ByLatestRun: "latest run", ByLastEnded: "last ended",
		}[e.Default()]
	}
	return e.Time.String()
}

// DefaultRule is the time rule of an input that states none.
type DefaultRule int8

// The default rules.
const (
	ByOverlap   DefaultRule = iota
	ByWindow                // the output's dstart and dend
	ByLatestRun             // the input's latest run
	ByLastEnded             // the input's last partition that had ended by the output's run
)

// Default returns the time rule that the edge has if it states none.
func (e *Edge) Default() DefaultRule {
	out, in := e.Out, e.In
	switch {
	case out.Calendar != nil && (in.fallsBack() || out.fallsBack() && in.Ticks != nil):
		return ByLatestRun
	case out.fallsBack():
		return ByLastEnded
	case out.WindowTerms().Kind != OwnSpan:
		return ByWindow
	}
	return ByOverlap
}

// KeyRule returns the rule for one of the input's keys, with its defaults filled in.
func (e *Edge) KeyRule(name string) KeyRule {
	return pairing{e.Out.node, e.In.node}.keyRule(e.Keys, name)
}
