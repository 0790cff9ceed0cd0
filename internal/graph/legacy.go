package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
)

const (
	day = 24 * time.Hour
	// Version 1 counts a month as 30 days.
	flatMonth = 30 * day
	// Keeps every sum of a size and an offset within time.Duration.
	longestLegacyDays = 100 * 366
)

// legacyWindow is Optimus's window arithmetic, quirks included. It uses the
// time package as Optimus does, so months spill and clock changes fall the same way.
type legacyWindow struct {
	version      int
	size, offset legacyLength
	truncateTo   string // h, d, w, M, y or ""
	zone         *calendar.Zone
}

type legacyLength struct {
	months, days int
	elapsed      time.Duration
}

func (l legacyLength) addTo(t time.Time, sign int) time.Time {
	t = t.Add(time.Duration(sign) * l.elapsed)
	if l.months == 0 && l.days == 0 {
		return t
	}
	return t.AddDate(0, sign*l.months, sign*l.days)
}

// shortest is the least that the length can measure, in seconds.
func (l legacyLength) shortest() int64 {
	return int64(l.months*28+l.days)*calendar.DaySeconds + int64(l.elapsed/time.Second)
}

func parseLegacy(typed *LegacyWindow, r *report) *legacyWindow {
	w := &legacyWindow{version: typed.Version, truncateTo: typed.TruncateTo, zone: calendar.UTC}
	if w.version < 1 || w.version > 3 {
		r.add(at("window", "version"), "use 1, 2 or 3", "the window of %s has the unknown version %d", r.dataset, w.version)
		return nil
	}
	offsetKey, units, hint := "offset", []string{"h", "d", "w", "M"}, "write months, hours or both, such as 24h, -24h or 1M48h"
	if w.version == 3 {
		offsetKey, units, hint = "shift_by", append(units, "y", "None"), "write one count and one of h, d, w, M, y, such as 1d"
	}
	length := func(key, text string) legacyLength {
		l, ok := parseLegacyLength(text, w.version)
		if seconds := l.shortest(); !ok || max(seconds, -seconds) > longestLegacyDays*calendar.DaySeconds {
			r.add(at("window", key), hint, "cannot read %q as the %s of a version %d window in %s", text, key, w.version, r.dataset)
		}
		return l
	}
	w.size, w.offset = length("size", typed.Size), length(offsetKey, typed.Offset)
	switch {
	case w.version == 1 && typed.Size == "":
		w.size.elapsed = day
	case w.version > 1 && strings.HasPrefix(typed.Size, "-"):
		r.add(at("window", "size"), "move the window with "+offsetKey, "the window of %s has a negative size", r.dataset)
	}
	switch {
	case w.truncateTo == "" && w.version == 3 && typed.Size != "" && typed.Size != "0":
		w.truncateTo = typed.Size[len(typed.Size)-1:]
	case w.truncateTo != "" && !slices.Contains(units, w.truncateTo):
		r.add(at("window", "truncate_to"), "choose from "+strings.Join(units, ", "),
			"the window of %s cannot truncate to %q", r.dataset, w.truncateTo)
	case w.truncateTo == "None":
		w.truncateTo = ""
	}
	if typed.Location != "" {
		var err error
		if w.zone, err = calendar.LoadZone(typed.Location); err != nil {
			message, fix := fault.Split(err)
			r.add(at("window", "location"), fix, "the window of %s has an %s", r.dataset, message)
		} else if w.version != 3 {
			r.add(at("window", "location"), "remove it, or use version 3",
				"the window of %s has a location, but version %d works in UTC", r.dataset, w.version)
		}
	}
	return w
}

func parseLegacyLength(text string, version int) (l legacyLength, ok bool) {
	if text == "" || text == "0" {
		return l, true
	}
	if version == 3 {
		count, err := strconv.ParseInt(text[:len(text)-1], 10, 21)
		n := int(count)
		l, ok = map[byte]legacyLength{
			'h': {elapsed: time.Duration(n) * time.Hour}, 'd': {days: n}, 'w': {days: 7 * n}, 'M': {months: n}, 'y': {months: 12 * n},
		}[text[len(text)-1]]
		return l, ok && err == nil
	}
	var months int64
	var err error
	count, rest, hasMonths := strings.Cut(text, "M")
	if !hasMonths {
		rest = text
	} else if months, err = strconv.ParseInt(count, 10, 12); err != nil {
		return l, false
	}
	if rest != "" {
		l.elapsed, err = time.ParseDuration(rest)
		if err != nil || l.elapsed.Abs() > longestLegacyDays*day {
			return l, false
		}
	}
	if version == 1 {
		l.elapsed += time.Duration(months) * flatMonth
		return l, true
	}
	l.months = int(months)
	if months < 0 {
		l.elapsed = -l.elapsed
	}
	return l, true
}

// window returns dstart and dend of the run at an instant.
func (w *legacyWindow) window(run int64) span.Range {
	base := w.truncate(w.zone.Time(run))
	end := w.offset.addTo(base, 1)
	start := w.size.addTo(end, -1)
	switch {
	case w.version == 1 && w.truncateTo == "M":
		month := base.AddDate(0, int(w.offset.elapsed/flatMonth), 0)
		start, end = month.AddDate(0, -max(int(w.size.elapsed/flatMonth)-1, 0), 0), month.AddDate(0, 1, -1)
	case w.version == 3:
		start = w.offset.addTo(w.size.addTo(base, -1), 1)
	}
	return span.Range{Lo: start.Unix(), Hi: end.Unix()}
}

func (w *legacyWindow) truncate(t time.Time) time.Time {
	year, month, date := t.Date()
	hour := 0
	switch w.truncateTo {
	case "":
		return t
	case "h":
		hour = t.Hour()
	case "w":
		if w.version == 1 {
			date += 7 - int(t.Weekday())
		} else {
			date -= (int(t.Weekday()) + 6) % 7
		}
	case "M":
		date = 1
	case "y":
		month, date = time.January, 1
	}
	return time.Date(year, month, date, hour, 0, 0, 0, t.Location())
}

// stride is the longest period that truncation folds into one base, in seconds.
func (w *legacyWindow) stride() int64 {
	if unit, ok := calendar.ParseUnit(w.truncateTo); ok {
		return unit.Grain().Longest()
	}
	return 1
}

// steady reports whether the window's ends never move backwards, and keep their distance.
func (w *legacyWindow) steady() bool {
	return w.zone.Fixed() && w.size.months == 0 && w.offset.months == 0 && (w.version != 1 || w.truncateTo != "M")
}

// LegacyZone returns the zone in which a checked legacy window is worked out, or nil if there is none.
func (t *TimeSpec) LegacyZone() *calendar.Zone {
	if t.Legacy == nil {
		return nil
	}
	zone, _ := calendar.LoadZone(cmp.Or(t.Legacy.Location, "UTC")) // NewTiming has refused one that is unknown
	return zone
}

// LegacyTerms is a legacy window once it has been read.
type LegacyTerms struct {
	Version          int
	Size, Offset     LegacyLength
	TruncateTo, Zone string
}

// LegacyLength is a legacy window's size or offset.
type LegacyLength struct {
	Months, Days int
	Elapsed      time.Duration
}

func (w *legacyWindow) terms() LegacyTerms {
	return LegacyTerms{
		Version:    w.version,
		Size:       LegacyLength{w.size.months, w.size.days, w.size.elapsed},
		Offset:     LegacyLength{w.offset.months, w.offset.days, w.offset.elapsed},
		TruncateTo: w.truncateTo,
		Zone:       w.zone.Name(),
	}
}
