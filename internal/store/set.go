package store

import (
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/scratch"
	"github.com/partita-dev/partita/internal/secret"
)

// Project is what stores need to know of a project.
type Project interface {
	// Folder returns the project's root, absolute.
	Folder() string
	// StoreDataset returns nil if no dataset has the name.
	StoreDataset(name string) *Dataset
	// Addresses returns those of its connections and its ledger, which may hold passwords.
	Addresses() []string
	// Mask hides the secrets that its datasets declare.
	Mask() *secret.Mask
	// Resolve returns the one name that all names of a file share.
	Resolve(name string) string
	// InUse returns a test of whether a resolved file is some dataset's data, or one of the project's own.
	InUse() func(file string) bool
	// IsAnyRoot reports whether a folder is the root of a project, this one or another.
	IsAnyRoot(folder string) bool
}

// Set holds a project's stores and what they share, all opened at first use. It
// serves one command or one build, and is safe for concurrent use.
type Set struct {
	project Project
	root    string
	scratch *scratch.Dir
	duck    *duck.Engine
	stores  Cache[string, Store]
	shared  Cache[any, any]

	warn   func(string)
	warnMu sync.Mutex
	warned map[string]bool
}

// NewSet returns the stores of a project. They pass each warning to warn once.
func NewSet(p Project, warn func(string)) *Set {
	root, dir := p.Folder(), scratch.OnDisk()
	return &Set{project: p, root: root, scratch: dir, duck: duck.New(root, dir), warn: warn, warned: map[string]bool{}}
}

// Store returns a dataset's store, or nil if it has none.
func (s *Set) Store(name string) (Store, error) {
	return s.stores.Get(name, func() (Store, error) {
		d := s.project.StoreDataset(name)
		if d == nil {
			return nil, fault.Usagef("there is no dataset %s", name)
		}
		if d.Store.Kind == None {
			return nil, nil
		}
		return d.Store.Kind.Open(Base{s, d})
	})
}

// Shared returns the one value that a Set's stores share under a key, such as a client. The key's type should be
// the caller's own. create runs under a lock, so it must be quick. A value that is an io.Closer is closed with the Set.
func Shared[V any](s *Set, key any, create func() V) V {
	value, _ := s.shared.Get(key, func() (any, error) { return create(), nil })
	return value.(V)
}

// Close ends every connection, and removes temporary files.
func (s *Set) Close() (err error) {
	for _, value := range s.shared.All() {
		closer, ok := value.(io.Closer)
		if ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return errors.Join(err, s.duck.Close(), s.scratch.Close())
}

// Unpin lets go of the snapshots that an owner was served from.
// Its next question is answered from the stores as they are then.
func (s *Set) Unpin(owner string) {
	for _, opened := range s.stores.All() {
		snapshotter, ok := opened.(Snapshotter)
		if ok {
			snapshotter.Unpin(owner)
		}
	}
}

// Rewritten says that a job has written to a dataset's store by itself, so that
// its readers are not served from a snapshot taken before.
func (s *Set) Rewritten(dataset string) {
	opened, _ := s.Store(dataset) // a store that does not open has no snapshot
	snapshotter, ok := opened.(Snapshotter)
	if ok {
		snapshotter.UnpinAll()
	}
}

// Project is the project whose stores these are.
func (s *Set) Project() Project { return s.project }

// Scratch is the folder for temporary files.
func (s *Set) Scratch() *scratch.Dir { return s.scratch }

// Duck is the embedded DuckDB, in which the stores' rows are read.
func (s *Set) Duck() *duck.Engine { return s.duck }

// warnOnce passes on the first warning about each topic.
func (s *Set) warnOnce(topic, message string) {
	s.warnMu.Lock()
	defer s.warnMu.Unlock()
	if !s.warned[topic] && s.warn != nil {
		s.warned[topic] = true
		s.warn(message)
	}
}

// Absolute resolves a path of the project file.
func (s *Set) Absolute(path string) string { return layout.Absolute(s.root, path) }

// Relative shortens a path inside the project, for messages.
func (s *Set) Relative(path string) string {
	return strings.TrimPrefix(path, s.root+"/")
}
