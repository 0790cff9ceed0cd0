package engine

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Set is some partitions of one dataset. It marshals to the contract's SET.
type Set struct {
	Dataset *graph.Dataset
	partition.Set
}

// MarshalJSON writes the count and one slice for each run.
func (s Set) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	out := bufio.NewWriterSize(&text, 512)
	s.stream(out)
	err := out.Flush()
	return text.Bytes(), err
}

// emit writes text to a writer that keeps its first error until it is flushed.
func emit(out *bufio.Writer, pieces ...string) {
	for _, piece := range pieces {
		_, _ = out.WriteString(piece)
	}
}

func (s Set) stream(out *bufio.Writer) {
	emit(out, `{"count":`, strconv.FormatInt(s.Count(), 10), `,"slices":[`)
	var runs []string
	comma := ""
	for _, band := range s.Set {
		runs = runs[:0]
		for _, periods := range band.Time {
			runs = append(runs, runFields(s.Dataset.Calendar, periods))
		}
		for tuple := range band.Keys.Set().Values() {
			keys := keyFields(s.Dataset.Grid.Space, tuple)
			for _, run := range runs {
				emit(out, comma, `{"keys":{`, keys, "},", run, "}")
				comma = ","
			}
		}
	}
	emit(out, "]}")
}

func keyFields(space *partition.Space, tuple int64) string {
	fields := space.Tuple(tuple)
	for key, value := range fields {
		fields[key] = quoted(space.Names[key]) + ":" + quoted(value)
	}
	return strings.Join(fields, ",")
}

func quoted(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return `"` + text + `"`
	}
	escaped, _ := json.Marshal(text) // a string always marshals
	return string(escaped)
}

func runFields(cal *calendar.Calendar, periods span.Range) string {
	count := `"count":` + strconv.FormatInt(periods.Len(), 10)
	if cal == nil {
		return count
	}
	return `"first":"` + cal.ID(periods.Lo) + `","last":"` + cal.ID(periods.Hi-1) +
		`","start":"` + cal.Zone().Format(cal.Start(periods.Lo)) + `","end":"` + cal.Zone().Format(cal.Start(periods.Hi)) + `",` + count
}

// StreamJSON writes what json.Marshal would, without holding it all in memory: a plan may have millions of slices.
func (p *Plan) StreamJSON(out *bufio.Writer) {
	emit(out, "{")
	p.Build.stream(out, "build")
	p.Blocked.stream(out, "blocked")
	p.Waiting.stream(out, "waiting")
	p.Absent.stream(out, "absent")
	p.Rejected.stream(out, "rejected")
	p.Overwrites.stream(out, "overwrites")
	emit(out, `"reasons":[`)
	comma := ""
	for _, r := range p.Reasons {
		emit(out, comma, `{"verdict":`, quoted(string(r.Verdict)), `,"dataset":`, quoted(r.Dataset), `,"reason":`, quoted(r.Reason), `,"partitions":`)
		r.Partitions.stream(out)
		emit(out, "}")
		comma = ","
	}
	emit(out, fmt.Sprintf(`],"tasks":%d,"estimated_seconds":%g,"unmeasured_tasks":%d`, p.Tasks, p.EstimatedSeconds, p.Unmeasured))
	if p.Promotion != nil {
		emit(out, `,"promotion":{`)
		p.Promotion.Promote.stream(out, "promote")
		p.Promotion.Build.streamLast(out, "build")
		emit(out, "}")
	}
	emit(out, "}\n")
}

// Sets maps datasets' names to sets, none of them empty.
type Sets map[string]Set

// stream writes the sets as a field of an object, and a comma.
func (s Sets) stream(out *bufio.Writer, field string) {
	s.streamLast(out, field)
	emit(out, ",")
}

func (s Sets) streamLast(out *bufio.Writer, field string) {
	emit(out, quoted(field), ":{")
	comma := ""
	for _, name := range slices.Sorted(maps.Keys(s)) {
		emit(out, comma, quoted(name), ":")
		s[name].stream(out)
		comma = ","
	}
	emit(out, "}")
}

func setsOf(g *graph.Graph, of func(index int) partition.Set) Sets {
	sets := Sets{}
	for i, d := range g.Datasets {
		if s := of(i); !s.Empty() {
			sets[d.Name] = Set{d, s}
		}
	}
	return sets
}

// Count is the number of partitions in all the sets.
func (s Sets) Count() (n int64) {
	for _, set := range s {
		n += set.Count()
	}
	return n
}

func intervals(zone *calendar.Zone, instants span.Set) []string {
	texts := make([]string, len(instants))
	for i, r := range instants {
		texts[i] = zone.Format(r.Lo) + "/" + zone.Format(r.Hi)
	}
	return texts
}

// add adds some partitions, if there are any.
func (sets Sets) add(d *graph.Dataset, more partition.Set) {
	if !more.Empty() {
		sets[d.Name] = Set{d, sets[d.Name].Union(more)}
	}
}
