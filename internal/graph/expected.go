package graph

import (
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// `expect` is worked out this far past now. Later partitions are all taken to
// be expected, which can only make a reader wait, as it would have anyway.
const expectHorizon = 800 * calendar.DaySeconds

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
	if len(e.Weekdays)+len(e.Days) > 0 || e.LastDay {
		last := days.At(min(d.now+expectHorizon, d.Calendar.Start(d.marks.Hi)))
		for day := days.At(d.Calendar.Start(d.marks.Lo)); day <= last; day++ {
			if !e.names(days.Date(day)) {
				leaveOut(days.Instants(span.Range{Lo: day, Hi: day + 1}))
			}
		}
	}
	for _, holiday := range e.Except {
		leaveOut(holiday.Span(d.Frame, d.now))
	}
	return d.marks.Set().Subtract(off.Set())
}

// names reports whether a date is one of the days that are listed.
func (e *Expect) names(date time.Time) bool {
	isLast := e.LastDay && date.AddDate(0, 0, 1).Day() == 1
	return isLast || slices.Contains(e.Weekdays, date.Weekday()) || slices.Contains(e.Days, date.Day())
}
