// Package fingerprint makes the hashes by which ledgers know records and jobs.
//
// Released ledgers hold them, so no recipe here may change: users' partitions would turn stale or unknown.
// That is why this file spells each rule itself, and shares no words with what people are shown.
// testdata holds golden values.
package fingerprint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// Origin is the name and the place that a dataset had when its record began. Readers know it by these, whatever
// it has been called since, and wherever it has moved.
type Origin struct{ Name, Place string }

// RecordID returns the id of a new record. Each shape has a record of its own, so that trying one out loses nothing.
// A job's stored output is the exception: the old shape's files stay where they are, and must not be trusted.
func RecordID(origin Origin, d *project.Dataset, shape string) int64 {
	key := origin.Name + "\x00" + origin.Place
	if d.Job == nil || !d.Stored {
		key += "\x00" + shape
	}
	return int64(xxh3.HashString(key))
}

// FormerAliases maps the inputs that go by their dataset's name, and have been renamed, to the names that they had.
func FormerAliases(d *graph.Dataset, origins []Origin) (former map[string]string) {
	for _, e := range d.Edges {
		was := origins[e.In.Index].Name
		if e.Alias != e.Dataset || was == e.Alias {
			continue
		}
		taken := slices.ContainsFunc(d.Edges, func(other *graph.Edge) bool {
			return other != e && (sameVariable(other.Alias, was) || sameVariable(former[other.Alias], was))
		})
		if taken {
			continue
		}
		if former == nil {
			former = map[string]string{}
		}
		former[e.Alias] = was
	}
	return former
}

func sameVariable(a, b string) bool { return project.EnvironmentName(a) == project.EnvironmentName(b) }

// Stamp returns the version of a dataset's job. origins goes by Dataset.Index.
func Stamp(p *project.Project, d *graph.Dataset, origins []Origin) state.Stamp {
	job := p.Datasets[d.Name].Job
	if job == nil {
		return state.Stamp{}
	}
	former := FormerAliases(d, origins)
	rules := make([]string, len(d.Edges))
	places := make([]string, len(d.Edges))
	for i, e := range d.Edges {
		alias, origin := e.Alias, origins[e.In.Index]
		if was, renamed := former[alias]; renamed {
			alias = was
		}
		rules[i] = alias + "=" + origin.Name + " " + ruleText(e)
		places[i] = alias + " " + origin.Place + " " + e.In.Shape(e.In.Calendar)
	}
	slices.Sort(rules)
	slices.Sort(places)
	text := windowText(d.WindowTerms()) + "\n" + strings.Join(rules, "\n") + "\x00" + strings.Join(places, "\x00")
	rulesHash := xxh3.HashString(text)
	return state.Stamp{
		Job:      xxh3.HashStringSeed(strconv.FormatUint(job.HashWith(former), 10), rulesHash),
		Rules:    rulesHash,
		Settings: settings(p, d) + reading(p, d, origins, asStated),
	}
}

// settings hashes what else decides a job's result. A setting that is left out adds nothing, so more can join.
func settings(p *project.Project, d *graph.Dataset) (sum uint64) {
	if own := p.Datasets[d.Name]; own.Calendar == nil && own.Job != nil && own.Job.SQL != "" {
		sum += xxh3.HashString("zone " + d.Frame.Zone.Name())
	}
	for _, e := range d.Edges {
		if e.In.Composite() {
			sum += settings(p, e.In)
		}
		// A table's signatures may stay the same when its rows are parted by another column.
		in := p.Datasets[e.Dataset].Store
		if in.Kind.HoldsRows && !in.Kind.DigestsRows && in.TimeColumn != "" {
			sum += xxh3.HashString("time_column " + strings.ToLower(in.TimeColumn))
		}
	}
	return sum
}

// reading hashes what decides the meaning of the files that a job reads. see picks the settings that count.
func reading(p *project.Project, d *graph.Dataset, origins []Origin, see func(store.Settings) store.Settings) (sum uint64) {
	for _, e := range d.Edges {
		if e.In.Composite() {
			sum += reading(p, e.In, origins, see)
		}
		in := p.Datasets[e.Dataset]
		if !in.Store.Kind.Takes("schema") {
			continue
		}
		s := see(in.Store)
		if in.Job != nil && in.Job.SQL != "" {
			s.Format = "" // it is part of that job
		}
		if s.Kind.DigestsRows {
			s.TimeColumn, s.TimeFormat = "", "" // its signatures tell whether they changed any value
		}
		sum += xxh3.HashString(origins[e.In.Index].Name + "\x00" + s.Reading() + "\x00" + strings.ToLower(s.TimeColumn))
	}
	return sum
}

func asStated(s store.Settings) store.Settings { return s }

// Upgrade says what to make of a stamp from the releases that did not hash how files are read. They went by the
// project's format as it is taken to be still, and by none of the settings that came after them.
func Upgrade(p *project.Project, d *graph.Dataset, origins []Origin) state.Upgrade {
	if p.Datasets[d.Name].Job == nil {
		return state.Upgrade{}
	}
	asThen := func(s store.Settings) store.Settings {
		s.Schema, s.Header, s.Encoding, s.TimeFormat = nil, tabular.HeaderUnstated, "", ""
		return s
	}
	before := settings(p, d)
	return state.Upgrade{From: before, To: before + reading(p, d, origins, asThen)}
}

