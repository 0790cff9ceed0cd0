package build

import (
	"context"
	"slices"
	"sync"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
)

// Pool is the slots in which tasks run. Several builds of one process may share it.
type Pool struct {
	size int
	// spare is how many further slots there are for datasets that have no task running.
	spare int
	// overtaking is set if a task need not wait for less urgent ones.
	overtaking bool

	mu        sync.Mutex
	busy      int
	byDataset map[string]int
	byUrgency map[job.Urgency]int
	queue     []*ticket // by priority, then arrival
	// planned is what each build means to build, by dataset.
	planned map[*builder]map[string]plannedSet
}

type plannedSet struct {
	grid partition.Grid
	set  partition.Set
}

// ticket is a task's place in the queue.
type ticket struct {
	dataset  string
	limit    int
	priority priority
	granted  chan struct{}
}

// priority orders the queue: by urgency, and then the newest run first.
type priority struct {
	urgency job.Urgency
	runAt   int64
}

func (p priority) before(other priority) bool {
	if p.urgency != other.urgency {
		return p.urgency < other.urgency
	}
	return p.runAt > other.runAt
}

// NewPool returns a pool that runs at most size tasks at once.
func NewPool(size int) *Pool {
	return &Pool{
		size: max(size, 1), byDataset: map[string]int{}, byUrgency: map[job.Urgency]int{},
		planned: map[*builder]map[string]plannedSet{},
	}
}

// WithSpare adds slots that only a dataset with no running task may take, so that
// slow datasets cannot shut out the others. It must be called before the pool is used.
func (p *Pool) WithSpare(slots int) *Pool {
	p.spare = slots
	return p
}

// WithOvertaking keeps less urgent tasks from counting against a task. It is for slots that are only places in the
// workers' queue, where the task must already be when a worker falls free. It must be called before the pool is used.
func (p *Pool) WithOvertaking() *Pool {
	p.overtaking = true
	return p
}

// Size is how many tasks may run at once.
func (p *Pool) Size() int { return p.size }

func (p *Pool) enqueue(dataset string, limit int, priority priority) *ticket {
	t := &ticket{dataset, limit, priority, make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	place := len(p.queue)
	for place > 0 && priority.before(p.queue[place-1].priority) {
		place--
	}
	p.queue = slices.Insert(p.queue, place, t)
	p.grant()
	return t
}

func (p *Pool) grant() {
	for i := 0; i < len(p.queue); {
		t := p.queue[i]
		busy, own := p.busyFor(t), p.byDataset[t.dataset]
		switch {
		case busy >= p.size+p.spare:
			return
		case t.limit > 0 && own >= t.limit, busy >= p.size && own > 0:
			i++
		default:
			p.count(t, 1)
			p.queue = slices.Delete(p.queue, i, i+1)
			close(t.granted)
		}
	}
}

// busyFor counts the taken slots that stand in a ticket's way.
func (p *Pool) busyFor(t *ticket) int {
	busy := p.busy
	for less := t.priority.urgency + 1; p.overtaking && less <= job.Backfill; less++ {
		busy -= p.byUrgency[less]
	}
	return busy
}

func (p *Pool) count(t *ticket, change int) {
	p.busy += change
	p.byDataset[t.dataset] += change
	p.byUrgency[t.priority.urgency] += change
}

// wait reports whether the ticket got its slot before ctx ended. If so, the caller must leave.
func (p *Pool) wait(ctx context.Context, t *ticket) bool {
	select {
	case <-t.granted:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		p.leave(t)
		return false
	}
	return true
}

// leave gives up a ticket's slot, or its place in the queue.
func (p *Pool) leave(t *ticket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-t.granted:
		p.count(t, -1)
		p.grant()
	default:
		p.queue = slices.DeleteFunc(p.queue, func(other *ticket) bool { return other == t })
	}
}

// shared reports whether other builds than one are using the pool.
func (p *Pool) shared(b *builder) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.planned) > 1 || len(p.planned) == 1 && p.planned[b] == nil
}

func (p *Pool) announce(b *builder, planned map[string]plannedSet) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planned[b] = planned
	if planned == nil {
		delete(p.planned, b)
	}
}

// plannedByOthers returns the partitions of a dataset that other builds of this pool mean to build.
func (p *Pool) plannedByOthers(b *builder, d *graph.Dataset) (others partition.Set) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for other, planned := range p.planned {
		if theirs, ok := planned[d.Name]; ok && other != b && theirs.grid.Calendar == d.Calendar && slices.Equal(theirs.grid.Space.Names, d.Grid.Space.Names) {
			others = others.Union(d.Grid.Space.Adopt(theirs.set, theirs.grid.Space))
		}
	}
	return others
}
