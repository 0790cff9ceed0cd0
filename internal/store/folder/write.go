package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// Where a file system cannot exchange two names, a swap leaves these beside the staged output.
const (
	noteSuffix = ".swap" // holds the partition's path below the root
	oldSuffix  = ".old"
)

// Stage implements store.Stager. Staging in the root keeps the output on the partitions' file system.
func (f *folderStore) Stage(t store.Target) ([]store.Output, error) {
	if err := f.checkNames(t.Keys, t.Periods.Lo); err != nil {
		return nil, err
	}
	outputs, err := f.StageIn(f.root, t)
	return outputs, f.Failure("write to "+f.Template.Root(), err)
}

// Seal implements store.Stager.
func (f *folderStore) Seal(_ context.Context, t store.Target) error {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		err := f.checkLinks(filepath.Join(f.root, f.StagedName(t, ordinal)), f.Locate(t.Keys, ordinal))
		if err != nil {
			return f.Failure("use the job's output", localfs.Confine(err))
		}
	}
	return f.SealIn(f.root, t)
}

// LocateStaged implements store.Previewer.
func (f *folderStore) LocateStaged(t store.Target, ordinal int64) (string, error) {
	return f.LocateStagedIn(f.root, t, ordinal)
}

// StagedRows implements store.Previewer.
func (f *folderStore) StagedRows(
	ctx context.Context, s *duck.Session, t store.Target, ordinal int64, sel store.Selection,
) (string, error) {
	return f.SelectStagedIn(ctx, s, f.root, t, ordinal, sel)
}

// checkNames refuses key values that make a name too long for a file system, or one that scans refuse.
func (f *folderStore) checkNames(keys []string, ordinal int64) error {
	const longestName = 255
	for name := range strings.SplitSeq(f.Below(keys, ordinal), "/") {
		if len(name) > longestName {
			return pathstore.TooLong(name, longestName)
		}
	}
	return f.CheckNotTable(keys, ordinal)
}

// Direct implements store.Stager.
func (f *folderStore) Direct(keys []string, ordinal int64) (string, error) {
	if err := f.checkNames(keys, ordinal); err != nil {
		return "", err
	}
	path := f.Locate(keys, ordinal)
	folder := path
	if f.Extension != "" {
		folder = filepath.Dir(path)
	}
	err := os.MkdirAll(folder, 0o777)
	if errors.Is(err, unix.ENOTDIR) && localfs.Exists(path) {
		return path, nil // the job made the partition a file last time
	}
	return path, f.Failure("write to "+f.Set.Relative(path), f.confine(err))
}

// Publish implements store.Writer.
func (f *folderStore) Publish(_ context.Context, t store.Target, stillHeld func() error) ([]store.Written, error) {
	written := make([]store.Written, 0, t.Periods.Len())
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		staged, below := filepath.Join(f.root, f.StagedName(t, ordinal)), f.Below(t.Keys, ordinal)
		w, err := f.describe(staged)
		if err == nil {
			if err := stillHeld(); err != nil {
				return nil, err
			}
			err = f.replace(staged, below)
		}
		if err != nil && localfs.Exists(staged) { // otherwise the fault is not the place's
			err = f.confine(err)
		}
		if err != nil {
			return nil, f.Failure("publish "+filepath.Join(f.Template.Root(), below), err)
		}
		written = append(written, w)
	}
	if err := f.addRootMarker(); err != nil {
		return nil, f.Failure("write the marker", err)
	}
	d, err := f.disk()
	if err != nil {
		return nil, f.Failure("read "+f.Template.Root(), err)
	}
	d.dirty.Store(true)
	return written, nil
}

// describe says what Scan and Digest will, since a rename keeps sizes and times.
func (f *folderStore) describe(staged string) (w store.Written, err error) {
	files, found, err := localfs.DataFiles(staged, f.Rules)
	if err != nil {
		return w, err
	}
	w.Signature = store.NonZero(found.Signature)
	w.Digest, _, err = digestFiles(files)
	w.Content = w.Digest
	return w, err
}

// replace moves staged to its place in one step, where the file system can.
func (f *folderStore) replace(staged, below string) error {
	place := filepath.Join(f.root, below)
	err := unix.Rename(staged, place)
	// A removal may take away an empty parent between the two steps.
	for tries := 3; tries > 0 && errors.Is(err, unix.ENOENT); tries-- {
		err = os.MkdirAll(filepath.Dir(place), 0o777)
		if err == nil {
			err = unix.Rename(staged, place)
		}
	}
	if localfs.IsAny(err, unix.ENOTEMPTY, unix.EEXIST, unix.EISDIR, unix.ENOTDIR) {
		if err = exchange(staged, place); err == nil {
			err = os.RemoveAll(staged)
		} else if localfs.IsAny(err, unix.EINVAL, unix.ENOSYS, unix.ENOTSUP) {
			err = f.swapInTwoSteps(staged, below)
		}
	}
	return err
}

