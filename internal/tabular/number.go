package tabular

import (
	"math"
	"net/netip"
	"strconv"
	"strings"
)

const (
	// doubleDigits is how many digits any double keeps, and decimalDigits how many a decimal does.
	doubleDigits  = 15
	decimalDigits = 38
	// roundDigits is so few that a number of 17 is not by chance the double of one that short.
	roundDigits = 10
	// phoneDigits is the fewest that a phone number has, with its country's.
	phoneDigits = 8
)

// number is a number's digits, as written.
type number struct {
	negative        bool
	whole, fraction string
	exponent        string // with its e
	// pointed says that it has a decimal separator, and respelled that a strict reader would not take it.
	pointed, respelled bool
}

var groupSeparators = []string{",", ".", " ", "\u00a0", "\u202f", "'", "\u2019"}

// parseNumber reads a number that may have grouped thousands.
func parseNumber(text string, decimal byte) (n number, ok bool) {
	c := cursor{text}
	if text == "" || !isDigit(text[0]) {
		n.respelled = c.skip("\u2212")
		n.negative = n.respelled || c.skip("-")
		if !n.negative {
			n.respelled = c.skip("+")
		}
	}
	n.whole = c.digits(len(c.rest))
	if c.rest == "" {
		return n, n.whole != ""
	}
	if c.rest[0] != decimal && !n.readGroups(&c, decimal) {
		return n, false
	}
	if c.rest != "" && c.rest[0] == decimal {
		c.take(1)
		n.pointed = true
		n.respelled = n.respelled || decimal != '.'
		n.fraction = c.digits(len(c.rest))
	}
	if n.whole == "" && n.fraction == "" {
		return n, false
	}
	n.exponent = c.rest
	if c.skip("e") || c.skip("E") {
		_ = c.skip("-") || c.skip("+")
		return n, allDigits(c.rest) && len(c.rest) <= 3
	}
	return n, c.rest == ""
}

// plainNumber counts the digits of a number like 12 or -0.5, which any double keeps, and which is no code.
func plainNumber(text string) (whole, scale int, ok bool) {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || len(digits) > doubleDigits || text == "-0" {
		return 0, 0, false
	}
	whole = len(digits)
	for i := range len(digits) {
		switch {
		case isDigit(digits[i]):
		case digits[i] == '.' && scale == 0 && i > 0 && i < len(digits)-1:
			whole, scale = i, len(digits)-i-1
		default:
			return 0, 0, false
		}
	}
	return whole, scale, whole == 1 || digits[0] != '0'
}

// readGroups adds any groups of thousands to the whole part, and reports whether they are sound.
func (n *number) readGroups(c *cursor, decimal byte) bool {
	if n.whole == "" || len(n.whole) > 3 || n.whole[0] == '0' {
		return true
	}
	if _, err := netip.ParseAddr(n.whole + c.rest); err == nil {
		return false // 192.168.100.200
	}
	for _, separator := range groupSeparators {
		if separator[0] == decimal || !strings.HasPrefix(c.rest, separator) {
			continue
		}
		groups := c.rest
		for c.skip(separator) {
			if len(c.digits(4)) != 3 {
				return false
			}
		}
		n.whole += strings.ReplaceAll(groups[:len(groups)-len(c.rest)], separator, "")
		n.respelled = true
		break
	}
	return true
}

// isCode reports whether a number has a leading zero, which only text would keep.
func (n number) isCode() bool { return len(n.whole) > 1 && n.whole[0] == '0' }

// mayBeCode reports whether a number reads like 12e34, as a hexadecimal id can.
func (n number) mayBeCode() bool { return n.exponent != "" && !n.pointed && isDigit(n.exponent[1]) }

func (n number) isInteger() bool { return !n.pointed && n.exponent == "" }

// append spells a number as any program reads it.
func (n number) append(to []byte) []byte {
	if n.negative {
		to = append(to, '-')
	}
	to = append(to, n.whole...)
	if n.fraction != "" {
		to = append(append(to, '.'), n.fraction...)
	}
	return append(to, n.exponent...)
}

// double is the nearest double, or an infinity.
func (n number) double() float64 {
	var buffer [48]byte
	f, _ := strconv.ParseFloat(string(n.append(buffer[:0])), 64)
	return f
}

// size returns what it takes to hold a number.
func (n number) size() Size {
	s := Size{Whole: len(n.whole), Scale: len(n.fraction)}
	if n.exponent == "" && s.Whole+s.Scale <= doubleDigits {
		return s
	}
	if n.exponent != "" {
		shift, _ := strconv.Atoi(n.exponent[1:])
		s.Whole, s.Scale = max(0, s.Whole+shift), max(0, s.Scale-shift)
	}
	if n.isInteger() && s.Whole >= 19 {
		_, err := strconv.ParseInt(string(n.append(nil)), 10, 64)
		s.Long = err != nil
	}
	written := strings.TrimLeft(n.whole+n.fraction, "0")
	digits := strings.TrimRight(written, "0")
	f := n.double()
	s.Inexact = digitsOf(f, -1) != digits
	s.NoDouble = s.Inexact && digitsOf(f, len(written)-1) != digits
	s.Noisy = s.Inexact && !s.NoDouble && !n.isInteger() && len(digitsOf(f, -1)) <= roundDigits
	return s
}

// digitsOf returns a double's significant digits, to some precision, or with -1 the fewest that tell it.
func digitsOf(f float64, precision int) string {
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(f), 'e', precision, 64), "e")
	return strings.TrimRight(strings.Replace(mantissa, ".", "", 1), "0")
}

// appendValue spells a number in the one way that all spellings of its value share. Ledgers hold hashes of it.
func (n number) appendValue(to []byte) []byte {
	short := n.exponent == "" && len(n.whole)+len(n.fraction) <= doubleDigits
	if !short && !n.isInteger() && !n.size().NoDouble {
		return strconv.AppendFloat(to, n.double(), 'f', -1, 64)
	}
	for len(n.whole) > 1 && n.whole[0] == '0' {
		n.whole = n.whole[1:]
	}
	if n.whole == "" {
		n.whole = "0"
	}
	if n.fraction != "" {
		n.fraction = strings.TrimRight(n.fraction, "0")
	}
	n.negative = n.negative && (n.pointed || n.whole != "0")
	return n.append(to)
}

// isPrintedDouble reports whether a text is how DuckDB prints some double.
func (n number) isPrintedDouble(text string) bool {
	f := n.double()
	if size := math.Abs(f); f != 0 && (size < 1e-4 || size >= 1e16) {
		return text == strconv.FormatFloat(f, 'e', -1, 64)
	}
	shortest := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(shortest, ".") {
		shortest += ".0"
	}
	return text == shortest
}

// isBoundless knows the words for infinity, and for what is not a number.
func isBoundless(text string) bool {
	switch strings.TrimPrefix(text, "-") {
	case "inf", "Inf", "Infinity", "nan", "NaN":
		return true
	}
	return false
}
