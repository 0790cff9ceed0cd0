package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

// Built is the answer to `build`.
type Built struct {
	ID      int64 `json:"id,omitempty"`
	Built   Sets  `json:"built"`
	Failed  Sets  `json:"failed"`
	Blocked Sets  `json:"blocked"`
	Waiting Sets  `json:"waiting"`
	Absent  Sets  `json:"absent"`
	// Rejected is the sources' partitions that were needed or checked, and have failed a check.
	Rejected Sets `json:"rejected"`
	// Checks holds the first few checks that were not passed, warnings too.
	Checks []Finding `json:"checks,omitempty"`
	// Trusted counts the partitions that were already there when first seen, and count as fresh.
	Trusted int64 `json:"trusted"`
	// Disturbed was built while an input or a watched file changed, and is stale.
	Disturbed Sets `json:"disturbed,omitempty"`
	// SetAside says where the content of altered partitions went before they were replaced.
	SetAside []build.Copy `json:"set_aside,omitempty"`
	// Failures holds the first few failed tasks.
	Failures []ledger.Task `json:"failures,omitempty"`
	// Reasons says why what is left is left.
	Reasons     []Reason `json:"reasons"`
	Interrupted bool     `json:"interrupted,omitempty"`
	// Untried counts the partitions that --fail-fast kept from being built.
	Untried int64 `json:"untried,omitempty"`
	// OK is set when no job failed, and all that was asked for is there.
	OK bool `json:"ok"`
}

// Build builds what is missing or stale. If it got as far as planning, it returns an answer even with an error.
// A store that cannot be read holds back just what needs it.
func (e *Engine) Build(ctx context.Context, req Request, options build.Options) (answer *Built, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.unreadable, s.looksBack = cmp.Or(s.unreadable, &unreadable{}), true
	s.leaveOutFailed()
	if req.Target == "" && req.Datasets == nil && !options.Background {
		s.watched = e.gatedSources()
	}
	if err := s.aim(ctx, true); err != nil {
		return nil, err
	}
	s.world.Unasked = options.Background
	var trusted int64
	err = s.observeAndUpdate(ctx, func() error {
		for _, d := range s.graph.Datasets {
			trusted += s.world.TellTrusted(d).Count()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if trusted > 0 {
		e.warn(fmt.Sprintf("took %d of the partitions on trust: what was already there counts as fresh\n"+
			"    if one is not, `partita restate DATASET SPEC` lets the next build overwrite it", trusted))
	}
	setup := build.Setup{
		Project: e.Project, Loaded: e.loaded, Ledger: e.ledger, Book: s.book, Stores: s.backend, Checker: s.backend.Checker(),
		Targets: s.targets, Reach: s.reach, Flags: s.flags(),
		Runner:  func() (build.Runner, error) { return s.backend.Runner(ctx) },
		Recover: s.recoverOthers, Warn: e.warn,
	}
	if options.Background {
		setup.Explain = func(p *plan.Plan) string { return s.causeOf(ctx, p) }
	}
	result, err := build.Run(ctx, setup, options)
	if err == nil && ctx.Err() == nil {
		err = s.lookAtWritten(ctx, result.Built)
	}
	err = errors.Join(s.unreadable.err(), err)
	s.warnPassedOver(result.Plan)
	s.warnOfFailedRuns(func(i int) partition.Set { return result.Built[i] })
	if err == nil && !options.Background {
		s.warnOfClaims(result.Plan)
	}
	sets := func(byIndex []partition.Set) Sets {
		return setsOf(s.graph, func(i int) partition.Set { return byIndex[i] })
	}
	answer = &Built{
		ID: result.ID, Built: sets(result.Built), Failed: sets(result.Failed), Blocked: sets(result.Blocked),
		Waiting: sets(result.Waiting), Absent: sets(result.Absent), Disturbed: sets(result.Disturbed),
		Rejected: sets(result.Rejected), Checks: result.Findings,
		Trusted: trusted, SetAside: result.SetAside, Failures: result.Failures, Reasons: leftOver(reasonsOf(result.Plan)),
		Interrupted: result.Interrupted, Untried: result.Untried, OK: err == nil && result.OK(),
	}
	for _, name := range slices.Sorted(maps.Keys(answer.Disturbed)) {
		set := answer.Disturbed[name]
		e.warn(fmt.Sprintf("%s %s is left stale: %s\n    build again once that has come to rest", name, Describe(set.Dataset, set.Set), state.Disturbed))
	}
	return answer, err
}
