package tabular

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// reading gathers the parts of one date and time.
type reading struct {
	year, month, day           int
	hour, minute, second, nano int
	offset                     int // seconds east of UTC
	hasClock, hasOffset        bool
	lacksDay                   bool
}

func (r *reading) time() Time {
	endOfDay := r.hour == 24 && r.minute+r.second+r.nano == 0
	if r.year < 1 || r.month < 1 || r.month > 12 || r.day < 1 || (r.hour > 23 && !endOfDay) || r.minute > 59 || r.second > 60 {
		return Time{}
	}
	date := time.Date(r.year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC)
	if r.day > 28 && date.Day() != r.day {
		return Time{}
	}
	seconds := r.hour*3600 + r.minute*60 + min(r.second, 59) - r.offset
	at := time.Unix(date.Unix()+int64(seconds), int64(r.nano)).UTC()
	return Time{At: at, Instant: r.hasOffset, DateOnly: !r.hasClock && !r.hasOffset, Vague: r.lacksDay, Valid: true}
}

// parseTime reads any common spelling. ordered says that the answer depends on order.
func parseTime(text string, order fieldOrder) (t Time, ordered bool) {
	t = parseISO(text)
	if t.Valid || !strings.ContainsAny(text, "0123456789") {
		return t, false
	}
	text = strings.ToLower(strings.Join(strings.Fields(strings.TrimPrefix(text, "'")), " "))
	if whole, fraction, _ := strings.Cut(text, "."); allDigits(whole) && (fraction == "" || allDigits(fraction)) && len(whole) >= 4 {
		t = parseNumeric(whole, fraction)
		t.Numeric = t.Valid
		return t, false
	}
	var r reading
	date, clock := cutClock(text)
	if clock != "" {
		rest, ok := r.readClock(clock)
		if !ok {
			return Time{}, false
		}
		date += " " + rest // the year comes last in "Tue Mar 5 10:00:00 UTC 2024"
	}
	ordered, ok := r.readDate(date, order)
	if !ok {
		return Time{}, false
	}
	return r.time(), ordered
}

// parseNumeric reads a bare number, which its length explains.
func parseNumeric(whole, fraction string) Time {
	if layout := compactLayout(len(whole)); layout != "" && strings.Trim(fraction, "0") == "" {
		if at, err := time.Parse(layout, whole); err == nil && at.Year() >= 1900 && at.Year() <= 2200 {
			return Time{At: at, DateOnly: len(whole) <= 8, Valid: true}
		}
	}
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return Time{}
	}
	switch len(whole) {
	case 5: // a spreadsheet's count of days
		part, _ := strconv.ParseFloat("0."+fraction+"0", 64)
		at := time.Date(1899, 12, 30+int(n), 0, 0, int(math.Round(part*86400)), 0, time.UTC)
		return Time{At: at, DateOnly: fraction == "", Valid: true}
	case 9, 10:
		return Time{At: time.Unix(n, int64(nanoseconds(fraction))).UTC(), Instant: true, Valid: true}
	case 12, 13:
		return Time{At: time.UnixMilli(n).UTC(), Instant: true, Valid: true}
	case 15, 16:
		return Time{At: time.UnixMicro(n).UTC(), Instant: true, Valid: true}
	case 18, 19:
		return Time{At: time.Unix(0, n).UTC(), Instant: true, Valid: true}
	}
	return Time{}
}

func compactLayout(digits int) string {
	if digits > 14 || digits%2 == 1 {
		return ""
	}
	return "20060102150405"[:digits]
}

// cutClock splits text where its time of day begins.
func cutClock(text string) (date, clock string) {
	for i := 1; i+1 < len(text); i++ {
		if text[i] == 't' && isDigit(text[i-1]) && isDigit(text[i+1]) {
			return text[:i], text[i+1:]
		}
	}
	end := strings.IndexByte(text, ':')
	if end >= 4 && allDigits(text[end-4:end]) { // a web server's 05/Mar/2024:10:00:00
		return text[:end], text[end+1:]
	}
	if end < 0 && (strings.HasSuffix(text, "am") || strings.HasSuffix(text, "pm")) {
		end = len(strings.TrimRight(text[:len(text)-2], " "))
	}
	if end < 0 {
		if len(text) == 13 && text[4] == '-' && text[7] == '-' { // 2024-03-05 13
			return text[:10], text[11:]
		}
		return text, ""
	}
	start := end
	for start > 0 && isDigit(text[start-1]) {
		start--
	}
	return text[:start], text[start:]
}

// readClock reads a time of day and its zone from the front of text.
func (r *reading) readClock(text string) (rest string, ok bool) {
	c := cursor{text}
	r.hour, ok = c.number(2)
	if !ok {
		return "", false
	}
	r.hasClock = true
	for _, part := range []*int{&r.minute, &r.second} {
		colon := c.skip(":")
		*part, ok = c.number(2)
		if !ok {
			if colon {
				return "", false
			}
			break
		}
	}
	if len(c.rest) > 1 && isDigit(c.rest[1]) && (c.skip(".") || c.skip(",")) {
		r.nano = nanoseconds(c.digits(len(c.rest)))
	}
	c.skip(" ")
	if !r.readMeridiem(&c) {
		return "", false
	}
	c.skip(" ")
	if r.readZone(&c) {
		c.skip(" ")
		if c.skip("(") || c.skip("[") { // the zone's name, after its offset
			return "", true
		}
		c.word()
	}
	return c.rest, true
}

