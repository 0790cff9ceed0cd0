package graph

import (
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// `expect` is worked out this far past now. Later partitions are all taken to
// be expected, which can only make a reader wait, as it would have anyway.
const expectHorizon = 800 * calendar.DaySeconds

// life is the instants in which a key value is expected.
type life struct {
	span.Range
	lastSeen int64 // the end of its last partition, if it was discovered
}

var forever = life{span.All, span.Max}

// keyValues returns each key's sorted values, and notes their lives.
func (g *Graph) keyValues(d *Dataset, b Binding) ([][]string, error) {
	values := slices.Clone(d.values)
	d.lives = make([]map[string]life, len(d.Keys))
	var seen []map[string]span.Range
	tuples := 1
	for i, key := range d.Keys {
		lives := make(map[string]life, len(key.Marks))
		for value, marks := range key.Marks {
			lives[value] = life{marks.instants(d.Frame), span.Max}
		}
		if key.Discover && !g.inherit(d, key.Name, lives) && b.Seen != nil {
			if seen == nil {
				var err error
				if seen, err = b.Seen(d.Name, d.marks.Intersect(span.Range{Lo: span.Min, Hi: d.BegunBefore})); err != nil {
					return nil, err
				}
			}
			for value, periods := range seen[i] {
				if lives[value] = forever; d.Calendar != nil {
					lives[value] = life{span.Range{Lo: d.Calendar.Start(periods.Lo), Hi: span.Max}, d.Calendar.Start(periods.Hi)}
				}
			}
		}
		if key.Discover {
			values[i] = slices.Sorted(maps.Keys(lives))
			d.endIdle(key, lives)
		}
		d.lives[i] = lives
		if tuples *= max(len(values[i]), 1); tuples > MaxKeyTuples {
			return nil, fault.Usagef("the discovered keys of %s combine into more than the limit of %d tuples", d.Name, MaxKeyTuples).WithFix("partition by fewer keys")
		}
	}
	return values, nil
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
				if other, known := lives[value]; known {
					l = life{span.Range{Lo: min(l.Lo, other.Lo), Hi: max(l.Hi, other.Hi)}, max(l.lastSeen, other.lastSeen)}
				}
				lives[value] = l
			}
		}
	}
	return found
}

// withinMarks returns the partitions within the marks of the dataset and of all their key values.
func (d *Dataset) withinMarks() partition.Set {
	space := d.Grid.Space
	// Built from the last key to the first: the set for one value of a key is the same for the keys after it, cut to its life.
	expected := partition.Of(span.One(0), d.expectedDays())
	for key := len(d.Keys) - 1; key >= 0; key-- {
		stride := space.Stride(key)
		if len(d.lives[key]) == 0 && len(expected) == 1 && expected[0].Keys.Len() == stride {
			expected = partition.Of(span.Between(0, stride*int64(len(space.Values[key]))), expected[0].Time)
			continue
		}
		var wider partition.Set
		for digit, value := range space.Values[key] {
			part, offset := expected, int64(digit)*stride
			if l, own := d.lives[key][value]; own {
				part = part.During(d.periodsWithin(l.Range))
			}
			for _, band := range part {
				wider = wider.Append(span.Range{Lo: offset + band.Keys.Lo, Hi: offset + band.Keys.Hi}, band.Time)
			}
		}
		expected = wider
	}
	return expected
}

// expectedDays returns the periods within the dataset's marks that `expect` leaves in.
func (d *Dataset) expectedDays() span.Set {
	if d.Expect == nil || d.marks.Empty() {
		return d.marks.Set()
	}
	var off span.Builder
	leaveOut := func(instants span.Range) { // the partitions that begin in it
		off.Add(d.Calendar.At(instants.Lo-1)+1, d.Calendar.At(instants.Hi-1)+1)
	}
	days, e := d.Frame.Calendar(calendar.Day.Grain()), d.Expect
	if len(e.Weekdays)+len(e.Days) > 0 {
		last := days.At(min(d.now+expectHorizon, d.Calendar.Start(d.marks.Hi)))
		for day := days.At(d.Calendar.Start(d.marks.Lo)); day <= last; day++ {
			if date := days.Date(day); !slices.Contains(e.Weekdays, date.Weekday()) && !slices.Contains(e.Days, date.Day()) {
				leaveOut(days.Instants(span.Range{Lo: day, Hi: day + 1}))
			}
		}
	}
	for _, holiday := range e.Except {
		leaveOut(holiday.Span(d.Frame, d.now))
	}
	return d.marks.Set().Subtract(off.Set())
}
