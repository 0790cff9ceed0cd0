package scheduler

import (
	"context"
	"sync/atomic"

	"github.com/partita-dev/partita/internal/engine"
)

// lease is a duty that only one of the servers on a ledger has at a time.
type lease struct {
	name string
	held atomic.Pointer[engine.Lease]
}

// take reports whether this server has the duty, taking it if no one has.
func (l *lease) take(ctx context.Context, from *engine.Engine) (bool, error) {
	if l.lost() {
		l.release()
	}
	if l.held.Load() != nil {
		return true, nil
	}
	held, err := from.Hold(ctx, l.name)
	l.held.Store(held)
	return held != nil, err
}

func (l *lease) lost() bool {
	held := l.held.Load()
	return held != nil && held.Check() != nil
}

func (l *lease) free(ctx context.Context, in *engine.Engine) bool {
	held, err := in.Held(ctx, l.name)
	return err == nil && !held
}

func (l *lease) release() {
	if held := l.held.Swap(nil); held != nil {
		held.Release()
	}
}

// takeRole decides whether this server schedules.
func (s *Scheduler) takeRole(ctx context.Context) {
	if s.NoBuild {
		return
	}
	leads, err := s.scheduling.take(ctx, s.State().Engine)
	if ctx.Err() != nil {
		return
	}
	s.report(NoLease, err)
	role, news := Scheduling, "scheduling"
	if !leads {
		role, news = Standby, "standing by, to schedule when no other server does"
		s.builds.drain(func(r *run) bool { return r.scheduled }, "it was stopped because this server no longer schedules")
	}
	if role != s.State().Role {
		s.Log.Print(news)
		s.change(func(state *State) { state.Role = role })
	}
}
