package build

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/ledger"
)

const (
	// A task that ends sooner has nothing relayed.
	relayAfter    = time.Second
	relayInterval = 500 * time.Millisecond
	// The ledger holds this much of the end of a running task's output.
	relayedLimit = 64 << 10
	// One write carries about relayBudget bytes at most, where a task counts as relayedLeast at least.
	relayBudget  = 512 << 10
	relayedLeast = 8 << 10
)

// relay copies the output of a build's running tasks into the ledger, where other processes can follow it.
// Its methods are called from many goroutines.
type relay struct {
	mu     sync.Mutex
	tasks  map[*task]*relayed
	serial int64
	// recorded has the serials of the outputs that the history has taken over.
	recorded []int64
}

type relayed struct {
	ledger.Output
	task *task
	// size is that of the output when it was last saved, and saved is when that was last tried.
	size  int
	saved time.Time
	// ended is set while it waits for its commit.
	ended bool
}

// noteAttempt is called by a task's own goroutine.
func (r *relay) noteAttempt(t *task, build int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tasks[t] == nil {
		r.serial++
		entry := ledger.Task{Build: build, Dataset: t.Dataset, Partitions: t.spec, Seq: t.seq, Started: time.Now().UTC()}
		r.tasks[t] = &relayed{Output: ledger.Output{Task: entry, Serial: r.serial}, task: t}
	}
	r.tasks[t].Task.Attempts = t.attempts + 1
}

func (r *relay) noteEnd(t *task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if own := r.tasks[t]; own != nil {
		own.ended = true
	}
}

func (r *relay) noteRecorded(tasks []*task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range tasks {
		if own := r.tasks[t]; own != nil && !own.saved.IsZero() {
			r.recorded = append(r.recorded, own.Serial)
		}
		delete(r.tasks, t)
	}
}

// start relays until stop is called. The end of the build drops what is left in the ledger.
func (r *relay) start(ctx context.Context, to *ledger.Ledger, owner string) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(relayInterval):
				r.save(ctx, to, owner)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *relay) save(ctx context.Context, to *ledger.Ledger, owner string) {
	outputs, sizes, recorded := r.news()
	if len(outputs)+len(recorded) == 0 {
		return
	}
	if to.SaveOutput(ctx, owner, outputs, recorded) != nil {
		return // it is tried again, and if the ledger is down, the next commit says so
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorded = r.recorded[len(recorded):]
	for own, size := range sizes {
		own.size = size
	}
}

// news returns what one write is to carry. The tasks that have waited longest go first.
func (r *relay) news() (outputs []ledger.Output, sizes map[*relayed]int, recorded []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sizes = map[*relayed]int{}
	budget := relayBudget
	for _, own := range slices.SortedFunc(maps.Values(r.tasks), func(a, b *relayed) int { return a.saved.Compare(b.saved) }) {
		size := own.task.log.Size()
		if budget <= 0 || own.ended || size == own.size || time.Since(own.Task.Started) < relayAfter {
			continue
		}
		output := own.Output
		output.Task.Log = own.task.log.Last(relayedLimit)
		outputs = append(outputs, output)
		sizes[own], own.saved = size, time.Now()
		budget -= max(len(output.Task.Log), relayedLeast)
	}
	return outputs, sizes, slices.Clone(r.recorded)
}
