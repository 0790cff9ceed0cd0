package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/layout"
)

func (r reader) failToRead(f field, name string, err error) {
	if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
		err = inner.Err
	}
	r.failf(f.node, "check the name; paths are relative to the project's root", "%s: cannot read %s: %v", f.name(), name, err)
}

// readNamed reads a file that a setting names.
func (r reader) readNamed(f field, name string) ([]byte, bool) {
	data, err := r.read(name)
	if err != nil {
		r.failToRead(f, name, err)
	}
	return data, err == nil
}

// readText reads a file of code, which must not be empty.
func (r reader) readText(f field, name string) string {
	data, ok := r.readNamed(f, name)
	text := strings.TrimPrefix(string(data), "\uFEFF")
	switch {
	case !ok:
	case !utf8.ValidString(text):
		r.failf(f.node, "save it as UTF-8", "%s is in another encoding", name)
	case text == "":
		r.failf(f.node, "write the query there", "%s is empty", name)
	}
	return text
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// isScratch reports whether a path passes through a folder that tools fill by themselves. Were those
// part of a job, running it would change it.
func isScratch(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		switch part {
		case ".partita", layout.AlteredFolder, ".git", "__pycache__", ".DS_Store":
			return true
		}
	}
	return false
}

// matchFiles returns the files that a pattern matches, in order. A plain name matches itself, there or not.
func (r reader) matchFiles(f field, pattern string) []string {
	pattern = path.Clean(pattern)
	if !isGlob(pattern) {
		return []string{pattern}
	}
	names, err := r.glob(pattern)
	if err != nil {
		r.failToRead(f, pattern, err)
	} else if len(names) == 0 {
		r.warn(f.node, f.name()+": no file matches "+pattern,
			"check the pattern; paths are relative to the project's root")
	}
	return names
}

func (l *loader) glob(pattern string) (names []string, err error) {
	base, rest := doublestar.SplitPattern(pattern)
	matches, err := doublestar.Glob(os.DirFS(l.absolute(base)), rest,
		doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		// As in a shell, * passes over hidden files, such as those that editors leave.
		hidden := strings.HasPrefix(path.Base(match), ".") && !strings.HasPrefix(path.Base(rest), ".")
		name := path.Join(base, match)
		if !hidden && !isScratch(match) && !l.isFolder(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (l *loader) isFolder(name string) bool {
	info, err := os.Stat(l.absolute(name))
	return err == nil && info.IsDir()
}

// folderFiles lists the files under a folder, relative to it.
func (r reader) folderFiles(f field, folder string) (names []string) {
	err := fs.WalkDir(os.DirFS(r.absolute(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isScratch(name):
			return fs.SkipDir
		case !entry.IsDir() && !isScratch(name) && !r.isFolder(filepath.Join(folder, name)):
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		r.failToRead(f, folder, err)
	}
	return names
}

// watchedFiles lists what one entry of `watch` names: a file, a folder or a pattern.
func (r reader) watchedFiles(f field) []string {
	pattern, ok := r.text(f)
	if !ok {
		return nil
	}
	if !r.isFolder(pattern) {
		return r.matchFiles(f, pattern)
	}
	names := r.folderFiles(f, pattern)
	for i, name := range names {
		names[i] = path.Join(pattern, name)
	}
	return names
}

// digest hashes a file that is part of a job.
func (r reader) digest(f field, name string) uint64 {
	file := r.absolute(name)
	sum, known := r.digests[file]
	if known {
		return sum
	}
	sum, err := HashFile(file)
	if err != nil {
		r.failToRead(f, name, err)
		return 0
	}
	r.digests[file], r.project.Files = sum, append(r.project.Files, file)
	return sum
}

// StampFiles returns a number that moves when any of the project's Files is written, replaced or removed.
func (p *Project) StampFiles() uint64 {
	stamp := xxh3.New()
	for _, file := range p.Files {
		if info, err := os.Stat(file); err == nil {
			_, _ = fmt.Fprintln(stamp, file, info.Size(), info.ModTime().UnixNano()) // a hash takes any write
		}
	}
	return stamp.Sum64()
}

// HashFile hashes the content of a file that is part of a job.
func HashFile(name string) (uint64, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return 0, errors.New("it is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	hash := xxh3.New()
	_, err = io.Copy(hash, file)
	return hash.Sum64(), errors.Join(err, file.Close())
}
