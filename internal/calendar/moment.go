package calendar

import (
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
)

// Moment is a time as a user writes it: a period of some grain, an instant, or
// a period counted from now. The zero Moment is none.
type Moment struct {
	text string
	kind momentKind
	unit Unit  // none for a single second
	at   int64 // a reading, an instant, or a count of periods back
	step Step  // how far a relative moment then moves, as in today-3d
}

type momentKind int8

const (
	onTheClock momentKind = iota + 1
	absolute
	relative
)

var momentLayouts = []struct {
	layout string
	unit   Unit
}{
	{"2006-01-02", Day}, {"2006-01-02-15", Hour}, {"2006-01", Month}, {"2006", Year}, {"2006-01-02-15-04", Minute},
	{"2006-01-02T15", Hour}, {"2006-01-02T15:04", Minute}, {"2006-01-02T15:04:05", 0}, {"20060102", Day},
}

// ParseMoment reads a time id, or any of the other spellings that specs accept.
func ParseMoment(text string) (Moment, error) {
	m := Moment{text: strings.TrimSpace(text), kind: onTheClock}
	word := strings.Replace(strings.ToUpper(m.text), " ", "T", 1)
	if m.readRelative(word) {
		return m, nil
	}
	if sign := strings.IndexAny(m.text, "+-"); sign > 0 && m.readRelative(strings.ToUpper(strings.TrimSpace(m.text[:sign]))) {
		return m.moved(m.text[sign], m.text[sign+1:])
	}
	if !m.readClock(word) && !m.readInstant(word) && !m.readNumbered(word) {
		return Moment{}, fault.Usagef("cannot read %q as a time", text).
			WithFix("write a real date, year first: 2024, 2024-Q1, 2024-03, 2024-03-05, 2024-03-05-13 or 2024-03-05-13-15")
	}
	if year := Wall(m.at).Time().Year(); year < FirstYear || year > LastYear {
		return Moment{}, fault.Usagef("%q is outside the years %d to %d", text, FirstYear, LastYear).WithFix("check the year")
	}
	return m, nil
}

func (m *Moment) readRelative(word string) bool {
	switch word {
	case "TODAY":
		word = "CURRENT_DAY"
	case "YESTERDAY":
		word = "PREVIOUS_DAY"
	}
	which, name, _ := strings.Cut(word, "_")
	unit, known := ParseUnit(name)
	if !known || len(name) < 3 || which != "CURRENT" && which != "PREVIOUS" {
		return false
	}
	m.kind, m.unit = relative, unit
	if which == "PREVIOUS" {
		m.at = 1
	}
	return true
}

// moved completes a relative moment that is followed by a sign and a step.
func (m Moment) moved(sign byte, text string) (Moment, error) {
	step, err := ParseStep(text)
	switch {
	case err != nil || step.Unit == 0 || step.N < 0:
		return Moment{}, fault.Usagef("cannot read %q as a time", m.text).
			WithFix("after the sign, write a count and one unit (min, h, d, w, mo, q, y), as in today-3d")
	case step.BareM && m.unit < Day:
		return Moment{}, fault.Usagef("in %q, m is ambiguous", m.text).WithFix("write min for minutes, or mo for months")
	case step.Unit < m.unit:
		return Moment{}, fault.Usagef("%q moves a whole %s by %ss", m.text, m.unit, step.Unit).
			WithFix("write CURRENT_%s%c%s", strings.ToUpper(step.Unit.String()), sign, step)
	}
	if sign == '+' {
		step.N = -step.N
	}
	m.step = step
	return m, nil
}

func (m *Moment) readClock(word string) bool {
	for _, form := range momentLayouts {
		if t, err := time.ParseInLocation(form.layout, word, time.UTC); err == nil {
			m.unit, m.at = form.unit, t.Unix()
			return true
		}
	}
	return false
}

func (m *Moment) readInstant(word string) bool {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.ParseInLocation(layout, word, time.UTC); err == nil {
			m.kind, m.at = absolute, t.Unix()
			return true
		}
	}
	return false
}

// readNumbered reads a quarter (2024-Q1) or an ISO week (2024-W10).
func (m *Moment) readNumbered(word string) bool {
	if len(word) < 7 || len(word) > 8 || word[4] != '-' {
		return false
	}
	year, yearErr := strconv.ParseUint(word[:4], 10, 16)
	n, err := strconv.ParseUint(word[6:], 10, 8)
	switch {
	case err != nil || yearErr != nil:
		return false
	case word[5] == 'Q' && n >= 1 && n <= 4:
		m.unit, m.at = Quarter, int64(Date(int(year), int(n)*3-2, 1))
		return true
	case word[5] == 'W':
		weeks := DefaultFrame.labels(Week.Grain())
		monday := weeks.wall(weeks.floor(Date(int(year), 1, 4)) + int64(n) - 1)
		m.unit, m.at = Week, int64(monday)
		isoYear, _ := monday.Time().ISOWeek()
		return isoYear == int(year)
	}
	return false
}

// IsZero reports whether m is none.
func (m Moment) IsZero() bool { return m.kind == 0 }

// Relative reports whether m counts from now.
func (m Moment) Relative() bool { return m.kind == relative }

// String returns m as it was written.
func (m Moment) String() string { return m.text }

// Span returns the instants that m covers in a frame. It is empty where the
// clock skips m whole. Only a relative moment uses now.
func (m Moment) Span(f Frame, now int64) span.Range {
	switch {
	case m.kind == relative:
		periods := f.Calendar(m.unit.Grain())
		n := periods.At(now) - m.at
		if m.step.Unit == m.unit {
			n -= m.step.N
		} else {
			n = periods.AtWall(m.step.Duration().Before(periods.Label(n)))
		}
		return periods.Instants(span.Range{Lo: n, Hi: n + 1})
	case m.unit == 0:
		instant := m.Instant(f, now)
		return span.Range{Lo: instant, Hi: instant + 1}
	}
	start := Wall(m.at)
	end := start + Wall(m.unit.Grain().Shortest())
	if m.unit >= Month {
		end = start.AddMonths(m.unit.months())
	}
	if m.unit >= Day {
		start, end = start+Wall(f.DayStart), end+Wall(f.DayStart)
	}
	return span.Range{Lo: f.Zone.Instant(start), Hi: f.Zone.Instant(end)}
}

// Instant reads m as one point in time: a date is its midnight.
func (m Moment) Instant(f Frame, now int64) int64 {
	switch m.kind {
	case relative:
		return m.Span(f, now).Lo
	case absolute:
		return m.at
	}
	return f.Zone.Instant(Wall(m.at))
}
