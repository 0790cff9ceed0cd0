// Package build carries out plans.
//
// The order of writes follows from one invariant: whatever may be half done
// lies under a claim in the ledger, and whatever lies under a dead build's claim is stale.
//
//  1. Ready partitions are claimed, durably.
//  2. The job stages its output under a name unique to the attempt.
//  3. The output is published, each partition whole.
//  4. The data is synced, and then the results are committed and the claim ended, in groups.
package build

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// Runner runs tasks, here or on other machines.
type Runner interface {
	Run(ctx context.Context, task job.Task, log io.Writer) (job.Staged, error)
	Publish(ctx context.Context, task job.Task, staged job.Staged, stillHeld func() error) ([]store.Written, error)
	Discard(ctx context.Context, task job.Task, staged job.Staged) error
}

// Options are the choices of whoever asks for a build.
type Options struct {
	Pool        *Pool
	NewestFirst bool
	// Command is how the build appears in history.
	Command string
	// Background is for a scheduler. The build leaves alone paused datasets, what has used up its retries,
	// and what other builds have planned. Its newest partitions go first, and before those of other builds.
	Background bool
	// Drain, once closed, stops the build from starting tasks. Running ones finish.
	Drain <-chan struct{}
	// Confirm, if set, is asked with the number of tasks before any starts.
	Confirm func(tasks int64) error
	// Progress, if set, is called after each commit, on one goroutine.
	Progress func(Progress)
	// Checkpoint, if set, is called at each step of the order of writes. If it fails, the build stops
	// there and cleans nothing up, as a crash would.
	Checkpoint func(step string) error
}

// Progress is where a build stands.
type Progress struct {
	Build    int64
	Datasets []DatasetProgress
	// Failures are those since the last report.
	Failures []ledger.Task
}

// DatasetProgress counts one dataset's partitions.
type DatasetProgress struct {
	Name    string `json:"name"`
	Total   int64  `json:"total"`
	Built   int64  `json:"built"`
	Skipped int64  `json:"skipped"` // found fresh when their turn came
	Failed  int64  `json:"failed"`
	// Spent is the time that its finished tasks took, added up.
	Spent time.Duration `json:"-"`
}

// Site is what a build works with.
type Site struct {
	Project *project.Project
	Ledger  *ledger.Ledger
	Book    *ledger.Book
	Stores  *store.Set
	Targets []plan.Target
	Reach   []partition.Set
	Flags   plan.Options
	// Runner is called once, if there is anything to run.
	Runner func() (Runner, error)
	// Recover ends the claims of builds that have died, and reports whether there were any.
	Recover func(ctx context.Context) (bool, error)
	// Warn, if set, is told why the build stands still.
	Warn func(string)
}

// Result is what a build did. The sets go by Dataset.Index.
type Result struct {
	ID                                      int64 // 0 if there was nothing to run
	Built, Failed, Blocked, Waiting, Absent []partition.Set
	// Plan is the last plan: what is left, and why.
	Plan *plan.Plan
	// Failures holds the first few failed tasks.
	Failures    []ledger.Task
	Interrupted bool
}

const keptFailures = 20

// OK reports whether all that was asked for is there.
func (r *Result) OK() bool { return len(r.Failures) == 0 && !r.Interrupted && !r.Plan.Unmet() }

type builder struct {
	Site
	Options
	world   *state.World
	result  *Result
	owner   string
	runner  Runner
	serial  atomic.Int64
	counts  []DatasetProgress
	crashed atomic.Pointer[error]
}

