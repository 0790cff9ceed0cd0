package build

import (
	"context"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
)

const (
	// A finished task waits this long for others to share its commit, or longer where commits are slow.
	shortestCommitDelay, longestCommitDelay = 200 * time.Millisecond, time.Second
	// Waiting that long, a build spends about one part in this many on commits.
	commitShare = 10
	// At most this many tasks are claimed beyond those that can run.
	maxAhead = 512
	// How often a build looks whether another has got out of its way.
	pollInterval = 100 * time.Millisecond
	// After this many looks, it says what it is waiting for.
	patientPolls = 20
	// How often a scheduled build looks whether it has been paused.
	pausePollInterval = 250 * time.Millisecond
)

// round carries out one plan.
type round struct {
	*builder
	pool     *Pool
	backlogs []backlog  // by Dataset.Index
	active   []*backlog // those with work, inputs first
	begun    bool
	// starting ends when no more tasks are to start. drain ends it, which applies every job's brake.
	starting context.Context
	drain    context.CancelFunc
	// lacking is, by Dataset.Index, what the plan knew to be gone or incomplete.
	lacking []partition.Set

	inFlight int
	// ahead is how many tasks to claim beyond the pool's size: as many as finish between two commits.
	ahead int
	// commitTime is how long the last commit took.
	commitTime time.Duration
	done       chan *task
	failures   []ledger.Task // since the last report
	// outdated is set once something has happened that the plan did not foresee.
	outdated bool
	// idlePolls counts the times that other builds left it nothing to do.
	idlePolls int
}

func newRound(b *builder) *round {
	n, pool, p := len(b.datasets), b.options.Pool, b.result.Plan
	r := &round{builder: b, pool: pool, backlogs: make([]backlog, n), lacking: make([]partition.Set, n)}
	r.done = make(chan *task, pool.size+pool.spare+maxAhead)
	for i, d := range b.world.Graph.Datasets {
		r.lacking[i] = r.lackingNow(d)
		step := p.Steps[i]
		if step.Build.Empty() {
			continue
		}
		config, own := b.config(d), &b.datasets[i]
		if own.watch == nil {
			own.watch = job.NewWatch(config.Job)
		}
		irreplaceable := p.Health[i].Irreplaceable
		if b.setup.Flags.AllowLoss {
			irreplaceable = irreplaceable.Subtract(step.Unlocked)
		}
		r.backlogs[i] = backlog{
			Dataset: d, job: config.Job, batch: batchOf(config), state: own, checks: config.Checks,
			unfinished: step.Build,
			forced:     step.Forced, unlocked: step.Unlocked, irreplaceable: irreplaceable,
		}
		r.active = append(r.active, &r.backlogs[i])
		own.counts.Name = d.Name
		own.counts.Total = own.counts.Built + own.counts.Skipped + own.counts.Failed + step.Build.Count()
	}
	for _, l := range r.active {
		if l.MadeBy == "" {
			r.lead(l)
		}
	}
	return r
}

// lead makes a backlog the one from which its job's tasks are cut.
func (r *round) lead(l *backlog) {
	l.pending = l.unfinished
	l.outputs = []*backlog{l}
	for _, sibling := range l.Siblings {
		l.outputs = append(l.outputs, &r.backlogs[sibling.Index])
	}
	looksBack := slices.ContainsFunc(l.outputs, func(out *backlog) bool { return out.checks.LooksBack() > 0 })
	if looksBack && !r.options.NewestFirst {
		l.turns = map[int64]turn{}
	}
}

