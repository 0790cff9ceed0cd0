package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/cluster"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
)

// Built is the answer to `build`.
type Built struct {
	ID      int64 `json:"id,omitempty"`
	Built   Sets  `json:"built"`
	Failed  Sets  `json:"failed"`
	Blocked Sets  `json:"blocked"`
	Waiting Sets  `json:"waiting"`
	Absent  Sets  `json:"absent"`
	// Trusted counts the partitions that were already there when first seen, and count as fresh.
	Trusted int64 `json:"trusted"`
	// Failures holds the first few failed tasks.
	Failures []ledger.Task `json:"failures,omitempty"`
	// Reasons says why what is left is left.
	Reasons     []Reason `json:"reasons"`
	Interrupted bool     `json:"interrupted,omitempty"`
	// OK is set when no job failed, and all that was asked for is there.
	OK bool `json:"ok"`
}

// Build builds what is missing or stale. If it got as far as planning, it returns an answer even with an error.
func (e *Engine) Build(ctx context.Context, req Request, options build.Options) (answer *Built, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	if err := s.aim(ctx, true); err != nil {
		return nil, err
	}
	var trusted int64
	err = s.observeAndUpdate(ctx, func() error {
		for _, r := range s.world.Records {
			trusted, r.Untold = trusted+r.Untold.Intersect(r.Present).Count(), nil
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if trusted > 0 {
		e.warn(fmt.Sprintf("took %d of the partitions on trust: what was already there counts as fresh\n    `partita build --force` rebuilds it", trusted))
	}
	var closers []func() error
	result, err := build.Run(ctx, build.Site{
		Project: e.Project, Ledger: e.Ledger, Book: s.book, Stores: s.stores, Targets: s.targets, Reach: s.reach, Flags: s.flags(),
		Runner:  func() (build.Runner, error) { return s.openRunner(ctx, &closers) },
		Recover: s.recoverOthers, Warn: e.warn,
	}, options)
	for _, closeRunner := range closers {
		if closing := closeRunner(); closing != nil {
			err = errors.Join(err, closing)
		}
	}
	s.warnPassedOver(result.Plan)
	sets := func(byIndex []partition.Set) Sets {
		return setsOf(s.graph, func(i int) partition.Set { return byIndex[i] })
	}
	return &Built{
		ID: result.ID, Built: sets(result.Built), Failed: sets(result.Failed), Blocked: sets(result.Blocked), Waiting: sets(result.Waiting), Absent: sets(result.Absent),
		Trusted: trusted, Failures: result.Failures, Reasons: leftOver(reasonsOf(result.Plan)), Interrupted: result.Interrupted, OK: err == nil && result.OK(),
	}, err
}

func leftOver(reasons []Reason) []Reason {
	left := []Reason{}
	for _, reason := range reasons {
		if reason.Verdict != "build" {
			left = append(left, reason)
		}
	}
	return left
}

func (s *session) openRunner(ctx context.Context, closers *[]func() error) (build.Runner, error) {
	local := job.NewRunner(s.Project, s.stores)
	*closers = append(*closers, local.Close)
	if s.Project.Executor == nil {
		return local, nil
	}
	remote, err := cluster.Dial(ctx, s.Project, local, s.warn)
	if err != nil {
		return nil, err
	}
	*closers = append([]func() error{remote.Close}, *closers...)
	return remote, nil
}

// recoverOthers takes over from builds that died while this one was waiting for them.
func (s *session) recoverOthers(ctx context.Context) (bool, error) {
	dead, err := s.deadOwners(ctx)
	if err != nil || dead == nil {
		return false, err
	}
	clear(s.listings)
	return true, s.observeAndUpdate(ctx, nil)
}
