package file

import (
	"context"
	"sync"

	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// fileStore is a `file:`: partitions are groups of rows in one file or several.
type fileStore struct {
	rowstore.Base
	reader   *reader.Reader
	settings func() uint64     // a hash of those by which the files are read
	declared func() [][]string // each key's values, sorted

	mu      sync.Mutex
	current *snapshot            // the files as they were last read
	pinned  map[string]*snapshot // by owner
	// copied is each snapshot that has copies of its files.
	copied []*snapshot
}

func newFileStore(b store.Base) (store.Store, error) {
	f := &fileStore{Base: rowstore.Base{Base: b}, reader: b.NewReader(b.KeyNames()), pinned: map[string]*snapshot{}}
	f.settings = sync.OnceValue(f.hashSettings)
	f.declared = sync.OnceValue(b.DeclaredValues)
	return f, nil
}

// Locate implements store.Store.
func (f *fileStore) Locate([]string, int64) string { return f.Set.Absolute(f.Dataset.Store.Location) }

// Traits implements store.Store.
func (f *fileStore) Traits() store.Traits { return store.Traits{ExactSignatures: true} }

// Scan implements store.Store.
func (f *fileStore) Scan(ctx context.Context, q store.Query) ([]store.Group, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	remembered := f.recall(q.Known)
	found, err := f.snapshotFor(ctx, q.Owner)
	if err != nil && q.Owner != "" {
		err = localfs.Confine(err)
	}
	if err == nil && q.Known != nil && found.stamp != remembered {
		q.Known.Data, err = found.memo()
	}
	if err != nil {
		return nil, f.failed(err)
	}
	for _, w := range found.warnings {
		f.Warn(w.Topic, "%s", w.Message)
	}
	return q.Pick(nil, found.groups, 0), nil
}

func (f *fileStore) failed(err error) error { return f.Failure("read "+f.Dataset.Store.Location, err) }

// Locations implements store.Lister. A command opens the files as they are now, so no snapshot serves it.
func (f *fileStore) Locations(ctx context.Context, sel store.Selection) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, err := f.latest(ctx)
	if err != nil {
		return nil, f.failed(localfs.Confine(err))
	}
	return found.paths(sel.Slices), nil
}
