package engine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/job/fake"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

// The same random projects are tried in two environments, promoted, rolled back and killed. Whatever is called fresh,
// anywhere, must be what its job makes of what it reads there. Only a build or a promotion may change production.
func TestEnvironmentsKeepProductionRight(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount/2; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			m := newBranching(t, uint64(seed))
			m.buildIn(production, wish{target: -1}, "")
			for range 25 {
				m.step()
				for _, name := range []string{production, "dev", "other"} {
					m.wantFreshToBeRight(name)
				}
			}
			m.buildIn(production, wish{target: -1}, "")
			m.wantAsBuiltFromNothing()
		})
	}
}

const production = ""

// branching is a model without what lets a partition be fresh and yet not right.
type branching struct {
	*model
	readOnly *ledger.Ledger
	tasks    int
}

func newBranching(t *testing.T, seed uint64) *branching {
	m := &branching{model: newModel(t, seed)}
	for i := range m.design {
		d := &m.design[i]
		d.retention, d.forward = 0, false
		for n := range d.inputs {
			d.inputs[n].ignore = false
		}
	}
	m.design.sync()
	m.published = nil
	m.job = func(_ context.Context, task job.Task, reads []fake.Read) (string, error) {
		m.tasks++
		return m.resultOf(task.Dataset, reads), nil
	}
	var err error
	m.readOnly, err = ledger.OpenToRead(t.Context(), filepath.Join(m.dir, "ledger.db"))
	m.must(err)
	t.Cleanup(func() { m.must(m.readOnly.Close()) })
	return m
}

func (m *branching) resultOf(name string, reads []fake.Read) string {
	d := m.design[m.partOf(name, nil, 0).dataset]
	given := make([]map[part]string, len(d.inputs))
	for i, in := range d.inputs {
		given[i] = map[part]string{}
		for _, read := range reads {
			if read.Alias == m.design.aliasOf(in) {
				given[i][m.partOf(read.Dataset, read.Keys, read.Ordinal)] = read.Content
			}
		}
	}
	return result(d, given)
}

// in calls use with the engine of an environment, and checks that it leaves production alone.
func (m *branching) in(name string, use func(e *Engine)) {
	m.Helper()
	e := *m.open("defaults: {in_environments: true}\n" + m.design.yaml(m.folders))
	if name == production {
		use(&e)
		return
	}
	var err error
	e.Project, err = e.Project.InEnvironment(name)
	m.must(err)
	m.must(CreateEnvironment(m.Context(), e.Project))
	e.ledger, err = openOwnLedger(m.Context(), e.Project)
	m.must(err)
	e.productionLedger = m.readOnly
	before, seq := m.held(production), m.seq()
	use(&e)
	m.must(e.ledger.Close())
	if !maps.Equal(before, m.held(production)) || seq != m.seq() {
		m.Fatalf("%s has changed production", name)
	}
}

func (m *branching) seq() int64 {
	catalog, err := m.ledger.Catalog(m.Context())
	m.must(err)
	return catalog.Seq
}

// held returns what the jobs' stores hold in an environment.
func (m *branching) held(name string) map[string]string {
	p, all := m.engine().Project, map[string]string{}
	if name != production {
		var err error
		p, err = p.InEnvironment(name)
		m.must(err)
	}
	for i := firstJob; i < len(m.design); i++ {
		for at, content := range m.disk.Contents(p.Datasets[m.design[i].name].Store.Location) {
			all[strconv.Itoa(i)+" "+at] = content
		}
	}
	return all
}

func (m *branching) anyEnvironment() string { return pick(m.random, "dev", "dev", "dev", "other") }

func (m *branching) step() {
	inEnvironment := func() { m.buildIn(m.anyEnvironment(), m.randomWish(), "") }
	inProduction := func() { m.buildIn(production, m.randomWish(), "") }
	promote := func() { m.promote(m.anyEnvironment(), m.randomWish(), "") }
	pick(m.random,
		inEnvironment, inEnvironment, inEnvironment, inProduction, promote, promote, m.killBuild, m.killPromotion, m.killPromotion,
		m.editJob, m.editJob, m.editRule, m.editKeys, m.revert, m.revert,
		m.writeSource, m.writeSource, m.passDay, m.restateSomewhere, m.harmEnvironment, m.goThereAndBack,
	)()
}

