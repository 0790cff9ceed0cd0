package lake

import (
	"context"
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
)

// follower takes an index through commits.
type follower struct {
	*layout
	index *index
	// unplaced has the periods that each live file may hold which could not be read. Such a file was added, removed
	// and vacuumed since the table was last seen. While it is live, the sums of those periods lack it.
	unplaced map[uint64]span.Range
	// budget is how many more bytes of files may be read to compare rows.
	budget int64
}

// follow returns the index that some commits make of another, under the layout's snapshot.
func (l *layout) follow(ctx context.Context, from *index, commits []Commit) (*index, error) {
	added := 0
	for _, commit := range commits {
		added += len(commit.Added)
	}
	f := &follower{layout: l, index: from.clone(added), unplaced: map[uint64]span.Range{}, budget: comparisonBudget}
	keepsRows := f.index.adopt(l.snapshot.Head(), l.hash())
	if !keepsRows {
		f.budget = 0
	}
	for i, commit := range commits {
		err := f.apply(ctx, commit, func(file File) bool { return isRemoved(file, commits[i+1:]) })
		if err != nil {
			return nil, err
		}
	}
	for at, p := range f.index.partitions {
		if p.rows == 0 {
			delete(f.index.partitions, at)
		} else if !keepsRows && p.former != nil {
			f.index.forget(at)
		}
	}
	return f.index, nil
}

// isRemoved reports whether some commits remove a file.
func isRemoved(file File, commits []Commit) bool {
	same := func(other File) bool { return other.ID == file.ID }
	return slices.ContainsFunc(commits, func(c Commit) bool {
		return c.Whole && !slices.ContainsFunc(c.Added, same) || slices.ContainsFunc(c.Removed, same)
	})
}

// adopt takes on a snapshot's head. It reports whether the same files still give the same rows, but for null columns.
func (ix *index) adopt(head Head, layout uint64) (keepsRows bool) {
	next := outlineOf(head.Schema)
	keepsRows = ix.Outline != nil && next.extends(ix.Outline, ix.LastID)
	if !keepsRows {
		ix.Narrower = nil
	} else if next.hash() != ix.Outline.hash() {
		ix.Narrower = remember(ix.Narrower, ix.Outline.hash())
	}
	ix.Table, ix.Cursor, ix.Layout = head.Table, head.Cursor, layout
	ix.Outline, ix.LastID = next, max(ix.LastID, head.Schema.LastID)
	return keepsRows
}

// move is a file that a commit adds or removes, with its pieces.
type move struct {
	file   File
	pieces []piece
}

// apply takes the index through one commit. mayBeGone tells the files that need not be there any more.
func (f *follower) apply(ctx context.Context, c Commit, mayBeGone func(File) bool) error {
	removals, additions := f.net(c)
	pieces, gone, err := f.place(ctx, f.index, additions, mayBeGone)
	if err != nil {
		return err
	}
	before, unplacedBefore := map[cell]partition{}, maps.Clone(f.unplaced)
	var removed, added []move
	var blind []span.Range // where files came or went unseen
	for _, file := range removals {
		if periods, isUnplaced := f.unplaced[file.ID]; isUnplaced {
			blind = append(blind, periods)
			delete(f.unplaced, file.ID)
		}
		held := f.index.files.get(file.ID).pieces
		removed = append(removed, move{file, held})
		f.index.note(before, held)
		f.index.remove(file.ID, held)
	}
	for i, file := range additions {
		if f.index.files.get(file.ID) != nil {
			return fault.Storagef("it lists %s twice", f.snapshot.Storage().Name(file.Location)).
				WithFix("its readers would count those rows twice; remove one of the two from the table")
		}
		if gone[i] {
			f.unplaced[file.ID] = f.mayHold(file)
			blind = append(blind, f.unplaced[file.ID])
		}
		if len(removed) > 0 {
			added = append(added, move{file, pieces[i]})
		}
		f.index.note(before, pieces[i])
		f.index.add(file.ID, &placed{file.Stamp, pieces[i]})
	}
	if !c.Housekeeping {
		f.index.forgetWithin(blind)
	}
	rewritten := f.judge(c, before, unplacedBefore)
	same, err := f.findSame(ctx, rewritten, removed, added)
	for _, at := range rewritten {
		if same[at] {
			f.index.rememberSum(at, before[at].sum)
		} else {
			f.index.forget(at)
		}
	}
	return err
}

