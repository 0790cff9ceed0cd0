package tabular

import (
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/lazy"
)

// mostSpare is how many spare fields are told apart.
const mostSpare = 8

// oddities is what the rows of a delimited file show that may not be as it was meant.
type oddities struct {
	// short counts the rows that lack fields, and bySpare all rows, by how many empty fields they have past the header's.
	short   tally
	bySpare [mostSpare + 1]tally
	// joined is the first row that seems to be several.
	joined Cell
	last   Row
}

func (o *oddities) add(row *Row) {
	place := Cell{row.Line, "row"}
	if row.lacks > 0 {
		o.short.add(place)
	}
	o.bySpare[min(row.spare, mostSpare)].add(place)
	if row.joined {
		o.joined.note(place)
	}
	o.last.Line = row.Line
	o.last.Fields = append(o.last.Fields[:0], row.Fields...)
}

func (o *oddities) merge(other *oddities) {
	o.short.merge(other.short)
	for spare, rows := range other.bySpare {
		o.bySpare[spare].merge(rows)
	}
	o.joined.note(other.joined)
	if other.last.Line > o.last.Line {
		o.last = other.last
	}
}

var totalLabel = lazy.Regexp(`(?i)^(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt(summe)?|итого|合計|合计)\s*(\(.*\))?:?$`)

func (o *oddities) report(f *File) {
	if o.short.count > 0 {
		f.warn(o.short.first.Line, "this row has fewer fields than the header, and the rest are read as null (%d rows in all)",
			o.short.count)
	}
	if f.Exact {
		return
	}
	if line := o.overlongLine(); line > 0 {
		f.refuse(line, fmt.Errorf("the row has more fields than the header and the other rows, though its last is empty; "+
			"put quotes round values that hold %q, or remove the last one", f.Dialect.Delimiter))
	}
	if o.joined.Line > 0 {
		f.warn(o.joined.Line, `a quote opens here and closes on a later line, so lines that look like rows are read as one value; `+
			`if the quote is text, put the value in quotes, and write it as ""`)
	}
	label := slices.IndexFunc(o.last.Fields, totalLabel().MatchString)
	if label >= 0 && f.Rows > 1 && holdsValues(o.last.Fields) {
		f.warn(o.last.Line, "this last row says %q, and is read like any other; if it is a total, remove it, or leave it out in the query",
			o.last.Fields[label])
	}
}

// overlongLine finds a row with more trailing delimiters than most have. One of its values may have been cut in two.
func (o *oddities) overlongLine() int {
	usual := 0
	for spare, rows := range o.bySpare {
		if rows.count > o.bySpare[usual].count {
			usual = spare
		}
	}
	var longer tally
	for _, rows := range o.bySpare[usual+1:] {
		longer.merge(rows)
	}
	return longer.first.Line
}

var (
	webPage  = lazy.Regexp(`(?i)^\s*<(!doctype|\?xml|html|head|body)[\s>]`)
	jsonData = lazy.Regexp(`^\s*(\[\s*)?\{\s*"[^"\n]*"\s*:`)
)

// noteOtherFormat finds what a failed download leaves under the name of a delimited file.
func (o *Options) noteOtherFormat(f *File, start string) {
	const fix = "and no delimited text; if it stands for a download that failed, fetch it again"
	switch {
	case webPage().MatchString(start):
		f.refuse(1, fmt.Errorf("this is HTML or XML, %s", fix))
	case jsonData().MatchString(start) && o.Header != NoHeader:
		f.refuse(1, fmt.Errorf("this is JSON, %s, and otherwise set format: json", fix))
	}
}

// warnOfHeader tells of a header that may be something else, where the project does not say.
func (f *File) warnOfHeader(l *layout) {
	const fix = "name a column under schema:, and otherwise set header: true"
	switch {
	case l.unsure:
		f.warn(f.FirstLine, "this line is taken for the header, and what is above it for a title; if that is wrong, "+fix)
	case l.rival > 0:
		f.warn(f.FirstLine, "this line is taken for the header, yet may be a title; if line %d is the header, "+fix, l.rows[l.rival].Line)
	case f.HeaderIsData():
		f.warn(f.FirstLine, "this line holds numbers, yet is read as the header; "+
			"if the file has none, set header: false and name its columns under schema:, and otherwise set header: true")
	}
}

// HeaderIsData is HeaderHoldsValues, except that a year may well be a name.
func (f *File) HeaderIsData() bool {
	isData := func(name string) bool {
		return isValue(name) && (len(name) != len("2006") || name < "1900" || name > "2100")
	}
	return f.HeaderHoldsValues() && slices.ContainsFunc(f.Header, isData)
}
