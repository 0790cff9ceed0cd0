package job

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/scratch"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

// Runner runs a project's tasks. It is safe for concurrent use.
type Runner struct {
	project  *project.Project
	stores   *store.Set
	environ  func() []string
	contexts *scratch.Dir
	assets   *scratch.Dir
	queries  sync.Map // from a dataset's name and some SQL to that SQL as prepareQuery leaves it
	fits     sync.Map // from a dataset's name to the fit of its last result

	unclearedMu sync.Mutex
	uncleared   []Task // whose staged output could not be removed
}

// NewRunner returns a runner that reads and writes through stores.
func NewRunner(p *project.Project, stores *store.Set) *Runner {
	return &Runner{project: p, stores: stores, environ: sync.OnceValue(proc.Environ), contexts: scratch.InMemory(), assets: scratch.OnDisk()}
}

// Close removes the runner's temporary files.
func (r *Runner) Close() error { return errors.Join(r.contexts.Close(), r.assets.Close()) }

// attempt is one try at a task.
type attempt struct {
	*Runner
	Task
	dataset *project.Dataset
	output  store.Store // nil if the dataset has none
	script  script
	// others are the attempt's parts in the further outputs of its job.
	others []*attempt
	// passedAsWritten is set if its result is one row, which is known to pass the checks on columns.
	passedAsWritten bool
	// suspects are what its inputs' stores would blame if its query fails.
	suspects []string
}

// about returns an attempt that has no script, and so serves for a source too.
func (r *Runner) about(task Task) (*attempt, error) {
	output, err := r.stores.Store(r.project.StoreName(task.Dataset, task.Borrowed))
	return &attempt{Runner: r, Task: task, dataset: r.project.Datasets[task.Dataset], output: output}, err
}

func (r *Runner) attempt(task Task) (*attempt, error) {
	a, err := r.about(task)
	if err != nil {
		return nil, err
	}
	job := a.dataset.Job
	if job == nil {
		return nil, fault.Usagef("%s has no job", task.Dataset)
	}
	a.script = script{text: job.SQL, tables: job.Tables, dialect: job.Dialect}
	for i := 1; i < len(a.dataset.Outputs); i++ {
		task.Dataset, task.Attempt.Output = a.dataset.Outputs[i], i
		other, err := r.about(task)
		if err != nil {
			return nil, err
		}
		a.others = append(a.others, other)
	}
	return a, nil
}

// outputs returns the attempt's part in each dataset that it writes, its own first.
func (a *attempt) outputs() []*attempt { return append([]*attempt{a}, a.others...) }

// blame words a failure of one output, which stores take to be the job's own.
func (a *attempt) blame(err error) error {
	if err == nil || a.dataset.MadeBy == "" {
		return err
	}
	named := strings.NewReplacer("PARTITA_OUT", project.OutVariable(a.Dataset))
	message, fix := fault.Split(err)
	return fault.New(fault.KindOf(err), "%s: %s", a.Dataset, named.Replace(message)).WithFix("%s", named.Replace(fix))
}

func (a *attempt) target() store.Target { return store.Target{Slice: a.Slice, Attempt: a.Attempt} }

// warn tells the dataset's first warning about each topic.
func (a *attempt) warn(topic, format string, args ...any) { a.base().Warn(topic, format, args...) }

func (a *attempt) base() store.Base {
	return store.Base{Set: a.stores, Dataset: &store.Dataset{Definition: a.dataset.Definition}}
}

// writer returns nil unless Partita itself replaces the dataset's partitions.
func (a *attempt) writer() store.Writer {
	if w, ok := a.output.(store.Writer); ok && !a.dataset.Job.Direct {
		return w
	}
	return nil
}

// Run makes one attempt at a task, stages its output and checks it, writing what the job
// prints to log. It enforces the job's timeout, and ends the job's whole process
// group when ctx ends. On failure nothing staged is left, and the error is a
// *fault.Error: Unmet when only this task is at fault, Storage when a store is down.
// A check that fails is no error but a finding, and leaves nothing staged either.
func (r *Runner) Run(ctx context.Context, task Task, log io.Writer) (staged Staged, err error) {
	a, err := r.attempt(task)
	if err != nil {
		return staged, err
	}
	if err := a.refuseBypass(); err != nil {
		return staged, err
	}
	for _, out := range a.outputs() {
		if err := out.checkKeys(); err != nil {
			return staged, err
		}
		if place, ok := out.output.(store.Preparer); ok {
			if err := place.Prepare(ctx); err != nil {
				return staged, err
			}
		}
	}
	staged, err = a.stage(ctx, log)
	if err == nil && !staged.Stopped() {
		err = a.seal(ctx) // an upload is no part of the job's time
	}
	if err != nil || staged.Stopped() {
		_ = r.Discard(ctx, task, staged) // why matters more, and readers see nothing that is left
	}
	if err != nil {
		return Staged{}, r.masked(explain(ctx, err))
	}
	return staged, nil
}