// readMeridiem applies any AM or PM to the hour, and says whether they agree.
func (r *reading) readMeridiem(c *cursor) bool {
	switch {
	case c.skip("am") || c.skip("a.m."):
		if r.hour > 12 {
			return false
		}
		r.hour %= 12
	case c.skip("pm") || c.skip("p.m."):
		r.hour = r.hour%12 + 12
	}
	return true
}

func (r *reading) readZone(c *cursor) bool {
	named := *c
	if hours, ok := zoneHours(named.word()); ok {
		*c, r.offset, r.hasOffset = named, hours*3600, true
	}
	signed, sign := *c, 1
	if signed.skip("-") {
		sign = -1
	} else if !signed.skip("+") {
		return r.hasOffset
	}
	if hours, ok := signed.number(2); ok && hours <= 18 {
		signed.skip(":")
		minutes, _ := signed.number(2)
		*c, r.offset, r.hasOffset = signed, sign*(hours*3600+minutes*60), true
	}
	return r.hasOffset
}

// zoneHours knows the abbreviations that mean one thing; CST, BST and IST do not.
func zoneHours(name string) (int, bool) {
	switch name {
	case "z", "utc", "gmt", "ut":
		return 0, true
	case "cet":
		return 1, true
	case "cest", "eet":
		return 2, true
	case "jst":
		return 9, true
	case "edt":
		return -4, true
	case "est":
		return -5, true
	case "mdt":
		return -6, true
	case "mst", "pdt":
		return -7, true
	case "pst":
		return -8, true
	}
	return 0, false
}

// readDate reads a date in numbers, with a month's name, or as a quarter or ISO week.
func (r *reading) readDate(text string, order fieldOrder) (ordered, ok bool) {
	var numbers []string
	var period string
	for c := (cursor{text}); c.rest != ""; {
		if n := c.digits(len(c.rest)); n != "" {
			numbers = append(numbers, n)
			continue
		}
		switch word := c.word(); {
		case word == "":
			if !strings.ContainsRune(" -/.,_", rune(c.rest[0])) {
				return false, false
			}
			c.rest = c.rest[1:]
		case word == "q" || word == "w":
			period = word
		case monthNumber(word) > 0 && r.month == 0:
			r.month = monthNumber(word)
		case !isFiller(word):
			return false, false
		}
	}
	if len(numbers) == 1 && len(numbers[0]) == 8 {
		numbers = []string{numbers[0][:4], numbers[0][4:6], numbers[0][6:]}
	}
	if len(numbers) == 0 || len(numbers) > 3 {
		return false, false
	}
	first, last := numbers[0], numbers[len(numbers)-1]
	r.day = 1
	r.lacksDay = len(numbers) == 1 || len(numbers) == 2 && r.month == 0
	switch {
	case len(numbers) == 1:
		r.year = atoi(first)
		return false, len(first) == 4 && period == ""
	case len(numbers) == 2:
		if len(first) == 4 {
			first, last = last, first
		}
		if r.month > 0 {
			r.year, r.day = fullYear(last), atoi(first)
			return false, period == ""
		}
		r.year = atoi(last)
		return false, len(last) == 4 && r.setPeriod(period, atoi(first))
	case r.month > 0 || period != "":
		return false, false
	case len(first) == 4:
		r.year, r.month, r.day = atoi(first), atoi(numbers[1]), atoi(last)
		return false, true
	case order == dayFirst:
		r.year, r.month, r.day = fullYear(last), atoi(numbers[1]), atoi(first)
	case order == monthFirst:
		r.year, r.month, r.day = fullYear(last), atoi(first), atoi(numbers[1])
	case strings.Count(text, "-") == 2 && len(last) == 2:
		r.year, r.month, r.day = fullYear(first), atoi(numbers[1]), atoi(last)
	}
	return true, true
}

// setPeriod moves to the start of the year's nth quarter ("q"), ISO week ("w") or month.
func (r *reading) setPeriod(period string, n int) bool {
	switch period {
	case "q":
		r.month = 3*n - 2
	case "w":
		fourth := time.Date(r.year, time.January, 4, 0, 0, 0, 0, time.UTC)
		monday := fourth.AddDate(0, 0, 7*(n-1)-(int(fourth.Weekday())+6)%7)
		r.year, r.month, r.day = monday.Year(), int(monday.Month()), monday.Day()
		_, week := monday.ISOWeek()
		return week == n
	default:
		r.month = n
	}
	return true
}

func monthNumber(word string) int {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return int(m)
		}
	}
	return 0
}

// isFiller says whether a word may stand in a date and add nothing to it.
func isFiller(word string) bool {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return strings.Contains(" st nd rd th of at 年 月 日 ", " "+word+" ")
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// fullYear reads two digits as POSIX does, and gives 0 for other lengths than 2 and 4.
func fullYear(digits string) int {
	switch n := atoi(digits); {
	case len(digits) == 4:
		return n
	case len(digits) != 2:
		return 0
	case n >= 69:
		return 1900 + n
	default:
		return 2000 + n
	}
}
