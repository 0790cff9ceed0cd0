package project

import (
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
)

func TestSchedulesWithFloatingDays(t *testing.T) {
	for text, want := range map[string]struct{ ticks, grain string }{
		"0 0 L * *":         {"01-31 02-29 03-31", "month"},
		"0 0 lw * ?":        {"01-31 02-29 03-29", "month"},
		"0 0 15,L * *":      {"01-15 01-31 02-15", "none"},
		"0 0 L 3,6,9,12 *":  {"03-31 06-30 09-30", "quarter"},
		"0 0 L jun,dec *":   {"06-30 12-31 06-30", "none"},
		"0 0 * * 5L":        {"01-26 02-23 03-29", "month"},
		"0 0 * * 7L":        {"01-28 02-25 03-31", "month"},
		"0 0 * 11 THU#4":    {"11-28 11-27 11-26", "year"},
		"0 0 * * 1#1,1#3":   {"01-01 01-15 02-05", "none"},
		"0 0 * * 1#5":       {"01-29 04-29 07-29", "none"},
		"0 0,12 * * 1#1":    {"01-01 01-01 02-05", "none"},
		"0 0 L * friL":      {"01-26 01-31 02-23", "none"},
		"0 0 * * 2#1,wed-4": {"01-02 01-03 01-04", "none"},
	} {
		cron, err := ParseSchedule(text)
		if err != nil {
			t.Fatal(err)
		}
		ticks := calendar.UTC.Ticks(cron)
		first := ticks.At(int64(calendar.Date(2024, 1, 1))-1) + 1
		day := func(n int64) string { return ticks.Date(first + n).Format("01-02") }
		expect(t, text, day(0)+" "+day(1)+" "+day(2), want.ticks)
		grain, _ := ticks.RegularGrain()
		expect(t, "the grain of "+text, grain.String(), want.grain)
	}
}
