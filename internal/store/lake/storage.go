package lake

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/s3"
)

// Storage reads a table's files, which are never changed once written. A location is an absolute path, with or without
// file:, or a URL in S3; none is percent-encoded. Errors name the file, and wrap fs.ErrNotExist if it is not there.
// It is safe for concurrent use.
type Storage struct {
	base    store.Base
	objects s3.Objects
}

// NewStorage reaches S3 with the keys in the environment.
func NewStorage(b store.Base) *Storage { return &Storage{base: b, objects: s3.ObjectsOf(b.Set)} }

// NewStorageWith reaches S3 as a catalog says.
func NewStorageWith(b store.Base, access s3.Access) *Storage {
	return &Storage{base: b, objects: s3.ObjectsWith(b, access)}
}

// Root returns a dataset's location as Storage takes it, with no slash at the end.
func Root(b store.Base) string {
	location := b.Dataset.Store.Location
	path, isLocal := localPath(location)
	if isLocal {
		return b.Set.Absolute(path)
	}
	return strings.TrimRight(location, "/")
}

func localPath(location string) (path string, isLocal bool) {
	path, isURL := strings.CutPrefix(location, "file:")
	if isURL {
		return strings.TrimPrefix(path, "//"), true
	}
	return location, strings.HasPrefix(location, "/") || !strings.Contains(location, "://")
}

// checkScheme refuses a location that is neither local nor in S3.
func checkScheme(location string) *fault.Error {
	_, isLocal := localPath(location)
	scheme, _, _ := strings.Cut(location, "://")
	if isLocal || slices.Contains([]string{"s3", "s3a", "s3n"}, scheme) {
		return nil
	}
	return fault.Storagef("%s is in %s://, and only local files and S3 can be read", location, scheme).
		WithFix("use probe: with a command that asks the table")
}

// Name shortens a location for a message.
func (s *Storage) Name(location string) string {
	path, _ := localPath(location)
	return s.base.Set.Relative(path)
}

// failed names the file at fault. It passes nil through.
func (s *Storage) failed(location string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Storagef("%s: %w", s.Name(location), fs.ErrNotExist).
			WithFix("if the table still lists it, it was deleted too early; restore the file, or repair the table")
	}
	if problem, ok := errors.AsType[*fs.PathError](err); ok {
		err = problem.Err
	}
	message, fix := fault.Split(err)
	return fault.Storagef("%s: %s", s.Name(location), message).WithFix("%s", fix)
}

// Read returns all of a file.
func (s *Storage) Read(ctx context.Context, location string) ([]byte, error) {
	path, isLocal := localPath(location)
	if isLocal {
		data, err := readLocal(path)
		return data, s.failed(location, err)
	}
	whole := boundedBuffer{limit: largestFile}
	err := s.fetch(ctx, &whole, location, 0, -1)
	return whole.data.Bytes(), err
}

func readLocal(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > largestFile:
		return nil, tooLarge(largestFile)
	}
	return os.ReadFile(path)
}

// readPart returns exactly some bytes of a file.
func (s *Storage) readPart(ctx context.Context, location string, offset, size int64) ([]byte, error) {
	if size < 0 || size > largestFile {
		return nil, s.failed(location, tooLarge(largestFile))
	}
	var data bytes.Buffer
	var err error
	if path, isLocal := localPath(location); isLocal {
		err = s.failed(location, copyPart(&data, path, offset, size))
	} else {
		err = s.fetch(ctx, &data, location, offset, size)
	}
	if err == nil && int64(data.Len()) != size {
		err = s.failed(location, errors.New("it is shorter than the table says"))
	}
	return data.Bytes(), err
}

func copyPart(to io.Writer, path string, offset, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, io.NewSectionReader(file, offset, size))
	return errors.Join(err, file.Close())
}

// fetch copies some bytes of a remote file: all of them if size is negative.
func (s *Storage) fetch(ctx context.Context, to io.Writer, location string, offset, size int64) error {
	if err := checkScheme(location); err != nil {
		return err
	}
	return s.failed(location, s.objects.Copy(ctx, to, location, offset, size))
}

// Listed is a file in a folder.
type Listed struct {
	Name string
	// Version moves if the file is replaced. For a local one, it costs a look at the file.
	Version func() string
}

// List returns the files directly in a folder whose names sort after some text, in order. A folder that is not there has none.
func (s *Storage) List(ctx context.Context, folder, after string) ([]Listed, error) {
	if err := checkScheme(folder); err != nil {
		return nil, err
	}
	path, isLocal := localPath(folder)
	if isLocal {
		files, err := listLocal(path, after)
		return files, s.failed(folder, err)
	}
	var files []Listed
	err := s.objects.List(ctx, folder, after, func(name string, size int64, etag string) {
		files = append(files, Listed{name, func() string { return fmt.Sprint(size, " ", etag) }})
	})
	slices.SortFunc(files, func(a, b Listed) int { return cmp.Compare(a.Name, b.Name) })
	return files, s.failed(folder, err)
}

// anyFile returns the name of a Parquet file at any depth below a folder, or "".
func (s *Storage) anyFile(ctx context.Context, folder string) (found string, err error) {
	visit := func(name string, _ int64) error {
		if !strings.HasSuffix(name, ".parquet") {
			return nil
		}
		found = name
		return fs.SkipAll
	}
	if path, isLocal := localPath(folder); isLocal {
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, _ fs.DirEntry, err error) error { return cmp.Or(err, visit(name, 0)) })
	} else {
		err = s.objects.Walk(ctx, folder, visit)
	}
	if found != "" || errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	return "", s.failed(folder, err)
}

func listLocal(folder, after string) (files []Listed, err error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if e.IsDir() || e.Name() <= after {
			continue
		}
		files = append(files, Listed{e.Name(), func() string {
			info, err := e.Info()
			if err != nil {
				return "" // whoever reads it will say why
			}
			return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
		}})
	}
	return files, err
}
