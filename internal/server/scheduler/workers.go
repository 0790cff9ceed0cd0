package scheduler

import (
	"context"
	"time"

	"github.com/partita-dev/partita/internal/engine"
)

// watchWorkers tells of a queue with no worker, even before a task waits on it.
func (s *Scheduler) watchWorkers(ctx context.Context) {
	var census engine.Census
	defer census.Close()
	for {
		state := s.State()
		err := census.Take(ctx, state.Engine.Project)
		if ctx.Err() != nil {
			return
		}
		s.report(NoWorker, err)
		if err == nil && state.Problems[NoWorker] != "" { // a build may have failed for want of Temporal
			s.wake.send()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(engine.CensusInterval):
		}
	}
}
