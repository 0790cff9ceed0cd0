package store

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/layout"
)

const (
	deltaLog = "_delta_log"
	// forkAt is how many names a folder needs for it to pay to share them between goroutines.
	forkAt      = 16
	mostWalkers = 8
)

// Scan implements Store.
func (f *folderStore) Scan(ctx context.Context, q Query) ([]Group, error) {
	groups, err := f.scan(ctx, q)
	if q.Owner != "" {
		err = f.confine(err)
	}
	return groups, f.failure("read "+f.template.Root(), err)
}

func (f *folderStore) scan(ctx context.Context, q Query) ([]Group, error) {
	// The first scan of a command walks, to warn of names that nearly fit and refuse table formats.
	if f.walked.Load() || q.Owner != "" {
		groups, ok := f.lookUp(q)
		if ok {
			return groups, nil
		}
	}
	root, err := openFolder(unix.AT_FDCWD, f.root)
	if errors.Is(err, unix.ENOENT) {
		if _, err := os.Lstat(f.root); err == nil {
			return nil, errors.New("it is a link to nothing")
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer closeFolder(root)
	if err := f.refuseTableFormats(); err != nil {
		return nil, err
	}
	w := f.newWalker(f.matcher(q), q.Unsigned)
	defer inspectors.Put(w.inspector)
	if err := w.walk(ctx, root, "", 0, layout.Place{}); err != nil {
		return nil, err
	}
	f.settleSpellings(w)
	f.walked.Store(true)
	return w.found.sorted(), nil
}

func (f *folderStore) refuseTableFormats() error {
	if _, fixed := f.template.Fixed(0); fixed {
		return nil // the root is only the parent of the dataset's one partition
	}
	if _, err := os.Lstat(filepath.Join(f.root, deltaLog)); err == nil {
		return tableFormatError("it", "a Delta")
	}
	table := f.root
	if filepath.Base(table) == "data" {
		table = filepath.Dir(table)
	}
	entries, _ := os.ReadDir(filepath.Join(table, "metadata")) // most roots have none
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".metadata.json") }) {
		return tableFormatError("it", "an Iceberg")
	}
	return nil
}

// walker is one goroutine's share of a scan.
type walker struct {
	*inspector
	store     *folderStore
	matcher   *layout.Matcher
	forked    bool
	found     collector
	respelled []respelling
}

// respelling is a partition found at another path than the template gives, such as month=3.
type respelling struct {
	place     layout.Place
	path      string
	signature uint64
}

func (f *folderStore) newWalker(m *layout.Matcher, unsigned bool) *walker {
	in := inspectors.Get().(*inspector)
	in.marker, in.visit, in.unsigned = f.marker, nil, unsigned
	return &walker{inspector: in, store: f, matcher: m}
}

// walk finds the partitions in an open folder, which is dir below the root.
func (w *walker) walk(ctx context.Context, fd int, dir string, level int, at layout.Place) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if name, fixed := w.store.template.Fixed(level); fixed {
		return w.enter(ctx, fd, dir, level, at, dirEntry{name: name})
	}
	start := len(w.entries)
	defer func() { w.entries = w.entries[:start] }()
	if w.entries, err = readFolder(fd, w.buffer[:], w.entries); err != nil {
		return w.failed(dir, err)
	}
	entries := w.entries[start:]
	if !w.forked && len(entries) >= forkAt {
		return w.fork(ctx, fd, dir, level, at, entries)
	}
	for _, e := range entries {
		if err := w.enter(ctx, fd, dir, level, at, e); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) fork(ctx context.Context, fd int, dir string, level int, at layout.Place, entries []dirEntry) error {
	group, ctx := errgroup.WithContext(ctx)
	helpers := make([]*walker, min(runtime.GOMAXPROCS(0), mostWalkers))
	share := max(1, len(entries)/(16*len(helpers)))
	var taken atomic.Int64
	for i := range helpers {
		h := w.store.newWalker(w.matcher, w.unsigned)
		helpers[i], h.forked = h, true
		group.Go(func() error {
			defer inspectors.Put(h.inspector)
			// Threads that share a descriptor fight over its reference count.
			own, err := openFolder(fd, ".")
			if err != nil {
				return w.failed(dir, err)
			}
			defer closeFolder(own)
			for {
				end := int(taken.Add(int64(share)))
				if end-share >= len(entries) {
					return nil
				}
				for _, e := range entries[end-share : min(end, len(entries))] {
					if err := h.enter(ctx, own, dir, level, at, e); err != nil {
						return err
					}
				}
			}
		})
	}
	err := group.Wait()
	for _, h := range helpers {
		w.found.absorb(&h.found)
		w.respelled = append(w.respelled, h.respelled...)
	}
	return err
}

func (w *walker) enter(ctx context.Context, parent int, dir string, level int, at layout.Place, e dirEntry) error {
	f := w.store
	place, verdict := w.matcher.Step(at, level, e.name)
	if verdict == layout.NearMiss {
		f.warnOfNearMiss(path.Join(f.template.Root(), dir, e.name))
	}
	if verdict != layout.Wanted {
		return nil
	}
	if level < f.template.Depth()-1 {
		below := path.Join(dir, e.name)
		fd, err := openFolder(parent, e.name)
		if err != nil {
			return w.failed(below, err)
		}
		defer closeFolder(fd)
		return w.walk(ctx, fd, below, level+1, place)
	}
	var found contents
	err := w.add(&found, parent, e, "", 0)
	if isUnreadable(err) && f.buildsAlone() && hasEntry(parent, e.name) {
		// What Partita published is whole, so it exists even if it cannot be looked into.
		f.warn("unreadable", "cannot read %s: %v", path.Join(f.template.Root(), dir, e.name), err)
		found, err = contents{signature: hashTexts("unreadable"), files: 1, marked: true}, nil
	}
	if err != nil {
		return w.failed(path.Join(dir, e.name), err)
	}
	switch {
	case !found.isPartition(f.marker):
	case place.Respelled:
		w.respelled = append(w.respelled, respelling{place, path.Join(dir, e.name), found.signature})
	default:
		w.found.add(place.Keys, place.Ordinal, found.signature)
	}
	return nil
}

func hasEntry(folder int, name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(folder, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil
}

func (w *walker) failed(below string, err error) error {
	switch {
	case gone(err):
		return nil
	case errors.Is(err, errDeltaTable):
		return tableFormatError(below, "a Delta")
	}
	return pathError("open", path.Join(w.store.template.Root(), below), err)
}

// settleSpellings adds the respelled partitions to those found. Where one has
// several places, the template's own wins, and then the first by name.
func (f *folderStore) settleSpellings(w *walker) {
	remembered := false
	for range f.respelled.Range {
		remembered = true
		break
	}
	if len(w.respelled) == 0 && !remembered {
		return
	}
	used := map[partitionKey]string{}
	for _, g := range w.found.groups {
		for _, e := range g.Entries {
			used[keyOf(g.Keys, e.Ordinal)] = ""
			f.respelled.Delete(keyOf(g.Keys, e.Ordinal))
		}
	}
	slices.SortFunc(w.respelled, func(a, b respelling) int { return strings.Compare(a.path, b.path) })
	for _, r := range w.respelled {
		key := keyOf(r.place.Keys, r.place.Ordinal)
		winner, taken := used[key]
		if !taken {
			used[key] = r.path
			f.respelled.Store(key, r.path)
			w.found.add(r.place.Keys, r.place.Ordinal, r.signature)
			continue
		}
		if winner == "" {
			winner = f.template.Render(r.place.Keys, r.place.Ordinal)
		}
		f.warnOfTwoSpellings(winner, r.path)
	}
}
