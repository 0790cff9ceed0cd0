package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// stored is a record as the ledger holds it: a few numbers, and sets by name.
type stored struct {
	cursor    int64
	failedJob uint64
	flags     int64
	sets      map[string]portable
}

const (
	distrustFlag = 1 << iota
	pausedFlag
)

const (
	madeName    = "made %x %x %d"
	claimPrefix = "claim "
)

func (s stored) encode() []byte {
	var e encoder
	e.int(s.cursor)
	e.hash(s.failedJob)
	e.int(s.flags)
	for _, name := range slices.Sorted(maps.Keys(s.sets)) {
		e.text(name)
		e.set(s.sets[name])
	}
	return e.sealed()
}

func decodeStored(blob []byte) (stored, error) {
	d, err := unseal(blob)
	if err != nil {
		return stored{}, err
	}
	s := stored{cursor: d.int(), failedJob: d.hash(), flags: d.int(), sets: map[string]portable{}}
	for d != "" {
		name := d.text()
		s.sets[name] = d.set()
	}
	return s, nil
}

// resolve returns the record, and the parts of its sets whose key values this checkout of the project lacks.
func (s stored) resolve(grid partition.Grid) (r *state.Record, foreign map[string]portable) {
	r = &state.Record{Cursor: s.cursor, FailedJob: s.failedJob, Distrust: s.flags&distrustFlag != 0, Paused: s.flags&pausedFlag != 0}
	plain := r.Sets()
	for _, name := range slices.Sorted(maps.Keys(s.sets)) {
		set, strangers := s.sets[name].resolve(grid)
		if strangers != nil {
			if foreign == nil {
				foreign = map[string]portable{}
			}
			foreign[name] = strangers
		}
		made := state.Made{Set: set}
		if i := slices.IndexFunc(plain[:], func(n state.NamedSet) bool { return n.Name == name }); i >= 0 {
			*plain[i].Set = set
		} else if owner, claimed := strings.CutPrefix(name, claimPrefix); claimed {
			r.Claim(owner, set)
		} else if _, err := fmt.Sscanf(name, madeName, &made.Job, &made.Rules, &made.At); err == nil && !set.Empty() {
			r.Made = append(r.Made, made)
		}
	}
	return r, foreign
}

func store(r *state.Record, grid partition.Grid, foreign map[string]portable) stored {
	s := stored{cursor: r.Cursor, failedJob: r.FailedJob, sets: map[string]portable{}}
	maps.Copy(s.sets, foreign)
	add := func(name string, set partition.Set) {
		if !set.Empty() {
			s.sets[name] = append(export(grid, set), s.sets[name]...)
		}
	}
	for _, plain := range r.Sets() {
		add(plain.Name, *plain.Set)
	}
	for _, made := range r.Made {
		add(fmt.Sprintf(madeName, made.Job, made.Rules, made.At), made.Set)
	}
	for _, claim := range r.Claims {
		add(claimPrefix+claim.Owner, claim.Set)
	}
	if r.Distrust {
		s.flags |= distrustFlag
	}
	if r.Paused {
		s.flags |= pausedFlag
	}
	return s
}
