package engine

import (
	"context"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

// Declared is the answer to `mark` and `restate`: the partitions that it applied to.
type Declared struct {
	Datasets Sets `json:"datasets"`
}

// Mark declares partitions present and fresh.
func (e *Engine) Mark(ctx context.Context, req Request) (*Declared, error) {
	return e.declare(ctx, req, true, func(s *session, d *graph.Dataset, selected partition.Set) (partition.Set, error) {
		if d.Stored {
			absent := selected.Subtract(s.world.Record(d).Present)
			if selected = selected.Subtract(absent); selected.Empty() && !absent.Empty() {
				return nil, fault.New(fault.Unmet, "the store of %s does not hold %s, and storage is the truth about what exists", d.Name, Describe(d, absent)).
					WithFix("write the data there; or, if none is due, say so with `start`, `end`, `expect` or `empty: ok`")
			} else if !absent.Empty() {
				e.warn("not marked, because the store of " + d.Name + " does not hold it: " + Describe(d, absent))
			}
		}
		s.world.Mark(d, selected)
		return selected, nil
	})
}

// Restate declares a source's partitions changed, or built ones stale.
func (e *Engine) Restate(ctx context.Context, req Request) (*Declared, error) {
	return e.declare(ctx, req, false, func(s *session, d *graph.Dataset, selected partition.Set) (partition.Set, error) {
		exists := s.world.Exists(d, selected)
		if exists.Empty() {
			e.warn("nothing to restate: " + d.Name + " does not have " + Describe(d, selected))
		}
		if d.HasJob {
			s.world.Record(d).Restate(selected)
		} else {
			s.world.Log(d, state.Declared, exists)
		}
		return exists, nil
	})
}

func (e *Engine) declare(ctx context.Context, req Request, introduces bool, apply func(*session, *graph.Dataset, partition.Set) (partition.Set, error)) (answer *Declared, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.introduces = introduces
	target, err := s.aimAtOne(ctx)
	if err != nil {
		return nil, err
	}
	d := target.Dataset
	if d.Composite() {
		return nil, fault.Usagef("%s is a composite, which has no partitions of its own", d.Name).WithFix("name one of its members: %s", strings.Join(d.Upstream(), ", "))
	}
	answer = &Declared{Sets{}}
	return answer, s.observeAndUpdate(ctx, func() error {
		applied, err := apply(s, d, target.Selected)
		if !applied.Empty() {
			answer.Datasets[d.Name] = Set{d, applied}
		}
		return err
	})
}

// Pause stops a scheduler from building a dataset, or lets it again.
func (e *Engine) Pause(ctx context.Context, name string, now int64, paused bool) (err error) {
	s := e.newSession(Request{Target: name, Now: now})
	defer s.close(&err)
	if err := e.one(name); err != nil {
		return err
	}
	if err := s.bind(ctx, []string{name}); err != nil {
		return err
	}
	if err := s.load(ctx); err != nil {
		return err
	}
	return s.book.Update(ctx, func() error {
		s.world.Record(s.graph.Dataset(name)).Paused = paused
		return nil
	})
}

// Survey plans every dataset's due partitions, and passes the plan to use, which must not keep it.
func (e *Engine) Survey(ctx context.Context, now int64, use func(*plan.Plan)) (err error) {
	s := e.newSession(Request{Now: now})
	defer s.close(&err)
	p, err := s.plan(ctx, false)
	if err == nil {
		use(p)
	}
	return err
}
