package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/partita-dev/partita/internal/job"
)

const (
	// A task that is younger than heartTick costs no request. One that is in doubt asks Temporal this often.
	heartTick = 2 * time.Second
	// beatsPerTimeout gives a heartbeat each 30 seconds, and leaves the rest of heartbeatTimeout for an outage.
	beatsPerTimeout = 6
)

// heart keeps a worker's hold on one task. It does not leave that to the SDK, which ends a job as soon as one
// heartbeat fails, and soon gives up on delivering a result.
type heart struct {
	server server
	task   activity.Info
	// stop ends the job. Its cause is a cancellation, or else the task is no longer this worker's.
	stop context.CancelCauseFunc
	// confirmed is when the task was last known to be this worker's.
	confirmed atomic.Pointer[time.Time]
	output    job.Tail
	// waiting is set until the task has a slot.
	waiting atomic.Bool
	// beating keeps an older beat from overtaking a newer.
	beating sync.Mutex
}

// startHeart beats until ctx ends.
func startHeart(ctx context.Context, s server, stop context.CancelCauseFunc, waiting bool) *heart {
	h := &heart{server: s, task: activity.GetInfo(ctx), stop: stop, output: job.Tail{Limit: logLimit}}
	h.confirmed.Store(new(time.Now()))
	h.waiting.Store(waiting)
	// A task that was delivered to a frozen process may long since have gone to another.
	if waiting || time.Since(h.task.StartedTime).Abs() > heartTick {
		h.confirm(ctx)
	}
	go h.run(ctx)
	return h
}

func (h *heart) sinceConfirmed() time.Duration { return time.Since(*h.confirmed.Load()) }

func (h *heart) run(ctx context.Context) {
	news := make(chan struct{}, 1)
	go h.listen(ctx, news)
	// The first heartbeat comes early, to tell the coordinator that the task has arrived.
	for first := true; ; first = false {
		asleep := time.Now()
		var inDoubt bool
		select {
		case <-ctx.Done():
			return
		case <-news:
			inDoubt = true
		case <-time.After(heartTick):
			inDoubt = time.Since(asleep) > 2*heartTick // the process stood still, and may have been taken for dead
		}
		if first || inDoubt || h.sinceConfirmed() >= h.task.HeartbeatTimeout/beatsPerTimeout {
			h.confirm(ctx)
		}
	}
}

// confirm sends a heartbeat, waits out an outage, and stops the job unless it is to go on.
func (h *heart) confirm(ctx context.Context) {
	for {
		asked := time.Now()
		err := h.beat(ctx)
		switch {
		case err == nil:
			h.confirmed.Store(&asked)
			return
		case temporal.IsCanceledError(err):
			h.stop(err)
			return
		case isTakenAway(err) || h.sinceConfirmed() > h.task.HeartbeatTimeout:
			h.stop(errLetGo)
			return
		}
		if !sleep(ctx, heartTick) {
			return
		}
	}
}

func (h *heart) beat(ctx context.Context) error {
	h.beating.Lock()
	defer h.beating.Unlock()
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return h.server.RecordActivityHeartbeat(ctx, h.task.TaskToken, beat{h.waiting.Load(), []byte(h.output.Last(beatLimit))})
}

// endWait stops a task that was withdrawn while it waited for a slot.
func (h *heart) endWait(ctx context.Context) {
	h.waiting.Store(false)
	h.confirm(ctx)
}

func isTakenAway(err error) bool {
	return is[*serviceerror.NotFound](err) || is[*serviceerror.NamespaceNotFound](err) ||
		errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset)
}

// listen asks for a heartbeat whenever the answer may be news, so that a cancellation need not wait for the next.
func (h *heart) listen(ctx context.Context, news chan<- struct{}) {
	for pause := heartTick / 2; sleep(ctx, pause); pause = heartTick {
		h.awaitNews(ctx)
		select {
		case news <- struct{}{}:
		default:
		}
	}
}

// awaitNews returns once the task is cancelled, or its workflow has ended or cannot be followed.
func (h *heart) awaitNews(ctx context.Context) {
	const follow = true
	run := h.task.WorkflowExecution
	history := h.server.GetWorkflowHistory(ctx, run.ID, run.RunID, follow, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for history.HasNext() {
		event, err := history.Next()
		if err != nil || event.GetEventType() == enums.EVENT_TYPE_ACTIVITY_TASK_CANCEL_REQUESTED {
			return
		}
	}
}

// deliver hands in an outcome, and waits out an outage until ctx ends or the task has timed out.
func (h *heart) deliver(ctx context.Context, out outcome) error {
	// A worker that is told to stop still has a moment to hand in what it has finished.
	trying, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.task.HeartbeatTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(answerTimeout, cancel) })()
	return persist(trying, func() error { return h.server.CompleteActivity(trying, h.task.TaskToken, out, nil) })
}
