package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/environment"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
)

// Environment is one line of `env list`.
type Environment struct {
	Name string `json:"name"`
	// Partitions counts those that it has built, and Bytes what its folders hold. Tables on a server are not in that.
	Partitions int64 `json:"partitions"`
	Bytes      int64 `json:"bytes"`
	// Built is when its last build began.
	Built time.Time `json:"built,omitzero"`
}

// ListEnvironments describes those of production's project.
func ListEnvironments(ctx context.Context, production *project.Project, now int64, warn func(string)) ([]Environment, error) {
	names, err := environment.Names(ctx, production)
	list := make([]Environment, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		list[i], err = describeEnvironment(ctx, production, names[i], now, warn)
	}
	return list, err
}

func describeEnvironment(ctx context.Context, production *project.Project, name string, now int64, warn func(string)) (env Environment, err error) {
	env.Name = name
	e, err := openExisting(ctx, production, name, warn)
	if err != nil {
		return env, err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	env.Bytes, err = environment.Size(ctx, e.Project)
	if err != nil {
		return env, err
	}
	env.Partitions, err = e.countHeld(ctx, now)
	if err != nil {
		return env, err
	}
	builds, err := e.ledger.Builds(ctx, 1)
	for _, last := range builds {
		env.Built = last.Started
	}
	return env, err
}

// countHeld returns how many partitions an environment has built of the project's datasets. It asks no store.
func (e *Engine) countHeld(ctx context.Context, now int64) (count int64, err error) {
	s := e.newSession(Request{Now: now})
	defer s.close(&err)
	s.unreadable = &unreadable{asksNoStore: true}
	if err := s.bind(ctx, nil); err != nil {
		return 0, err
	}
	if err := s.load(ctx); err != nil {
		return 0, err
	}
	for _, d := range s.graph.Datasets {
		if d.HasJob {
			count += s.world.Held(d).Count()
		}
	}
	return count, nil
}

// openExisting opens an environment that has been created.
func openExisting(ctx context.Context, production *project.Project, name string, warn func(string)) (*Engine, error) {
	p, err := existing(ctx, production, name)
	if err != nil {
		return nil, err
	}
	return Open(ctx, p, warn)
}

// existing returns the project in an environment that has been created.
func existing(ctx context.Context, production *project.Project, name string) (*project.Project, error) {
	p, err := production.InEnvironment(name)
	if err != nil {
		return nil, err
	}
	names, err := environment.Names(ctx, production)
	if err == nil && !slices.Contains(names, name) {
		return nil, fault.Usagef("there is no environment %s", name).WithFix("%s", fault.Suggest(name, names))
	}
	return p, err
}

// RemoveEnvironment deletes one of production's project.
func RemoveEnvironment(ctx context.Context, production *project.Project, name string) error {
	p, err := existing(ctx, production, name)
	if err != nil {
		return err
	}
	if err := refuseBusy(ctx, p); err != nil {
		return err
	}
	return environment.Remove(ctx, p)
}

func refuseBusy(ctx context.Context, p *project.Project) error {
	l, err := ledger.OpenToRead(ctx, environment.LedgerLocation(p))
	if err != nil {
		return nil // one whose ledger is damaged must still be removable
	}
	running, err := l.Running(ctx)
	promoting, unknown := l.Held(ctx, promoter)
	if running || promoting {
		err = fault.New(fault.Unmet, "the environment %s is being built or promoted", p.Environment.Name).
			WithFix("let that end, and remove it then")
	}
	return errors.Join(err, unknown, l.Close())
}
