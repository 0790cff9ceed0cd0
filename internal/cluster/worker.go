package cluster

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/semaphore"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

// WorkerOptions are the choices of whoever starts a worker.
type WorkerOptions struct {
	// Load reads the project. It is called again whenever the project may have changed.
	Load func() (*project.Project, error)
	// Slots is how many tasks may run at once, over all queues.
	Slots int
	// Queues defaults to the executor's queue.
	Queues []string
	// Report is given one message at a time about what the worker does.
	Report func(string)
}

// host is a running worker.
type host struct {
	server   server
	name     string
	checkout *checkout
	slots    *semaphore.Weighted
	report   func(string)
	// newsTurns spaces the heartbeats that carry output.
	newsTurns <-chan time.Time
	// stopping ends when the worker has been told to stop.
	stopping context.Context
}

// Work runs tasks until ctx ends. It then stops the jobs in hand, which go to other workers.
func Work(ctx context.Context, options WorkerOptions) error {
	p, err := options.Load()
	if err != nil {
		return err
	}
	if p.Executor == nil {
		return fault.Usagef("the project has no executor, so there is nowhere to take tasks from").
			WithFix("add executor: {temporal: HOST:PORT} to %s", project.FileName)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var reporting sync.Mutex
	h := &host{name: processName(), slots: semaphore.NewWeighted(int64(options.Slots)), stopping: ctx, report: func(message string) {
		reporting.Lock()
		defer reporting.Unlock()
		options.Report(message)
	}}
	h.newsTurns = time.Tick(newsSpacing)
	if h.server, err = connect(ctx, p.Executor, h.name); err != nil {
		return err
	}
	defer h.server.Close()
	h.checkout = &checkout{load: options.Load, warn: h.report}
	h.checkout.current = map[string]*edition{"": h.checkout.open(p)}

	queues := slices.Compact(slices.Sorted(slices.Values(options.Queues)))
	if len(queues) == 0 {
		queues = []string{p.Executor.Queue}
	}
	var polling sync.WaitGroup
	for _, queue := range queues {
		polling.Go(func() { h.server.pulse(ctx, queue, h.name) })
		w := h.newPoller(queue, options.Slots, func(err error) { fail(h.server.failed(err)) })
		if err := w.Start(); err != nil {
			fail(h.server.failed(err))
			break
		}
		polling.Go(func() {
			<-ctx.Done()
			w.Stop()
		})
	}
	if ctx.Err() == nil {
		h.report(fmt.Sprintf("worker %s takes tasks from %s at %s, %d at a time",
			h.name, strings.Join(queues, ", "), p.Executor.Temporal, options.Slots))
	}
	for sleep(ctx, answerTimeout) {
		_ = h.server.outlast(ctx, math.MaxInt64, h.report) // a worker never gives up
	}
	polling.Wait()
	err = h.checkout.close()
	if cause := context.Cause(ctx); is[*fault.Error](cause) {
		return cause
	}
	return err
}

func (h *host) newPoller(queue string, slots int, onFatalError func(error)) worker.Worker {
	w := worker.New(h.server.Client, queue, worker.Options{
		MaxConcurrentActivityExecutionSize: slots,
		WorkerStopTimeout:                  stopLimit,
		// An eager activity would take a slot ahead of the more urgent ones in the queue.
		DisableEagerActivities: true,
		// A workflow takes no time to run, so only a frozen worker would trip the detector.
		DeadlockDetectionTimeout: time.Minute,
		OnFatalError:             onFatalError,
		// Without this, the SDK hashes the whole executable.
		BuildID: fmt.Sprint("partita-", protocolVersion), //nolint:staticcheck
	})
	w.RegisterWorkflowWithOptions(taskWorkflow, workflow.RegisterOptions{Name: taskWorkflowName})
	w.RegisterWorkflowWithOptions(rollCall, workflow.RegisterOptions{Name: rollCallName})
	w.RegisterActivityWithOptions(h.serve, activity.RegisterOptions{Name: jobActivityName})
	return w
}
