package file

import (
	"context"
	"errors"
	"slices"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
)

// Unpin implements store.Snapshotter.
func (f *fileStore) Unpin(owner string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.pinned, owner)
}

// UnpinAll implements store.Snapshotter.
func (f *fileStore) UnpinAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.pinned)
}

// latest returns the files as they are now. The caller holds mu.
func (f *fileStore) latest(ctx context.Context) (*fileData, error) {
	paths, stamp, err := f.stamp()
	if err != nil {
		return nil, err
	}
	if err := f.refresh(ctx, paths, stamp); err != nil {
		return nil, err
	}
	return f.current, nil
}

// snapshot returns the files as they were when an owner first asked. The caller holds mu.
func (f *fileStore) snapshot(ctx context.Context, owner string) (*fileData, error) {
	data := f.pinned[owner]
	if data != nil {
		return data, nil
	}
	data, err := f.latest(ctx)
	if err == nil && owner != "" {
		f.pinned[owner] = data
	}
	return data, err
}

var errUnsettled = errors.New("it keeps changing while it is read")

// loaded returns an owner's snapshot with its rows in DuckDB, where they stay until the session is released.
func (f *fileStore) loaded(ctx context.Context, s *duck.Session, owner string) (*fileData, error) {
	const tries = 3
	f.mu.Lock()
	defer f.mu.Unlock()
	for range tries {
		data, err := f.snapshot(ctx, owner)
		if err != nil {
			return nil, err
		}
		err = f.load(ctx, s, data)
		if errors.Is(err, errUnsettled) {
			delete(f.pinned, owner) // no row of it was ever served
			continue
		}
		if err != nil {
			return nil, err
		}
		data.readers++
		s.Defer(func() { f.release(s, data) })
		return data, nil
	}
	return nil, errUnsettled
}

// load puts a snapshot's rows in DuckDB, unless they are there.
func (f *fileStore) load(ctx context.Context, s *duck.Session, data *fileData) error {
	if data.load == nil {
		return nil
	}
	table := s.NewTable()
	err := data.load(ctx, s, table)
	if data.rereads && !f.isCurrent(data) {
		err = errUnsettled
	}
	if err != nil {
		s.Drop(table)
		return err
	}
	data.table, data.load = table, nil
	f.resident = append(f.resident, data)
	return nil
}

func (f *fileStore) isCurrent(data *fileData) bool {
	_, stamp, err := f.stamp()
	return err == nil && stamp == data.Stamp
}

// release ends a session's use of some rows, and frees those of old snapshots that no one can read again.
func (f *fileStore) release(s *duck.Session, data *fileData) {
	f.mu.Lock()
	defer f.mu.Unlock()
	data.readers--
	f.resident = slices.DeleteFunc(f.resident, func(old *fileData) bool {
		unused := old != f.current && old.readers == 0 && !f.isPinned(old)
		if unused {
			s.Drop(old.table)
		}
		return unused
	})
}

func (f *fileStore) isPinned(data *fileData) bool {
	for _, pinned := range f.pinned {
		if pinned == data {
			return true
		}
	}
	return false
}

// holding names each file that has rows of some slices, once.
func (d *fileData) holding(wanted []store.Slice) (paths []string) {
	for i, path := range d.paths {
		if slices.ContainsFunc(wanted, func(s store.Slice) bool { return len(s.Entries(d.groupsOf[i])) > 0 }) {
			paths = append(paths, path)
		}
	}
	return paths
}
