package scheduler

import (
	"context"
	"time"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/survey"
)

// While builds run, the survey is renewed at most this often, and for at most a fifth of the time.
const (
	leastRest   = 200 * time.Millisecond
	restPerWork = 4
)

// look surveys the stores and the ledger. A store that is down holds back only its own readers.
func (s *Scheduler) look(ctx context.Context) {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	e, now := s.State().Engine, s.Now().Unix()
	var unreadable error
	err := s.survey(ctx, e, now, (*engine.Engine).Survey)
	if err != nil && ctx.Err() == nil {
		if _, err = e.Builds(ctx, 1); err == nil {
			e, unreadable = e.Readable(ctx, now)
			err = s.survey(ctx, e, now, (*engine.Engine).Survey)
		}
	}
	if ctx.Err() == nil {
		s.report(Unreadable, unreadable)
		s.report(LedgerDown, err)
	}
}

// recall brings the survey up with the ledger. If that fails, the next round says why.
func (s *Scheduler) recall(ctx context.Context) {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	state := s.State()
	recall := func(e *engine.Engine, ctx context.Context, now int64, use func(*plan.Plan)) error {
		return e.Recall(ctx, now, state.Survey.Unavailable, use)
	}
	_ = s.survey(ctx, state.readable, state.Survey.Now, recall)
}

func (s *Scheduler) survey(ctx context.Context, e *engine.Engine, now int64, by func(*engine.Engine, context.Context, int64, func(*plan.Plan)) error) error {
	var fresh *survey.Survey
	if err := by(e, ctx, now, func(p *plan.Plan) { fresh = survey.New(p, e.Project) }); err != nil {
		return err
	}
	s.change(func(state *State) {
		if !fresh.SameStates(state.Survey) {
			state.Version++
		}
		state.Survey, state.readable = fresh, e
	})
	return nil
}

// Changed tells the scheduler that a request has written to the ledger. State shows the change once it returns.
func (s *Scheduler) Changed(ctx context.Context) {
	s.recall(ctx)
	s.wake.send()
}

// followBuilds keeps the survey live while builds commit.
func (s *Scheduler) followBuilds(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.stir:
		}
		began := time.Now()
		s.recall(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(max(leastRest, restPerWork*time.Since(began))):
		}
	}
}
