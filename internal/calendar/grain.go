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
// minutes and hours. The zero Grain is none.
type Grain struct {
	Unit Unit
	N    int
}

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
		return Grain{}, fault.Usagef("grain %q is ambiguous", text).WithFix("write %smin for minutes, or month", digits)
	case !ok:
		return Grain{}, fault.Usagef("unknown grain %q", text).WithFix("use Nmin, hour, Nh, day, week, month, quarter or year")
	case unit == Minute && (n < 1 || 60%n != 0):
		return Grain{}, fault.Usagef("grain %q does not divide an hour", text).WithFix("use a count of minutes that divides 60, such as 5min or 15min")
	case unit == Hour && (n < 1 || 24%n != 0):
		return Grain{}, fault.Usagef("grain %q does not divide a day", text).WithFix("use a count of hours that divides 24, such as 2h or 6h")
	case unit > Hour && n != 1:
		return Grain{}, fault.Usagef("grain %q counts %ss, and only minutes and hours take a count", text, unit).WithFix("use %s", unit)
	}
	return Grain{unit, n}, nil
}

func (g Grain) String() string {
	if g.N > 1 || g.Unit == Minute {
		return strconv.Itoa(g.N) + g.Unit.Short()
	}
	return g.Unit.String()
}

// Shortest and Longest bound a period's length on the wall clock, in seconds.
func (g Grain) Shortest() int64 {
	return int64(g.N) * [...]int64{0, MinuteSeconds, HourSeconds, DaySeconds, 7 * DaySeconds, 28 * DaySeconds, 90 * DaySeconds, 365 * DaySeconds}[g.Unit]
}

// Longest is Shortest's counterpart.
func (g Grain) Longest() int64 {
	return g.Shortest() + [...]int64{Month: 3, Quarter: 2, Year: 1}[g.Unit]*DaySeconds
}

// Frame is what a grain needs to become a calendar.
type Frame struct {
	Zone      *Zone
	WeekStart time.Weekday
	DayStart  int64 // seconds after midnight
}

// DefaultFrame is UTC, with weeks from Monday and days from midnight.
var DefaultFrame = Frame{Zone: UTC, WeekStart: time.Monday}

// evenLabels are the labels of a grain up to a week: all the same distance apart.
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
		return evenLabels{f.DayStart + int64(f.WeekStart-time.Thursday)*DaySeconds, g.Shortest()}
	case Month, Quarter, Year:
		return monthLabels{Wall(f.DayStart), g.Unit.months()}
	}
	return evenLabels{f.DayStart, g.Shortest()}
}

func leadingDigits(text string) (digits, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return text[:len(text)-len(rest)], rest
}
