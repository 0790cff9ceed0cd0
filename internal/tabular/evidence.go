package tabular

import (
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Cell is a value and its line. The zero Cell is none.
type Cell struct {
	Line  int
	Value string
}

// note keeps the earlier of two cells.
func (c *Cell) note(other Cell) {
	if other.Value != "" && (c.Value == "" || other.Line < c.Line) {
		*c = Cell{other.Line, strings.Clone(other.Value)}
	}
}

// form is what a field's syntax says of it.
type form int8

const (
	loose   form = iota // a cell of a file that anyone may have saved
	absent              // no value
	printed             // a cell that Partita wrote
	quoted              // a JSON string
	literal             // a JSON number, true or false
	nested              // a JSON object or array
)

// class is what one value looks like.
type class int8

const (
	numbers class = iota
	times
	clocks
	booleans
	objects
	lists
	words
	classes
)

var classNames = [classes]string{"a number", "a date", "a time of day", "true or false", "an object", "a list", "text"}

// tally counts the values of one class.
type tally struct {
	count int
	first Cell
}

// role is what the project expects of a column.
type role int8

const (
	anyRole role = iota
	textRole
	// timeRole reads all that it can as a time, bare numbers too.
	timeRole
)

// spellings is which spellings of a time count as one.
type spellings int8

const (
	anySpelling spellings = iota
	isoSpelling
	printedSpelling
)

// enoughWords is when a column is surely text, and no longer a column of numbers with some dirty cells.
const enoughWords = 100

// evidence is what the values of a column, so far, say of its type. That of a file's blocks merges in any order.
type evidence struct {
	role      role
	format    string // of a timeRole's times, if stated
	spellings spellings

	tallies      [classes]tally
	placeholders tally
	// literals says that there are JSON numbers or booleans.
	literals bool
	// respelled says that a strict reader would not take some time.
	respelled bool

	numbers notations

	kinds  [Instant + 1]Cell // the first time of each kind
	orders orders
	fine   Cell // the first time with nanoseconds
	vague  bool
	short  bool
	// distant says that some time is outside the years that 64 bits of nanoseconds span.
	distant bool
	// lastTime spares parsing a run of equal dates.
	lastTime string
	// notYears says that a timeRole has more than bare years.
	notYears bool

	inside  *contents         // of objects and lists
	decoder *jsontext.Decoder // of the same, kept to be used again
	// parts counts the evidence of values inside others, in all the file's columns.
	parts *int
	// isOpaque says that the declared type takes objects and lists whole, so that what they hold does not matter.
	isOpaque bool
}

func (e *evidence) count(c class, cell Cell) { e.tallies[c].add(cell) }

func (t *tally) add(cell Cell) {
	if t.count == 0 {
		t.first.note(cell)
	}
	t.count++
}

func (e *evidence) add(cell Cell, f form) error {
	text := cell.Value
	switch {
	case f == absent || f == loose && text == "":
	case f == nested && e.isOpaque:
		e.count(words, cell)
	case f == nested:
		return e.addNested(cell)
	case e.role == textRole || f != literal && e.tallies[words].count > enoughWords && e.role != timeRole:
		e.count(words, cell)
	case f == loose && e.role == anyRole && e.numbers.addPlain(text):
		e.count(numbers, cell)
	case f != printed && f != literal && e.spellings == anySpelling && IsPlaceholder(text):
		e.placeholders.count++
		e.placeholders.first.note(cell)
	case e.role == timeRole:
		e.notYears = e.notYears || len(text) != len("2006")
		e.count(e.addTime(cell), cell)
	default:
		e.literals = e.literals || f == literal
		e.count(e.classify(cell, f), cell)
	}
	return nil
}

func (e *evidence) classify(cell Cell, f form) class {
	text := cell.Value
	if f != quoted && e.numbers.add(cell, f) {
		return numbers
	}
	if text == "" || f == printed && text != strings.ToLower(text) {
		return words
	}
	if f != quoted && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")) {
		return booleans
	}
	_, iso, isClock := parseClock(text)
	if isClock && e.accepts(text, iso) {
		e.respelled = e.respelled || !iso
		return clocks
	}
	isShort := len(text) < len(time.DateOnly)-2
	if isShort && strings.Count(text, "/") != 2 { // versions such as 1.2.10
		return words
	}
	e.short = e.short || isShort
	return e.addTime(cell)
}

func (e *evidence) accepts(text string, iso bool) bool {
	return e.spellings == anySpelling || iso && (e.spellings == isoSpelling || isPrintedTime(text))
}

// addTime returns times or words.
func (e *evidence) addTime(cell Cell) class {
	text := cell.Value
	if text == e.lastTime && text != "" {
		return times
	}
	var at Time
	if e.format == "" {
		at = parseISO(text)
	}
	iso := at.Valid
	if e.role != timeRole && !e.accepts(text, iso) {
		return words
	}
	if !iso {
		at = e.readRespelled(cell)
	}
	if !at.Valid || at.Numeric && e.role != timeRole {
		return words
	}
	e.noteTime(cell, &at)
	e.respelled = e.respelled || !iso
	e.lastTime = text
	return times
}

// addISO is add for a timeRole's cell that parseISO has read.
func (e *evidence) addISO(cell Cell, at *Time) {
	e.notYears = true
	e.noteTime(cell, at)
	e.count(times, cell)
}

func (e *evidence) noteTime(cell Cell, at *Time) {
	e.kinds[at.Kind()].note(cell)
	if at.At.Nanosecond()%1000 != 0 {
		e.fine.note(cell)
	}
	e.vague = e.vague || at.Vague
	seconds := at.At.Unix()
	e.distant = e.distant || max(seconds, -seconds) >= math.MaxInt64/int64(time.Second)
}

func (e *evidence) readRespelled(cell Cell) Time {
	if e.format != "" {
		return parseFormatted(cell.Value, e.format)
	}
	at, ordered := parseTime(cell.Value, dayFirst)
	if ordered {
		return e.orders.add(cell)
	}
	return at
}

// noteOrder learns only what a time says of the order of day and month.
func (e *evidence) noteOrder(cell Cell) {
	if e.format == "" {
		e.readRespelled(cell)
	}
}

func (t *tally) merge(other tally) {
	t.count += other.count
	t.first.note(other.first)
}

// merge takes in the evidence of other rows of a delimited file.
func (e *evidence) merge(other *evidence) {
	for c := range e.tallies {
		e.tallies[c].merge(other.tallies[c])
	}
	for kind := range e.kinds {
		e.kinds[kind].note(other.kinds[kind])
	}
	e.placeholders.merge(other.placeholders)
	e.numbers.merge(&other.numbers)
	e.orders.merge(&other.orders)
	e.fine.note(other.fine)
	e.respelled = e.respelled || other.respelled
	e.vague = e.vague || other.vague
	e.distant = e.distant || other.distant
	e.short = e.short || other.short
	e.notYears = e.notYears || other.notYears
}

// IsPlaceholder knows what people and programs write for "no value".
func IsPlaceholder(s string) bool {
	switch s {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "-", `\N`:
		return true
	}
	return false
}
