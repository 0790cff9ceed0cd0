package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/fault"
)

// No step or duration may be longer than the years that users may write.
const longestSeconds = (LastYear - FirstYear + 1) * 366 * DaySeconds

// Duration is a length of time in the calendar's units, such as 1mo2d3h.
type Duration struct {
	Months, Days, Seconds int64
	// BareM records that months were written "m", which some places refuse as ambiguous.
	BareM bool
}

// ParseDuration reads counts and units that add up: 1d2h, 90min, 1 week.
func ParseDuration(text string) (d Duration, err error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "-") || strings.HasPrefix(rest, "+") {
		return d, fault.Usagef("duration %q has a sign", text).WithFix("write it without one")
	}
	if rest == "0" {
		return d, nil
	}
	for first := true; first || rest != ""; first = false {
		var digits, word string
		digits, word, rest = nextTerm(rest)
		n, err := strconv.ParseInt(digits, 10, 32)
		unit, known := ParseUnit(word)
		isSeconds := word == "s" || word == "sec" || word == "second" || word == "seconds"
		if err != nil || !known && !isSeconds {
			return d, fault.Usagef("cannot read %q as a duration", text).
				WithFix("write counts and units (min, h, d, w, mo, q, y), such as 2h or 1d12h")
		}
		term := Duration{Seconds: n}
		if known {
			term = unit.times(n)
		}
		d.Months, d.Days, d.Seconds = d.Months+term.Months, d.Days+term.Days, d.Seconds+term.Seconds
		d.BareM = d.BareM || word == "m"
		if d.Shortest() > longestSeconds {
			return d, tooLong(text)
		}
	}
	return d, nil
}

// ParseElapsed reads a timeout or a pause. No one waits for months, so here m is minutes.
func ParseElapsed(text string) (time.Duration, error) {
	if elapsed, err := time.ParseDuration(text); err == nil && elapsed >= 0 {
		return elapsed, nil
	}
	d, err := ParseDuration(text)
	if err != nil || d.Months != 0 || d.Shortest() > 100*365*DaySeconds {
		return 0, fault.Usagef("cannot read %q as a length of time", text).
			WithFix("write a count and a unit (s, min, h, d), such as 30s or 2h")
	}
	return time.Duration(d.Shortest()) * time.Second, nil
}

func nextTerm(text string) (digits, word, rest string) {
	digits, rest = leadingDigits(text)
	rest = strings.TrimLeft(rest, " ")
	end := strings.IndexAny(rest+" ", "0123456789 ")
	return digits, strings.ToLower(rest[:end]), strings.TrimLeft(rest[end:], " ")
}

func tooLong(text string) error {
	return fault.Usagef("%q is longer than the years %d to %d", text, FirstYear, LastYear).WithFix("use a smaller count")
}

// IsZero reports whether d has no length.
func (d Duration) IsZero() bool { return d.Months == 0 && d.Days == 0 && d.Seconds == 0 }

// Shortest is the least that d can measure on the wall clock, in seconds.
func (d Duration) Shortest() int64 { return (d.Months*28+d.Days)*DaySeconds + d.Seconds }

// Negated returns d with its direction turned.
func (d Duration) Negated() Duration {
	return Duration{Months: -d.Months, Days: -d.Days, Seconds: -d.Seconds}
}

// Before takes d off a reading, months first.
func (d Duration) Before(w Wall) Wall {
	return w.AddMonths(-d.Months) - Wall(d.Days*DaySeconds+d.Seconds)
}

func (d Duration) String() string {
	text := ""
	for _, term := range []struct {
		n    int64
		unit string
	}{{d.Months, "mo"}, {d.Days, "d"}, {d.Seconds / HourSeconds, "h"}, {d.Seconds % HourSeconds / 60, "min"}, {d.Seconds % 60, "s"}} {
		if term.n != 0 {
			text += fmt.Sprint(term.n, term.unit)
		}
	}
	if text == "" {
		return "0"
	}
	return text
}

// Step is a count of periods back in time; a negative count goes forward.
// The zero Step is a bare 0, which has no unit.
type Step struct {
	N    int64
	Unit Unit
	// BareM records that months were written "m".
	BareM bool
}

// ParseStep reads 0, 7d, "1 month before" or "2h after".
func ParseStep(text string) (Step, error) {
	rest := strings.TrimSpace(text)
	if unsigned := strings.TrimLeft(rest, "+-"); unsigned != rest {
		return Step{}, fault.Usagef("step %q has a sign", text).
			WithFix("write \"%s before\" to count back, or \"%s after\" to count forward", unsigned, unsigned)
	}
	if rest == "0" {
		return Step{}, nil
	}
	digits, word, rest := nextTerm(rest)
	n, err := strconv.ParseInt(digits, 10, 32)
	unit, known := ParseUnit(word)
	direction := strings.ToLower(rest)
	if err != nil || !known || direction != "" && direction != "before" && direction != "after" {
		return Step{}, fault.Usagef("cannot read %q as a step", text).
			WithFix("write a count and one unit (min, h, d, w, mo, q, y), such as 7d or \"2h after\"")
	}
	if n*unit.Grain().Shortest() > longestSeconds {
		return Step{}, tooLong(text)
	}
	if direction == "after" {
		n = -n
	}
	return Step{N: n, Unit: unit, BareM: word == "m"}, nil
}

func (s Step) String() string {
	if s.N < 0 {
		return fmt.Sprint(-s.N, s.Unit.Short(), " after")
	}
	return fmt.Sprint(s.N, s.Unit.Short())
}

// Duration returns the step's length.
func (s Step) Duration() Duration { return s.Unit.times(s.N) }

func (u Unit) times(n int64) Duration {
	switch {
	case u < Day:
		return Duration{Seconds: n * u.Grain().Shortest()}
	case u < Month:
		return Duration{Days: n * u.Grain().Shortest() / DaySeconds}
	}
	return Duration{Months: n * u.months()}
}

func (u Unit) months() int64 { return [...]int64{Month: 1, Quarter: 3, Year: 12}[u] }