// refuseBypass fails if the job is to read partitions that an environment has built, and would read production's.
func (a *attempt) refuseBypass() error {
	if a.project.Environment == nil {
		return nil
	}
	for _, input := range a.Inputs {
		for _, read := range input.Reads {
			if read.Borrowed || len(read.Slices) == 0 {
				continue
			}
			if err := a.project.RefuseBypass(a.Dataset, input.Alias, read.Dataset); err != nil {
				return err
			}
		}
	}
	return nil
}

// stage runs the job, and then the checks.
func (a *attempt) stage(ctx context.Context, log io.Writer) (staged Staged, err error) {
	job := a.dataset.Job
	ctx = table.Labelled(ctx, a.project.StoreDataset(a.Dataset), a.Slice)
	limited, cancel := withTimeout(ctx, job.Timeout)
	defer cancel()
	a.Start.Begin()
	if job.SQL != "" {
		staged.Content, err = a.runQuery(limited)
	} else {
		err = a.runShell(limited, log)
	}
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fault.New(fault.Unmet, "the job timed out after %s", job.Timeout).WithFix("if it is only slow, raise its timeout")
	}
	if err == nil {
		staged.Checked, err = a.checkOutput(ctx)
	}
	for _, other := range a.others {
		if err != nil {
			break
		}
		var report check.Report
		report, err = other.checkOutput(ctx)
		staged.Others, err = append(staged.Others, report), other.blame(err)
	}
	return staged, err
}

// seal leaves the outputs ready to publish. None is published unless the job has written them all.
func (a *attempt) seal(ctx context.Context) (err error) {
	for _, out := range a.outputs() {
		if stager, ok := out.writer().(store.Stager); ok {
			err = stager.Seal(ctx, out.target())
		} else if out.writer() == nil && a.others != nil {
			_, err = out.confirm(ctx)
		}
		if err != nil {
			return out.blame(err)
		}
	}
	return nil
}

// withTimeout takes 0 for none.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, timeout)
}

// explain makes a *fault.Error of an attempt's failure.
func explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return fault.New(fault.Unmet, "the job was stopped: %w", ctx.Err())
	case !errors.As(err, new(*fault.Error)):
		return fault.Storagef("cannot prepare the job: %w", err)
	}
	return err
}

// Publish makes the staged output the task's partitions, and returns one Written
// for each, in order and for one output after another; they are zero where there is no store. It may be called in
// another process than Run was. For `writes: direct` it only checks that the store
// shows each partition. stillHeld is called before each swap, and must fail once
// the build has lost its claim.
func (r *Runner) Publish(ctx context.Context, task Task, staged Staged, stillHeld func() error) ([]store.Written, error) {
	a, err := r.attempt(task)
	if err != nil {
		return nil, err
	}
	var written []store.Written
	for _, out := range a.outputs() {
		own, err := out.publish(ctx, stillHeld)
		if err != nil {
			return nil, err
		}
		written = append(written, own...)
	}
	amendment, err := store.AmendmentOf(ctx, a.output, a.Slice)
	for i, content := range staged.Content {
		written[i].Content = amendment.Version(content)
	}
	return written, err
}

func (a *attempt) publish(ctx context.Context, stillHeld func() error) ([]store.Written, error) {
	if w := a.writer(); w != nil {
		return w.Publish(ctx, a.target(), stillHeld)
	}
	if err := stillHeld(); err != nil {
		return nil, err
	}
	return a.confirm(ctx)
}

// confirm describes what a job wrote by itself.
func (a *attempt) confirm(ctx context.Context) ([]store.Written, error) {
	if a.output == nil {
		return make([]store.Written, a.Periods.Len()), nil
	}
	a.stores.Rewritten(a.Dataset)
	groups, err := a.output.Scan(ctx, a.Query())
	if err != nil {
		return nil, err
	}
	written := a.Written(groups)
	absent := slices.Index(written, store.Written{})
	if absent >= 0 && !a.dataset.Store.EmptyOK {
		id := a.Partitions[absent].ID
		return nil, fault.New(fault.Unmet, "the job succeeded, but the store does not show %s", id).
			WithFix("%s", a.absenceFix(absent))
	}
	digester, hasDigests := a.output.(store.Digester)
	for i := range written {
		if hasDigests {
			written[i].Digest, _, err = digester.Digest(ctx, a.Keys, a.Periods.Lo+int64(i))
			if err != nil {
				return nil, err
			}
			written[i].Content = written[i].Digest
		} else if a.dataset.Store.Kind.DigestsRows {
			written[i].Content = written[i].Signature
		}
	}
	return written, nil
}

func (a *attempt) absenceFix(i int) string {
	switch s := a.dataset.Store; {
	case s.Kind.AbsenceFix != "":
		return s.Kind.AbsenceFix
	case s.Marker != "":
		return "the job must write the marker " + s.Marker
	}
	return "the job must write to " + a.output.Locate(a.Keys, a.Periods.Lo+int64(i))
}
