// Package scheduler keeps a project built. It holds no record of what is owed: each
// round asks the stores and the ledger, so a restart catches up by itself, once.
package scheduler

import (
	"context"
	"log"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/server/survey"
)

// Options are a scheduler's settings.
type Options struct {
	// Load reads the project as it now stands on disk.
	Load func() (*project.Project, error)
	// Poll is the longest time between two looks at the stores.
	Poll time.Duration
	// NoBuild stops it from building unasked.
	NoBuild bool
	// Pool is the slots that all its builds share.
	Pool *build.Pool
	// Grace is how long running tasks have to finish once the scheduler is told to stop.
	Grace time.Duration
	// AlertInterval is the least time between two messages to one webhook. The default is a second.
	AlertInterval time.Duration
	// AlertDelay is how long a problem must last, or be over, before that is told. The default is five seconds.
	AlertDelay time.Duration
	// URL is the address at which people reach the page, for alerts to link to.
	URL string
	Log *log.Logger
	// Now and After are the clock by which partitions fall due.
	Now   func() time.Time
	After func(time.Duration) <-chan time.Time
}

// Role is what a server does unasked.
type Role string

// The roles.
const (
	Scheduling Role = "scheduling"
	Standby    Role = "standby" // another server on the same ledger schedules
	Watching   Role = "watching"
)

// State is what a scheduler knows at one moment. It is a value: nothing in it is changed later.
type State struct {
	// Engine serves the last project that loaded.
	Engine *engine.Engine
	Survey *survey.Survey
	// Version changes whenever Survey would be shown differently, even across restarts.
	Version  int64
	Role     Role
	Problems map[Trouble]string
	// Since has the time at which each of the problems began.
	Since map[Trouble]int64

	// wary is Engine as the scheduler uses it: less the datasets that cannot be asked about, and waiting for no silent store.
	wary *engine.Engine
	// leftOut is why some datasets could not even be surveyed in the last round.
	leftOut error
}

// Trouble is something that keeps a scheduler from doing all its work.
type Trouble string

// The troubles, as the page and the log title them.
const (
	BrokenEdit  Trouble = "The edited project does not load; the last good one runs on"
	Unreadable  Trouble = "Some datasets cannot be read; the others run on"
	LedgerDown  Trouble = "The ledger cannot be used"
	NoWorker    Trouble = "Tasks cannot run, for want of a worker"
	NoLease     Trouble = "This server cannot take the lease to schedule"
	CannotBuild Trouble = "The last scheduled build could not go on"
	CannotCheck Trouble = "The checks of a source could not go on"
	AlertsStuck Trouble = "Alerts cannot be delivered; they will be sent when they can"
)

// Scheduler runs one project. Its methods are safe for concurrent use.
type Scheduler struct {
	Options

	state atomic.Pointer[State]
	// changing orders the changes of state, and surveying keeps an older survey from replacing a newer.
	changing, surveying sync.Mutex
	warned              sync.Map

	// wake asks for a round, and ledgerMoved only for a new look at the ledger.
	wake, ledgerMoved signal
	// alerted asks for alerts to be brought up to date.
	alerted    signal
	scheduling lease
	builds     builds
	checks     checks
	stores     stores
	// savedSpells is what the ledger was last told of stale partitions.
	savedSpells []byte
	// loaded is the stamp of the project's files when the scheduler opened.
	loaded uint64
}

// signal is a request that is made once, however often it is sent before it is heard.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Open opens a project's ledger and takes the first survey. The caller must Close the scheduler.
func Open(ctx context.Context, p *project.Project, options Options) (*Scheduler, error) {
	s := &Scheduler{
		Options: options, scheduling: lease{name: "scheduler"}, loaded: p.StampFiles(),
		wake: make(signal, 1), ledgerMoved: make(signal, 1), alerted: make(signal, 1),
	}
	e, err := engine.Open(ctx, p, s.warn)
	if err != nil {
		return nil, err
	}
	s.state.Store(&State{
		Engine: e, wary: e.Wary(&s.stores.lookout), Survey: &survey.Survey{Spells: s.loadSpells(ctx, e)},
		Version: time.Now().UnixMilli(), Role: Watching,
	})
	s.look(ctx)
	s.takeRole(ctx)
	return s, nil
}