func (m *branching) writeSource() {
	p := pick(m.random, m.sourceParts()...)
	m.note("write %v", p)
	m.put(p, pick(m.random, append(m.backups[p], m.newValue(), m.newValue())...))
}

func (m *branching) passDay() {
	if m.today < 20 {
		m.nextDay()
	}
}

func (m *branching) restateSomewhere() {
	name, w := pick(m.random, production, "dev"), wish{target: pick(m.random, raw, m.anyJob()), days: []int{1, 2}}
	m.note("restate %+v in %q", w, name)
	m.in(name, func(e *Engine) { _, _ = e.Restate(m.Context(), m.request(w)) }) // the days may not be expected
}

// harmEnvironment deletes one of its partitions, or edits one by hand.
func (m *branching) harmEnvironment() {
	i := m.anyJob()
	p := pick(m.random, m.oracle().partsOf(i)...)
	_, keys, ordinal := m.address(p)
	m.in("dev", func(e *Engine) {
		place := e.Project.Datasets[m.design[i].name].Store.Location
		m.note("harm %v in dev", p)
		if m.design[i].direct || oneIn(m.random, 2) { // an edit of a direct job's output would be accepted
			m.disk.Delete(place, keys, ordinal)
		} else {
			m.disk.Put(place, keys, ordinal, "by hand")
		}
	})
}

// optionsUntil has a build killed as it reaches a step of the order of writes, the first time or a later one.
func (m *branching) optionsUntil(step string) build.Options {
	reached, spared := make(chan struct{}, 1<<16), pick(m.random, 0, 0, 1, 3)
	return build.Options{Pool: build.NewPool(1), Checkpoint: func(at string) error {
		if at != step {
			return nil
		}
		reached <- struct{}{}
		if len(reached) > spared {
			return errKilled
		}
		return nil
	}}
}

var buildSteps = []string{"claimed", "staged", "published", "synced", "recording"}

func (m *branching) killBuild() {
	m.buildIn(pick(m.random, production, "dev", "dev"), m.randomWish(), pick(m.random, buildSteps...))
}

func (m *branching) killPromotion() {
	m.editJob()
	m.buildIn("dev", wish{target: -1}, "")
	m.promote("dev", wish{target: -1}, pick(m.random, append(buildSteps, "claimed in the environment", "exchanged")...))
}

func (m *branching) buildIn(name string, w wish, until string) {
	m.note("build %+v in %q %s", w, name, until)
	m.in(name, func(e *Engine) {
		_, err := e.Build(m.Context(), m.request(w), m.optionsUntil(until))
		if errors.Is(err, errKilled) {
			return
		}
		m.must(err)
		if left := m.planIn(e, w); !w.force && !w.allowLoss && len(left.Build) > 0 {
			m.Fatalf("a second build would take %s", mustJSON(left.Reasons))
		}
	})
}

func mustJSON(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}

func (m *branching) planIn(e *Engine, w wish) *Plan {
	p, err := e.Plan(m.Context(), m.request(w))
	m.must(err)
	return p
}

// promote checks that each partition is as it was or as the environment had it, and that no job runs.
func (m *branching) promote(name string, w wish, until string) (promoted *Promoted) {
	w.force = false
	m.note("promote %s %+v %s", name, w, until)
	var forecast *Forecast
	m.in(name, func(e *Engine) { forecast = m.planIn(e, w).Promotion })
	before, offered, tasks := m.held(production), m.held(name), m.tasks
	var err error
	m.in(production, func(e *Engine) { promoted, err = e.Promote(m.Context(), name, m.request(w), m.optionsUntil(until)) })
	after := m.held(production)
	for at, content := range after {
		if content != before[at] && content != offered[at] {
			m.Fatalf("%s held %q and was offered %q, and now holds %q", at, before[at], offered[at], content)
		}
	}
	if len(after) < len(before) || m.tasks != tasks {
		m.Fatalf("%d partitions became %d, and %d jobs ran", len(before), len(after), m.tasks-tasks)
	}
	if errors.Is(err, errKilled) {
		return nil
	}
	m.must(err)
	for dataset, foreseen := range forecast.Promote {
		if left := promoted.Build[dataset]; left.Dataset != nil && len(m.common(foreseen, left)) > 0 {
			m.Fatalf("%v was to be promoted, and is left to build", m.common(foreseen, left))
		}
	}
	return promoted
}

