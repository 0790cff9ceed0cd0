package store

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
)

// Where a file system cannot exchange two names, a swap leaves these beside the staged output.
const (
	noteSuffix = ".swap" // holds the partition's path below the root
	oldSuffix  = ".old"
)

// Stage implements Stager. Staging in the root keeps the output on the partitions' file system.
func (f *folderStore) Stage(t Target) ([]Output, error) {
	if err := f.checkNames(t.Keys, t.Periods.Lo); err != nil {
		return nil, err
	}
	outputs, err := f.stageIn(f.root, t)
	return outputs, f.failure("write to "+f.template.Root(), err)
}

// Seal implements Stager.
func (f *folderStore) Seal(_ context.Context, t Target) error {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		err := f.checkLinks(filepath.Join(f.root, f.stagedName(t, ordinal)), f.Locate(t.Keys, ordinal))
		if err != nil {
			return f.failure("use the job's output", confine(err))
		}
	}
	return f.sealIn(f.root, t)
}

// checkNames refuses key values that make a name too long for a file system.
func (f *folderStore) checkNames(keys []string, ordinal int64) error {
	const longestName = 255
	for name := range strings.SplitSeq(f.below(keys, ordinal), "/") {
		if len(name) > longestName {
			return tooLong(name, longestName)
		}
	}
	return nil
}

// Direct implements Stager.
func (f *folderStore) Direct(keys []string, ordinal int64) (string, error) {
	if err := f.checkNames(keys, ordinal); err != nil {
		return "", err
	}
	path := f.Locate(keys, ordinal)
	folder := path
	if f.extension != "" {
		folder = filepath.Dir(path)
	}
	err := os.MkdirAll(folder, 0o777)
	if errors.Is(err, unix.ENOTDIR) && exists(path) {
		return path, nil // the job made the partition a file last time
	}
	return path, f.failure("write to "+f.set.relative(path), f.confine(err))
}

// Publish implements Writer.
func (f *folderStore) Publish(_ context.Context, t Target, stillHeld func() error) ([]Written, error) {
	written := make([]Written, 0, t.Periods.Len())
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		staged, below := filepath.Join(f.root, f.stagedName(t, ordinal)), f.below(t.Keys, ordinal)
		w, err := f.describe(staged)
		if err == nil {
			if err := stillHeld(); err != nil {
				return nil, err
			}
			err = f.replace(staged, below)
		}
		if err != nil && exists(staged) { // otherwise the fault is not the place's
			err = f.confine(err)
		}
		if err != nil {
			return nil, f.failure("publish "+filepath.Join(f.template.Root(), below), err)
		}
		written = append(written, w)
	}
	d, err := f.disk()
	if err != nil {
		return nil, f.failure("read "+f.template.Root(), err)
	}
	d.dirty.Store(true)
	return written, nil
}

// describe says what Scan and Digest will, since a rename keeps sizes and times.
func (f *folderStore) describe(staged string) (w Written, err error) {
	files, found, err := dataFiles(staged, f.marker)
	if err != nil {
		return w, err
	}
	w.Signature = nonZero(found.signature)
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
	if isAny(err, unix.ENOTEMPTY, unix.EEXIST, unix.EISDIR, unix.ENOTDIR) {
		if err = exchange(staged, place); err == nil {
			err = os.RemoveAll(staged)
		} else if isAny(err, unix.EINVAL, unix.ENOSYS, unix.ENOTSUP) {
			err = f.swapInTwoSteps(staged, below)
		}
	}
	return err
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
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

// Inspect implements Writer.
func (f *folderStore) Inspect(_ context.Context, t Target) (uint64, error) {
	var parts []string
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		staged := filepath.Join(f.root, f.stagedName(t, ordinal))
		if !exists(staged) {
			continue
		}
		found, err := inspect(staged, f.marker, nil)
		if err != nil {
			return 0, f.failure("read the job's output", err)
		}
		parts = append(parts, fmt.Sprint(ordinal, found.signature, found.success, found.marked))
	}
	return stagedSignature(parts), nil
}

// Discard implements Writer.
func (f *folderStore) Discard(_ context.Context, t Target) (err error) {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		err = errors.Join(err, unlessGone(os.RemoveAll(filepath.Join(f.root, f.stagedName(t, ordinal)))))
	}
	return f.failure("remove a job's unfinished output", err)
}

// Recover implements Writer.
func (f *folderStore) Recover(_ context.Context, owner string) error {
	return f.failure("clear up after an interrupted build", f.recover(owner))
}

func (f *folderStore) recover(owner string) error {
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return unlessGone(err)
	}
	var left []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), stagingPrefix(owner)) {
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
		return unlessGone(err)
	}
	place := filepath.Join(f.root, string(below))
	if _, err := os.Lstat(place); !gone(err) {
		return err
	}
	if err := unix.Rename(staged, place); !gone(err) {
		return err
	}
	return unix.Rename(staged+oldSuffix, place)
}

// disk is a file system. One flush of it serves every store that it holds.
type disk struct {
	flushing sync.Mutex
	dirty    atomic.Bool
}

func (f *folderStore) disk() (*disk, error) {
	var stat unix.Stat_t
	if err := statAt(unix.AT_FDCWD, f.root, &stat); err != nil {
		return nil, err
	}
	return f.set.disks.get(uint64(stat.Dev), func() (*disk, error) { return new(disk), nil }) //nolint:unconvert // narrower on macOS
}

// Sync implements Writer.
func (f *folderStore) Sync(context.Context) error {
	return f.failure("flush "+f.template.Root(), unlessGone(f.sync()))
}

func (f *folderStore) sync() error {
	d, err := f.disk()
	if err != nil {
		return err
	}
	d.flushing.Lock()
	defer d.flushing.Unlock()
	if !d.dirty.Swap(false) && f.buildsAlone() {
		return nil
	}
	fd, err := openFolder(unix.AT_FDCWD, f.root)
	if err == nil {
		err = syncFileSystem(fd)
		closeFolder(fd)
	}
	if err != nil {
		d.dirty.Store(true)
	}
	return err
}
