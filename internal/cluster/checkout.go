package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
)

// checkout is a worker's copy of the project, which may be updated while the worker runs.
type checkout struct {
	load func() (*project.Project, error)
	warn func(string)

	mu sync.Mutex
	// current goes by environment, and has "" for production.
	current map[string]*edition
}

// edition is the project as it was loaded once.
type edition struct {
	project *project.Project
	stores  *store.Set
	runner  *job.Runner
	watches map[string]*job.Watch // by dataset
	stamp   uint64
	users   int // guarded by checkout.mu
}

func (c *checkout) open(p *project.Project) *edition {
	stores := store.NewSet(p, c.warn)
	e := &edition{project: p, stores: stores, runner: job.NewRunner(p, stores), stamp: p.StampFiles()}
	e.watches = map[string]*job.Watch{}
	for name, d := range p.Datasets {
		if d.Job != nil {
			e.watches[name] = job.NewWatch(d.Job)
		}
	}
	return e
}

// run is Runner.Run, but fails if a file of the job changes meanwhile, which the coordinator cannot see.
func (e *edition) run(ctx context.Context, task job.Task, log io.Writer) (job.Staged, error) {
	watch := e.watches[task.Dataset]
	if watch == nil {
		return e.runner.Run(ctx, task, log)
	}
	before, edited := watch.Look()
	after := before
	var staged job.Staged
	if edited == "" {
		var err error
		staged, err = e.runner.Run(ctx, task, log)
		if err != nil {
			return staged, err
		}
		after, edited = watch.Look()
	}
	if edited != "" || after != before {
		what := cmp.Or(edited, "a file that is part of the job")
		return staged, fault.New(fault.Unmet, "%s changed while the job ran", what).WithFix("build again")
	}
	return staged, nil
}

func (e *edition) close() error { return errors.Join(e.runner.Close(), e.stores.Close()) }

// borrow returns the project as it is on disk, in an environment, to be given back. With reload set it
// is read again even if its files look the same, as they do when a pattern matches a new one.
func (c *checkout) borrow(environment string, reload bool) (*edition, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.current[environment]
	if old == nil || reload || old.project.StampFiles() != old.stamp {
		p, err := c.load()
		if err == nil && environment != "" {
			p, err = p.InEnvironment(environment)
		}
		if err != nil {
			return nil, err
		}
		c.current[environment] = c.open(p)
		c.dropIdleEnvironments(environment)
		if old != nil {
			c.retire(old)
		}
	}
	c.current[environment].users++
	return c.current[environment], nil
}

// dropIdleEnvironments keeps a worker from holding connections for every environment that it has ever served.
func (c *checkout) dropIdleEnvironments(except string) {
	for name, e := range c.current {
		if name != "" && name != except && e.users == 0 {
			delete(c.current, name)
			c.retire(e)
		}
	}
}

// close closes every edition. None may be in use.
func (c *checkout) close() (err error) {
	for _, e := range c.current {
		err = errors.Join(err, e.close())
	}
	return err
}

func (c *checkout) giveBack(e *edition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.users--
	c.retire(e)
}

// retire closes an edition that has been replaced and is no longer used.
func (c *checkout) retire(e *edition) {
	if e.users > 0 || slices.Contains(slices.Collect(maps.Values(c.current)), e) {
		return
	}
	if err := e.close(); err != nil {
		c.warn(err.Error())
	}
}
