package partition

import (
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
)

// framedGrid is a grid, with the frame in which its specs are read.
type framedGrid struct {
	Grid
	frame calendar.Frame
}

func (g framedGrid) read(spec string) (Selection, error) { return g.Select(spec, g.frame, now) }

// oddGrids has clocks that skip an hour, half an hour, a day and some seconds, and days that begin late.
func oddGrids(t testing.TB) (grids []framedGrid) {
	none := NewSpace(nil, nil)
	two := NewSpace([]string{"shop", "tier"}, [][]string{days.Space.Values[0], {" x", "NP", "é"}})
	for _, space := range []*Space{none, two} {
		grids = append(grids, framedGrid{Grid{Space: space}, calendar.DefaultFrame})
	}
	for _, name := range []string{"UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Monrovia"} {
		zone, err := calendar.LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		frame := calendar.Frame{Zone: zone, WeekStart: time.Sunday, DayStart: 2*calendar.HourSeconds + 1800}
		for _, text := range []string{"20min", "2h", "day", "2w", "2mo", "quarter", "year"} {
			grain, _ := calendar.ParseGrain(text)
			grids = append(grids, framedGrid{Grid{frame.Calendar(grain), two}, frame})
		}
		nightly := calendar.Cron{Minutes: 1 << 15, Hours: 1<<0 | 1<<2, Days: 1<<32 - 2, Months: 1<<13 - 2, Weekdays: 1<<7 - 1}
		grids = append(grids, framedGrid{Grid{zone.Ticks(nightly), none}, frame})
	}
	return grids
}

func FuzzSpec(f *testing.F) {
	for _, seed := range []string{
		"2024-02/2024-03|007/%2A,2024-05", "*|*", "2024-W53", "CURRENT_HOUR", "2024-03-05T13:00:00Z", "|", "1900-W01", "NP",
		"007|é/NP,%2A| x", "today-3d/yesterday+1w", "PREVIOUS_QUARTER-1y", "2024-Q1,2024-04-01-02", "20240310",
		"2024-03-10-02", "2024-03-10-02-15", "2024-10-06-02-20", "2011-12-30", "1972-01-07-00-40", "2024-11-03 01:30",
	} {
		f.Add(seed)
	}
	grids := oddGrids(f)
	f.Fuzz(func(t *testing.T, spec string) {
		for _, g := range grids {
			Mentions(spec, g.Calendar, g.frame, now, len(g.Space.Names))
			selection, err := g.read(spec)
			if err != nil {
				if _, fix := fault.Split(err); fault.KindOf(err) != fault.Usage || fix == "" {
					t.Fatalf("%q gives no usage error with a fix: %v", spec, err)
				}
				continue
			}
			if !selection.Covered.Subtract(selection.Named).Empty() {
				t.Fatalf("%q covers %v, but names only %v", spec, selection.Covered, selection.Named)
			}
			checkPartsAddUp(t, g, spec, selection.Named)
			checkRunsReadBack(t, g, spec, selection.Named)
		}
	})
}

func checkPartsAddUp(t *testing.T, g framedGrid, spec string, named Set) {
	var sum Set
	for part := range strings.SplitSeq(spec, ",") {
		selection, _ := g.read(part)
		sum = sum.Union(selection.Named)
	}
	if !sum.Equal(named) {
		t.Fatalf("%q names %v, and its parts %v", spec, named, sum)
	}
}

func checkRunsReadBack(t *testing.T, g framedGrid, spec string, named Set) {
	for tuple, periods := range named.Runs() {
		// A week or an offset may reach just past the years that can be written.
		if c := g.Calendar; c != nil && (c.Date(periods.Lo).Year() < calendar.FirstYear || c.Date(periods.Hi-1).Year() > calendar.LastYear) {
			continue
		}
		written := g.Spec(tuple, periods)
		again, err := g.read(written)
		if err != nil || !again.Named.Equal(Run(tuple, periods)) {
			t.Fatalf("in %s, %q selects %s, which reads back as %v, %v", g.frame.Zone.Name(), spec, written, again, err)
		}
	}
}
