// Package secret takes secrets out of what people are shown.
package secret

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	hidden = "***"
	// cutMark ends a text that was cut short.
	cutMark = "…"
	// shortestStart is how much of a value must stand before a cut to be taken for it.
	shortestStart = 4
)

// Excerpt returns at most some characters of a text, for a message. It marks the cut, by which Hide knows the start of a value.
func Excerpt(text string, most int) string {
	if start := fmt.Sprintf("%.*s", most, text); len(start) < len(text) {
		return start + cutMark
	}
	return text
}

// Mask hides some values. The nil Mask hides nothing.
type Mask struct {
	// byFirst has the values that begin with each byte, longest first.
	byFirst [256][][]byte
}

// NewMask returns nil if there is nothing to hide.
func NewMask(values []string) *Mask {
	if len(values) == 0 {
		return nil
	}
	m := &Mask{}
	values = withQuoted(values)
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, value := range slices.Compact(slices.SortedFunc(slices.Values(values), longestFirst)) {
		if value != "" {
			m.byFirst[value[0]] = append(m.byFirst[value[0]], []byte(value))
		}
	}
	return m
}

// withQuoted adds to some values their spellings between quotes, in Go, Python and SQL.
func withQuoted(values []string) (all []string) {
	for _, value := range values {
		inGo := strconv.Quote(value)
		inPython := strings.ReplaceAll(value, `\`, `\\`)
		all = append(all, value, inGo[1:len(inGo)-1], inPython,
			strings.ReplaceAll(inPython, "'", `\'`), strings.ReplaceAll(value, "'", "''"))
	}
	return all
}

// Hide returns a text with *** for each value, be it quoted, or cut short by Excerpt.
func (m *Mask) Hide(text string) string {
	if m == nil {
		return text
	}
	clean, _ := m.scan([]byte(text), true)
	pieces := bytes.Split(clean, []byte(cutMark))
	for i, piece := range pieces[:len(pieces)-1] {
		pieces[i] = m.hideStart(piece)
	}
	return string(bytes.Join(pieces, []byte(cutMark)))
}

// hideStart masks the start of a value with which a text ends.
func (m *Mask) hideStart(text []byte) []byte {
	if clean, start := m.scan(text, false); len(start) >= shortestStart {
		return append(clean, hidden...)
	}
	return text
}

// scan masks a text. Unless it is the last, the end that may be the start of a value is left undecided.
func (m *Mask) scan(text []byte, isLast bool) (clean, undecided []byte) {
	clean = make([]byte, 0, len(text))
next:
	for len(text) > 0 {
		for _, value := range m.byFirst[text[0]] {
			if bytes.HasPrefix(text, value) {
				clean, text = append(clean, hidden...), text[len(value):]
				continue next
			}
			if !isLast && bytes.HasPrefix(value, text) {
				return clean, text
			}
		}
		clean, text = append(clean, text[0]), text[1:]
	}
	return clean, nil
}

// Writer returns a writer that hides the values however the writes cut them, and a function to call after the last write.
// It is not safe for concurrent use.
func (m *Mask) Writer(to io.Writer) (w io.Writer, flush func() error) {
	if m == nil {
		return to, func() error { return nil }
	}
	masked := &writer{mask: m, to: to}
	return masked, func() error { return masked.pass(true) }
}

type writer struct {
	mask    *Mask
	to      io.Writer
	pending []byte
}

func (w *writer) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	return len(data), w.pass(false)
}

func (w *writer) pass(isLast bool) error {
	clean, undecided := w.mask.scan(w.pending, isLast)
	w.pending = append(w.pending[:0], undecided...)
	_, err := w.to.Write(clean)
	return err
}
