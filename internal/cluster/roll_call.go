package cluster

import (
	"context"
	"crypto/rand"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

const (
	// rollCallInterval spaces the roll calls on a queue that shows no pulse.
	rollCallInterval = 15 * time.Second
	rollCallTimeout  = 3 * time.Second
)

func startAWorker(queues string) string {
	return "start one in a copy of the project: partita worker --queue " + queues
}

// deserted calls the roll. The server's own list of workers would not do, as it keeps the dead for minutes.
func (s server) deserted(ctx context.Context, queue string) (bool, error) {
	err := s.callRoll(ctx, queue)
	if temporal.IsTimeoutError(err) && len(s.workers(ctx, queue)) > 0 {
		err = s.callRoll(ctx, queue) // a frozen worker can swallow one call that another would have answered
	}
	if temporal.IsTimeoutError(err) {
		return true, nil
	}
	return false, err
}

// workers names those that have polled a queue lately. It goes by workflow tasks, for which even a busy worker polls.
func (s server) workers(ctx context.Context, queue string) (names []string) {
	described, _ := s.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW) // with no answer, none is known
	for _, poller := range described.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerLife {
			names = append(names, poller.GetIdentity())
		}
	}
	return names
}

func (s server) callRoll(ctx context.Context, queue string) error {
	options := client.StartWorkflowOptions{
		ID: "partita/roll-call/" + rand.Text(), TaskQueue: queue, WorkflowExecutionTimeout: rollCallTimeout,
	}
	ctx, cancel := context.WithTimeout(ctx, 2*answerTimeout)
	defer cancel()
	run, err := s.ExecuteWorkflow(ctx, options, rollCallName)
	if err != nil {
		return err
	}
	return run.Get(ctx, nil)
}
