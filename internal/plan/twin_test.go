package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// cell is one partition.
type cell struct {
	*graph.Dataset
	tuple, ordinal int64
}

func (c cell) set() partition.Set { return partition.One(c.tuple, c.ordinal) }
func (c cell) isDue() bool        { return c.ordinal < c.DueBefore }

func cellsOf(d *graph.Dataset, s partition.Set) (cells []cell) {
	for tuple, ordinal := range s.Each() {
		cells = append(cells, cell{d, tuple, ordinal})
	}
	return cells
}

func (c cell) reads(e *graph.Edge) []cell { return cellsOf(e.In, e.Link().Needs(c.set())) }

func (c cell) inputs() (inputs []cell) {
	for _, e := range c.Edges {
		inputs = append(inputs, c.reads(e)...)
	}
	return inputs
}

// twin is the naive twin of a world's layers, Fold and Assess, and of Reach, Impact and New. It lives through what the
// world does, remembers what each partition read, and answers for one at a time.
type twin struct {
	*state.World
	there    map[cell]bool
	versions map[cell]int
	read     map[cell]map[cell]int
	verdicts map[cell]State
}

// randomGraph has a source of rows, and jobs that read it, each other and their own past.
func randomGraph(r *rand.Rand) *graph.Graph {
	between := func(from, to string) graph.TimeRule {
		return graph.TimeRule{Kind: graph.TimeRange, From: must(calendar.ParseStep(from)), To: must(calendar.ParseStep(to))}
	}
	previous := graph.TimeRule{Kind: graph.TimePrevious}
	var defs []*graph.Definition
	for i := range 4 {
		def := &graph.Definition{Name: fmt.Sprint("d", i), HasJob: i > 0, Stored: i == 0, HoldsRows: i == 0, NeverExpires: true}
		def.Marks.Start = must(calendar.ParseMoment("2024-01-01"))
		def.Frame, def.Grain = calendar.DefaultFrame, must(calendar.ParseGrain(pick(r, "12h", "day", "day", "day")))
		if r.IntN(3) == 0 {
			def.Keys = []graph.Key{{Name: "k", Values: []string{"a", "b"}}}
		}
		for j := range min(i, 1+r.IntN(2)) {
			def.Inputs = append(def.Inputs, graph.Input{
				Alias: fmt.Sprint("in", j), Dataset: fmt.Sprint("d", r.IntN(i)),
				Time:         pick(r, graph.TimeRule{}, graph.TimeRule{}, previous, between("2d", "0"), between("0", "1d after")),
				AllowMissing: pick(r, graph.Allowance{}, graph.Allowance{}, graph.Allowance{Count: 1}, graph.Allowance{Percent: 50}),
			})
		}
		if i > 0 && r.IntN(3) == 0 {
			def.Inputs = append(def.Inputs, graph.Input{Alias: "past", Dataset: def.Name, Time: previous})
		}
		if i > 0 && r.IntN(4) == 0 {
			def.Protect = &calendar.Duration{Days: 4}
		}
		defs = append(defs, def)
	}
	model, problems := graph.Compile(defs)
	if problems != nil {
		panic(problems[0].Message)
	}
	return must(model.Bind(graph.Binding{Now: int64(calendar.Date(2024, 1, 9))}))
}

// deliver lets some of the source's partitions arrive, change or go.
func (w *twin) deliver(r *rand.Rand) {
	d := w.Graph.Datasets[0]
	seen := state.Observation{Looked: d.Begun()}
	for _, c := range cellsOf(d, d.Due()) {
		if w.there[c] {
			w.there[c] = r.IntN(20) > 0
		} else {
			w.there[c] = r.IntN(5) > 0
		}
		if !w.there[c] {
			continue
		}
		seen.Found = seen.Found.Union(c.set())
		if r.IntN(15) == 0 {
			w.versions[c]++
			seen.Changed = seen.Changed.Union(c.set())
		}
	}
	w.Observe(d, seen)
}

// build builds most of some partitions that have what they need, be it stale.
func (w *twin) build(r *rand.Rand, d *graph.Dataset, s partition.Set) {
	for _, c := range cellsOf(d, s) {
		ready := r.IntN(10) > 0
		for _, e := range c.Edges {
			reads, lacking := c.reads(e), int64(0)
			for _, in := range reads {
				ready = ready && in.isDue()
				if !w.there[in] {
					lacking++
				}
			}
			ready = ready && lacking <= e.AllowMissing.Of(int64(len(reads)))
		}
		if ready {
			reading := w.Claim(d, "build", c.set(), false)
			w.Finish(d, "build", reading, state.Outcome{Ended: c.set(), Built: c.set()})
			w.there[c], w.read[c] = true, w.wouldRead(c)
			w.versions[c]++
		}
	}
}

func (w *twin) wouldRead(c cell) map[cell]int {
	read := map[cell]int{}
	for _, in := range c.inputs() {
		if w.there[in] {
			read[in] = w.versions[in]
		}
	}
	return read
}

func (w *twin) isProtected(c cell) bool {
	return c.Protect != nil && c.Calendar.End(c.ordinal) < w.Graph.Now-c.Protect.Shortest()
}

