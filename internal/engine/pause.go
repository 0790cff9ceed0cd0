package engine

import (
	"context"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
)

const (
	// A server that is alive confirms a pause within a second. One that has died is known to be within 15.
	pauseLimit = 30 * time.Second
	pausePoll  = 50 * time.Millisecond
)

// Paused is the answer to `pause` and `resume`.
type Paused struct {
	Datasets []string `json:"datasets"`
	Paused   bool     `json:"paused"`
	// Running is what builds have in hand: tasks that had begun, and those of builds that were asked for.
	Running Sets `json:"running"`
}

// Pause stops schedulers from building some datasets, or lets them again.
// Once a pause has returned, none of their tasks or retries starts unasked.
func (e *Engine) Pause(ctx context.Context, req Request, paused bool) (answer *Paused, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	names, err := s.match(req.Target, true)
	if err != nil {
		return nil, err
	}
	if err := s.loadWithoutStores(ctx, names); err != nil {
		return nil, err
	}
	var datasets []*graph.Dataset
	for _, name := range names {
		datasets = append(datasets, s.graph.Dataset(name).AllOutputs()...)
	}
	err = s.book.Update(ctx, func() error {
		for _, d := range datasets {
			if paused {
				s.world.Pause(d)
			} else {
				s.world.Resume(d)
			}
		}
		return nil
	})
	if err == nil && paused {
		err = s.awaitBrakes(ctx, datasets)
	}
	if err != nil {
		return nil, err
	}
	running := make([]partition.Set, len(s.graph.Datasets))
	for _, d := range datasets {
		running[d.Index] = s.world.Record(d).Claimed("")
	}
	return &Paused{names, paused, setsOf(s.graph, func(i int) partition.Set { return running[i] })}, nil
}

// inheritPause keeps a dataset paused when an edit of its place has given it a new record.
func (s *session) inheritPause(ctx context.Context, d *graph.Dataset) error {
	if !slices.ContainsFunc(s.finder.byName[d.Name], func(earlier ledger.Listed) bool { return !earlier.Format1 }) {
		return nil
	}
	paused, err := s.book.WasPaused(ctx, d.Name)
	if paused {
		s.world.Pause(d)
	}
	return err
}

// ForgetFailures lets a scheduler try again what failed of some datasets, once their jobs or their settings have been edited.
func (e *Engine) ForgetFailures(ctx context.Context, names []string, now int64) (err error) {
	s := e.newSession(Request{Now: now})
	defer s.close(&err)
	if err := s.loadWithoutStores(ctx, names); err != nil {
		return err
	}
	return s.book.Update(ctx, func() error {
		for _, name := range names {
			s.world.ForgetFailures(s.graph.Dataset(name))
		}
		return nil
	})
}

// loadWithoutStores makes do with the key values that the ledger knows. An outage is when a brake is wanted most.
func (s *session) loadWithoutStores(ctx context.Context, names []string) error {
	s.unreadable = &unreadable{asksNoStore: true}
	if err := s.bind(ctx, names); err != nil {
		return err
	}
	return s.load(ctx)
}

// awaitBrakes returns once each scheduled build that has queued tasks of some datasets has withdrawn them, or has died.
func (s *session) awaitBrakes(ctx context.Context, datasets []*graph.Dataset) error {
	deadline := time.Now().Add(pauseLimit)
	for _, d := range datasets {
		for {
			starting, err := s.isStarting(ctx, d)
			if err != nil {
				return err
			}
			if !starting {
				break
			}
			if time.Now().After(deadline) {
				return fault.Storagef("%s is paused, but the server has not withdrawn its queued tasks within %s", d.Name, pauseLimit).
					WithFix("see whether the server and its executor are well; to wait again, pause it again")
			}
			time.Sleep(pausePoll)
			if err := s.book.Refresh(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) isStarting(ctx context.Context, d *graph.Dataset) (bool, error) {
	record := s.world.Record(d)
	for _, claim := range record.Claims {
		if !claim.Starting || !record.Paused { // someone may have resumed it meanwhile
			continue
		}
		if alive, err := s.ledger.Held(ctx, claim.Owner); alive || err != nil {
			return alive, err
		}
	}
	return false, nil
}
