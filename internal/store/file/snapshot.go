package file

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// source is one file as it was read. A memo holds these, and none is changed once a snapshot has it.
type source struct {
	Stamp uint64
	File  *reader.File
	// Context is a hash of what its digests owe to the other files, whose columns decide the types of its own.
	Context uint64
	Groups  []store.Group
	Strays  strays
	// TimeKind is that of a Parquet file's times.
	TimeKind tabular.Kind
}

// snapshot is the files as they were at one time.
type snapshot struct {
	stamp    uint64
	sources  []*source
	groups   []store.Group
	warnings []tabular.Warning
	// types is what reader.TextTypes makes of the sources.
	types [][]tabular.Type

	// copies has, for each source, a Parquet file of its rows, or "" until a query needs them.
	copies []string
	// readers counts the sessions that may be reading them.
	readers int
	// shape has the columns of all the sources, and no rows. It is found with the first copy.
	shape *reader.Part
}

func stampOf(sources []*source) uint64 {
	var sum uint64
	for _, s := range sources {
		sum += s.Stamp
	}
	return store.NonZero(sum)
}

func filesOf(sources []*source) []*reader.File {
	files := make([]*reader.File, len(sources))
	for i, s := range sources {
		files[i] = s.File
	}
	return files
}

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

// snapshotFor returns the files as they were when an owner first asked, or with none as they are. The caller holds mu.
func (f *fileStore) snapshotFor(ctx context.Context, owner string) (*snapshot, error) {
	if pinned := f.pinned[owner]; pinned != nil {
		return pinned, nil
	}
	found, err := f.latest(ctx)
	if err == nil && owner != "" {
		f.pinned[owner] = found
	}
	return found, err
}

// latest returns the files as they are now, and reads only those that have changed. The caller holds mu.
func (f *fileStore) latest(ctx context.Context) (*snapshot, error) {
	paths, err := f.list()
	if err != nil {
		return nil, err
	}
	sources := make([]*source, len(paths))
	for i, path := range paths {
		stamp, err := f.stamp(path)
		if err != nil {
			return nil, err
		}
		sources[i] = &source{Stamp: stamp}
	}
	known := map[uint64]*source{}
	if f.current != nil {
		if f.current.stamp == stampOf(sources) {
			return f.current, nil
		}
		for _, s := range f.current.sources {
			known[s.Stamp] = s
		}
	}
	for i, s := range sources {
		if known[s.Stamp] != nil {
			*s = *known[s.Stamp]
		} else if err := f.inspect(ctx, s, paths[i]); err != nil {
			return nil, err
		}
	}
	if err := reader.CheckKinship(filesOf(sources)); err != nil {
		return nil, err
	}
	next := &snapshot{stamp: stampOf(sources), sources: sources, types: f.reader.TextTypes(filesOf(sources))}
	if err := f.digest(ctx, next); err != nil {
		return nil, err
	}
	f.sum(next)
	f.current = next
	return next, nil
}

// sum adds up what a snapshot's files hold.
func (f *fileStore) sum(s *snapshot) {
	var all store.Collector
	var left strays
	for _, source := range s.sources {
		for _, g := range source.Groups {
			for _, e := range g.Entries {
				all.AddEntry(g.Keys, e)
			}
		}
		left.merge(source.Strays)
		if source.File.Text != nil {
			s.warnings = append(s.warnings, source.File.Text.Warnings...)
		}
	}
	d := f.Dataset
	if d.Calendar == nil && len(d.Keys) == 0 && d.Store.EmptyOK && len(s.sources) > 0 {
		all.Add(nil, 0, 0)
	}
	s.groups = all.Sorted()
	s.warnings = append(s.warnings, left.warnings()...)
}

// holding returns the positions of the sources that have rows of some slices.
func (s *snapshot) holding(wanted []store.Slice) (positions []int) {
	for i, source := range s.sources {
		if slices.ContainsFunc(wanted, func(w store.Slice) bool { return len(w.Entries(source.Groups)) > 0 }) {
			positions = append(positions, i)
		}
	}
	return positions
}

// paths names each file that has rows of some slices, once.
func (s *snapshot) paths(wanted []store.Slice) (paths []string) {
	for _, i := range s.holding(wanted) {
		paths = append(paths, s.sources[i].File.Path)
	}
	return paths
}