func windowText(w graph.WindowTerms) string {
	switch w.Kind {
	case graph.FromEnd:
		return durationText(w.Amount)
	case graph.FromRun:
		return durationText(w.Delay) + " " + durationText(w.Amount)
	case graph.FromLegacy:
		l := w.Legacy
		return fmt.Sprintf("%d %s %s%s %s", l.Version, legacyText(l.Size), legacyText(l.Offset), l.TruncateTo, l.Zone)
	}
	return ""
}

func legacyText(l graph.LegacyLength) string {
	return fmt.Sprintf("{%d %d %d}", l.Months, l.Days, l.Elapsed.Nanoseconds())
}

func durationText(d calendar.Duration) string {
	counts := []int64{d.Months, d.Days, d.Seconds / 3600, d.Seconds % 3600 / 60, d.Seconds % 60}
	text := ""
	for i, unit := range []string{"mo", "d", "h", "min", "s"} {
		if counts[i] != 0 {
			text += strconv.FormatInt(counts[i], 10) + unit
		}
	}
	if text == "" {
		return "0"
	}
	return text
}

var (
	unitLetters = map[calendar.Unit]string{
		calendar.Minute: "min", calendar.Hour: "h", calendar.Day: "d", calendar.Week: "w",
		calendar.Month: "mo", calendar.Quarter: "q", calendar.Year: "y",
	}
	unitWords = map[calendar.Unit]string{
		calendar.Minute: "minute", calendar.Hour: "hour", calendar.Day: "day", calendar.Week: "week",
		calendar.Month: "month", calendar.Quarter: "quarter", calendar.Year: "year",
	}
	defaultWords = map[graph.DefaultRule]string{
		graph.ByOverlap: "overlap", graph.ByWindow: "window",
		graph.ByLatestRun: "latest run", graph.ByLastEnded: "last ended",
	}
	timeWords = map[graph.TimeRuleKind]string{
		graph.TimeOverlap: "overlap", graph.TimeEquals: "overlap", graph.TimeLatest: "latest",
		graph.TimeAll: "all", graph.TimeAsOf: "as_of", graph.TimePrevious: "previous",
	}
	keyWords = map[graph.KeyRuleKind]string{graph.KeyEvery: "every", graph.KeyLatest: "latest", graph.KeyAll: "all"}
)

func stepText(s calendar.Step) string {
	if s.N < 0 {
		return strconv.FormatInt(-s.N, 10) + unitLetters[s.Unit] + " after"
	}
	return strconv.FormatInt(s.N, 10) + unitLetters[s.Unit]
}

func ruleText(e *graph.Edge) string {
	if e.Python != "" {
		return "python: " + e.Python
	}
	var parts []string
	if e.In.Calendar != nil {
		parts = append(parts, timeText(e))
	}
	for _, name := range e.In.Grid.Space.Names {
		if rule := e.KeyRule(name); rule.Kind != graph.KeyEquals || rule.Key != name {
			parts = append(parts, name+": "+keyText(rule))
		}
	}
	return strings.Join(parts, ", ")
}

func timeText(e *graph.Edge) string {
	r := e.Time
	switch {
	case r.Kind == graph.TimeDefault:
		return defaultWords[e.Default()]
	case r.Kind == graph.TimeSince:
		return "{since: " + unitWords[r.Since] + "}"
	case r.Kind == graph.TimeValues:
		return "{values: " + r.Values + "}"
	case r.Kind == graph.TimeAsOf && r.From.Unit != 0:
		return "{as_of: " + stepText(r.From) + "}"
	case r.Kind == graph.TimeLast:
		return "{last: " + strconv.FormatInt(r.Count, 10) + "}"
	case r.Kind == graph.TimeRange:
		return rangeText(r)
	}
	return timeWords[r.Kind]
}

func rangeText(r graph.TimeRule) string {
	from := stepText(r.From)
	if r.FromStart {
		from = "start"
	} else if !r.FromDate.IsZero() {
		from = r.FromDate.String() // as typed
	}
	text := "{from: " + from
	if r.To.N != 0 {
		text += ", to: " + stepText(r.To)
	}
	if r.Unaligned {
		text += ", align: false"
	}
	return text + "}"
}

func keyText(r graph.KeyRule) string {
	switch r.Kind {
	case graph.KeyEquals:
		return "{equals: " + r.Key + "}"
	case graph.KeyValues:
		return "{values: " + listText(r.Values) + "}"
	case graph.KeyMap:
		var entries []string
		for _, value := range slices.Sorted(maps.Keys(r.Map)) {
			entries = append(entries, value+": "+listText(r.Map[value]))
		}
		return "{key: " + r.Key + ", map: {" + strings.Join(entries, ", ") + "}}"
	}
	return keyWords[r.Kind]
}

func listText(values []string) string {
	return "[" + strings.Join(slices.Sorted(slices.Values(values)), ", ") + "]"
}
