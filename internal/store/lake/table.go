package lake

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// table is the store.
type table struct {
	rowstore.Base
	log       Log
	downloads downloads

	mu      sync.Mutex
	current *view            // the table as it was last seen
	pinned  map[string]*view // by owner
	// recalled is set once current descends from the ledger's memo.
	recalled bool
}

// view is the table at one snapshot.
type view struct {
	// snapshot and layout are nil for an output that is yet to be created.
	snapshot Snapshot
	layout   *layout
	index    *index
	// files lists the snapshot's, once a query has needed them.
	files []File
	// holders has, for each partition, the positions of the files that have rows of it.
	holders map[cell][]int
}

// Locate implements store.Store.
func (t *table) Locate([]string, int64) string {
	if t.Dataset.Store.Connection != "" {
		return t.Dataset.Store.Location
	}
	return Root(t.Base.Base)
}

// Locations implements store.Lister. Only the format's own readers can make sense of the files, so it names the table.
func (t *table) Locations(_ context.Context, sel store.Selection) ([]string, error) {
	if len(sel.Slices) == 0 {
		return nil, nil
	}
	return []string{t.Locate(nil, 0)}, nil
}

// Traits implements store.Store.
func (t *table) Traits() store.Traits { return store.Traits{ExactSignatures: true} }

// Scan implements store.Store.
func (t *table) Scan(ctx context.Context, q store.Query) ([]store.Group, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q.Known != nil && !t.recalled {
		t.recalled = true
		if known := decodeIndex(q.Known.Data); known != nil {
			t.current = &view{index: known}
		}
	}
	v, err := t.viewFor(ctx, q.Owner)
	if err != nil {
		return nil, t.failed(err)
	}
	if q.Known != nil {
		q.Known.Data = v.index.memo()
	}
	t.warnOfStrays(v.index)
	return q.Pick(nil, v.index.groups(), 0), nil
}

func (t *table) failed(err error) error { return t.Failure("read "+t.Dataset.Store.Location, err) }

func (t *table) warnOfStrays(ix *index) {
	warn := func(at cell, reason string) {
		if rows := ix.partitions[at].rows; rows == 1 {
			t.Warn(reason, "1 row is left out for want of %s", reason)
		} else if rows > 1 {
			t.Warn(reason, "%d rows are left out for want of %s", rows, reason)
		}
	}
	warn(noTime, "a readable time in "+t.Dataset.Store.TimeColumn)
	for i, name := range t.KeyNames() {
		warn(noKey(i), "a value for the key "+name)
	}
}

// Unpin implements store.Snapshotter.
func (t *table) Unpin(owner string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pinned, owner)
}

// UnpinAll implements store.Snapshotter.
func (t *table) UnpinAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.pinned)
}

// viewFor returns the table as it was when an owner first asked, or with none as it is. The caller holds mu.
func (t *table) viewFor(ctx context.Context, owner string) (*view, error) {
	if pinned := t.pinned[owner]; pinned != nil {
		return pinned, nil
	}
	v, err := t.latest(ctx)
	if err != nil {
		return nil, err
	}
	t.current = v
	if owner != "" {
		t.pinned[owner] = v
	}
	return v, nil
}

// latest reads what has been committed since the table was last seen.
func (t *table) latest(ctx context.Context) (*view, error) {
	known := newIndex()
	if t.current != nil {
		known = t.current.index
	}
	snapshot, err := t.log.Latest(ctx, known.Cursor)
	if _, absent := errors.AsType[NoTable](err); absent && t.Dataset.HasJob {
		return &view{index: newIndex()}, t.refuseLostLog(ctx, known)
	}
	if err != nil {
		return nil, err
	}
	head := snapshot.Head()
	l, err := t.layoutOf(snapshot)
	if err != nil {
		return nil, err
	}
	v := &view{snapshot: snapshot, layout: l, index: known}
	var commits []Commit
	switch {
	case known.Table != head.Table || known.Layout != l.hash():
		v.index = newIndex()
		commits = []Commit{{Whole: true}}
		commits[0].Added, err = snapshot.Files(ctx, l.columns)
	case bytes.Equal(known.Cursor, head.Cursor):
		v.files, v.holders = t.current.files, t.current.holders
		return v, nil
	default:
		commits, err = snapshot.Commits(ctx, l.columns)
	}
	if err != nil {
		return nil, err
	}
	v.index, err = l.follow(ctx, v.index, commits)
	return v, err
}

// refuseLostLog tells an output that has been deleted, and is to be built again, from one that has lost its log.
func (t *table) refuseLostLog(ctx context.Context, known *index) error {
	if known.files.count == 0 || t.Dataset.Store.Connection != "" {
		return nil
	}
	storage := NewStorage(t.Base.Base)
	left, err := storage.anyFile(ctx, Root(t.Base.Base))
	if left == "" || err != nil {
		return err
	}
	return fault.Storagef("its log has gone, although %s is still there", left).
		WithFix("restore the log; or delete all of the folder, and the table will be built again")
}

// listFiles gives a view its files, unless it has them. The caller holds mu.
func (v *view) listFiles(ctx context.Context) error {
	if v.holders != nil {
		return nil
	}
	files, err := v.snapshot.Files(ctx, v.layout.columns)
	if err != nil {
		return err
	}
	if !v.index.holdsJust(files) { // as when a log is edited by hand
		mended, err := v.layout.follow(ctx, v.index, []Commit{{Added: files, Whole: true}})
		if err != nil {
			return err
		}
		v.index = mended
	}
	v.files, v.holders = files, map[cell][]int{}
	for i, f := range files {
		for _, p := range v.index.files.get(f.ID).pieces {
			v.holders[p.cell] = append(v.holders[p.cell], i)
		}
	}
	return nil
}

// holding returns the files that have rows of some slices.
func (v *view) holding(wanted []store.Slice) (files []File) {
	var positions []int
	for _, slice := range wanted {
		tuple := v.index.numbers[store.JoinKeys(slice.Keys)]
		for _, entry := range slice.Entries(v.index.groups()) {
			positions = append(positions, v.holders[cell{tuple, entry.Ordinal}]...)
		}
	}
	slices.Sort(positions)
	for _, i := range slices.Compact(positions) {
		files = append(files, v.files[i])
	}
	return files
}
