package engine

import (
	"strconv"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/check"
)

// The same model, with checks, bad deliveries and people who accept them. No task may read, and no build may publish,
// what fails the checks of its own checkout; and nothing that passes them may be held back.
func TestNoReaderSeesWhatFailsACheckAsTheOracleKnows(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(t, uint64(seed))
			m.design[raw].refuses = 11
			m.editChecks()
			m.editChecks()
			m.build(wish{target: -1})
			for range 30 {
				pick(m.random, m.step, m.step, m.step, m.step, m.killBuild, m.deliverBad, m.editChecks, m.acceptRejected)()
				m.check()
			}
			m.heal()
			m.compareWithBuildFromNothing()
		})
	}
}

func (d dataset) fails(content string) bool {
	n, err := strconv.Atoi(content)
	return d.refuses > 0 && err == nil && n%d.refuses == 0
}

func passes(c check.Check, content string) bool {
	n, _ := strconv.Atoi(strings.TrimPrefix(c.Text, "refuse "))
	return !dataset{refuses: n}.fails(content)
}

func (m *model) editChecks() {
	m.edit(m.anyStored(), "checks").refuses = pick(m.random, 0, 5, 7, 11)
}

func (m *model) deliverBad() {
	p := pick(m.random, m.sourceParts()...)
	m.note("deliver a bad %v", p)
	m.arrive(p, strconv.Itoa(5*7*11*m.random.IntN(100)))
	if oneIn(m.random, 2) {
		m.killBuild()
	}
}

func (m *model) acceptRejected() {
	source := pick(m.random, raw, extra)
	status, err := m.engine().Status(m.Context(), m.request(wish{target: source}))
	m.must(err)
	m.noteSeen(source)
	rejected := status.Order[0].Rejected
	if rejected.Empty() {
		return
	}
	p := pick(m.random, m.partsIn(rejected.Dataset, rejected.Set)...)
	m.note("accept %v", p)
	req := m.request(wish{target: source, days: []int{p.day, p.day}})
	if p.key != "" {
		req.Spec += "|" + p.key
	}
	_, err = m.engine().Mark(m.Context(), req)
	m.must(err)
	m.vouched[p] = append(m.vouched[p], m.content[p])
}

func (m *model) wantRejectedToFail(rejected Sets) {
	for _, s := range rejected {
		for _, p := range m.partsIn(s.Dataset, s.Set) {
			if !m.design[p.dataset].fails(m.content[p]) {
				m.Fatalf("%v is rejected, although its %s passes", p, m.content[p])
			}
		}
	}
}
