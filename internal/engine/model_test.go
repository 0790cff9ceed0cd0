package engine

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/job/fake"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

var (
	seedCount = flag.Int("seeds", 40, "how many random projects the model test lives in")
	firstSeed = flag.Int("first-seed", 0, "the first of them")
)

// After each thing that people do to a random project, status and plan must agree with the oracle. No task may run
// needlessly or overwrite what is guarded, and in the end all must equal a build from nothing.
func TestLivedInProjectsAgreeWithTheOracle(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(t, uint64(seed))
			m.build(wish{target: -1})
			for range 30 {
				m.step()
				m.check()
			}
			m.heal()
			m.compareWithBuildFromNothing()
		})
	}
}

// model is a random project, and what happens to it.
type model struct {
	*site
	facts
	random *rand.Rand
	design design
	// earlier is versions of the project to revert to, or for a second checkout to have.
	earlier []design
	folders []string
	engines map[string]*Engine
	// backups has each content that a partition has had.
	backups map[part][]string
	failing map[int]bool
	// everRestated is the source partitions whose version is no longer their content.
	everRestated map[part]bool
	// vouched has each content of a source that mark has accepted.
	vouched map[part][]string
	diary   []string

	// These last for one build.
	wish     wish
	running  map[part]*made
	replaced map[part]*made
	// irreplaceable is as the build began.
	irreplaceable map[part]bool
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{
		site: newSite(t), random: rand.New(rand.NewPCG(seed, 12)), engines: map[string]*Engine{},
		backups: map[part][]string{}, failing: map[int]bool{}, everRestated: map[part]bool{}, vouched: map[part][]string{},
		facts: facts{
			today: 5, content: map[part]string{}, made: map[part]*made{},
			incomplete: map[part]bool{}, corrected: map[part]bool{}, seen: map[part]bool{},
		},
	}
	m.job, m.published = m.runJob, m.notePublished
	m.design = newDesign(m.random)
	for _, d := range m.design {
		m.folders = append(m.folders, d.name)
	}
	for _, p := range m.sourceParts() {
		if !oneIn(m.random, 9) {
			m.put(p, m.newValue())
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("on day %d:\n%s\n%s", m.today, m.design.yaml(m.folders), strings.Join(m.diary, "\n"))
		}
	})
	return m
}

func (m *model) note(format string, args ...any) {
	m.diary = append(m.diary, fmt.Sprintf(format, args...))
}

func (m *model) oracle() *oracle {
	return &oracle{facts: &m.facts, design: m.design, memo: map[memoKey]bool{}}
}

func (m *model) engine() *Engine {
	yaml := m.design.yaml(m.folders)
	if m.engines[yaml] == nil {
		m.engines[yaml] = m.open(yaml)
	}
	return m.engines[yaml]
}

func (m *model) sourceParts() []part {
	o := m.oracle()
	return where(slices.Concat(o.partsOf(raw), o.partsOf(extra)), o.begun)
}

func (m *model) newValue() string { return strconv.Itoa(m.random.IntN(1000)) }

var dayZero = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Unix()

const daySeconds = 24 * 60 * 60

func (m *model) address(p part) (place string, keys []string, ordinal int64) {
	if p.key != "" {
		keys = []string{p.key}
	}
	if p.day != noTime {
		ordinal = m.engine().Project.Datasets[m.design[raw].name].Calendar.At(dayZero) + int64(p.day)
	}
	return m.design[p.dataset].placeOf(m.folders[p.dataset]), keys, ordinal
}

func (m *model) partOf(name string, keys []string, ordinal int64) part {
	p := part{slices.IndexFunc(m.design, func(d dataset) bool { return d.name == name }), strings.Join(keys, ""), noTime}
	if !m.design[p.dataset].timeless {
		_, _, first := m.address(part{day: 0})
		p.day = int(ordinal - first)
	}
	return p
}

func (m *model) partsIn(d *graph.Dataset, s partition.Set) (parts []part) {
	for tuple, ordinal := range s.Each() {
		parts = append(parts, m.partOf(d.Name, d.Grid.Space.Tuple(tuple), ordinal))
	}
	return parts
}

