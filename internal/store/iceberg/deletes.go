package iceberg

import (
	"fmt"
	"strconv"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

// pathColumn is the id of file_path in a file of position deletes.
const pathColumn = 2147483546

// deletion is a delete file or a vector, and which files of rows it may apply to.
type deletion struct {
	file   *lake.DeleteFile
	vector *lake.Vector
	// firstPath and lastPath enclose the paths that it names. lastPath is "" if they are unknown.
	firstPath, lastPath string
	// isGlobal is set when it applies in every partition.
	isGlobal bool
}

func (s *snapshot) deletionOf(f *dataFile, spec spec) (*deletion, error) {
	d := &deletion{}
	location := s.locate(f.Path)
	if f.isVector() {
		if f.Referenced == "" || f.VectorOffset < 0 || f.VectorSize <= 0 {
			return nil, fmt.Errorf("it does not say where a vector is in %s, or whose it is", f.Path)
		}
		d.vector = &lake.Vector{Location: location, Offset: f.VectorOffset, Size: f.VectorSize, Count: f.Rows}
	} else {
		d.file = &lake.DeleteFile{Location: location, Size: f.Size}
	}

	if f.Content == equalityDeletes {
		var err error
		d.isGlobal = spec.isUnpartitioned()
		d.file.Equal, err = s.equalColumns(f)
		return d, err
	}
	first, _ := f.Lower.get(pathColumn)
	last, _ := f.Upper.get(pathColumn)
	d.firstPath, d.lastPath = string(first), string(last)
	if f.Referenced != "" {
		d.firstPath, d.lastPath = f.Referenced, f.Referenced
	}
	return d, nil
}

func (s *snapshot) equalColumns(f *dataFile) ([]lake.Column, error) {
	if len(f.EqualityIDs) == 0 {
		return nil, fmt.Errorf("it gives no columns for the equality deletes in %s", f.Path)
	}
	var fields []field
	for _, id := range f.EqualityIDs {
		found, _ := s.topField(id)
		if found.Name == "" {
			return nil, unsupported("equality deletes on a nested or forgotten field (id %d)", id).
				WithFix("compact the table, which applies them")
		}
		fields = append(fields, found)
	}
	return columns(fields, s.names)
}

// deletions are those of one version, by what they may apply to.
type deletions struct {
	byPath      map[string][]*listed
	byPartition map[string][]*listed
	global      []*listed
}

func newDeletions() *deletions {
	return &deletions{byPath: map[string][]*listed{}, byPartition: map[string][]*listed{}}
}

func (all *deletions) add(d *listed) {
	switch path := d.deletion.lastPath; {
	case d.deletion.isGlobal:
		all.global = append(all.global, d)
	case path != "" && path == d.deletion.firstPath:
		all.byPath[path] = append(all.byPath[path], d)
	default:
		all.byPartition[d.partition] = append(all.byPartition[d.partition], d)
	}
}

// apply returns a file of rows with its deletes and its ID.
func (all *deletions) apply(data *listed) (lake.File, error) {
	file := data.File
	var sum uint64 // of the stamps, whose order does not count
	for _, d := range all.byPath[file.Listed] {
		if d.deletion.vector == nil || d.sequence < data.sequence {
			continue
		}
		if file.Vector != nil {
			return file, fault.Storagef("the table is damaged: %s has two deletion vectors", file.Listed).
				WithFix("roll the table back, or repair it")
		}
		file.Vector = d.deletion.vector
		sum += d.Stamp
	}
	for _, candidates := range [][]*listed{all.byPath[file.Listed], all.byPartition[data.partition], all.global} {
		for _, d := range candidates {
			if d.deletesFrom(data, file.Vector != nil) {
				file.Deletes = append(file.Deletes, d.deletion.file)
				sum += d.Stamp
			}
		}
	}
	file.ID = store.HashTexts(strconv.FormatUint(file.Stamp, 16), strconv.FormatUint(sum, 16))
	return file, nil
}

// deletesFrom reports whether this is a delete file that applies to a file of rows in its reach.
func (d *listed) deletesFrom(data *listed, hasVector bool) bool {
	switch {
	case d.deletion.file == nil:
		return false
	case d.deletion.file.Equal != nil:
		return data.sequence < d.sequence
	case hasVector || data.sequence > d.sequence: // a vector holds all the positions that were deleted before it
		return false
	}
	first, last := d.deletion.firstPath, d.deletion.lastPath
	return last == "" || first <= data.Listed && data.Listed <= last
}
