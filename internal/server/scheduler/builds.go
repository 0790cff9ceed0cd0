package scheduler

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/engine"
)

const (
	// So many builds are listed, and so many ended ones are kept in memory.
	listedBuilds = 20
	// So many builds that were asked for may run at once.
	maxRequested = 16
)

// Why a build cannot be started or stopped.
var (
	ErrStopping   = errors.New("the server is stopping")
	ErrBusy       = errors.New("too many builds are running")
	ErrNotRunning = errors.New("this server is not running that build")
)

// Build is where a build stands. Its counts are of partitions.
type Build struct {
	ID       string                  `json:"id" doc:"Its number in the history. A build with nothing to run has none, and is called idle-N."`
	Command  string                  `json:"command"`
	Cause    string                  `json:"cause,omitempty" doc:"What set a scheduled build off. Known only to the server that runs it."`
	State    string                  `json:"state" enum:"running,succeeded,failed,incomplete,cancelled,interrupted,died"`
	Started  time.Time               `json:"started"`
	Ended    time.Time               `json:"ended,omitzero"`
	Planned  int64                   `json:"planned,omitempty" doc:"Known only to the server that runs it."`
	Built    int64                   `json:"built"`
	Failed   int64                   `json:"failed"`
	Error    string                  `json:"error,omitempty"`
	Datasets []build.DatasetProgress `json:"datasets,omitempty"`
	Result   *engine.Built           `json:"result,omitempty" doc:"What the build command prints, once a build that was asked for has ended."`
}

// Totals counts what a server has done since it started.
type Totals struct {
	Running       int
	Builds        map[string]int64 // by state
	Built, Failed map[string]int64 // partitions, by dataset
}

// run is a build of this server.
type run struct {
	Build
	scheduled bool
	drain     context.CancelFunc
	cancel    context.CancelCauseFunc
	cancelled bool
	// stoppedFor is why it was drained.
	stoppedFor string
}

// builds is the builds of this server, and the newest of the ledger's. Its lock guards every run.
type builds struct {
	mu       sync.Mutex
	runs     []*run // oldest first
	history  []engine.PastBuild
	idle     int
	totals   Totals
	stopping bool
	running  sync.WaitGroup
}

func (b *builds) add(r *run) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	requested := 0
	for _, other := range b.runs {
		if other.State == engine.Running && !other.scheduled {
			requested++
		}
	}
	switch {
	case b.stopping:
		return ErrStopping
	case !r.scheduled && requested >= maxRequested:
		return ErrBusy
	}
	b.runs = append(b.runs, r)
	b.totals.Running++
	b.running.Add(1)
	return nil
}

func tally(counts *map[string]int64, key string, n int64) {
	if *counts == nil {
		*counts = map[string]int64{}
	}
	(*counts)[key] += n
}

func (b *builds) progress(r *run, p build.Progress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, d := range r.Datasets {
		tally(&b.totals.Built, d.Name, -d.Built)
		tally(&b.totals.Failed, d.Name, -d.Failed)
	}
	r.ID, r.Cause, r.Datasets = strconv.FormatInt(p.Build, 10), p.Cause, p.Datasets
	r.Planned, r.Built, r.Failed = 0, 0, 0
	for _, d := range r.Datasets {
		r.Planned, r.Built, r.Failed = r.Planned+d.Total-d.Skipped, r.Built+d.Built, r.Failed+d.Failed
		tally(&b.totals.Built, d.Name, d.Built)
		tally(&b.totals.Failed, d.Name, d.Failed)
	}
}

// end records a build's outcome. One that ran nothing is kept only for whoever asked for it.
func (b *builds) end(r *run, result *engine.Built, err error) Build {
	b.mu.Lock()
	defer b.mu.Unlock()
	r.Ended, r.State = time.Now().UTC(), r.outcome(result, err)
	if !r.scheduled {
		r.Result = result
	}
	b.totals.Running--
	if err != nil {
		r.Error = err.Error()
	} else if r.State == engine.Interrupted {
		r.Error = r.stoppedFor
	}
	switch {
	case r.ID != "":
		tally(&b.totals.Builds, r.State, 1)
	case !r.scheduled && err == nil:
		b.idle++
		r.ID = "idle-" + strconv.Itoa(b.idle)
	}
	b.runs = slices.DeleteFunc(b.runs, func(other *run) bool { return other == r && r.ID == "" })
	if len(b.runs)-b.totals.Running > listedBuilds {
		oldest := slices.IndexFunc(b.runs, func(other *run) bool { return other.State != engine.Running })
		b.runs = slices.Delete(b.runs, oldest, oldest+1)
	}
	return r.Build
}

