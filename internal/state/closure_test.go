package state

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func parsed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func randomRule(r *rand.Rand) graph.TimeRule {
	between := func(from, to string) graph.TimeRule {
		return graph.TimeRule{Kind: graph.TimeRange, From: parsed(calendar.ParseStep(from)), To: parsed(calendar.ParseStep(to))}
	}
	previous := graph.TimeRule{Kind: graph.TimePrevious}
	return oneOf(r, previous, previous, previous, graph.TimeRule{}, graph.TimeRule{}, graph.TimeRule{Kind: graph.TimeLast, Count: 3},
		between("2d", "2d"), between("3d", "1d"), between("1w", "1w"), between("0", "1d after"))
}

// randomRing returns datasets that each read the next, with a few more inputs besides.
func randomRing(r *rand.Rand) (defs []*graph.Definition) {
	n := 1 + r.IntN(3)
	for i := range n {
		def := &graph.Definition{Name: fmt.Sprint("d", i), HasJob: true, Marks: graph.Marks{Start: parsed(calendar.ParseMoment("2024-02-20"))}}
		def.Frame = calendar.DefaultFrame
		def.Frame.Zone = parsed(calendar.LoadZone(oneOf(r, "UTC", "UTC", "America/New_York")))
		grain := oneOf(r, "6h", "day", "day", "day", "week")
		def.Grain = parsed(calendar.ParseGrain(grain))
		if grain != "week" && r.IntN(4) == 0 {
			def.Expect = &graph.Expect{Days: r.Perm(31)[:25]}
		}
		if r.IntN(2) == 0 {
			def.Keys = []graph.Key{{Name: "k", Values: []string{"a", "b"}}}
		}
		for j, from := range []int{(i + 1) % n, r.IntN(n)}[:1+r.IntN(2)] {
			def.Inputs = append(def.Inputs, graph.Input{
				Alias: fmt.Sprint("in", j), Dataset: fmt.Sprint("d", from), Time: randomRule(r), AllowMissing: graph.Allowance{Count: oneOf[int64](r, 0, 0, 1)},
			})
		}
		defs = append(defs, def)
	}
	return defs
}

func bindAfter(model *graph.Model, days int64) *graph.Graph {
	return parsed(model.Bind(graph.Binding{Now: int64(calendar.Date(2024, 2, 20)) + days*calendar.DaySeconds}))
}

func few(r *rand.Rand, d *graph.Dataset, most int) (s partition.Set) {
	bounds := d.Begun().Bounds()
	for range r.IntN(most + 1) {
		s = s.Union(partition.One(r.Int64N(2), bounds.Lo+r.Int64N(bounds.Len())))
	}
	return s.Intersect(d.Begun())
}

func needsStep(e *graph.Edge, from, _ partition.Set, _ Reached) partition.Set {
	return e.Link().Needs(from)
}

func lacksStep(e *graph.Edge, from, among partition.Set, reached Reached) partition.Set {
	readers := e.Link().Affects(from, among)
	return e.Link().Exceeds(reached(e.In, e.Link().Needs(readers)), readers)
}

// oneAtATime is the naive twin of Closure.Of.
func oneAtATime(c Closure, seeds graph.Sets) graph.Sets {
	reached := append(graph.Sets{}, seeds...)
	for grown := true; grown; {
		grown = false
		for _, e := range c.Component.Edges {
			for tuple, y := range e.Out.Begun().Each() {
				one := partition.One(tuple, y)
				reads := e.Link().Needs(one)
				d, more := e.In, partition.Set(nil)
				if c.Direction == Upstream && reached[e.Out.Slot].Contains(tuple, y) {
					more = reads
				}
				if c.Direction == Downstream && reads.Intersect(reached[e.In.Slot]).Count() > e.AllowMissing.Count {
					d, more = e.Out, one
				}
				more = more.Intersect(c.Within(d)).Subtract(reached[d.Slot])
				reached[d.Slot], grown = reached[d.Slot].Union(more), grown || !more.Empty()
			}
		}
	}
	return reached
}