// run runs what can be run, and reports whether planning again may find more.
func (r *round) run(ctx context.Context) (progressed bool, err error) {
	running, abort := context.WithCancel(ctx)
	defer abort()
	starting, drain := context.WithCancel(running)
	defer drain()
	r.starting, r.drain = starting, drain
	for _, l := range r.active {
		if l.outputs != nil {
			l.brake = newBrake(starting, r.world.Streak(l.Dataset))
		}
	}
	go func() {
		select {
		case <-r.options.Drain:
			drain()
		case <-starting.Done():
		}
	}()
	var finished []*task
	for {
		began := time.Now()
		claimed, err := r.commit(context.WithoutCancel(ctx), finished, starting.Err() == nil)
		r.commitTime = time.Since(began)
		if err != nil {
			abort()
			for range r.inFlight - len(claimed) {
				<-r.done
			}
			return false, err
		}
		r.relay.noteRecorded(finished)
		for _, t := range claimed {
			place := r.pool.enqueue(t.Dataset, t.lead.job.Concurrency, t.priority)
			go func() {
				r.perform(running, t, place)
				r.done <- t
			}()
		}
		r.report()
		finished = nil
		switch {
		case r.inFlight > 0:
			finished = r.collect(ctx)
		case starting.Err() != nil:
			r.result.Interrupted = !r.failedFast.Load()
			return false, nil
		case !r.anyReady():
			return r.outdated, nil
		default:
			recovered, err := r.awaitOthers(ctx)
			if recovered || err != nil {
				return true, err
			}
		}
	}
}

// awaitOthers pauses while other builds are in the way, and reports whether it has taken over from one that died.
func (r *round) awaitOthers(ctx context.Context) (recovered bool, err error) {
	time.Sleep(pollInterval)
	r.idlePolls++
	if r.idlePolls == patientPolls {
		r.setup.Warn("waiting for another build, which has claimed partitions that this one needs\n" +
			"    if it has died, this one takes over as soon as its lease runs out")
	}
	return r.setup.Recover(ctx)
}

// collect waits for finished tasks until the queue runs low, or the first of them has waited long enough.
func (r *round) collect(ctx context.Context) (finished []*task) {
	began := time.Now()
	first := r.awaitTask(ctx)
	if first == nil {
		return nil
	}
	finished = append(finished, first)
	commitDelay := min(max(commitShare*r.commitTime, shortestCommitDelay), longestCommitDelay)
	deadline := time.After(commitDelay)
	for waiting := true; waiting && (len(r.done) > 0 || r.inFlight-len(finished) >= r.pool.size+r.ahead/8); {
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

// awaitTask returns the next task to end, or nil if the ledger should be looked at first.
func (r *round) awaitTask(ctx context.Context) *task {
	var othersPoll, pausePoll <-chan time.Time
	if r.inFlight < r.pool.size && r.anyReady() { // perhaps another build is in the way
		othersPoll = time.After(10 * pollInterval)
	}
	if r.options.Background {
		pausePoll = time.Tick(pausePollInterval)
	}
	for {
		select {
		case t := <-r.done:
			return t
		case <-othersPoll:
			return nil
		case <-pausePoll:
			if r.needsLook(ctx) {
				return nil
			}
		}
	}
}

// intended returns the work of a job that other builds are to leave alone. A round that is being stopped
// lets go of none, since it may yet record that it was cancelled.
func (r *round) intended(l *backlog) partition.Set {
	if r.starting.Err() != nil {
		return l.unfinished
	}
	return partition.Union(l.pending, l.ready, r.world.Record(l.Dataset).ClaimOf(r.owner))
}

func (r *round) report() {
	planned := make(map[string]plannedSet, len(r.active))
	for _, l := range r.active {
		for _, out := range l.outputs {
			planned[out.Name] = plannedSet{out.Grid, r.intended(l)}
		}
	}
	r.pool.announce(r.builder, planned)
	progress := Progress{Build: r.result.ID, Cause: r.cause, Failures: r.failures}
	r.failures = nil
	if r.options.Progress == nil {
		return
	}
	for i := range r.datasets {
		if counts := r.datasets[i].counts; counts.Total > 0 {
			progress.Datasets = append(progress.Datasets, counts)
		}
	}
	r.options.Progress(progress)
}
