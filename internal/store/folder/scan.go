package folder

import (
	"context"
	"errors"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

const (
	// forkAt is how many names a folder needs for it to pay to share them between goroutines.
	forkAt      = 16
	mostWalkers = 8
)

// Scan implements store.Store.
func (f *folderStore) Scan(ctx context.Context, q store.Query) ([]store.Group, error) {
	groups, err := f.scan(ctx, q)
	if q.Owner != "" {
		err = f.confine(err)
	}
	return groups, f.Failure("read "+f.Template.Root(), err)
}

func (f *folderStore) scan(ctx context.Context, q store.Query) ([]store.Group, error) {
	unmarked, err := f.lacksRootMarker()
	if err != nil {
		return nil, err
	}
	// The first scan of a command walks, to warn of names that nearly fit and refuse table formats.
	if !unmarked && (f.walked.Load() || q.Owner != "") {
		groups, ok := f.lookUp(q)
		if ok {
			return groups, nil
		}
	}
	root, err := localfs.OpenFolder(unix.AT_FDCWD, f.root)
	if errors.Is(err, unix.ENOENT) {
		if _, err := os.Lstat(f.root); err == nil {
			return nil, errors.New("it is a link to nothing")
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer localfs.CloseFolder(root)
	if err := localfs.RefuseTables(f.root, f.Set.Project().Folder(), map[string]bool{}); err != nil {
		return nil, err
	}
	if unmarked {
		f.WarnOfNoRootMarker()
		return nil, nil
	}
	w := f.newWalker(f.Matcher(q), q.Unsigned)
	defer w.Release()
	if err := w.walk(ctx, root, "", 0, layout.Place{}); err != nil {
		return nil, err
	}
	f.settleSpellings(w)
	f.settlePieces(w)
	f.walked.Store(true)
	return w.found.Sorted(), nil
}

// walker is one goroutine's share of a scan.
type walker struct {
	*localfs.Inspector
	store     *folderStore
	matcher   *layout.Matcher
	unsigned  bool
	forked    bool
	found     store.Collector
	respelled []respelling
	pieces    []pathstore.Piece
}

// respelling is a partition found at another path than the template gives, such as month=3.
type respelling struct {
	place     layout.Place
	path      string
	signature uint64
}

func (f *folderStore) newWalker(m *layout.Matcher, unsigned bool) *walker {
	return &walker{Inspector: localfs.NewInspector(f.Rules, unsigned), store: f, matcher: m, unsigned: unsigned}
}

// walk finds the partitions in an open folder, which is dir below the root.
func (w *walker) walk(ctx context.Context, fd int, dir string, level int, at layout.Place) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if name, fixed := w.store.Template.Fixed(level); fixed {
		return w.enter(ctx, fd, dir, level, at, localfs.DirEntry{Name: name})
	}
	entries, err := w.Push(fd)
	defer w.Pop(entries)
	if err != nil {
		return w.failed(dir, err)
	}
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

func (w *walker) fork(
	ctx context.Context, fd int, dir string, level int, at layout.Place, entries []localfs.DirEntry,
) error {
	group, ctx := errgroup.WithContext(ctx)
	helpers := make([]*walker, min(runtime.GOMAXPROCS(0), mostWalkers))
	share := max(1, len(entries)/(16*len(helpers)))
	var taken atomic.Int64
	for i := range helpers {
		h := w.store.newWalker(w.matcher, w.unsigned)
		helpers[i], h.forked = h, true
		group.Go(func() error {
			defer h.Release()
			// Threads that share a descriptor fight over its reference count.
			own, err := localfs.OpenFolder(fd, ".")
			if err != nil {
				return w.failed(dir, err)
			}
			defer localfs.CloseFolder(own)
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
		w.found.Absorb(&h.found)
		w.respelled = append(w.respelled, h.respelled...)
		w.pieces = append(w.pieces, h.pieces...)
	}
	return err
}

func (w *walker) enter(
	ctx context.Context, parent int, dir string, level int, at layout.Place, e localfs.DirEntry,
) error {
	f := w.store
	if f.IsMarker(level, e.Name) {
		return nil
	}
	if format := localfs.TableFormat(e.Name); format != "" && f.Template.HasStar() {
		return localfs.TableError(path.Join(f.Template.Root(), dir, e.Name), format)
	}
	place, verdict := w.matcher.Step(at, level, e.Name)
	if verdict == layout.NearMiss {
		f.WarnOfNearMiss(path.Join(f.Template.Root(), dir, e.Name))
	}
	if verdict != layout.Wanted {
		return nil
	}
	if level < f.Template.Depth()-1 {
		below := path.Join(dir, e.Name)
		fd, err := localfs.OpenFolder(parent, e.Name)
		if err != nil {
			return w.failed(below, err)
		}
		defer localfs.CloseFolder(fd)
		return w.walk(ctx, fd, below, level+1, place)
	}
	found, err := w.Inspect(parent, e)
	if localfs.IsUnreadable(err) && f.BuildsAlone() && hasEntry(parent, e.Name) {
		// What Partita published is whole, so it exists even if it cannot be looked into.
		f.Warn("unreadable", "cannot read %s: %v", path.Join(f.Template.Root(), dir, e.Name), err)
		found, err = localfs.Contents{Signature: store.HashTexts("unreadable"), Files: 1, Marked: true}, nil
	}
	if err != nil {
		return w.failed(path.Join(dir, e.Name), err)
	}
	switch {
	case f.Template.HasStar():
		if found.IsPartition("") || found.Marked {
			marked := found.Marked || f.HasMarkerBeside() && hasEntry(parent, f.Marker)
			w.pieces = append(w.pieces, pathstore.Piece{Place: place, Below: path.Join(dir, e.Name), Signature: found.Signature, Marked: marked})
		}
	case !found.IsPartition(f.Marker):
	case place.Respelled:
		w.respelled = append(w.respelled, respelling{place, path.Join(dir, e.Name), found.Signature})
	default:
		w.found.Add(place.Keys, place.Ordinal, found.Signature)
	}
	return nil
}

func hasEntry(folder int, name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(folder, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil
}

func (w *walker) failed(below string, err error) error {
	switch {
	case localfs.Gone(err):
		return nil
	case errors.As(err, new(*fault.Error)):
		message, fix := fault.Split(err)
		return fault.Storagef("in %s, %s", below, message).WithFix("%s", fix)
	}
	return localfs.PathError("open", path.Join(w.store.Template.Root(), below), err)
}

// settleSpellings adds the respelled partitions to those found. Where one has
// several places, the template's own wins, and then the first by name.
func (f *folderStore) settleSpellings(w *walker) {
	remembered := false
	for range f.Respelled.Range {
		remembered = true
		break
	}
	if len(w.respelled) == 0 && !remembered {
		return
	}
	used := map[store.PartitionKey]string{}
	for g := range w.found.Unsorted() {
		for _, e := range g.Entries {
			used[store.KeyOf(g.Keys, e.Ordinal)] = ""
			f.Respelled.Delete(store.KeyOf(g.Keys, e.Ordinal))
		}
	}
	slices.SortFunc(w.respelled, func(a, b respelling) int { return strings.Compare(a.path, b.path) })
	for _, r := range w.respelled {
		key := store.KeyOf(r.place.Keys, r.place.Ordinal)
		winner, taken := used[key]
		if !taken {
			used[key] = r.path
			f.Respelled.Store(key, r.path)
			w.found.Add(r.place.Keys, r.place.Ordinal, r.signature)
			continue
		}
		if winner == "" {
			winner = f.Template.Render(r.place.Keys, r.place.Ordinal)
		}
		f.WarnOfTwoSpellings(winner, r.path)
	}
}