func (w *twin) isStale(c cell) bool { return !w.isProtected(c) && w.isOutdated(c) }
func (w *twin) isKept(c cell) bool  { return w.isProtected(c) && w.isOutdated(c) }

func (w *twin) isOutdated(c cell) bool {
	if !c.HasJob || !w.there[c] {
		return false
	}
	for in := range w.read[c] {
		if w.isStale(in) {
			return true
		}
	}
	return !maps.Equal(w.read[c], w.wouldRead(c))
}

// need returns the verdict on a partition that is asked for, or that a wanted one reads.
func (w *twin) need(c cell) State {
	switch {
	case w.verdicts[c] != "":
	case !c.isDue():
		w.verdicts[c] = NotDue
	case w.there[c] && !w.isStale(c):
		w.verdicts[c] = Fresh
	case !c.HasJob:
		w.verdicts[c] = Absent
	default:
		w.verdicts[c] = w.judge(c)
	}
	return w.verdicts[c]
}

func (w *twin) judge(c cell) State {
	blocked, waits := false, false
	for _, e := range c.Edges {
		reads, lacking := c.reads(e), int64(0)
		for _, in := range reads {
			switch verdict := w.need(in); {
			case verdict == Blocked && w.there[in]:
				blocked = true
			case verdict == Blocked || verdict == Absent:
				lacking++
			case verdict == Waiting || verdict == NotDue:
				waits = true
			}
		}
		blocked = blocked || lacking > e.AllowMissing.Of(int64(len(reads)))
	}
	switch {
	case blocked:
		return Blocked
	case waits:
		return Waiting
	}
	return ToBuild
}

// upstream adds to a set all that a partition reads, at any depth, as far as that has begun.
func upstream(c cell, into map[cell]bool) map[cell]bool {
	for _, in := range c.inputs() {
		if !into[in] && in.ordinal < in.BegunBefore {
			into[in] = true
			upstream(in, into)
		}
	}
	return into
}

func (w *twin) expect(t *testing.T, what string, d *graph.Dataset, got partition.Set, want func(cell) bool) {
	t.Helper()
	for _, c := range cellsOf(d, d.Begun()) {
		if got.Contains(c.tuple, c.ordinal) != want(c) {
			t.Fatalf("%s: that %s %s is %s should be %t", t.Name(), d.Name, d.Grid.ID(c.tuple, c.ordinal), what, want(c))
		}
	}
}

func (w *twin) checkPlan(t *testing.T, target Target) {
	w.verdicts = map[cell]State{}
	reached := map[cell]bool{}
	for _, c := range cellsOf(target.Dataset, target.Selected) {
		w.need(c)
		reached[c] = true
		upstream(c, reached)
	}
	reach := Reach(w.Graph, []Target{target})
	p := New(w.World, []Target{target}, reach, Options{})
	for i, d := range w.Graph.Datasets {
		w.expect(t, "in reach", d, reach[i], func(c cell) bool { return reached[c] })
		w.expect(t, "stale", d, p.Health[i].Stale, func(c cell) bool { return reached[c] && w.isStale(c) })
		w.expect(t, "kept", d, p.Health[i].Kept, func(c cell) bool { return reached[c] && w.isKept(c) })
		step := p.Steps[i]
		for verdict, got := range map[State]partition.Set{ToBuild: step.Build, Blocked: step.Blocked, Waiting: step.Waiting, Absent: step.Absent} {
			w.expect(t, string(verdict), d, got, func(c cell) bool { return w.verdicts[c] == verdict })
		}
	}
}

func (w *twin) checkImpact(t *testing.T, changed cell) {
	for i, readers := range Impact(w.World, changed.Dataset, changed.set()) {
		w.expect(t, "touched", w.Graph.Datasets[i], readers, func(c cell) bool {
			return c.isDue() && upstream(c, map[cell]bool{})[changed]
		})
	}
}

func TestStatesAndPlansAgreeWithSinglePartitions(t *testing.T) {
	met := map[State]bool{}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 22))
			g := randomGraph(r)
			w := &twin{World: state.NewWorld(g, make([]state.Identity, len(g.Datasets)))}
			w.there, w.versions, w.read = map[cell]bool{}, map[cell]int{}, map[cell]map[cell]int{}
			tail := func(d *graph.Dataset) partition.Set { return d.Due().From(d.DueBefore - 1 - r.Int64N(20)) }
			for range 5 {
				w.deliver(r)
				for _, d := range g.Datasets[1:] {
					if r.IntN(3) > 0 {
						w.build(r, d, tail(d))
					}
				}
				for _, d := range g.Datasets {
					w.Fold(d)
				}
				d := pick(r, g.Datasets[1:]...)
				w.checkPlan(t, Target{Dataset: d, Selected: tail(d)})
				for c, verdict := range w.verdicts {
					met[verdict] = true
					met[Stale] = met[Stale] || w.isStale(c)
					met[Kept] = met[Kept] || w.isKept(c)
				}
			}
			origin := pick(r, g.Datasets...)
			w.checkImpact(t, pick(r, cellsOf(origin, origin.Due())...))
		})
	}
	for _, verdict := range []State{Fresh, Stale, Kept, ToBuild, Blocked, Waiting, Absent} {
		if !met[verdict] {
			t.Errorf("no partition was %s", verdict)
		}
	}
}
