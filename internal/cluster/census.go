package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

// Census finds out whether a project's tasks would find workers, whether or not any wait. It is not safe for concurrent use.
type Census struct {
	// server has no client until one could connect.
	server server
	queues map[string]*attendance
	// outage is the first error of one, so that its text stays the same while it lasts.
	outage error
}

// attendance is what is known of one queue's workers.
type attendance struct {
	workers  roster
	called   time.Time
	deserted bool
}

// CensusInterval is how often a census is to be taken, since it counts silence in looks.
const CensusInterval = lookInterval

// Take says why some of a project's tasks could not run now: a queue has no worker, or Temporal cannot be reached.
func (c *Census) Take(ctx context.Context, p *project.Project) error {
	if p.Executor == nil || c.server.Executor == nil || *p.Executor != *c.server.Executor {
		c.Close()
		*c = Census{server: server{Executor: p.Executor}}
	}
	queues := queuesOf(p)
	if len(queues) == 0 {
		return nil
	}
	if err := c.lookAt(ctx, queues); err != nil {
		c.Close() // a new connection finds the server sooner than the old one would
		c.outage = cmp.Or(c.outage, err)
		return c.outage
	}
	c.outage = nil
	deserted := slices.DeleteFunc(queues, func(queue string) bool { return !c.queues[queue].deserted })
	if len(deserted) == 0 {
		return nil
	}
	return fault.Storagef("no worker answers on the queue %s at %s", strings.Join(deserted, ", nor on "), p.Executor.Temporal).
		WithFix("%s", startAWorker(strings.Join(deserted, ",")))
}

// Close ends the connection, and forgets what was seen through it.
func (c *Census) Close() {
	if c.server.Client != nil {
		c.server.Close()
	}
	c.server.Client, c.queues = nil, nil
}

func queuesOf(p *project.Project) []string {
	queues := map[string]bool{}
	for _, d := range p.Datasets {
		if p.Executor != nil && d.Job != nil && d.MadeBy == "" {
			queues[cmp.Or(d.Job.Queue, p.Executor.Queue)] = true
		}
	}
	return slices.Sorted(maps.Keys(queues))
}

func (c *Census) lookAt(ctx context.Context, queues []string) error {
	if c.server.Client == nil {
		s, err := connect(ctx, c.server.Executor, processName())
		if err != nil {
			return err
		}
		c.server, c.queues = s, map[string]*attendance{}
	}
	maps.DeleteFunc(c.queues, func(queue string, _ *attendance) bool { return !slices.Contains(queues, queue) })
	failures := make([]error, len(queues))
	var looking sync.WaitGroup
	for i, queue := range queues {
		a := cmp.Or(c.queues[queue], &attendance{workers: roster{}})
		c.queues[queue] = a
		looking.Go(func() { failures[i] = a.look(ctx, c.server, queue) })
	}
	looking.Wait()
	if err := cmp.Or(failures...); err != nil {
		return c.server.unreachable(err)
	}
	return nil
}

// look calls the roll only where there is no pulse, as of a worker that is gone, new, or of an earlier release.
func (a *attendance) look(ctx context.Context, s server, queue string) error {
	pulses, err := s.announced(ctx, pulseQueue(queue))
	if err != nil {
		return err
	}
	a.workers.note(pulses)
	if a.workers.anyAlive() {
		a.deserted, a.called = false, time.Time{}
	} else if time.Since(a.called) >= rollCallInterval {
		a.called = time.Now()
		a.deserted, err = s.deserted(ctx, queue)
	}
	return err
}
