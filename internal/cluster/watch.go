package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A queue from which nothing has come for this long is looked into.
	quietLimit = time.Second
	// outageLimit is how long a build waits for a server that has gone away.
	outageLimit = 2 * time.Minute
	// A live worker renews its long poll each minute.
	pollerLife = 75 * time.Second
)

// watch looks after one queue while tasks wait on it, so that no silence goes unexplained.
type watch struct {
	server server
	warn   func(string)
	queue  string
	// ctx ends, with the cause, when the server has been away for too long.
	ctx context.Context
	end context.CancelCauseFunc
	// manned is set while some worker shows a pulse, which spares the roll calls.
	manned atomic.Bool

	mu       sync.Mutex
	tasks    map[string]*flight // by the id of the workflow
	heard    time.Time
	refusals map[refusal]bool // those that were warned of
}

type refusal struct{ worker, dataset string }

// join returns a queue's watch, which lasts until all who joined have left.
func (r *Runner) join(queue string, f *flight) *watch {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.watches[queue]
	if w == nil {
		w = &watch{
			server: r.server, warn: r.warn, queue: queue,
			tasks: map[string]*flight{}, heard: time.Now(), refusals: map[refusal]bool{},
		}
		w.ctx, w.end = context.WithCancelCause(context.Background())
		r.watches[queue] = w
		go w.run()
		go w.takeBack()
		go w.readNews()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tasks[f.id] = f
	return w
}

func (r *Runner) leave(w *watch, id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.tasks, id)
	if len(w.tasks) == 0 {
		w.end(nil)
		delete(r.watches, w.queue)
	}
}

// flights returns the tasks that have joined, oldest first.
func (w *watch) flights() []*flight {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.tasks), func(a, b *flight) int { return a.since.Compare(b.since) })
}

// hear notes that a worker has answered.
func (w *watch) hear() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard = time.Now()
}

func (w *watch) quiet() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.heard) >= quietLimit
}

func (w *watch) run() {
	var called time.Time
	var told bool
	for sleep(w.ctx, quietLimit) {
		if !w.quiet() {
			continue
		}
		if err := w.server.outlast(w.ctx, outageLimit, w.warn); err != nil {
			w.end(err)
			return
		}
		if w.manned.Load() {
			told = false
			continue
		}
		if time.Since(called) < rollCallInterval {
			continue
		}
		called = time.Now()
		if deserted, _ := w.server.deserted(w.ctx, w.queue); !deserted { // an outage is told of above
			told = false
		} else if w.quiet() && !told {
			told = true
			w.warn(fmt.Sprintf("no worker answers on the queue %s at %s, so its tasks are waiting\n    %s",
				w.queue, w.server.Temporal, startAWorker(w.queue)))
		}
	}
}

// anotherMayTake reports whether an outcome is a refusal, and some worker on the queue has yet to refuse the task.
// A worker that refused one task may well take the next, which reads other rows.
func (d *dispatch) anotherMayTake(ctx context.Context, out outcome) bool {
	if out.Failure == nil || !out.Failure.Refused {
		return false
	}
	d.refusedBy = append(d.refusedBy, out.Worker)
	workers := d.server.workers(ctx, d.watch.queue)
	hope := slices.ContainsFunc(workers, func(name string) bool { return !slices.Contains(d.refusedBy, name) })
	if hope {
		d.watch.warnOfRefusal(d.task.Dataset, out)
	}
	return hope
}

func (w *watch) warnOfRefusal(dataset string, out outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusals[refusal{out.Worker, dataset}] {
		return
	}
	w.refusals[refusal{out.Worker, dataset}] = true
	w.warn(fmt.Sprintf("the worker %s %s; the other workers are asked\n    %s",
		out.Worker, out.Failure.Message, out.Failure.Fix))
}

// outlast returns once the server answers or ctx ends. It tells of an outage, and fails if one passes the limit.
func (s server) outlast(ctx context.Context, limit time.Duration, tell func(string)) error {
	began := time.Now()
	for away := false; ; away = true {
		err := s.ping(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			if away {
				tell(fmt.Sprintf("Temporal at %s is back", s.Temporal))
			}
			return nil
		case time.Since(began) > limit:
			return s.unreachable(err)
		case !away:
			tell(fmt.Sprintf("Temporal at %s does not answer; waiting for it", s.Temporal))
		}
		sleep(ctx, retryPause)
	}
}
