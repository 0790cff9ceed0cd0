package engine

import (
	"fmt"
	"maps"
	"slices"
)

// step does one of the things that people do.
func (m *model) step() {
	pick(m.random,
		m.buildSome, m.buildSome, m.buildSome, m.buildSome, m.buildSome, m.buildSome, m.lookAtSome, m.lookAtSome,
		m.editSource, m.editSource, m.editSource, m.deleteOne, m.deleteOne, m.deleteOldest, m.restoreOne, m.restoreOne,
		m.restoreAll, m.editOutput, m.restate, m.nextDay, m.nextDay,
		m.editJob, m.editRule, m.editPolicy, m.editKeys, m.editKeys, m.moveMark, m.editMembers, m.rename, m.movePath,
		m.revert, m.revert, m.buildInSecondCheckout, m.failJob, m.killBuild,
	)()
}

func (m *model) buildSome()  { m.build(m.randomWish()) }
func (m *model) lookAtSome() { m.status(m.random.IntN(len(m.design)+1) - 1) }

func (m *model) anyJob() int { return firstJob + m.random.IntN(jobCount) }

func (m *model) anyOutput() int { return firstJob + m.random.IntN(len(m.design)-firstJob) }

func (m *model) anyStored() int { return pick(m.random, raw, raw, extra, m.anyOutput(), m.anyOutput()) }

// anyOf picks one of a dataset's partitions that a map has.
func anyOf[V any](m *model, dataset int, of map[part]V) (part, bool) {
	parts := where(inOrder(slices.Collect(maps.Keys(of))), func(p part) bool { return p.dataset == dataset })
	if parts == nil {
		return part{}, false
	}
	return pick(m.random, parts...), true
}

func (m *model) editSource() {
	p := pick(m.random, m.sourceParts()...)
	m.note("write %v", p)
	m.arrive(p, m.newValue())
}

// arrive writes a partition from outside.
func (m *model) arrive(p part, content string) {
	m.put(p, content)
	if m.corrected[p] { // the correction ends once a command has seen it back
		m.lookAt(p)
		delete(m.corrected, p)
	}
}

// lookAt has a command see one partition, if the project expects it.
func (m *model) lookAt(p part) {
	m.status(p.dataset)
	_, _ = m.engine().Status(m.Context(), m.request(wish{target: p.dataset, days: []int{max(p.day, 0), max(p.day, 0)}}))
}

func (m *model) deleteOne() {
	if p, found := anyOf(m, m.anyStored(), m.content); found {
		m.note("delete %v", p)
		m.delete(p)
	}
}

// deleteOldest is retention at work or, where it takes everything, a disk that is unmounted.
func (m *model) deleteOldest() {
	dataset, days := m.anyStored(), pick(m.random, 1, 2, 99)
	m.note("delete %d days of %d", days, dataset)
	for p := range maps.Clone(m.content) {
		if p.dataset == dataset && p.day < days {
			m.delete(p)
		}
	}
}

func (m *model) restoreOne() {
	if p, found := anyOf(m, m.anyStored(), m.backups); found {
		m.note("restore %v", p)
		m.arrive(p, pick(m.random, m.backups[p]...))
	}
}

func (m *model) restoreAll() {
	dataset := m.anyStored()
	m.note("restore all of %d", dataset)
	for _, p := range inOrder(slices.Collect(maps.Keys(m.backups))) {
		if _, stored := m.content[p]; p.dataset == dataset && !stored {
			m.arrive(p, m.backups[p][len(m.backups[p])-1])
		}
	}
}

func (m *model) editOutput() {
	if p, found := anyOf(m, m.anyJob(), m.content); found {
		m.note("edit %v by hand", p)
		m.put(p, "by hand "+m.newValue())
	}
}

