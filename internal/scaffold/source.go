package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// mostListed is how many values of a key are worth writing out.
const mostListed = 20

// source is a dataset as the data shows it.
type source struct {
	name       string
	store      string // path or file
	location   string
	timeColumn string
	inFolders  bool

	finest     calendar.Unit // of the times that it shows; none without time
	keys       []string
	firsts     []map[string]time.Time // for each key, when each value is first seen
	partitions map[sighting]bool      // whether each has a marker
}

type sighting struct {
	at     time.Time
	values string
}

func newSource(store, location string, keys []string) *source {
	s := &source{store: store, location: location, keys: keys, partitions: map[sighting]bool{}}
	for range keys {
		s.firsts = append(s.firsts, map[string]time.Time{})
	}
	return s
}

func (s *source) add(at time.Time, values []string, isMarker bool) {
	seen := sighting{at, strings.Join(values, "\x00")}
	s.partitions[seen] = s.partitions[seen] || isMarker
	for i, value := range values {
		if first, known := s.firsts[i][value]; !known || at.Before(first) {
			s.firsts[i][value] = at
		}
	}
}

func (s *source) times() (times []time.Time) {
	for seen := range s.partitions {
		times = append(times, seen.at)
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.Compact(times)
}

// calendar returns the coarsest calendar whose partitions begin at all of the times, where
// there are enough of them for that to be no accident.
func (s *source) calendar(times []time.Time) (*calendar.Calendar, calendar.Frame) {
	frame := calendar.DefaultFrame
	fits := func(cal *calendar.Calendar) bool {
		return !slices.ContainsFunc(times, func(t time.Time) bool { return cal.Start(cal.At(t.Unix())) != t.Unix() })
	}
	grains := []calendar.Grain{calendar.Year.Grain(), calendar.Quarter.Grain(), calendar.Month.Grain(), calendar.Week.Grain(), calendar.Day.Grain()}
	for _, n := range []int{12, 8, 6, 4, 3, 2, 1} {
		grains = append(grains, calendar.Grain{Unit: calendar.Hour, N: n})
	}
	for _, n := range []int{30, 20, 15, 10, 5, 1} {
		grains = append(grains, calendar.Grain{Unit: calendar.Minute, N: n})
	}
	for _, grain := range grains {
		frame.WeekStart = time.Monday
		if grain.Unit == calendar.Week {
			frame.WeekStart = times[0].Weekday()
		}
		cal := frame.Calendar(grain)
		if s.store == "path" && grain == s.finest.Grain() {
			return cal, frame
		}
		// Rows at scattered times are events, which are best looked at by the day.
		dense := 2*int64(len(times)) > cal.At(times[len(times)-1].Unix())-cal.At(times[0].Unix())
		if grain.Unit >= s.finest && len(times) >= 3 && dense && fits(cal) {
			return cal, frame
		}
	}
	return frame.Calendar(calendar.Day.Grain()), frame
}

// write adds the source's entry to the project file.
func (s *source) write(b *strings.Builder, name string) Found {
	found := Found{Name: name, Location: s.location, Keys: s.keys}
	line := func(format string, args ...any) { fmt.Fprintf(b, "    "+format+"\n", args...) }
	fmt.Fprintf(b, "\n  %s:\n", yamldoc.Quote(name))
	var firstEnd time.Time
	if s.finest != 0 {
		times := s.times()
		cal, frame := s.calendar(times)
		first := cal.At(times[0].Unix())
		firstEnd = time.Unix(cal.End(first), 0)
		found.Grain, found.First, found.Last = cal.Grain().String(), cal.ID(first), cal.ID(cal.At(times[len(times)-1].Unix()))
		line("grain: %s", found.Grain)
		if frame.WeekStart != time.Monday {
			line("week_start: %s", strings.ToLower(frame.WeekStart.String()))
		}
		line("start: %s", found.First)
		line("# end: %s # the last that was seen; set an end if no more will come", found.Last)
	}
	if len(s.keys) > 0 {
		line("keys:")
	}
	for i, key := range s.keys {
		line("  %s: %s", yamldoc.Quote(key), s.valuesText(s.firsts[i], firstEnd))
	}
	line("%s: %s", s.store, yamldoc.Quote(strings.ReplaceAll(s.location, "${", "$${")))
	if s.timeColumn != "" {
		line("time_column: %s", yamldoc.Quote(s.timeColumn))
	}
	if s.inFolders && !slices.Contains(slices.Collect(maps.Values(s.partitions)), false) {
		line("marker: %s", successMarker)
	}
	return found
}

// valuesText lists a key's values when they are few and all there from the start. Discovery gives late ones their own marks.
func (s *source) valuesText(firsts map[string]time.Time, firstEnd time.Time) string {
	var values []string
	for _, value := range slices.Sorted(maps.Keys(firsts)) {
		late := s.finest != 0 && !firsts[value].Before(firstEnd)
		if late || len(firsts) > mostListed || strings.TrimSpace(value) == "" || strings.ContainsRune(value, 0) {
			return "discover"
		}
		values = append(values, yamldoc.Quote(value))
	}
	return "[" + strings.Join(values, ", ") + "]"
}
