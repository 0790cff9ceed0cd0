package calendar

import (
	"fmt"
	"math/bits"
	"sort"
	"time"
)

// Cron is a parsed schedule. In each field, bit n is set when the value n matches.
type Cron struct {
	Minutes  uint64 // 0 to 59
	Hours    uint64 // 0 to 23
	Days     uint64 // 1 to 31
	Months   uint64 // 1 to 12
	Weekdays uint64 // 0 (Sunday) to 6
	// EitherDay is cron's rule for when both day fields are restricted: one match is enough.
	EitherDay bool
	Floating  FloatingDays
}

// FloatingDays are the days of a schedule whose date differs from month to month.
type FloatingDays struct {
	// These add to Days.
	Last        bool // L
	LastWeekday bool // LW: the last day from Monday to Friday
	// These add to Weekdays, and have its bits.
	LastOf uint8    // 5L
	NthOf  [5]uint8 // 1#1, with the first at index 0
}

// count is how many days are named.
func (f FloatingDays) count() int {
	n := bits.OnesCount8(f.LastOf)
	for _, weekdays := range f.NthOf {
		n += bits.OnesCount8(weekdays)
	}
	if f.Last {
		n++
	}
	if f.LastWeekday {
		n++
	}
	return n
}

// Dates and weekdays repeat every 400 years.
const cycleMonths = 400 * 12

// Each month has each of its lengths and first weekdays within 28 years.
const variedMonths = 28 * 12

// Fingerprint is a canonical form of the schedule.
func (c Cron) Fingerprint() string {
	text := fmt.Sprintf("%x.%x.%x.%x.%x.%t", c.Minutes, c.Hours, c.Days, c.Months, c.Weekdays, c.EitherDay)
	if f := c.Floating; f.count() > 0 {
		text += fmt.Sprintf(".%t.%t.%x.%x", f.Last, f.LastWeekday, f.LastOf, f.NthOf)
	}
	return text
}

// Fires reports whether the schedule has any tick. February 30 has none.
func (c Cron) Fires() bool {
	for month := range int64(variedMonths) {
		if c.daysOf(month) != 0 {
			return c.Minutes != 0 && c.Hours != 0
		}
	}
	return false
}

// daysOf returns the days on which the schedule fires in a month; bit 0 is the 1st.
func (c Cron) daysOf(month int64) uint64 {
	if c.Months>>(month%12+1)&1 == 0 {
		return 0
	}
	first := int64(monthStart(month)) / DaySeconds
	length := int64(monthStart(month+1))/DaySeconds - first
	// on returns the days that fall on some weekdays.
	on := func(weekdays uint8) uint64 {
		const everyWeek = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
		return uint64(weekdays&0x7f) * everyWeek >> ((first + int64(time.Thursday)) % 7) & (1<<length - 1)
	}
	const oneWeek, mondayToFriday = 0x7f, 0x3e

	byDate := c.Days >> 1 & (1<<length - 1)
	if c.Floating.Last {
		byDate |= 1 << (length - 1)
	}
	if c.Floating.LastWeekday {
		byDate |= 1 << (bits.Len64(on(mondayToFriday)) - 1)
	}
	byWeekday := on(uint8(c.Weekdays))
	byWeekday |= on(c.Floating.LastOf) & (oneWeek << (length - 7))
	for week, weekdays := range c.Floating.NthOf {
		byWeekday |= on(weekdays) & (oneWeek << (7 * week))
	}
	if c.EitherDay {
		return byDate | byWeekday
	}
	return byDate & byWeekday
}

// tickLabels numbers a schedule's ticks by arithmetic on two small tables.
type tickLabels struct {
	times  []int64  // seconds after midnight
	days   []uint32 // for each month of the cycle; nil when every day fires
	before []int32  // the count of firing days before each month
}

func newTickLabels(c Cron) *tickLabels {
	l := &tickLabels{}
	for minute := range int64(24 * 60) {
		if c.Hours>>(minute/60)&1 != 0 && c.Minutes>>(minute%60)&1 != 0 {
			l.times = append(l.times, minute*60)
		}
	}
	if c.Months&0x1ffe == 0x1ffe && c.Days&0xfffffffe == 0xfffffffe && c.Weekdays&0x7f == 0x7f {
		return l
	}
	l.days, l.before = make([]uint32, cycleMonths), make([]int32, cycleMonths+1)
	for month := range l.days {
		l.days[month] = uint32(c.daysOf(int64(month)))
		l.before[month+1] = l.before[month] + int32(bits.OnesCount32(l.days[month]))
	}
	return l
}