func (r *run) outcome(result *engine.Built, err error) string {
	switch {
	case r.cancelled:
		return engine.Cancelled
	case err != nil || len(result.Failures) > 0:
		return engine.Failed
	case result.Interrupted:
		return engine.Interrupted
	case !result.OK:
		return engine.Incomplete
	}
	return engine.Succeeded
}

func (r *run) drainFor(reason string) {
	r.stoppedFor = cmp.Or(r.stoppedFor, reason)
	r.drain()
}

// drain lets some builds finish their running tasks, and start no more.
func (b *builds) drain(which func(*run) bool, reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.runs {
		if which(r) {
			r.drainFor(reason)
		}
	}
}

// setHistory reports whether the ledger's builds have moved on.
func (b *builds) setHistory(history []engine.PastBuild) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	changed := b.history != nil && !slices.Equal(b.history, history)
	b.history = history
	return changed
}

func fromHistory(past engine.PastBuild) Build {
	return Build{
		ID: strconv.FormatInt(past.ID, 10), Command: past.Command, State: past.Outcome,
		Started: past.Started, Ended: past.Ended, Built: past.Built, Failed: past.Failed,
	}
}

// Builds lists the running and the newest builds on the ledger, whoever ran them, in brief and newest first.
func (s *Scheduler) Builds() []Build {
	b := &s.builds
	b.mu.Lock()
	defer b.mu.Unlock()
	list := []Build{}
	for _, r := range b.runs {
		if brief := r.Build; r.ID != "" {
			brief.Datasets, brief.Result = nil, nil
			list = append(list, brief)
		}
	}
	for _, past := range b.history {
		if other := fromHistory(past); !slices.ContainsFunc(list, func(own Build) bool { return own.ID == other.ID }) {
			list = append(list, other)
		}
	}
	slices.SortFunc(list, func(a, b Build) int { return b.Started.Compare(a.Started) })
	listed := 0
	return slices.DeleteFunc(list, func(b Build) bool {
		listed++
		return listed > listedBuilds && b.State != engine.Running
	})
}

// FindBuild returns a build of this server, or else of the ledger's recent history. It returns nil if there is none.
func (s *Scheduler) FindBuild(ctx context.Context, id string) (*Build, error) {
	const searched = 1000
	if own := s.builds.find(id, func(*run) {}); own != nil {
		return own, nil
	}
	history, err := s.State().Engine.Builds(ctx, searched)
	for _, past := range history {
		if found := fromHistory(past); found.ID == id {
			return &found, nil
		}
	}
	return nil, err
}

// Cancel stops a build and its running tasks. What it has built stays built, and the rest is not built unasked
// until its inputs or its job change.
func (s *Scheduler) Cancel(id string) (*Build, error) {
	found := s.builds.find(id, func(r *run) {
		r.cancelled = true
		r.cancel(build.ErrCancelled)
	})
	if found == nil || found.State != engine.Running {
		return nil, ErrNotRunning
	}
	return found, nil
}

// find calls visit on the run with an id, under the lock, and returns a copy of its build.
func (b *builds) find(id string, visit func(*run)) *Build {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.runs {
		if r.ID == id {
			visit(r)
			return new(r.Build)
		}
	}
	return nil
}

// Totals returns the server's counts.
func (s *Scheduler) Totals() Totals {
	s.builds.mu.Lock()
	defer s.builds.mu.Unlock()
	t := s.builds.totals
	return Totals{t.Running, maps.Clone(t.Builds), maps.Clone(t.Built), maps.Clone(t.Failed)}
}
