package tabular

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	blockSize = 1 << 20
	// longestRecord bounds a row, so that a quote left open fails soon.
	longestRecord = 64 << 20
)

var errLongRecord = fmt.Errorf("this row is longer than %d MiB, or a quote in it never closes", longestRecord>>20)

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
}

func newBlocks(from io.Reader) *blocks { return &blocks{from: from, line: 1} }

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
	for size := len(b.pending) + blockSize; size <= longestRecord+blockSize; size *= 2 {
		if err := b.fill(size); err != nil {
			return block{line: b.line}, err
		}
		text := string(b.pending)
		if !b.ended {
			text = text[:d.wholeRecords(text)]
		}
		if text == "" && !b.ended {
			continue
		}
		next := block{text, b.line}
		b.pending = b.pending[:copy(b.pending, b.pending[len(text):])]
		b.line += countLines(text)
		return next, nil
	}
	return block{line: b.line}, d.blame(string(b.pending[:blockSize]), errLongRecord)
}

func countLines(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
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

// withoutMarks drops byte order marks, which turn up midway where files were joined, and DOS's closing Ctrl-Z.
func withoutMarks(text string) string {
	return strings.TrimSuffix(strings.ReplaceAll(text, "\ufeff", ""), "\x1a")
}
