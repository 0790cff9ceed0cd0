package tabular

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// shape is what some rows showed of a delimited file, apart from their values.
type shape struct {
	irregular bool
	longest   int
}

// eachRow visits a file's rows, which have a field for each name of the header. The visitors work side by side,
// on rows in no order; one alone gets them in order. A row is good only during the call.
func (o *Options) eachRow(ctx context.Context, f *File, visitors ...func(*Row) error) (all shape, err error) {
	t, err := f.openText()
	if err != nil {
		return all, err
	}
	defer func() {
		if err == nil {
			err = f.verify(t)
		}
		err = errors.Join(err, t.Close())
	}()
	if f.JSON {
		return shape{irregular: true}, f.eachRecord(stoppable{ctx, t}, visitors[0])
	}
	all.irregular = t.compressed || t.recoded || f.Size == 0 || f.FirstLine > 1
	source := &blocks{from: stoppable{ctx, t}, line: 1, keepsMarks: f.Exact}
	var mu sync.Mutex
	var failure *lineError
	// take reports on the last block, and returns the next. Blocks go out in order, so the first fault is found.
	take := func(last shape, err error) (next block) {
		mu.Lock()
		defer mu.Unlock()
		all.irregular = all.irregular || last.irregular
		all.longest = max(all.longest, last.longest)
		if err == nil && failure == nil {
			next, err = source.next(f.Dialect)
			if err != nil {
				err = f.errorAt(next.line, err)
			}
		}
		if err != nil {
			at, ok := errors.AsType[*lineError](err)
			if !ok {
				at = &lineError{f.Name, 0, err}
			}
			if failure == nil || at.line < failure.line {
				failure = at
			}
		}
		return next
	}
	var workers sync.WaitGroup
	for _, visit := range visitors {
		workers.Go(func() {
			for b := take(shape{}, nil); b.text != ""; {
				b = take(f.split(b, visit))
			}
		})
	}
	workers.Wait()
	all.irregular = all.irregular || source.droppedMarks
	if failure != nil {
		return all, failure
	}
	return all, nil
}

func (f *File) split(b block, visit func(*Row) error) (found shape, err error) {
	if line, err := b.check(f.Exact); err != nil {
		return found, f.errorAt(line, err)
	}
	s := splitter{Dialect: f.Dialect, rest: b.text, line: b.line, exact: f.Exact, isBounded: true}
	if !f.Exact {
		s.rest = strings.TrimSuffix(b.text, endOfFile)
		s.irregular = len(s.rest) < len(b.text)
	}
	width := len(f.Header)
	var row Row
	for s.rest != "" {
		before := s.rest
		if err := s.next(&row); err != nil {
			return found, f.errorAt(row.Line, err)
		}
		record := before[:len(before)-len(s.rest)]
		found.longest = max(found.longest, len(record))
		if row.Line == f.FirstLine && !f.Headless {
			continue
		}
		if row.Line < f.FirstLine || f.isBlank(&row) || f.repeatsHeader(&row) {
			s.irregular = true
			continue
		}
		if len(row.Fields) != width {
			s.irregular = true
			if err := f.fit(&row, record); err != nil {
				return found, f.errorAt(row.Line, err)
			}
		}
		row.joined = s.line > row.Line+1 && f.looksLikeRows(record)
		if err := visit(&row); err != nil {
			return found, err
		}
		row.lacks, row.spare = 0, 0
	}
	found.irregular = s.irregular
	return found, nil
}

func (f *File) isBlank(row *Row) bool {
	if f.Exact { // a row of nulls is a row
		return len(row.Fields) == 1 && row.forms[0] == absent && len(f.Header) > 1
	}
	return reach(row.Fields) == 0
}

// looksLikeRows reports whether each line of a record is as wide as the header, as when two stray quotes pair up.
// A program that doubles quotes leaves none stray, and a delimiter with a space after it is likely prose.
func (f *File) looksLikeRows(record string) bool {
	if len(f.Header) == 1 || strings.Contains(record, `""`) {
		return false
	}
	delimiter := string(f.Dialect.Delimiter)
	for line := range strings.Lines(record) {
		if strings.Count(line, delimiter)-strings.Count(line, delimiter+" ") != len(f.Header)-1 {
			return false
		}
	}
	return true
}

// repeatsHeader finds the joints of files that were put end to end. A lone field could as well be a value.
func (f *File) repeatsHeader(row *Row) bool {
	return !f.Exact && !f.Headless && len(f.Header) > 1 && slices.Equal(row.Fields, f.Header)
}

// fit gives a row the header's width.
func (f *File) fit(row *Row, record string) error {
	width := len(f.Header)
	if reach(row.Fields) > width {
		where := fmt.Sprintf("the header on line %d", f.FirstLine)
		if f.Headless {
			where = "the schema"
		}
		return f.Dialect.orBackslashes(record, fmt.Errorf("the row has %d fields, but %s has %d; put quotes round values that hold %q",
			reach(row.Fields), where, width, f.Dialect.Delimiter))
	}
	row.lacks = max(0, reach(f.Header)-len(row.Fields))
	row.spare = max(0, len(row.Fields)-width)
	row.pad(width)
	row.Fields = row.Fields[:width]
	if !f.Exact {
		row.forms = row.forms[:0]
	}
	return nil
}

// stoppable ends a read when a context does.
type stoppable struct {
	ctx context.Context
	io.Reader
}

func (s stoppable) Read(into []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Reader.Read(into)
}
