package iceberg

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store/lake"
)

// manifestsAtOnce is more than there are cores, since most of the time in S3 is spent waiting.
const manifestsAtOnce = 16

// lister finds the files of versions. It reads each manifest, and each list of them, at most once.
type lister struct {
	table   *snapshot
	bounded []lake.Column
	lists   map[*version][]manifest
	files   map[string][]listed // by manifest
}

func (s *snapshot) newLister(bounded []lake.Column) *lister {
	return &lister{table: s, bounded: bounded, lists: map[*version][]manifest{}, files: map[string][]listed{}}
}

// manifests returns a version's manifests of rows, and those of deletes.
func (l *lister) manifests(ctx context.Context, v *version) (data, deletes []manifest, err error) {
	list, isRead := l.lists[v]
	if !isRead {
		list, err = l.table.readList(ctx, v)
		if err != nil {
			return nil, nil, err
		}
		l.lists[v] = list
	}
	for _, m := range list {
		if m.Content == rows {
			data = append(data, m)
		} else {
			deletes = append(deletes, m)
		}
	}
	return data, deletes, nil
}

func (l *lister) load(ctx context.Context, manifests []manifest) error {
	unread := slices.DeleteFunc(slices.Clone(manifests), func(m manifest) bool {
		_, isRead := l.files[m.Path]
		return isRead
	})
	found := make([][]listed, len(unread))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(manifestsAtOnce)
	for i, m := range unread {
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			found[i], err = l.table.readManifest(ctx, m, l.bounded)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, m := range unread {
		l.files[m.Path] = found[i]
	}
	return nil
}

// list returns the files of some manifests, with the deletes of others.
func (l *lister) list(ctx context.Context, data, deletes []manifest) ([]lake.File, error) {
	if len(data) == 0 {
		return nil, nil
	}
	if err := l.load(ctx, slices.Concat(data, deletes)); err != nil {
		return nil, err
	}
	all := newDeletions()
	for _, m := range deletes {
		for i := range l.files[m.Path] {
			all.add(&l.files[m.Path][i])
		}
	}
	count := 0
	for _, m := range data {
		count += len(l.files[m.Path])
	}
	files := make([]lake.File, 0, count)
	seen := make(map[uint64]bool, count)
	for _, m := range data {
		for i := range l.files[m.Path] {
			file, err := all.apply(&l.files[m.Path][i])
			if err != nil {
				return nil, err
			}
			if seen[file.ID] {
				return nil, fault.Storagef("the table is damaged: it lists %s twice", file.Listed).
					WithFix("roll the table back, or repair it")
			}
			seen[file.ID] = true
			files = append(files, file)
		}
	}
	return files, nil
}

// all returns a version's live files.
func (l *lister) all(ctx context.Context, v *version) ([]lake.File, error) {
	data, deletes, err := l.manifests(ctx, v)
	if err != nil {
		return nil, err
	}
	return l.list(ctx, data, deletes)
}

// compare returns the files that only the first of two versions has, and those that only the second has.
func (l *lister) compare(ctx context.Context, from, to *version) (removed, added []lake.File, err error) {
	oldData, oldDeletes, err := l.manifests(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	newData, newDeletes, err := l.manifests(ctx, to)
	if err != nil {
		return nil, nil, err
	}
	// Other deletes may reach the files of any manifest.
	path := func(m manifest) string { return m.Path }
	gone, come := differences(oldDeletes, newDeletes, path)
	if gone == nil && come == nil {
		oldData, newData = differences(oldData, newData, path)
	}
	before, err := l.list(ctx, oldData, oldDeletes)
	if err != nil {
		return nil, nil, err
	}
	after, err := l.list(ctx, newData, newDeletes)
	removed, added = differences(before, after, func(f lake.File) uint64 { return f.ID })
	return removed, added, err
}

func differences[T any, K comparable](a, b []T, key func(T) K) (onlyA, onlyB []T) {
	without := func(items, others []T) (rest []T) {
		has := make(map[K]bool, len(others))
		for _, other := range others {
			has[key(other)] = true
		}
		for _, item := range items {
			if !has[key(item)] {
				rest = append(rest, item)
			}
		}
		return rest
	}
	return without(a, b), without(b, a)
}
