package engine

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// session is one command's view of the project, at one now.
type session struct {
	*Engine
	request Request
	stores  *store.Set
	python  *job.Python
	graph   *graph.Graph
	book    *ledger.Book
	world   *state.World
	targets []plan.Target
	reach   []partition.Set
	// listings holds the scans made to discover keys, so that no store is read twice.
	listings map[string]listing
	// memos holds the notes that stores have left, until they are saved.
	memos sync.Map
	// introduces is set when a spec's key values may be new to a dataset that discovers them.
	introduces bool
}

// listing is all that a store holds within some periods. The zero listing is none.
type listing struct {
	groups []store.Group
	within span.Range
}

func (e *Engine) newSession(req Request) *session {
	p := e.Project
	if req.Columns != nil {
		p = withColumns(p, req.Columns)
	}
	return &session{Engine: e, request: req, stores: store.NewSet(p, e.warn), python: job.NewPython(p.Root), listings: map[string]listing{}}
}

func withColumns(p *project.Project, columns []string) *project.Project {
	narrowed := *p
	narrowed.Datasets = maps.Clone(p.Datasets)
	for name, d := range p.Datasets {
		if d.Store.Kind == project.DruidStore {
			asked := *d
			asked.Store.Columns, narrowed.Datasets[name] = columns, &asked
		}
	}
	return &narrowed
}

// close ends the session. A dependency function's failure comes before any other error, which it may have caused.
func (s *session) close(err *error) {
	closing := errors.Join(s.python.Close(), s.stores.Close())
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
	s.graph, err = s.Project.Model.Bind(graph.Binding{
		Now: s.request.Now, Only: names,
		Seen: func(name string, within span.Range) (graph.Holdings, error) {
			return s.discover(ctx, name, within)
		},
		Custom: func(file string, ids []string) ([][]string, error) { return s.python.Call(ctx, file, ids) },
	})
	return err
}

// load reads the ledger's records of the bound datasets.
func (s *session) load(ctx context.Context) (err error) {
	identities, stamps := make([]ledger.Identity, len(s.graph.Datasets)), make([]state.Stamp, len(s.graph.Datasets))
	for i, d := range s.graph.Datasets {
		identities[i], stamps[i] = identityOf(s.Project.Datasets[d.Name]), stampOf(s.Project, d)
	}
	if s.book, err = s.Ledger.Load(ctx, s.graph, identities, stamps); err == nil {
		s.world = s.book.World
	}
	return err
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
	if err := s.bind(ctx, names); err != nil {
		return err
	}
	if s.targets, err = selectTargets(s.graph, names, s.request); err != nil {
		return err
	}
	s.reach = plan.Reach(s.graph, s.targets)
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

// discover returns what a dataset's store holds, or with no store what the ledger does.
func (s *session) discover(ctx context.Context, name string, within span.Range) (seen graph.Holdings, err error) {
	d := s.Project.Datasets[name]
	if s.introduces && name == s.request.Target {
		seen.Named = partition.Mentions(s.request.Spec, d.Calendar, d.Frame, s.request.Now, len(d.Keys))
	}
	if seen.Held, err = s.Ledger.Holdings(ctx, identityOf(d).ID, d.Calendar, len(d.Keys)); err != nil {
		return seen, err
	}
	for i, held := range seen.Held {
		if seen.Held[i].Periods = held.Periods.Intersect(within.Set()); d.Stored {
			seen.Held[i].Periods = nil
		}
	}
	if !d.Stored || within.Empty() {
		return seen, nil
	}
	groups, err := s.scan(ctx, d, store.Query{Periods: within.Set(), Keys: make([][]string, len(d.Keys))})
	s.listings[name] = listing{groups, within}
	for _, group := range groups {
		if periods := periodsOf(group.Entries).Intersect(within.Set()); len(periods) > 0 {
			seen.Held = append(seen.Held, graph.Holding{Keys: group.Keys, Periods: periods})
		}
	}
	return seen, err
}

func periodsOf(entries []store.Entry) span.Set {
	var periods span.Builder
	for _, entry := range entries {
		periods.Add(entry.Ordinal, entry.Ordinal+1)
	}
	return periods.Set()
}

func (s *session) flags() plan.Options {
	return plan.Options{Missing: s.request.Missing, Force: s.request.Force, Only: s.request.Only, AllowLoss: s.request.AllowLoss}
}
