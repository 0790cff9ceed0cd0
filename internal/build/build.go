// Package build carries out plans.
//
// The order of writes follows from one invariant: whatever may be half done
// lies under a claim in the ledger, and whatever lies under a dead build's claim is stale.
//
//  1. Ready partitions are claimed, durably.
//  2. The job stages its output under a name unique to the attempt, and there it is checked.
//  3. Its inputs are looked at again, and altered content that it would replace is set aside.
//  4. Its outputs are published, each partition whole.
//  5. The data is synced, and then the results are committed and the claim ended, in groups.
package build

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/gate"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// Runner runs tasks, here or on other machines. Its methods are called from many goroutines.
type Runner interface {
	Run(ctx context.Context, task job.Task, log io.Writer) (job.Staged, error)
	// Publish describes each partition of the task, for one output after another.
	Publish(ctx context.Context, task job.Task, staged job.Staged, stillHeld func() error) ([]store.Written, error)
	Discard(ctx context.Context, task job.Task, staged job.Staged) error
	// ClearUp is called once, after the last task. It returns the attempts whose staged output a store's failure has left.
	ClearUp(ctx context.Context) []job.Task
}

// Stores is a project's stores. Its methods are called from many goroutines.
type Stores interface {
	// Store returns nil for a dataset that has none.
	Store(dataset string) (store.Store, error)
	// Unpin lets a build's next tasks read each `file:` as it is now.
	Unpin(owner string)
}

// Choice returns those of some partitions, whose inputs are finished, that a build's runner can give. It is called in
// the ledger's transaction, and once more in the one that claims them.
type Choice func(ctx context.Context, d *graph.Dataset, ready partition.Set) (partition.Set, error)

// Options are the choices of whoever asks for a build.
type Options struct {
	Pool        *Pool
	NewestFirst bool
	// Command is how the build appears in history.
	Command string
	// Background is for a scheduler. The build leaves alone what the records' brakes hold, what other builds
	// have planned, and what needs a source that is yet to be checked. Its newest partitions go first.
	Background bool
	// FailFast lets no task start once one has failed.
	FailFast bool
	// Drain, once closed, stops the build from starting tasks. Running ones finish.
	Drain <-chan struct{}
	// Confirm, if set, is asked with the number of tasks before any starts.
	Confirm func(tasks int64) error
	// Progress, if set, is called after each commit, on one goroutine.
	Progress func(Progress)
	// Found, if set, is told of each check that a partition does not pass, on one goroutine.
	Found func(check.Finding)
	// Checkpoint, if set, is called at each step of the order of writes. If it fails, the build stops
	// there and cleans nothing up, as a crash would.
	Checkpoint func(step string) error
}

