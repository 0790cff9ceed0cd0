package graph

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// bind returns some definitions as they are 50 days after the first one starts, or nil if they are not sound.
func bind(defs ...*Definition) *Graph {
	model, problems := Compile(defs)
	if problems != nil {
		return nil
	}
	start := defs[0].Marks.Start.Instant(defs[0].Frame, 0)
	return must(model.Bind(Binding{Now: start + 50*calendar.DaySeconds}))
}

// sample returns a few of the periods that have begun, and those next to the last that is due.
func (d dice) sample(of *Dataset) []int64 {
	periods := []int64{of.DueBefore - 1, of.DueBefore}
	for range 20 {
		periods = append(periods, of.marks.Lo+d.Int64N(max(of.BegunBefore-of.marks.Lo, 1)))
	}
	return periods
}

func TestWhatIsDueAgreesWithWhenEachFallsDue(t *testing.T) {
	for seed := range uint64(400) {
		d := dice{rand.New(rand.NewPCG(seed, 7))}
		def := d.dataset("d", pick(d, scenes...))
		if def.Window != nil && def.Grain.Unit != 0 && d.IntN(2) == 0 {
			def.Schedule = nil
		}
		g := bind(def)
		if g == nil {
			continue
		}
		of := g.Datasets[0]
		for _, y := range d.sample(of) {
			due := of.DueAt(y)
			for _, gap := range []int64{0, 1, 1799, d.Int64N(3 * calendar.HourSeconds), d.Int64N(4 * calendar.DaySeconds)} {
				if of.DueBy(due+gap) <= y || of.DueBy(due-gap-1) > y {
					t.Fatalf("seed %d: %s falls due at %s, but not as seen from %d s away", seed, of.Calendar.ID(y), of.zone.Format(due), gap)
				}
			}
		}
	}
}

func TestARefreshComesAnAgeAfterEachFallsDue(t *testing.T) {
	for seed := range uint64(200) {
		d := dice{rand.New(rand.NewPCG(seed, 8))}
		def := d.dataset("d", scene{"UTC", "2023-01-24"})
		def.Refresh = []calendar.Duration{d.duration("90min", "1d"), d.duration("3d", "1w")}
		g := bind(def)
		if g == nil {
			continue
		}
		of := g.Datasets[0]
		since := g.Now - d.Int64N(40*calendar.DaySeconds)
		refreshed := of.RefreshedBetween(since, g.Now)
		for _, y := range d.sample(of) {
			want := slices.ContainsFunc(def.Refresh, func(age calendar.Duration) bool {
				at := of.DueAt(y) + age.Shortest()
				return since < at && at <= g.Now
			})
			if refreshed.Contains(y) != want {
				t.Fatalf("seed %d: that %s is refreshed should be %t", seed, of.Calendar.ID(y), want)
			}
		}
	}
}

func TestExpectedAgreesWithSinglePartitions(t *testing.T) {
	for seed := range uint64(300) {
		d := dice{rand.New(rand.NewPCG(seed, 9))}
		def := d.dataset("d", pick(d, scenes...))
		def.Schedule, def.Window, def.Legacy = nil, nil, nil
		def.Grain = must(calendar.ParseGrain(pick(d, "hour", "6h", "day")))
		def.Frame.DayStart = 0
		start := calendar.Wall(def.Marks.Start.Instant(calendar.DefaultFrame, 0)).Time()
		day := func(after int) calendar.Moment {
			return must(calendar.ParseMoment(start.AddDate(0, 0, after).Format("2006-01-02")))
		}
		for i := range def.Keys {
			def.Keys[i].Marks = map[string]Marks{"a": {Start: day(d.IntN(20))}, pick(d, "a", "b"): {End: day(20 + d.IntN(20))}}
		}
		if def.Expect != nil {
			def.Expect.Except = []calendar.Moment{day(d.IntN(40))}
		}
		of := bind(def).Datasets[0]
		for tuple := range of.Grid.Space.All().Set().Values() {
			for _, y := range d.sample(of) {
				date := of.Calendar.Date(y)
				id, want := date.Format("2006-01-02"), true
				if e := def.Expect; e != nil {
					want = slices.Contains(e.Weekdays, date.Weekday()) && id != e.Except[0].String()
				}
				for key, value := range of.Grid.Space.Tuple(tuple) {
					marks := def.Keys[key].Marks[value]
					want = want && id >= marks.Start.String() && (marks.End.IsZero() || id <= marks.End.String())
				}
				if of.Expected.Contains(tuple, y) != want {
					t.Fatalf("seed %d: that %s is expected should be %t", seed, of.Grid.ID(tuple, y), want)
				}
			}
		}
	}
}

