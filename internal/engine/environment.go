package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/environment"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// A session in an environment has a second one beneath it, which looks at production through the same graph and saves nothing.

// CreateEnvironment makes the project's environment, if it has one that is not there. Until then, that cannot be written.
func CreateEnvironment(ctx context.Context, p *project.Project) error {
	if p.Environment == nil {
		return nil
	}
	return environment.Create(ctx, p)
}

func openEnvironment(ctx context.Context, p *project.Project, warn func(string)) (*Engine, error) {
	own, err := openOwnLedger(ctx, p)
	if err != nil {
		return nil, err
	}
	production, err := ledger.OpenToRead(ctx, LedgerLocation(p.Environment.Production))
	if err != nil {
		return nil, errors.Join(err, own.Close())
	}
	return &Engine{Project: p, ledger: own, productionLedger: production, warn: warn, loaded: time.Now(), connect: connect}, nil
}

func openOwnLedger(ctx context.Context, p *project.Project) (*ledger.Ledger, error) {
	exists, err := environment.Exists(ctx, p)
	if err != nil {
		return nil, err
	}
	if !exists {
		return ledger.OpenEmpty(ctx)
	}
	return ledger.Open(ctx, environment.LedgerLocation(p))
}

// lender is an environment's backend as production's session sees it.
type lender struct {
	backend
	project *project.Project
}

func (l lender) Store(name string) (store.Store, error) {
	return l.backend.Store(l.project.StoreName(name, true))
}

// newProductionSession returns the one beneath an environment's.
func (s *session) newProductionSession() *session {
	e := *s.Engine
	e.Project, e.ledger, e.productionLedger = s.Project.Environment.Production, s.productionLedger, nil
	return &session{Engine: &e, request: s.request, backend: lender{s.backend, s.Project}, listings: map[string]listing{}}
}

// beneath returns production's session, asking what the environment's does.
func (s *session) beneath() *session {
	p := s.production
	p.graph, p.reach, p.unreadable, p.awaited = s.graph, s.reach, s.unreadable, s.awaited
	p.introduces, p.introducing = s.introduces, s.introducing
	p.strays, p.existenceOnly, p.looksBack = s.strays, s.existenceOnly, s.looksBack
	return p
}

// blendedHoldings is holdings for an environment: production's, and its own.
func (s *session) blendedHoldings(ctx context.Context, name string, within span.Range) (graph.Holdings, error) {
	seen, err := s.beneath().holdings(ctx, name, within)
	if err != nil {
		return seen, err
	}
	d := s.Project.Datasets[name]
	own, err := s.ledger.Past(ctx, s.finder.found[name], d.Calendar, len(d.Keys), !d.Discovers())
	for key, values := range own.Values {
		if seen.Recorded == nil {
			seen.Recorded = make([][]string, len(d.Keys))
		}
		seen.Recorded[key] = slices.Concat(seen.Recorded[key], values)
	}
	if d.Job != nil || !d.Stored {
		seen.Held = append(seen.Held, during(own.Present, within)...)
		seen.Built = append(seen.Built, own.Built...)
	}
	return seen, err
}

// observeProduction brings production's records up to date with its stores, in memory.
func (o *observer) observeProduction(ctx context.Context) error {
	beneath := &observer{session: o.beneath(), settles: true, alsoRead: o.read, digested: o.reach}
	beneath.budget.Store(firstDigestBudget)
	if !o.writes { // only what own partitions are set against needs a version
		beneath.digested = slices.Clone(o.read)
		for i, d := range o.graph.Datasets {
			beneath.digested[i] = o.read[i].Union(o.world.Held(d))
		}
	}
	return beneath.notice(ctx)
}

// ownPart narrows a scan of an environment's store to what concerns its own record.
func (o *observer) ownPart(d *graph.Dataset, seen *scan) {
	r := o.world.Record(d)
	seen.looked = seen.looked.Intersect(partition.Union(seen.found, r.Present, r.Incomplete)).Subtract(r.Overlaid)
	seen.found = seen.found.Intersect(seen.looked)
}

// applyOwn is apply for an environment.
func (o *observer) applyOwn(ctx context.Context) error {
	for _, d := range o.graph.Datasets {
		if err := o.applyScan(ctx, d); err != nil {
			return err
		}
		// What has gone from the environment is production's again.
		r := o.world.Record(d)
		o.world.Disown(d, r.Gone.Subtract(r.Overlaid))
	}
	if o.staysApart {
		return nil
	}
	return o.book.Blend(ctx, o.reach)
}

// giveBasis records that some partitions of an environment count as made from their inputs as these stand.
func (s *session) giveBasis(ctx context.Context, d *graph.Dataset, of partition.Set) error {
	inputs, err := s.book.InputVersions(ctx, d, of)
	if err != nil {
		return err
	}
	known, err := s.book.Contents(ctx, d, of)
	given := state.Contents{}
	for tuple, ordinal := range of.Each() {
		c := known.Find(tuple, ordinal)
		c.Basis, _ = s.world.Basis(d, partition.One(tuple, ordinal), inputs)
		given[tuple] = append(given[tuple], c)
	}
	s.book.SetContents(d, given)
	return err
}
