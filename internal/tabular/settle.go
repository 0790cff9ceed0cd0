package tabular

import (
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/secret"
)

// Column is how one column of a file is read.
type Column struct {
	Name         string
	Type         Type
	DecimalComma bool
	Order        fieldOrder
	// Plain says that DuckDB reads its values as they are spelt.
	Plain bool
	// Cause, of a column that might have had another type than text, names the cell that decided it.
	Cause string
	// Doubt says that a query may well misread the column, so that Cause deserves a warning.
	Doubt bool
	// Wordy says that nothing in it looks like another type, so that Cause is a last resort.
	Wordy bool
}

// settler turns the evidence of a file's columns into their types.
type settler struct {
	file       *File
	timeFormat string
	// point and comma say that some column can be read only with that decimal separator.
	point, comma bool
	// commaFractions says that such a column has a decimal comma, and not just points, as 10.100.200 has.
	commaFractions bool
}

func newSettler(f *File, columns []*evidence, timeFormat string) *settler {
	s := &settler{file: f, timeFormat: timeFormat}
	for _, e := range columns {
		n := &e.numbers
		if main, mixed := e.mainClass(); main == numbers && !mixed && n.code.Value == "" {
			s.point = s.point || n.point.holds() && !n.comma.holds()
			onlyComma := n.comma.holds() && !n.point.holds()
			s.comma = s.comma || onlyComma
			s.commaFractions = s.commaFractions || onlyComma && n.comma.fractions
		}
	}
	return s
}

// mainClass returns the commonest class but for words, and whether there is any other.
func (e *evidence) mainClass() (main class, mixed bool) {
	main = words
	present := 0
	for c := range classes {
		if e.tallies[c].count == 0 {
			continue
		}
		present++
		if c != words && (main == words || e.tallies[c].count > e.tallies[main].count) {
			main = c
		}
	}
	return main, present > 1
}

// makeText names the cell for whose sake a column is text.
func (s *settler) makeText(c *Column, cell Cell, why string, doubt bool) {
	c.Type = Type{Kind: Text}
	s.explain(c, cell, why, doubt)
}

func (s *settler) explain(c *Column, cell Cell, why string, doubt bool) {
	c.Cause = fmt.Sprintf("%s:%d: %q %s, so the column %s is read as text", s.file.Name, cell.Line, secret.Excerpt(cell.Value, 60), why, c.Name)
	c.Doubt = doubt
}

// column settles a column whose type is not declared.
func (s *settler) column(name string, e *evidence) Column {
	c := Column{Name: name, Plain: e.placeholders.count == 0 && !e.respelled}
	main, mixed := e.mainClass()
	switch {
	case mixed:
		s.mixture(&c, e, main)
	case main == numbers:
		s.numbers(&c, e)
	case main == times:
		s.times(&c, e)
	case main == clocks:
		c.Type.Kind = Clock
	case main == booleans:
		c.Type.Kind = Boolean
	case main == objects || main == lists:
		c.Type = s.contents(e.inside, main)
	case e.tallies[words].count > 0:
		s.words(&c, e.tallies[words].first)
	case e.placeholders.count > 0:
		s.explain(&c, e.placeholders.first, "stands among no other values", false)
		c.Type.Kind = Placeholder
	}
	return c
}

func (s *settler) words(c *Column, first Cell) {
	why := "is not a number or a date"
	if _, isNumber := parseNumber(first.Value, '.'); isNumber && s.file.JSON {
		why = "is a string"
	}
	s.makeText(c, first, why, false)
	c.Wordy = !strings.ContainsAny(first.Value, "0123456789")
}

// mixture settles a column with values of several classes.
func (s *settler) mixture(c *Column, e *evidence, main class) {
	var odd tally
	for other := range classes {
		if other != main {
			odd.merge(e.tallies[other])
		}
	}
	isDirty := odd.count <= min(e.tallies[main].count, enoughWords) && e.numbers.code.Value == ""
	s.makeText(c, odd.first, "is not "+classNames[main], isDirty && !s.file.Exact)
	if e.literals || e.inside != nil {
		c.Type.Kind = Mixed
	}
}

