package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/partita-dev/partita/internal/store/lake"
)

// step leads from one version to another.
type step struct {
	// from is nil if it is an empty table, or has expired.
	from, to     *version
	housekeeping bool
}

func (s *snapshot) Commits(ctx context.Context, bounded []lake.Column) ([]lake.Commit, error) {
	l := s.newLister(bounded)
	commits, err := l.commits(ctx, merged(s.steps()))
	_, isFeature := errors.AsType[feature](err)
	if isFeature || errors.Is(err, fs.ErrNotExist) { // that may be true only of a version in the past
		return l.commits(ctx, []step{{to: s.current}})
	}
	return commits, err
}

func (l *lister) commits(ctx context.Context, steps []step) ([]lake.Commit, error) {
	var commits []lake.Commit
	for _, s := range steps {
		var err error
		commit := lake.Commit{Whole: s.from == nil, Housekeeping: s.housekeeping}
		if commit.Whole {
			commit.Added, err = l.all(ctx, s.to)
		} else {
			commit.Removed, commit.Added, err = l.compare(ctx, s.from, s.to)
		}
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// steps leads from the known version to the current one, one commit at a time.
func (s *snapshot) steps() (steps []step) {
	if s.known == nil || s.known.List == 0 || s.current == nil {
		return []step{{to: s.current}}
	}
	line := s.ancestry(s.current)
	known := s.byID[s.known.Snapshot]
	if known != nil && cursorAt(known).List != s.known.List {
		return []step{{to: s.current}}
	}

	// A rollback undoes commits, back to one that the current version descends from.
	position := make(map[*version]int, len(line))
	for i, v := range line {
		position[v] = i
	}
	undone := s.ancestry(known)
	for i, v := range undone {
		if at, isShared := position[v]; isShared {
			return append(steps, forward(line[:at+1])...)
		}
		if i+1 < len(undone) {
			steps = append(steps, step{from: v, to: undone[i+1], housekeeping: v.isHousekeeping()})
		}
	}

	// What joined them has expired. Leap to the oldest version since, so that later housekeeping is still seen as such.
	oldest := 0
	for oldest+1 < len(line) && line[oldest+1].Time >= s.known.Time {
		oldest++
	}
	to := line[oldest]
	isNext := to.ParentID != nil && *to.ParentID == s.known.Snapshot
	leap := step{from: known, to: to, housekeeping: isNext && to.isHousekeeping()}
	return append([]step{leap}, forward(line[:oldest+1])...)
}

// forward leads through an ancestry, from its oldest version to its newest.
func forward(line []*version) (steps []step) {
	for i, v := range slices.Backward(line[:len(line)-1]) {
		steps = append(steps, step{from: line[i+1], to: v, housekeeping: v.isHousekeeping()})
	}
	return steps
}

// merged joins the neighbours that agree on housekeeping.
func merged(steps []step) (runs []step) {
	for _, s := range steps {
		last := len(runs) - 1
		if last >= 0 && runs[last].housekeeping == s.housekeeping {
			runs[last].to = s.to
		} else {
			runs = append(runs, s)
		}
	}
	return runs
}