func (m *branching) common(a, b Set) []part {
	inB := m.partsIn(b.Dataset, b.Set)
	return where(m.partsIn(a.Dataset, a.Set), func(p part) bool { return slices.Contains(inB, p) })
}

// goThereAndBack tries an edit, promotes it and rolls it back. Only the environment's build may run any job.
func (m *branching) goThereAndBack() {
	all := wish{target: -1}
	m.buildIn(production, all, "")
	if !m.isAllFresh() || slices.ContainsFunc(m.design, func(d dataset) bool { return d.protect }) {
		return
	}
	m.note("there and back, in a new environment")
	name := "trip" + strconv.Itoa(len(m.diary))
	was, before := m.design, m.held(production)
	m.editJob()
	m.design.sync()
	m.buildIn(name, all, "")
	if left := m.promote(name, all, "").Build; len(left) > 0 {
		m.Fatalf("all was built in the environment, but %s is left", mustJSON(left))
	}
	m.in(name, func(e *Engine) {
		if left := m.planIn(e, all).Build; len(left) > 0 {
			m.Fatalf("production is fresh, but the environment would build %s", mustJSON(left))
		}
	})
	m.design = was
	if left := m.promote(name, all, "").Build; len(left) > 0 || !maps.Equal(before, m.held(production)) {
		m.Fatalf("the rollback leaves %s to build, and %v in place of %v", mustJSON(left), m.held(production), before)
	}
}

// look observes all that jobs touch, and leaves no trace.
func (m *branching) look(e *Engine, use func(s *session, p *plan.Plan)) {
	s := e.newSession(m.request(wish{target: -1}))
	s.leavesNoTrace = true
	m.must(s.aim(m.Context(), true))
	m.must(s.observe(m.Context()))
	use(s, plan.New(s.world, s.targets, s.reach, plan.Options{}))
}

func (m *branching) isAllFresh() (fresh bool) {
	m.in(production, func(e *Engine) {
		m.look(e, func(_ *session, p *plan.Plan) {
			fresh = !slices.ContainsFunc(p.Health, func(h state.Health) bool { return !h.Stale.Union(h.Kept).Empty() })
		})
	})
	return fresh
}

func (m *branching) wantFreshToBeRight(name string) {
	m.design.sync()
	m.in(name, func(e *Engine) {
		m.look(e, func(s *session, p *plan.Plan) {
			runner := &fake.Runner{Stores: s.backend.(memoryBackend).Stores}
			for i, d := range s.graph.Datasets {
				h := p.Health[i]
				for tuple, ordinal := range h.Exists.Subtract(h.Stale).Subtract(h.Kept).Each() {
					if !d.HasJob {
						break
					}
					one := partition.One(tuple, ordinal)
					want := m.resultOf(d.Name, runner.ReadAll(job.InputsOf(s.world, d, one)))
					got := runner.ReadAll([]job.Input{job.InputOf(s.world, d, one)})[0].Content
					if got != want {
						m.Fatalf("in %q, %v is fresh with %q, where its job gives %q", name, m.partsIn(d, one), got, want)
					}
				}
			}
		})
	})
}

func (m *branching) wantAsBuiltFromNothing() {
	if !m.isAllFresh() { // something is kept, or blocked
		return
	}
	fresh := newBranching(m.TB.(*testing.T), 0)
	for p := range maps.Clone(fresh.content) {
		fresh.delete(p)
	}
	fresh.design, fresh.today, fresh.folders = m.design, m.today, m.folders
	for p, content := range m.content {
		fresh.put(p, content)
	}
	fresh.buildIn(production, wish{target: -1}, "")
	// What was built early, or under other keys, is only in the one that has lived, and may have been read there.
	lived, clean := m.held(production), fresh.held(production)
	if len(lived) == len(clean) && !maps.Equal(lived, clean) {
		m.Fatalf("production holds %v, and a build from nothing %v", lived, clean)
	}
}
