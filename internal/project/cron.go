package project

import (
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
)

// ParseSchedule reads five-field cron, or a word such as @daily.
func ParseSchedule(text string) (calendar.Cron, error) {
	const fix = `write minute, hour, day, month and weekday, such as "0 2 * * mon-fri", or one of @hourly, @daily, @weekly, @monthly and @yearly`
	parts := strings.Fields(strings.ToLower(text))
	switch {
	case strings.Contains(text, "="):
		return calendar.Cron{}, fault.Usagef("%q names a zone", text).WithFix("set the dataset's timezone, and keep only the five fields here")
	case len(parts) == 5:
		parts[4] = sundayAsZero(parts[4])
	case len(parts) != 1 || parts[0][0] != '@':
		return calendar.Cron{}, fault.Usagef("%q is not five fields of cron", text).WithFix(fix)
	}
	schedule, err := cron.ParseStandard(strings.Join(parts, " "))
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": strconv.")
		return calendar.Cron{}, fault.Usagef("cannot read %q as cron: %s", text, cause).WithFix(fix)
	}
	spec := schedule.(*cron.SpecSchedule) // the other kind is "@every DURATION", which has two fields
	const star = 1 << 63                  // the parser's mark on a field that is not restricted
	return calendar.Cron{
		Minutes:   spec.Minute &^ star,
		Hours:     spec.Hour &^ star,
		Days:      spec.Dom &^ star,
		Months:    spec.Month &^ star,
		Weekdays:  spec.Dow &^ star,
		EitherDay: (spec.Dom|spec.Dow)&star == 0,
	}, nil
}

// sundayAsZero rewrites the weekday field for a parser that has no Sunday at the week's end.
func sundayAsZero(weekdays string) string {
	terms := strings.Split(weekdays, ",")
	for i, term := range terms {
		days, stride, hasStride := strings.Cut(term, "/")
		from, to, _ := strings.Cut(days, "-")
		if from == "7" {
			terms[i] = "0" + term[1:]
			if to == "7" {
				terms[i] = "0"
			}
			continue
		}
		first, known := weekdayNumber(from)
		step, err := strconv.Atoi(stride)
		if !hasStride {
			step, err = 1, nil
		}
		if !known || err != nil || step < 1 || to != "7" && (to != "sun" || first == 0) {
			continue
		}
		var list []string
		for day := first; day <= 7; day += min(step, 8) {
			list = append(list, strconv.Itoa(day%7))
		}
		terms[i] = strings.Join(list, ",")
	}
	return strings.Join(terms, ",")
}

func weekdayNumber(text string) (int, bool) {
	if n, err := strconv.Atoi(text); err == nil {
		return n, 0 <= n && n <= int(time.Saturday)
	}
	day, err := parseWeekday(text)
	return int(day), err == nil
}
