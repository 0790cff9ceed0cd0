package tabular

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

var errLongRow = fmt.Errorf("this row is longer than %d MiB, or a quote in it never closes", longestRow>>20)

// byteOrderMark turns up midway where files were joined, and endOfFile is DOS's closing Ctrl-Z.
const byteOrderMark, endOfFile = "\ufeff", "\x1a"

// block is some whole records of a delimited file, which can be split apart from the others.
type block struct {
	text string
	line int // of its first record
}

// blocks cuts a text into blocks.
type blocks struct {
	from    io.Reader
	pending []byte
	line    int
	ended   bool
	// keepsMarks leaves byte order marks in. Otherwise they go before the text is cut, since one would hide an opening quote.
	keepsMarks, droppedMarks bool
}

// fill reads until size bytes are pending, or the text has ended.
func (b *blocks) fill(size int) error {
	for !b.ended && len(b.pending) < size {
		b.pending = slices.Grow(b.pending, 4<<10) // a small file needs no more
		n, err := b.from.Read(b.pending[len(b.pending):min(cap(b.pending), size)])
		b.pending = b.pending[:len(b.pending)+n]
		b.ended = err == io.EOF
		if err != nil && !b.ended {
			return err
		}
	}
	return nil
}

// next returns a block, whose text is "" at the end.
func (b *blocks) next(d Dialect) (block, error) {
	for size := len(b.pending) + blockSize; size <= longestRow+blockSize; size *= 2 {
		if err := b.fill(size); err != nil {
			return block{line: b.line}, err
		}
		if !b.keepsMarks && bytes.Contains(b.pending, []byte(byteOrderMark)) {
			b.pending = bytes.ReplaceAll(b.pending, []byte(byteOrderMark), nil)
			b.droppedMarks = true
		}
		text := string(b.pending)
		if !b.ended {
			text = text[:d.wholeRecords(withoutHalfMark(text))]
		}
		if text == "" && !b.ended {
			continue
		}
		next := block{text, b.line}
		b.pending = b.pending[:copy(b.pending, b.pending[len(text):])]
		b.line += countLines(text)
		return next, nil
	}
	start := b.pending[:min(len(b.pending), blockSize)]
	return block{line: b.line}, d.orBackslashes(string(start), errLongRow)
}

// withoutHalfMark leaves off what may be the start of a byte order mark, which could lie between a CR and its LF.
func withoutHalfMark(text string) string {
	text = strings.TrimSuffix(text, byteOrderMark[:2])
	return strings.TrimSuffix(text, byteOrderMark[:1])
}

func countLines(text string) int {
	lines := strings.Count(text, "\n")
	if strings.IndexByte(text, '\r') >= 0 {
		lines += strings.Count(text, "\r") - strings.Count(text, "\r\n")
	}
	return lines
}

var errNUL = errors.New("this is not delimited text, for it holds NUL bytes; if it is UTF-16, set encoding: utf-16le")

// check finds what is not text in a block, and returns its line.
func (b block) check(allowNUL bool) (line int, err error) {
	at := strings.IndexByte(b.text, 0)
	if at >= 0 && !allowNUL {
		return b.line + countLines(b.text[:at]), errNUL
	}
	if utf8.ValidString(b.text) {
		return 0, nil
	}
	for at, r := range b.text {
		if r == utf8.RuneError && !strings.HasPrefix(b.text[at:], "\ufffd") {
			return b.line + countLines(b.text[:at]), errNotUTF8
		}
	}
	return 0, nil
}
