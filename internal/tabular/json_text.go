package tabular

import (
	"bufio"
	"fmt"
	"strings"
)

// Python and DuckDB write NaN and Infinity, which JSON lacks. These numbers stand for them while it is parsed.
const (
	nanStandIn      = "0e999999"
	infinityStandIn = "1e999999"
)

// jsonText passes JSON on with the stand-ins, and knows the line of each offset.
type jsonText struct {
	from              *bufio.Reader
	pending           []byte
	inString, escaped bool
	offset            int64
	breaks            []int64 // the offsets of the line breaks that lineAt has yet to pass
	line              int
	// recordStart is the offset at which the record in hand begins.
	recordStart int64
}

var errLongRecord = fmt.Errorf("this record is longer than %d MiB; write a record for each row", longestRecord>>20)

func (t *jsonText) Read(into []byte) (int, error) {
	if t.offset-t.recordStart > int64(longestRecord) {
		return 0, errLongRecord
	}
	into = into[:min(len(into), blockSize)]
	for len(t.pending) < len(into) {
		c, err := t.from.ReadByte()
		if err != nil && len(t.pending) == 0 {
			return 0, err
		}
		if err != nil {
			break
		}
		t.take(c)
	}
	n := copy(into, t.pending)
	t.pending = t.pending[:copy(t.pending, t.pending[n:])]
	t.offset += int64(n)
	return n, nil
}

func (t *jsonText) take(c byte) {
	switch {
	case t.escaped:
		t.escaped = false
	case c == '"':
		t.inString = !t.inString
	case t.inString:
		t.escaped = c == '\\'
	case c == '\n':
		t.breaks = append(t.breaks, t.offset+int64(len(t.pending)))
	case c == ',' && t.closesNext():
		return // some writers leave one after the last value
	case c == 'N' && t.skip("aN"):
		t.pending = append(t.pending, nanStandIn...)
		return
	case c == 'I' && t.skip("nfinity"):
		t.pending = append(t.pending, infinityStandIn...)
		return
	}
	t.pending = append(t.pending, c)
}

func (t *jsonText) closesNext() bool {
	for n := 1; ; n++ {
		next, _ := t.from.Peek(n)
		if len(next) < n {
			return false
		}
		if c := next[n-1]; c > ' ' {
			return c == '}' || c == ']'
		}
	}
}

func (t *jsonText) skip(word string) bool {
	next, _ := t.from.Peek(len(word))
	if string(next) != word {
		return false
	}
	_, _ = t.from.Discard(len(word)) // it has been read
	return true
}

// lineAt takes offsets in ascending order.
func (t *jsonText) lineAt(offset int64) int {
	for len(t.breaks) > 0 && t.breaks[0] < offset {
		t.breaks = t.breaks[1:]
		t.line++
	}
	return t.line
}

func withoutStandIn(number string) string {
	switch {
	case number == nanStandIn:
		return "NaN"
	case strings.TrimPrefix(number, "-") == infinityStandIn:
		return strings.Replace(number, infinityStandIn, "Infinity", 1)
	}
	return number
}
