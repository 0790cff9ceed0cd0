package store

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/duck"
)

// digestLimit is the size above which a partition is judged by its signature alone.
const digestLimit = 64 << 20

// folderStore is a local `path:`.
type folderStore struct {
	pathStore
	root   string // absolute
	walked atomic.Bool
	// finishRemovals deletes what a removal that was cut short left.
	finishRemovals sync.Once
}

func newFolderStore(b base) (Store, error) {
	f := &folderStore{}
	if err := f.init(b); err != nil {
		return nil, err
	}
	f.root = b.set.absolute(f.template.Root())
	return f, nil
}

// Locate implements Store.
func (f *folderStore) Locate(keys []string, ordinal int64) string {
	return filepath.Join(f.root, f.below(keys, ordinal))
}

// Locations implements Lister.
func (f *folderStore) Locations(ctx context.Context, sel Selection) ([]string, error) {
	var all []string
	for _, s := range sel.Slices {
		paths, err := f.places(ctx, s)
		if err != nil {
			return nil, f.confine(err)
		}
		for _, path := range paths {
			if err := unix.Access(path, unix.R_OK); err != nil {
				return nil, f.failure("read "+f.set.relative(path), f.confine(err))
			}
		}
		all = append(all, paths...)
	}
	return all, nil
}

// places returns where each of a slice's partitions is, or would be.
func (f *folderStore) places(ctx context.Context, s Slice) ([]string, error) {
	var paths []string
	scanned := false
	for ordinal := s.Periods.Lo; ordinal < s.Periods.Hi; ordinal++ {
		path := f.Locate(s.Keys, ordinal)
		// A worker has not scanned, and so has not learnt how other writers spell the paths.
		if !scanned && (unix.Access(path, unix.F_OK) != nil || f.mayHaveMoved(s.Keys, ordinal)) {
			if _, err := f.Scan(ctx, s.Query()); err != nil {
				return nil, err
			}
			scanned, path = true, f.Locate(s.Keys, ordinal)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// mayHaveMoved reports whether a partition that was last seen under another spelling now has a place under the template's own.
func (f *folderStore) mayHaveMoved(keys []string, ordinal int64) bool {
	_, respelled := f.respelled.Load(keyOf(keys, ordinal))
	return respelled && exists(filepath.Join(f.root, f.template.Render(keys, ordinal)))
}

// Rows implements Readable.
func (f *folderStore) Rows(ctx context.Context, _ *duck.Session, sel Selection) (string, error) {
	query, err := f.selectFiles(ctx, f, sel, func(s Slice) ([]partitionFile, error) {
		paths, err := f.places(ctx, s)
		var all []partitionFile
		for i := 0; i < len(paths) && err == nil; i++ {
			var files []dataFile
			var found contents
			if files, found, err = dataFiles(paths[i], f.marker); err == nil && found.files == 0 && !found.folder {
				err = pathError("open", paths[i], unix.ENOENT)
			}
			for _, file := range files {
				all = append(all, partitionFile{file, s.Keys, s.Periods.Lo + int64(i)})
			}
		}
		return all, err
	})
	return query, f.failure("read "+f.template.Root(), f.confine(err))
}

// Digest implements Digester.
func (f *folderStore) Digest(ctx context.Context, keys []string, ordinal int64) (digest uint64, size int64, err error) {
	paths, err := f.places(ctx, single(keys, ordinal))
	if err != nil {
		return 0, 0, f.confine(err)
	}
	files, found, err := dataFiles(paths[0], f.marker)
	if err == nil && (found.files > 0 || found.folder) {
		digest, size, err = digestFiles(files)
	}
	if gone(err) || isUnreadable(err) {
		return 0, 0, nil // only the tasks that read it need fail
	}
	return digest, size, f.failure("read "+f.set.relative(paths[0]), err)
}

type hasher struct {
	xxh3.Hasher
	buffer [64 << 10]byte
}

var hashers = sync.Pool{New: func() any { return new(hasher) }}

// digestFiles hashes the names and bytes of a partition's files.
func digestFiles(files []dataFile) (digest uint64, size int64, err error) {
	for _, file := range files {
		size += file.size
	}
	if size > digestLimit {
		return 0, 0, nil
	}
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	h.Reset()
	for _, file := range files {
		// A hasher's writes cannot fail.
		_, _ = h.Write(binary.LittleEndian.AppendUint64(append(append(h.buffer[:0], file.name...), 0), uint64(file.size)))
		if err := h.addFile(file); err != nil {
			return 0, 0, pathError("read", file.path, err)
		}
	}
	return nonZero(h.Sum64()), size, nil
}

// addFile goes round os.File, whose set-up costs more than reading a small file.
func (h *hasher) addFile(file dataFile) error {
	if file.size == 0 {
		return nil
	}
	fd, err := unix.Open(file.path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	for left := file.size; left > 0 && err == nil; {
		var n int
		if n, err = unix.Read(fd, h.buffer[:]); n <= 0 {
			break
		}
		_, _ = h.Write(h.buffer[:n])
		left -= int64(n)
	}
	return errors.Join(err, unix.Close(fd))
}

// readAt reads up to n bytes of a file, from an offset.
func readAt(path string, offset int64, n int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data := make([]byte, n)
	if n, err = file.ReadAt(data, offset); errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], errors.Join(err, file.Close())
}
