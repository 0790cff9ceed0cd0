package project

import (
	"cmp"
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
	var floating calendar.FloatingDays
	var onlyFloatingDays, onlyFloatingWeekdays bool
	switch {
	case strings.Contains(text, "="):
		return calendar.Cron{}, fault.Usagef("%q names a zone", text).
			WithFix("set the dataset's timezone, and keep only the five fields here")
	case len(parts) == 5:
		var err error
		if floating, err = takeFloatingDays(&parts[2], &parts[4]); err != nil {
			return calendar.Cron{}, err
		}
		// The parser takes no empty field, so it gets one that is restricted, whose bits are then dropped.
		onlyFloatingDays, onlyFloatingWeekdays = parts[2] == "", parts[4] == ""
		parts[2], parts[4] = cmp.Or(parts[2], "1"), sundayAsZero(cmp.Or(parts[4], "1"))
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
	if onlyFloatingDays {
		spec.Dom = 0
	}
	if onlyFloatingWeekdays {
		spec.Dow = 0
	}
	return calendar.Cron{
		Minutes:   spec.Minute &^ star,
		Hours:     spec.Hour &^ star,
		Days:      spec.Dom &^ star,
		Months:    spec.Month &^ star,
		Weekdays:  spec.Dow &^ star,
		EitherDay: (spec.Dom|spec.Dow)&star == 0,
		Floating:  floating,
	}, nil
}

// takeFloatingDays takes L and LW out of the field of days, and the likes of 5L and 1#1 out of that of weekdays.
func takeFloatingDays(days, weekdays *string) (floating calendar.FloatingDays, err error) {
	var rest []string
	for term := range strings.SplitSeq(*days, ",") {
		switch {
		case term == "l":
			floating.Last = true
		case term == "lw":
			floating.LastWeekday = true
		case strings.ContainsAny(term, "lw#"):
			return floating, fault.Usagef("cannot read %q as a day of the month", strings.ToUpper(term)).
				WithFix("write 1 to 31, L for the last day, or LW for the last weekday")
		default:
			rest = append(rest, term)
		}
	}
	*days = strings.Join(rest, ",")

	rest = nil
	for term := range strings.SplitSeq(*weekdays, ",") {
		if !strings.ContainsAny(term, "l#") {
			rest = append(rest, term)
		} else if !addFloatingWeekday(&floating, term) {
			return floating, fault.Usagef("cannot read %q as a day of the week", strings.ToUpper(term)).
				WithFix("write 5L for a month's last Friday, or 1#1 to 1#5 for its first to its fifth Monday")
		}
	}
	*weekdays = strings.Join(rest, ",")
	return floating, nil
}

// addFloatingWeekday reports whether it could read a term.
func addFloatingWeekday(floating *calendar.FloatingDays, term string) bool {
	name, place, isNth := strings.Cut(term, "#")
	if !isNth {
		name = strings.TrimSuffix(term, "l")
	}
	if name == "7" {
		name = "0"
	}
	day, known := weekdayNumber(name)
	nth, _ := strconv.Atoi(place)
	switch {
	case !known:
		return false
	case !isNth:
		floating.LastOf |= 1 << day
	case 1 <= nth && nth <= len(floating.NthOf):
		floating.NthOf[nth-1] |= 1 << day
	default:
		return false
	}
	return true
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
