package engine

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/partition"
)

const (
	// A scheduler waits for a store twice as long as that usually takes, and this much more.
	patience = 2 * time.Second
	// Once one store has kept a survey waiting, the others have only this much more, since they may share its fate.
	littlePatience = 100 * time.Millisecond
	// A store that takes this long to fail is not asked again by those who have other work.
	slowFailure = 500 * time.Millisecond
)

// errSilent stands for the answer of a store that was not waited for.
var errSilent = errors.New("its store has not answered yet")

// Lookout keeps a scheduler from waiting for one store while the others have work.
// It remembers which cannot be read, and how long each takes. It is safe for concurrent use.
type Lookout struct {
	mu     sync.Mutex
	stores map[string]storeHealth // by dataset
}

type storeHealth struct {
	usual time.Duration
	// silent is set while only ReadSilent is to ask it.
	silent bool
	// failure is why it could not be read when it was last asked, or errSilent. It has been so from since on.
	failure error
	since   int64
}

// Wary returns an engine whose commands leave out the datasets whose stores are down or silent, and their readers.
func (e *Engine) Wary(l *Lookout) *Engine {
	wary := *e
	wary.lookout = l
	return &wary
}

// Patient undoes Wary.
func (e *Engine) Patient() *Engine { return e.Wary(nil) }

func (l *Lookout) edit(name string, edit func(*storeHealth)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stores == nil {
		l.stores = map[string]storeHealth{}
	}
	health := l.stores[name]
	edit(&health)
	l.stores[name] = health
}

func (l *Lookout) health(name string) storeHealth {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stores[name]
}

func (l *Lookout) all() map[string]storeHealth {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.stores)
}

// Silent names the datasets that are left out until ReadSilent has had an answer.
func (l *Lookout) Silent() (names []string) {
	for name, health := range l.all() {
		if health.silent {
			names = append(names, name)
		}
	}
	return names
}

// noteFailure records how a survey found a store. An error that was once heard stands until the store has been read.
func (l *Lookout) noteFailure(name string, failure error, now int64) {
	l.edit(name, func(h *storeHealth) {
		if h.failure == nil {
			h.since = now
		}
		if !errors.Is(failure, errSilent) || h.failure == nil {
			h.failure = failure
		}
	})
}

// ask runs one request to a dataset's store, but gives up on a server that is much slower than usual.
func (s *session) ask(ctx context.Context, name string, request func(context.Context) error) error {
	if s.lookout == nil || !s.Project.Datasets[name].Store.Kind.Remote {
		return request(ctx)
	}
	health := s.lookout.health(name)
	if name != s.awaited {
		if health.silent {
			return errSilent
		}
		margin := patience
		if s.keptWaiting.Load() {
			margin = littlePatience
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, 2*health.usual+margin, errSilent)
		defer cancel()
	}
	began := time.Now()
	err := request(ctx)
	took := time.Since(began)
	if err == nil {
		s.lookout.edit(name, func(h *storeHealth) { h.usual = max(took, h.usual*9/10) })
		return nil
	}
	if errors.Is(context.Cause(ctx), errSilent) {
		err = errSilent
	}
	if errors.Is(err, errSilent) || took > slowFailure {
		s.keptWaiting.Store(true)
		s.lookout.edit(name, func(h *storeHealth) { h.silent = true })
	}
	return err
}

// leaveOutFailed spares a wary session the stores that the last survey could not read.
func (s *session) leaveOutFailed() {
	if s.lookout == nil {
		return
	}
	s.unreadable.known = map[string]bool{}
	for name, health := range s.lookout.all() {
		if health.failure != nil && s.Project.Datasets[name] != nil {
			_ = s.unreadable.tolerate(name, health.failure) // it tolerates any
			s.unreadable.known[name] = true
		}
	}
}

// ReadSilent waits for one silent store as long as any command would. It reports whether that is news to a survey.
// The engine must be wary.
func (e *Engine) ReadSilent(ctx context.Context, name string, now int64) (news bool) {
	before := e.lookout.health(name)
	began := time.Now()
	var err error
	if e.Project.Datasets[name] != nil {
		err = e.readOne(ctx, name, now)
	}
	if ctx.Err() != nil {
		return false
	}
	stillSilent := err != nil && time.Since(began) > slowFailure
	e.lookout.edit(name, func(h *storeHealth) { h.silent = stillSilent })
	if err != nil {
		e.lookout.noteFailure(name, err, now)
	}
	return err == nil || errors.Is(before.failure, errSilent)
}

func (e *Engine) readOne(ctx context.Context, name string, now int64) (err error) {
	s := e.newSession(Request{Target: name, Now: now})
	defer s.close(&err)
	s.awaited, s.existenceOnly, s.leavesNoTrace = name, true, true
	if err := s.bind(ctx, []string{name}); err != nil {
		return err
	}
	d := s.graph.Dataset(name)
	s.reach = make([]partition.Set, len(s.graph.Datasets))
	s.reach[d.Index] = d.Begun()
	if err := s.load(ctx); err != nil {
		return err
	}
	if err := s.observe(ctx); err != nil {
		return err
	}
	return s.unreadable.failures[name]
}
