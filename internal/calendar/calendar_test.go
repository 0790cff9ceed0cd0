package calendar

import (
	"strings"
	"testing"
	"time"
)

// Stretches of time around clock changes: an hour, half an hour, at midnight, and a whole day.
var stretches = []struct{ zone, from string }{
	{"America/New_York", "2024-03-05"}, {"America/New_York", "2024-10-28"},
	{"Australia/Lord_Howe", "2024-04-01"}, {"Australia/Lord_Howe", "2024-09-30"},
	{"America/Sao_Paulo", "2018-02-12"}, {"America/Sao_Paulo", "2018-10-29"},
	{"Pacific/Apia", "2011-12-24"}, {"Europe/Berlin", "2196-03-22"}, {"UTC", "1900-02-22"},
}

// walk is the naive twin of a calendar. It watches the clock minute by minute, and begins
// a period whenever the clock has reached a label that it had not reached before.
func walk(t *testing.T, c *Calendar, from string, isLabel func(time.Time) bool) {
	t.Helper()
	start, _ := time.Parse(time.DateOnly, from)
	reached, ordinal := WallOf(start.In(c.Zone().Location())), c.At(start.Unix())
	for instant := start.Unix() + 60; instant < start.Unix()+12*DaySeconds; instant += 60 {
		begins := false
		for wall := WallOf(time.Unix(instant, 0).In(c.Zone().Location())); reached < wall; {
			reached += 60
			begins = begins || isLabel(reached.Time())
		}
		if begins {
			ordinal++
			named, ok := c.Named(WallOf(c.Date(ordinal)))
			if c.Start(ordinal) != instant || c.At(instant-1) != ordinal-1 || !ok || named != ordinal {
				t.Fatalf("%s: %s should begin at %s, not %s", c.Fingerprint(), c.ID(ordinal), c.Zone().Format(instant), c.Zone().Format(c.Start(ordinal)))
			}
		}
		if c.At(instant) != ordinal {
			t.Fatalf("%s: %s is in %s, not %s", c.Fingerprint(), c.Zone().Format(instant), c.ID(ordinal), c.ID(c.At(instant)))
		}
	}
}

func TestCalendarsMatchAWalkOfTheClock(t *testing.T) {
	for _, stretch := range stretches {
		zone, err := LoadZone(stretch.zone)
		if err != nil {
			t.Fatal(err)
		}
		for _, dayStart := range []int64{0, 2*HourSeconds + 1800} {
			dawn := func(w time.Time) bool { return int64(w.Hour()*3600+w.Minute()*60) == dayStart }
			for grain, isLabel := range map[Grain]func(time.Time) bool{
				{Minute, 1}:  func(time.Time) bool { return true },
				{Minute, 20}: func(w time.Time) bool { return w.Minute()%20 == 0 },
				{Hour, 1}:    func(w time.Time) bool { return w.Minute() == 0 },
				{Hour, 6}:    func(w time.Time) bool { return w.Minute() == 0 && w.Hour()%6 == 0 },
				{Day, 1}:     dawn,
				{Week, 1}:    func(w time.Time) bool { return dawn(w) && w.Weekday() == time.Friday },
				{Month, 1}:   func(w time.Time) bool { return dawn(w) && w.Day() == 1 },
				{Month, 2}:   func(w time.Time) bool { return dawn(w) && w.Day() == 1 && w.Month()%2 == 1 },
				{Month, 6}:   func(w time.Time) bool { return dawn(w) && w.Day() == 1 && w.Month()%6 == 1 },
				{Quarter, 1}: func(w time.Time) bool { return dawn(w) && w.Day() == 1 && w.Month()%3 == 1 },
				{Year, 1}:    func(w time.Time) bool { return dawn(w) && w.YearDay() == 1 },
			} {
				walk(t, Frame{Zone: zone, WeekStart: time.Friday, DayStart: dayStart}.Calendar(grain), stretch.from, isLabel)
			}
		}
		const all = 1<<60 - 1
		for _, cron := range []Cron{
			{Minutes: 1 << 30, Hours: 1<<1 | 1<<2, Days: all, Months: all, Weekdays: all},
			{Minutes: 1 | 1<<10 | 1<<45, Hours: all, Days: all, Months: all, Weekdays: 0b0100001},
			{Minutes: 1, Hours: 1, Days: 1<<4 | 1<<30, Months: all, Weekdays: 1 << 2, EitherDay: true},
		} {
			walk(t, zone.Ticks(cron), stretch.from, func(w time.Time) bool {
				day, weekday := cron.Days>>w.Day()&1 == 1, cron.Weekdays>>w.Weekday()&1 == 1
				return cron.Minutes>>w.Minute()&1 == 1 && cron.Hours>>w.Hour()&1 == 1 && (day && weekday || cron.EitherDay && (day || weekday))
			})
		}
	}
}

func TestLengthsAreReadOrRefusedWithAFix(t *testing.T) {
	step := func(text string) (any, error) { return ParseStep(text) }
	duration := func(text string) (any, error) { return ParseDuration(text) }
	grain := func(text string) (any, error) { return ParseGrain(text) }
	for _, c := range []struct {
		parse      func(string) (any, error)
		text, want string
	}{
		{step, "7 days", "7d"}, {step, "1 month before", "1mo"}, {step, "2h after", "2h after"}, {step, "-7d", `"7d after"`},
		{step, "1d2h", "one unit"}, {step, "999y", "longer than"},
		{duration, "1d2h", "1d2h"}, {duration, "1q 90min", "3mo1h30min"}, {duration, "2", "counts and units"}, {duration, "", "counts and units"},
		{grain, "Daily", "day"}, {grain, "15min", "15min"}, {grain, "7min", "divides 60"}, {grain, "5m", "5min"}, {grain, "2d", "use day"},
		{grain, "2 weeks", "2w"}, {grain, "0w", "1 to 520"}, {grain, "6mo", "6mo"}, {grain, "5mo", "divides 12"}, {grain, "6m", "6mo"},
	} {
		value, err := c.parse(c.text)
		if got := value.(interface{ String() string }).String(); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %s, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func FuzzLengths(f *testing.F) {
	for _, seed := range []string{"0", "1d2h", "7 days", "2h after", "30min", "1y1q1w", "0d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if step, err := ParseStep(text); err == nil {
			if again, err := ParseStep(step.String()); err != nil || again.N != step.N || again.Unit != step.Unit {
				t.Fatalf("step %q reads back as %v, %v", text, again, err)
			}
		}
		if d, err := ParseDuration(text); err == nil {
			if again, err := ParseDuration(d.String()); err != nil || again.Shortest() != d.Shortest() || again.Months != d.Months {
				t.Fatalf("duration %q reads back as %v, %v", text, again, err)
			}
		}
		if grain, err := ParseGrain(text); err == nil {
			if again, err := ParseGrain(grain.String()); err != nil || again != grain {
				t.Fatalf("grain %q reads back as %v, %v", text, again, err)
			}
		}
	})
}
