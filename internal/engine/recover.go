package engine

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/store"
)

// deadOwners finds the builds that hold claims and have died, and clears up after them in the stores.
func (s *session) deadOwners(ctx context.Context) (dead []string, err error) {
	alive := map[string]bool{}
	for _, d := range s.graph.Datasets {
		for _, claim := range s.world.Record(d).Claims {
			if _, asked := alive[claim.Owner]; !asked {
				if alive[claim.Owner], err = s.Ledger.Held(ctx, claim.Owner); err != nil {
					return nil, err
				}
			}
			if alive[claim.Owner] {
				continue
			}
			dead = append(dead, claim.Owner)
			place, err := s.stores.Store(d.Name)
			if writer, ok := place.(store.Writer); ok && s.Ledger.Writable() == nil {
				s.listings[d.Name] = listing{within: s.listings[d.Name].within} // recovery may change what is there
				err = writer.Recover(ctx, claim.Owner)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return dead, nil
}

func (s *session) abandon(dead []string) {
	for _, r := range s.world.Records {
		for _, claim := range slices.Clone(r.Claims) {
			if slices.Contains(dead, claim.Owner) {
				r.Abandon(claim.Owner)
			}
		}
	}
}
