package store

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/project"
)

// earlierPatterns returns the templates that lie near the present one, with their roots resolved.
func (p *pathStore) earlierPatterns(earlier []string) (patterns []layout.Pattern) {
	resolve := p.set.project.Resolve
	root := resolve(p.template.Root())
	for _, text := range earlier {
		pattern := layout.Loosely(text, nil)
		pattern.Root = resolve(pattern.Root)
		near := layout.Within(root, pattern.Root) || layout.Within(pattern.Root, root)
		// Beside the project's own files, a name that may be anything proves nothing.
		vague := pattern.StartsWithAnyText() && layout.Within(pattern.Root, resolve("."))
		if near && !vague && strings.TrimSpace(text) != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// mayHaveWritten reports whether a job that wrote under a pattern may have left a file below its root.
// Hidden folders and places are someone's work in progress, or Partita's own.
func mayHaveWritten(pattern layout.Pattern, below string) bool {
	names := strings.Split(below, "/")
	last := len(names) - 1
	return len(names) >= pattern.Depth() && pattern.Admits(names) &&
		!slices.ContainsFunc(names[:max(last, pattern.Depth())], layout.Hidden) &&
		!strings.HasPrefix(names[last], layout.StagingPrefix)
}

// inUse returns a test of whether a resolved file is some dataset's data, or one of the project's own.
func (s *Set) inUse() func(file string) bool {
	data := s.project.Data()
	own := map[string]bool{}
	for _, file := range s.project.OwnFiles() {
		own[s.project.Resolve(file)] = true
	}
	databases := s.databaseFiles()
	return func(file string) bool {
		// A database keeps its log beside it, under a longer name.
		inDatabase := slices.ContainsFunc(databases, func(db string) bool { return strings.HasPrefix(file, db) })
		return own[file] || inDatabase || filepath.Base(file) == project.FileName || data.Holds(file)
	}
}

// databaseFiles returns the files of the ledger and of the connections, resolved.
func (s *Set) databaseFiles() (files []string) {
	if s.project.LedgerFile() != "" {
		files = append(files, s.project.Resolve(s.project.LedgerFile()))
	}
	for _, d := range s.project.Datasets {
		db, _ := s.database(d.Store.Connection) // most datasets name none
		switch db := db.(type) {
		case *duckFile:
			files = append(files, s.project.Resolve(db.path))
		case *sqliteFile:
			files = append(files, s.project.Resolve(db.path))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Leftovers implements Tidier.
func (f *folderStore) Leftovers(ctx context.Context, earlier []string) ([]string, error) {
	patterns := f.earlierPatterns(earlier)
	if len(patterns) == 0 {
		return nil, nil
	}
	inUse := f.set.inUse()
	home := f.set.project.Resolve(".")
	var files []string
	for _, pattern := range patterns {
		err := walkPlaces(ctx, pattern, func(file string) {
			if !inUse(file) {
				files = append(files, strings.TrimPrefix(file, home+"/"))
			}
		})
		if err != nil {
			return nil, f.failure("look for files of an earlier layout", err)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// walkPlaces visits the regular files that a job may have left under a pattern. It follows no link.
func walkPlaces(ctx context.Context, pattern layout.Pattern, visit func(file string)) error {
	return filepath.WalkDir(pattern.Root, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return unlessGone(err)
		}
		below, inside := layout.Below(pattern.Root, path)
		switch {
		case !inside || below == "":
		case e.IsDir() && (layout.Hidden(e.Name()) || !pattern.Admits(strings.Split(below, "/"))):
			return fs.SkipDir
		case e.IsDir() && exists(filepath.Join(path, project.FileName)):
			return fs.SkipDir // a project's own folder
		case e.Type().IsRegular() && mayHaveWritten(pattern, below):
			visit(path)
		}
		return ctx.Err()
	})
}

// RemoveLeftovers implements Tidier.
func (f *folderStore) RemoveLeftovers(ctx context.Context, files []string) error {
	inUse := f.set.inUse()
	resolve := f.set.project.Resolve
	home, root := resolve("."), resolve(f.root)
	for _, name := range files {
		file := filepath.Clean(name)
		if !filepath.IsAbs(file) {
			file = filepath.Join(home, file)
		}
		err := ctx.Err()
		switch {
		case err != nil:
		case resolve(file) != file:
			err = fault.New(fault.Unmet, "it is now reached through a link, and nothing is deleted through one")
		case inUse(file):
			err = errInUse
		default:
			err = confine(unlessGone(os.Remove(file)))
		}
		if err != nil {
			return f.failure("remove "+name, err)
		}
		removeEmptyParents(file, home, root)
	}
	return nil
}

var errInUse = fault.New(fault.Unmet, "the project uses it")

// Leftovers implements Tidier.
func (s *bucketStore) Leftovers(ctx context.Context, earlier []string) ([]string, error) {
	patterns := s.earlierPatterns(earlier)
	if len(patterns) == 0 {
		return nil, nil
	}
	inUse := s.set.inUse()
	var urls []string
	for _, pattern := range patterns {
		prefix := strings.TrimPrefix(pattern.Root+"/", s.url(""))
		err := s.bucket.list(ctx, prefix+pattern.Start(), func(o object) error {
			if !isFolderMarker(o) && mayHaveWritten(pattern, o.key[len(prefix):]) && !inUse(s.url(o.key)) {
				urls = append(urls, s.url(o.key))
			}
			return nil
		})
		if err != nil {
			return nil, s.failure("look for files of an earlier layout", err)
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls), nil
}

// RemoveLeftovers implements Tidier.
func (s *bucketStore) RemoveLeftovers(ctx context.Context, files []string) error {
	inUse := s.set.inUse()
	var objects []object
	for _, url := range files {
		key, inBucket := strings.CutPrefix(url, s.url(""))
		if !inBucket {
			return s.failure("remove "+url, fault.New(fault.Unmet, "it is not in the dataset's bucket"))
		}
		if inUse(url) {
			return s.failure("remove "+url, errInUse)
		}
		objects = append(objects, object{key: key})
	}
	return s.failure("remove files of an earlier layout", s.bucket.removeAll(ctx, objects))
}

func (s *bucketStore) url(key string) string { return "s3://" + s.bucket.name + "/" + key }
