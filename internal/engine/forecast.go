package engine

import (
	"context"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// Forecast is what `promote` would do with an environment as it is.
type Forecast struct {
	Promote Sets `json:"promote"`
	// Build is what production would still have to build, at most: what comes out the same spares its readers.
	Build Sets `json:"build"`
}

// forecast takes a partition for promotable if it is fresh here, and all that it read will be the same in production.
func (s *session) forecast(ctx context.Context) (*Forecast, error) {
	n := len(s.graph.Datasets)
	// Flags that force a build are for the environment's, and not for what follows it.
	wanted := plan.New(s.production.world, s.targets, s.reach, plan.Options{AllowLoss: s.request.AllowLoss})
	promote, unlike := make([]partition.Set, n), make([]partition.Set, n)
	for _, c := range s.graph.Components {
		seeds := make(graph.Sets, len(c.Datasets))
		for i, d := range c.Datasets {
			fit, err := s.fitToPromote(ctx, d, wanted.Steps[d.Index].Build)
			if err != nil {
				return nil, err
			}
			diverged, err := s.book.Diverged(ctx, d)
			if err != nil {
				return nil, err
			}
			promote[d.Index] = fit
			seeds[i] = wanted.Steps[d.Index].Build.Union(diverged).Subtract(fit)
			seeds[i] = seeds[i].Union(s.readersOfAny(d, unlike, fit))
		}
		within := func(d *graph.Dataset) partition.Set { return promote[d.Index].Union(seeds[d.Slot]) }
		step := func(e *graph.Edge, from, among partition.Set, _ state.Reached) partition.Set {
			return s.world.Affects(e, from, among)
		}
		closed := state.Closure{Component: c, Direction: state.Downstream, Within: within, Step: step}.Of(seeds)
		for i, d := range c.Datasets {
			unlike[d.Index] = closed[i]
			promote[d.Index] = promote[d.Index].Subtract(closed[i])
		}
	}
	return &Forecast{
		Promote: setsOf(s.graph, func(i int) partition.Set { return promote[i] }),
		Build:   setsOf(s.graph, func(i int) partition.Set { return wanted.Steps[i].Build.Subtract(promote[i]) }),
	}, nil
}

// fitToPromote returns those of some partitions that the environment holds fresh, with all else that their job writes.
func (s *session) fitToPromote(ctx context.Context, d *graph.Dataset, among partition.Set) (_ partition.Set, err error) {
	for _, out := range d.AllOutputs() {
		if among, err = s.promotable(ctx, out, among); err != nil {
			return nil, err
		}
		among = among.Subtract(s.world.Lent(out, among))
		if among.Empty() {
			return nil, nil
		}
		place, err := s.backend.Store(out.Name)
		if _, copies := place.(store.Copier); !copies {
			return nil, err
		}
	}
	return among.Subtract(s.world.Dirty(d, among)), nil
}

// readersOfAny returns those of some partitions that read any of some others, which go by Dataset.Index.
func (s *session) readersOfAny(d *graph.Dataset, inputs []partition.Set, among partition.Set) (readers partition.Set) {
	for _, e := range d.Edges {
		lifted := state.Lift(e.In, func(in *graph.Dataset) partition.Set { return inputs[in.Index] })
		readers = readers.Union(s.world.Affects(e, lifted, among))
	}
	return readers
}
