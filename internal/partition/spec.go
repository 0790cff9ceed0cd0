package partition

import (
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
)

// Selection is what a spec says, before it is cut to marks and to now.
type Selection struct {
	// Named is the partitions whose time the spec states. Without time, it is those whose keys it states.
	Named Set
	// Covered is the part of Named that the spec's time covers whole.
	Covered Set
	// AnyTime is the tuples whose time the spec leaves open.
	AnyTime span.Set
}

// Select reads a spec. Its times are read in frame, and relative ones count from now.
func (g Grid) Select(spec string, frame calendar.Frame, now int64) (Selection, error) {
	var named Pile
	var timed []timedPart
	var anyTime span.Builder
	for whole := range strings.SplitSeq(spec, ",") {
		timePart, keyParts, err := g.split(whole, spec)
		if err != nil {
			return Selection{}, err
		}
		tuples, err := g.tuples(keyParts)
		if err != nil {
			return Selection{}, err
		}
		switch {
		case g.Calendar == nil && strings.TrimSpace(whole) != "*" && spec != "":
			named.Add(Of(tuples, span.One(0)))
		case isEverything(timePart):
			anyTime.AddSet(tuples)
		default:
			instants, err := ReadTimeIn(g.Calendar, timePart, frame, now)
			if err != nil {
				return Selection{}, err
			}
			named.Add(Of(tuples, g.Calendar.Overlapping(instants).Set()))
			timed = append(timed, timedPart{tuples, instants})
		}
	}
	selection := Selection{Named: named.Set(), AnyTime: anyTime.Set()}
	selection.Covered = selection.Named
	if g.Calendar != nil {
		selection.Covered = g.covered(timed)
	}
	return selection, nil
}

// timedPart is one of the specs that commas join.
type timedPart struct {
	tuples   span.Set
	instants span.Range
}

// covered returns the partitions that lie wholly within some parts, which may each hold a piece.
func (g Grid) covered(parts []timedPart) Set {
	var instants Pile
	for _, part := range parts {
		instants.Add(Of(part.tuples, part.instants.Set()))
	}
	return instants.Set().MapTime(func(time span.Set) span.Set {
		var periods span.Builder
		for _, r := range time {
			periods.Add(g.Calendar.At(r.Lo-1)+1, g.Calendar.At(r.Hi))
		}
		return periods.Set()
	})
}

func isEverything(part string) bool {
	part = strings.TrimSpace(part)
	return part == "" || part == "*"
}

func (g Grid) split(whole, spec string) (timePart string, keyParts []string, err error) {
	dimensions := g.Space.Names
	if g.Calendar != nil {
		dimensions = append([]string{"time"}, dimensions...)
	}
	parts := strings.Split(whole, "|")
	switch {
	case strings.TrimSpace(whole) == "" && spec != "":
		return "", nil, fault.Usagef("spec %q has an empty part", spec).WithFix("remove the stray comma, or write * for everything")
	case len(dimensions) == 0 && (isEverything(whole) || strings.EqualFold(whole, NoPartition)):
		return "", nil, nil
	case len(dimensions) == 0:
		return "", nil, fault.Usagef("spec %q does not fit a dataset with no partitions", whole).
			WithFix("write %s, or leave the spec off", NoPartition)
	case len(parts) > len(dimensions):
		return "", nil, fault.Usagef("spec %q has %d parts, for %d dimensions", whole, len(parts), len(dimensions)).
			WithFix("write %s", strings.ToUpper(strings.Join(dimensions, "|")))
	case g.Calendar != nil:
		return parts[0], parts[1:], nil
	}
	return "", parts, nil
}

func (g Grid) tuples(parts []string) (span.Set, error) {
	digits := make([]span.Set, len(g.Space.Names))
	for key := range digits {
		if key >= len(parts) || parts[key] == "*" || parts[key] == "" {
			digits[key] = g.Space.Every(key)
			continue
		}
		var err error
		if digits[key], err = g.Space.declared(key, strings.Split(parts[key], "/")); err != nil {
			return nil, err
		}
	}
	return g.Space.Product(digits), nil
}

// declared returns the digits of some escaped values, all of which the key must have.
func (s *Space) declared(key int, escaped []string) (span.Set, error) {
	values := make([]string, len(escaped))
	for i, text := range escaped {
		values[i] = Unescape(text)
		if _, found := s.Find(key, values[i]); !found {
			return nil, fault.Usagef("key %s has no value %q", s.Names[key], values[i]).
				WithFix("%s", fault.Suggest(values[i], s.Values[key]))
		}
	}
	return s.Digits(key, values), nil
}

// Mention is a key value that a spec names, with the periods that it names it for.
type Mention struct {
	Key     int
	Value   string
	Periods span.Range
}

