package engine

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/gate"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/job/fake"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store/memory"
)

// site is a ledger and a disk in memory, on which any version of a project can be run.
type site struct {
	testing.TB
	dir       string
	ledger    *ledger.Ledger
	disk      *memory.Disk
	job       func(ctx context.Context, task job.Task, reads []fake.Read) (string, error)
	published func(task job.Task)
	env       map[string]string
}

func newSite(t testing.TB) *site {
	s := &site{TB: t, dir: quickDir(t), disk: &memory.Disk{}}
	var err error
	s.ledger, err = ledger.Open(t.Context(), filepath.Join(s.dir, "ledger.db"))
	s.must(err)
	t.Cleanup(func() { s.must(s.ledger.Close()) })
	return s
}

// quickDir is in memory where the machine has such a place, since each commit is synced.
func quickDir(t testing.TB) string {
	dir, err := os.MkdirTemp("/dev/shm", "partita")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) open(yaml string) *Engine {
	s.Helper()
	getenv := func(name string) (string, bool) { return s.env[name], s.env[name] != "" }
	p, err := project.LoadEdited(s.dir, getenv, map[string][]byte{project.FileName: []byte(yaml)})
	s.must(err)
	return &Engine{Project: p, ledger: s.ledger, warn: func(string) {}, loaded: time.Now(), connect: s.connect}
}

func (s *site) connect(p *project.Project, _ func(string)) backend {
	return memoryBackend{memory.Stores{Disk: s.disk, Project: p}, s}
}

type memoryBackend struct {
	memory.Stores
	site *site
}

func (b memoryBackend) Runner(context.Context) (build.Runner, error) {
	return &fake.Runner{Stores: b.Stores, Job: b.site.job, Passes: passes, Published: b.site.published}, nil
}

func (b memoryBackend) Checker() gate.Checker { return &fake.Runner{Stores: b.Stores, Passes: passes} }

func (memoryBackend) Local() *job.Runner { return nil }

func (memoryBackend) Close() error { return nil }
