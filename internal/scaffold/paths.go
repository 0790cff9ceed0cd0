package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
)

// fit is what a template makes of some files.
type fit struct {
	*proposal
	files      []string
	places     []string    // of each file, its partition's path
	partitions []partition // of each file
	seen       *partitionSet
	// support is the weight of the votes that the matcher bears out.
	support float64
	rhythm  rhythm
	doubts  []string
}

// pathSources describes the files whose paths tell their partitions, and returns the other files.
func (s *surveyor) pathSources(ctx context.Context) (sources []*source, rest []string) {
	fits := s.choose(propose(s.files))
	fits = s.joinAlike(ctx, s.splitTables(ctx, dropOddCopies(fits)))
	fits = s.checkRows(ctx, fits)
	slices.SortFunc(fits, func(a, b *fit) int { return cmp.Compare(a.template, b.template) })
	explained := map[string]bool{}
	for _, f := range fits {
		sources = append(sources, s.pathSource(ctx, f))
		for _, file := range f.files {
			explained[file] = true
		}
	}
	var misfits []string
	for _, file := range s.files {
		switch {
		case explained[file] || isMarker(file):
		case slices.ContainsFunc(fits, func(f *fit) bool { return f.resembles(file) }):
			misfits = append(misfits, file)
		default:
			rest = append(rest, file)
		}
	}
	s.leaveOut(misfits, "whose names nearly fit a dataset's path")
	return sources, rest
}

// choose takes the best of the proposals, and then the best of those that share no file with it, and so on.
func (s *surveyor) choose(proposals []*proposal) (chosen []*fit) {
	taken := map[string]bool{}
	isTaken := func(file string) bool { return taken[file] }
	// Each random name is a proposal of its own, which need not be scored if another explains its file.
	for _, lone := range []bool{false, true} {
		var fits []*fit
		byOutline := map[string][]*fit{}
		for _, p := range proposals {
			if (len(p.votes) == 1) != lone || taken[p.votes[0].file] {
				continue
			}
			if f := s.match(p, p.votes); f.score() > 0 {
				fits = append(fits, f)
				byOutline[f.outline()] = append(byOutline[f.outline()], f)
			}
		}
		slices.SortStableFunc(fits, func(a, b *fit) int { return cmp.Compare(b.score(), a.score()) })
		for _, f := range fits {
			if slices.ContainsFunc(f.files, isTaken) {
				continue
			}
			whole := s.matchAll(f.proposal)
			if slices.ContainsFunc(whole.files, isTaken) {
				continue
			}
			whole.doubts = s.tiesOf(f, byOutline[f.outline()])
			chosen = append(chosen, whole)
			for _, file := range whole.files {
				taken[file] = true
			}
		}
	}
	return chosen
}

// score is the number of files that a template explains, less what speaks against it.
func (f *fit) score() float64 {
	if len(f.files) == 0 {
		return 0
	}
	score := f.support * math.Pow(0.97, float64(strings.Count(f.template, "*")))
	if f.finest == 0 {
		return score * 0.1 // keys alone explain any Hive folder, so that is the last resort
	}
	score *= 1 + 0.01*float64(len(timeFieldsIn(f.template, f.keys)))
	r := f.rhythm
	isFine := r.cal.Grain().Unit < calendar.Day
	switch {
	case f.isWeak && (r.present < 2 || !r.isDense()):
		return 0
	case !r.isDense() && isFine, r.present < 3 && r.cal.Grain().Unit == calendar.Minute:
		score *= 0.3 // more likely the moment at which each file was written
	case !r.isDense():
		score *= 0.5
	case r.present == 1:
		score *= 0.6
	}
	if f.isCut {
		score *= 0.8
	}
	if r.cal.Grain().Unit != f.finest || r.days != "" {
		score *= 0.99
	}
	return score
}

