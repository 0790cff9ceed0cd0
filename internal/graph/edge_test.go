package graph

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

func describeEdge(e *Edge) string {
	side := func(d *Dataset) string {
		return fmt.Sprintf("%s %+v %+v %v", d.Calendar.Fingerprint(), d.TimeSpec.Window, d.Legacy, d.KeyNames())
	}
	return fmt.Sprintf("%s reads %s with %s", side(e.Out), side(e.In), e.Rule())
}

// The range forms of each rule must agree with asking about one output at a time. So x is in
// Needs(y) exactly when y is in Affects(x).
func TestRangesAgreeWithSinglePartitions(t *testing.T) {
	tested := map[TimeRuleKind]int{}
	for seed := range uint64(2500) {
		d := dice{rand.New(rand.NewPCG(seed, 4))}
		e := d.edge(d.input)
		if e == nil {
			continue
		}
		link := e.Link()
		if e.Selective() {
			link = e.Over(d.some(e.In.Begun()))
		}
		outputs, inputs := d.some(e.Out.Begun()), d.some(e.In.Begun())
		if e.In.legacy != nil || e.latestKeys != nil { // one at a time, these are slow
			outputs = outputs.Before(outputs.Bounds().Lo + 60)
		}
		var needs, affects, exceeds partition.Pile
		for tuple, y := range outputs.Each() {
			one := partition.One(tuple, y)
			reads := link.Needs(one)
			lacking := reads.Intersect(inputs).Count()
			if needs.Add(reads); lacking > 0 {
				affects.Add(one)
			}
			if lacking > e.AllowMissing.Of(reads.Count()) {
				exceeds.Add(one)
			}
		}
		for name, pair := range map[string][2]partition.Set{
			"Needs": {link.Needs(outputs), needs.Set()}, "Affects": {link.Affects(inputs, outputs), affects.Set()}, "Exceeds": {link.Exceeds(inputs, outputs), exceeds.Set()},
		} {
			if !pair[0].Equal(pair[1]) {
				t.Errorf("seed %d: %s\n%s is %v, and one at a time %v", seed, describeEdge(e), name, pair[0], pair[1])
			}
		}
		tested[e.Time.Kind]++
	}
	for kind := TimeDefault; kind <= TimeLast; kind++ {
		if tested[kind] == 0 {
			t.Errorf("no edge had the rule %s", TimeRule{Kind: kind})
		}
	}
}

func TestAsOfReadsTheLastThatExists(t *testing.T) {
	for seed := range uint64(300) {
		d := dice{rand.New(rand.NewPCG(seed, 5))}
		e := d.edge(func(in *Definition) Input {
			in.Keys = nil
			return Input{Alias: "in", Dataset: "in", Time: TimeRule{Kind: TimeAsOf}}
		})
		if e == nil {
			continue
		}
		exists := d.some(e.In.Begun())
		for tuple, y := range d.some(e.Out.Begun()).Each() {
			var want partition.Set
			for _, x := range exists.Each() {
				if e.In.Calendar.Start(x) < (pairing{e.Out.node, e.In.node}).subject(y, 0).Hi {
					want = partition.One(0, x)
				}
			}
			if got := e.Over(exists).Needs(partition.One(tuple, y)); !got.Equal(want) {
				t.Fatalf("seed %d: %s: %s reads %v, want %v", seed, describeEdge(e), e.Out.Calendar.ID(y), got, want)
			}
		}
	}
}

func TestPreviousAndLastCountExpectedPartitions(t *testing.T) {
	passedOver := 0
	for seed := range uint64(600) {
		d := dice{rand.New(rand.NewPCG(seed, 6))}
		rule := pick(d, TimeRule{Kind: TimePrevious}, TimeRule{Kind: TimeLast, Count: 1 + d.Int64N(8)})
		e := d.edge(func(in *Definition) Input {
			in.Keys = nil
			return Input{Alias: "in", Dataset: "in", Time: rule}
		})
		if e == nil {
			continue
		}
		for tuple, y := range d.some(e.Out.Begun()).Each() {
			own := pairing{e.Out.node, e.In.node}.subject(y, 0)
			first := e.In.Calendar.At(own.Hi - 1)
			if rule.Kind == TimePrevious {
				first = e.In.Calendar.At(own.Lo) - 1
			}
			var want partition.Set
			for x := first; x >= e.In.marks.Lo && want.Count() < max(rule.Count, 1); x-- {
				if e.In.Expected.Contains(0, x) {
					want = want.Union(partition.One(0, x))
				} else {
					passedOver++
				}
			}
			if got := e.Link().Needs(partition.One(tuple, y)); !got.Equal(want) {
				t.Fatalf("seed %d: %s: %s reads %v, want %v", seed, describeEdge(e), e.Out.Calendar.ID(y), got, want)
			}
		}
	}
	if passedOver == 0 {
		t.Error("no rule met a day that is left out")
	}
}

func TestAllowanceRoundsDown(t *testing.T) {
	for _, c := range []struct{ percent, needed, want int64 }{{29, 100, 29}, {10, 24, 2}, {10, 9, 0}, {100, 7, 7}, {50, 1 << 50, 1 << 49}} {
		if got := (Allowance{Percent: float64(c.percent)}).Of(c.needed); got != c.want {
			t.Errorf("%d%% of %d is %d, want %d", c.percent, c.needed, got, c.want)
		}
	}
}

func FuzzLegacyWindow(f *testing.F) {
	f.Add(1, "1M24h", "-1M24h", "w")
	f.Add(2, "2h45m", "-24h", "M")
	f.Add(3, "3M", "-1d", "None")
	f.Fuzz(func(t *testing.T, version int, size, offset, truncateTo string) {
		daily := &calendar.Cron{Minutes: 1, Hours: 4, Days: 1<<32 - 2, Months: 1<<13 - 2, Weekdays: 127}
		timing, problems := NewTiming("job", TimeSpec{
			Frame: calendar.DefaultFrame, Schedule: daily, Legacy: &LegacyWindow{Version: version, Size: size, Offset: offset, TruncateTo: truncateTo},
		})
		if problems != nil {
			return
		}
		const centuries = 400 * 366 * calendar.DaySeconds
		if window := timing.Window(19000); window.Intersect(span.Range{Lo: -centuries, Hi: centuries}) != window {
			t.Fatalf("the window %v has overflowed", window)
		}
	})
}

// A clipped edge needs exactly the partitions that hold some of the time that it keeps.
func TestClipsAgreeWithWhatIsNeeded(t *testing.T) {
	tested := 0
	for seed := range uint64(1000) {
		d := dice{rand.New(rand.NewPCG(seed, 6))}
		e := d.edge(func(in *Definition) Input {
			in.Keys = nil
			input := d.input(in)
			input.Overhang = OverhangClipped
			return input
		})
		if e == nil || e.In.legacy != nil {
			continue
		}
		outputs := d.some(e.Out.Begun())
		clip, needs := e.ClipOf(outputs.Time()), e.Link().Needs(outputs)
		for tuple, x := range e.In.Begun().Each() {
			holds := len(clip.Intersect(span.Between(e.In.Calendar.Start(x), e.In.Calendar.End(x)))) > 0
			if needs.Intersect(partition.One(tuple, x)).Empty() == holds {
				t.Fatalf("seed %d: %s: %s holds kept time: %t", seed, describeEdge(e), e.In.Calendar.ID(x), holds)
			}
		}
		tested++
	}
	if tested < 200 {
		t.Errorf("only %d edges could be clipped", tested)
	}
}
