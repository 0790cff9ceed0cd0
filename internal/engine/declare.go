package engine

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

// Declared is the answer to `mark` and `restate`: the partitions that it applied to.
type Declared struct {
	Datasets Sets `json:"datasets"`
	// Warnings says what it did not apply to, and why.
	Warnings []string `json:"warnings,omitempty"`
}

// withWarnings makes a declaration, and puts the warnings that it gives in its answer too.
func (e *Engine) withWarnings(ctx context.Context, req Request, declare func(*Engine, context.Context, Request) (*Declared, error)) (*Declared, error) {
	var mu sync.Mutex
	var warnings []string
	noting := *e
	noting.warn = func(text string) {
		e.warn(text)
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, text)
	}
	answer, err := declare(&noting, ctx, req)
	if answer != nil {
		answer.Warnings = warnings
	}
	return answer, err
}

func declared(d *graph.Dataset, s partition.Set) *Declared {
	if s.Empty() {
		return &Declared{Datasets: Sets{}}
	}
	return &Declared{Datasets: Sets{d.Name: Set{d, s}}}
}

// Mark declares partitions present and fresh.
func (e *Engine) Mark(ctx context.Context, req Request) (*Declared, error) {
	return e.withWarnings(ctx, req, (*Engine).markPresent)
}

func (e *Engine) markPresent(ctx context.Context, req Request) (answer *Declared, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.introduces = true
	target, err := s.aimAtOne(ctx)
	if err != nil {
		return nil, err
	}
	d, marked := target.Dataset, target.Selected
	if err := refuseComposite(d); err != nil {
		return nil, err
	}
	err = s.observeAndUpdate(ctx, func() (err error) {
		if d.Stored {
			marked, err = s.held(d, marked)
		}
		answer = declared(d, marked)
		if err != nil {
			return err
		}
		// The outputs of one job are fresh together.
		for _, sibling := range d.Siblings {
			own := marked
			if sibling.Stored {
				own = own.Intersect(s.world.Record(sibling).Present)
			}
			answer.Datasets.add(sibling, own)
			if err := s.mark(ctx, sibling, own); err != nil {
				return err
			}
		}
		return s.mark(ctx, d, marked)
	})
	return answer, err
}

func (s *session) mark(ctx context.Context, d *graph.Dataset, marked partition.Set) (err error) {
	if d.HasJob {
		err = s.acceptContents(ctx, d, marked)
	}
	if err == nil {
		err = s.vouch(ctx, d, marked)
	}
	if err == nil && d.HasJob && s.production != nil {
		err = s.giveBasis(ctx, d, marked)
	}
	s.world.Mark(d, marked)
	return err
}

func refuseComposite(d *graph.Dataset) error {
	if !d.Composite() {
		return nil
	}
	return fault.Usagef("%s is a composite, which has no partitions of its own", d.Name).
		WithFix("name one of its members: %s", strings.Join(d.Upstream(), ", "))
}

// held returns those of some partitions that a dataset's store holds, and warns of the rest.
func (s *session) held(d *graph.Dataset, selected partition.Set) (partition.Set, error) {
	held := selected.Intersect(s.world.Record(d).Present)
	absent := selected.Subtract(held)
	switch {
	case absent.Empty():
	case held.Empty():
		return nil, fault.New(fault.Unmet, "the store of %s does not hold %s, and storage is the truth about what exists", d.Name, Describe(d, absent)).
			WithFix("write the data there; or, if none is due, say so with `start`, `end`, `expect` or `empty: ok`")
	default:
		s.warn("not marked, because the store of " + d.Name + " does not hold it: " + Describe(d, absent))
	}
	return held, nil
}

// acceptContents makes what some partitions hold now the measure of whether they are altered.
func (s *session) acceptContents(ctx context.Context, d *graph.Dataset, marked partition.Set) error {
	place, err := s.backend.Store(d.Name)
	if err != nil {
		return err
	}
	altered := s.world.Record(d).Altered
	return s.book.EditContents(ctx, d, marked, func(tuple int64, c state.Content) state.Content {
		return c.Accept(build.EvidenceOf(place), altered.Contains(tuple, c.Ordinal))
	})
}

// Restate declares a source's partitions changed, built ones stale, and withdrawn ones corrected away.
func (e *Engine) Restate(ctx context.Context, req Request) (*Declared, error) {
	return e.withWarnings(ctx, req, (*Engine).restate)
}

func (e *Engine) restate(ctx context.Context, req Request) (answer *Declared, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	d, selected, err := s.aimAtRecorded(ctx)
	if err != nil {
		return nil, err
	}
	var done state.Restatement
	err = s.observeAndUpdate(ctx, func() error {
		done = s.world.Restate(d, selected, req.AllowLoss)
		if d.HasJob {
			return nil
		}
		return s.book.EditContents(ctx, d, done.Existing, func(_ int64, c state.Content) state.Content {
			return c.Restate(rand.Uint64())
		})
	})
	applied := done.Existing.Union(done.Gone)
	switch {
	case err != nil:
	case !done.Expired.Empty():
		e.warn("not restated, because it has expired: " + d.Name + " " + Describe(d, done.Expired) +
			"\n    with --allow-loss, what was built from it may be overwritten by results that lack it")
	case applied.Empty():
		e.warn("nothing to restate: " + d.Name + " does not have " + Describe(d, s.targets[0].Selected))
	}
	return declared(d, applied), err
}

// aimAtRecorded is aimAtOne for a spec that may also name partitions that have gone and are no longer expected.
func (s *session) aimAtRecorded(ctx context.Context) (*graph.Dataset, partition.Set, error) {
	name := s.request.Target
	if err := s.one(name); err != nil {
		return nil, nil, err
	}
	if err := s.bind(ctx, []string{name}); err != nil {
		return nil, nil, err
	}
	d := s.graph.Dataset(name)
	if err := refuseComposite(d); err != nil {
		return nil, nil, err
	}
	filters, err := parseFilters(s.request.Where)
	if err != nil {
		return nil, nil, err
	}
	anywhere, err := d.SelectAny(s.request.Spec, filters)
	if err != nil {
		return nil, nil, err
	}
	if err := s.load(ctx); err != nil {
		return nil, nil, err
	}
	r := s.world.Record(d)
	unexpected := anywhere.Intersect(r.Present.Union(r.Gone)).Subtract(d.Expected)
	s.targets, err = selectTargets(s.graph, []string{name}, s.request)
	if err != nil && unexpected.Empty() {
		return nil, nil, err
	}
	if err != nil {
		s.targets = []plan.Target{{Dataset: d}}
	}
	s.reach = plan.Reach(s.graph, s.targets)
	s.reach[d.Index] = s.reach[d.Index].Union(unexpected.Intersect(r.Gone.Union(r.Empty)))
	if !d.HasJob {
		s.reach[d.Index] = s.reach[d.Index].Union(unexpected)
	}
	return d, s.targets[0].Selected.Union(unexpected), nil
}
