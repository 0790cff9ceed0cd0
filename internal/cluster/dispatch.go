package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
)

const (
	// orderMemo is the key under which a workflow shows the digest of its order.
	orderMemo = "order"
	// stopLimit is how long a worker has to hear of a cancellation and end its job.
	stopLimit = 8 * time.Second
)

// errForgotten is the end of a run whose server restarted without its state.
var errForgotten = fault.New(fault.Unmet, "Temporal no longer knows the task")

// priorities lie on either side of Temporal's default, which is what a build of an earlier release gets.
var priorities = map[job.Urgency]temporal.Priority{
	job.JustDue: {PriorityKey: 2}, job.Asked: {PriorityKey: 3}, job.Backfill: {PriorityKey: 4},
}

type description = workflowservice.DescribeWorkflowExecutionResponse

// dispatch is one attempt at a task, which may take several runs of its workflow.
type dispatch struct {
	*Runner
	watch      *watch
	transcript *transcript
	task       job.Task
	order      order
	id         string
	runID      string // of the run in hand

	refusedBy []string // the workers that have refused the task
	// mayHaveRun is set once a run has been lost sight of.
	mayHaveRun bool
}

// answer starts or adopts runs of the task's workflow until a worker has answered, or none can. Runner.Run calls it once.
// Its error is Temporal's, or a withdrawal: a job's own failure is in the outcome.
func (d *dispatch) answer(ctx context.Context) (outcome, error) {
	// The first start is refused if there was ever a run, which may hold work to adopt.
	err := d.start(ctx, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
	for ; ; err = d.start(ctx, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE) {
		switch {
		case is[*serviceerror.WorkflowExecutionAlreadyStarted](err):
			if out, adopted, err := d.adopt(ctx); adopted || err != nil {
				return out, err
			}
		case isWithdrawal(err):
			return outcome{}, err
		case err != nil:
			if ctx.Err() != nil {
				d.stopIfStarted(ctx)
			}
			return outcome{}, d.server.failed(err)
		default:
			out, err := d.await(ctx)
			if errors.Is(err, errForgotten) {
				d.mayHaveRun = true
			} else if !d.anotherMayTake(ctx, out) {
				return out, err
			}
		}
	}
}

// digest covers the task's basis, partitions and inputs, and all that the worker must agree on.
func (d *dispatch) digest() string {
	text := fmt.Appendf(nil, "%d %q %v %s %s", d.order.Protocol, d.watch.queue, d.order.Premises, d.order.Task, d.order.Packed)
	return fmt.Sprintf("%016x", xxh3.Hash(text))
}

func (d *dispatch) start(ctx context.Context, reuse enums.WorkflowIdReusePolicy) error {
	options := client.StartWorkflowOptions{
		ID: d.id, TaskQueue: d.watch.queue, Memo: map[string]any{orderMemo: d.digest()},
		WorkflowIDReusePolicy: reuse, WorkflowExecutionErrorWhenAlreadyStarted: true,
		Priority: priorities[d.task.Start.Urgency],
	}
	if d.task.Start.IsWithdrawn() {
		return d.withdrawn()
	}
	asked := false
	return persist(ctx, func() error {
		if asked && d.task.Start.IsWithdrawn() {
			return d.findStarted(ctx)
		}
		asked = true
		run, err := d.server.ExecuteWorkflow(ctx, options, taskWorkflowName, d.order)
		if err == nil {
			d.runID = run.GetRunID()
		}
		return err
	})
}

// describe asks about a run: the newest, if runID is "".
func (d *dispatch) describe(ctx context.Context, runID string) (run *description, err error) {
	err = persist(ctx, func() (err error) {
		run, err = d.server.WorkflowService().DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
			Namespace: d.server.Namespace, Execution: &common.WorkflowExecution{WorkflowId: d.id, RunId: runID},
		})
		return err
	})
	return run, err
}

// takeNewest takes the newest run in hand.
func (d *dispatch) takeNewest(ctx context.Context) (*description, error) {
	run, err := d.describe(ctx, "")
	d.runID = run.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	return run, err
}

func (d *dispatch) hasSameOrder(run *description) bool {
	var digest string
	memo := run.GetWorkflowExecutionInfo().GetMemo().GetFields()[orderMemo]
	return converter.GetDefaultDataConverter().FromPayload(memo, &digest) == nil && digest == d.digest()
}

