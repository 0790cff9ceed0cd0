package survey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Beyond so many spells of one dataset, the oldest two count as one.
const maxSpells = 50

// Spell is the partitions that one survey found newly stale, as far as they still are.
type Spell struct {
	Since int64    `json:"since"`
	Specs []string `json:"specs"`
}

// age carries a dataset's spells forward, and counts as late what has been stale for as long as its deadline.
func (d *Dataset) age(stale partition.Set, earlier []Spell, now int64) (spells []Spell) {
	d.staleDeadline = span.Max
	left := stale.Union(d.TooOld)
	add := func(since int64, s partition.Set) {
		if s.Empty() {
			return
		}
		spells = append(spells, Spell{since, d.Specs(s)})
		left = left.Subtract(s)
		d.noteSpell(since, s, now)
	}
	for _, spell := range earlier {
		add(spell.Since, d.SetOf(spell.Specs).Intersect(left))
	}
	add(now, left)
	if len(spells) > maxSpells {
		spells[0].Specs = d.Specs(d.SetOf(slices.Concat(spells[0].Specs, spells[1].Specs)))
		spells = slices.Delete(spells, 1, 2)
	}
	return spells
}

// noteSpell is called for the oldest first. What `auto_rebuild` holds back is never late.
func (d *Dataset) noteSpell(since int64, s partition.Set, now int64) {
	if !s.Intersect(d.TooOld).Empty() {
		d.TooOldSince = cmp.Or(d.TooOldSince, since)
	}
	owed := s.Subtract(d.TooOld)
	if owed.Empty() {
		return
	}
	d.StaleSince = cmp.Or(d.StaleSince, since)
	if d.Deadline == nil {
		return
	}
	if deadline := since + d.Deadline.Shortest(); deadline <= now {
		d.Late = d.Late.Union(owed)
	} else {
		d.staleDeadline = min(d.staleDeadline, deadline)
	}
}

// SetOf reads what Specs wrote, less any that an edit of the project has made meaningless.
func (d *Dataset) SetOf(specs []string) partition.Set {
	var all partition.Pile
	for _, spec := range specs {
		if selection, err := d.Grid.Select(spec, d.Frame, 0); err == nil {
			all.Add(selection.Named)
		}
	}
	return all.Set()
}

// Specs writes a set as specs, which outlive the numbering of periods and keys.
func (d *Dataset) Specs(set partition.Set) (specs []string) {
	if tuples := d.Grid.Space.All(); d.Calendar != nil && tuples.Len() > 1 {
		everyKey := set.Time().Subtract(d.Grid.Across(span.All).Subtract(set).Time())
		for _, periods := range everyKey {
			specs = append(specs, d.Grid.TimeSpec(periods))
		}
		set = set.Subtract(partition.Of(tuples.Set(), everyKey))
	}
	for tuple, periods := range set.Runs() {
		specs = append(specs, escapeOdd(d.Grid.Spec(tuple, periods)))
	}
	return specs
}

// escapeOdd writes each byte that is not UTF-8 as %XX. JSON would replace it, and the spec would then name nothing.
func escapeOdd(spec string) string {
	var escaped strings.Builder
	for spec != "" {
		r, size := utf8.DecodeRuneInString(spec)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "%%%02X", spec[0])
		} else {
			escaped.WriteString(spec[:size])
		}
		spec = spec[size:]
	}
	return escaped.String()
}
