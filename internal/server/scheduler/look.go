package scheduler

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/server/survey"
)

// While builds run, the survey is renewed at most this often, and for at most a fifth of the time.
const (
	leastRest   = 200 * time.Millisecond
	restPerWork = 4
)

// spellsNote keeps since when partitions have been stale, so that a restart does not put off their deadlines.
const spellsNote = "stale since"

// stores is what the scheduler knows of the stores' health.
type stores struct {
	lookout engine.Lookout
	// busy has, by name, the datasets whose silent stores are being waited for.
	busy    sync.Map
	running sync.WaitGroup
}

// look surveys the stores and the ledger. A store that is down or silent holds back only its own readers.
func (s *Scheduler) look(ctx context.Context) {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	e, now := s.State().Engine.Wary(&s.stores.lookout), s.Now().Unix()
	err := s.survey(ctx, e, nil, now, (*engine.Engine).Survey)
	if err != nil && ctx.Err() == nil {
		if _, err = e.Builds(ctx, 1); err == nil {
			part, leftOut := e.Readable(ctx, now)
			err = s.survey(ctx, part, leftOut, now, (*engine.Engine).Survey)
		}
	}
	if ctx.Err() == nil {
		s.report(LedgerDown, err)
	}
	if err == nil {
		s.saveSpells(ctx)
	}
}

// recall brings the survey up with the ledger. If that fails, the next round says why.
func (s *Scheduler) recall(ctx context.Context) {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	state := s.State()
	recall := func(e *engine.Engine, ctx context.Context, now int64, use func(engine.Outlook)) error {
		return e.Recall(ctx, now, state.Survey.Unavailable, use)
	}
	_ = s.survey(ctx, state.wary, state.leftOut, state.Survey.Now, recall)
}

type surveyFunc func(e *engine.Engine, ctx context.Context, now int64, use func(engine.Outlook)) error

func (s *Scheduler) survey(ctx context.Context, e *engine.Engine, leftOut error, now int64, by surveyFunc) error {
	var fresh *survey.Survey
	spells := s.State().Survey.Spells
	if err := by(e, ctx, now, func(o engine.Outlook) { fresh = survey.New(o, e.Project, spells) }); err != nil {
		return err
	}
	s.change(func(state *State) {
		if !fresh.SameStates(state.Survey) {
			state.Version++
		}
		state.Survey, state.wary, state.leftOut = fresh, e, leftOut
	})
	s.report(Unreadable, errors.Join(outagesOf(fresh), leftOut))
	return nil
}

// outagesOf names the datasets whose stores have failed, and their readers.
func outagesOf(s *survey.Survey) error {
	var outages []error
	var readers []string
	for _, d := range s.Datasets {
		if d.Unreadable != "" {
			outages = append(outages, fmt.Errorf("%s: %s", d.Name, strings.TrimPrefix(d.Unreadable, d.Name+": ")))
		} else if d.HeldBy != nil {
			readers = append(readers, d.Name)
		}
	}
	if outages != nil && readers != nil {
		outages = append(outages, fmt.Errorf("held back with it: %s", strings.Join(readers, ", ")))
	}
	return errors.Join(outages...)
}

// readSilentStores waits for each silent store beside the rounds, and asks for one when it has answered.
func (s *Scheduler) readSilentStores(ctx context.Context, state *State) {
	e := state.Engine.Wary(&s.stores.lookout)
	for _, name := range s.stores.lookout.Silent() {
		if _, busy := s.stores.busy.LoadOrStore(name, nil); busy {
			continue
		}
		s.stores.running.Go(func() {
			news := e.ReadSilent(ctx, name, state.Survey.Now)
			s.stores.busy.Delete(name)
			if news {
				s.wake.send()
			}
		})
	}
}

// loadSpells returns nil if there are none to be had. Stale partitions then count from now.
func (s *Scheduler) loadSpells(ctx context.Context, e *engine.Engine) (spells map[string][]survey.Spell) {
	s.savedSpells, _ = e.Note(ctx, spellsNote)
	_ = json.Unmarshal(s.savedSpells, &spells)
	return spells
}

func (s *Scheduler) saveSpells(ctx context.Context) {
	state := s.State()
	note, _ := json.Marshal(state.Survey.Spells) // it holds only text and numbers
	untouched := s.savedSpells == nil && len(state.Survey.Spells) == 0
	if !untouched && !bytes.Equal(note, s.savedSpells) && state.Engine.SetNote(ctx, spellsNote, note) == nil {
		s.savedSpells = note
	}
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
		case <-s.ledgerMoved:
		}
		began := time.Now()
		s.recall(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(max(leastRest, restPerWork*time.Since(began))):
		}
	}
}