func isOpen(run *description) bool {
	return run.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// adopt takes over the newest run if it does the same work and no build has used its
// result. Otherwise it ends that run and clears up after it, to make way for another.
func (d *dispatch) adopt(ctx context.Context) (out outcome, adopted bool, err error) {
	run, err := d.takeNewest(ctx)
	switch {
	case is[*serviceerror.NotFound](err): // it has just passed Temporal's retention
		return out, false, nil
	case err != nil:
		return out, false, d.server.failed(err)
	}
	same := d.task.Basis != "" && d.hasSameOrder(run)
	if isOpen(run) && !same {
		if !d.abandon(ctx) {
			err = fault.Storagef("cannot end the workflow %s, which an earlier build left running", d.id).WithFix("run the command again")
		}
		return out, false, err
	}
	out, err = d.await(ctx)
	switch {
	case isWithdrawal(err), err != nil && (ctx.Err() != nil || fault.KindOf(err) != fault.Unmet):
		return out, false, err
	case err != nil: // how another build's run ended is no failure of this one
		return out, false, nil
	case out.Failure != nil:
		return out, isOpen(run) && out.Failure.Kind == fault.Unmet && !out.Stopped, nil
	case out.Signature == 0: // nothing tells whether a build has had the result of a run that ended earlier
		return out, isOpen(run), nil
	}
	task := d.task
	task.Attempt = stagingAttempt(d.runID, out.Try)
	left, err := d.local.Inspect(ctx, task)
	adopted = same && left == out.Signature
	if err == nil && !adopted && (left != 0 || out.Try > 1) {
		d.sweep(ctx)
	}
	return out, adopted, err
}

// await waits for the run in hand, and stops it if ctx ends first. Unless it succeeds, nothing staged is left.
func (d *dispatch) await(ctx context.Context) (outcome, error) {
	d.transcript.follow(d.runID)
	out, err := d.resultUnlessWithdrawn(ctx)
	if errors.Is(err, job.ErrWithdrawn) {
		return out, err
	}
	over := err == nil || errors.Is(err, job.ErrCutShort) || fault.KindOf(err) == fault.Unmet
	if !over && ctx.Err() != nil {
		out, over = d.stop(ctx)
		if out.Try > 0 {
			err = nil
		}
	}
	if out.Try > 0 {
		d.watch.hear()
	}
	if over && (err != nil || out.Failure != nil && (out.Try > 1 || out.Failure.Kind == fault.Storage)) {
		d.sweep(ctx)
	}
	return out, err
}

// result returns a worker's answer, or else why the run ended without one.
func (d *dispatch) result(ctx context.Context) (out outcome, err error) {
	err = persist(ctx, func() error { return d.server.GetWorkflow(ctx, d.id, d.runID).Get(ctx, &out) })
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.Type() == failedOutcome {
		err = failed.Details(&out)
	}
	switch {
	case err == nil:
		return out, nil
	case is[*serviceerror.NotFound](err):
		return out, errForgotten
	case temporal.IsCanceledError(err) || temporal.IsTerminatedError(err):
		return out, fault.New(fault.Unmet, "the task's workflow %s was ended in Temporal", d.id)
	case is[*temporal.ActivityError](err):
		return out, fault.New(fault.Unmet, "the task lost its worker %d times", maxTries).
			WithFix("see whether the job makes its machine run out of memory")
	}
	return out, d.server.failed(err)
}

// stop ends the run in hand, even if ctx has ended, and returns its worker's answer if one
// comes in time. A run that is not known to be over is left whole, for the next build to find.
func (d *dispatch) stop(ctx context.Context) (out outcome, over bool) {
	ctx = context.WithoutCancel(ctx)
	asking, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	run, err := d.describe(asking, d.runID)
	if err != nil {
		return out, false
	}
	started := slices.ContainsFunc(run.GetPendingActivities(), func(a *workflowpb.PendingActivityInfo) bool {
		return a.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED
	})
	if started || !isOpen(run) {
		_ = d.server.CancelWorkflow(asking, d.id, d.runID) // it may have ended by itself
		if out, err = d.result(asking); err == nil {
			return out, true
		}
	}
	// Unlike a cancellation, this needs no worker.
	ending, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err = d.server.TerminateWorkflow(ending, d.id, d.runID, "the build no longer wants it")
	return outcome{}, err == nil || is[*serviceerror.NotFound](err)
}

// abandon stops the run in hand and removes what it staged. It reports whether it could.
func (d *dispatch) abandon(ctx context.Context) bool {
	_, over := d.stop(ctx)
	if over {
		d.sweep(ctx)
	}
	return over
}

// stopIfStarted follows a start that was cut short, which the server may have carried out all the same.
func (d *dispatch) stopIfStarted(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	if run, err := d.takeNewest(ctx); err == nil && isOpen(run) && d.hasSameOrder(run) {
		d.abandon(ctx)
	}
}

// sweep removes what any try of the run in hand staged. If it cannot, ClearUp tries again.
func (d *dispatch) sweep(ctx context.Context) {
	task := d.task
	task.Attempt = stagingAttempt(d.runID, 0)
	_ = d.local.Sweep(ctx, task)
}
