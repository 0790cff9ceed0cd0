package graph

import (
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// life is the instants in which a key value is expected.
type life struct {
	span.Range
	lastSeen int64 // the end of its last partition, if it was discovered
}

var (
	forever = life{span.All, span.Max}
	never   = life{span.Range{Lo: span.Max, Hi: span.Min}, span.Min}
)

func (l life) joinInto(lives map[string]life, value string) {
	if other, known := lives[value]; known {
		l = life{span.Range{Lo: min(l.Lo, other.Lo), Hi: max(l.Hi, other.Hi)}, max(l.lastSeen, other.lastSeen)}
	}
	lives[value] = l
}

// Holdings is what discovery finds of one dataset.
type Holdings struct {
	// Held may have tuples with no periods: those that the ledger remembers. They are
	// numbered, so that their loss can be recorded, and not expected.
	Held []Holding
	// Named is the values that a command introduces.
	Named []partition.Mention
}

// Holding is the periods that one tuple has.
type Holding struct {
	Keys    []string
	Periods span.Set
}

// keyValues returns each key's sorted values, and notes their lives. If a job takes
// values from its inputs, it also returns what the dataset itself holds.
func (g *Graph) keyValues(d *Dataset, b Binding) (values [][]string, own []Holding, err error) {
	values, d.lives = slices.Clone(d.values), make([]map[string]life, len(d.Keys))
	var seen Holdings
	if b.Seen != nil && !d.Composite() && slices.ContainsFunc(d.Keys, func(k Key) bool { return k.Discover }) {
		if seen, err = b.Seen(d.Name, d.marks.Intersect(span.Range{Lo: span.Min, Hi: d.BegunBefore})); err != nil {
			return nil, nil, err
		}
	}
	tuples := 1
	for i, key := range d.Keys {
		lives := make(map[string]life, len(key.Marks))
		for value, marks := range key.Marks {
			lives[value] = life{marks.instants(d.Frame), span.Max}
		}
		if key.Discover {
			inherited := g.inherit(d, key.Name, lives)
			if d.discover(i, seen, inherited, lives); inherited {
				own = seen.Held
			}
			values[i] = slices.Sorted(maps.Keys(lives))
			d.endIdle(key, lives)
		}
		d.lives[i] = lives
		if tuples *= max(len(values[i]), 1); tuples > MaxKeyTuples {
			return nil, nil, fault.Usagef("the discovered keys of %s combine into more than the limit of %d tuples", d.Name, MaxKeyTuples).WithFix("partition by fewer keys")
		}
	}
	return values, own, nil
}

// discover adds the values of a key that the dataset holds. Each starts at its first partition, unless the inputs decide.
func (d *Dataset) discover(key int, seen Holdings, inherited bool, lives map[string]life) {
	note := func(value string, periods span.Range) {
		l := forever
		if periods = periods.Intersect(d.marks).Intersect(span.Range{Lo: span.Min, Hi: d.BegunBefore}); inherited || periods.Empty() {
			l = never
		} else if d.Calendar != nil {
			l = life{span.Range{Lo: d.Calendar.Start(periods.Lo), Hi: span.Max}, d.Calendar.Start(periods.Hi)}
		}
		l.joinInto(lives, value)
	}
	for _, held := range seen.Held {
		note(held.Keys[key], held.Periods.Bounds())
	}
	for _, named := range seen.Named {
		if named.Key == key {
			// A partition that has not begun will start its value all the same.
			note(named.Value, span.Range{Lo: min(named.Periods.Lo, d.BegunBefore-1), Hi: named.Periods.Hi})
		}
	}
}

// adopt keeps what a dataset holds expected, when retention in its inputs has moved their marks past it.
func (d *Dataset) adopt(own []Holding) {
	var held partition.Pile
	for _, h := range own {
		if tuple, known := d.Grid.Space.Index(h.Keys); known {
			held.Add(partition.Of(span.One(tuple), h.Periods))
		}
	}
	if own != nil {
		d.Orphans = held.Set().Subtract(d.Expected).MapTime(d.expectedDays().Intersect)
		d.Expected = d.Expected.Union(d.Orphans)
	}
}

func (d *Dataset) endIdle(key Key, lives map[string]life) {
	if key.IdleAfter == nil {
		return
	}
	quietSince := d.zone.Instant(key.IdleAfter.Before(d.zone.Reached(d.now)))
	for value, l := range lives {
		if l.lastSeen <= quietSince {
			l.Hi = min(l.Hi, l.lastSeen)
			lives[value] = l
		}
	}
}

// inherit takes a discovered key's values from the inputs whose keys equal it, and reports whether there are any.
func (g *Graph) inherit(d *Dataset, name string, lives map[string]life) (found bool) {
	inputs := slices.Clone(d.Inputs)
	for _, member := range d.Members {
		inputs = append(inputs, Input{Dataset: member.Dataset})
	}
	for _, input := range inputs {
		in := g.byName[input.Dataset]
		if in == nil || input.Python != "" { // the dataset itself is not bound yet
			continue
		}
		for key, inName := range in.Grid.Space.Names {
			if rule := (pairing{d.node, in.node}).keyRule(input.Keys, inName); rule.Kind != KeyEquals || rule.Key != name {
				continue
			}
			found = true
			for _, value := range in.Grid.Space.Values[key] {
				l, own := in.lives[key][value]
				if !own {
					l = forever
				}
				l.joinInto(lives, value)
			}
		}
	}
	return found
}
