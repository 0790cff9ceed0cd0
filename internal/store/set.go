package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/scratch"
)

const (
	// defaultTimeout bounds one question to a server or a probe.
	defaultTimeout  = 30 * time.Second
	timeoutVariable = "PARTITA_STORE_TIMEOUT"
	// transferFactor stretches the timeout for requests that move data.
	transferFactor = 60
)

// Set holds a project's stores and what they share, all opened at first use. It
// serves one command or one build, and is safe for concurrent use.
type Set struct {
	project *project.Project
	scratch *scratch.Dir
	duck    *duck.Engine
	s3      func() (*s3Client, error)
	outbox  func() (string, error) // where jobs write what goes to S3
	stores  memoized[string, Store]
	disks   memoized[uint64, *disk]
	servers memoized[string, database]

	warn   func(string)
	warnMu sync.Mutex
	warned map[string]bool
}

// NewSet returns the stores of a project. They pass each warning to warn once.
func NewSet(p *project.Project, warn func(string)) *Set {
	dir := scratch.OnDisk()
	return &Set{
		project: p,
		scratch: dir,
		duck:    duck.New(p.Root, dir),
		s3:      sync.OnceValues(newS3Client),
		outbox:  sync.OnceValues(func() (string, error) { return dir.NewPath(".out") }),
		warn:    warn,
		warned:  map[string]bool{},
	}
}

// Store returns a dataset's store, or nil if it has none.
func (s *Set) Store(name string) (Store, error) {
	return s.stores.get(name, func() (Store, error) {
		d := s.project.Datasets[name]
		if d == nil {
			return nil, fault.Usagef("there is no dataset %s", name)
		}
		b := base{s, d}
		switch d.Store.Kind {
		case project.PathStore:
			if strings.HasPrefix(d.Store.Location, "s3://") {
				return newBucketStore(b)
			}
			return newFolderStore(b)
		case project.FileStore:
			return newFileStore(b), nil
		case project.TableStore:
			return newTableStore(b)
		case project.DruidStore:
			return &druidStore{b}, nil
		case project.ProbeStore:
			return &probeStore{b}, nil
		}
		return nil, nil
	})
}

// Duck is the embedded DuckDB, in which the stores' rows are read.
func (s *Set) Duck() *duck.Engine { return s.duck }

// Close ends every connection, and removes temporary files.
func (s *Set) Close() (err error) {
	for _, db := range s.servers.values {
		err = errors.Join(err, db.close())
	}
	return errors.Join(err, s.duck.Close(), s.scratch.Close())
}

// warnOnce passes on the first warning about each topic.
func (s *Set) warnOnce(topic, message string) {
	s.warnMu.Lock()
	defer s.warnMu.Unlock()
	if !s.warned[topic] && s.warn != nil {
		s.warned[topic] = true
		s.warn(message)
	}
}

func (s *Set) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.project.Root, path)
}

// relative shortens a path inside the project, for messages.
func (s *Set) relative(path string) string {
	return strings.TrimPrefix(path, s.project.Root+"/")
}

// withTimeout gives f a number of timeouts in which to finish.
func withTimeout(ctx context.Context, factor time.Duration, f func(context.Context) error) error {
	limit := defaultTimeout
	if text := os.Getenv(timeoutVariable); text != "" {
		var err error
		if limit, err = calendar.ParseElapsed(text); err != nil || limit <= 0 {
			return fault.Usagef("%s is %q, which is not a length of time", timeoutVariable, text).WithFix("write it as 30s or 5min")
		}
	}
	bounded, cancel := context.WithTimeout(ctx, limit*factor)
	defer cancel()
	err := f(bounded)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return fault.Storagef("timed out: no answer within %s", limit*factor).WithFix("if the store is only slow, raise %s", timeoutVariable)
	}
	return err
}

// memoized makes the value for each key once. Failures are tried again.
type memoized[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memoized[K, V]) get(key K, create func() (V, error)) (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if v, ok := m.values[key]; ok {
		return v, nil
	}
	v, err := create()
	if err == nil {
		if m.values == nil {
			m.values = map[K]V{}
		}
		m.values[key] = v
	}
	return v, err
}

// base is what every store knows.
type base struct {
	set     *Set
	dataset *project.Dataset
}

func (b base) warn(topic, format string, args ...any) {
	b.set.warnOnce(b.dataset.Name+" "+topic, b.dataset.Name+": "+fmt.Sprintf(format, args...))
}

// failure says whose store failed at what, and takes out any secret. It passes nil through.
func (b base) failure(doing string, err error) error {
	if err == nil {
		return nil
	}
	message, fix := fault.Split(err)
	if clean := redact(message, b.dataset.Store.Connection); clean != message || fix != "" {
		err = fault.New(fault.KindOf(err), "%s", clean)
	}
	return fault.New(fault.KindOf(err), "%s: cannot %s: %w", b.dataset.Name, doing, err).WithFix("%s", fix)
}

func (b base) keyNames() []string {
	names := make([]string, len(b.dataset.Keys))
	for i, k := range b.dataset.Keys {
		names[i] = k.Name
	}
	return names
}

// zone is the dataset's time zone, or else the project's.
func (b base) zone() *calendar.Zone { return Zone(b.set.project, b.dataset) }

// Zone returns the time zone in which a dataset's jobs and columns are read.
func Zone(p *project.Project, d *project.Dataset) *calendar.Zone {
	switch {
	case d.Calendar != nil:
		return d.Calendar.Zone()
	case d.Frame.Zone != nil:
		return d.Frame.Zone
	}
	return p.Zone
}