// swapInTwoSteps first leaves a note, from which Recover can take the second step.
func (f *folderStore) swapInTwoSteps(staged, below string) error {
	place := filepath.Join(f.root, below)
	if err := os.WriteFile(staged+noteSuffix, []byte(below), 0o666); err != nil {
		return err
	}
	if err := unix.Rename(place, staged+oldSuffix); err != nil {
		return errors.Join(err, os.Remove(staged+noteSuffix))
	}
	if err := unix.Rename(staged, place); err != nil {
		return errors.Join(err, unix.Rename(staged+oldSuffix, place))
	}
	return errors.Join(os.Remove(staged+noteSuffix), os.RemoveAll(staged+oldSuffix))
}

// Inspect implements store.Writer.
func (f *folderStore) Inspect(_ context.Context, t store.Target) (uint64, error) {
	var parts []string
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		staged := filepath.Join(f.root, f.StagedName(t, ordinal))
		if !localfs.Exists(staged) {
			continue
		}
		found, err := localfs.Inspect(staged, f.Rules, nil)
		if err != nil {
			return 0, f.Failure("read the job's output", err)
		}
		parts = append(parts, fmt.Sprint(ordinal, found.Signature, found.Success, found.Marked))
	}
	return store.StagedSignature(parts), nil
}

// Discard implements store.Writer.
func (f *folderStore) Discard(_ context.Context, t store.Target) (err error) {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		err = errors.Join(err, localfs.UnlessGone(os.RemoveAll(filepath.Join(f.root, f.StagedName(t, ordinal)))))
	}
	return f.Failure("remove a job's unfinished output", localfs.Confine(err))
}

// Recover implements store.Writer.
func (f *folderStore) Recover(_ context.Context, owner string) error {
	return f.Failure("clear up after an interrupted build", f.recover(owner))
}

func (f *folderStore) recover(owner string) error {
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return localfs.UnlessGone(err)
	}
	var left []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), pathstore.StagingPrefix(owner)) {
			left = append(left, filepath.Join(f.root, e.Name()))
		}
	}
	for _, path := range left {
		if staged, ok := strings.CutSuffix(path, oldSuffix); ok {
			if err := f.finishSwap(staged); err != nil {
				return err
			}
		}
	}
	for _, path := range left {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// finishSwap fills the place that a swap left empty: with the new partition, or failing that the old.
func (f *folderStore) finishSwap(staged string) error {
	below, err := os.ReadFile(staged + noteSuffix)
	if err != nil {
		return localfs.UnlessGone(err)
	}
	place := filepath.Join(f.root, string(below))
	if _, err := os.Lstat(place); !localfs.Gone(err) {
		return err
	}
	if err := unix.Rename(staged, place); !localfs.Gone(err) {
		return err
	}
	return unix.Rename(staged+oldSuffix, place)
}

// disk is a file system. One flush of it serves every store that it holds.
type disk struct {
	flushing sync.Mutex
	dirty    atomic.Bool
}

// diskKey is a device's number.
type diskKey uint64

func (f *folderStore) disk() (*disk, error) {
	var stat unix.Stat_t
	if err := localfs.StatAt(unix.AT_FDCWD, f.root, &stat); err != nil {
		return nil, err
	}
	return store.Shared(f.Set, diskKey(stat.Dev), func() *disk { return new(disk) }), nil
}

// Sync implements store.Writer.
func (f *folderStore) Sync(context.Context) error {
	return f.Failure("flush "+f.Template.Root(), localfs.UnlessGone(f.sync()))
}

func (f *folderStore) sync() error {
	d, err := f.disk()
	if err != nil {
		return err
	}
	d.flushing.Lock()
	defer d.flushing.Unlock()
	if !d.dirty.Swap(false) && f.BuildsAlone() {
		return nil
	}
	fd, err := localfs.OpenFolder(unix.AT_FDCWD, f.root)
	if err == nil {
		err = syncFileSystem(fd)
		localfs.CloseFolder(fd)
	}
	if err != nil {
		d.dirty.Store(true)
	}
	return err
}
