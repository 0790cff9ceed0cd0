package scheduler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/partita-dev/partita/internal/engine"
)

// checks is the checking of sources. Each runs on its own, so that a slow one holds back only its readers.
type checks struct {
	running sync.WaitGroup
	busy    sync.Map // by name

	mu       sync.Mutex
	failures map[string]error // by name
}

// checkSources starts the checks of each source that has anything unchecked, unless they are running.
func (s *Scheduler) checkSources(ctx context.Context, state *State) {
	var unchecked []string
	for _, d := range state.Survey.Datasets {
		if d.Composite() || d.Unchecked.Empty() {
			continue
		}
		unchecked = append(unchecked, d.Name)
		if _, busy := s.checks.busy.LoadOrStore(d.Name, nil); busy {
			continue
		}
		s.checks.running.Go(func() {
			settled, err := state.wary.Patient().CheckSource(ctx, d.Name, d.Unchecked.Time(), state.Survey.Now, s.logFinding)
			s.checks.busy.Delete(d.Name)
			if ctx.Err() == nil {
				s.editCheckFailures(func(failures map[string]error) { failures[d.Name] = err })
			}
			// For a source that keeps changing, the next poll is soon enough.
			if settled {
				s.wake.send()
			}
		})
	}
	s.editCheckFailures(func(failures map[string]error) {
		maps.DeleteFunc(failures, func(name string, _ error) bool { return !slices.Contains(unchecked, name) })
	})
}

func (s *Scheduler) editCheckFailures(edit func(map[string]error)) {
	c := &s.checks
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures == nil {
		c.failures = map[string]error{}
	}
	edit(c.failures)
	var all []error
	for _, name := range slices.Sorted(maps.Keys(c.failures)) {
		all = append(all, c.failures[name])
	}
	s.report(CannotCheck, errors.Join(all...))
}

func (s *Scheduler) logFinding(f engine.Finding) {
	prefix := ""
	if f.Warning {
		prefix = "warning: "
	}
	s.Log.Printf("%s%s %s: %s", prefix, f.Dataset, f.Partition, f.Summary())
}
