package folder

import (
	"context"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// place is a file or folder that holds a partition, or with * in the path a piece of one.
type place struct {
	path    string // absolute
	ordinal int64
	// name tells the pieces of a partition apart, and is "" for a whole one.
	name string
}

// places returns where each of a slice's partitions is, or would be.
func (f *folderStore) places(ctx context.Context, s store.Slice) ([]place, error) {
	if f.Template.HasStar() {
		return f.findPieces(ctx, s)
	}
	var places []place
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
		places = append(places, place{path: path, ordinal: ordinal})
	}
	return places, nil
}

// mayHaveMoved reports whether a partition that was last seen under another spelling now has a place under the template's own.
func (f *folderStore) mayHaveMoved(keys []string, ordinal int64) bool {
	_, respelled := f.Respelled.Load(store.KeyOf(keys, ordinal))
	return respelled && localfs.Exists(filepath.Join(f.root, f.Template.Render(keys, ordinal)))
}

// watchedPlaces is places, without a scan for those that are missing.
func (f *folderStore) watchedPlaces(ctx context.Context, s store.Slice) (places []place, err error) {
	if f.Template.HasStar() {
		return f.findPieces(ctx, s)
	}
	for ordinal := s.Periods.Lo; ordinal < s.Periods.Hi; ordinal++ {
		places = append(places, place{path: f.Locate(s.Keys, ordinal), ordinal: ordinal})
	}
	return places, nil
}

// findPieces always scans, since a new piece may have come.
func (f *folderStore) findPieces(ctx context.Context, s store.Slice) ([]place, error) {
	groups, err := f.Scan(ctx, s.Query())
	if err != nil {
		return nil, err
	}
	var places []place
	for i, signature := range s.Signatures(groups) {
		ordinal := s.Periods.Lo + int64(i)
		if signature == 0 {
			places = append(places, place{path: f.Locate(s.Keys, ordinal), ordinal: ordinal})
		} else {
			places = append(places, f.scannedPieces(s.Keys, ordinal)...)
		}
	}
	return places, nil
}

// scannedPieces returns those of which the last scan found a partition to be made, if any.
func (f *folderStore) scannedPieces(keys []string, ordinal int64) []place {
	known, _ := f.pieces.Load(store.KeyOf(keys, ordinal))
	places, _ := known.([]place)
	return places
}

// settlePieces adds the partitions that a walk found in pieces.
func (f *folderStore) settlePieces(w *walker) {
	for _, whole := range f.Assemble(w.pieces) {
		keys, ordinal := whole[0].Keys, whole[0].Ordinal
		places := make([]place, len(whole))
		for i, piece := range whole {
			places[i] = place{filepath.Join(f.root, piece.Below), ordinal, f.PieceName(piece)}
		}
		f.pieces.Store(store.KeyOf(keys, ordinal), places)
		w.found.Add(keys, ordinal, f.SignatureOf(whole))
	}
}

// dataFiles lists the files at a place. Their names are distinct within their partition.
func (f *folderStore) dataFiles(at place) ([]localfs.DataFile, error) {
	files, found, err := localfs.DataFiles(at.path, f.Rules)
	if err == nil && found.Files == 0 && !found.Folder {
		err = localfs.PathError("open", at.path, unix.ENOENT)
	}
	for i := range files {
		files[i].Name = path.Join(at.name, files[i].Name)
	}
	return files, err
}

// partitionFiles lists the files of a slice's partitions, in order.
func (f *folderStore) partitionFiles(ctx context.Context, s store.Slice) (all []pathstore.PartitionFile, err error) {
	places, err := f.places(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, at := range places {
		files, err := f.dataFiles(at)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			all = append(all, pathstore.PartitionFile{
				DataFile: file, Origin: f.Set.Relative(file.Path), Piece: at.name, Keys: s.Keys, Ordinal: at.ordinal,
			})
		}
	}
	return all, nil
}
