package lake

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// A delete or a merge rewrites whole files, and with them rows of partitions that it does not change.
// So where a partition is left with as many rows as it had, the rows that went are compared with those that came.

// comparisonBudget is how many bytes of files one look at a table may read for that. The rest counts as changed.
const comparisonBudget = 1 << 30

// findSame returns those of some partitions of which the removed files had the same rows as the added ones.
func (f *follower) findSame(ctx context.Context, rewritten []cell, removed, added []move) (map[cell]bool, error) {
	if len(rewritten) == 0 {
		return nil, nil
	}
	slices.SortFunc(rewritten, func(a, b cell) int { // the latest first, in case the budget runs out
		return cmp.Or(cmp.Compare(b.ordinal, a.ordinal), cmp.Compare(a.tuple, b.tuple))
	})
	old, fresh := newSide(removed), newSide(added)
	var compared []cell
	for _, at := range rewritten {
		cost := old.cost(at) + fresh.cost(at)
		if old.isReadable(at) && cost <= f.budget {
			f.budget -= cost
			old.choose(at)
			fresh.choose(at)
			compared = append(compared, at)
		}
	}
	oldDigests, err := f.digests(ctx, old)
	if err != nil {
		return nil, err
	}
	freshDigests, err := f.digests(ctx, fresh)
	same := map[cell]bool{}
	for _, at := range compared {
		same[at] = old.wasRead(at) && fresh.wasRead(at) && oldDigests[at] == freshDigests[at]
	}
	return same, err
}

// side is the files that a commit removed, or those that it added.
type side struct {
	holders map[cell][]File
	chosen  map[uint64]File
}

func newSide(moves []move) side {
	s := side{holders: map[cell][]File{}, chosen: map[uint64]File{}}
	for _, m := range moves {
		for _, p := range m.pieces {
			s.holders[p.cell] = append(s.holders[p.cell], m.file)
		}
	}
	return s
}

func (s side) isReadable(at cell) bool {
	return !slices.ContainsFunc(s.holders[at], func(f File) bool { return f.Location == "" })
}

// cost is the size of a partition's files that are not yet chosen.
func (s side) cost(at cell) (bytes int64) {
	for _, f := range s.holders[at] {
		if _, isChosen := s.chosen[f.ID]; !isChosen {
			bytes += f.Size
		}
	}
	return bytes
}

func (s side) choose(at cell) {
	for _, f := range s.holders[at] {
		s.chosen[f.ID] = f
	}
}

// wasRead reports whether none of a partition's files had gone.
func (s side) wasRead(at cell) bool {
	return !slices.ContainsFunc(s.holders[at], func(f File) bool { return s.chosen[f.ID].Location == "" })
}

// digests reads a side's chosen files, and drops those that have gone.
func (f *follower) digests(ctx context.Context, s side) (map[cell]uint64, error) {
	files := slices.Collect(maps.Values(s.chosen))
	tallies, gone, err := f.survey(ctx, f.index, files, withDigests, func(File) bool { return true })
	if err != nil {
		return nil, err
	}
	digests := map[cell]uint64{}
	for i, file := range files {
		if gone[i] {
			delete(s.chosen, file.ID)
		}
		for at, t := range tallies[i] {
			digests[at] += t.digest
		}
	}
	return digests, nil
}