// Mentions returns the values that a spec names, whether or not the keys have them. It passes over what Select would refuse.
func Mentions(spec string, cal *calendar.Calendar, frame calendar.Frame, now int64, keys int) (mentions []Mention) {
	for whole := range strings.SplitSeq(spec, ",") {
		periods, parts := splitMention(whole, cal, frame, now)
		for key, part := range parts[:min(keys, len(parts))] {
			for text := range strings.SplitSeq(part, "/") {
				if text != "*" && text != "" {
					mentions = append(mentions, Mention{key, Unescape(text), periods})
				}
			}
		}
	}
	return mentions
}

// Mentions returns the values that the filter lets through by name, for the periods of a spec. keys has the keys' names.
func (f Filter) Mentions(spec string, cal *calendar.Calendar, frame calendar.Frame, now int64, keys []string) (mentions []Mention) {
	key := slices.Index(keys, f.Key)
	if key < 0 || f.negated {
		return nil
	}
	for whole := range strings.SplitSeq(spec, ",") {
		periods, parts := splitMention(whole, cal, frame, now)
		if key < len(parts) && !isEverything(parts[key]) { // the spec has its own say
			continue
		}
		for _, text := range f.values {
			mentions = append(mentions, Mention{key, Unescape(text), periods})
		}
	}
	return mentions
}

// splitMention returns the periods of one of a spec's items, and its parts for the keys.
func splitMention(whole string, cal *calendar.Calendar, frame calendar.Frame, now int64) (periods span.Range, keyParts []string) {
	parts := strings.Split(whole, "|")
	if cal == nil {
		return span.All, parts
	}
	instants, err := ReadTimeIn(cal, parts[0], frame, now)
	if err != nil {
		return span.All, parts[1:]
	}
	return cal.Overlapping(instants), parts[1:]
}

// ReadTimeIn is ReadTime for the partitions of a calendar. Where the clock skips a label but not its whole period, as
// it skips 02:00 of a period of two hours, the id covers no time of its own, and yet names that period.
func ReadTimeIn(cal *calendar.Calendar, part string, frame calendar.Frame, now int64) (span.Range, error) {
	instants, err := ReadTime(part, frame, now)
	if err != nil {
		return instants, err
	}
	last := strings.TrimSpace(part[strings.LastIndex(part, "/")+1:])
	next := cal.At(instants.Hi)
	if cal.Start(next) == instants.Hi && cal.ID(next) == last {
		instants.Hi++
	}
	return instants, nil
}

// ReadTime reads a spec's time part, one time or FIRST/LAST, as a range of instants.
func ReadTime(part string, frame calendar.Frame, now int64) (span.Range, error) {
	ends := strings.Split(part, "/")
	if _, err := time.ParseInLocation("2006/1/2", part, time.UTC); err == nil {
		return span.Range{}, fault.Usagef("in %q, / would mean a range", part).
			WithFix("write the date with dashes: %s", strings.Join(ends, "-"))
	}
	if len(ends) > 2 {
		return span.Range{}, fault.Usagef("%q is ambiguous", part).
			WithFix("write dates year first, as 2024-03-05, and a range as FIRST/LAST")
	}
	var spans []span.Range
	for _, end := range ends {
		moment, err := calendar.ParseMoment(end)
		if err != nil {
			return span.Range{}, err
		}
		spans = append(spans, moment.Span(frame, now))
	}
	instants := span.Range{Lo: spans[0].Lo, Hi: spans[len(spans)-1].Hi}
	if len(spans) == 2 && instants.Empty() && spans[1].Lo < spans[0].Lo {
		return span.Range{}, fault.Usagef("range %q ends before it starts", part).WithFix("write %s/%s", ends[1], ends[0])
	}
	return instants, nil
}

// Filter is one --where: key=a,b or key!=c.
type Filter struct {
	Key     string
	values  []string
	negated bool
}

// ParseFilter reads a filter.
func ParseFilter(text string) (Filter, error) {
	key, values, found := strings.Cut(text, "=")
	key, negated := strings.CutSuffix(key, "!")
	if !found || key == "" || values == "" {
		return Filter{}, fault.Usagef("cannot read the filter %q", text).WithFix("write key=a,b or key!=c")
	}
	return Filter{strings.TrimSpace(key), strings.Split(values, ","), negated}, nil
}

// Tuples returns the tuples that pass the filter.
func (f Filter) Tuples(s *Space) (span.Set, error) {
	key := slices.Index(s.Names, f.Key)
	if key < 0 {
		return nil, fault.Usagef("there is no key %q", f.Key).WithFix("%s", fault.Suggest(f.Key, s.Names))
	}
	digits, err := s.declared(key, f.values)
	if f.negated {
		digits = s.Every(key).Subtract(digits)
	}
	return s.Where(key, digits), err
}
