package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
)

// Runner is the coordinator's side: it has workers run tasks, and publishes what
// they stage. It is safe for concurrent use.
type Runner struct {
	server  server
	project *project.Project
	local   *job.Runner
	warn    func(string)
	ledger  string // tells this project's ledger from any other

	// withdrawing bounds how many tasks are being taken back at once.
	withdrawing *semaphore.Weighted

	mu      sync.Mutex
	watches map[string]*watch // by queue
	// forfeited holds the attempts that a lost lease kept from being published.
	forfeited sync.Map
}

// Dial connects to the project's executor. Outputs are published through local, which stays the caller's to close.
func Dial(ctx context.Context, p *project.Project, local *job.Runner, warn func(string)) (*Runner, error) {
	s, err := connect(ctx, p.Executor, processName())
	if err != nil {
		return nil, err
	}
	var warning sync.Mutex
	warnInTurn := func(message string) {
		warning.Lock()
		defer warning.Unlock()
		if warn != nil {
			warn(message)
		}
	}
	return &Runner{
		server: s, project: p, local: local, warn: warnInTurn, ledger: ledgerName(p),
		withdrawing: semaphore.NewWeighted(describedAtOnce), watches: map[string]*watch{},
	}, nil
}

// processName has a random part, since a container that restarts has the same host name and process id.
func processName() string {
	host, _ := os.Hostname() // the process id alone still names it
	return fmt.Sprintf("%d@%s/%s", os.Getpid(), host, strings.ToLower(rand.Text()[:4]))
}

func ledgerName(p *project.Project) string {
	if u, err := url.Parse(p.Ledger); err == nil && p.Ledger != "" && p.LedgerFile() == "" {
		return u.Host + u.Path + " " + u.Query().Get("search_path")
	}
	host, _ := os.Hostname()
	return host + ":" + cmp.Or(p.LedgerFile(), p.Root)
}

// Close ends the connection. No Run may be in progress.
func (r *Runner) Close() error {
	r.server.Close()
	return nil
}

// workflowID is the same for the same partitions in every build that shares the
// ledger, and only the ledger's claims keep two builds from using it at once.
func (r *Runner) workflowID(task job.Task) string {
	const readable = 200 // some servers take 255 bytes at most
	name := task.Dataset + "/" + task.Partitions[0].ID
	place := r.project.Datasets[task.Dataset].Store.Identity
	return fmt.Sprintf("partita/%s/%016x", strings.ToValidUTF8(name[:min(len(name), readable)], ""),
		xxh3.HashString(fmt.Sprintf("%q %q %q %v", r.ledger, place, name, task.Periods)))
}

// Run has a worker make one attempt at a task, and writes what the job printed to
// log: as it comes, if that is a *job.Tail. It takes over the same task from a build that died, if its basis still holds.
// When ctx ends, the job is stopped. The error's kind is Unmet when the job failed.
func (r *Runner) Run(ctx context.Context, task job.Task, log io.Writer) (job.Staged, error) {
	premises, err := r.local.Premises(ctx, task)
	if err != nil {
		return job.Staged{}, err
	}
	o, err := newOrder(task, premises)
	if err != nil {
		return job.Staged{}, err
	}
	id := r.workflowID(task)
	tail, live := log.(*job.Tail)
	if !live {
		tail = &job.Tail{Limit: logLimit}
		defer func() { _, _ = io.WriteString(log, tail.End()) }() // as with a local job, a log that fails does not fail the task
	}
	transcript := &transcript{log: tail}
	queue := cmp.Or(r.project.Datasets[task.Dataset].Job.Queue, r.server.Queue)
	w := r.join(queue, &flight{id: id, since: time.Now(), start: task.Start, transcript: transcript})
	defer r.leave(w, id)
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer context.AfterFunc(w.ctx, func() { giveUp(context.Cause(w.ctx)) })()

	d := &dispatch{Runner: r, watch: w, transcript: transcript, task: task, order: o, id: id}
	out, err := d.answer(ctx)
	transcript.finish(out)
	switch f := out.Failure; {
	case err == nil && f == nil:
		return job.Staged{Content: out.Content, Checked: out.Checked, Others: out.Others, Attempt: stagingAttempt(d.runID, out.Try)}, nil
	case isWithdrawal(err):
	case w.ctx.Err() != nil:
		err = context.Cause(w.ctx)
	case ctx.Err() != nil:
		err = fault.New(fault.Unmet, "the job was stopped: %w", ctx.Err())
	case err != nil:
	case f.Kind == fault.Unmet:
		_, _ = fmt.Fprintf(tail, "partita: it ran on the worker %s\n", out.Worker)
		err = fault.New(f.Kind, "%s", f.Message).WithFix("%s", f.Fix)
	case f.Refused:
		err = fault.Storagef("the worker %s %s", out.Worker, f.Message).WithFix("%s", f.Fix)
	default:
		err = fault.Storagef("on the worker %s: %s", out.Worker, f.Message).WithFix("%s", f.Fix)
	}
	return job.Staged{}, err
}

// Publish makes what a worker staged the task's partitions.
func (r *Runner) Publish(ctx context.Context, task job.Task, staged job.Staged, stillHeld func() error) ([]store.Written, error) {
	task.Attempt = staged.Attempt
	swapping := false
	written, err := r.local.Publish(ctx, task, staged, func() error {
		swapping = true
		err := stillHeld()
		if err != nil {
			r.forfeited.Store(staged.Attempt, true)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || err != nil && !swapping && fault.KindOf(err) == fault.Storage {
		if signature, failed := r.local.Inspect(ctx, task); failed == nil && signature == 0 {
			err = fault.Storagef("%s: what the worker wrote is not to be found here", task.Dataset).
				WithFix("workers must share this machine's storage: S3, a database, or a folder that all of them mount")
		}
	}
	if err == nil && staged.Attempt.Serial > 1 {
		_ = r.local.Sweep(ctx, task) // readers do not see what the lost tries left
	}
	return written, err
}

// Discard removes a staged output that will not be published, unless the build that took over the lease may have adopted it.
func (r *Runner) Discard(ctx context.Context, task job.Task, staged job.Staged) error {
	if _, lost := r.forfeited.LoadAndDelete(staged.Attempt); lost {
		return nil
	}
	task.Attempt = staged.Attempt
	return r.local.Sweep(ctx, task)
}

// ClearUp removes what an outage left staged, and returns the attempts for which it cannot.
func (r *Runner) ClearUp(ctx context.Context) []job.Task { return r.local.ClearUp(ctx) }
