package build

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/fingerprint"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/job/fake"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store/memory"
)

// chain has 20 days of three jobs. Only `last` reads another.
const chain = `
start: 2024-01-01
datasets:
  first: {grain: day, run: one, path: 'first/{date}'}
  last: {grain: day, run: one, path: 'last/{date}', inputs: {first: {time: {from: 1d}}}}
  other: {grain: day, run: one, path: 'other/{date}'}
`

var now = time.Date(2024, 1, 21, 12, 0, 0, 0, time.UTC)

// site is a ledger and a disk in memory. Nothing observes its stores but the builds themselves.
type site struct {
	*testing.T
	ledger *ledger.Ledger
	disk   memory.Disk
	// during, if set, is called by each job.
	during func(task job.Task) error

	mu   sync.Mutex
	runs map[string]int // by name
}

func newSite(t *testing.T) *site {
	s := &site{T: t, runs: map[string]int{}}
	var err error
	s.ledger, err = ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"))
	s.must(err)
	t.Cleanup(func() { s.must(s.ledger.Close()) })
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// name is a task's dataset and day of the month, as in "first 05".
func name(task job.Task) string {
	return task.Dataset + " " + strings.TrimPrefix(task.Partitions[0].ID, "2024-01-")
}

// job writes its name and all that it read.
func (s *site) job(_ context.Context, task job.Task, reads []fake.Read) (string, error) {
	s.mu.Lock()
	s.runs[name(task)]++
	s.mu.Unlock()
	content := name(task)
	for _, read := range reads {
		content += " (" + read.Content + ")"
	}
	if s.during == nil {
		return content, nil
	}
	return content, s.during(task)
}

// setup aims at all that is due in a project.
func (s *site) setup(yaml string) Setup {
	noEnv := func(string) (string, bool) { return "", false }
	p, err := project.LoadEdited("/project", noEnv, map[string][]byte{project.FileName: []byte(yaml)})
	s.must(err)
	g, err := p.Model.Bind(graph.Binding{Now: now.Unix()})
	s.must(err)
	var entries []ledger.Entry
	var identities []state.Identity
	var targets []plan.Target
	origins := make([]fingerprint.Origin, len(g.Datasets))
	for _, d := range g.Datasets {
		id := int64(d.Index + 1)
		entries = append(entries, ledger.Entry{ID: id, Name: d.Name, Shape: "days"})
		identities = append(identities, state.Identity{ID: id, Stamp: fingerprint.Stamp(p, d, origins)})
		targets = append(targets, plan.Target{Dataset: d, Selected: d.Due()})
	}
	book, err := s.ledger.Load(s.Context(), g, entries, identities)
	s.must(err)
	stores := memory.Stores{Disk: &s.disk, Project: p}
	return Setup{
		Project: p, Loaded: time.Now(), Ledger: s.ledger, Book: book, Stores: stores,
		Targets: targets, Reach: plan.Reach(g, targets),
		Runner:  func() (Runner, error) { return &fake.Runner{Stores: stores, Job: s.job}, nil },
		Recover: func(context.Context) (bool, error) { return false, nil },
		Warn:    func(string) {},
	}
}

func (s *site) run(setup Setup, slots int) (*Result, error) {
	return Run(s.Context(), setup, Options{Pool: NewPool(slots)})
}

// address returns where the disk keeps one day of January.
func address(setup Setup, dataset string, day int64) (place string, keys []string, ordinal int64) {
	first := setup.Book.World.Graph.Dataset(dataset).Expected.Bounds().Lo
	return setup.Project.Datasets[dataset].Store.Location, nil, first + day - 1
}

func (s *site) put(setup Setup, dataset string, day int64, content string) {
	place, keys, ordinal := address(setup, dataset, day)
	s.disk.Put(place, keys, ordinal, content)
}

// want compares one of a result's lists of sets with a spec for each dataset that has any.
func (s *site) want(setup Setup, what string, sets []partition.Set, specs map[string]string) {
	s.Helper()
	for _, d := range setup.Book.World.Graph.Datasets {
		var want partition.Set
		if spec, given := specs[d.Name]; given {
			selected, _, err := d.Select(spec, nil)
			s.must(err)
			want = selected
		}
		if !sets[d.Index].Equal(want) {
			s.Errorf("%s of %s: %v, want %v (%s)", what, d.Name, sets[d.Index], want, specs[d.Name])
		}
	}
}

func (s *site) ranTwice() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.runs)), func(name string) bool { return s.runs[name] < 2 })
}