// net returns the live files that a commit removes or replaces, and those that it adds anew.
func (f *follower) net(c Commit) (removals, additions []File) {
	leaving := map[uint64]File{}
	if c.Whole {
		for _, id := range f.index.files.all() {
			leaving[id] = File{ID: id}
		}
	}
	for _, file := range c.Removed {
		if f.index.files.get(file.ID) != nil {
			leaving[file.ID] = file
		}
	}
	if f.index.files.count == 0 {
		return nil, c.Added
	}
	for _, file := range c.Added {
		known := f.index.files.get(file.ID)
		if known != nil && known.stamp == file.Stamp {
			delete(leaving, file.ID)
			continue
		}
		if known != nil {
			leaving[file.ID] = File{ID: file.ID} // what is at its location is the new one
		}
		additions = append(additions, file)
	}
	return slices.Collect(maps.Values(leaving)), additions
}

// judge settles what a commit means for each partition that it touched, given how they were before.
// It returns those that it has left with as many rows as they had, of which only the rows themselves can tell.
func (f *follower) judge(c Commit, before map[cell]partition, unplacedBefore map[uint64]span.Range) (rewritten []cell) {
	for at, was := range before {
		now := f.index.partitions[at]
		wasKnown := !covers(unplacedBefore, at)
		isKnown := wasKnown && !covers(f.unplaced, at)
		switch {
		case at.tuple < 0 || now.sum == was.sum:
		case isKnown && now.rows != was.rows:
			f.index.forget(at)
		case c.Housekeeping && wasKnown:
			f.index.rememberSum(at, was.sum)
		case c.Housekeeping:
		case isKnown:
			rewritten = append(rewritten, at)
		default:
			f.index.forget(at)
		}
	}
	return rewritten
}

func covers(unplaced map[uint64]span.Range, at cell) bool {
	for _, periods := range unplaced {
		if periods.Lo <= at.ordinal && at.ordinal < periods.Hi {
			return true
		}
	}
	return false
}

// note keeps the partitions of some pieces as they are, unless it has them from earlier.
func (ix *index) note(before map[cell]partition, pieces []piece) {
	for _, p := range pieces {
		if _, noted := before[p.cell]; !noted {
			before[p.cell] = ix.partitions[p.cell]
		}
	}
}

func (ix *index) add(id uint64, f *placed) {
	ix.files.add(id, f)
	for _, p := range f.pieces {
		total := ix.partitions[p.cell]
		total.rows += p.rows
		total.sum += p.signature
		ix.partitions[p.cell] = total
	}
}

func (ix *index) remove(id uint64, pieces []piece) {
	for _, p := range pieces {
		total := ix.partitions[p.cell]
		total.rows -= p.rows
		total.sum -= p.signature
		ix.partitions[p.cell] = total
	}
	ix.files.remove(id)
}

// rememberSum notes that a partition has the rows that it had under an earlier sum.
func (ix *index) rememberSum(at cell, sum uint64) {
	p := ix.partitions[at]
	p.former = remember(p.former, sum)
	ix.partitions[at] = p
}

// forget notes that a partition's rows have changed.
func (ix *index) forget(at cell) {
	p := ix.partitions[at]
	if p.former != nil {
		p.former = nil
		ix.partitions[at] = p
	}
}

func (ix *index) forgetWithin(ranges []span.Range) {
	for _, periods := range ranges {
		for at := range ix.partitions {
			if periods.Lo <= at.ordinal && at.ordinal < periods.Hi {
				ix.forget(at)
			}
		}
	}
}
