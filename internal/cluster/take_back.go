package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/partita-dev/partita/internal/job"
)

// describedAtOnce bounds the requests in flight, and how far a search for lost tasks goes into the queue.
const describedAtOnce = 16

// flight is a task that a build waits for.
type flight struct {
	id         string // of its workflow
	since      time.Time
	start      job.Start
	transcript *transcript
	// newsRead is the last announcement that readNews has followed up. The rest is takeBack's.
	newsRead time.Time
	// received is set once a worker has sent a heartbeat for it.
	received bool
	// unreceived is the try that was last seen started with no heartbeat, or 0.
	unreceived int32
}

// takeBack has Temporal give other workers the tasks that are dead or lost, for as long as the watch lasts.
func (w *watch) takeBack() {
	workers := roster{}
	for untilSearch := looksUntilDead; ; untilSearch-- {
		pulses, err := w.server.announced(w.ctx, pulseQueue(w.queue))
		if err != nil {
			workers.excuse()
			untilSearch = looksOfGrace
			for _, f := range w.flights() {
				f.received, f.unreceived = false, 0
			}
		} else {
			w.takeBackFrom(workers.note(pulses))
		}
		w.manned.Store(workers.anyAlive())
		if untilSearch == 0 {
			w.takeBackLost()
			untilSearch = looksUntilDead
		}
		if !sleep(w.ctx, lookInterval) {
			return
		}
	}
}

// takeBackFrom fails the tries of dead workers. What it cannot do now, it does when it is next told of them.
func (w *watch) takeBackFrom(dead []string) {
	if len(dead) == 0 {
		return
	}
	for some := range slices.Chunk(w.flights(), describedAtOnce) {
		w.failTries(some, func(f *flight, try *workflowpb.PendingActivityInfo) bool {
			f.received = false // its next try may be lost
			return slices.Contains(dead, try.GetLastWorkerIdentity())
		})
	}
}

// takeBackLost fails the tries that Temporal has started and no worker has received, as happens when it is overloaded.
func (w *watch) takeBackLost() {
	for urgency := range priorities {
		w.searchLost(urgency)
	}
}

// Tasks of one urgency are served in about their order, so the search ends where it meets only tasks that still wait.
func (w *watch) searchLost(urgency job.Urgency) {
	needsNoLook := func(f *flight) bool {
		return f.start.Urgency != urgency || f.received || time.Since(f.since) < 2*heartTick
	}
	for some := range slices.Chunk(slices.DeleteFunc(w.flights(), needsNoLook), describedAtOnce) {
		w.failTries(some, (*flight).lost)
		if !slices.ContainsFunc(some, func(f *flight) bool { return f.received || f.unreceived > 0 }) {
			return
		}
	}
}

// lost takes in a look at the task's try, and reports whether two searches in a row have found it with no heartbeat.
func (f *flight) lost(try *workflowpb.PendingActivityInfo) bool {
	if standingOfTry(try) == begun {
		f.start.Begin()
	}
	f.received = isReceived(try)
	if f.received {
		return false
	}
	again := f.unreceived == try.GetAttempt()
	f.unreceived = try.GetAttempt()
	return again
}

// failTries looks at some tasks at once, and fails each started try that is to go to another worker.
func (w *watch) failTries(flights []*flight, isOver func(*flight, *workflowpb.PendingActivityInfo) bool) {
	ctx, cancel := context.WithTimeout(w.ctx, answerTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for _, f := range flights {
		asking.Go(func() {
			try, runID := w.server.startedTry(ctx, f.id)
			if try != nil && isOver(f, try) {
				_ = w.server.CompleteActivityByID(ctx, w.server.Namespace, f.id, runID, try.GetActivityId(), nil, errLetGo)
			}
		})
	}
	asking.Wait()
}

// startedTry returns the try that a workflow has given to a worker, or nil if none is known.
func (s server) startedTry(ctx context.Context, id string) (try *workflowpb.PendingActivityInfo, runID string) {
	run, _ := s.WorkflowService().DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: s.Namespace, Execution: &common.WorkflowExecution{WorkflowId: id},
	})
	for _, try := range run.GetPendingActivities() {
		if try.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED {
			return try, run.GetWorkflowExecutionInfo().GetExecution().GetRunId()
		}
	}
	return nil, ""
}
