package build

import (
	"cmp"
	"context"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
)

const (
	// A finished task waits at most this long for others to share its commit.
	commitDelay = 200 * time.Millisecond
	// At most this many tasks are claimed beyond those that can run.
	maxAhead = 512
	// How often a build looks whether another has got out of its way.
	pollInterval = 100 * time.Millisecond
	// After this many looks, it says what it is waiting for.
	patientPolls = 20
)

// round carries out one plan.
type round struct {
	*builder
	lanes  []lane  // by Dataset.Index
	active []*lane // those with work, inputs first
	begun  bool

	inFlight int
	// ahead is how many tasks to claim beyond the pool's size: as many as finish between two commits.
	ahead    int
	done     chan *task
	skipped  partition.Pile
	failures []ledger.Task // since the last report
	ran      bool
	// idlePolls counts the times that other builds left it nothing to do.
	idlePolls int
}

func newRound(b *builder) *round {
	r := &round{builder: b, lanes: make([]lane, len(b.Reach)), done: make(chan *task, b.Pool.size+maxAhead)}
	for i, step := range b.result.Plan.Steps {
		if step.Build.Empty() {
			continue
		}
		d := b.world.Graph.Datasets[i]
		config, counts := b.Project.Datasets[d.Name], &b.counts[i]
		r.lanes[i] = lane{Dataset: d, job: config.Job, batch: batchOf(config), unfinished: step.Build, pending: step.Build, forced: step.Forced}
		r.active = append(r.active, &r.lanes[i])
		counts.Name, counts.Total = d.Name, counts.Built+counts.Skipped+counts.Failed+step.Build.Count()
	}
	return r
}

// run runs what can be run, and reports whether planning again may find more.
func (r *round) run(ctx context.Context) (progressed bool, err error) {
	running, abort := context.WithCancel(ctx)
	defer abort()
	starting, drain := context.WithCancel(running)
	defer drain()
	go func() {
		select {
		case <-r.Drain:
			drain()
		case <-starting.Done():
		}
	}()
	var fatal error
	for finished := []*task(nil); ; {
		for _, t := range finished {
			// A store that fails, unlike a job, would fail every task after it.
			if t.err != nil && !t.stopped && fault.KindOf(t.err) != fault.Unmet {
				fatal = cmp.Or(fatal, t.err)
				abort()
			}
		}
		claimed, err := r.commit(context.WithoutCancel(ctx), finished, starting.Err() == nil)
		if err != nil {
			abort()
			for r.inFlight -= len(claimed); r.inFlight > 0; r.inFlight-- {
				<-r.done
			}
			return false, cmp.Or(fatal, err)
		}
		for _, t := range claimed {
			place := r.Pool.enqueue(t.Dataset, t.lane.job.Concurrency, t.priority)
			go func() {
				r.perform(running, starting, t, place)
				r.done <- t
			}()
		}
		r.report()
		switch finished = nil; {
		case r.inFlight > 0:
			finished = r.collect()
		case starting.Err() != nil:
			r.result.Interrupted = fatal == nil
			return false, fatal
		case !r.anyReady():
			return r.ran, nil
		default:
			time.Sleep(pollInterval)
			if r.idlePolls++; r.idlePolls == patientPolls && r.Warn != nil {
				r.Warn("waiting for another build, which has claimed partitions that this one needs\n    if it has died, this one takes over as soon as its lease runs out")
			}
			if recovered, err := r.Recover(ctx); recovered || err != nil {
				return true, err
			}
		}
	}
}

// collect waits for finished tasks until the queue runs low, or the first of them has waited long enough.
func (r *round) collect() (finished []*task) {
	began := time.Now()
	var poll <-chan time.Time
	if r.inFlight < r.Pool.size && r.anyReady() { // perhaps another build is in the way
		poll = time.After(10 * pollInterval)
	}
	select {
	case t := <-r.done:
		finished = append(finished, t)
	case <-poll:
		return nil
	}
	for deadline, waiting := time.After(commitDelay), true; waiting && (len(r.done) > 0 || r.inFlight-len(finished) >= r.Pool.size+r.ahead/8); {
		select {
		case t := <-r.done:
			finished = append(finished, t)
		case <-deadline:
			waiting = false
		}
	}
	pace := float64(len(finished)) * float64(commitDelay) / float64(max(time.Since(began), time.Microsecond))
	r.ahead = min(int(min(pace, maxAhead)), 4*r.ahead+4)
	r.inFlight -= len(finished)
	return finished
}

func (r *round) report() {
	planned := make(map[string]plannedSet, len(r.active))
	for _, l := range r.active {
		planned[l.Name] = plannedSet{l.Grid, l.unfinished.Subtract(r.result.Failed[l.Index])}
	}
	r.Pool.announce(r.builder, planned)
	progress := Progress{Build: r.result.ID, Failures: r.failures}
	if r.failures = nil; r.Progress == nil {
		return
	}
	for _, counts := range r.counts {
		if counts.Total > 0 {
			progress.Datasets = append(progress.Datasets, counts)
		}
	}
	r.Progress(progress)
}