func TestClosuresAgreeWithSinglePartitions(t *testing.T) {
	sound := 0
	for seed := range uint64(900) {
		r := rand.New(rand.NewPCG(seed, 16))
		model, problems := graph.Compile(randomRing(r))
		if problems != nil {
			continue
		}
		sound++
		ring := bindAfter(model, 45).Components[0]
		within := ring.Sets(func(d *graph.Dataset) partition.Set { return d.Begun().Subtract(few(r, d, 3)) })
		seeds := ring.Sets(func(d *graph.Dataset) partition.Set { return few(r, d, 2) })
		inside := func(d *graph.Dataset) partition.Set { return within[d.Slot] }
		for _, c := range []Closure{{ring, Upstream, inside, needsStep}, {ring, Downstream, inside, lacksStep}} {
			if got, want := c.Of(seeds), oneAtATime(c, seeds); !got.Equal(want) {
				t.Fatalf("seed %d, direction %d: %v spread to %v, and one at a time to %v", seed, c.Direction, seeds, got, want)
			}
		}
		// The leap rests on this, which Compile has promised.
		for _, d := range ring.Datasets {
			for tuple, y := range few(r, d, 3).Each() {
				inputs := make(graph.Sets, len(seeds))
				for _, e := range d.Edges {
					inputs[e.In.Slot] = inputs[e.In.Slot].Union(e.Link().Needs(partition.One(tuple, y)))
				}
				if behind := oneAtATime(Closure{ring, Upstream, (*graph.Dataset).Begun, nil}, inputs); !behind[d.Slot].From(y).Empty() {
					t.Fatalf("seed %d: %s %s needs itself or a later one", seed, d.Name, d.Grid.ID(tuple, y))
				}
			}
		}
	}
	if sound < 100 {
		t.Errorf("only %d rings were sound", sound)
	}
}

func TestAClosureTakesAsFewStepsOverYearsAsOverWeeks(t *testing.T) {
	previous := graph.TimeRule{Kind: graph.TimePrevious}
	for _, grains := range [][]string{{"hour"}, {"hour", "hour", "hour"}, {"hour", "week", "day"}} {
		var defs []*graph.Definition
		for i, grain := range grains {
			def := &graph.Definition{Name: fmt.Sprint("d", i), HasJob: true, Marks: graph.Marks{Start: parsed(calendar.ParseMoment("2024-02-20"))}}
			def.Frame, def.Grain = calendar.DefaultFrame, parsed(calendar.ParseGrain(grain))
			def.Inputs = []graph.Input{{Alias: "in", Dataset: fmt.Sprint("d", (i+1)%len(grains))}}
			defs = append(defs, def)
		}
		defs[0].Inputs[0].Time = previous
		model, problems := graph.Compile(defs)
		if problems != nil {
			t.Fatal(problems)
		}
		ring := bindAfter(model, 3650).Components[0]
		all := ring.Datasets[0].Begun()
		for direction, ordinal := range map[Direction]int64{Downstream: all.Bounds().Lo + 500, Upstream: all.Bounds().Hi - 500} {
			steps := 0
			step := func(e *graph.Edge, from, among partition.Set, reached Reached) partition.Set {
				steps++
				if direction == Upstream {
					return needsStep(e, from, among, reached)
				}
				return lacksStep(e, from, among, reached)
			}
			seeds := make(graph.Sets, len(grains))
			seeds[0] = partition.Of(span.One(0), span.One(ordinal))
			reached := Closure{ring, direction, (*graph.Dataset).Begun, step}.Of(seeds)
			if reached[0].Count() < 86_000 || steps > 60 {
				t.Errorf("%v, direction %d: %d steps reached %d hours", grains, direction, steps, reached[0].Count())
			}
		}
	}
}
