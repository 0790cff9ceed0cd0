package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/taskqueue/v1"

	"github.com/partita-dev/partita/internal/job"
)

// A running job's output travels in its heartbeats, which the coordinator can read only one task at a time.
// So that it need ask about no silent task, a worker announces each task with news as it does its own pulse.
const (
	newsInterval = time.Second
	// beatLimit is how much of the end of the output a heartbeat carries.
	beatLimit = 32 << 10
	// A worker sends at most one heartbeat for news in this time, however many jobs it runs.
	newsSpacing = 125 * time.Millisecond
)

func newsQueue(queue string) *taskqueue.TaskQueue { return noticeQueue("partita/output/", queue) }

// relay sends a task's output whenever it has grown and turns allows, until ctx ends.
func (h *heart) relay(ctx context.Context, turns <-chan time.Time) {
	for sent := 0; sleep(ctx, newsInterval); {
		if h.output.Size() == sent {
			continue
		}
		select {
		case <-turns:
		case <-ctx.Done():
			return
		}
		sent = h.output.Size()
		h.confirm(ctx)
		h.server.announce(ctx, newsQueue(h.task.TaskQueue), h.task.WorkflowExecution.ID, newsInterval)
	}
}

// readNews passes the output of running tasks on to their logs, for as long as the watch lasts.
func (w *watch) readNews() {
	for sleep(w.ctx, newsInterval) {
		flights := w.flights()
		if len(flights) == 0 || time.Since(flights[0].since) < newsInterval {
			continue
		}
		announced, _ := w.server.announced(w.ctx, newsQueue(w.queue)) // an outage is told of elsewhere
		flights = slices.DeleteFunc(flights, func(f *flight) bool { return !announced[f.id].After(f.newsRead) })
		slices.SortFunc(flights, func(a, b *flight) int { return a.newsRead.Compare(b.newsRead) })
		ctx, cancel := context.WithTimeout(w.ctx, answerTimeout)
		var asking sync.WaitGroup
		for _, f := range flights[:min(len(flights), describedAtOnce)] {
			asking.Go(func() {
				f.newsRead = announced[f.id]
				if try, runID := w.server.startedTry(ctx, f.id); try != nil && standingOfTry(try) == begun {
					f.start.Begin()
					f.transcript.take(runID, int64(try.GetAttempt()), try.GetLastWorkerIdentity(), lastBeat(try).Output)
				}
			})
		}
		asking.Wait()
		cancel()
	}
}

// transcript pieces a task's log together from the ends of its output, as they come from workers.
type transcript struct {
	mu  sync.Mutex
	log *job.Tail
	// runID is the run whose output it takes, or "" if there is none.
	runID string
	// try is the last that was heard from, and began the size of the log before its output.
	try   int64
	began int
}

func (t *transcript) follow(runID string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.runID, t.try = runID, 0
}

func (t *transcript) take(runID string, try int64, worker string, end []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if runID == t.runID {
		t.splice(try, worker, end)
	}
}

// finish takes the end of the output from a worker's answer, and nothing after it.
func (t *transcript) finish(out outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.runID = ""
	if out.Try > 0 {
		t.splice(out.Try, out.Worker, out.Log)
	}
}

func (t *transcript) splice(try int64, worker string, end []byte) {
	if try != t.try {
		if try > 1 {
			_, _ = fmt.Fprintf(t.log,
				"partita: the task lost its worker, and this is its try %d, on %s\n", try, worker) // a tail takes any write
		}
		t.try, t.began = try, t.log.Size()
	}
	t.log.Splice(t.began, string(end))
}