func (m *model) put(p part, content string) {
	place, keys, ordinal := m.address(p)
	m.disk.Put(place, keys, ordinal, content)
	m.noteContent(p, content)
}

func (m *model) noteContent(p part, content string) {
	m.content[p] = content
	m.backups[p] = append(m.backups[p], content)
	for _, reader := range m.made {
		for _, reads := range reader.reads {
			if was, read := reads[p]; read && (was != content || reader.declared[p]) {
				reader.stirred = true
				delete(reader.declared, p)
			} else if read {
				reader.poorer = false // it is whole again
			}
		}
	}
}

func (m *model) delete(p part) {
	m.disk.Delete(m.address(p))
	delete(m.content, p)
}

func (m *model) request(w wish) Request {
	req := Request{Now: dayZero + int64(m.today)*daySeconds + daySeconds/2, AllowLoss: w.allowLoss, Force: w.force}
	if w.target >= 0 {
		req.Target = m.design[w.target].name
	}
	switch {
	case w.days == nil:
	case !m.design[w.target].timeless:
		req.Spec = date(w.days[0]) + "/" + date(w.days[1])
	case m.design[w.target].keys != nil:
		req.Spec = strings.Join(m.design[w.target].keys, "/")
	default:
		req.Spec = partition.NoPartition
	}
	return req
}

func (m *model) randomWish() wish {
	w := wish{target: -1}
	if oneIn(m.random, 2) {
		w.target = m.anyOutput()
	}
	if w.target >= 0 && !oneIn(m.random, 4) {
		first := max(m.random.IntN(m.today+1), m.design[w.target].start)
		w.days = []int{first, first + m.random.IntN(4)}
		for slices.Contains(m.design[w.target].skips, w.days[0]) {
			w.days[0]--
		}
		if w.days[0] < m.design[w.target].start {
			w.days[1] = m.today
		}
		w.allowLoss = oneIn(m.random, 3)
	}
	w.force = oneIn(m.random, 10)
	return w
}

// noteSeen tells the oracle what a command about a dataset, or about all with -1, has seen of raw.
func (m *model) noteSeen(target int) {
	visited := map[int]bool{}
	var readsRaw func(i int) bool
	readsRaw = func(i int) bool {
		visited[i] = true
		return i == raw || i == both || slices.ContainsFunc(m.design[i].inputs, func(in input) bool { return !visited[in.from] && readsRaw(in.from) })
	}
	if target >= 0 && !readsRaw(target) {
		return
	}
	for p := range m.content {
		if p.dataset == raw && p.day >= m.design[raw].start {
			m.seen[p] = true
		}
	}
}

func (m *model) status(target int) {
	m.note("status %d", target)
	_, err := m.engine().Status(m.Context(), m.request(wish{target: target}))
	m.must(err)
	m.noteSeen(target)
}

// result is what a job makes of some inputs.
func result(d dataset, reads []map[part]string) string {
	sum := uint64(d.version)
	for i, input := range reads {
		for p, content := range input {
			hash := fnv.New32a()
			_, _ = fmt.Fprint(hash, i, p, content)
			sum += uint64(hash.Sum32())
		}
	}
	return strconv.FormatUint(sum%uint64(d.modulus), 10)
}

