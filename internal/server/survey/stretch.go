package survey

import (
	"cmp"
	"strings"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// A stretch's spec lists at most so many key values.
const maxListedValues = 50

// newestStretch returns the unbroken part of a set that holds the newest of some of its partitions, with its spec.
func (d *Dataset) newestStretch(set, some partition.Set) (spec string, stretch partition.Set) {
	tuple, newest := int64(0), span.Range{Lo: span.Min, Hi: span.Min}
	for _, band := range some {
		last := band.Time[len(band.Time)-1]
		if cmp.Or(cmp.Compare(last.Hi, newest.Hi), cmp.Compare(last.Lo, newest.Lo)) > 0 {
			tuple, newest = band.Keys.Lo, last
		}
	}
	// A day on which nothing is expected does not break it.
	periods := set.TimeOf(tuple)
	others := d.Expected.TimeOf(tuple).Subtract(periods)
	if before := others.Intersect(span.Between(span.Min, newest.Lo)); len(before) > 0 {
		periods = periods.Intersect(span.Between(before.Bounds().Hi, span.Max))
	}
	if after := others.After(newest.Hi); len(after) > 0 {
		periods = periods.Intersect(span.Between(span.Min, after[0].Lo))
	}
	stretch = set.During(periods.Bounds())
	tuples := stretch.Keys().Subtract(d.Expected.During(periods.Bounds()).Subtract(set).Keys())
	keys, fits := d.keysSpec(tuples)
	if !fits {
		return d.Grid.Spec(tuple, periods.Bounds()), stretch.WithKeys(span.One(tuple))
	}
	if d.Calendar != nil {
		keys = append([]string{d.Grid.TimeSpec(periods.Bounds())}, keys...)
	}
	return cmp.Or(strings.Join(keys, "|"), "*"), stretch.WithKeys(tuples)
}

// keysSpec returns the parts of a spec that names just some tuples, if a short one does. For all of them, it needs none.
func (d *Dataset) keysSpec(tuples span.Set) (parts []string, fits bool) {
	space := d.Grid.Space
	if tuples.Count() == space.All().Len() {
		return nil, true
	}
	digits := make([]span.Set, len(space.Names))
	for key := range digits {
		digits[key] = space.Project(key, tuples)
		if digits[key].Equal(space.Every(key)) {
			parts = append(parts, "*")
			continue
		}
		if digits[key].Count() > maxListedValues {
			return nil, false
		}
		var values []string
		for digit := range digits[key].Values() {
			values = append(values, partition.Escape(space.Values[key][digit]))
		}
		parts = append(parts, strings.Join(values, "/"))
	}
	return parts, space.Product(digits).Equal(tuples)
}
