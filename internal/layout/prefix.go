package layout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/span"
)

// Prefixes returns starts of paths below the root that cover every spelling of
// some partitions, for a store that lists by prefix. No prefix starts another.
// values lists those wanted of each key; a nil list is any.
func (t *Template) Prefixes(periods span.Range, values [][]string) []string {
	p := prefixes{texts: []string{""}}
	if t.cal != nil {
		p.first, p.last = numbersAt(t.dateOf(periods.Lo)), numbersAt(t.dateOf(periods.Hi-1))
	}
	for level, seg := range t.segments {
		if level > 0 {
			p.add("/")
		}
		for _, part := range seg {
			if !p.addPart(part, values) {
				return p.distinct()
			}
		}
	}
	return p.distinct()
}

// longestValueInPrefix keeps an impossible value from making a prefix that a server refuses.
const longestValueInPrefix = 100

// mostPrefixes ends them early in a template that repeats its numbers, each of which may double their count.
const mostPrefixes = 256

type prefixes struct {
	texts       []string
	first, last numbers
}

// addPart reports whether the prefixes can go on past a part.
func (p *prefixes) addPart(next part, values [][]string) bool {
	switch f := next.field; {
	case f == literal:
		p.add(next.text)
	case f == date:
		dash := part{field: literal, text: "-"}
		for _, piece := range []part{{field: year}, dash, {field: month}, dash, {field: day}} {
			if !p.addPart(piece, nil) {
				return false
			}
		}
	case f == key:
		if next.key >= len(values) || len(values[next.key]) != 1 {
			return false
		}
		// Writers agree on how to spell only the plainest characters.
		value := values[next.key][0]
		odd := strings.IndexFunc(value, func(c rune) bool {
			return c > 'z' || byte(c) == next.separator || (!isDigit(byte(c)) && !isLetter(byte(c)) && c != '-' && c != '_')
		})
		if len(value) > longestValueInPrefix && (odd < 0 || odd > longestValueInPrefix) {
			odd = longestValueInPrefix
		}
		if odd >= 0 {
			value = value[:odd]
		}
		p.add(value)
		return odd < 0 && value != ""
	case f == star || !agreeOn(f, &p.first, &p.last) || len(p.texts) >= mostPrefixes:
		return false
	default:
		var spellings []string
		for digits := strconv.Itoa(int(p.first[f])); len(digits) <= widths[f]; digits = "0" + digits {
			spellings = append(spellings, digits)
		}
		p.add(spellings...)
	}
	return true
}

func (p *prefixes) add(spellings ...string) { p.texts = extend(p.texts, spellings) }

func (p *prefixes) distinct() (texts []string) {
	slices.Sort(p.texts)
	for _, text := range p.texts {
		if len(texts) == 0 || !strings.HasPrefix(text, texts[len(texts)-1]) {
			texts = append(texts, text)
		}
	}
	return texts
}
