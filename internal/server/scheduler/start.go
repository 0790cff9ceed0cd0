package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/engine"
)

// Build starts a build that someone has asked for. Unlike the scheduler's own, it takes
// whatever the brakes hold. It returns once the build has a plan.
func (s *Scheduler) Build(ctx context.Context, req engine.Request, options build.Options) (*Build, error) {
	options.Command = commandOf(req)
	return s.start(ctx, s.State().Engine, req, options)
}

func commandOf(req engine.Request) string {
	words := []string{"build", req.Target, req.Spec}
	for _, filter := range req.Where {
		words = append(words, "--where", filter)
	}
	flags := map[string]bool{"--missing": req.Missing, "--force": req.Force, "--only": req.Only, "--allow-loss": req.AllowLoss}
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		if flags[flag] {
			words = append(words, flag)
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// start runs a build in the background, and waits until it has begun its tasks or has ended. The build outlives ctx.
func (s *Scheduler) start(ctx context.Context, e *engine.Engine, req engine.Request, options build.Options) (*Build, error) {
	running, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	starting, drain := context.WithCancel(running)
	r := &run{
		Build:     Build{Command: options.Command, State: engine.Running, Started: time.Now().UTC()},
		scheduled: options.Background, drain: drain, cancel: cancel,
	}
	if err := s.builds.add(r); err != nil {
		cancel(nil)
		return nil, err
	}
	type answer struct {
		build Build
		err   error
	}
	begun := make(chan answer, 1)
	var once sync.Once
	options.Pool, options.Drain = s.Pool, starting.Done()
	options.Found = s.logFinding
	options.Progress = func(p build.Progress) {
		s.builds.progress(r, p)
		// Only this goroutine writes r.Build, so it may read it without the lock.
		once.Do(func() {
			s.Log.Printf("build %s started (%s): %d to build", r.ID, cmp.Or(r.Cause, r.Command), r.Planned)
			begun <- answer{r.Build, nil}
		})
		for _, task := range p.Failures {
			s.Log.Printf("%s %s failed: %s", task.Dataset, task.Partitions, task.Error)
		}
		s.ledgerMoved.send()
	}
	go func() {
		defer s.builds.running.Done()
		defer cancel(nil)
		result, err := e.Build(running, req, options)
		if running.Err() == nil && r.scheduled {
			s.report(CannotBuild, err)
		}
		// The last commit is shown, and the next round is asked for, before the build counts as ended.
		if r.ID != "" {
			s.recall(context.WithoutCancel(running))
		}
		// What waited for this build can go on now. After an error or a cancellation, the next poll is soon enough,
		// and so it is for inputs that keep changing under their tasks.
		if r.ID != "" && err == nil && running.Err() == nil && len(result.Disturbed) == 0 {
			s.wake.send()
		}
		ended := s.builds.end(r, result, err)
		if ended.ID != "" {
			s.Log.Printf("build %s %s: %d built, %d failed", ended.ID, ended.State, ended.Built, ended.Failed)
		}
		once.Do(func() { begun <- answer{ended, err} })
	}()
	select {
	case a := <-begun:
		return &a.build, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// stopBuilds lets running tasks finish within the grace period, and then stops them.
func (s *Scheduler) stopBuilds() {
	b := &s.builds
	b.mu.Lock()
	b.stopping = true
	runs, busy := slices.Clone(b.runs), b.totals.Running > 0
	for _, r := range runs {
		r.drainFor("it was stopped with the server")
	}
	b.mu.Unlock()
	if busy {
		s.Log.Printf("stopping: running tasks have %s to finish", s.Grace)
	}
	overdue := time.AfterFunc(s.Grace, func() {
		for _, r := range runs {
			r.cancel(nil)
		}
	})
	defer overdue.Stop()
	b.running.Wait()
}
