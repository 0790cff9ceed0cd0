package state

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
)

// scene is a world of a daily source, raw, and a daily job, out. Days count from 1 January 2024, which is day 1.
type scene struct {
	*testing.T
	*World
	model    *graph.Model
	raw, out *graph.Dataset
	job      uint64
}

// newScene takes further keys of raw, and the keys of out's input. Days 1 to 9 are due.
func newScene(t *testing.T, raw, input string) *scene {
	yaml := "start: 2024-01-01\ndatasets:\n" +
		"  raw: {grain: day, " + raw + "}\n" +
		"  out: {grain: day, run: job, path: 'out/{date}', inputs: {raw: {" + input + "}}}\n"
	noEnv := func(string) (string, bool) { return "", false }
	p, err := project.LoadEdited(t.TempDir(), noEnv, map[string][]byte{project.FileName: []byte(yaml)})
	if err != nil {
		t.Fatal(err)
	}
	s := &scene{T: t, model: p.Model}
	s.reload(10)
	return s
}

const (
	folder = "path: 'raw/{date}'"
	file   = "file: raw.csv, time_column: time"
)

// reload begins a new command at noon of some day, with the records and the logs as they are.
func (s *scene) reload(today int) {
	g, err := s.model.Bind(graph.Binding{Now: time.Date(2024, 1, today, 12, 0, 0, 0, time.UTC).Unix()})
	if err != nil {
		s.Fatal(err)
	}
	w := NewWorld(g, []Identity{{ID: 1}, {ID: 2, Stamp: Stamp{Job: s.job}}})
	if s.World != nil {
		w.Seq, w.records, w.logs = s.Seq, s.records, s.logs
	}
	s.World, s.raw, s.out = w, g.Dataset("raw"), g.Dataset("out")
}

// days reads a list such as "1-3 5".
func (s *scene) days(list string) (set partition.Set) {
	dayZero := s.raw.Expected.Bounds().Lo - 1
	for item := range strings.FieldsSeq(list) {
		ends := strings.Split(item, "-")
		first, _ := strconv.ParseInt(ends[0], 10, 64)
		last, _ := strconv.ParseInt(ends[len(ends)-1], 10, 64)
		set = set.Union(partition.Of(span.One(0), span.Range{Lo: dayZero + first, Hi: dayZero + last + 1}.Set()))
	}
	return set
}

// holds shows all that raw's store has, and which of that has other content than before.
func (s *scene) holds(days, changed string) {
	s.Observe(s.raw, Observation{Looked: s.raw.Begun(), Found: s.days(days), Changed: s.days(changed)})
	s.Fold(s.out)
}

func (s *scene) claim(days string) (finish func()) {
	set := s.days(days)
	reading := s.Claim(s.out, "a build", set, false)
	return func() { s.Finish(s.out, "a build", reading, Outcome{Ended: set, Built: set}) }
}

func (s *scene) build(days string) { s.claim(days)() }

func (s *scene) want(stale, kept string) {
	s.Helper()
	if err := s.Check(s.out); err != nil {
		s.Fatal(err)
	}
	h := s.Assess([]partition.Set{s.raw.Begun(), s.out.Begun()})[s.out.Index]
	if !h.Stale.Equal(s.days(stale)) || !h.Kept.Equal(s.days(kept)) {
		s.Errorf("%v is stale and %v is kept, want %v (%s) and %v (%s)", h.Stale, h.Kept, s.days(stale), stale, s.days(kept), kept)
	}
}
