package layout

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

var weeks = calendar.DefaultFrame.Calendar(calendar.Week.Grain())

func TestWeeksAndDaysOfTheYearAtItsEnds(t *testing.T) {
	for _, c := range []struct {
		template string
		cal      *calendar.Calendar
		path, id string // no id, where the path names no period
	}{
		{"{week_year}-W{week}", weeks, "2025-W01", "2024-12-30"},
		{"{week_year}-W{week}", weeks, "2020-W53", "2020-12-28"},
		{"{week_year}-W{week}", weeks, "2021-W1", "2021-01-04"},
		{"{week_year}-W{week}", weeks, "2024-W53", ""},
		{"{week_year}-W{week}", weeks, "2024-W00", ""},
		{"{year}/{week_year}{week}", weeks, "2024/202501", "2024-12-30"},
		{"{week_year}/{week}/{date}", days, "2020/53/2021-01-03", "2021-01-03"},
		{"{week_year}/{week}/{date}", days, "2021/01/2021-01-03", ""},
		{"{year}/{day_of_year}", days, "2024/366", "2024-12-31"},
		{"{year}/{day_of_year}", days, "2023/366", ""},
		{"{year}/{day_of_year}", days, "2023/60", "2023-03-01"},
		{"A{year}{day_of_year}.{hour}", hours, "A2024060.07", "2024-02-29-07"},
	} {
		everything := span.Between(c.cal.AtWall(calendar.Date(2000, 1, 1)), c.cal.AtWall(calendar.Date(2030, 1, 1)))
		got := ""
		if place, verdict := find(parse(t, c.template, c.cal), everything, c.path); verdict == Wanted {
			got = c.cal.ID(place.Ordinal)
		}
		if got != c.id {
			t.Errorf("%s in %s: got %q, want %q", c.path, c.template, got, c.id)
		}
	}
}

func TestFieldsThatCannotNameAPartitionAreRefused(t *testing.T) {
	sundays := calendar.Frame{Zone: calendar.UTC, WeekStart: time.Sunday}.Calendar(calendar.Week.Grain())
	for _, c := range []struct {
		template string
		cal      *calendar.Calendar
		want     string
	}{
		{"{year}-W{week}", weeks, "{year} does not go with {week}"},
		{"W{week}", weeks, "lacks {week_year}"},
		{"{week_year}-W{week}", sundays, "begin on Sunday"},
		{"{week_year}-W{week}", days, "names a week"},
		{"{week_year}/{month}/{day}", days, "lacks {year}"},
		{"{week_year}/{day_of_year}", days, "lacks {year}"},
		{"{year}/{month}", calendar.DefaultFrame.Calendar(calendar.Grain{Unit: calendar.Week, N: 4}), "lacks {day}"},
		{"{year}/Q{quarter}", calendar.DefaultFrame.Calendar(calendar.Grain{Unit: calendar.Month, N: 4}), "lacks {month}"},
		{"{year}", calendar.DefaultFrame.Calendar(calendar.Grain{Unit: calendar.Month, N: 6}), "lacks {month}"},
		{"{year}/{day_of_year}", hours, "lacks {hour}"},
	} {
		if _, err := Parse(c.template, c.cal, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.template, err, c.want)
		}
	}
}

func TestAKeyNamedWeekWins(t *testing.T) {
	got := parse(t, "{date}/{week}", days, "week").Render([]string{"odd"}, days.AtWall(calendar.Date(2024, 3, 5)))
	if got != "2024-03-05/odd" {
		t.Errorf("got %s", got)
	}
}

// Whatever Parse accepts must give each period a path of its own, by which a narrow question finds it.
func TestEveryAcceptedTemplateFindsItsPeriods(t *testing.T) {
	wednesdays := calendar.UTC.Ticks(calendar.Cron{Minutes: 1, Hours: 1 << 6, Days: 1<<32 - 2, Months: 1<<13 - 2, Weekdays: 1 << 3})
	calendars := []*calendar.Calendar{wednesdays}
	for _, text := range []string{"12h", "day", "week", "2w", "4w", "13w", "53w", "month", "2mo", "3mo", "4mo", "6mo", "12mo", "quarter", "year"} {
		grain, err := calendar.ParseGrain(text)
		if err != nil {
			t.Fatal(err)
		}
		calendars = append(calendars, calendar.Frame{Zone: calendar.UTC, WeekStart: time.Monday, DayStart: 3600}.Calendar(grain))
	}
	fields := []string{"{week_year}", "{year}", "{quarter}", "{month}", "{week}", "{day_of_year}", "{day}", "{hour}"}
	for _, cal := range calendars {
		accepted := 0
		for chosen := 1; chosen < 1<<len(fields); chosen++ {
			var names []string
			for i, name := range fields {
				if chosen>>i&1 == 1 {
					names = append(names, name)
				}
			}
			if template, err := Parse(strings.Join(names, "/"), cal, nil); err == nil {
				accepted++
				checkPeriodsAreFound(t, template, strings.Join(names, "/"))
			}
		}
		if accepted == 0 {
			t.Errorf("no template suits %s", cal.Fingerprint())
		}
	}
}

func checkPeriodsAreFound(t *testing.T, template *Template, text string) {
	t.Helper()
	cal := template.cal
	for _, newYear := range []int{2021, 2025} {
		middle := cal.AtWall(calendar.Date(newYear, 1, 1))
		for ordinal := middle - 14; ordinal < middle+14; ordinal++ {
			path := template.Render(nil, ordinal)
			if place, verdict := find(template, span.One(ordinal), path); verdict != Wanted || place.Ordinal != ordinal {
				t.Fatalf("%s: %s of %s is not found at %s", text, cal.ID(ordinal), cal.Fingerprint(), path)
			}
			prefixes := template.Prefixes(span.Range{Lo: ordinal - 1, Hi: ordinal + 2}, nil)
			if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
				t.Fatalf("%s: %q do not cover %s", text, prefixes, path)
			}
		}
	}
}
