package cluster

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/partita-dev/partita/internal/job"
)

// standingPoll spaces the looks at a task whose worker has yet to say whether it had a slot for it.
const standingPoll = 250 * time.Millisecond

// standing is how far a run has come.
type standing int

const (
	queued   standing = iota // no job has begun, and none can without Temporal's knowledge
	requeued                 // the same, but a try that was lost may have begun one
	handed                   // a worker has been given it, and has not been heard from
	begun
)

func standingOfTry(try *workflowpb.PendingActivityInfo) standing {
	scheduled := try.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED
	switch {
	case !scheduled && !isReceived(try):
		return handed
	case !scheduled && !lastBeat(try).Waiting:
		return begun
	case try.GetAttempt() > 1:
		return requeued
	}
	return queued
}

// isReceived reports whether a try's worker has sent a heartbeat for it.
func isReceived(try *workflowpb.PendingActivityInfo) bool {
	return try.GetLastHeartbeatTime().AsTime().After(try.GetLastStartedTime().AsTime())
}

// standingOf also serves for a run that was terminated, which keeps its try as it then was.
func (d *dispatch) standingOf(ctx context.Context, run *description) (standing, error) {
	if tries := run.GetPendingActivities(); len(tries) > 0 {
		return standingOfTry(tries[0]), nil
	}
	// Its activity is yet to be scheduled, or else it is over.
	const follow = false
	history := d.server.GetWorkflowHistory(ctx, d.id, d.runID, follow, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for history.HasNext() {
		event, err := history.Next()
		if err != nil || event.GetEventType() == enums.EVENT_TYPE_ACTIVITY_TASK_STARTED {
			return begun, err
		}
	}
	return queued, nil
}

// look returns the standing of the run in hand, and whether it is still open.
func (d *dispatch) look(ctx context.Context) (s standing, open bool, err error) {
	run, err := d.describe(ctx, d.runID)
	if err != nil {
		return s, false, err
	}
	err = persist(ctx, func() (err error) {
		s, err = d.standingOf(ctx, run)
		return err
	})
	return s, isOpen(run), err
}

// resultUnlessWithdrawn is result, but takes the run back if the task is withdrawn before its job has begun.
func (d *dispatch) resultUnlessWithdrawn(ctx context.Context) (outcome, error) {
	wanted, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-d.task.Start.Withdrawn:
			cancel()
		case <-wanted.Done():
		}
	}()
	out, err := d.result(wanted)
	if err == nil || ctx.Err() != nil || !d.task.Start.IsWithdrawn() {
		return out, err
	}
	if err := d.withdraw(ctx); err != nil {
		return outcome{}, err
	}
	d.task.Start.Begin()
	return d.result(ctx)
}

// withdraw returns job.ErrWithdrawn or job.ErrCutShort once it has ended the run in hand, and nil if that is to run on.
func (d *dispatch) withdraw(ctx context.Context) error {
	ended, err := d.endIfQueued(ctx)
	var last standing
	if ended {
		last, _, err = d.look(ctx) // a worker may have taken it since the look before
	}
	switch {
	case is[*serviceerror.NotFound](err):
		return errForgotten
	case err != nil:
		return d.server.failed(err)
	case !ended:
		return nil
	case last == queued:
		return d.withdrawn()
	}
	d.task.Start.Begin()
	if last != requeued {
		sleep(ctx, 2*heartTick) // for its worker to hear of the end, so that the job stages nothing more
	}
	return job.ErrCutShort
}

// withdrawn is the error for a task of which no run is left.
func (d *dispatch) withdrawn() error {
	if d.mayHaveRun {
		return job.ErrCutShort
	}
	return job.ErrWithdrawn
}

// endIfQueued terminates the run in hand unless its job has begun, and reports whether it has been terminated.
func (d *dispatch) endIfQueued(ctx context.Context) (ended bool, err error) {
	for {
		s, ended, err := d.lookAndEnd(ctx)
		if s != handed || err != nil {
			return ended, err
		}
		sleep(ctx, standingPoll)
	}
}

// lookAndEnd takes its turn among a few, which keeps short the time in which a worker can come between the two.
func (d *dispatch) lookAndEnd(ctx context.Context) (s standing, ended bool, err error) {
	if err := d.withdrawing.Acquire(ctx, 1); err != nil {
		return s, false, err
	}
	defer d.withdrawing.Release(1)
	s, open, err := d.look(ctx)
	switch {
	case err != nil || !open:
		return begun, false, err
	case s == handed || s == begun:
		return s, false, nil
	}
	err = persist(ctx, func() error { return d.server.TerminateWorkflow(ctx, d.id, d.runID, "the build withdrew it") })
	if !is[*serviceerror.NotFound](err) {
		return s, err == nil, err
	}
	// It has ended by itself, or by a request whose answer was lost.
	run, err := d.describe(ctx, d.runID)
	return s, run.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED, err
}

// findStarted follows a start that went unanswered before the task was withdrawn. It takes in hand the run that
// may have come of it, or else says that there is none.
func (d *dispatch) findStarted(ctx context.Context) error {
	run, err := d.takeNewest(ctx)
	if err != nil && !is[*serviceerror.NotFound](err) {
		return err
	}
	if isOpen(run) && d.hasSameOrder(run) {
		return nil
	}
	d.mayHaveRun = d.mayHaveRun || d.hasSameOrder(run)
	return d.withdrawn()
}

func isWithdrawal(err error) bool {
	return errors.Is(err, job.ErrWithdrawn) || errors.Is(err, job.ErrCutShort)
}