// runJob checks each task against the oracle as it runs. Tasks run one at a time.
func (m *model) runJob(_ context.Context, task job.Task, reads []fake.Read) (string, error) {
	p, o := m.partOf(task.Dataset, task.Keys, task.Periods.Lo), m.oracle()
	d := m.design[p.dataset]
	reading, outputs := o.reading(p), append(o.siblings(p), p)
	for i, in := range d.inputs {
		given := map[part]string{}
		for _, read := range reads {
			if read.Alias == m.design.aliasOf(in) {
				given[m.partOf(read.Dataset, read.Keys, read.Ordinal)] = read.Content
			}
		}
		if !maps.Equal(given, reading.reads[i]) {
			m.Errorf("%v was given %v, want %v", p, given, reading.reads[i])
		}
		for q, content := range given {
			if !o.isJob(q) && m.design[q.dataset].fails(content) && !slices.Contains(m.vouched[q], content) {
				m.Errorf("%v reads %v, whose %s fails its check", p, q, content)
			}
		}
	}
	if !m.wish.force && !slices.ContainsFunc(outputs, func(q part) bool { return !o.exists(q) || !m.needless(o, q) }) {
		m.Errorf("%v runs again with the same job and inputs", p)
	}
	m.running = map[part]*made{}
	for _, q := range outputs {
		if o.exists(q) && o.guarded(q, m.wish) {
			m.Errorf("%v is overwritten, although it is guarded", q)
		}
		m.running[q] = o.reading(q)
		m.running[q].wrote = result(d, reading.reads)
	}
	for _, q := range outputs {
		m.incomplete[q] = m.incomplete[q] || m.design[q.dataset].direct
	}
	if m.failing[p.dataset] {
		m.note("  %v fails", p)
		return "", fault.New(fault.Unmet, "the job failed")
	}
	return m.running[p].wrote, nil
}

func (m *model) needless(o *oracle, p part) bool {
	for _, reads := range m.made[p].reads {
		for q := range reads {
			if m.everRestated[q] {
				return false
			}
		}
	}
	return !o.dirty(p) && (o.sameInputs(p) || !m.made[p].stirred)
}

func (m *model) notePublished(task job.Task) {
	p, o := m.partOf(task.Dataset, task.Keys, task.Periods.Lo), m.oracle()
	m.note("  %v is built", p)
	running := m.running[p]
	if m.design[p.dataset].fails(running.wrote) {
		m.Errorf("%v is published, although its %s fails its check", p, running.wrote)
	}
	if was := m.content[p]; o.stored(p) && m.made[p] != nil && !m.made[p].interrupted && o.altered(p) && !slices.Contains(m.disk.SetAside(), was) {
		m.Errorf("%v was altered, and is not set aside", p)
	}
	for _, reader := range m.made {
		for _, reads := range reader.reads {
			was, read := reads[p]
			if read && !o.stored(p) && o.irreplaceable(p) { // it may have become so during the build
				reader.bereft = true
			}
			if read && m.irreplaceable[p] {
				reader.bereft = true
				accepted := m.wish.allowLoss && (m.wish.names(p) || slices.ContainsFunc(o.siblings(p), m.wish.names))
				reader.poorer = reader.poorer || was != running.wrote && !reader.stirred && !accepted
			}
		}
	}
	m.replaced[p], m.made[p] = m.made[p], running
	m.noteContent(p, running.wrote)
	delete(m.incomplete, p)
	delete(m.corrected, p)
}

var errKilled = errors.New("killed")

func (m *model) build(w wish) { m.buildUntil(w, "", 0) }

// buildUntil is killed as it reaches a step of the order of writes for the nth time.
func (m *model) buildUntil(w wish, step string, n int) *Built {
	m.note("build %+v %s", w, step)
	m.wish, m.replaced, m.irreplaceable = w, map[part]*made{}, map[part]bool{}
	s, health := m.peek(wish{target: -1})
	for _, d := range s.graph.Datasets {
		for _, p := range m.partsIn(d, health[d.Index].Irreplaceable) {
			m.irreplaceable[p] = true
		}
	}
	for i := firstJob; i < len(m.design); i++ { // a build of all is about jobs alone
		if w.target < 0 || w.target == i {
			m.noteSeen(i)
		}
	}
	reached := make(chan struct{}, 1<<16)
	built, err := m.engine().Build(m.Context(), m.request(w), build.Options{
		Pool: build.NewPool(1),
		Checkpoint: func(at string) error {
			if at != step {
				return nil
			}
			reached <- struct{}{}
			if len(reached) > n {
				return errKilled
			}
			return nil
		},
	})
	if errors.Is(err, errKilled) {
		m.noteKilled()
		return built
	}
	m.must(err)
	m.wantRejectedToFail(built.Rejected)
	if built.Failed.Count() == 0 && !w.force && !w.allowLoss {
		m.wantNothingToBuild(w)
	}
	return built
}

