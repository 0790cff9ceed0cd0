package tabular

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/span"
)

const directives = "YymdejHIMSfpbBaAzZsFT%"

// CheckFormat says what is wrong with a time_format, if anything.
func CheckFormat(format string) error {
	if format == "" {
		return nil
	}
	hasYear := false
	for rest := format; strings.Contains(rest, "%"); {
		_, rest, _ = strings.Cut(rest, "%")
		rest = strings.TrimPrefix(rest, "-")
		if rest == "" || !strings.Contains(directives, rest[:1]) {
			return fmt.Errorf("time_format %q has an unknown directive; "+
				"use %%Y %%y %%m %%d %%j %%b %%a %%H %%I %%p %%M %%S %%f %%z or %%s", format)
		}
		hasYear = hasYear || strings.Contains("YyFs", rest[:1])
		rest = rest[1:]
	}
	if !hasYear {
		return fmt.Errorf("time_format %q has no year; write it as strftime does, such as \"%%d/%%m/%%Y\"", format)
	}
	return nil
}

// parseFormatted reads text by a format that CheckFormat passed. A time of day
// may follow a format that gives only the date.
func parseFormatted(text, format string) Time {
	c := cursor{strings.ToLower(strings.Join(strings.Fields(text), " "))}
	if format == "%s" {
		seconds, err := strconv.ParseInt(c.rest, 10, 64)
		if err != nil {
			return Time{}
		}
		return Time{At: time.Unix(seconds, 0).UTC(), Instant: true, Numeric: true, Valid: true}
	}
	r := reading{month: 1, day: 1}
	if !r.follow(&c, format) {
		return Time{}
	}
	if c.rest != "" && !r.hasClock {
		var ok bool
		c.rest, ok = r.readClock(strings.TrimLeft(c.rest, " ,t"))
		if !ok {
			return Time{}
		}
	}
	if c.rest != "" {
		return Time{}
	}
	return r.time()
}

func (r *reading) follow(c *cursor, format string) bool {
	for {
		literal, rest, found := strings.Cut(format, "%")
		if !c.skip(strings.ToLower(literal)) {
			return false
		}
		if !found {
			return true
		}
		rest = strings.TrimPrefix(rest, "-")
		if !r.readDirective(c, rest[0]) {
			return false
		}
		format = rest[1:]
	}
}

func (r *reading) readDirective(c *cursor, directive byte) (ok bool) {
	switch directive {
	case 'Y':
		digits := c.digits(4)
		r.year, ok = atoi(digits), len(digits) == 4
	case 'y':
		r.year, ok = fullYear(c.digits(2)), true
	case 'm':
		r.month, ok = c.number(2)
	case 'd', 'e':
		r.day, ok = c.number(2)
	case 'j':
		day, _ := c.number(3)
		date := time.Date(r.year, time.January, day, 0, 0, 0, 0, time.UTC)
		r.month, r.day, ok = int(date.Month()), date.Day(), date.Year() == r.year
	case 'H', 'I':
		r.hour, ok = c.number(2)
		r.hasClock = true
	case 'M':
		r.minute, ok = c.number(2)
	case 'S':
		r.second, ok = c.number(2)
	case 'f':
		r.nano, ok = nanoseconds(c.digits(9)), true
	case 'p':
		ok = r.readMeridiem(c)
	case 'b', 'B':
		r.month, ok = monthNumber(c.word()), true
	case 'a', 'A':
		ok = c.word() != ""
	case 'z', 'Z':
		ok = r.readZone(c)
	case 'F':
		ok = r.follow(c, "%Y-%m-%d")
	case 'T':
		ok = r.follow(c, "%H:%M:%S")
	case '%':
		ok = c.skip("%")
	}
	return ok
}

var literalZone = lazy.Regexp(`(%-?[HMSfTp][:.0]* ?)(Z|UTC|GMT|\+\d\d:?\d\d|-\d\d:\d\d)($|[^A-Za-z0-9])`)

// WithZoneDirective puts %z for a zone that a format spells out, as in %H:%M:%SZ, so that it is heeded.
// One that is always the dataset's own says nothing new, and stays.
func WithZoneDirective(format string, own *calendar.Zone) string {
	found := literalZone().FindStringSubmatch(format)
	var r reading
	if found == nil || !r.readZone(&cursor{strings.ToLower(found[2])}) {
		return format
	}
	sinceEpoch := span.Range{Hi: math.MaxUint32}
	if int(own.Wall(0)) == r.offset && len(own.Transitions(sinceEpoch)) == 0 {
		return format
	}
	return literalZone().ReplaceAllString(format, "${1}%z${3}")
}
