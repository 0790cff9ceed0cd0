package store

import (
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// add takes in one file. The order of files does not matter.
func (a *Activity) add(name string, stat *unix.Stat_t) {
	seed := xxh3.HashString(name)
	a.Times += hashNumbers(seed, stat.Ino, uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano()))
	a.Sizes += hashNumbers(seed, uint64(stat.Size), uint64(stat.Nlink)) //nolint:unconvert // narrower on macOS
}

func hashNumbers(seed uint64, numbers ...uint64) uint64 {
	data := make([]byte, 0, 32)
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	return xxh3.HashSeed(data, seed)
}

// Activity implements Watcher.
func (f *folderStore) Activity(ctx context.Context, sel Selection) (Activity, error) {
	var activity Activity
	for _, s := range sel.Slices {
		if err := ctx.Err(); err != nil {
			return Activity{}, f.failure("read "+f.template.Root(), err)
		}
		for ordinal := s.Periods.Lo; ordinal < s.Periods.Hi; ordinal++ {
			place := f.Locate(s.Keys, ordinal)
			_, err := inspect(place, f.marker, func(name string, stat *unix.Stat_t) {
				activity.add(place+"/"+name, stat)
			})
			if err != nil {
				return Activity{}, f.failure("read "+f.template.Root(), f.confine(err))
			}
		}
	}
	return activity, nil
}

// Activity implements Watcher.
func (f *fileStore) Activity(ctx context.Context, sel Selection) (Activity, error) {
	paths, err := f.watched(ctx, sel)
	if err != nil {
		return Activity{}, f.failed(confine(err))
	}
	var activity Activity
	for _, path := range paths {
		var stat unix.Stat_t
		err := statAt(unix.AT_FDCWD, path, &stat)
		if err == nil {
			activity.add(path, &stat)
		} else if !gone(err) {
			return Activity{}, f.failed(confine(pathError("open", f.set.relative(path), err)))
		}
	}
	return activity, nil
}

// watched returns the files that held rows of a selection when they were last read.
func (f *fileStore) watched(ctx context.Context, sel Selection) ([]string, error) {
	plain := f.set.absolute(f.dataset.Store.Location)
	if !isPattern(f.dataset.Store.Location) || exists(plain) {
		return []string{plain}, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current == nil {
		if _, err := f.latest(ctx); err != nil {
			return nil, err
		}
	}
	return f.current.holding(sel.Slices), nil
}
