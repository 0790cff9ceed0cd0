package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/plan"
)

// unreadable is the datasets whose stores have failed a build, which goes on with all that does not need them.
// Its methods may be called on nil, and from several goroutines.
type unreadable struct {
	mu       sync.Mutex
	failures map[string]error
	// readers is the datasets that are held back with them.
	readers []string
	// anyKind is set to tolerate a store's faulty settings too.
	anyKind bool
	// known has the failures that someone else has told of.
	known map[string]bool
	// asksNoStore is set for a command that can do with the key values that the ledger knows.
	asksNoStore bool
}

// tolerate notes a failure of a dataset's store and returns nil, or returns an error that must end the command.
func (u *unreadable) tolerate(dataset string, err error) error {
	if u == nil || err == nil || !u.anyKind && fault.KindOf(err) != fault.Storage {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.failures == nil {
		u.failures = map[string]error{}
	}
	if u.failures[dataset] == nil {
		u.failures[dataset] = err
	}
	return nil
}

func (u *unreadable) has(dataset string) bool {
	if u == nil {
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.failures[dataset] != nil || slices.Contains(u.readers, dataset)
}

func (u *unreadable) err() error {
	var all []error
	for _, name := range slices.Sorted(maps.Keys(u.failures)) {
		if !u.known[name] && !errors.Is(u.failures[name], errSilent) {
			all = append(all, u.failures[name])
		}
	}
	if all != nil && u.readers != nil {
		all = append(all, fmt.Errorf("held back with it: %s", strings.Join(u.readers, ", ")))
	}
	return errors.Join(all...)
}

// holdBack empties the targets and the reach of the unreadable datasets, and of all that read them.
// A running build shares those slices. It reports whether there was anything left to empty.
func (s *session) holdBack() (emptied bool) {
	u := s.unreadable
	if u == nil || u.failures == nil {
		return false
	}
	needsUnreadable := func(d *graph.Dataset) bool { return u.has(d.Name) || slices.ContainsFunc(d.Upstream(), u.has) }
	for _, c := range s.graph.Components {
		if !slices.ContainsFunc(c.Datasets, needsUnreadable) {
			continue
		}
		for _, d := range c.Datasets {
			if !u.has(d.Name) {
				u.readers = append(u.readers, d.Name)
			}
			emptied = emptied || !s.reach[d.Index].Empty()
			s.reach[d.Index] = nil
		}
	}
	for i, t := range s.targets {
		if u.has(t.Dataset.Name) {
			s.targets[i] = plan.Target{Dataset: t.Dataset}
		}
	}
	return emptied
}
