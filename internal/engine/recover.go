package engine

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// deadOwners finds the builds that hold claims and have died, and clears up after them in the stores.
func (s *session) deadOwners(ctx context.Context) (dead map[string]bool, err error) {
	dead = map[string]bool{}
	alive := map[string]bool{}
	for _, d := range s.graph.Datasets {
		for _, claim := range s.world.Record(d).Claims {
			if !alive[claim.Owner] && !dead[claim.Owner] {
				alive[claim.Owner], err = s.ledger.Held(ctx, claim.Owner)
				if err != nil {
					return nil, err
				}
			}
			if alive[claim.Owner] {
				continue
			}
			dead[claim.Owner] = true
			if err := s.unreadable.tolerate(d.Name, s.clearUp(ctx, d, claim.Owner)); err != nil {
				return nil, err
			}
		}
	}
	return dead, nil
}

func (s *session) clearUp(ctx context.Context, d *graph.Dataset, owner string) error {
	if s.lookout != nil && s.lookout.health(d.Name).silent && d.Name != s.awaited {
		return errSilent
	}
	place, err := s.backend.Store(d.Name)
	writer, writes := place.(store.Writer)
	if err != nil || !writes || s.ledger.Writable() != nil {
		return err
	}
	s.forgetListing(d) // recovery may change what is there
	return writer.Recover(ctx, owner)
}

func (s *session) forgetListing(d *graph.Dataset) {
	if listed, found := s.listings[d.Name]; found {
		s.listings[d.Name] = listing{within: listed.within}
	}
}

// abandon ends the claims of dead builds, but where a store could not be cleared up.
func (s *session) abandon(ctx context.Context, dead map[string]bool) error {
	for owner := range dead {
		for _, d := range s.graph.Datasets {
			if s.unreadable.has(d.Name) {
				continue
			}
			if err := s.book.ForgetWritten(ctx, d, s.world.Abandon(d, owner)); err != nil {
				return err
			}
		}
	}
	return nil
}

// recoverOthers takes over from builds that died while this one was waiting for them.
func (s *session) recoverOthers(ctx context.Context) (bool, error) {
	dead, err := s.deadOwners(ctx)
	if err != nil {
		return false, err
	}
	recoverable := func(d *graph.Dataset) bool {
		return !s.unreadable.has(d.Name) && slices.ContainsFunc(s.world.Record(d).Claims, func(c state.Claim) bool { return dead[c.Owner] })
	}
	if !slices.ContainsFunc(s.graph.Datasets, recoverable) && !s.holdBack() {
		return false, nil
	}
	for _, d := range s.graph.Datasets {
		s.forgetListing(d)
	}
	return true, s.observeAndUpdate(ctx, nil)
}