func (m *model) restate() {
	p, found := anyOf(m, m.anyStored(), m.backups)
	o := m.oracle()
	if !found || !o.expected(p) || m.design[p.dataset].timeless {
		return
	}
	m.note("restate %v", p)
	req := m.request(wish{target: p.dataset, days: []int{p.day, p.day}})
	if p.key != "" {
		req.Spec += "|" + p.key
	}
	m.noteSeen(p.dataset)
	done, err := m.engine().Restate(m.Context(), req)
	m.must(err)
	switch {
	case !o.stored(p):
		// It applies only to one that a command has seen, and never seen expired.
		if done.Datasets.Count() > 0 && o.expired(p) {
			m.Fatalf("%v has expired, and was restated without --allow-loss", p)
		}
		m.corrected[p] = m.corrected[p] || done.Datasets.Count() > 0
	case o.isJob(p):
		m.made[p].restated = true
	default:
		m.everRestated[p] = true
		for _, reader := range m.made {
			if slices.ContainsFunc(reader.reads, func(reads map[part]string) bool { return reads[p] != "" }) {
				reader.declared[p], reader.stirred = true, true
			}
		}
	}
}

func (m *model) nextDay() {
	m.today++
	m.note("it is day %d", m.today)
	for _, p := range m.sourceParts() {
		if p.day == m.today-1 && !oneIn(m.random, 6) {
			m.arrive(p, m.newValue())
		}
	}
}

// edit keeps the project as it is, and returns a dataset of the next version.
func (m *model) edit(i int, what string) *dataset {
	m.note("edit the %s of %d", what, i)
	m.earlier = append(m.earlier, m.design)
	m.design = m.design.clone()
	return &m.design[i]
}

func (m *model) editJob() { m.edit(m.anyJob(), "job").version++ }

func (m *model) editRule() {
	if i := m.anyJob(); !m.design[i].forward {
		in := &m.edit(i, "rule").inputs[0]
		was := in.rule
		in.rule = m.design.newInput(m.random, i, in.from, in.alias).rule
		m.design.sync()
		if !m.design.sound() {
			in.rule = was
		}
	}
}

func (m *model) editPolicy() {
	in := &m.edit(m.anyJob(), "policy").inputs[0]
	in.allow, in.ignore = pick(m.random, 0, 1, anyCount), oneIn(m.random, 3)
}

func (m *model) editKeys() {
	i := pick(m.random, raw, raw, both, m.anyJob())
	if keys := someKeys(m.random); m.design[i].keys != nil && (i != both || slices.Contains(keys, "y")) {
		d := m.edit(i, "keys to "+list(keys))
		d.keys = keys
		if i == both {
			d.extraKeys = []string{"y"}
		}
	}
}

func (m *model) moveMark() {
	start := m.random.IntN(3)
	m.edit(m.random.IntN(firstJob+jobCount), fmt.Sprint("start to ", start)).start = start
}

func (m *model) editMembers() {
	d := m.edit(both, "members")
	d.extraKeys, d.extraStart = pick(m.random, d.keys, d.keys[:1]), m.random.IntN(4)
}

func (m *model) rename() {
	m.edit(m.random.IntN(len(m.design)), "name").name = fmt.Sprint("renamed", len(m.earlier))
}

// movePath moves a dataset's partitions, and edits its path in every checkout.
func (m *model) movePath() {
	i, o := m.anyStored(), m.oracle()
	known := where(o.partsOf(i), func(p part) bool { return m.backups[p] != nil })
	shown := where(known, func(p part) bool { return o.exists(p) && o.due(p) })
	if m.design[i].inFile || 2*len(shown) <= len(known) {
		return
	}
	m.status(i)
	from := m.design[i].placeOf(m.folders[i])
	m.folders[i] = fmt.Sprint("moved", len(m.diary))
	m.note("move %d", i)
	m.disk.Move(from, m.design[i].placeOf(m.folders[i]))
	m.status(i)
}

func (m *model) revert() {
	if len(m.earlier) > 0 {
		n := m.random.IntN(len(m.earlier))
		m.note("revert to version %d", n)
		m.earlier, m.design = append(m.earlier, m.design), m.earlier[n]
	}
}

func (m *model) buildInSecondCheckout() {
	if len(m.earlier) == 0 {
		return
	}
	own, n := m.design, m.random.IntN(len(m.earlier))
	m.note("in a checkout of version %d:", n)
	m.design = m.earlier[n]
	m.buildSome()
	m.design = own
}

func (m *model) failJob() {
	m.failing[m.anyJob()] = true
	m.buildSome()
	clear(m.failing)
}

func (m *model) killBuild() {
	step := pick(m.random, "claimed", "staged", "published", "synced", "recording")
	m.buildUntil(m.randomWish(), step, m.random.IntN(4))
}
