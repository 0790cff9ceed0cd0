package tabular

import (
	"strings"
	"time"
)

// parseISO reads the spellings of a time that DuckDB reads too, and is far quicker than parseTime.
func parseISO(text string) Time {
	const date, clock = len(time.DateOnly), len(time.DateTime)
	if len(text) < date || text[4] != '-' || text[7] != '-' {
		return Time{}
	}
	century, year := twoDigits(text, 0), twoDigits(text, 2)
	r := reading{year: 100*century + year, month: twoDigits(text, 5), day: twoDigits(text, 8)}
	if century < 0 || year < 0 {
		return Time{}
	}
	if len(text) == date {
		return r.time()
	}
	if len(text) < clock || text[date] != ' ' && text[date] != 'T' {
		return Time{}
	}
	rest, ok := r.readISOClock(text[date+1:])
	if !ok || !r.readISOOffset(rest) {
		return Time{}
	}
	return r.time()
}

// twoDigits gives -1 for anything else.
func twoDigits(text string, at int) int {
	if !isDigit(text[at]) || !isDigit(text[at+1]) {
		return -1
	}
	return int(text[at]-'0')*10 + int(text[at+1]-'0')
}

func (r *reading) readISOClock(text string) (rest string, ok bool) {
	if len(text) < len(time.TimeOnly) || text[2] != ':' || text[5] != ':' {
		return "", false
	}
	r.hour, r.minute, r.second, r.hasClock = twoDigits(text, 0), twoDigits(text, 3), twoDigits(text, 6), true
	ok = min(r.hour, r.minute, r.second) >= 0 && r.hour < 24 && r.minute < 60 && r.second < 60
	c := cursor{text[len(time.TimeOnly):]}
	if c.skip(".") {
		fraction := c.digits(9)
		r.nano = nanoseconds(fraction)
		ok = ok && fraction != ""
	}
	return c.rest, ok
}

func (r *reading) readISOOffset(text string) bool {
	r.hasOffset = text != ""
	if text == "" || text == "Z" {
		return true
	}
	if len(text) == len("+01") {
		text += ":00"
	}
	if len(text) != len("+01:00") || text[3] != ':' || text[0] != '+' && text[0] != '-' {
		return false
	}
	hours, minutes := twoDigits(text, 1), twoDigits(text, 4)
	r.offset = hours*3600 + minutes*60
	if text[0] == '-' {
		r.offset = -r.offset
	}
	return min(hours, minutes) >= 0 && hours < 24 && minutes < 60
}

// isPrintedTime reports whether a time or a time of day in ISO's spelling is also in DuckDB's.
func isPrintedTime(text string) bool {
	_, fraction, _ := strings.Cut(text, ".")
	c := cursor{fraction}
	return !strings.ContainsAny(text, "TZ") && !strings.HasSuffix(c.digits(9), "0")
}

// parseClock reads a time of day, such as 21:05:00 or 9:05 PM. iso says that it has the first spelling.
func parseClock(text string) (at time.Time, iso, ok bool) {
	colon := strings.IndexByte(text[:min(3, len(text))], ':')
	if colon < 1 || len(text) < colon+3 || twoDigits(text, colon+1) < 0 {
		return at, false, false
	}
	r := reading{year: 2000, month: 1, day: 1}
	rest, iso := r.readISOClock(text)
	if !iso || rest != "" {
		iso = false
		rest, ok = r.readClock(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	}
	// Text keeps what a TIME cannot, and what only looks like one: 12:345.
	fits := r.hour < 24 && r.second < 60 && !r.hasOffset && r.nano%1000 == 0
	apart := len(text) == colon+3 || !isDigit(text[colon+3])
	t := r.time()
	return t.At, iso, (iso || ok) && rest == "" && t.Valid && fits && apart
}
