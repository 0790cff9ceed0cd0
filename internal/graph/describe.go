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
	shape := strings.Join(d.keyNames(), "|")
	if cal != nil {
		shape += "@" + cal.Fingerprint()
	}
	return shape
}

// Rule says in a few words what the edge reads.
func (e *Edge) Rule() string {
	if e.Python != "" {
		return "python: " + e.Python
	}
	p := pairing{e.Out.node, e.In.node}
	var parts []string
	if time := p.describeTime(e.Time); time != "" {
		parts = append(parts, time)
	}
	for _, name := range e.In.Grid.Space.Names {
		if rule := p.keyRule(e.Keys, name); rule.Kind != KeyEquals || rule.Key != name {
			parts = append(parts, name+": "+rule.String())
		}
	}
	return strings.Join(parts, ", ")
}

func (p pairing) describeTime(rule TimeRule) string {
	switch out, in := p.out, p.in; {
	case in.Calendar == nil:
		return ""
	case rule.Kind == TimeEquals:
		return "overlap"
	case rule.Kind != TimeDefault:
		return rule.String()
	case out.Calendar != nil && (in.fallsBack() || out.fallsBack() && in.Ticks != nil):
		return "latest run"
	case out.fallsBack():
		return "last ended"
	case out.legacy != nil || out.describe() != "":
		return "window"
	}
	return "overlap"
}

// Rules is a canonical form of all that decides what the dataset's job reads.
// The ledger holds its hash, so a change to it makes every built partition stale.
func (d *Dataset) Rules() string {
	rules := make([]string, len(d.Edges))
	for i, e := range d.Edges {
		rules[i] = e.Alias + "=" + e.Dataset + " " + e.Rule()
	}
	slices.Sort(rules)
	return d.describe() + "\n" + strings.Join(rules, "\n")
}