// Close gives up the scheduler's lease, and closes the ledger.
func (s *Scheduler) Close() error {
	s.scheduling.release()
	return s.State().Engine.Close()
}

// State returns what the scheduler knows now.
func (s *Scheduler) State() *State { return s.state.Load() }

// Run schedules until ctx ends. It then starts no more tasks, and returns when the running ones have ended.
func (s *Scheduler) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	for _, loop := range []func(context.Context){s.watch, s.watchWorkers, s.followBuilds, s.sendAlerts} {
		loops.Go(func() { loop(ctx) })
	}
	defer s.stores.running.Wait()
	defer s.checks.running.Wait()
	defer s.stopBuilds()
	s.act(ctx)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-s.After(s.untilNextRound()):
		}
		s.reload(ctx)
		s.look(ctx)
		s.takeRole(ctx)
		s.act(ctx)
	}
}

func (s *Scheduler) untilNextRound() time.Duration {
	now := s.Now()
	// An event that has passed since the survey is met at once, unless the survey itself cannot be renewed.
	if state := s.State(); state.Problems[LedgerDown] == "" {
		if next := state.Survey.NextEvent(); next <= now.Add(s.Poll).Unix() {
			return time.Unix(next, 0).Sub(now)
		}
	}
	return s.Poll
}

// act has new data checked, starts a build for whatever no other build is seeing to, and has the alerts sent.
func (s *Scheduler) act(ctx context.Context) {
	s.alerted.send()
	state := s.State()
	s.readSilentStores(ctx, state)
	if state.Role == Scheduling && ctx.Err() == nil {
		s.checkSources(ctx, state)
	}
	if state.Role != Scheduling || state.Problems[LedgerDown] != "" || !state.Survey.HasWork() || ctx.Err() != nil {
		s.report(CannotBuild, nil)
		return
	}
	// start returns once the build has announced its plan, so that the next one leaves that work alone.
	options := build.Options{Command: "serve", Background: true}
	_, _ = s.start(ctx, state.wary, engine.Request{Now: state.Survey.Now}, options) // it reports its own end
}

func (s *Scheduler) change(edit func(*State)) {
	s.changing.Lock()
	defer s.changing.Unlock()
	state := *s.State()
	edit(&state)
	s.state.Store(&state)
}

// report notes that a trouble has begun, or with no error that it is over. It logs only changes.
func (s *Scheduler) report(trouble Trouble, err error) {
	s.change(func(state *State) {
		known := state.Problems[trouble]
		if err == nil && known == "" || err != nil && err.Error() == known {
			return
		}
		problems, since := map[Trouble]string{}, map[Trouble]int64{}
		maps.Copy(problems, state.Problems)
		maps.Copy(since, state.Since)
		state.Problems, state.Since = problems, since
		if err == nil {
			delete(problems, trouble)
			delete(since, trouble)
			if trouble == Unreadable || trouble == LedgerDown || trouble == NoWorker { // the next build will tell
				delete(problems, CannotBuild)
			}
			s.Log.Printf("no longer so: %s", trouble)
			return
		}
		problems[trouble] = err.Error()
		if known == "" {
			since[trouble] = s.Now().Unix()
		}
		s.Log.Printf("%s:\n%v", trouble, err)
	})
}

// warn logs a warning once, although each round may raise it again.
func (s *Scheduler) warn(text string) {
	const forgottenAfter = 24 * time.Hour
	if _, known := s.warned.LoadOrStore(text, nil); !known {
		s.Log.Printf("warning: %s", text)
		time.AfterFunc(forgottenAfter, func() { s.warned.Delete(text) })
	}
}
