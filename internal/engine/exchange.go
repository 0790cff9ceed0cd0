package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// exchange is a promotion's last step: the environment gives up what was promoted, and takes what that replaced.
// promoted goes by Dataset.Index. checkpoint is as in build.Options.
func (p *promotion) exchange(ctx context.Context, promoted []partition.Set, checkpoint func(string) error) (err error) {
	if checkpoint == nil {
		checkpoint = func(string) error { return nil }
	}
	owner := rand.Text()[:16]
	p.book.Fence, err = p.ledger.Hold(ctx, owner)
	if err != nil {
		return err
	}
	defer p.book.Fence.Release()
	claimed := make([]partition.Set, len(promoted))
	err = p.book.Update(ctx, func() (err error) {
		for i, d := range p.graph.Datasets {
			if claimed[i], err = p.unchanged(ctx, d, promoted[i]); err != nil {
				return err
			}
			p.world.Leave(d, owner, claimed[i])
		}
		return nil
	})
	if err := cmp.Or(err, checkpoint("claimed in the environment")); err != nil {
		return err
	}
	taken := make([]state.Contents, len(promoted))
	for i, d := range p.graph.Datasets {
		if taken[i], err = p.swap(ctx, d, claimed[i]); err != nil {
			return err
		}
	}
	if err := p.discardRest(ctx); err != nil {
		return err
	}
	if err := checkpoint("exchanged"); err != nil {
		return err
	}
	return p.book.Update(ctx, func() error {
		for i, d := range p.graph.Datasets {
			p.world.Disown(d, claimed[i])
			p.world.Exchange(d, p.offers[i].before, taken[i].Where(func(state.Content) bool { return true }))
			p.book.SetContents(d, taken[i])
			p.world.Release(d, owner)
		}
		return nil
	})
}

// unchanged returns those of some partitions that no build of the environment has touched since the promotion began.
func (p *promotion) unchanged(ctx context.Context, d *graph.Dataset, among partition.Set) (partition.Set, error) {
	now, err := p.book.Contents(ctx, d, among)
	var same partition.Pile
	for tuple, c := range now.Of(among.Subtract(p.world.Record(d).Claimed(""))) {
		if c == p.offers[d.Index].contents.Find(tuple, c.Ordinal) {
			same.Add(partition.One(tuple, c.Ordinal))
		}
	}
	return same.Set(), err
}

// swap puts in some of the environment's places what production had, and empties those for which it had nothing.
// It returns the contents of the former.
func (p *promotion) swap(ctx context.Context, d *graph.Dataset, claimed partition.Set) (state.Contents, error) {
	o, taken := p.offers[d.Index], state.Contents{}
	if o.set.Empty() {
		return nil, nil
	}
	var returning []partitionOf
	for tuple, ordinal := range claimed.Each() {
		at := partitionOf{d.Index, tuple, ordinal}
		if _, hasWayBack := p.wayBack[at]; hasWayBack {
			returning = append(returning, at)
		} else if err := o.theirs.(store.Remover).Remove(ctx, store.Single(d.Grid.Space.Tuple(tuple), ordinal)); err != nil {
			return nil, err
		}
	}
	contents := make([]state.Content, len(returning))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, at := range returning {
		group.Go(func() (err error) {
			contents[i], err = p.publishWayBack(ctx, at)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, at := range returning {
		taken[at.tuple] = append(taken[at.tuple], contents[i])
	}
	return taken, o.theirs.(store.Copier).Sync(ctx)
}

// publishWayBack puts in the environment what production had, which keeps its version and its Basis.
func (p *promotion) publishWayBack(ctx context.Context, at partitionOf) (state.Content, error) {
	o := p.offers[at.dataset]
	written, err := o.theirs.(store.Copier).Publish(ctx, p.wayBack[at], p.book.Fence.Check)
	if err != nil {
		return state.Content{}, err
	}
	amendment, err := store.AmendmentOf(ctx, o.theirs, p.wayBack[at].Slice)
	old := o.oldContents.Find(at.tuple, at.ordinal)
	signs := state.Signs{Signature: written[0].Signature, Digest: written[0].Digest, Rows: written[0].Rows}
	returned := state.Written{Signs: signs, Result: amendment.Version(old.Version), Basis: old.Basis}
	content, _ := state.Content{Ordinal: at.ordinal}.Replace(returned, build.EvidenceOf(o.theirs), 0)
	return content, err
}

// discardRest removes what was staged for partitions that were not promoted after all.
// It must follow every swap, since datasets may stage in one place.
func (p *promotion) discardRest(ctx context.Context) (err error) {
	for _, o := range p.offers {
		if !o.set.Empty() {
			err = errors.Join(err, o.theirs.(store.Copier).Recover(ctx, promoter))
		}
	}
	return err
}
