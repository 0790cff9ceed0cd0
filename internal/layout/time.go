package layout

import (
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
)

// numbers holds a value for each field of a time that is a single number.
type numbers [date]int16

var (
	widths   = [date]int{year: 4, quarter: 1, month: 2, day: 2, hour: 2, minute: 2, dayOfYear: 3, weekYear: 4, week: 2}
	least    = numbers{year: 1000, quarter: 1, month: 1, day: 1, dayOfYear: 1, weekYear: 1000, week: 1}
	greatest = numbers{year: 9999, quarter: 4, month: 12, day: 31, hour: 23, minute: 59, dayOfYear: 366, weekYear: 9999, week: 53}
	// within is the field in which each counts. A year counts in none, and so is given itself.
	within = [date]field{quarter: year, month: year, day: month, hour: day, minute: hour, dayOfYear: year, weekYear: weekYear, week: weekYear}
)

func (f field) isYear() bool { return f == year || f == weekYear }

func numbersAt(at time.Time) numbers {
	y, m, d := at.Date()
	isoYear, isoWeek := at.ISOWeek()
	return numbers{
		year: int16(y), quarter: int16(m+2) / 3, month: int16(m), day: int16(d),
		hour: int16(at.Hour()), minute: int16(at.Minute()),
		dayOfYear: int16(at.YearDay()), weekYear: int16(isoYear), week: int16(isoWeek),
	}
}

// agreeOn reports whether two times have a field in common, and all those in which it counts.
func agreeOn(f field, a, b *numbers) bool {
	return a[f] == b[f] && (f.isYear() || agreeOn(within[f], a, b))
}

// dateOf returns the reading that a period's path shows.
func (t *Template) dateOf(ordinal int64) time.Time {
	at := t.cal.Date(ordinal)
	if t.isTicks() && t.shown(at) == t.shown(t.cal.Date(ordinal+1)) {
		// A tick that the clock skipped fired in the next one's hour. Its own hour is free.
		return t.cal.Label(ordinal).Time()
	}
	return at
}

// numbersOf returns the fields of a period that the template shows; the others are 0.
func (t *Template) numbersOf(ordinal int64) numbers {
	if t.cal == nil {
		return numbers{}
	}
	return t.shown(t.dateOf(ordinal))
}

func (t *Template) isTicks() bool { return t.cal.Grain() == calendar.Grain{} }

func (t *Template) shown(at time.Time) numbers {
	n := numbersAt(at)
	for f, isShown := range t.has {
		if !isShown {
			n[f] = 0
		}
	}
	return n
}

// wallOf returns the first reading that shows these numbers.
func (t *Template) wallOf(n numbers) calendar.Wall {
	clock := calendar.Wall(n[hour])*calendar.HourSeconds + calendar.Wall(n[minute])*calendar.MinuteSeconds
	switch t.datedBy {
	case dayOfYear:
		return calendar.Date(int(n[year]), 1, int(n[dayOfYear])) + clock
	case week:
		return mondayOf(n[weekYear], n[week]) + clock
	}
	m := n[month]
	if m == 0 {
		m = max(1, 3*n[quarter]-2)
	}
	return calendar.Date(int(n[year]), int(m), int(max(1, n[day]))) + clock
}

// mondayOf returns the start of an ISO week. The first of a year is the one that holds January 4.
func mondayOf(isoYear, isoWeek int16) calendar.Wall {
	sinceMonday := int(calendar.Date(int(isoYear), 1, 4).Time().Weekday()+6) % 7
	return calendar.Date(int(isoYear), 1, 4-sinceMonday+7*int(isoWeek-1))
}

func (t *Template) ordinalOf(n numbers) (int64, bool) {
	wall := t.wallOf(n)
	ordinal, named := t.cal.Named(wall)
	if !t.isTicks() {
		return ordinal, named && t.shown(wall.Time()) == n
	}
	// A path may show less than the whole of a tick's time, so the tick is at or just after it.
	if t.numbersOf(ordinal) == n {
		return ordinal, true
	}
	return ordinal + 1, t.numbersOf(ordinal+1) == n
}

