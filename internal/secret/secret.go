// Package secret takes secrets out of what people are shown.
package secret

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
)

const hidden = "***"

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
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, value := range slices.Compact(slices.SortedFunc(slices.Values(values), longestFirst)) {
		if value != "" {
			m.byFirst[value[0]] = append(m.byFirst[value[0]], []byte(value))
		}
	}
	return m
}

// Hide returns a text with *** for each value.
func (m *Mask) Hide(text string) string {
	if m == nil {
		return text
	}
	clean, _ := m.scan([]byte(text), true)
	return string(clean)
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