// Progress is where a build stands.
type Progress struct {
	Build int64
	// Cause is what set a scheduled build off.
	Cause    string
	Datasets []DatasetProgress
	// Failures are those since the last report, but for failed checks.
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

// Setup is what a build works with.
type Setup struct {
	Project *project.Project
	// Loaded is when the project was read. Of two versions of a job, the one read later is the newer.
	Loaded  time.Time
	Ledger  *ledger.Ledger
	Book    *ledger.Book
	Stores  Stores
	Targets []plan.Target
	Reach   []partition.Set
	Flags   plan.Options
	// Choice, if set, narrows the build.
	Choice Choice
	// Checker checks the sources, and counts the rows of earlier outputs.
	Checker gate.Checker
	// Runner is called once, if there is anything to run.
	Runner func() (Runner, error)
	// Recover ends the claims of builds that have died, and reports whether there were any.
	Recover func(ctx context.Context) (bool, error)
	// Explain, if set, says what a build's first plan is owed to.
	Explain func(*plan.Plan) string
	// Warn is told what the user should know at once, on one goroutine.
	Warn func(string)
}

// Result is what a build did. The sets go by Dataset.Index.
type Result struct {
	ID                                      int64 // 0 if there was nothing to run
	Built, Failed, Blocked, Waiting, Absent []partition.Set
	// Rejected is the sources' partitions that this build needed or checked, and that have failed a check.
	Rejected []partition.Set
	// Findings holds the first few.
	Findings []check.Finding
	// Disturbed was built while an input or a watched file changed, and is left stale.
	Disturbed []partition.Set
	// SetAside says where altered content went before it was replaced.
	SetAside []Copy
	// Plan is the last plan: what is left, and why.
	Plan *plan.Plan
	// Failures holds the first few failed tasks.
	Failures    []ledger.Task
	Interrupted bool
	// Untried counts the partitions that FailFast kept from being built.
	Untried int64
}

// Copy is a partition's content that was set aside.
type Copy struct {
	Dataset   string `json:"dataset"`
	Partition string `json:"partition"`
	Where     string `json:"where"`
}

const keptFailures = 20

// OK reports whether all that was asked for is there.
func (r *Result) OK() bool { return len(r.Failures) == 0 && !r.Interrupted && !r.Plan.Unmet() }

type builder struct {
	setup   Setup
	options Options
	world   *state.World
	owner   string
	began   time.Time
	result  *Result
	gate    *gate.Gate
	// datasets goes by Dataset.Index.
	datasets []datasetState

	// These are set once there is anything to run.
	runner     Runner
	provenance ledger.Provenance
	cause      string

	relay      relay
	failedFast atomic.Bool
	serial     atomic.Int64
	crashed    atomic.Pointer[error]
}

// Run builds the targets. It plans again from its results until nothing is left.
// With an error, the result still says what was done.
func Run(ctx context.Context, setup Setup, options Options) (*Result, error) {
	options.NewestFirst = options.NewestFirst || options.Background
	b := newBuilder(setup, options)
	defer options.Pool.announce(b, nil)
	stopRelay := b.relay.start(ctx, setup.Ledger, b.owner)
	err := b.rounds(ctx)
	stopRelay()
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil
	}
	if err == nil && b.runner != nil {
		err = b.clearUp(context.WithoutCancel(ctx))
	}
	cancelled := isCancelled(ctx)
	if err == nil && cancelled && b.result.ID != 0 {
		err = b.keepCancelled(context.WithoutCancel(ctx))
	}
	err = cmp.Or(err, b.troubles())
	b.result.Interrupted = b.result.Interrupted || ctx.Err() != nil
	lease := setup.Book.Fence
	if lease == nil {
		return b.result, err
	}
	defer lease.Release()
	if b.crashed.Load() == nil && b.result.ID != 0 {
		history := setup.Project.History
		age := time.Duration(history.Days) * 24 * time.Hour
		err = cmp.Or(err, setup.Ledger.EndBuild(context.WithoutCancel(ctx), b.result.ID, b.outcome(err, cancelled), history.Builds, age))
	}
	return b.result, err
}

func newBuilder(setup Setup, options Options) *builder {
	n := len(setup.Reach)
	sets := func() []partition.Set { return make([]partition.Set, n) }
	b := &builder{
		setup: setup, options: options, world: setup.Book.World, owner: rand.Text()[:16], began: time.Now(),
		datasets: make([]datasetState, n), relay: relay{tasks: map[*task]*relayed{}},
		result: &Result{
			Built: sets(), Failed: sets(), Blocked: sets(), Waiting: sets(), Absent: sets(), Rejected: sets(), Disturbed: sets(),
		},
	}
	parallel := options.Pool.Size()
	if setup.Project.Executor != nil { // the pool is then the workers', and sources are checked here
		parallel = runtime.GOMAXPROCS(0)
	}
	b.gate = gate.New(gate.Setup{
		Project: setup.Project, Book: setup.Book, Stores: setup.Stores, Checker: setup.Checker,
		Owner: b.owner, Parallel: parallel, Records: true, Retries: !options.Background,
	})
	for i, d := range b.world.Graph.Datasets {
		r := b.world.Record(d)
		if r.Claimed("").Equal(r.Claimed(r.Author.Owner)) {
			b.datasets[i].pastAuthor = r.Author.Owner
		}
	}
	return b
}

