package layout

import (
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// Matcher reads paths back into partitions, one level at a time, so that a walk
// can leave out the folders that hold nothing wanted. It is safe for concurrent use.
type Matcher struct {
	t       *Template
	periods span.Set
	dates   span.Set // the readings that the wanted periods' paths may show
	admit   Admit
}

// Admit decides whether a key value found in a name is wanted, and may respell
// it. hidden says that it starts the name with . or _, as work in progress does.
type Admit func(key int, value string, hidden bool) (string, bool)

// Place is what the levels so far say of a partition. The zero Place is the root.
type Place struct {
	// Keys is shared between places, and must not be modified.
	Keys []string
	// Ordinal is set once the last level has matched.
	Ordinal int64
	// Respelled says that the path is not the one that Render gives.
	Respelled bool

	numbers  numbers
	known    [date]bool
	keysSeen uint64
}

// Verdict is what a name turned out to be.
type Verdict int8

const (
	// Foreign is a name that has nothing to do with the template.
	Foreign Verdict = iota
	// NearMiss looks as if it was meant to fit, and does not.
	NearMiss
	// Unwanted fits, but leads to no partition that was asked for.
	Unwanted
	// Wanted fits.
	Wanted
)

// Matcher looks for the partitions in periods whose key values are admitted.
func (t *Template) Matcher(periods span.Set, admit Admit) *Matcher {
	m := &Matcher{t: t, periods: periods, admit: admit}
	if t.cal != nil {
		var dates span.Builder
		for _, r := range periods {
			dates.Add(min(t.cal.Date(r.Lo).Unix(), wallOf(t.numbersOf(r.Lo))), t.cal.Date(r.Hi-1).Unix()+1)
		}
		m.dates = dates.Set()
	}
	return m
}

// Step reads the name at one level below a place.
func (m *Matcher) Step(from Place, level int, name string) (Place, Verdict) {
	seg := m.t.segments[level]
	place, verdict := m.match(from, seg, name, true)
	switch {
	case verdict == Foreign && seg.resembles(name):
		return place, NearMiss
	case verdict != Wanted || m.t.cal == nil:
		return place, verdict
	case level < len(m.t.segments)-1:
		bounds := place.bounds()
		if later := m.dates.After(bounds.Lo); len(later) == 0 || later[0].Lo >= bounds.Hi {
			return place, Unwanted
		}
		return place, Wanted
	}
	var ok bool
	if place.Ordinal, ok = m.t.ordinalOf(place.numbers); !ok {
		return place, NearMiss
	}
	if !m.periods.Contains(place.Ordinal) {
		return place, Unwanted
	}
	return place, Wanted
}

func (m *Matcher) match(at Place, parts []part, text string, first bool) (Place, Verdict) {
	for i, p := range parts {
		ok := true
		switch p.field {
		case literal:
			text, ok = strings.CutPrefix(text, p.text)
		case key:
			return m.matchKey(at, p, parts[i+1:], text, first && i == 0)
		case date:
			for _, f := range [...]field{year, month, day} {
				if f != year && ok {
					text, ok = strings.CutPrefix(text, "-")
				}
				if ok {
					text, ok = at.readNumber(f, text, true)
				}
			}
		default:
			// Without padding, numbers that touch could be cut in several ways.
			apart := (i == 0 || parts[i-1].field == literal) && (i+1 == len(parts) || parts[i+1].field == literal)
			text, ok = at.readNumber(p.field, text, apart)
		}
		if !ok {
			return at, Foreign
		}
	}
	if text != "" {
		return at, Foreign
	}
	return at, Wanted
}

// matchKey tries each length of the value, shortest first.
func (m *Matcher) matchKey(at Place, p part, rest []part, text string, first bool) (Place, Verdict) {
	if first && strings.HasPrefix(text, StagingPrefix) {
		return at, Foreign
	}
	best := Foreign
	for n := 0; n <= len(text); n += valueStep(text[n:]) {
		if n == 0 && !p.mayBeEmpty {
			continue
		}
		if (len(rest) == 0 && n < len(text)) || (len(rest) > 0 && !strings.HasPrefix(text[n:], rest[0].text)) {
			continue
		}
		next, verdict := m.match(at, rest, text[n:], false)
		if verdict != Wanted {
			best = max(best, verdict)
			continue
		}
		value, ok := m.admit(p.key, unescape(text[:n]), first && Hidden(text))
		seen := uint64(1) << p.key
		if !ok || (next.keysSeen&seen != 0 && next.Keys[p.key] != value) {
			best = Unwanted
			continue
		}
		keys := make([]string, len(m.t.keys))
		copy(keys, next.Keys)
		keys[p.key] = strings.Clone(value)
		next.Keys, next.keysSeen = keys, next.keysSeen|seen
		next.Respelled = next.Respelled || string(appendEscaped(nil, value, p.separator)) != text[:n]
		return next, Wanted
	}
	return at, best
}

// valueStep is the length of the first byte of a key's value, as a path spells it.
func valueStep(text string) int {
	if _, escaped := escapeAt(text); escaped {
		return len("%XX")
	}
	return 1
}

// Hidden reports whether a name is one that readers of Hive folders pass over.
func Hidden(name string) bool { return name != "" && (name[0] == '.' || name[0] == '_') }

func (p *Place) readNumber(f field, text string, mayBeShort bool) (rest string, ok bool) {
	width := [date]int{4, 1, 2, 2, 2, 2}[f]
	n, value := 0, int16(0)
	for ; n < width && n < len(text) && isDigit(text[n]); n++ {
		value = value*10 + int16(text[n]-'0')
	}
	if n == 0 || (n < width && (f == year || !mayBeShort)) || (p.known[f] && p.numbers[f] != value) {
		return "", false
	}
	if value < (numbers{1000, 1, 1, 1, 0, 0})[f] || value > (numbers{9999, 4, 12, 31, 23, 59})[f] {
		return "", false
	}
	p.numbers[f], p.known[f], p.Respelled = value, true, p.Respelled || n < width
	return text[n:], true
}

// bounds returns the readings that agree with the leading fields that are known.
func (p *Place) bounds() span.Range {
	y, m, d := int(p.numbers[year]), int(p.numbers[month]), int(p.numbers[day])
	between := func(lo, hi calendar.Wall) span.Range { return span.Range{Lo: int64(lo), Hi: int64(hi)} }
	switch {
	case !p.known[year]:
		return span.All
	case !p.known[month]:
		return between(calendar.Date(y, 1, 1), calendar.Date(y+1, 1, 1))
	case !p.known[day]:
		return between(calendar.Date(y, m, 1), calendar.Date(y, m+1, 1))
	}
	start := calendar.Date(y, m, d)
	if !p.known[hour] {
		return between(start, start+calendar.DaySeconds)
	}
	start += calendar.Wall(p.numbers[hour]) * calendar.HourSeconds
	return between(start, start+calendar.HourSeconds)
}

// wallOf returns the first reading that shows these numbers.
func wallOf(n numbers) int64 {
	m := n[month]
	if m == 0 {
		m = max(1, 3*n[quarter]-2)
	}
	return time.Date(int(n[year]), time.Month(m), int(max(1, n[day])), int(n[hour]), int(n[minute]), 0, 0, time.UTC).Unix()
}

func (t *Template) ordinalOf(n numbers) (int64, bool) {
	wall := calendar.Wall(wallOf(n))
	ordinal, named := t.cal.Named(wall)
	if !t.isTicks() {
		return ordinal, named && t.shown(wall.Time()) == n
	}
	// A path may show less than the whole of a tick's time, so the tick is at or just after it.
	if t.numbersOf(ordinal) == n {
		return ordinal, true
	}
	return ordinal + 1, t.numbersOf(ordinal+1) == n
}

// resembles reports whether a name that does not fit starts and ends as if it should.
func (s segment) resembles(name string) bool {
	rest, ok := strings.CutPrefix(name, s[0].text)
	first := slices.IndexFunc(s, func(p part) bool { return p.field != literal })
	return ok && first >= 0 && s[first].field != key && rest != "" && isDigit(rest[0]) && strings.HasSuffix(rest, s[len(s)-1].text)
}
