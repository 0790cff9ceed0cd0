package ledger

import (
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// This file turns stored records into a graph's numbers, and back. A graph numbers every key value that the
// ledger knew when it was bound, but another process may record more. What the graph cannot number is written
// back as it was read.

// resolve returns a record, and the parts of its sets that the graph cannot number or this release does not know.
func (b *Book) resolve(d *graph.Dataset, s stored) (r state.Record, foreign map[string]portable) {
	r = state.Record{Author: s.author, Distrust: s.distrust, Paused: s.paused, Streak: s.streak}
	foreign = map[string]portable{}
	plain := r.Sets()
	for _, name := range slices.Sorted(maps.Keys(s.sets)) {
		set, strangers := s.sets[name].resolve(d.Grid)
		i := slices.IndexFunc(plain[:], func(n state.NamedSet) bool { return n.Name == name })
		owner, isClaim := strings.CutPrefix(name, claimPrefix)
		alias, isChanged := strings.CutPrefix(name, changedPrefix)
		switch {
		case set.Empty():
		case i >= 0:
			*plain[i].Set = set
		case isClaim:
			r.Claims = append(r.Claims, state.Claim{Owner: owner, Set: set, Starting: slices.Contains(s.starting, owner)})
		case isChanged:
			if r.Changed == nil {
				r.Changed = map[string]partition.Set{}
			}
			r.Changed[alias] = set
		default:
			strangers = s.sets[name]
		}
		if strangers != nil {
			foreign[name] = strangers
		}
	}
	routes := b.World.Routes(d)
	for _, l := range s.layers {
		r.Layers = append(r.Layers, b.resolveLayer(d, l, routes))
	}
	for _, l := range s.failures {
		r.Failures = append(r.Failures, b.resolveLayer(d, l, routes))
	}
	return r, foreign
}

func (b *Book) resolveLayer(d *graph.Dataset, s *storedLayer, routes []state.Route) state.Layer {
	l := state.Layer{Stamp: s.stamp, Way: s.way, At: s.at, Cursor: s.cursor, Guarded: s.guarded, Blurred: s.blurred}
	l.Saw = state.View{}
	l.Set, s.strangers = s.set.resolve(d.Grid)
	s.waits = s.strangers != nil
	sameRules := s.stamp.Rules == b.World.Stamp(d).Rules
	anyLeft := false
	for _, seen := range s.saw {
		anyLeft = !b.resolveRoute(&l, s, seen, routes, sameRules) || anyLeft
	}
	s.waits = s.waits || sameRules && anyLeft
	// An input that it never read may stand in for one that has left.
	for _, route := range routes {
		if anyLeft && !sameRules && route.Key == state.InputOf(route.Key) && l.Saw[route.Key].Empty() {
			l.Replaced = append(l.Replaced, route.Key)
		}
	}
	for _, route := range routes {
		if slices.Contains(l.Replaced, route.Key) {
			b.noteFormer(&l, s, route)
		}
	}
	if s.waits || !sameRules {
		l.Stored = s
	}
	return l
}

// noteFormer notes the periods that a layer read of whatever the dataset on a route may have replaced.
func (b *Book) noteFormer(l *state.Layer, s *storedLayer, route state.Route) {
	var periods span.Set
	for _, seen := range s.saw {
		stays := !l.Saw[seen.key].Empty() && !slices.Contains(l.Replaced, state.InputOf(seen.key))
		if stays {
			continue
		}
		if seen.shape != b.pages[route.Dataset.Index].Shape {
			return
		}
		for _, ofTuple := range seen.set.byTuple(route.Dataset.Calendar) {
			periods = periods.Union(ofTuple)
		}
	}
	if l.Former == nil {
		l.Former = map[string]span.Set{}
	}
	l.Former[route.Key] = periods
}

// resolveRoute adds one stored set to a layer's view. It reports whether its own route still takes it.
func (b *Book) resolveRoute(l *state.Layer, s *storedLayer, seen storedRoute, routes []state.Route, sameRules bool) (kept bool) {
	for _, route := range routes {
		key, fits := b.place(seen, route, sameRules)
		if !fits {
			continue
		}
		in := b.pages[route.Dataset.Index].Entry
		if seen.dataset != in.ID || seen.shape != in.Shape {
			l.Replaced = append(l.Replaced, state.InputOf(key))
		}
		if seen.shape != in.Shape {
			continue
		}
		set, strangers := seen.set.resolve(route.Dataset.Grid)
		l.Saw[key] = l.Saw[key].Union(set)
		s.waits = s.waits || strangers != nil
		kept = kept || route.Key == seen.key
	}
	return kept
}

// place returns the key under which a route of today takes what a layer saw, if it does.
func (b *Book) place(seen storedRoute, route state.Route, sameRules bool) (key string, fits bool) {
	if seen.key == route.Key {
		return route.Key, true
	}
	if composite, served := state.ServedBy(seen.key); served {
		return seen.key, composite == route.Key // the member may have left
	}
	// Under other rules the same input may have another alias.
	_, served := state.ServedBy(route.Key)
	return route.Key, !sameRules && !served && seen.dataset == b.pages[route.Dataset.Index].ID
}

// store is resolve's inverse.
func (b *Book) store(d *graph.Dataset, r state.Record, foreign map[string]portable) stored {
	s := stored{author: r.Author, distrust: r.Distrust, paused: r.Paused, streak: r.Streak, sets: map[string]portable{}}
	exports := &b.pages[d.Index].exports
	exports.begin()
	maps.Copy(s.sets, foreign)
	add := func(name string, set partition.Set) {
		if !set.Empty() {
			s.sets[name] = append(exports.of(d.Grid, set), s.sets[name]...)
		}
	}
	for _, plain := range r.Sets() {
		add(plain.Name, *plain.Set)
	}
	for _, claim := range r.Claims {
		add(claimPrefix+claim.Owner, claim.Set)
		if claim.Starting {
			s.starting = append(s.starting, claim.Owner)
		}
	}
	for alias, set := range r.Changed {
		add(changedPrefix+alias, set)
	}
	s.layers = b.storeLayers(d, r.Layers)
	s.failures = b.storeLayers(d, r.Failures)
	return s
}

func (b *Book) storeLayers(d *graph.Dataset, layers []state.Layer) (all []*storedLayer) {
	routes, exports := b.World.Routes(d), &b.pages[d.Index].exports
	for _, l := range layers {
		s := &storedLayer{stamp: l.Stamp, way: l.Way, at: l.At, cursor: l.Cursor, guarded: l.Guarded, blurred: l.Blurred}
		s.set = exports.of(d.Grid, l.Set)
		if was, kept := l.Stored.(*storedLayer); kept {
			s.set = append(s.set, was.strangers...)
			s.saw = was.saw
			if was.waits {
				s.cursor, s.guarded = was.cursor, was.guarded
			}
		} else {
			s.saw = b.storeView(l.Saw, routes, exports)
		}
		if len(s.set) > 0 {
			all = append(all, s)
		}
	}
	return all
}

func (b *Book) storeView(v state.View, routes []state.Route, exports *exports) (saw []storedRoute) {
	for _, route := range routes {
		if set := v[route.Key]; !set.Empty() {
			in := b.pages[route.Dataset.Index]
			saw = append(saw, storedRoute{route.Key, in.ID, in.Shape, exports.of(route.Dataset.Grid, set)})
		}
	}
	return saw
}
