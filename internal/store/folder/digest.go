package folder

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// digestLimit is the size above which a partition is judged by its signature alone.
const digestLimit = 64 << 20

// Digest implements store.Digester.
func (f *folderStore) Digest(ctx context.Context, keys []string, ordinal int64) (digest uint64, size int64, err error) {
	// Each partition of a scan may be asked for in turn, which must not cost a scan each.
	places := f.scannedPieces(keys, ordinal)
	if places == nil {
		if places, err = f.places(ctx, store.Single(keys, ordinal)); err != nil {
			return 0, 0, f.confine(err)
		}
	}
	digest, size, err = f.digestPlaces(places)
	if localfs.Gone(err) || localfs.IsUnreadable(err) {
		return 0, 0, nil // only the tasks that read it need fail
	}
	return digest, size, f.Failure("read "+f.Set.Relative(places[0].path), err)
}

func (f *folderStore) digestPlaces(places []place) (digest uint64, size int64, err error) {
	var all []localfs.DataFile
	for _, at := range places {
		files, err := f.dataFiles(at)
		if err != nil {
			return 0, 0, err
		}
		all = append(all, files...)
	}
	return digestFiles(all)
}

// FormerSigns implements store.Rebaser.
func (f *folderStore) FormerSigns(keys []string, ordinal int64) (signature, digest uint64) {
	place := f.Locate(keys, ordinal)
	// What cannot be read has no former signs, and so counts as changed.
	found, err := localfs.Inspect(place, f.Rules, nil)
	if err != nil || found.Strays == 0 {
		return 0, 0
	}
	files, found, err := localfs.DataFiles(place, localfs.Rules{Marker: f.Marker})
	if err != nil {
		return 0, 0
	}
	digest, _, _ = digestFiles(files)
	return store.NonZero(found.Signature), digest
}

type hasher struct {
	xxh3.Hasher
	buffer [64 << 10]byte
}

var hashers = sync.Pool{New: func() any { return new(hasher) }}

// digestFiles hashes the names and bytes of a partition's files.
func digestFiles(files []localfs.DataFile) (digest uint64, size int64, err error) {
	for _, file := range files {
		size += file.Size
	}
	if size > digestLimit {
		return 0, 0, nil
	}
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	h.Reset()
	for _, file := range files {
		// A hasher's writes cannot fail.
		_, _ = h.Write(binary.LittleEndian.AppendUint64(append(append(h.buffer[:0], file.Name...), 0), uint64(file.Size)))
		if err := h.addFile(file); err != nil {
			return 0, 0, localfs.PathError("read", file.Path, err)
		}
	}
	return store.NonZero(h.Sum64()), size, nil
}

// addFile goes round os.File, whose set-up costs more than reading a small file.
func (h *hasher) addFile(file localfs.DataFile) error {
	if file.Size == 0 {
		return nil
	}
	fd, err := unix.Open(file.Path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	for left := file.Size; left > 0 && err == nil; {
		var n int
		if n, err = unix.Read(fd, h.buffer[:]); n <= 0 {
			break
		}
		_, _ = h.Write(h.buffer[:n])
		left -= int64(n)
	}
	return errors.Join(err, unix.Close(fd))
}
