package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/partita-dev/partita/internal/fingerprint"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// session is one command's view of the project, at one now.
type session struct {
	*Engine
	request Request
	backend backend
	python  *job.Python
	finder  *finder
	graph   *graph.Graph
	book    *ledger.Book
	world   *state.World
	targets []plan.Target
	reach   []partition.Set
	// listings holds the scans made to discover keys, so that no store is read twice.
	listings map[string]listing
	// memos holds the notes that stores have left, until they are saved.
	memos sync.Map

	// production is set in an environment. staysApart is set if its records are not to be laid over that one's.
	production *session
	staysApart bool

	// introduces is set when a spec's key values may be new to a dataset that discovers them.
	introduces bool
	// introducing has the filters of which that holds too.
	introducing []partition.Filter
	// strays has, for some datasets, key values to number although no one expects them.
	strays map[string][][]string
	// existenceOnly is set when reach leaves out what its partitions read, so that nothing can be taken on trust.
	existenceOnly bool
	// looksBack is set when checks are to run, some of which compare a partition with those before it.
	looksBack bool
	// watched names sources that are to be in reach, whether or not a target needs them.
	watched []string
	// leavesNoTrace is set when what is noticed is not to be saved.
	leavesNoTrace bool
	// unreadable, if set, collects the failures of stores, which otherwise end the command.
	unreadable *unreadable
	// awaited is the one dataset for whose store a wary session waits. keptWaiting is set once another has been slow.
	awaited     string
	keptWaiting atomic.Bool
}

func (e *Engine) newSession(req Request) *session {
	p := e.Project
	if req.Columns != nil {
		p = withColumns(p, req.Columns)
	}
	s := &session{
		Engine: e, request: req, backend: e.connect(p, e.warn), python: job.NewPython(p.Root, p.Mask()), listings: map[string]listing{},
	}
	if e.lookout != nil {
		s.unreadable = &unreadable{anyKind: true}
	}
	if p.Environment != nil {
		s.production = s.newProductionSession()
	}
	return s
}

func withColumns(p *project.Project, columns []string) *project.Project {
	narrowed := *p
	narrowed.Datasets = maps.Clone(p.Datasets)
	for name, d := range p.Datasets {
		if d.Store.Kind.Takes("columns") {
			asked := *d
			asked.Store.Columns, narrowed.Datasets[name] = columns, &asked
		}
	}
	return &narrowed
}

// close ends the session. A dependency function's failure comes before any other error, which it may have caused.
func (s *session) close(err *error) {
	closing := errors.Join(s.python.Close(), s.backend.Close())
	if s.graph != nil && s.graph.Err() != nil {
		*err = s.graph.Err()
	} else if *err == nil {
		*err = closing
	}
}

// bind numbers the partitions of some datasets and of all that they read; with no names, of all datasets.
func (s *session) bind(ctx context.Context, names []string) (err error) {
	if len(names) == len(s.Project.Datasets) {
		names = nil
	}
	// An environment knows each dataset by production's record.
	keeper, holdings := s, s.holdings
	if s.production != nil {
		keeper, holdings = s.beneath(), s.blendedHoldings
	}
	s.finder, err = keeper.newFinder(ctx)
	if err != nil {
		return err
	}
	keeper.finder = s.finder
	s.graph, err = s.Project.Model.Bind(graph.Binding{
		Now: s.request.Now, Only: names,
		Seen: func(name string, within span.Range) (graph.Holdings, error) {
			return holdings(ctx, name, within)
		},
		Custom: func(file string, ids []string) ([][]string, error) { return s.python.Call(ctx, file, ids) },
		Hide:   s.Project.Mask().Hide,
	})
	return err
}

// load reads the ledger's records of the bound datasets.
func (s *session) load(ctx context.Context) (err error) {
	n := len(s.graph.Datasets)
	entries, origins, identities := make([]ledger.Entry, n), make([]fingerprint.Origin, n), make([]state.Identity, n)
	for i, d := range s.graph.Datasets {
		entries[i], err = s.finder.entry(ctx, d.Name)
		if err != nil {
			return err
		}
		origins[i] = fingerprint.Origin{Name: entries[i].FirstName, Place: entries[i].FirstPlace}
	}
	for i, d := range s.graph.Datasets {
		identities[i] = state.Identity{
			ID:            entries[i].ID,
			Stamp:         fingerprint.Stamp(s.Project, d, origins),
			Upgrade:       fingerprint.Upgrade(s.Project, d, origins),
			Checks:        s.Project.Datasets[d.Name].Checks.Hash,
			FormerAliases: fingerprint.FormerAliases(d, origins),
		}
	}
	if s.production == nil {
		return s.loadBook(ctx, entries, identities)
	}
	if err := s.beneath().loadBook(ctx, entries, identities); err != nil {
		return err
	}
	s.book, err = s.ledger.LoadOver(ctx, s.production.book, identities)
	s.world = s.book.World
	return err
}

func (s *session) loadBook(ctx context.Context, entries []ledger.Entry, identities []state.Identity) (err error) {
	s.book, err = s.ledger.Load(ctx, s.graph, entries, identities)
	if err != nil {
		return err
	}
	s.world = s.book.World
	for i, d := range s.graph.Datasets {
		if s.book.Version(d) != 0 {
			continue
		}
		if s.finder.overlaysOtherShape(entries[i]) {
			s.world.Distrust(d)
		}
		if err := s.inheritPause(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// aim binds and selects the request's targets, works out what they touch, and loads their records.
func (s *session) aim(ctx context.Context, jobsOnly bool) error {
	names, err := s.match(s.request.Target, jobsOnly)
	if err != nil {
		return err
	}
	if s.request.Datasets != nil {
		names = s.request.Datasets
	}
	if err := s.bind(ctx, slices.Concat(names, s.watched)); err != nil {
		return err
	}
	if s.targets, err = selectTargets(s.graph, names, s.request); err != nil {
		return err
	}
	s.reach = plan.Reach(s.graph, s.targets)
	for _, name := range s.watched {
		d := s.graph.Dataset(name)
		s.reach[d.Index] = s.reach[d.Index].Union(d.Due().From(d.RetainedFrom()))
	}
	return s.load(ctx)
}

// aimAtOne is aim for a command that takes one dataset.
func (s *session) aimAtOne(ctx context.Context) (plan.Target, error) {
	if err := s.one(s.request.Target); err != nil {
		return plan.Target{}, err
	}
	if err := s.aim(ctx, false); err != nil {
		return plan.Target{}, err
	}
	return s.targets[0], nil
}

func (s *session) flags() plan.Options {
	return plan.Options{Missing: s.request.Missing, Force: s.request.Force, Only: s.request.Only, AllowLoss: s.request.AllowLoss}
}
