package iceberg

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store/lake"
)

// folder is a table that is known by its location, so that only the names of its metadata files say which is current.
type folder struct {
	storage *lake.Storage
	// location is the table's folder, or one metadata file.
	location string
}

const (
	hintName     = "version-hint.text"
	askTheOwner  = "name the table in its REST catalog, with `connection`; or give the path of the right metadata file"
	metadataPart = "/metadata"
)

func (f folder) Latest(ctx context.Context, known []byte) (lake.Snapshot, error) {
	path, m, err := f.current(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newSnapshot(m, f.storage, known)
	if err != nil {
		return nil, inFile(f.storage.Name(path), err)
	}
	// The table may have been moved or copied, unless it keeps its metadata apart from its data.
	root, isUsual := strings.CutSuffix(path[:strings.LastIndexByte(path, '/')], metadataPart)
	apart := m.Properties["write.metadata.path"]
	rest, isInside := below(m.Location, apart)
	if isUsual && (apart == "" || isInside && strings.TrimRight(rest, "/") == metadataPart) {
		s.root = root
	}
	return s, nil
}

func (f folder) current(ctx context.Context) (path string, m *metadata, err error) {
	if isMetadataFile(f.location) {
		m, err = f.read(ctx, f.location)
		return f.location, m, err
	}
	files, err := f.list(ctx)
	if err != nil {
		return "", nil, err
	}
	m, err = f.read(ctx, files[0].path)
	if err == nil {
		err = f.checkRivals(ctx, files, m)
	}
	return files[0].path, m, err
}

func (f folder) read(ctx context.Context, path string) (*metadata, error) {
	data, err := f.storage.Read(ctx, path)
	if err != nil {
		return nil, err
	}
	m, err := parseMetadata(data)
	if err != nil {
		return nil, inFile(f.storage.Name(path), err)
	}
	return m, nil
}

func isMetadataFile(name string) bool {
	return strings.HasSuffix(name, ".metadata.json") || strings.HasSuffix(name, ".metadata.json.gz")
}

// numbered is a metadata file: v7.metadata.json, or 00007-UUID.metadata.json from a catalog.
type numbered struct {
	path        string
	number      uint64
	fromCatalog bool
}

func parseName(name string) (file numbered, ok bool) {
	if !isMetadataFile(name) {
		return file, false
	}
	stem, _, _ := strings.Cut(name, ".")
	digits, isPlain := strings.CutPrefix(stem, "v")
	if !isPlain {
		// A commit in progress is a bare UUID, whose first part may be all digits.
		var id string
		digits, id, _ = strings.Cut(stem, "-")
		if len(digits) == 8 && strings.Count(id, "-") == 3 {
			return file, false
		}
	}
	number, err := strconv.ParseUint(digits, 10, 64)
	return numbered{number: number, fromCatalog: !isPlain}, err == nil
}

// list returns the metadata files, the current one first.
func (f folder) list(ctx context.Context) ([]numbered, error) {
	dir := f.location + metadataPart
	// A hint may lag, but it is never ahead of a listing that follows it.
	hint, err := f.storage.Read(ctx, dir+"/"+hintName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listed, err := f.storage.List(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	var files []numbered
	for _, entry := range listed {
		file, ok := parseName(entry.Name)
		if ok {
			file.path = dir + "/" + entry.Name
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b numbered) int { return cmp.Compare(b.number, a.number) })

	hinted, err := strconv.ParseUint(strings.TrimSpace(string(hint)), 10, 64)
	if err == nil && (files == nil || files[0].number < hinted) {
		return nil, fault.Storagef("%s names version %d, whose metadata file is gone", f.storage.Name(dir+"/"+hintName), hinted).
			WithFix("restore the file, or repair the table")
	}
	if files == nil {
		return nil, lake.NewNoTable(fault.Storagef("there is no Iceberg table at %s", f.storage.Name(f.location)).
			WithFix("give the folder that holds metadata/; or the table's name, with its REST catalog as `connection`"))
	}
	for _, other := range files[1:] {
		if other.number == files[0].number || other.fromCatalog != files[0].fromCatalog {
			return nil, f.undecided(files[0], other)
		}
	}
	return files, nil
}

// checkRivals refuses a folder in which a table was dropped, and another made that has not yet reached its numbers.
func (f folder) checkRivals(ctx context.Context, files []numbered, highest *metadata) error {
	for i := 1; i < len(files); i++ {
		if files[i].number != files[i-1].number {
			continue
		}
		for _, file := range files[i-1:] {
			if file.number != files[i].number {
				break
			}
			rival, err := f.read(ctx, file.path)
			if err != nil {
				continue // a commit that failed may leave anything
			}
			if rival.UUID != highest.UUID && rival.Updated > highest.Updated {
				return f.undecided(files[0], file)
			}
		}
		break
	}
	return ctx.Err()
}

func (f folder) undecided(a, b numbered) error {
	return fault.Storagef("either %s or %s may be current", f.storage.Name(a.path), f.storage.Name(b.path)).WithFix(askTheOwner)
}
