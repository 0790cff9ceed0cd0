// Package memory is a store for tests, which keeps each partition's content as text.
package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
)

// Disk holds the partitions of any number of places. Its zero value is empty, and it is safe for concurrent use.
type Disk struct {
	mu     sync.Mutex
	places map[string]map[address]file
	down   map[string]bool
	clock  uint64
	aside  []string
	staged sync.Map // from a stagedAt to a content
}

type address struct {
	keys    string // joined by |
	ordinal int64
}

type file struct {
	content string
	written uint64
}

// Put writes a partition.
func (d *Disk) Put(place string, keys []string, ordinal int64, content string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.places == nil {
		d.places = map[string]map[address]file{}
	}
	if d.places[place] == nil {
		d.places[place] = map[address]file{}
	}
	d.clock++
	d.places[place][address{strings.Join(keys, "|"), ordinal}] = file{content, d.clock}
}

// Get reads a partition.
func (d *Disk) Get(place string, keys []string, ordinal int64) (content string, found bool) {
	f, found := d.file(place, keys, ordinal)
	return f.content, found
}

func (d *Disk) file(place string, keys []string, ordinal int64) (file, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f, found := d.places[place][address{strings.Join(keys, "|"), ordinal}]
	return f, found
}

// Delete removes a partition.
func (d *Disk) Delete(place string, keys []string, ordinal int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.places[place], address{strings.Join(keys, "|"), ordinal})
}

// Move moves all partitions of one place, which must hold some, to another.
func (d *Disk) Move(from, to string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.places[to] = d.places[from]
	delete(d.places, from)
}

// SetDown makes every question to a place fail, or work again.
func (d *Disk) SetDown(place string, down bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.down == nil {
		d.down = map[string]bool{}
	}
	d.down[place] = down
}

// Reach returns an error if a place is down.
func (d *Disk) Reach(place string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.down[place] {
		return fault.Storagef("%s is down", place)
	}
	return nil
}

// SetAside returns the contents that have been set aside, in order.
func (d *Disk) SetAside() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.aside)
}

// Stores is a project's stores on a disk. A `path:` behaves as a local folder does, and any other as a `file:`.
type Stores struct {
	Disk    *Disk
	Project *project.Project
}

// Store returns a dataset's store, or nil if it has none.
func (s Stores) Store(name string) (store.Store, error) {
	d := s.Project.StoreDataset(name)
	base := rows{s.Disk, d.Store.Location, len(d.Keys)}
	switch {
	case !d.Stored:
		return nil, nil
	case d.Store.Kind.Form == store.Template:
		return folder{base}, nil
	}
	return base, nil
}

// Unpin does nothing, since no store here keeps a snapshot.
func (Stores) Unpin(string) {}

// rows is a store whose signatures are digests. Each line of a partition is a row.
type rows struct {
	disk  *Disk
	place string
	keys  int
}

func (r rows) Traits() store.Traits { return store.Traits{ExactSignatures: true} }

func (r rows) Locate(keys []string, ordinal int64) string { return fmt.Sprint(r.place, keys, ordinal) }

func (r rows) Scan(_ context.Context, q store.Query) ([]store.Group, error) {
	return r.scan(q, func(f file) store.Entry {
		return store.Entry{Signature: xxh3.HashString(f.content), Rows: int64(strings.Count(f.content, "\n") + 1)}
	})
}

func (r rows) scan(q store.Query, describe func(file) store.Entry) (groups []store.Group, err error) {
	if err := r.disk.Reach(r.place); err != nil {
		return nil, err
	}
	r.disk.mu.Lock()
	defer r.disk.mu.Unlock()
	files := r.disk.places[r.place]
	inOrder := func(a, b address) int { return cmp.Or(cmp.Compare(a.keys, b.keys), cmp.Compare(a.ordinal, b.ordinal)) }
	for _, at := range slices.SortedFunc(maps.Keys(files), inOrder) {
		keys := strings.Split(at.keys, "|")[:r.keys]
		wanted := q.Periods.Contains(at.ordinal)
		for key, values := range q.Keys {
			wanted = wanted && (values == nil || slices.Contains(values, keys[key]))
		}
		if !wanted {
			continue
		}
		if len(groups) == 0 || !slices.Equal(groups[len(groups)-1].Keys, keys) {
			groups = append(groups, store.Group{Keys: keys})
		}
		entry, group := describe(files[at]), &groups[len(groups)-1]
		entry.Ordinal = at.ordinal
		group.Entries = append(group.Entries, entry)
	}
	// Joined by |, the value a comes after ab.
	slices.SortFunc(groups, func(a, b store.Group) int { return slices.Compare(a.Keys, b.Keys) })
	return groups, nil
}

// folder is a store whose signatures move with each write.
type folder struct{ rows }

func (f folder) Traits() store.Traits { return store.Traits{AtomicReplace: true} }

func (f folder) Scan(_ context.Context, q store.Query) ([]store.Group, error) {
	// The lowest signatures have meanings of their own.
	return f.scan(q, func(f file) store.Entry { return store.Entry{Signature: f.written << 8} })
}

func (f folder) Digest(_ context.Context, keys []string, ordinal int64) (digest uint64, size int64, err error) {
	content, found := f.disk.Get(f.place, keys, ordinal)
	if !found {
		return 0, 0, nil
	}
	return xxh3.HashString(content), int64(len(content)), nil
}

func (f folder) Occupied(_ context.Context, s store.Slice) (occupied []bool, err error) {
	for ordinal := range s.Periods.Set().Values() {
		_, found := f.disk.Get(f.place, s.Keys, ordinal)
		occupied = append(occupied, found)
	}
	return occupied, nil
}

func (f folder) SetAside(_ context.Context, keys []string, ordinal int64) (where string, err error) {
	content, found := f.disk.Get(f.place, keys, ordinal)
	if !found {
		return "", nil
	}
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	f.disk.aside = append(f.disk.aside, content)
	return fmt.Sprint("copy ", len(f.disk.aside)), nil
}

func (f folder) Remove(_ context.Context, s store.Slice) error {
	for ordinal := range s.Periods.Set().Values() {
		f.disk.Delete(f.place, s.Keys, ordinal)
	}
	return nil
}
