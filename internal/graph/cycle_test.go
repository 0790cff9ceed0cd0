package graph

import (
	"math/rand/v2"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

func TestAHopKnowsTheLastThatAnyEarlierOutputReads(t *testing.T) {
	backtracked := 0
	for seed := range uint64(150) {
		d := dice{rand.New(rand.NewPCG(seed, 12))}
		e := d.edge(func(in *Definition) Input {
			in.Keys, in.Legacy = nil, nil
			to := calendar.Step{N: pick[int64](d, 1, -1), Unit: calendar.Month}
			return Input{Alias: "in", Dataset: "in", Time: TimeRule{Kind: TimeRange, FromStart: true, To: to, Unaligned: true}}
		})
		if e == nil {
			continue
		}
		h := hop{pairing: pairing{e.Out.node, e.In.node}, window: e.window, known: map[int64]int64{}}
		latest := span.Min
		for y := e.Out.marks.Lo; y < min(e.Out.BegunBefore, e.Out.marks.Lo+300); y++ {
			own := e.window.reads(y).Bounds().Hi - 1
			latest = max(latest, own)
			if own < latest {
				backtracked++
			}
			if got := h.last(y); got != latest {
				t.Fatalf("seed %d: %s: by %s it has read up to %d, not %d", seed, describeEdge(e), e.Out.Calendar.ID(y), latest, got)
			}
		}
	}
	if backtracked == 0 {
		t.Error("no window's end moved back")
	}
}

// Each sample once looked at every output of the days before it, so that such a project took minutes to load.
func TestTheSearchForCyclesIsShortWhereEndsMoveBack(t *testing.T) {
	const all = 1<<60 - 1
	month, season := calendar.Step{N: 1, Unit: calendar.Month}, calendar.Step{N: 3, Unit: calendar.Month}
	for name, def := range map[string]*Definition{
		"minutes that read a month back": {
			TimeSpec: TimeSpec{Grain: calendar.Minute.Grain()},
			Inputs:   []Input{{Time: TimeRule{Kind: TimeRange, From: month, To: month, Unaligned: true}}},
		},
		"hourly runs with a window of a month": {
			TimeSpec: TimeSpec{
				Schedule: &calendar.Cron{Minutes: 1, Hours: all, Days: all, Months: all, Weekdays: all},
				Legacy:   &LegacyWindow{Version: 3, Size: "1M", Location: "Pacific/Apia"},
			},
			Inputs: []Input{{Time: TimeRule{Kind: TimeRange, From: season, To: season}}},
		},
	} {
		def.Name, def.Inputs[0].Dataset = "d", "d"
		def.Frame, def.Marks.Start = calendar.DefaultFrame, must(calendar.ParseMoment("2024"))
		n := &node{Definition: def}
		n.Timing, _ = NewTiming(def.Name, def.TimeSpec)
		n.checkMarks(&report{})
		hops := (&Model{byName: map[string]*node{"d": n}}).hopsOf([]*node{n}, nil)
		at, asked := hops[0].window.at, 0
		hops[0].window.at = func(output int64) (span.Range, bool) {
			asked++
			if asked > 10_000 {
				t.Fatalf("%s: it has asked about %d outputs", name, asked)
			}
			return at(output)
		}
		if problem, found := findCycle(n, hops, 1); found {
			t.Errorf("%s: %s", name, problem.Message)
		}
	}
}