func (s *settler) numbers(c *Column, e *evidence) {
	n := &e.numbers
	if !s.chooseNotation(c, n) {
		return
	}
	chosen := n.chosen(c.DecimalComma)
	c.Type = Type{Kind: Integer, Size: chosen.size}
	c.Plain = c.Plain && !chosen.respelled
	if chosen.fractions {
		c.Type.Kind = Number
	}
	needsScale := chosen.fractions && n.notDouble.Value != ""
	c.Type.Size.Inexact = c.Type.Size.Inexact || needsScale
	// A query prints no noise, and the digests of JSON hold the types of nested values.
	c.Type.Size.Noisy = c.Type.Size.Noisy && e.spellings == anySpelling
	switch {
	case n.code.Value != "":
		s.makeText(c, n.code, "has a leading zero", false)
	case n.maybeCode.Value != "" && !n.measured:
		s.makeText(c, n.maybeCode, "may be a code", false)
	case n.phone.Value != "" && !chosen.fractions && !n.negative:
		s.makeText(c, n.phone, "may be a phone number", false)
	case c.DecimalComma && !chosen.fractions && !s.commaFractions && s.file.Dialect.Delimiter == ',':
		s.makeText(c, n.point.broken, "may be a code", n.differs.Value != "")
	case needsScale && (n.leastScale != chosen.size.Scale || !chosen.size.fitsDecimal()):
		s.makeText(c, n.notDouble, "would not print the same as a number", false)
	case c.Type.IsText() || c.Type.Kind == Integer && chosen.size.Long && !s.file.JSON && !s.file.Exact:
		s.makeText(c, n.longest, "has too many digits for a number", false)
	}
}

func (n *notations) chosen(decimalComma bool) notation {
	if decimalComma {
		return n.comma
	}
	return n.point
}

// chooseNotation settles a column's decimal separator, by its own values if it can. If nothing does, it makes the column text.
func (s *settler) chooseNotation(c *Column, n *notations) bool {
	point, comma := n.point.holds(), n.comma.holds()
	if !point && !comma {
		later := n.point.broken
		if n.comma.broken.Line > later.Line {
			later = n.comma.broken
		}
		s.makeText(c, later, "has another decimal separator than the numbers above it", true)
		return false
	}
	if point != comma || n.differs.Value == "" {
		c.DecimalComma = !point
		return true
	}
	if strings.Contains(n.differs.Value, ",") {
		return s.chooseForComma(c, n.differs)
	}
	s.chooseForPoint(c, n.differs)
	return true
}

// chooseForComma settles a value such as 1,234 by the other columns, and then by what goes with the delimiter.
func (s *settler) chooseForComma(c *Column, cell Cell) bool {
	delimiter := s.file.Dialect.Delimiter
	delimiterTells := delimiter == ',' || delimiter == ';'
	c.DecimalComma = delimiter == ';'
	if s.point == s.comma {
		if !delimiterTells {
			s.makeText(c, cell, "may have a decimal or a thousands separator", true)
		}
		return delimiterTells
	}
	if !delimiterTells || c.DecimalComma != s.comma {
		c.DecimalComma = s.comma
		s.doubtNumber(c, cell, "going by the other columns")
	}
	return true
}

// chooseForPoint settles a value such as 1.250. It reads plainly, so only clear signs make thousands of it.
func (s *settler) chooseForPoint(c *Column, cell Cell) {
	delimiter := s.file.Dialect.Delimiter
	switch {
	case s.point && !s.comma:
	case s.commaFractions && !s.point && delimiter != ',':
		c.DecimalComma = true
		s.doubtNumber(c, cell, "going by the other columns")
	case s.commaFractions || delimiter == ';':
		s.doubtNumber(c, cell, "though its point may group thousands")
	}
}

// doubtNumber tells how a cell that has two readings is read.
func (s *settler) doubtNumber(c *Column, cell Cell, why string) {
	n, _ := c.parseNumber(cell.Value)
	c.Doubt = true
	c.Cause = fmt.Sprintf("%s:%d: %q in the column %s is read as %s, %s; "+
		"if that is wrong, declare the column as text under schema:, and convert it in the query",
		s.file.Name, cell.Line, cell.Value, c.Name, n.append(nil), why)
}

