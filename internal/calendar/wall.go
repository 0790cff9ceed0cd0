// Package calendar numbers the periods of a grain, or the ticks of a schedule,
// with consecutive ordinals. An instant is an int64 of Unix seconds.
package calendar

import "time"

// Lengths on the wall clock, in seconds.
const (
	MinuteSeconds = 60
	HourSeconds   = 3600
	DaySeconds    = 86400
)

// FirstYear and LastYear bound the dates that users may write.
const (
	FirstYear = 1900
	LastYear  = 2200
)

// Wall is a clock's reading in no zone: seconds since it read 1970-01-01 00:00.
type Wall int64

// WallOf returns what t's own clock reads.
func WallOf(t time.Time) Wall {
	_, offset := t.Zone()
	return Wall(t.Unix() + int64(offset))
}

// Date returns midnight of a date. Like time.Date, it spills a month or day out of range.
func Date(year, month, day int) Wall {
	return Wall(time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix())
}

// Time returns the reading as a time in UTC, for its fields and for formatting.
func (w Wall) Time() time.Time { return time.Unix(int64(w), 0).UTC() }

// AddMonths moves the reading; a day past the month's end becomes its last day.
func (w Wall) AddMonths(n int64) Wall {
	if n == 0 {
		return w
	}
	month := w.month()
	into := int64(w - monthStart(month))
	start, end := monthStart(month+n), monthStart(month+n+1)
	return min(start+Wall(into-into%DaySeconds), end-DaySeconds) + Wall(into%DaySeconds)
}

// month counts months from January 1970.
func (w Wall) month() int64 {
	year, month, _ := w.Time().Date()
	return int64(year-1970)*12 + int64(month) - 1
}

func monthStart(month int64) Wall { return Date(1970, int(month)+1, 1) }

func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}
