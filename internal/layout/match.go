package layout

import (
	"iter"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/span"
)

// Matcher reads paths back into partitions, one level at a time, so that a walk
// can leave out the folders that hold nothing wanted. It is safe for concurrent use.
type Matcher struct {
	t       *Template
	periods span.Set
	dates   span.Set // the readings that the wanted periods' paths may show
	admit   Admit
	greedy  bool // whether a * takes as much as it can
	// misses, unless nil, has the tries that have failed at the name in hand.
	misses map[try]Verdict
}

// try is the end of a segment against the end of a name, each by its length, with the time that was read before them.
type try struct {
	parts, text int
	numbers     numbers
	known       [date]bool
}

// isIntricate reports whether a segment has so many keys and stars that a name may be cut among them in very many ways.
func (s segment) isIntricate() bool {
	const few = 3
	open := 0
	for _, p := range s {
		if p.field == key || p.field == star {
			open++
		}
	}
	return open > few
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
	// Ambiguous says that a name with * could also be read as another time.
	Ambiguous bool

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
			dates.Add(min(t.cal.Date(r.Lo).Unix(), int64(t.wallOf(t.numbersOf(r.Lo)))), t.cal.Date(r.Hi-1).Unix()+1)
		}
		m.dates = dates.Set()
	}
	return m
}

// Step reads the name at one level below a place.
func (m *Matcher) Step(from Place, level int, name string) (Place, Verdict) {
	seg := m.t.segments[level]
	if m.t.isIntricate && seg.isIntricate() {
		m = new(*m)
		m.misses = map[try]Verdict{}
	}
	place, verdict := m.match(from, seg, name, true)
	if verdict == Wanted && m.t.hasStar && seg.stars() > 1 {
		place.Ambiguous = place.Ambiguous || m.fitsAnotherTime(from, seg, name, place)
	}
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
	place.Ordinal, ok = m.t.ordinalOf(place.numbers)
	if !ok {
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
		case star:
			return m.matchStar(at, parts[i+1:], text, first && i == 0)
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
			apart := !p.followsStar && (i == 0 || parts[i-1].field == literal) && (i+1 == len(parts) || parts[i+1].field == literal)
			text, ok = at.readNumber(p.field, text, apart)
		}
		if !ok || p.nearStar && !at.hasPlausibleYears() {
			return at, Foreign
		}
	}
	if text != "" {
		return at, Foreign
	}
	return at, Wanted
}

// matchRest is match for what follows a key or a *. Where it remembers misses, no try is made twice.
func (m *Matcher) matchRest(at Place, parts []part, text string) (Place, Verdict) {
	if m.misses == nil {
		return m.match(at, parts, text, false)
	}
	this := try{len(parts), len(text), at.numbers, at.known}
	if verdict, hasMissed := m.misses[this]; hasMissed {
		return at, verdict
	}
	next, verdict := m.match(at, parts, text, false)
	if verdict != Wanted {
		m.misses[this] = verdict
	}
	return next, verdict
}

// matchKey tries each length of the value, shortest first.
func (m *Matcher) matchKey(at Place, p part, rest []part, text string, first bool) (Place, Verdict) {
	if first && strings.HasPrefix(text, StagingPrefix) {
		return at, Foreign
	}
	if p.nearStar {
		return m.matchKeyNearStar(at, p, rest, text, first)
	}
	best := Foreign
	for n := range p.valueLengths(rest, text) {
		next, verdict := m.matchRest(at, rest, text[n:])
		if verdict == Wanted {
			next, verdict = m.withKey(next, p, text[:n], first && Hidden(text))
		}
		if verdict == Wanted {
			return next, Wanted
		}
		best = max(best, verdict)
	}
	return at, best
}

// valueLengths yields, shortest first, the lengths that a key's value may have at the start of a text.
func (p part) valueLengths(rest []part, text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := 0; n <= len(text); n += valueStep(text[n:]) {
			if (n > 0 || p.mayBeEmpty) && mayStart(rest, text[n:]) && !yield(n) {
				return
			}
		}
	}
}

// mayStart is a quick test of whether some parts could match a text.
func mayStart(parts []part, text string) bool {
	if len(parts) == 0 {
		return text == ""
	}
	return strings.HasPrefix(text, parts[0].text)
}

// withKey gives a place a key's value, as a name spells it, if that is wanted.
func (m *Matcher) withKey(at Place, p part, spelt string, hidden bool) (Place, Verdict) {
	value, ok := m.admit(p.key, unescape(spelt), hidden)
	seen := uint64(1) << p.key
	if !ok || (at.keysSeen&seen != 0 && at.Keys[p.key] != value) {
		return at, Unwanted
	}
	keys := make([]string, len(m.t.keys))
	copy(keys, at.Keys)
	keys[p.key] = strings.Clone(value)
	at.Keys, at.keysSeen = keys, at.keysSeen|seen
	at.Respelled = at.Respelled || string(appendEscaped(nil, value, p.separator)) != spelt
	return at, Wanted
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
	width := widths[f]
	n, value := 0, int16(0)
	for ; n < width && n < len(text) && isDigit(text[n]); n++ {
		value = value*10 + int16(text[n]-'0')
	}
	if n == 0 || (n < width && (f.isYear() || !mayBeShort)) || (p.known[f] && p.numbers[f] != value) {
		return "", false
	}
	if value < least[f] || value > greatest[f] {
		return "", false
	}
	p.numbers[f], p.known[f], p.Respelled = value, true, p.Respelled || n < width
	return text[n:], true
}

// resembles reports whether a name that does not fit starts and ends as if it should.
func (s segment) resembles(name string) bool {
	rest, ok := strings.CutPrefix(name, s[0].text)
	first := slices.IndexFunc(s, func(p part) bool { return p.field != literal })
	return ok && first >= 0 && s[first].field <= date && rest != "" && isDigit(rest[0]) && strings.HasSuffix(rest, s[len(s)-1].text)
}
