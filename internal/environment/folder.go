package environment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/s3"
)

const (
	tagName = ".partita-environment"
	tagText = "This folder is an environment of Partita's. `partita env remove` deletes all of it.\n"
)

// folder is where an environment keeps files.
type folder interface {
	fmt.Stringer
	hasTag(ctx context.Context) (bool, error)
	tag(ctx context.Context) error
	// walk visits each file below it, and ends well at fs.SkipAll.
	walk(ctx context.Context, visit func(name string, size int64) error) error
	// remove deletes all of it, the tag last, and never through a link.
	remove(ctx context.Context) error
}

type localFolder string

func (f localFolder) String() string { return string(f) }

func (f localFolder) hasTag(context.Context) (bool, error) {
	_, err := os.Lstat(filepath.Join(string(f), tagName))
	return err == nil, localfs.UnlessGone(err)
}

func (f localFolder) tag(context.Context) error {
	if err := os.MkdirAll(string(f), 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(f), tagName), []byte(tagText), 0o666)
}

func (f localFolder) walk(_ context.Context, visit func(string, int64) error) error {
	return fs.WalkDir(os.DirFS(string(f)), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return localfs.UnlessGone(err)
		}
		info, err := e.Info()
		if err != nil {
			return localfs.UnlessGone(err)
		}
		return visit(name, info.Size())
	})
}

func (f localFolder) remove(context.Context) error {
	entries, err := os.ReadDir(string(f))
	for i := 0; i < len(entries) && err == nil; i++ {
		if entries[i].Name() != tagName {
			err = os.RemoveAll(filepath.Join(string(f), entries[i].Name()))
		}
	}
	if err == nil {
		err = os.Remove(filepath.Join(string(f), tagName))
	}
	if err != nil {
		return err
	}
	return os.Remove(string(f))
}

type remoteFolder struct {
	objects s3.Objects
	url     string
}

func (f remoteFolder) String() string { return f.url }

func (f remoteFolder) hasTag(ctx context.Context) (bool, error) {
	err := f.objects.Copy(ctx, io.Discard, f.url+"/"+tagName, 0, -1)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (f remoteFolder) tag(ctx context.Context) error {
	return f.objects.Put(ctx, f.url+"/"+tagName, tagText)
}

func (f remoteFolder) walk(ctx context.Context, visit func(string, int64) error) error {
	err := f.objects.Walk(ctx, f.url, func(name string, size int64) error {
		if name == "" || strings.HasSuffix(name, "/") { // it only marks a folder
			return nil
		}
		return visit(name, size)
	})
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func (f remoteFolder) remove(ctx context.Context) error {
	var urls []string
	err := f.walk(ctx, func(name string, _ int64) error {
		if name != tagName {
			urls = append(urls, f.url+"/"+name)
		}
		return nil
	})
	if err == nil {
		err = f.objects.Remove(ctx, urls...)
	}
	if err != nil {
		return err
	}
	return f.objects.Remove(ctx, f.url+"/"+tagName)
}
