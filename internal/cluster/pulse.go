package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// A heartbeat's timeout runs on while Temporal is down, so it must be long, and cannot be what finds a dead worker.
// Instead each worker polls a queue on which nothing is ever put, and Temporal lists when each last did. The
// coordinator reads that list, and unlike a timeout it can tell a worker's silence from the server's.
const (
	pulseInterval = 3 * time.Second
	lookInterval  = 2 * time.Second

	// Silence is counted in looks and not in time, so that a frozen coordinator takes no one for dead.
	looksUntilDead = 4
	// Workers take a while to reconnect after an outage.
	looksOfGrace = 11
	// A frozen worker's open polls go on taking tasks, so those are taken back again and again until the polls end.
	looksUntilGone = looksUntilDead + int(pollerLife/lookInterval)
)

// noticeQueue is of the sticky kind, which the server never splits, so that one list has all its pollers.
func noticeQueue(prefix, queue string) *taskqueue.TaskQueue {
	return &taskqueue.TaskQueue{Name: prefix + queue, Kind: enums.TASK_QUEUE_KIND_STICKY, NormalName: queue}
}

func pulseQueue(queue string) *taskqueue.TaskQueue { return noticeQueue("partita/pulse/", queue) }

// pulse shows that a worker of a queue is alive, until ctx ends.
func (s server) pulse(ctx context.Context, queue, worker string) {
	for ctx.Err() == nil {
		s.announce(ctx, pulseQueue(queue), worker, pulseInterval)
	}
}

// announce puts a name on a queue's list by polling under it for some time.
func (s server) announce(ctx context.Context, queue *taskqueue.TaskQueue, name string, lasting time.Duration) {
	// With a short deadline, a frozen worker's last poll would end by itself, and pass for another pulse.
	polling, cancel := context.WithTimeout(ctx, pollerLife)
	time.AfterFunc(lasting, cancel)
	request := &workflowservice.PollWorkflowTaskQueueRequest{Namespace: s.Namespace, TaskQueue: queue, Identity: name}
	_, _ = s.WorkflowService().PollWorkflowTaskQueue(polling, request) // only the asking matters
	<-polling.Done()
}

// announced returns when each name on a queue's list was last put there, by the server's clock.
func (s server) announced(ctx context.Context, queue *taskqueue.TaskQueue) (map[string]time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	answer, err := s.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: s.Namespace, TaskQueue: queue, TaskQueueType: enums.TASK_QUEUE_TYPE_WORKFLOW,
	})
	times := map[string]time.Time{}
	for _, poller := range answer.GetPollers() {
		times[poller.GetIdentity()] = poller.GetLastAccessTime().AsTime()
	}
	return times, err
}

// roster is what a coordinator has seen of the workers of one queue. One that never showed a pulse is not in it.
type roster map[string]*vitals

type vitals struct {
	last time.Time
	// missed counts the looks since last changed. It is negative during a grace.
	missed int
	// beating is set once last has changed. The list keeps the dead for minutes, so one pulse proves nothing.
	beating bool
}

// note takes in one look, and returns the workers whose tasks are now to be taken back.
func (r roster) note(pulses map[string]time.Time) (dead []string) {
	for name, at := range pulses {
		if r[name] == nil || !r[name].last.Equal(at) {
			r[name] = &vitals{last: at, missed: -1, beating: r[name] != nil}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		v := r[name]
		v.missed++
		_, listed := pulses[name]
		switch {
		case v.missed > looksUntilGone && !listed:
			delete(r, name)
		case v.missed > 0 && v.missed <= looksUntilGone && v.missed%looksUntilDead == 0:
			dead = append(dead, name)
		}
	}
	return dead
}

func (r roster) anyAlive() bool {
	for _, v := range r {
		if v.beating && v.missed < looksUntilDead {
			return true
		}
	}
	return false
}

// excuse gives the workers time to come back from an outage that was not theirs.
func (r roster) excuse() {
	for _, v := range r {
		if v.missed <= looksUntilGone {
			v.missed = -looksOfGrace
		}
	}
}
