package tabular

import "strings"

// notation is what a column's numbers come to with one decimal separator.
type notation struct {
	// broken is the first number that cannot be read so.
	broken               Cell
	size                 Size
	fractions, respelled bool
}

func (n *notation) add(number number) {
	n.size.widen(number.size())
	n.fractions = n.fractions || !number.isInteger()
	n.respelled = n.respelled || number.respelled
}

func (n *notation) merge(other notation) {
	n.broken.note(other.broken)
	n.size.widen(other.size)
	n.fractions = n.fractions || other.fractions
	n.respelled = n.respelled || other.respelled
}

func (n *notation) holds() bool { return n.broken.Value == "" }

// notations is what a column's numbers say of how they are written.
type notations struct {
	point, comma notation
	// differs is the first number that the two notations read differently.
	differs Cell
	// code is the first with a leading zero, and maybeCode the first like 12e34.
	code, maybeCode Cell
	// phone is the first like +12125550100, whose sign is only a sign if some number is negative.
	phone    Cell
	negative bool
	// longest is the first with more digits than a double is sure to keep.
	longest Cell
	// measured says that some number is surely no code.
	measured bool

	// Of what Partita wrote: the first number that no double prints as, and the fewest digits after a point.
	notDouble  Cell
	leastScale int
	hasScale   bool
}

// addPlain is a short cut for most numbers. It reports whether it has done what add would.
func (n *notations) addPlain(text string) bool {
	whole, scale, ok := plainNumber(text)
	if !ok || !n.point.holds() || scale > 0 && n.comma.holds() {
		return false
	}
	n.negative = n.negative || text[0] == '-'
	n.point.size.Whole = max(n.point.size.Whole, whole)
	n.comma.size.Whole = max(n.comma.size.Whole, whole)
	if scale > 0 {
		n.point.size.Scale = max(n.point.size.Scale, scale)
		n.point.fractions, n.measured = true, true
	}
	return true
}

// add reports whether a cell is a number.
func (n *notations) add(cell Cell, f form) bool {
	withPoint, isPoint := parseNumber(cell.Value, '.')
	if !isPoint && isBoundless(cell.Value) {
		if f == printed && cell.Value != strings.ToLower(cell.Value) {
			return false // a double is printed as nan or inf
		}
		n.point.size.Boundless, n.comma.size.Boundless = true, true
		n.point.fractions, n.comma.fractions = true, true
		return true
	}
	if isPoint && len(withPoint.whole)+len(withPoint.fraction) > doubleDigits || withPoint.exponent != "" {
		n.longest.note(cell)
	}
	if f != loose {
		n.comma.broken.note(cell)
		return isPoint && n.addStrict(cell, withPoint, f)
	}
	withComma, isComma := withPoint, isPoint
	bare := isPoint && !withPoint.pointed && !withPoint.respelled
	if !bare && (!isPoint || n.comma.holds()) {
		withComma, isComma = parseNumber(cell.Value, ',')
	}
	if !isPoint && !isComma {
		return false
	}
	n.negative = n.negative || withPoint.negative
	if cell.Value[0] == '+' && len(withPoint.whole) >= phoneDigits && !strings.ContainsAny(cell.Value, ".,") {
		n.phone.note(cell)
	}
	n.tell(&n.point, cell, withPoint, isPoint)
	n.tell(&n.comma, cell, withComma, isComma)
	if isPoint && isComma && withPoint.pointed != withComma.pointed {
		n.differs.note(cell)
	}
	return true
}

func (n *notations) tell(to *notation, cell Cell, number number, ok bool) {
	switch {
	case !to.holds():
		return
	case !ok:
		to.broken.note(cell)
		return
	case number.isCode():
		n.code.note(cell)
	case number.mayBeCode():
		n.maybeCode.note(cell)
	case !number.isInteger():
		n.measured = true
	}
	to.add(number)
}

// addStrict takes in a number of JSON, or one that Partita wrote, which is text unless it would print the same again.
func (n *notations) addStrict(cell Cell, number number, f form) bool {
	if f == printed {
		unsigned := strings.TrimPrefix(cell.Value, "-")
		isDouble := !number.isInteger() && number.isPrintedDouble(cell.Value)
		negativeZero := number.negative && strings.Trim(unsigned, "0.") == ""
		isDecimal := !number.respelled && !number.isCode() && number.whole != "" && number.exponent == "" &&
			!negativeZero && number.pointed == (number.fraction != "")
		if !isDouble && !isDecimal {
			return false
		}
		if !isDouble {
			n.notDouble.note(cell)
		}
		scale := len(number.fraction)
		if !isDecimal {
			scale = -1
		}
		n.noteScale(scale)
	}
	n.point.add(number)
	return true
}

func (n *notations) noteScale(scale int) {
	if !n.hasScale || scale < n.leastScale {
		n.leastScale, n.hasScale = scale, true
	}
}

func (n *notations) merge(other *notations) {
	n.point.merge(other.point)
	n.comma.merge(other.comma)
	n.differs.note(other.differs)
	n.code.note(other.code)
	n.phone.note(other.phone)
	n.negative = n.negative || other.negative
	n.longest.note(other.longest)
	n.maybeCode.note(other.maybeCode)
	n.notDouble.note(other.notDouble)
	n.measured = n.measured || other.measured
	if other.hasScale {
		n.noteScale(other.leastScale)
	}
}
