package scaffold

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
)

// rhythm is a calendar, and how well some times fill it.
type rhythm struct {
	cal       *calendar.Calendar
	weekStart time.Weekday
	// days is the value of `expect: {days: …}`, or "" for all days.
	days        string
	first, last string // ids
	// present counts the periods that have data, and expected all those that should, from the first to the last.
	present, expected int64
}

func (r rhythm) isDense() bool { return 2*r.present > r.expected }

// isPlain reports whether the times need no excuse. With day and month swapped, any dates keep to a few days of the month.
func (r rhythm) isPlain() bool { return r.isDense() && !hasDigit(r.days) }

// grains are those worth proposing, coarsest first.
var grains = []calendar.Grain{
	{Unit: calendar.Year, N: 1}, {Unit: calendar.Month, N: 6}, {Unit: calendar.Quarter, N: 1}, {Unit: calendar.Month, N: 2},
	{Unit: calendar.Month, N: 1}, {Unit: calendar.Week, N: 4}, {Unit: calendar.Week, N: 2}, {Unit: calendar.Week, N: 1},
	{Unit: calendar.Day, N: 1},
	{Unit: calendar.Hour, N: 12}, {Unit: calendar.Hour, N: 8}, {Unit: calendar.Hour, N: 6}, {Unit: calendar.Hour, N: 4},
	{Unit: calendar.Hour, N: 3}, {Unit: calendar.Hour, N: 2}, {Unit: calendar.Hour, N: 1},
	{Unit: calendar.Minute, N: 30}, {Unit: calendar.Minute, N: 20}, {Unit: calendar.Minute, N: 15},
	{Unit: calendar.Minute, N: 10}, {Unit: calendar.Minute, N: 5},
}

// fitRhythm returns the coarsest calendar whose periods begin at all of some times, and are mostly filled by them.
// Failing that, or if only is set, it is that of the unit in which the times are given. They are sorted and distinct.
func fitRhythm(times []time.Time, unit calendar.Unit, only bool) rhythm {
	for _, grain := range grains {
		// Fewer times than this fit a grain by chance.
		fewest := 3
		if grain.Unit > calendar.Day && grain.N > 1 {
			fewest = 5
		}
		if only || grain.Unit < unit || len(times) < fewest {
			continue
		}
		if r, fits := measure(times, grain); fits && r.isDense() {
			return r
		}
	}
	r, _ := measure(times, unit.Grain())
	return r
}

// measure reports whether each time begins a period of a grain, and how they fill it.
func measure(times []time.Time, grain calendar.Grain) (r rhythm, fits bool) {
	frame := calendar.DefaultFrame
	if grain.Unit == calendar.Week {
		frame.WeekStart = times[0].Weekday()
		start, _ := calendar.ParseMoment(times[0].Format(time.DateOnly)) // it is a date
		frame = frame.CountingFrom(start)
	}
	cal := frame.Calendar(grain)
	if slices.ContainsFunc(times, func(t time.Time) bool { return cal.Start(cal.At(t.Unix())) != t.Unix() }) {
		return r, false
	}
	first, last := cal.At(times[0].Unix()), cal.At(times[len(times)-1].Unix())
	r = rhythm{
		cal: cal, weekStart: frame.WeekStart, first: cal.ID(first), last: cal.ID(last),
		present: int64(len(times)), expected: last - first + 1,
	}
	if grain.Unit <= calendar.Day && r.present < r.expected {
		var idleDays int64
		r.days, idleDays = expectedDays(times)
		r.expected -= idleDays * calendar.DaySeconds / grain.Shortest()
	}
	return r, true
}

// cycle is a way to number days that comes round again.
type cycle struct {
	number func(time.Time) int
	spell  func(numbers []int) string
	// rounds is how often a day must have had no data for that to be a rule.
	rounds int
}

const lastOfMonth = 32

var cycles = []cycle{
	{func(t time.Time) int { return int(t.Weekday()+6) % 7 }, spellWeekdays, 2},
	{time.Time.Day, spellMonthDays, 3},
	{func(t time.Time) int {
		if t.AddDate(0, 0, 1).Day() == 1 {
			return lastOfMonth
		}
		return t.Day()
	}, spellMonthDays, 3},
}

// expectedDays finds the days of the week or month to which some times keep, and counts the other days among them.
func expectedDays(times []time.Time) (days string, idle int64) {
	const day = 24 * time.Hour
	filled := map[int64]bool{}
	for _, t := range times {
		filled[t.Truncate(day).Unix()] = true
	}
	for _, c := range cycles {
		passed, had := map[int]int{}, map[int]int{}
		for t := times[0].Truncate(day); !t.After(times[len(times)-1]); t = t.Add(day) {
			passed[c.number(t)]++
			if filled[t.Unix()] {
				had[c.number(t)]++
			}
		}
		if numbers, others := c.keptTo(passed, had); others > idle {
			days, idle = c.spell(numbers), others
		}
	}
	return days, idle
}

// keptTo returns the numbers that mostly have data, and counts the days of the others, if those never have any.
func (c cycle) keptTo(passed, had map[int]int) (numbers []int, idle int64) {
	mostRounds := 0
	for number, count := range passed {
		switch {
		case had[number] == 0:
			idle += int64(count)
			mostRounds = max(mostRounds, count)
		case 2*had[number] <= count || had[number] < c.rounds:
			return nil, 0
		default:
			numbers = append(numbers, number)
		}
	}
	// A day or two that are absent from each of a few rounds are more likely gaps.
	if len(passed)-len(numbers) < min(2, len(numbers)) && mostRounds < 2*c.rounds || len(passed) > 7 && len(numbers) > 4 {
		return nil, 0
	}
	slices.Sort(numbers)
	return numbers, idle
}

func spellWeekdays(numbers []int) string {
	names := make([]string, len(numbers))
	for i, n := range numbers {
		names[i] = strings.ToLower(time.Weekday((n + 1) % 7).String()[:3])
	}
	if last := len(numbers) - 1; last > 1 && numbers[last]-numbers[0] == last {
		return names[0] + "-" + names[last]
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func spellMonthDays(numbers []int) string {
	names := make([]string, len(numbers))
	for i, n := range numbers {
		names[i] = strconv.Itoa(n)
		if n == lastOfMonth {
			names[i] = "last"
		}
	}
	return "[" + strings.Join(names, ", ") + "]"
}
