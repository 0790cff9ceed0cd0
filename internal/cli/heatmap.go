package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// heat counts a status's partitions in any stretch of time.
type heat struct {
	cal                    *calendar.Calendar
	exists, stale, missing span.Tally
}

func newHeat(s *engine.DatasetStatus) *heat {
	h := &heat{cal: s.Dataset.Calendar}
	for tally, set := range map[*span.Tally]partition.Set{
		&h.exists: partition.Union(s.Fresh.Set, s.Stale.Set, s.Kept.Set), &h.stale: s.Stale.Set, &h.missing: s.Missing.Set,
	} {
		for _, band := range set {
			tally.Add(band.Time, band.Keys.Len())
		}
	}
	return h
}

// cell returns a glyph and a style. The glyph alone tells the state.
func (h *heat) cell(instants span.Range) (glyph, style string) {
	periods := h.cal.Overlapping(instants)
	switch exists, missing := h.exists.Count(periods), h.missing.Count(periods); {
	case exists+missing == 0:
		return " ", ""
	case exists == 0:
		return "x", red
	case missing > exists:
		return "░", red
	case missing > 0:
		return "▒", yellow
	case h.stale.Count(periods) > 0:
		return "s", yellow
	}
	return "█", green
}

func (a *app) printCalendars(status *engine.Status) {
	for _, s := range status.Order {
		bounds := partition.Union(s.Fresh.Set, s.Stale.Set, s.Kept.Set, s.Missing.Set).Bounds()
		if s.Dataset.Calendar == nil || bounds.Empty() {
			a.table(statusRows(s, ""))
		} else {
			a.printCalendar(s, s.Dataset.Calendar.Instants(bounds))
		}
		a.printf("\n")
	}
	a.printf("%s all there   %s stale   %s some missing   %s most missing   %s all missing   blank: not expected\n",
		a.paint(green, "█"), a.paint(yellow, "s"), a.paint(yellow, "▒"), a.paint(red, "░"), a.paint(red, "x"))
}

// printCalendar draws a row for each month and a cell for each day. It zooms in for a few weeks of hours, and out for months.
func (a *app) printCalendar(s *engine.DatasetStatus, instants span.Range) {
	d := s.Dataset
	rowUnit, cellUnit, firstCell, cells := calendar.Month, calendar.Day, 1, 31
	frame := d.Frame
	if d.Calendar.Longest() < calendar.DaySeconds && instants.Len() <= 32*calendar.DaySeconds {
		rowUnit, cellUnit, firstCell, cells, frame.DayStart = calendar.Day, calendar.Hour, 0, 24, 0
	} else if d.Calendar.Grain().Unit >= calendar.Month {
		rowUnit, cellUnit, cells = calendar.Year, calendar.Month, 12
	}
	rows, columns, h := frame.Calendar(rowUnit.Grain()), frame.Calendar(cellUnit.Grain()), newHeat(s)
	within := rows.Overlapping(instants)
	a.printf("%s, by %s\n%*s", a.paint(bold, d.Name), cellUnit, len(rows.ID(within.Lo))+1, "")
	for n := firstCell; n < firstCell+cells; n += 2 {
		a.printf("%s", a.paint(faint, fmt.Sprintf("%-4d", n)))
	}
	for row := range within.Set().Values() {
		ofRow := rows.Instants(span.Range{Lo: row, Hi: row + 1})
		missing := h.missing.Count(d.Calendar.Overlapping(ofRow))
		line := slices.Repeat([]string{" "}, cells)
		for column := range columns.Overlapping(ofRow).Set().Values() {
			glyph, style := h.cell(columns.Instants(span.Range{Lo: column, Hi: column + 1}))
			line[placeInRow(columns.Date(column), cellUnit)] = a.paint(style, glyph)
		}
		if missing > 0 {
			line = append(line, " "+number(missing)+" missing")
		}
		a.printf("\n%s %s", rows.ID(row), strings.TrimRight(strings.Join(line, " "), " "))
	}
	a.printf("\n")
}

// placeInRow counts from 0 the hours of a day, the days of a month, or the months of a year.
func placeInRow(date time.Time, cell calendar.Unit) int {
	switch cell {
	case calendar.Hour:
		return date.Hour()
	case calendar.Day:
		return date.Day() - 1
	}
	return int(date.Month()) - 1
}
