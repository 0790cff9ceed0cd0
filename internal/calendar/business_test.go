package calendar

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func moment(t *testing.T, text string) Moment {
	t.Helper()
	m, err := ParseMoment(text)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestWeeksAreCountedFromTheWeekThatHoldsTheStart(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		zone, _ := LoadZone(stretches[r.IntN(len(stretches))].zone)
		start := time.Date(1950+r.IntN(100), 1, 1+r.IntN(366), 0, 0, 0, 0, time.UTC)
		grain := Grain{Week, 1 + r.IntN(6)}
		frame := Frame{Zone: zone, WeekStart: time.Weekday(r.IntN(7)), DayStart: r.Int64N(3) * 6 * HourSeconds}
		from := func(date time.Time) *Calendar {
			return frame.CountingFrom(moment(t, date.Format(time.DateOnly))).Calendar(grain)
		}
		c, first := from(start), start
		for first.Weekday() != frame.WeekStart {
			first = first.AddDate(0, 0, -1)
		}
		ordinal := c.AtWall(WallOf(start) + Wall(frame.DayStart))
		for n := -3; n <= 3; n++ {
			if got, want := c.ID(ordinal+int64(n)), first.AddDate(0, 0, 7*grain.N*n).Format(time.DateOnly); got != want {
				t.Fatalf("seed %d: period %d of %s is %s, want %s", seed, n, c.Fingerprint(), got, want)
			}
		}
		for weeks := range 8 {
			other, inPhase := from(start.AddDate(0, 0, 7*weeks)), weeks%grain.N == 0
			if (other == c) != inPhase || (other.Fingerprint() == c.Fingerprint()) != inPhase {
				t.Fatalf("seed %d: %d weeks after %s comes %s", seed, weeks, c.Fingerprint(), other.Fingerprint())
			}
		}
	}
}

func TestMonthsHaveTheirStatedLengths(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 6, 12} {
		grain, shortest, longest := Grain{Month, n}, int64(1<<60), int64(0)
		c := DefaultFrame.Calendar(grain)
		for ordinal := range int64(100) {
			length := c.End(ordinal) - c.Start(ordinal)
			shortest, longest = min(shortest, length), max(longest, length)
		}
		if shortest != grain.Shortest() || longest != grain.Longest() {
			t.Errorf("%s lasts %d to %d, not %d to %d", grain, shortest, longest, grain.Shortest(), grain.Longest())
		}
	}
}

// firesOn is the naive twin of daysOf.
func firesOn(c Cron, day time.Time) bool {
	endsMonth := func(days int) bool { return day.AddDate(0, 0, days).Month() != day.Month() }
	weekday, f := day.Weekday(), c.Floating
	isWorkday := weekday != time.Saturday && weekday != time.Sunday
	isLastWorkday := isWorkday && endsMonth(1) || weekday == time.Friday && endsMonth(3)
	byDate := c.Days>>day.Day()&1 == 1 || f.Last && endsMonth(1) || f.LastWeekday && isLastWorkday
	byWeekday := c.Weekdays>>weekday&1 == 1 || f.LastOf>>weekday&1 == 1 && endsMonth(7) || f.NthOf[(day.Day()-1)/7]>>weekday&1 == 1
	return c.Months>>day.Month()&1 == 1 && (byDate && byWeekday || c.EitherDay && (byDate || byWeekday))
}

func TestFloatingDaysMatchAWalkOfTheDays(t *testing.T) {
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 2))
		cron := Cron{Minutes: 1, Hours: 1, Days: 1<<32 - 2, Months: []uint64{0x1ffe, 1 << 2, 0x1248}[r.IntN(3)], Weekdays: 0x7f}
		fields := 1 + r.IntN(3)
		if fields&1 != 0 {
			cron.Days = r.Uint64N(2) << 15
			cron.Floating.Last, cron.Floating.LastWeekday = seed%3 != 0, seed%3 != 1
		}
		if fields&2 != 0 {
			cron.Weekdays = r.Uint64N(2) << 3
			cron.Floating.LastOf = uint8(r.IntN(2)) << r.IntN(7)
			cron.Floating.NthOf[r.IntN(5)] = 1 << r.IntN(7)
		}
		cron.EitherDay = fields == 3
		c := UTC.Ticks(cron)
		start := time.Date(1900+r.IntN(290), 1, 1, 0, 0, 0, 0, time.UTC)
		ordinal := c.At(start.Unix() - 1)
		for day := start; day.Year() < start.Year()+6; day = day.AddDate(0, 0, 1) {
			fires := firesOn(cron, day)
			if fires {
				ordinal++
			}
			if c.At(day.Unix()) != ordinal || fires != (c.Start(ordinal) == day.Unix()) {
				t.Fatalf("seed %d: %+v should fire on %s: %t", seed, cron, day, fires)
			}
		}
	}
}

func TestTimesCountedFromNow(t *testing.T) {
	zone, _ := LoadZone("America/New_York")
	frame := Frame{Zone: zone, WeekStart: time.Monday, DayStart: 6 * HourSeconds}
	now := time.Date(2024, 3, 31, 12, 30, 0, 0, zone.Location()).Unix()
	for text, want := range map[string]string{
		"today-3d":           "2024-03-28T06:00:00-04:00 2024-03-29T06:00:00-04:00",
		"Today - 22 days":    "2024-03-09T06:00:00-05:00 2024-03-10T06:00:00-04:00",
		"today+1d":           "2024-04-01T06:00:00-04:00 2024-04-02T06:00:00-04:00",
		"yesterday-1w":       "2024-03-23T06:00:00-04:00 2024-03-24T06:00:00-04:00",
		"today-1mo":          "2024-02-29T06:00:00-05:00 2024-03-01T06:00:00-05:00",
		"CURRENT_HOUR-3h":    "2024-03-31T09:00:00-04:00 2024-03-31T10:00:00-04:00",
		"PREVIOUS_MONTH-1y":  "2023-02-01T06:00:00-05:00 2023-03-01T06:00:00-05:00",
		"today-3":            "a count and one unit",
		"today--3d":          "a count and one unit",
		"today-3h":           "write CURRENT_HOUR-3h",
		"CURRENT_HOUR-30m":   "ambiguous",
		"today-99999999999d": "cannot read",
	} {
		m, err := ParseMoment(text)
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", text, err, want)
			}
			continue
		}
		instants := m.Span(frame, now)
		if got := zone.Format(instants.Lo) + " " + zone.Format(instants.Hi); got != want || !m.Relative() {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
