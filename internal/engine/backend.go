package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/cluster"
	"github.com/partita-dev/partita/internal/gate"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
)

// backend is the world outside, for one command: the stores, and whatever runs jobs. Tests have one in memory.
type backend interface {
	build.Stores
	// Runner is called at most once.
	Runner(ctx context.Context) (build.Runner, error)
	Checker() gate.Checker
	// Local is for looking at rows, which only real stores have.
	Local() *job.Runner
	Close() error
}

// Census finds out whether a project's tasks would find workers. It is to be taken every CensusInterval.
type Census = cluster.Census

// CensusInterval is the time between two takings of a Census.
const CensusInterval = cluster.CensusInterval

type realBackend struct {
	*store.Set
	project *project.Project
	warn    func(string)
	local   *job.Runner
	closers []func() error
}

func connect(p *project.Project, warn func(string)) backend {
	stores := store.NewSet(p, warn)
	local := job.NewRunner(p, stores)
	return &realBackend{Set: stores, project: p, warn: warn, local: local, closers: []func() error{stores.Close, local.Close}}
}

func (b *realBackend) Checker() gate.Checker { return b.local }

func (b *realBackend) Local() *job.Runner { return b.local }

func (b *realBackend) Runner(ctx context.Context) (build.Runner, error) {
	if b.project.Executor == nil {
		return b.local, nil
	}
	remote, err := cluster.Dial(ctx, b.project, b.local, b.warn)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, remote.Close)
	return remote, nil
}

func (b *realBackend) Close() (err error) {
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
