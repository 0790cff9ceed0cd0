package calendar

import (
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/fault"
)

// Unit is a unit of the calendar. Coarser units are greater.
type Unit int8

// The units. The zero Unit is none.
const (
	Minute Unit = iota + 1
	Hour
	Day
	Week
	Month
	Quarter
	Year
)

var unitNames = [...]string{"none", "minute", "hour", "day", "week", "month", "quarter", "year"}

func (u Unit) String() string { return unitNames[u] }

// Short is the unit's spelling in steps and durations.
func (u Unit) Short() string { return [...]string{"", "min", "h", "d", "w", "mo", "q", "y"}[u] }

// Grain is one period of this unit.
func (u Unit) Grain() Grain { return Grain{u, 1} }

// ParseUnit reads a unit's abbreviation or word. A bare m is a month.
func ParseUnit(word string) (Unit, bool) {
	word = strings.ToLower(word)
	for u := Minute; u <= Year; u++ {
		if word == u.Short() || word == u.String() || word == u.String()+"s" {
			return u, true
		}
	}
	switch word {
	case "m":
		return Month, true
	case "mins":
		return Minute, true
	case "hr", "hrs":
		return Hour, true
	}
	return 0, false
}

// Grain is the length of a partition: N of a unit. N is above 1 only for
// minutes, hours, weeks and months. The zero Grain is none.
type Grain struct {
	Unit Unit
	N    int
}

// mostWeeks keeps a period within the years for which zones have their tables.
const mostWeeks = 520

// ParseGrain reads a grain in any letter case, and takes "daily" for "day".
func ParseGrain(text string) (Grain, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if word == "daily" {
		word = "day"
	}
	digits, word := leadingDigits(strings.TrimSuffix(word, "ly"))
	word = strings.TrimSpace(word)
	n := 1
	if digits != "" {
		n, _ = strconv.Atoi(digits)
	}
	unit, ok := ParseUnit(word)
	switch {
	case word == "m":
		return Grain{}, fault.Usagef("grain %q is ambiguous", text).WithFix("write %smin for minutes, or %[1]smo for months", digits)
	case !ok:
		return Grain{}, fault.Usagef("unknown grain %q", text).WithFix("use Nmin, hour, Nh, day, week, Nw, month, Nmo, quarter or year")
	case unit == Minute && (n < 1 || 60%n != 0):
		return Grain{}, fault.Usagef("grain %q does not divide an hour", text).
			WithFix("use a count of minutes that divides 60, such as 5min or 15min")
	case unit == Hour && (n < 1 || 24%n != 0):
		return Grain{}, fault.Usagef("grain %q does not divide a day", text).
			WithFix("use a count of hours that divides 24, such as 2h or 6h")
	case unit == Week && (n < 1 || n > mostWeeks):
		return Grain{}, fault.Usagef("grain %q is not from 1 to %d weeks", text, mostWeeks).WithFix("use a count such as 2w or 4w")
	case unit == Month && (n < 1 || 12%n != 0):
		return Grain{}, fault.Usagef("grain %q does not divide a year", text).
			WithFix("use a count of months that divides 12, such as 2mo or 6mo")
	case n != 1 && (unit == Day || unit > Month):
		return Grain{}, fault.Usagef("grain %q counts %ss, and only minutes, hours, weeks and months take a count", text, unit).
			WithFix("use %s", unit)
	}
	return Grain{unit, n}, nil
}

func (g Grain) String() string {
	if g.N > 1 || g.Unit == Minute {
		return strconv.Itoa(g.N) + g.Unit.Short()
	}
	return g.Unit.String()
}

// monthRuns has the fewest and the most days in each count of months that divides a year, from January on.
var monthRuns = [...]struct{ fewest, most int64 }{
	1: {28, 31}, 2: {59, 62}, 3: {90, 92}, 4: {120, 123}, 6: {181, 184}, 12: {365, 366},
}

// months is how many months a period has. It is 0 below a month.
func (g Grain) months() int64 { return int64(g.N) * g.Unit.months() }

// Shortest and Longest bound a period's length on the wall clock, in seconds.
func (g Grain) Shortest() int64 {
	if g.Unit >= Month {
		return monthRuns[g.months()].fewest * DaySeconds
	}
	return int64(g.N) * [...]int64{0, MinuteSeconds, HourSeconds, DaySeconds, 7 * DaySeconds}[g.Unit]
}

// Longest is Shortest's counterpart.
func (g Grain) Longest() int64 {
	if g.Unit >= Month {
		return monthRuns[g.months()].most * DaySeconds
	}
	return g.Shortest()
}

// CoarserThan reports whether the grain counts a coarser unit, or so many of its own that they outlast one of u.
func (g Grain) CoarserThan(u Unit) bool { return g.Unit > u || g.Shortest() > u.Grain().Longest() }

// Frame is what a grain needs to become a calendar.
type Frame struct {
	Zone      *Zone
	WeekStart time.Weekday
	DayStart  int64 // seconds after midnight
	firstWeek int64 // the number of a week with which a period of several weeks begins
}

// CountingFrom returns the frame in which periods of several weeks are counted from the week that holds start.
func (f Frame) CountingFrom(start Moment) Frame {
	if !start.IsZero() {
		f.firstWeek = f.labels(Week.Grain()).floor(f.Zone.Reached(start.Span(f, 0).Lo))
	}
	return f
}

// phase is how many weeks the periods of a grain are shifted by. It is 0 for all but those of several weeks.
func (f Frame) phase(g Grain) int64 {
	if g.Unit != Week {
		return 0
	}
	n := int64(g.N)
	return f.firstWeek - floorDiv(f.firstWeek, n)*n
}

// DefaultFrame is UTC, with weeks from Monday and days from midnight.
var DefaultFrame = Frame{Zone: UTC, WeekStart: time.Monday}

// evenLabels are the labels of a grain below a month: all the same distance apart.
type evenLabels struct{ origin, length int64 }

func (l evenLabels) wall(n int64) Wall  { return Wall(l.origin + n*l.length) }
func (l evenLabels) floor(w Wall) int64 { return floorDiv(int64(w)-l.origin, l.length) }

// monthLabels are the labels of months, quarters and years.
type monthLabels struct {
	dayStart Wall
	months   int64
}

func (l monthLabels) wall(n int64) Wall  { return monthStart(n*l.months) + l.dayStart }
func (l monthLabels) floor(w Wall) int64 { return floorDiv((w - l.dayStart).month(), l.months) }

func (f Frame) labels(g Grain) labels {
	switch g.Unit {
	case Week: // 1970-01-01 was a Thursday
		firstDay := int64(f.WeekStart-time.Thursday) + 7*f.phase(g)
		return evenLabels{f.DayStart + firstDay*DaySeconds, g.Shortest()}
	case Month, Quarter, Year:
		return monthLabels{Wall(f.DayStart), g.months()}
	}
	return evenLabels{f.DayStart, g.Shortest()}
}

func leadingDigits(text string) (digits, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return text[:len(text)-len(rest)], rest
}