// bounds returns the readings that agree with the leading fields that are known.
func (p *Place) bounds() span.Range {
	n := p.numbers
	y, m := int(n[year]), int(n[month])
	between := func(lo, hi calendar.Wall) span.Range { return span.Range{Lo: int64(lo), Hi: int64(hi)} }
	var start calendar.Wall // of the day
	switch {
	case p.known[year] && p.known[month] && p.known[day]:
		start = calendar.Date(y, m, int(n[day]))
	case p.known[year] && p.known[dayOfYear]:
		start = calendar.Date(y, 1, int(n[dayOfYear]))
	case p.known[weekYear] && p.known[week]:
		return between(mondayOf(n[weekYear], n[week]), mondayOf(n[weekYear], n[week]+1))
	case p.known[year] && p.known[month]:
		return between(calendar.Date(y, m, 1), calendar.Date(y, m+1, 1))
	case p.known[year]:
		return between(calendar.Date(y, 1, 1), calendar.Date(y+1, 1, 1))
	case p.known[weekYear]:
		return between(mondayOf(n[weekYear], 1), mondayOf(n[weekYear]+1, 1))
	default:
		return span.All
	}
	if !p.known[hour] {
		return between(start, start+calendar.DaySeconds)
	}
	start += calendar.Wall(n[hour]) * calendar.HourSeconds
	return between(start, start+calendar.HourSeconds)
}

// settleTime chooses the fields that tell the date. It names those that it would take to tell all periods apart.
func (t *Template) settleTime() (missing []string, err error) {
	finest := finestNeeded(t.cal)
	missing = t.missingOfDate(finest)
	switch {
	case len(missing) == 0:
	case t.has[dayOfYear] && t.has[year]:
		t.datedBy, missing = dayOfYear, nil
	case t.has[dayOfYear]:
		missing = []string{fieldNames[year]}
	case t.has[week]:
		if err := t.checkWeeks(missing); err != nil {
			return nil, err
		}
		t.datedBy, missing = week, nil
		if !t.has[weekYear] {
			missing = []string{fieldNames[weekYear]}
		}
	}
	for f := hour; f <= finest; f++ {
		if !t.has[f] {
			missing = append(missing, fieldNames[f])
		}
	}
	return missing, nil
}

func (t *Template) missingOfDate(finest field) (missing []string) {
	if finest == quarter && (t.has[month] || !t.has[quarter] && t.cal.Grain().Unit == calendar.Month) {
		finest = month // which serves as well, and suits a count of months better
	}
	for f := year; f <= min(finest, day); f++ {
		if !t.has[f] && (f != quarter || finest == quarter) {
			missing = append(missing, fieldNames[f])
		}
	}
	if len(missing) == 3 {
		return []string{fieldNames[date]}
	}
	return missing
}

// checkWeeks refuses periods that ISO weeks cannot name. instead are the fields that would.
func (t *Template) checkWeeks(instead []string) error {
	const weekSeconds = 7 * calendar.DaySeconds
	isWeekly := t.cal.Grain().Unit == calendar.Week
	isRare := t.isTicks() && t.cal.Shortest() >= weekSeconds
	switch {
	case !isWeekly && !isRare:
		return fault.Usagef("{week} names a week, which this dataset's partitions are not").
			WithFix("add %s to the path, or give it grain: week", spell(instead))
	case isWeekly && t.cal.Date(0).Weekday() != time.Monday:
		return fault.Usagef("{week} is the ISO week, which begins on Monday, but this dataset's weeks begin on %s",
			t.cal.Date(0).Weekday()).
			WithFix("name them by their first day with {date}, or set week_start: monday")
	case t.has[year] && !t.has[weekYear]:
		return fault.Usagef("{year} does not go with {week}: the weeks of 2024-01-01 and 2024-12-30 would both be week 01 of 2024").
			WithFix("write {week_year} in place of {year}")
	}
	return nil
}

func finestNeeded(cal *calendar.Calendar) field {
	switch gap, grain := cal.Shortest(), cal.Grain(); {
	case grain.Unit == calendar.Week: // however many, they begin on any day of a month
		return day
	case gap >= 365*calendar.DaySeconds:
		return year
	case grain.Unit == calendar.Month && grain.N%3 != 0: // some begin within a quarter
		return month
	case gap >= 89*calendar.DaySeconds:
		return quarter
	case gap >= 28*calendar.DaySeconds:
		return month
	case gap >= calendar.DaySeconds:
		return day
	case gap >= calendar.HourSeconds:
		return hour
	}
	return minute
}