// firingDay returns midnight of the nth day on which the schedule fires.
func (l *tickLabels) firingDay(n int64) Wall {
	if l.days == nil {
		return Wall(n * DaySeconds)
	}
	cycle := floorDiv(n, int64(l.before[cycleMonths]))
	n -= cycle * int64(l.before[cycleMonths])
	month := sort.Search(cycleMonths, func(m int) bool { return int64(l.before[m+1]) > n })
	days := l.days[month]
	for range n - int64(l.before[month]) {
		days &= days - 1
	}
	return monthStart(cycle*cycleMonths+int64(month)) + Wall(bits.TrailingZeros32(days))*DaySeconds
}

func (l *tickLabels) wall(n int64) Wall {
	perDay := int64(len(l.times))
	day := floorDiv(n, perDay)
	return l.firingDay(day) + Wall(l.times[n-day*perDay])
}

func (l *tickLabels) floor(w Wall) int64 {
	day := floorDiv(int64(w), DaySeconds)
	today := sort.Search(len(l.times), func(i int) bool { return l.times[i] > int64(w)-day*DaySeconds })
	if l.days != nil {
		month := w.month()
		into := (w - monthStart(month)) / DaySeconds
		cycle := floorDiv(month, cycleMonths)
		month -= cycle * cycleMonths
		if l.days[month]>>into&1 == 0 {
			today = 0
		}
		day = cycle*int64(l.before[cycleMonths]) + int64(l.before[month]) + int64(bits.OnesCount32(l.days[month]&(1<<into-1)))
	}
	return day*int64(len(l.times)) + int64(today) - 1
}

// gaps returns the least and greatest distance between ticks.
func (l *tickLabels) gaps() (shortest, longest int64) {
	shortest = 1 << 60
	note := func(gap int64) { shortest, longest = min(shortest, gap), max(longest, gap) }
	for i := 1; i < len(l.times); i++ {
		note(l.times[i] - l.times[i-1])
	}
	busy := l.times[len(l.times)-1] - l.times[0]
	if l.days == nil {
		note(DaySeconds - busy)
	}
	previous := Wall(-1)
	for month, days := range l.days {
		for first := monthStart(int64(month)); days != 0; days &= days - 1 {
			day := first + Wall(bits.TrailingZeros32(days))*DaySeconds
			if previous >= 0 {
				note(int64(day-previous) - busy)
			}
			previous = day
		}
	}
	return shortest, longest
}

// RegularGrain returns the grain that has one tick of this calendar in each of
// its periods, always at the same place. An irregular schedule has none.
// It is never one of several months: released projects have run partitions there.
func (c *Calendar) RegularGrain() (Grain, bool) {
	if c.cron.Floating.count() == 1 && c.cron.firesOnceInItsMonths() {
		return c.cron.grainOfMonths()
	}
	if gap := c.shortest; gap == c.longest {
		switch {
		case gap == 7*DaySeconds:
			return Week.Grain(), true
		case gap == DaySeconds:
			return Day.Grain(), true
		case gap%HourSeconds == 0 && DaySeconds%gap == 0:
			return Grain{Hour, int(gap / HourSeconds)}, true
		case HourSeconds%gap == 0:
			return Grain{Minute, int(gap / MinuteSeconds)}, true
		}
		return Grain{}, false
	}
	for _, unit := range []Unit{Month, Quarter, Year} {
		// The same place is the same day of a month, so the gaps are those of whole months.
		g, slack := unit.Grain(), int64(0)
		if unit == Quarter {
			slack = DaySeconds // February to April is 89 days
		}
		if c.shortest >= g.Shortest()-slack && c.longest <= g.Longest() && bits.OnesCount64(c.cron.Days) == 1 {
			return g, true
		}
	}
	return Grain{}, false
}

// firesOnceInItsMonths reports whether the schedule has one tick in each month that it names.
func (c Cron) firesOnceInItsMonths() bool {
	for month := range int64(variedMonths) {
		if bits.OnesCount64(c.daysOf(month)) != int(c.Months>>(month%12+1)&1) {
			return false
		}
	}
	return bits.OnesCount64(c.Minutes) == 1 && bits.OnesCount64(c.Hours) == 1
}

// grainOfMonths returns the grain that has one of the schedule's months in each period, at the same place.
func (c Cron) grainOfMonths() (Grain, bool) {
	months := c.Months >> 1 & 0xfff
	switch months >> bits.TrailingZeros64(months) {
	case 0b111111111111:
		return Month.Grain(), true
	case 0b001001001001:
		return Quarter.Grain(), true
	case 1:
		return Year.Grain(), true
	}
	return Grain{}, false
}
