package tabular

import (
	"strconv"
	"strings"
	"unicode"
)

// cursor takes pieces off the front of a text.
type cursor struct{ rest string }

func (c *cursor) skip(prefix string) (ok bool) {
	c.rest, ok = strings.CutPrefix(c.rest, prefix)
	return ok
}

func (c *cursor) digits(most int) string {
	n := 0
	for n < most && n < len(c.rest) && isDigit(c.rest[n]) {
		n++
	}
	return c.take(n)
}

func (c *cursor) number(mostDigits int) (int, bool) {
	digits := c.digits(mostDigits)
	return atoi(digits), digits != ""
}

func (c *cursor) word() string {
	return c.take(len(c.rest) - len(strings.TrimLeftFunc(c.rest, unicode.IsLetter)))
}

func (c *cursor) take(n int) string {
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func nanoseconds(fraction string) int { return atoi((fraction + "000000000")[:9]) }

// atoi gives 0, which is no year, month or day, for a number that is too large.
func atoi(digits string) int {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func allDigits(s string) bool {
	c := cursor{s}
	return c.digits(len(s)) != "" && c.rest == ""
}
