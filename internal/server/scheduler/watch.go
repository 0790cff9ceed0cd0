package scheduler

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

const watchInterval = time.Second

// watch notices, between rounds, what costs little to notice: an edit, a lease that is free or lost, and others' builds.
func (s *Scheduler) watch(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for known, reachable := s.loaded, true; ; {
		state := s.State()
		reachable = s.watchLedger(ctx, reachable)
		stamp := state.Engine.Project.StampFiles()
		vacant := state.Role == Standby && state.Problems[NoLease] == "" && s.scheduling.free(ctx, state.Engine)
		if stamp != known || vacant || s.scheduling.lost() {
			s.wake.send()
		}
		known = stamp
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// watchLedger reads the history of builds, and reports whether it could. A round may be long in coming or held up,
// so an outage is reported here. Only a round can tell that it is over.
func (s *Scheduler) watchLedger(ctx context.Context, wasReachable bool) bool {
	history, err := s.State().Engine.Builds(ctx, listedBuilds)
	if err != nil {
		if ctx.Err() == nil && s.State().Problems[LedgerDown] == "" {
			s.report(LedgerDown, err)
		}
		return false
	}
	if s.builds.setHistory(history) {
		s.ledgerMoved.send()
	}
	if !wasReachable {
		s.wake.send()
	}
	return true
}

// reload loads the project again. That alone finds a new file that a pattern matches, so every round does it.
func (s *Scheduler) reload(ctx context.Context) {
	old := s.State().Engine
	p, err := s.Load()
	if err == nil && p.Ledger != old.Project.Ledger {
		err = fault.Usagef("the ledger has changed, and a running server cannot move to another").WithFix("restart the server")
	}
	s.report(BrokenEdit, err)
	if err != nil || sameProject(old.Project, p) {
		return
	}
	s.Log.Print("reloaded the project")
	s.change(func(state *State) { state.Engine = old.For(p) })
	if !keepsDatasets(old.Project, p) {
		// Left running, a build would undo the new jobs' work with the old ones.
		s.builds.drain(func(*run) bool { return true }, "it was stopped because the project was edited")
	}
	// An edit may mend a failure although it is no new version of the job: a longer timeout, or a return to an earlier one.
	if edited := editedJobs(old.Project, p); edited != nil && s.State().Role == Scheduling {
		if err := s.State().Engine.ForgetFailures(ctx, edited, s.Now().Unix()); err != nil {
			s.warn(fmt.Sprintf("what had failed before the edit may not be tried again: %v", err))
		}
	}
}

func editedJobs(before, after *project.Project) (names []string) {
	for name, d := range after.Datasets {
		old := before.Datasets[name]
		if old != nil && d.Job != nil && (!reflect.DeepEqual(old.Job, d.Job) || old.Checks.Hash != d.Checks.Hash) {
			names = append(names, name)
		}
	}
	return names
}

func sameProject(a, b *project.Project) bool {
	content := func(p *project.Project) []any {
		return []any{p.Model.Names(), p.Datasets, p.Files, p.Zone, p.Executor, p.Notify, p.History}
	}
	return reflect.DeepEqual(content(a), content(b))
}

// keepsDatasets reports whether every dataset of a project is still built as it was.
func keepsDatasets(before, after *project.Project) bool {
	recipe := func(d *project.Dataset) []any { return []any{d.Definition, d.Store, d.Job, d.Checks.Hash} }
	for name, old := range before.Datasets {
		d := after.Datasets[name]
		if d == nil || !reflect.DeepEqual(recipe(old), recipe(d)) {
			return false
		}
	}
	return true
}