// timeFieldsIn lists the fields of time in a template.
func timeFieldsIn(template string, keys []string) []string {
	template = strings.ReplaceAll(template, "{date}", "{year}{month}{day}")
	return slices.DeleteFunc(variablePart().FindAllString(template, -1), func(text string) bool {
		return strings.Contains(text, "*") || slices.Contains(keys, strings.Trim(text, "{}"))
	})
}

// tiesOf tells of those of some templates with one outline that read the same digits as other times, and have as much to show for it.
func (s *surveyor) tiesOf(best *fit, fits []*fit) (doubts []string) {
	for _, f := range fits {
		isRival := len(f.files) >= len(best.files) && f.support > 0.8*best.support && f != best
		if isRival && !slices.EqualFunc(f.seen.times(), best.seen.times(), time.Time.Equal) {
			doubts = append(doubts, fmt.Sprintf("the names can be read as other dates too; "+
				"for those, write path: %s, grain: %s and start: %s",
				s.location(f.template), f.rhythm.cal.Grain(), f.rhythm.first))
		}
	}
	return doubts
}

// outline is the same for templates that differ only in what their numbers mean.
func (f *fit) outline() string {
	text := strings.ReplaceAll(f.template, "{date}", "{year}-{month}-{day}")
	for _, placeholder := range timeFieldsIn(text, f.keys) {
		text = strings.ReplaceAll(text, placeholder, "{}")
	}
	return text
}

func (s *surveyor) location(template string) string {
	return path.Join(layout.WithPlainStars(s.prefix), template)
}

// matchAll is match for every file that could fit.
func (s *surveyor) matchAll(p *proposal) *fit {
	start := p.template[:strings.IndexAny(p.template, "{*")]
	var all []vote
	for _, file := range s.startingWith(start) {
		all = append(all, vote{file, 1})
	}
	return s.match(p, all)
}

// match asks the matcher that stores use which of some files lie in partitions of a template.
func (s *surveyor) match(p *proposal, votes []vote) *fit {
	f := &fit{proposal: p, seen: newPartitionSet(p.keys)}
	var cal *calendar.Calendar
	if p.finest != 0 {
		cal = calendar.DefaultFrame.Calendar(p.finest.Grain())
	}
	template, err := layout.Parse(s.location(p.template), cal, p.keys)
	if err != nil {
		return f // a name has { or %, which a path cannot say
	}
	matcher := template.Matcher(store.AllPeriods(cal), func(_ int, value string, _ bool) (string, bool) { return value, true })
	depth := strings.Count(p.template, "/") + 1
	for _, v := range votes {
		names := strings.Split(v.file, "/")
		if len(names) < depth || template.Depth() > depth || isMarker(v.file) && len(names) == depth {
			continue
		}
		place, ok := find(matcher, names[depth-template.Depth():depth])
		if !ok {
			continue
		}
		f.files, f.places = append(f.files, v.file), append(f.places, path.Join(names[:depth]...))
		f.support += v.weight
		f.partitions = append(f.partitions, f.seen.add(cal, place.Ordinal, place.Keys))
	}
	if len(f.files) > 0 && cal != nil {
		f.rhythm = fitRhythm(f.seen.times(), p.finest, p.isCut && p.finest < calendar.Day)
	}
	return f
}

func find(matcher *layout.Matcher, names []string) (place layout.Place, ok bool) {
	for level, name := range names {
		var verdict layout.Verdict
		place, verdict = matcher.Step(place, level, name)
		if verdict != layout.Wanted {
			return place, false
		}
	}
	return place, true
}

// resembles reports whether a file that does not fit was probably meant to, as dt=unknown/a.csv and 2024-02-30.csv were.
func (f *fit) resembles(file string) bool {
	rest, ok := strings.CutPrefix(file, f.template[:strings.IndexAny(f.template, "{*")])
	if !ok || rest == "" {
		return false
	}
	return strings.HasSuffix(file[:len(file)-len(rest)], "=") || isDigit(rest[0]) && f.finest != 0 && f.template[len(file)-len(rest)] == '{'
}
