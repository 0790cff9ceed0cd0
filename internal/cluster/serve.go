package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store"
)

// A worker that refuses a task is slow to say so, or it would take most tasks from those that can do them.
const refusalPause = 500 * time.Millisecond

// errLetGo has Temporal give the task to another worker.
var errLetGo = errors.New("the worker stopped, or lost touch with Temporal")

// serve is the activity. A job's failure is part of its outcome, since retries of the job are the coordinator's.
func (h *host) serve(ctx context.Context, o order) (outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(h.stopping, func() { stop(errLetGo) })()
	// A worker of several queues may be handed more tasks than it has slots.
	hasSlot := h.slots.TryAcquire(1)
	heart := startHeart(ctx, h.server, stop, !hasSlot)
	if !hasSlot {
		if h.slots.Acquire(ctx, 1) != nil {
			return outcome{}, errLetGo
		}
		heart.endWait(ctx)
	}
	out, err := h.carryOut(ctx, o, heart)
	if err != nil {
		return outcome{}, err
	}
	if err := heart.deliver(ctx, out); err != nil {
		return out, nil //nolint:nilerr // the SDK tries once more, and fails the try if the outcome itself is refused
	}
	return outcome{}, activity.ErrResultPending
}

// carryOut gives back the slot that the task has taken.
func (h *host) carryOut(ctx context.Context, o order, heart *heart) (outcome, error) {
	defer h.slots.Release(1)
	info := heart.task
	out := outcome{Worker: h.name, Try: int64(info.Attempt)}
	if ctx.Err() != nil {
		return out, errLetGo
	}

	task, e, err := h.accept(ctx, o, stagingAttempt(info.WorkflowExecution.RunID, out.Try))
	if err != nil {
		message, _ := fault.Split(err)
		out.Failure = &failure{Kind: fault.Storage, Message: "refuses the task: " + message, Refused: true,
			Fix: "give it the same project, environment and version of partita as the coordinator"}
		h.report(fmt.Sprintf("refused %s: %s", label(task), message))
		sleep(ctx, refusalPause)
		return out, nil
	}
	defer h.checkout.giveBack(e)
	defer e.stores.Unpin(task.Attempt.Owner)
	log, flush := secret.NewMask(append(e.stores.Secrets(), h.server.APIKey)).Writer(&heart.output)
	go heart.relay(ctx, h.newsTurns)
	began := time.Now()
	staged, err := e.run(ctx, task, log)
	_ = flush() // a tail takes any write
	if err == nil {
		out.Content, out.Checked, out.Others = staged.Content, staged.Checked, staged.Others
		out.Signature, err = e.runner.Inspect(ctx, task)
	}
	if ctx.Err() == nil && heart.sinceConfirmed() > heartTick {
		heart.confirm(ctx) // if the task has gone to another worker, no one else would remove what is staged
	}
	over := ctx.Err() != nil
	if over || err != nil {
		_ = e.runner.Discard(ctx, task, staged) // readers do not see what is left
	}
	out.Stopped = over && temporal.IsCanceledError(context.Cause(ctx))
	if over && !out.Stopped {
		h.report("let go of " + label(task))
		return outcome{}, errLetGo
	}
	if out.Stopped {
		err = fault.New(fault.Unmet, "the job was stopped: its workflow was cancelled")
	}

	redact := func(text string) string { return h.server.redact(e.stores.Redact(text)) }
	out.Log = []byte(heart.output.End())
	for _, report := range out.reports() {
		for i, f := range report.Findings {
			report.Findings[i].Message, report.Findings[i].Output = shorten(redact(f.Message)), redact(f.Output)
		}
	}
	if tooLarge := out.fit(); tooLarge != nil && err == nil {
		_ = e.runner.Discard(ctx, task, staged) // as above
		err = tooLarge
	}
	if err != nil {
		message, fix := fault.Split(err)
		out.Failure = &failure{Kind: fault.KindOf(err), Message: shorten(redact(message)), Fix: shorten(redact(fix))}
		h.report(fmt.Sprintf("failed %s: %s", label(task), out.Failure.Message))
	} else {
		h.report(fmt.Sprintf("ran %s in %s", label(task), time.Since(began).Round(time.Millisecond)))
	}
	return out, nil
}

// accept returns an order's task and an edition of the project in which to run it, or why there is none.
func (h *host) accept(ctx context.Context, o order, attempt store.Attempt) (task job.Task, e *edition, err error) {
	if o.Protocol != protocolVersion {
		return task, nil, fmt.Errorf("it speaks protocol %d, and the coordinator %d", protocolVersion, o.Protocol)
	}
	if task, err = o.task(); err != nil {
		return task, nil, err
	}
	task.Attempt = attempt // so that a query reads the very rows that were agreed on
	for _, reload := range []bool{false, true} {
		if e, err = h.checkout.borrow(task.Environment, reload); err != nil {
			return task, nil, fmt.Errorf("its copy of the project does not load: %w", err)
		}
		if err = e.agrees(ctx, task, o.Premises); err == nil {
			return task, e, nil
		}
		e.stores.Unpin(attempt.Owner)
		h.checkout.giveBack(e)
	}
	return task, nil, err
}

func (e *edition) agrees(ctx context.Context, task job.Task, theirs []job.Premise) error {
	watch := e.watches[task.Dataset]
	if watch != nil {
		_, edited := watch.Look()
		if edited != "" {
			return fmt.Errorf("%s has changed since it loaded the project", edited)
		}
	}
	ours, err := e.runner.Premises(ctx, task)
	if err != nil {
		return err
	}
	for _, premise := range theirs {
		if !slices.Contains(ours, premise) {
			return fmt.Errorf("its copy of the project differs from the coordinator's in %s", premise.What)
		}
	}
	return nil
}

func label(task job.Task) string {
	switch n := len(task.Partitions); n {
	case 0:
		return "a task"
	case 1:
		return task.Dataset + " " + task.Partitions[0].ID
	default:
		return fmt.Sprintf("%s %s and %d more", task.Dataset, task.Partitions[0].ID, n-1)
	}
}

// shorten bounds a message, which may quote a whole query or row.
func shorten(message string) string {
	const limit = 8 << 10
	if len(message) > limit {
		return message[:limit] + "…"
	}
	return message
}
