package calendar

import (
	"cmp"
	"testing"
	"time"
)

// The fields that cronOf fills.
const (
	atMinute = iota
	atHour
	onDay
	inMonth
	onWeekday
	onLastDay
	onLastWeekday
	onLastOf
	onNthOf
	cronFields
)

// cronOf reads pairs of a field and a value. A field that is given none matches all.
func cronOf(pairs []byte) (c Cron) {
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		switch value := pairs[1]; pairs[0] % cronFields {
		case atMinute:
			c.Minutes |= 1 << (value % 60)
		case atHour:
			c.Hours |= 1 << (value % 24)
		case onDay:
			c.Days |= 2 << (value % 31)
		case inMonth:
			c.Months |= 2 << (value % 12)
		case onWeekday:
			c.Weekdays |= 1 << (value % 7)
		case onLastDay:
			c.Floating.Last = true
		case onLastWeekday:
			c.Floating.LastWeekday = true
		case onLastOf:
			c.Floating.LastOf |= 1 << (value % 7)
		case onNthOf:
			c.Floating.NthOf[value/7%5] |= 1 << (value % 7)
		}
	}
	c.Minutes, c.Hours, c.Months = cmp.Or(c.Minutes, 1<<60-1), cmp.Or(c.Hours, 1<<24-1), cmp.Or(c.Months, 1<<13-2)
	hasDays := c.Days != 0 || c.Floating.Last || c.Floating.LastWeekday
	hasWeekdays := c.Weekdays != 0 || c.Floating.LastOf != 0 || c.Floating.NthOf != [5]uint8{}
	if !hasDays {
		c.Days = 1<<32 - 2
	}
	if !hasWeekdays {
		c.Weekdays = 1<<7 - 1
	}
	c.EitherDay = hasDays && hasWeekdays
	return c
}

func FuzzTicks(f *testing.F) {
	for i, seed := range [][]byte{
		{},
		{atMinute, 30, atHour, 2},
		{atMinute, 0, atMinute, 30},
		{atMinute, 0, atHour, 0, onWeekday, 5},
		{atMinute, 0, atHour, 0, onDay, 28, inMonth, 1},
		{atMinute, 0, atHour, 0, onDay, 29, inMonth, 1},
		{atMinute, 0, atHour, 0, onDay, 14, inMonth, 1, inMonth, 4, inMonth, 7, inMonth, 10},
		{atMinute, 0, atHour, 23, onLastDay, 0},
		{atMinute, 15, atHour, 1, onLastWeekday, 0, onLastOf, 5},
		{atMinute, 0, atHour, 0, onNthOf, 25, inMonth, 10},
	} {
		f.Add(seed, uint8(i), uint16(30*i))
	}
	f.Fuzz(func(t *testing.T, pairs []byte, place uint8, year uint16) {
		cron := cronOf(pairs)
		if !cron.Fires() {
			for day := Date(2000, 1, 1); day < Date(2028, 1, 1); day += DaySeconds {
				if firesOn(cron, day.Time()) {
					t.Fatalf("%+v fires on %s", cron, day.Time())
				}
			}
			return
		}
		stretch := stretches[int(place)%len(stretches)]
		zone, _ := LoadZone(stretch.zone)
		isTick := func(w time.Time) bool {
			return cron.Minutes>>w.Minute()&1 == 1 && cron.Hours>>w.Hour()&1 == 1 && firesOn(cron, w)
		}
		walk(t, uncachedTicks(zone, cron), stretch.from, isTick)

		from := int64(Date(FirstYear+int(year)%(LastYear-FirstYear), 1, 1))
		ticks := uncachedTicks(UTC, cron)
		grain, isRegular := ticks.RegularGrain()
		for n := ticks.At(from); n < ticks.At(from)+30; n++ {
			start, end := ticks.Start(n), ticks.End(n)
			if !isTick(Wall(start).Time()) || ticks.At(start) != n || ticks.At(end-1) != n {
				t.Fatalf("%+v: tick %d is at %s", cron, n, Wall(start).Time())
			}
			if gap := end - start; gap < max(ticks.Shortest(), MinuteSeconds) || gap > ticks.Longest() {
				t.Fatalf("%+v: %s lasts %d s, not %d to %d", cron, Wall(start).Time(), gap, ticks.Shortest(), ticks.Longest())
			}
			if !isRegular {
				continue
			}
			if periods := DefaultFrame.Calendar(grain); periods.At(end) != periods.At(start)+1 {
				t.Fatalf("%+v: the tick after %s is not in the next %s", cron, Wall(start).Time(), grain)
			}
		}
	})
}

// uncachedTicks keeps the fuzzer from filling memory with calendars.
func uncachedTicks(zone *Zone, cron Cron) *Calendar {
	c := zone.Ticks(cron)
	calendars.Delete(calendarKey{frame: c.frame, cron: cron})
	return c
}
