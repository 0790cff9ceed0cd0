package plan

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Run is one tick of a schedule that writes something.
type Run struct {
	At     int64
	Writes partition.Set
	Window span.Range
	// Upstream has an entry for each scheduled dataset with runs that this one needs.
	Upstream []Upstream
}

// Upstream is the ticks of the runs that write what a run needs of one dataset.
type Upstream struct {
	Dataset *graph.Dataset
	Ticks   span.Set
}

// RunAt forecasts the run of a scheduled dataset at a tick. It is false if the run writes nothing.
func RunAt(d *graph.Dataset, tick int64, tuples span.Set) (Run, bool) {
	run := Run{At: d.Ticks.Start(tick), Writes: d.Expected.During(d.Writes(tick)).WithKeys(tuples)}
	if run.Writes.Empty() {
		return run, false
	}
	run.Window = d.Window(tick)
	if periods := run.Writes.Bounds(); d.Calendar != nil {
		run.Window = span.Range{Lo: d.Window(periods.Lo).Lo, Hi: d.Window(periods.Hi - 1).Hi}
	}
	var follow func(e *graph.Edge, outputs partition.Set)
	follow = func(e *graph.Edge, outputs partition.Set) {
		in, link := e.In, e.Link()
		if d.Calendar == nil && e.Out == d {
			link = e.At(run.At).Link()
		}
		if (e.Selective() || d.Calendar == nil) && in.Calendar != nil {
			link = link.Over(in.Expected.Before(in.DueBy(run.At)))
		}
		needs := link.Needs(outputs)
		if in.Composite() {
			for _, member := range in.Edges {
				follow(member, needs)
			}
		} else if in.Ticks != nil && !needs.Empty() {
			run.addUpstream(in, needs.Time())
		}
	}
	for _, e := range d.Edges {
		follow(e, run.Writes)
	}
	return run, true
}

func (r *Run) addUpstream(in *graph.Dataset, needs span.Set) {
	var ticks span.Builder
	if in.Calendar == nil {
		ticks.AddSet(span.One(in.Ticks.At(r.At)))
		needs = nil
	}
	for _, periods := range needs {
		for y := periods.Lo; y < periods.Hi; {
			tick := in.RunOf(y)
			ticks.Add(tick, tick+1)
			y = in.Writes(tick).Hi
		}
	}
	for i, known := range r.Upstream {
		if known.Dataset == in {
			r.Upstream[i].Ticks = known.Ticks.Union(ticks.Set())
			return
		}
	}
	r.Upstream = append(r.Upstream, Upstream{in, ticks.Set()})
}
