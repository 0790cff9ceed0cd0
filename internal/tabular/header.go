package tabular

import (
	"slices"
	"strings"
)

// sampleRecords is how far into a file the delimiter and header are sought.
const sampleRecords = 200

// layout is a guess at how a file begins.
type layout struct {
	dialect Dialect
	// rows are the first that are not blank, and header is a position among them.
	rows   []Row
	header int
	// unsure says that the header could as well be a row of data under the first line.
	unsure bool
	// rival, unless 0, is a later row that could as well be the header.
	rival int
	// score is higher the more the rows look like a table under the header.
	score int
}

// sniff picks the delimiter and the header from the start of a text.
func sniff(text string, backslashes bool, o *Options) layout {
	candidates := "\t;,|\x01" // on a tie, commas are more likely to be part of the values
	rest, hinted := strings.CutPrefix(text, "sep=")
	if hinted && len(rest) > 1 && canDelimit(rest[0]) && (rest[1] == '\n' || rest[1] == '\r') { // Excel's own hint
		candidates = rest[:1]
		text = rest[1:]
	}
	best := layout{score: -1}
	for _, delimiter := range []byte(candidates) {
		l := layout{dialect: Dialect{delimiter, backslashes}}
		l.rows = sample(text, l.dialect)
		if o.Header == NoHeader {
			l.score = countFitting(l.rows, len(o.Schema))
		} else if len(l.rows) > 0 {
			l.findHeader(o.Expected())
		}
		if l.score > best.score {
			best = l
		}
	}
	return best
}

func canDelimit(c byte) bool { return c != '"' && c != '\r' && c != '\n' }

func sample(text string, d Dialect) (rows []Row) {
	s := splitter{Dialect: d, rest: text, line: 1}
	for s.rest != "" && len(rows) < sampleRecords {
		var row Row
		if s.next(&row) != nil {
			break
		}
		if filled(row.Fields) > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func (l *layout) findHeader(expected []string) {
	found := 0
	for i, r := range l.rows {
		// A later row wins only over a title that happens to name a column.
		n := countNamed(r.Fields, expected)
		overTitle := n > 0 && n == found && filled(l.rows[l.header].Fields) == 1 && filled(r.Fields) > 1
		if n > found || overTitle {
			l.header, found = i, n
		}
	}
	if found == 0 {
		l.passOverTitle()
		l.findRival()
	}
	width := len(l.rows[l.header].Fields)
	fitting := countFitting(l.rows[l.header:], width)
	l.score = found * 2 * sampleRecords
	switch {
	case width > 1:
		l.score += 1 + fitting
	case 2*fitting > len(l.rows)-l.header:
		l.score++ // one column, and this delimiter does not cut its values
	}
}

// passOverTitle moves the header down past lines that are no part of the table. No row that may be data is passed.
func (l *layout) passOverTitle() {
	usual := usualReach(l.rows)
	fullest := 0
	for _, r := range l.rows {
		fullest = max(fullest, filled(r.Fields))
	}
	isFull := func(r Row) bool { return len(r.Fields) >= usual && 2*filled(r.Fields) > fullest }
	first := max(0, slices.IndexFunc(l.rows, isFull))
	// A title may be as wide as the table, but then a blank line sets it off.
	for i := first + 1; i < len(l.rows) && !holdsValues(l.rows[i-1].Fields[:1]); i++ {
		if l.followsGap(i) && isFull(l.rows[i]) && l.namesValues(i) && !l.followsGap(i+1) {
			l.header = i
			return
		}
		if l.namesValues(i - 1) {
			break
		}
	}
	if first == 0 || holdsValues(l.rows[first].Fields) {
		return
	}
	if l.cutsOneValue(first) {
		return
	}
	setOff := l.namesValues(first) || l.followsGap(first)
	certain := l.namesValues(first) || l.followsGap(first) && usual > 1
	isTitle := func(r Row) bool { return reach(r.Fields) == 1 && (len(r.Fields) == 1 || usual > 2) }
	if setOff || !slices.ContainsFunc(l.rows[:first], func(r Row) bool { return !isTitle(r) }) {
		l.header, l.unsure = first, !certain
	}
}

// cutsOneValue reports whether a row is in a list of one column, and only happens to hold the delimiter.
func (l *layout) cutsOneValue(i int) bool {
	below := l.rows[i+1:]
	return len(below) > 0 && len(below[0].Fields) == 1 && usualReach(l.rows) == 1 && 2*countFitting(below, 1) >= len(below)
}

// findRival looks just under the header for a row of names, as there is under a title that is as wide as the table.
func (l *layout) findRival() {
	const longestTitle = 4
	for i := l.header + 1; i < len(l.rows) && i <= l.header+longestTitle && !holdsValues(l.rows[i].Fields); i++ {
		fields := l.rows[i].Fields
		if filled(fields) > 1 && filled(fields) >= filled(l.rows[l.header].Fields) && l.namesValues(i) {
			l.rival = i
			return
		}
	}
}

// followsGap reports whether a blank line lies above a row.
func (l *layout) followsGap(i int) bool {
	return i < len(l.rows) && l.rows[i].Line > l.rows[i-1].Line+1+countLines(strings.Join(l.rows[i-1].Fields, ""))
}

// namesValues reports whether a row is all words, one of which stands over a number or a time.
func (l *layout) namesValues(i int) bool {
	if i+1 == len(l.rows) || holdsValues(l.rows[i].Fields) {
		return false
	}
	below := l.rows[i+1].Fields
	for column, name := range l.rows[i].Fields {
		if !IsPlaceholder(name) && column < len(below) && isValue(below[column]) {
			return true
		}
	}
	return false
}

func holdsValues(fields []string) bool { return slices.ContainsFunc(fields, isValue) }

// isValue reports whether a field is a number or a time, as a column's name seldom is.
func isValue(field string) bool {
	_, withPoint := parseNumber(field, '.')
	_, withComma := parseNumber(field, ',')
	at, ordered := parseTime(field, dayFirst)
	return withPoint || withComma || at.Valid || ordered
}

// usualReach is the commonest number of fields in rows, less their empty ones on the right.
func usualReach(rows []Row) (usual int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := reach(r.Fields)
		counts[n]++
		if counts[n] >= counts[usual] {
			usual = n
		}
	}
	return usual
}

// reach counts the fields up to the last that is filled.
func reach(fields []string) int {
	n := len(fields)
	for n > 0 && fields[n-1] == "" {
		n--
	}
	return n
}

func countFitting(rows []Row, width int) (n int) {
	for _, r := range rows {
		if reach(r.Fields) <= width && width <= max(len(r.Fields), 2*reach(r.Fields)-1) {
			n++
		}
	}
	return n
}

func countNamed(fields, names []string) (n int) {
	for _, name := range names {
		if _, ok := Find(fields, name); ok {
			n++
		}
	}
	return n
}

func filled(fields []string) (n int) {
	for _, f := range fields {
		if f != "" {
			n++
		}
	}
	return n
}