func (c *Column) parseNumber(text string) (number, bool) {
	if c.DecimalComma {
		return parseNumber(text, ',')
	}
	return parseNumber(text, '.')
}

func (s *settler) times(c *Column, e *evidence) {
	c.Type = e.timeType()
	var err error
	c.Order, err = e.orders.settle(s.file.Name, c.Name, s.timeFormat)
	wall := e.kinds[Date]
	wall.note(e.kinds[WallClock])
	switch {
	case err != nil:
		c.Type = Type{Kind: Text}
		c.Cause = err.Error() + "; until then the column is read as text"
		c.Doubt = true
	case c.Type.Kind == Instant && wall.Value != "":
		s.makeText(c, wall, "has no offset, as other times there do", !s.file.Exact)
	case s.file.Exact && e.kinds[Date].Value != "" && e.kinds[WallClock].Value != "":
		s.makeText(c, e.kinds[Date], "has no time of day, as others there do", false)
	case c.Type.Vague:
		s.explain(c, wall, "names no day", false)
	case c.Type.IsText() && c.Type.Kind != Instant:
		s.explain(c, e.fine, "has nanoseconds, which a timestamp keeps only if all are in the years 1678 to 2261", false)
	case c.Type.IsText():
		s.explain(c, e.fine, "has nanoseconds, which a timestamptz would lose", false)
	}
}

func (e *evidence) timeType() Type {
	t := Type{Nanoseconds: e.fine.Value != "", Distant: e.distant, Vague: e.vague, Short: e.short}
	for kind, first := range e.kinds {
		if first.Value != "" {
			t.Kind = Kind(kind)
		}
	}
	return t
}

// timeColumn settles the column that places rows in time. It is a time whatever it holds, except bare years.
func (s *settler) timeColumn(name string, declared Type, e *evidence) (c Column, err error) {
	c = Column{Name: name, Type: e.timeType()}
	c.Type.Kind = max(c.Type.Kind, Date)
	c.Type.Vague = false
	c.Plain = !e.respelled && e.placeholders.count+e.tallies[words].count == 0
	if c.Type.Kind == Instant {
		c.Plain = c.Plain && e.kinds[Date].Value+e.kinds[WallClock].Value == ""
	}
	if c.Type.IsText() {
		c.Type.Nanoseconds = false
		c.Doubt = true
		c.Cause = fmt.Sprintf("%s:%d: the nanoseconds of %q are cut off, since %s is the time column",
			s.file.Name, e.fine.Line, e.fine.Value, name)
	}
	if !e.notYears && e.tallies[times].count > 0 {
		c.Type = Type{Kind: Integer}
	}
	if declared.Kind != Empty {
		c = Column{Name: name, Type: declared, Plain: c.Plain && c.Type.SQL() == declared.SQL()}
	}
	c.Order, err = e.orders.settle(s.file.Name, name, "")
	return c, err
}

// declared settles just how a column's values are spelt. Whether each fits its type shows when it is converted.
func (s *settler) declared(name string, t Type, e *evidence) (c Column, err error) {
	found := s.column(name, e)
	c = Column{Name: name, Type: t}
	size := found.Type.Size
	hasRoom := t.Declared == "DOUBLE" || size.Whole < t.Size.Whole && !size.Boundless
	fits := found.Type.SQL() == t.SQL() || found.Type.Kind == Empty || t.Kind == Number && found.Type.isNumber() && hasRoom
	c.Plain = found.Plain && fits
	if t.IsTime() {
		c.Order, err = e.orders.settle(s.file.Name, name, s.timeFormat)
	}
	if t.isNumber() && !s.chooseNotation(&c, &e.numbers) {
		err = fmt.Errorf("%s, and not as %s", c.Cause, strings.ToLower(t.Declared))
	}
	if t.Kind == Integer && !e.numbers.chosen(c.DecimalComma).fractions {
		c.Doubt = false // the project agrees that the separator groups thousands
	}
	return c, err
}
