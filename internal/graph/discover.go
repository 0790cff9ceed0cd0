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

// Holdings is what is known of one dataset's partitions before its key values are numbered.
type Holdings struct {
	// Recorded has, for each key, every value that the ledger knows. One that the dataset no longer has is
	// numbered all the same, and not expected, so that what read it can be found.
	Recorded [][]string

	// The rest matters only where keys are discovered.

	// Held is what is there now.
	Held []Holding
	// Past is what has been there, and still decides its value's mark.
	Past []Holding
	// Released is what has been there, and whose loss the user has accepted.
	Released []Holding
	// Built is what its job has made, as against what was taken on trust.
	Built []Holding
	// WasRead reports whether anything that is built has read a value of a key.
	WasRead func(key int, value string) (bool, error)
	// Named is the values that a command introduces.
	Named []partition.Mention
}

// Holding is the periods that one tuple has.
type Holding struct {
	Keys    []string
	Periods span.Set
}

// Discovers reports whether any of the dataset's keys takes its values from the data.
func (d *Definition) Discovers() bool {
	return slices.ContainsFunc(d.Keys, func(k Key) bool { return k.Discover })
}

// holdings returns what is known of a dataset, and of the other outputs of its job, which share its numbering.
func (d *Dataset) holdings(b Binding) (Holdings, error) {
	if b.Seen == nil || len(d.Keys) == 0 {
		return Holdings{}, nil
	}
	begun := d.marks.Intersect(span.Range{Lo: span.Min, Hi: d.BegunBefore})
	seen, err := b.Seen(d.Name, begun)
	for i := 1; i < len(d.Outputs) && err == nil; i++ {
		var other Holdings
		other, err = b.Seen(d.Outputs[i], begun)
		seen.add(other)
	}
	return seen, err
}

func (h *Holdings) add(other Holdings) {
	if h.Recorded == nil {
		h.Recorded = make([][]string, len(other.Recorded))
	}
	for key, values := range other.Recorded {
		h.Recorded[key] = slices.Concat(h.Recorded[key], values)
	}
	h.Held = slices.Concat(h.Held, other.Held)
	h.Named = slices.Concat(h.Named, other.Named)
}

// keyValues returns each key's sorted values, and notes their lives.
func (g *Graph) keyValues(d *Dataset, seen Holdings) (values [][]string, err error) {
	values = slices.Clone(d.values)
	d.lives = make([]map[string]life, len(d.Keys))
	d.discovered = make([]bool, len(d.Keys))
	tuples := 1
	for i, key := range d.Keys {
		lives := make(map[string]life, len(key.Marks)+len(seen.Held))
		for value, marks := range key.Marks {
			lives[value] = life{marks.instants(d.Frame), span.Max}
		}
		if key.Discover {
			inherited, fromData := g.inherit(d, key.Name, lives)
			if err := d.discover(i, seen, inherited, lives); err != nil {
				return nil, err
			}
			d.discovered[i] = fromData || !inherited
			d.inheritsMarks = d.inheritsMarks || fromData
			values[i] = slices.Sorted(maps.Keys(lives))
			d.endIdle(key, lives)
		}
		if len(seen.Recorded) > 0 {
			values[i] = addRetired(values[i], seen.Recorded[i], lives)
		}
		d.lives[i] = lives
		tuples *= max(len(values[i]), 1)
		if tuples > MaxKeyTuples {
			return nil, fault.Usagef("the key values that %s has and has had combine into more than the limit of %d tuples",
				d.Name, MaxKeyTuples).
				WithFix("partition by fewer keys")
		}
	}
	return values, nil
}

// addRetired returns some sorted values with the recorded ones that they lack, which are never expected.
func addRetired(values, recorded []string, lives map[string]life) []string {
	var retired []string
	for _, value := range recorded {
		if _, found := slices.BinarySearch(values, value); !found {
			retired = append(retired, value)
			lives[value] = never
		}
	}
	if retired == nil {
		return values
	}
	all := slices.Concat(values, retired)
	slices.Sort(all)
	return slices.Compact(all)
}

// discover adds the values of a key that the dataset holds. Each starts at the first partition that it ever had,
// unless the inputs decide.
func (d *Dataset) discover(key int, seen Holdings, inherited bool, lives map[string]life) error {
	note := func(value string, periods span.Range) {
		periods = periods.Intersect(d.marks).Intersect(span.Range{Lo: span.Min, Hi: d.BegunBefore})
		l := forever
		if inherited || periods.Empty() {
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
	if inherited {
		return nil
	}
	for _, past := range seen.Past {
		value := past.Keys[key]
		_, remembered := lives[value]
		if !remembered {
			var err error
			if remembered, err = seen.WasRead(key, value); err != nil {
				return err
			}
		}
		if remembered {
			note(value, past.Periods.Bounds())
		}
	}
	return nil
}

func (d *Dataset) setOf(holdings []Holding) partition.Set {
	var held partition.Pile
	for _, h := range holdings {
		if tuple, known := d.Grid.Space.Index(h.Keys); known {
			held.Add(partition.Of(span.One(tuple), h.Periods))
		}
	}
	return held.Set()
}

// adopt keeps what a job holds expected where it is older than the marks that its inputs' data gives: history that
// outlived that data. What was made from partitions whose loss the user has accepted goes with them, and what was made
// from another input goes with that.
func (g *Graph) adopt(d *Dataset, seen Holdings) {
	orphans := d.setOf(seen.Held).Subtract(d.Expected.Onwards()).MapTime(d.expectedDays().Intersect)
	d.released = d.released.Union(orphans.Intersect(d.setOf(g.foreign(d, seen.Built))))
	for i, input := range d.Inputs {
		in := g.byName[input.Dataset]
		if in == nil || input.Python != "" || in.released.Empty() {
			continue
		}
		released := g.newEdge(d, in, &d.Inputs[i]).Unmarked().Link().Affects(in.released, orphans)
		d.released = d.released.Union(released)
	}
	d.Orphans = orphans.Subtract(d.released)
	d.Expected = d.Expected.Union(d.Orphans)
}

// foreign returns those of some holdings that have a key value which the inputs that it comes from have never had.
func (g *Graph) foreign(d *Dataset, holdings []Holding) (foreign []Holding) {
	for i, key := range d.Keys {
		known := map[string]life{}
		if inherited, _ := g.inherit(d, key.Name, known); !key.Discover || !inherited {
			continue
		}
		for _, h := range holdings {
			if _, had := known[h.Keys[i]]; !had {
				foreign = append(foreign, h)
			}
		}
	}
	return foreign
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

// inherit takes a discovered key's values from the inputs whose keys equal it, and reports whether there are any,
// and whether any has discovered them.
func (g *Graph) inherit(d *Dataset, name string, lives map[string]life) (found, fromData bool) {
	inputs := slices.Clone(d.Inputs)
	for _, member := range d.Members {
		inputs = append(inputs, Input{Dataset: member.Dataset})
	}
	for _, input := range inputs {
		in := g.byName[input.Dataset]
		if in == nil || input.Python != "" { // in a cycle, it may not be numbered yet
			continue
		}
		for key, inName := range in.Grid.Space.Names {
			if rule := (pairing{d.node, in.node}).keyRule(input.Keys, inName); rule.Kind != KeyEquals || rule.Key != name {
				continue
			}
			found, fromData = true, fromData || in.discovered[key]
			for _, value := range in.Grid.Space.Values[key] {
				l, own := in.lives[key][value]
				if !own {
					l = forever
				}
				l.joinInto(lives, value)
			}
		}
	}
	return found, fromData
}