// Run builds the site's targets. It plans again from its results until nothing is left.
// With an error, the result still says what was done.
func Run(ctx context.Context, site Site, options Options) (*Result, error) {
	n := len(site.Reach)
	sets := func() []partition.Set { return make([]partition.Set, n) }
	b := &builder{
		Site: site, Options: options, world: site.Book.World, owner: rand.Text()[:16], counts: make([]DatasetProgress, n),
		result: &Result{Built: sets(), Failed: sets(), Blocked: sets(), Waiting: sets(), Absent: sets()},
	}
	b.NewestFirst = b.NewestFirst || b.Background
	b.Flags.Done, b.Flags.Failed = b.result.Built, b.result.Failed
	defer b.Pool.announce(b, nil)
	err := b.rounds(ctx)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	b.result.Interrupted = b.result.Interrupted || ctx.Err() != nil
	if lease := b.Book.Fence; lease != nil {
		defer lease.Release()
		if b.crashed.Load() == nil && b.result.ID != 0 {
			history := b.Project.History
			ended := b.Ledger.EndBuild(context.WithoutCancel(ctx), b.result.ID, b.outcome(err), history.Builds, time.Duration(history.Days)*24*time.Hour)
			err = cmp.Or(err, ended)
		}
	}
	return b.result, err
}

func (b *builder) outcome(err error) string {
	switch {
	case err != nil || len(b.result.Failures) > 0:
		return ledger.Failed
	case b.result.Interrupted:
		return ledger.Interrupted
	case b.result.Plan.Unmet():
		return ledger.Incomplete
	}
	return ledger.Succeeded
}

func (b *builder) rounds(ctx context.Context) error {
	for progressed := true; ; {
		tasks := b.plan()
		if err := b.world.Graph.Err(); err != nil || tasks == 0 || !progressed || b.result.Interrupted {
			return err
		}
		if b.runner == nil {
			if err := b.begin(ctx, tasks); err != nil {
				return err
			}
		}
		var err error
		if progressed, err = newRound(b).run(ctx); err != nil {
			return err
		}
	}
}

// plan draws up the next round, and returns about how many tasks it has.
func (b *builder) plan() (tasks int64) {
	if b.Background {
		b.Flags.Leave = make([]partition.Set, len(b.Reach))
		for _, d := range b.world.Graph.Datasets {
			b.Flags.Leave[d.Index] = b.leftAlone(d)
		}
	}
	r := b.result
	r.Plan = plan.New(b.world, b.Targets, b.Reach, b.Flags)
	for i, step := range r.Plan.Steps {
		settled := partition.Union(r.Built[i].Subtract(step.Blocked).Subtract(step.Waiting), r.Failed[i], step.Build)
		r.Blocked[i] = r.Blocked[i].Union(step.Blocked).Subtract(settled)
		r.Waiting[i] = r.Waiting[i].Union(step.Waiting).Subtract(settled).Subtract(r.Blocked[i])
		if r.Absent[i] = r.Absent[i].Union(step.Absent); !step.Build.Empty() {
			tasks += Tasks(step.Build, b.Project.Datasets[b.world.Graph.Datasets[i].Name])
		}
	}
	return tasks
}

func (b *builder) leftAlone(d *graph.Dataset) partition.Set {
	r := b.world.Record(d)
	if r.Paused {
		return d.Begun()
	}
	left := r.Claimed(b.owner).Union(b.Pool.plannedByOthers(b, d))
	if r.FailedJob == b.world.Stamps[d.Index].Job {
		left = left.Union(r.Failed.Subtract(b.result.Failed[d.Index]))
	}
	return left
}

func (b *builder) begin(ctx context.Context, tasks int64) (err error) {
	if b.Confirm != nil {
		if err := b.Confirm(tasks); err != nil {
			return err
		}
	}
	if b.runner, err = b.Runner(); err != nil {
		return err
	}
	b.Book.Fence, err = b.Ledger.Hold(ctx, b.owner)
	return err
}

// checkpoint returns the injected crash, once there has been one.
func (b *builder) checkpoint(step string) error {
	if b.Checkpoint != nil && b.crashed.Load() == nil {
		if err := b.Checkpoint(step); err != nil {
			b.crashed.Store(&err)
		}
	}
	if crash := b.crashed.Load(); crash != nil {
		return *crash
	}
	return nil
}