func TestACompositeAgreesWithItsMembersPartitions(t *testing.T) {
	for seed := range uint64(200) {
		d := dice{rand.New(rand.NewPCG(seed, 10))}
		s := pick(d, scenes...)
		a, b, whole := d.dataset("a", s), d.dataset("b", s), d.dataset("whole", s)
		whole.HasJob, whole.Expect, whole.Members = false, nil, []Member{{Dataset: "a"}, {Dataset: "b"}}
		a.Legacy, b.Legacy, whole.Legacy, whole.Schedule, whole.Grain = nil, nil, nil, nil, pick(d, calendar.Hour, calendar.Day).Grain()
		g := bind(a, b, whole)
		if g == nil {
			continue
		}
		of := g.Dataset("whole")
		instant := g.Now - d.Int64N(20*calendar.DaySeconds)
		due := of.DueAsOf(instant)
		for tuple := range of.Grid.Space.All().Set().Values() {
			for _, y := range d.sample(of) {
				served, allDue := false, y < of.BegunBefore
				for _, e := range of.Edges {
					for _, x := range e.Link().Needs(partition.One(tuple, y)).Each() {
						served, allDue = true, allDue && e.In.DueAt(x) <= instant
					}
				}
				if of.Expected.Contains(tuple, y) != served || due.Contains(tuple, y) != (served && allDue) {
					t.Fatalf("seed %d: %s should be expected: %t, and due: %t", seed, of.Grid.ID(tuple, y), served, allDue)
				}
			}
		}
	}
}

func TestKeyRulesAgreeWithSingleTuples(t *testing.T) {
	for seed := range uint64(500) {
		d := dice{rand.New(rand.NewPCG(seed, 11))}
		e := d.edge(func(in *Definition) Input {
			in.Expect = nil
			input := d.input(in)
			input.Time = TimeRule{Kind: TimeAll}
			return input
		})
		if e == nil || e.latestKeys != nil {
			continue
		}
		in, out := e.In.Grid.Space, e.Out.Grid.Space
		for reader := range out.All().Set().Values() {
			reads := e.Link().Needs(partition.Run(reader, span.Range{Lo: e.Out.marks.Lo, Hi: e.Out.marks.Lo + 1})).Keys()
			for tuple := range in.All().Set().Values() {
				want := true
				for key, value := range in.Tuple(tuple) {
					rule := e.KeyRule(in.Names[key])
					own := func() string { return out.Tuple(reader)[slices.Index(out.Names, rule.Key)] }
					switch rule.Kind {
					case KeyEquals:
						want = want && value == own()
					case KeyValues:
						want = want && slices.Contains(rule.Values, value)
					case KeyMap:
						want = want && slices.Contains(rule.Map[own()], value)
					}
				}
				if reads.Contains(tuple) != want {
					t.Fatalf("seed %d: %s: that %v reads %v should be %t", seed, describeEdge(e), out.Tuple(reader), in.Tuple(tuple), want)
				}
			}
		}
	}
}

func TestListedValuesNameAPeriodWhoseLabelIsSkipped(t *testing.T) {
	frame := calendar.Frame{Zone: must(calendar.LoadZone("America/New_York"))}
	marks := Marks{Start: must(calendar.ParseMoment("2024-03-01"))}
	in := &Definition{Name: "in", Marks: marks, TimeSpec: TimeSpec{Frame: frame, Grain: calendar.Grain{Unit: calendar.Hour, N: 2}}}
	out := &Definition{Name: "out", TimeSpec: TimeSpec{Frame: frame}}
	out.Inputs = []Input{{Alias: "in", Dataset: "in", Time: TimeRule{Kind: TimeValues, Values: "2024-03-10-02"}}}
	e := bind(in, out).Dataset("out").Edges[0]
	if reads := e.Link().Needs(partition.One(0, 0)); reads.Count() != 1 || e.In.Grid.ID(reads.First()) != "2024-03-10-02" {
		t.Errorf("it reads %v", reads)
	}
}