// wantNothingToBuild checks that one build was enough.
func (m *model) wantNothingToBuild(w wish) {
	s, _ := m.peek(w)
	for i, step := range plan.New(s.world, s.targets, s.reach, s.flags()).Steps {
		if !step.Build.Empty() {
			m.Fatalf("a second build would take %v", m.partsIn(s.graph.Datasets[i], step.Build))
		}
	}
}

// noteKilled tells the oracle what a killed build had claimed, which no one can know to be old or new.
func (m *model) noteKilled() {
	s := m.engine().newSession(m.request(wish{target: -1}))
	m.must(s.aim(m.Context(), false))
	var claimed []part
	for _, d := range s.graph.Datasets {
		claimed = append(claimed, m.partsIn(d, s.world.Record(d).Claimed(""))...)
	}
	m.note("  killed with %v claimed", claimed)
	for _, p := range claimed {
		if was, published := m.replaced[p]; published && was != nil {
			m.made[p] = was
		}
		m.incomplete[p] = m.design[p.dataset].direct
		if m.made[p] != nil {
			m.made[p].interrupted = true
			m.made[p].stirred = true
		}
	}
	// What was first written under the claim is recorded as it is next seen, so see it now.
	for _, p := range claimed {
		if _, stored := m.content[p]; stored {
			w := wish{target: p.dataset, days: []int{max(p.day, 0), max(p.day, 0)}}
			_, err := m.engine().Status(m.Context(), m.request(w))
			m.must(err)
		}
	}
}

// peek observes everything that a wish touches, as a question does, and leaves no trace in the ledger.
func (m *model) peek(w wish) (*session, []state.Health) {
	s := m.engine().newSession(m.request(w))
	m.must(s.aim(m.Context(), true))
	o := &observer{session: s}
	m.must(o.gather(m.Context()))
	m.must(o.apply(m.Context()))
	return s, s.world.Assess(s.reach)
}

func inOrder(parts []part) []part {
	return slices.SortedFunc(slices.Values(parts), func(a, b part) int {
		return cmp.Or(cmp.Compare(a.dataset, b.dataset), cmp.Compare(a.key, b.key), cmp.Compare(a.day, b.day))
	})
}

func (m *model) wantParts(what string, got, want []part) {
	m.Helper()
	if !slices.Equal(inOrder(got), inOrder(want)) {
		lacks := func(parts []part) func(part) bool { return func(p part) bool { return !slices.Contains(parts, p) } }
		m.Fatalf("%s: only the engine has %v, and only the oracle %v", what, where(got, lacks(want)), where(want, lacks(got)))
	}
}

// check compares the states and the plan of a random wish with the oracle's.
func (m *model) check() {
	m.design.sync()
	if m.Failed() {
		m.FailNow()
	}
	w := m.randomWish()
	s, health := m.peek(w)
	p := plan.New(s.world, s.targets, s.reach, s.flags())
	o := m.oracle()
	o.tiebreak = func(question string, q part) bool {
		d := s.graph.Dataset(m.design[q.dataset].name)
		if d == nil {
			return false
		}
		h := health[d.Index]
		answers := map[string]func() partition.Set{
			"dirty": func() partition.Set { return s.world.Suspect(d, h.Exists).Intersect(s.world.Dirty(d, h.Exists)) },
			"reads others": func() (others partition.Set) {
				for _, reason := range s.world.Reasons(d, h.Exists) {
					if reason.Cause == state.ReadsOthers || reason.Cause == state.MoreFellDue {
						others = others.Union(reason.Set)
					}
				}
				return others
			},
			"protected":    func() partition.Set { return h.Protected.Union(h.Irreplaceable) },
			"lossy":        func() partition.Set { return h.Lossy.Union(h.Irreplaceable) },
			"seen expired": func() partition.Set { return s.world.Record(d).Expired },
			"would lose": func() (losing partition.Set) {
				for _, hold := range p.Steps[d.Index].Holds {
					if hold.Kind == plan.WouldLose {
						losing = losing.Union(hold.Outputs)
					}
				}
				return losing
			},
			"rejected": func() partition.Set { return s.world.Rejected(d) },
			"gone":     func() partition.Set { return s.world.Record(d).Gone },
		}
		return slices.Contains(m.partsIn(d, answers[question]()), q)
	}
	got := map[verdict][]part{}
	for i, d := range s.graph.Datasets {
		touched := m.partsIn(d, s.reach[i])
		m.wantParts(fmt.Sprintf("%+v: exists", w), m.partsIn(d, health[i].Exists), where(touched, o.exists))
		m.wantParts(fmt.Sprintf("%+v: stale", w), m.partsIn(d, health[i].Stale), where(touched, o.stale))
		m.wantParts(fmt.Sprintf("%+v: kept", w), m.partsIn(d, health[i].Kept), where(touched, o.kept))
		step := p.Steps[i]
		for v, set := range map[verdict]partition.Set{toBuild: step.Build, blocked: step.Blocked, waiting: step.Waiting, absent: step.Absent} {
			got[v] = append(got[v], m.partsIn(d, set)...)
		}
	}
	want := o.plan(w)
	for v, parts := range got {
		m.wantParts(fmt.Sprintf("%+v: %s", w, v), parts, where(slices.Collect(maps.Keys(want)), func(p part) bool { return want[p] == v }))
	}
}

