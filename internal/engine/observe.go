package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// One build reads at most this many bytes to take the first digests of partitions that it did not write.
const firstDigestBudget = 4 << 30

// observer sets the stores against the ledger for one session. It gathers first, with no lock held, and then
// applies what it has gathered, which asks no store and runs no user's code.
type observer struct {
	*session
	// writes is set for a command that will save whatever it notices.
	writes bool
	// settles is set when every content must get a version.
	settles bool
	// budget is how many more bytes may be read for first digests, of the partitions in digested.
	budget   atomic.Int64
	digested []partition.Set
	// alsoRead, if set, adds to read.
	alsoRead []partition.Set
	// dead is the builds that were found to have died.
	dead map[string]bool
	// read is, by Dataset.Index, what the partitions in reach were made from. Even where they would no longer read it,
	// whether it is still there decides if they may be overwritten.
	read []partition.Set
	// scans goes by Dataset.Index, and is nil where no store was asked.
	scans []*scan
}

// observe reads the stores within the session's reach, for a question. What it
// notices is saved if that can be done at once.
func (s *session) observe(ctx context.Context) error {
	o := &observer{session: s}
	if err := o.notice(ctx); err != nil || s.graph.Err() != nil || s.request.Columns != nil || s.leavesNoTrace {
		return err
	}
	s.saveMemos(ctx)
	if err := s.book.Offer(ctx); err != nil {
		s.warn(fmt.Sprintf("what was seen could not be saved: %v", err))
	}
	return nil
}

// notice sets the stores against the records, in memory.
func (o *observer) notice(ctx context.Context) error {
	if err := o.gather(ctx); err != nil {
		return err
	}
	if err := o.book.Refresh(ctx); err != nil {
		return err
	}
	return o.apply(ctx)
}

// observeAndUpdate is observe for a command that writes. change, which may be nil, runs in the same transaction.
func (s *session) observeAndUpdate(ctx context.Context, change func() error) error {
	if err := s.ledger.Writable(); err != nil {
		return err
	}
	o := &observer{session: s, writes: true, settles: true, digested: s.reach}
	o.budget.Store(firstDigestBudget)
	if err := o.gather(ctx); err != nil {
		return err
	}
	s.askFunctions()
	s.saveMemos(ctx)
	return s.book.Update(ctx, func() error {
		if err := o.apply(ctx); err != nil || change == nil {
			return err
		}
		return change()
	})
}

// askFunctions puts to users' dependency functions the questions that records will raise. They remember their answers.
func (s *session) askFunctions() {
	for _, d := range s.graph.Datasets {
		for _, e := range d.Edges {
			if e.Python != "" && d.HasJob {
				e.Link().Needs(s.world.Record(d).Made().Intersect(d.Expected))
			}
		}
	}
}

// gather recovers from dead builds, and then reads the stores.
func (o *observer) gather(ctx context.Context) (err error) {
	o.scans = make([]*scan, len(o.reach))
	if o.production != nil {
		o.book.Separate()
	}
	o.read = o.world.Read(o.reach)
	for i, s := range o.alsoRead {
		o.read[i] = o.read[i].Union(s)
	}
	if o.production != nil && !o.staysApart {
		if err := o.observeProduction(ctx); err != nil {
			return err
		}
	}
	if err := o.dropOutdatedListings(ctx); err != nil {
		return err
	}
	o.dead, err = o.deadOwners(ctx)
	if err != nil {
		return err
	}
	if err := o.abandon(ctx, o.dead); err != nil {
		return err
	}
	o.holdBack()
	if err := o.scanEach(ctx, o.wanted); err != nil {
		return err
	}
	if o.production == nil { // nothing expires in an environment
		if err := o.scanEach(ctx, o.widened); err != nil {
			return err
		}
	}
	o.holdBack()
	return nil
}

// dropOutdatedListings forgets each listing that may be older than what the ledger says of its partitions.
func (o *observer) dropOutdatedListings(ctx context.Context) error {
	if len(o.listings) == 0 {
		return nil
	}
	for name := range o.listings {
		d := o.graph.Dataset(name)
		if _, err := o.book.Contents(ctx, d, o.signed(d, o.wanted(d))); err != nil {
			return err
		}
	}
	err := o.book.Refresh(ctx)
	for name := range o.listings {
		if d := o.graph.Dataset(name); o.book.Version(d) > o.finder.catalog.Seq {
			o.forgetListing(d)
		}
	}
	return err
}

