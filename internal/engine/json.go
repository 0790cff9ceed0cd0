package engine

import (
	"encoding/json"
	"strconv"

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
	out := append(strconv.AppendInt([]byte(`{"count":`), s.Count(), 10), `,"slices":[`...)
	for _, band := range s.Set {
		runs := make([][]byte, len(band.Time))
		for i, periods := range band.Time {
			runs[i] = appendRun(nil, s.Dataset.Calendar, periods)
		}
		for tuple := range band.Keys.Set().Values() {
			keys := appendKeys([]byte(`{"keys":{`), s.Dataset.Grid.Space, tuple)
			for _, run := range runs {
				out = append(append(out, keys...), run...)
			}
		}
	}
	if !s.Empty() {
		out = out[:len(out)-1]
	}
	return append(out, "]}"...), nil
}

func appendKeys(out []byte, space *partition.Space, tuple int64) []byte {
	for key, value := range space.Tuple(tuple) {
		if key > 0 {
			out = append(out, ',')
		}
		out = appendText(append(appendText(out, space.Names[key]), ':'), value)
	}
	return append(out, "},"...)
}

func appendText(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return append(out, quoted...)
}

func appendRun(out []byte, cal *calendar.Calendar, periods span.Range) []byte {
	if cal != nil {
		out = append(out, `"first":"`+cal.ID(periods.Lo)+`","last":"`+cal.ID(periods.Hi-1)+
			`","start":"`+cal.Zone().Format(cal.Start(periods.Lo))+`","end":"`+cal.Zone().Format(cal.Start(periods.Hi))+`",`...)
	}
	return append(strconv.AppendInt(append(out, `"count":`...), periods.Len(), 10), "},"...)
}

// Sets maps datasets' names to sets, none of them empty.
type Sets map[string]Set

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
