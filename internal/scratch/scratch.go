// Package scratch makes temporary folders that the next process removes if
// their owner is killed.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const prefix = "partita-scratch-"

// Dir is a private folder, made at first use. It is safe for concurrent use.
type Dir struct {
	parents []string

	mu     sync.Mutex
	held   *os.File // locked for as long as this process lives
	serial int
}

// OnDisk returns a folder for files of any size.
func OnDisk() *Dir { return &Dir{parents: []string{os.TempDir()}} }

// InMemory returns a folder for small files, off the disk's journal where the system allows.
func InMemory() *Dir { return &Dir{parents: []string{"/dev/shm", os.TempDir()}} }

// NewPath returns a path in the folder that nothing has used.
func (d *Dir) NewPath(suffix string) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	for i := 0; d.held == nil && i < len(d.parents); i++ {
		d.held, err = create(d.parents[i])
	}
	if err != nil {
		return "", err
	}
	d.serial++
	return filepath.Join(d.held.Name(), strconv.Itoa(d.serial)+suffix), nil
}

// Close removes the folder.
func (d *Dir) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held == nil {
		return nil
	}
	held := d.held
	d.held = nil
	return errors.Join(os.RemoveAll(held.Name()), held.Close())
}

func create(parent string) (*os.File, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	sweep(parent)
	path, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	return lock(path)
}

func lock(path string) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// sweep removes the folders that no one holds. It spares new ones, whose owners
// may be about to lock them. Failure only leaves litter.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), prefix) {
			continue
		}
		if info, err := e.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if f, err := lock(filepath.Join(parent, e.Name())); err == nil {
			_, _ = os.RemoveAll(f.Name()), f.Close()
		}
	}
}
