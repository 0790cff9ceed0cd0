package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/semaphore"

	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/testserver"
)

// overtaken is a client that lets something happen just before each termination.
type overtaken struct {
	client.Client
	before func()
}

func (c overtaken) TerminateWorkflow(ctx context.Context, id, runID, reason string, details ...any) error {
	c.before()
	return c.Client.TerminateWorkflow(ctx, id, runID, reason, details...)
}

func TestATaskThatIsTakenAsItIsWithdrawnCountsAsStopped(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := connect(ctx, &project.Executor{Temporal: testserver.StartTemporal(t).Address, Namespace: "default"}, "test")
	check(err)
	defer s.Close()
	const queue = "race"
	w := worker.New(s.Client, queue, worker.Options{LocalActivityWorkerOnly: true})
	w.RegisterWorkflowWithOptions(taskWorkflow, workflow.RegisterOptions{Name: taskWorkflowName})
	check(w.Start())
	defer w.Stop()
	take := func() {
		_, err := s.WorkflowService().PollActivityTaskQueue(ctx, &workflowservice.PollActivityTaskQueueRequest{
			Namespace: s.Namespace, TaskQueue: &taskqueue.TaskQueue{Name: queue},
		})
		check(err)
	}

	for want, meanwhile := range map[error]func(){job.ErrCutShort: take, job.ErrWithdrawn: func() {}} {
		r := &Runner{server: server{overtaken{s.Client, meanwhile}, s.Executor}, withdrawing: semaphore.NewWeighted(1)}
		d := &dispatch{Runner: r, watch: &watch{queue: queue}, id: want.Error()}
		check(d.start(ctx, 0))
		if got := d.withdraw(ctx); !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}

	withdrawn := make(chan struct{})
	close(withdrawn)
	d := &dispatch{Runner: &Runner{server: s}, watch: &watch{queue: queue}, id: "late", task: job.Task{Start: job.Start{Withdrawn: withdrawn}}}
	if _, err := d.answer(ctx); !errors.Is(err, job.ErrWithdrawn) || d.runID != "" {
		t.Errorf("a task that was withdrawn from the start gave %v, and the run %q", err, d.runID)
	}
}
