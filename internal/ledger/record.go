package ledger

import (
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/state"
)

// stored is a record as the ledger holds it. A set whose name this release does not know is kept as it is.
type stored struct {
	distrust, paused bool
	author           state.Author
	sets             map[string]portable
	layers, failures []*storedLayer
	// A record may end before these.
	streak state.Streak
	// starting is the owners of the claims that are Starting.
	starting []string
}

// The names of the sets that are not plain ones begin so.
const (
	claimPrefix   = "claim "
	changedPrefix = "changed "
)

// storedLayer is a state.Layer as the ledger holds it.
type storedLayer struct {
	stamp   state.Stamp
	way     state.Way
	at      int64
	cursor  int64
	guarded int64
	blurred bool
	set     portable
	saw     []storedRoute

	// These are worked out when it is resolved.
	strangers portable // the part of set whose key values the graph lacks
	// waits is set when the graph cannot fold every change that concerns it, so that its cursor must stay.
	waits bool
}

// storedRoute is one set of a view, with what gives its numbers their meaning.
type storedRoute struct {
	key     string
	dataset int64
	shape   string
	set     portable
}

func (s stored) encode() []byte {
	var e encoder
	e.flag(s.distrust)
	e.flag(s.paused)
	e.text(s.author.Owner)
	e.hash(s.author.Job)
	e.int(s.author.Loaded)
	e.int(int64(len(s.sets)))
	for _, name := range slices.Sorted(maps.Keys(s.sets)) {
		e.text(name)
		e.set(s.sets[name])
	}
	e.layers(s.layers)
	e.layers(s.failures)
	if s.streak == (state.Streak{}) && s.starting == nil {
		return e.sealed()
	}
	e.hash(s.streak.Job)
	e.hash(s.streak.Cause)
	e.int(s.streak.Tasks)
	e.int(s.streak.Trials)
	e.int(s.streak.Until)
	e.int(int64(len(s.starting)))
	for _, owner := range s.starting {
		e.text(owner)
	}
	return e.sealed()
}

func decodeStored(blob []byte) (s stored, err error) {
	d, err := unseal(blob)
	if err != nil {
		return s, err
	}
	s.distrust = d.flag()
	s.paused = d.flag()
	s.author = state.Author{Owner: d.text(), Job: d.hash(), Loaded: d.int()}
	s.sets = map[string]portable{}
	for range d.int() {
		name := d.text()
		s.sets[name] = d.set()
	}
	s.layers = d.layers()
	s.failures = d.layers()
	if d == "" {
		return s, nil
	}
	s.streak = state.Streak{Job: d.hash(), Cause: d.hash(), Tasks: d.int(), Trials: d.int(), Until: d.int()}
	for range d.int() {
		s.starting = append(s.starting, d.text())
	}
	return s, nil
}

func (e *encoder) layers(layers []*storedLayer) {
	e.int(int64(len(layers)))
	for _, l := range layers {
		e.hash(l.stamp.Job)
		e.hash(l.stamp.Rules)
		e.hash(l.stamp.Settings)
		e.int(int64(l.way))
		e.int(l.at)
		e.int(l.cursor)
		e.int(l.guarded)
		e.flag(l.blurred)
		e.set(l.set)
		e.int(int64(len(l.saw)))
		for _, route := range l.saw {
			e.text(route.key)
			e.hash(uint64(route.dataset))
			e.text(route.shape)
			e.set(route.set)
		}
	}
}

func (d *decoder) layers() (layers []*storedLayer) {
	for range d.int() {
		l := &storedLayer{}
		l.stamp = state.Stamp{Job: d.hash(), Rules: d.hash(), Settings: d.hash()}
		l.way = state.Way(d.int())
		l.at = d.int()
		l.cursor = d.int()
		l.guarded = d.int()
		l.blurred = d.flag()
		l.set = d.set()
		for range d.int() {
			l.saw = append(l.saw, storedRoute{key: d.text(), dataset: int64(d.hash()), shape: d.text(), set: d.set()})
		}
		layers = append(layers, l)
	}
	return layers
}