func (b *builder) outcome(err error, cancelled bool) string {
	switch {
	case cancelled:
		return ledger.Cancelled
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
	progressed := true
	for {
		tasks := b.plan()
		if err := b.world.Graph.Err(); err != nil {
			return err
		}
		if b.failedFast.Load() {
			for _, step := range b.result.Plan.Steps {
				b.result.Untried += step.Build.Count()
			}
			return nil
		}
		checked, err := b.checkSources(ctx)
		if err != nil {
			return err
		}
		if checked {
			continue
		}
		if tasks == 0 || !progressed || b.result.Interrupted {
			return nil
		}
		if b.runner == nil {
			if err := b.begin(ctx, tasks); err != nil {
				return err
			}
		}
		b.setup.Stores.Unpin(b.owner)
		progressed, err = newRound(b).run(ctx)
		if err != nil {
			return err
		}
	}
}

// plan draws up the next round, and returns about how many tasks it has.
func (b *builder) plan() (tasks int64) {
	r := b.result
	r.Plan = plan.New(b.world, b.setup.Targets, b.setup.Reach, b.flags())
	if b.yield(r.Plan) {
		r.Plan = plan.New(b.world, b.setup.Targets, b.setup.Reach, b.flags())
	}
	for i, step := range r.Plan.Steps {
		settled := partition.Union(r.Built[i].Subtract(step.Blocked).Subtract(step.Waiting), r.Failed[i], step.Build)
		r.Blocked[i] = r.Blocked[i].Union(step.Blocked).Subtract(settled)
		r.Waiting[i] = r.Waiting[i].Union(step.Waiting).Subtract(settled).Subtract(r.Blocked[i])
		r.Absent[i] = r.Absent[i].Union(step.Absent)
		r.Rejected[i] = r.Rejected[i].Union(step.Rejected).Intersect(b.world.Rejected(b.world.Graph.Datasets[i]))
		if !step.Build.Empty() {
			tasks += Tasks(step.Build, b.config(b.world.Graph.Datasets[i]))
		}
	}
	return tasks
}

// flags adds to the user's flags what this build has learnt.
func (b *builder) flags() plan.Options {
	flags, n := b.setup.Flags, len(b.datasets)
	flags.Done = b.result.Built
	flags.Failed, flags.Leave, flags.Spare = make([]partition.Set, n), make([]partition.Set, n), make([]partition.Set, n)
	flags.Unchecked = make([]partition.Set, n)
	for i, d := range b.world.Graph.Datasets {
		own := &b.datasets[i]
		flags.Unchecked[i] = own.unchecked
		flags.Failed[i] = b.result.Failed[i].Subtract(own.unreached)
		flags.Leave[i] = b.leftAlone(d)
		flags.Spare[i] = b.result.Disturbed[i].Union(own.overbuilt())
	}
	return flags
}

func (b *builder) leftAlone(d *graph.Dataset) partition.Set {
	own := &b.datasets[d.Index]
	if own.halted {
		return d.Begun()
	}
	if !b.options.Background {
		return own.unreached.Union(own.declined)
	}
	failed, putOff := b.world.Braked(d, b.setup.Reach[d.Index])
	braked := failed.Union(putOff).Subtract(b.result.Failed[d.Index])
	return partition.Union(own.unreached, b.world.Record(d).Claimed(b.owner), b.options.Pool.plannedByOthers(b, d), braked)
}

// source returns the store that holds what a task reads.
func (b *builder) source(read job.Read) (store.Store, error) {
	return b.setup.Stores.Store(b.setup.Project.StoreName(read.Dataset, read.Borrowed))
}

func (b *builder) config(d *graph.Dataset) *project.Dataset { return b.setup.Project.Datasets[d.Name] }

func (b *builder) begin(ctx context.Context, tasks int64) (err error) {
	if b.options.Confirm != nil {
		if err := b.options.Confirm(tasks); err != nil {
			return err
		}
	}
	if b.setup.Explain != nil {
		b.cause = b.setup.Explain(b.result.Plan)
	}
	b.provenance = provenanceOf(ctx, b.setup.Project.Root)
	b.runner, err = b.setup.Runner()
	if err != nil {
		return err
	}
	b.setup.Book.Fence, err = b.setup.Ledger.Hold(ctx, b.owner)
	return err
}

// ErrCrashed is the error of a build that a Checkpoint has stopped.
var ErrCrashed = errors.New("the build crashed")

// checkpoint returns the injected crash, once there has been one.
func (b *builder) checkpoint(step string) error {
	if b.options.Checkpoint != nil && b.crashed.Load() == nil {
		if err := b.options.Checkpoint(step); err != nil {
			err = fmt.Errorf("%w: %w", ErrCrashed, err)
			b.crashed.Store(&err)
		}
	}
	if crash := b.crashed.Load(); crash != nil {
		return *crash
	}
	return nil
}
