package layout

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
)

// A name with * in its template may fit in several ways. Which is taken never depends on what a
// question asks for, or one file would belong to one partition today and to another tomorrow.

// plainStar is how a template spells a * that stands for itself.
const plainStar = "{*}"

// WithPlainStars respells a template so that each * stands for itself.
func WithPlainStars(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, plainStar, "*"), "*", plainStar)
}

func (s segment) stars() (n int) {
	for _, p := range s {
		if p.field == star {
			n++
		}
	}
	return n
}

// HasStar reports whether a partition is all that matches a pattern, and so may lie in several places.
func (t *Template) HasStar() bool { return t.hasStar }

// EndsInStar reports whether the last name has a * and no placeholder, so that the folder above holds just one partition.
func (t *Template) EndsInStar() bool {
	last := t.segments[len(t.segments)-1]
	return last.stars() > 0 && !slices.ContainsFunc(last, func(p part) bool { return p.field != literal && p.field != star })
}

// TouchesStar reports whether nothing parts a key from a *, so that only a list of its values can say where one ends.
func (t *Template) TouchesStar(keyName string) bool {
	isKey := func(p part) bool { return p.field == key && t.keys[p.key] == keyName }
	for _, seg := range t.segments {
		for i := 1; i < len(seg); i++ {
			if seg[i-1].field == star && isKey(seg[i]) || isKey(seg[i-1]) && seg[i].field == star {
				return true
			}
		}
	}
	return false
}

// matchStar lets a * take as little as it can, or for a greedy matcher as much.
func (m *Matcher) matchStar(at Place, rest []part, text string, first bool) (Place, Verdict) {
	if first && Hidden(text) {
		return at, Foreign
	}
	for i := 0; i <= len(text); i++ {
		n := i
		if m.greedy {
			n = len(text) - i
		}
		if !mayStart(rest, text[n:]) {
			continue
		}
		if next, verdict := m.matchRest(at, rest, text[n:]); verdict != Foreign {
			return next, verdict
		}
	}
	return at, Foreign
}

// matchKeyNearStar takes the longest declared value that fits, or the shortest text where any is a value.
func (m *Matcher) matchKeyNearStar(at Place, p part, rest []part, text string, first bool) (Place, Verdict) {
	declared := m.t.declared[p.key]
	lengths := slices.Collect(p.valueLengths(rest, text))
	if declared != nil {
		slices.Reverse(lengths)
	}
	for _, n := range lengths {
		if declared != nil && !isAmong(declared, unescape(text[:n])) {
			continue
		}
		next, verdict := m.matchRest(at, rest, text[n:])
		if verdict == Wanted {
			return m.withKey(next, p, text[:n], first && Hidden(text))
		}
		if verdict != Foreign {
			return at, verdict
		}
	}
	return at, Foreign
}

func isAmong(sorted []string, value string) bool {
	_, found := slices.BinarySearch(sorted, value)
	return found || value == NullValue && isAmong(sorted, "")
}

// fitsAnotherTime reports whether a name that was read as one time could also be read as another.
func (m *Matcher) fitsAnotherTime(from Place, seg segment, name string, read Place) bool {
	greedy := *m
	greedy.greedy = true
	other, verdict := greedy.match(from, seg, name, true)
	return verdict == Wanted && other.numbers != read.numbers
}

// hasPlausibleYears keeps a * from stopping at the digits of an id.
func (p *Place) hasPlausibleYears() bool {
	isPlausible := func(f field) bool {
		return !p.known[f] || calendar.FirstYear <= p.numbers[f] && p.numbers[f] <= calendar.LastYear
	}
	return isPlausible(year) && isPlausible(weekYear)
}