// scanEach scans the stores side by side, each for the partitions that choose returns, if any.
func (o *observer) scanEach(ctx context.Context, choose func(*graph.Dataset) partition.Set) error {
	var datasets []*graph.Dataset
	var sets []partition.Set
	for _, d := range o.graph.Datasets {
		isProductions := o.production != nil && !d.HasJob
		if !d.Stored || isProductions || o.unreadable.has(d.Name) {
			continue
		}
		// What a live build has claimed is in flux, and the build will say what became of it.
		if s := choose(d).Subtract(o.world.Record(d).Claimed("")); !s.Empty() {
			datasets, sets = append(datasets, d), append(sets, s)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(len(datasets), max(4, runtime.GOMAXPROCS(0))) {
		group.Go(func() (err error) {
			for i := taken.Add(1) - 1; i < int64(len(datasets)) && err == nil && ctx.Err() == nil; i = taken.Add(1) - 1 {
				o.scans[datasets[i].Index], err = o.look(ctx, datasets[i], sets[i])
			}
			return cmp.Or(err, ctx.Err())
		})
	}
	return group.Wait()
}

// wanted returns the partitions of a dataset to look for.
func (o *observer) wanted(d *graph.Dataset) partition.Set {
	wanted := o.reach[d.Index].Union(d.Begun().During(o.listings[d.Name].within))
	if o.looksBack && o.Project.Datasets[d.Name].Checks.LooksBack() > 0 && !wanted.Empty() {
		wanted = wanted.Union(d.Begun().Before(wanted.Bounds().Hi).WithKeys(wanted.Keys()))
	}
	read := o.read[d.Index]
	// A file's rows of a value that is not declared are left out, which is not to say that they have gone.
	if o.Project.Datasets[d.Name].Store.Kind.OmitsUndeclared && !d.Discovers() {
		read = read.WithKeys(d.Expected.Keys())
	}
	return wanted.Union(read)
}

// widened returns more partitions to look for, where one that holds nothing has expired unless an earlier one holds
// something. That matters if it has gone, or if a reader is about to be taken on trust.
func (o *observer) widened(d *graph.Dataset) partition.Set {
	first, r := o.scans[d.Index], o.world.Record(d)
	if first == nil || !d.HasReaders && !d.HasJob {
		return nil
	}
	doubtful := first.looked.From(d.RetainedFrom())
	if held := first.found.Intersect(d.Expected); !held.Empty() {
		doubtful = doubtful.Before(held.Bounds().Lo)
	}
	if !o.aboutToTrust(d) {
		doubtful = doubtful.Intersect(r.Holding().Union(r.Gone))
	}
	if doubtful.Empty() {
		return nil
	}
	earlier := d.Begun().Before(doubtful.Bounds().Hi).Subtract(r.Claimed(""))
	if earlier.Subtract(first.looked).Empty() {
		return nil
	}
	return first.looked.Union(earlier)
}

// aboutToTrust reports whether a reader of a dataset has partitions that are about to be taken on trust.
func (o *observer) aboutToTrust(d *graph.Dataset) bool {
	return !o.existenceOnly && slices.ContainsFunc(d.Readers, func(e *graph.Edge) bool {
		if e.Out.Composite() {
			return o.aboutToTrust(e.Out)
		}
		seen := o.scans[e.Out.Index]
		return seen != nil && !o.world.Unaccounted(e.Out, seen.found.Intersect(o.reach[e.Out.Index])).Empty()
	})
}

// apply records what was gathered, inputs first, and works it into the readers.
func (o *observer) apply(ctx context.Context) error {
	if err := o.abandon(ctx, o.dead); err != nil { // again, in case the records were read anew
		return err
	}
	if o.production != nil {
		return o.applyOwn(ctx)
	}
	for _, c := range o.graph.Components {
		for _, d := range c.Datasets {
			if err := o.applyScan(ctx, d); err != nil {
				return err
			}
		}
		for _, d := range c.Datasets {
			if err := o.catchUp(ctx, d); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *observer) applyScan(ctx context.Context, d *graph.Dataset) error {
	o.world.Restamp(d)
	if d.Composite() {
		o.world.ObserveComposite(d)
	}
	if seen := o.scans[d.Index]; seen != nil {
		return o.record(ctx, d, seen)
	}
	return nil
}

// catchUp works into a dataset's record what has been seen of its inputs.
func (o *observer) catchUp(ctx context.Context, d *graph.Dataset) error {
	o.world.Fold(d)
	if o.existenceOnly || !d.HasJob {
		return nil
	}
	o.world.Trust(d, o.reach[d.Index])
	return o.book.Recheck(ctx, d, o.world.Record(d).Unchecked.Intersect(o.reach[d.Index]))
}