// heal takes away every exception to "fresh means right", and builds.
func (m *model) heal() {
	m.today++
	clear(m.failing)
	m.design = m.design.clone()
	for i := range m.design {
		d := &m.design[i]
		d.retention, d.protect, d.forward, d.refuses = 0, false, false, 0
		for n := range d.inputs {
			d.inputs[n].ignore = false
		}
	}
	m.design.sync()
	for _, p := range m.sourceParts() {
		if _, stored := m.content[p]; !stored {
			m.put(p, m.newValue())
		}
	}
	m.note("heal")
	for i := firstJob; i < len(m.design); i++ {
		o := m.oracle()
		for _, p := range where(o.partsOf(i), o.stored) {
			// A direct job's edited output is accepted, and what is built early need not be built at all.
			if m.design[i].direct && m.content[p] != m.made[p].wrote || p.day >= m.today-1 {
				m.delete(p)
			}
		}
	}
	m.build(wish{target: -1})
	for i := firstJob; i < len(m.design); i++ {
		m.build(wish{target: i, days: []int{0, m.today - 1}, allowLoss: true})
	}
	m.build(wish{target: -1})
}

func (m *model) compareWithBuildFromNothing() {
	fresh := newModel(m.TB.(*testing.T), 0)
	for p := range maps.Clone(fresh.content) {
		fresh.delete(p)
	}
	fresh.design, fresh.today, fresh.folders = m.design, m.today, m.folders
	for _, p := range m.sourceParts() {
		fresh.put(p, m.content[p])
	}
	fresh.build(wish{target: -1})
	lived, clean := m.oracle(), fresh.oracle()
	for i := firstJob; i < len(m.design); i++ {
		for _, p := range where(clean.partsOf(i), clean.exists) {
			if m.comparable(lived, clean, p) && m.content[p] != fresh.content[p] {
				m.Fatalf("%v holds %q, and in a build from nothing %q", p, m.content[p], fresh.content[p])
			}
		}
	}
}

// comparable is false for a partition that may read one which only one of two projects has, since that is blocked,
// or that read one which has expired or was left incomplete, and cannot be built again.
func (m *model) comparable(lived, clean *oracle, p part) bool {
	return lived.remember("comparable", p, func() bool {
		for _, reads := range cmp.Or(m.made[p], &made{}).reads {
			for q := range reads {
				if lived.expired(q) || m.incomplete[q] {
					return false
				}
			}
		}
		for _, in := range m.design[p.dataset].inputs {
			for _, q := range where(lived.window(p, in), lived.isJob) {
				if lived.exists(q) != clean.exists(q) || lived.exists(q) && !m.comparable(lived, clean, q) {
					return false
				}
			}
		}
		return true
	})
}
