package duck

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Sink takes a query's result.
type Sink interface {
	// Begin is called once, and only when the query has got as far as its first row or its end.
	Begin(columns []Column) error
	// Row is given each value as text, a nested one as JSON, and nil for null. It must not keep the slice.
	Row(cells []*string) error
}

// IsNested reports whether a column holds lists, structs, maps or JSON.
func (c Column) IsNested() bool {
	name, _, _ := strings.Cut(c.Type, "(")
	return strings.HasSuffix(c.Type, "]") || name == "STRUCT" || name == "MAP" || name == "JSON"
}

// Stream passes a query's rows to a sink as they come. The driver would gather them all first, so they go through a pipe.
func (s *Session) Stream(ctx context.Context, query string, sink Sink) error {
	columns, err := Describe(ctx, s.Conn, "FROM ("+query+")")
	if err != nil {
		return err
	}
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = fmt.Sprintf("CAST(#%d AS VARCHAR)", i+1)
		if c.IsNested() {
			cells[i] = fmt.Sprintf("CAST(to_json(#%d) AS VARCHAR)", i+1)
		}
	}
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // it was only read
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	copied := make(chan error, 1)
	go func() {
		const asLines = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', USE_TMP_FILE false"
		err := s.Exec(ctx, fmt.Sprintf("COPY (SELECT to_json([%s]) FROM (%s)) TO '/dev/fd/%d' (%s)",
			strings.Join(cells, ", "), query, to.Fd(), asLines))
		copied <- errors.Join(err, to.Close())
	}()
	begun, err := pour(from, columns, sink)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		cancel()
		_, _ = io.Copy(io.Discard, from) // a write that is held up would never see the cancellation
		<-copied
		return err
	}
	if failure := <-copied; failure != nil {
		return failure
	}
	if err != nil || begun {
		return err
	}
	return sink.Begin(columns)
}

func pour(lines io.Reader, columns []Column, sink Sink) (begun bool, err error) {
	decoder := json.NewDecoder(bufio.NewReaderSize(lines, 64<<10))
	var cells []*string
	for decoder.More() {
		if err := decoder.Decode(&cells); err != nil {
			return begun, err
		}
		if !begun {
			if err := sink.Begin(columns); err != nil {
				return false, err
			}
			begun = true
		}
		if err := sink.Row(cells); err != nil {
			return true, err
		}
	}
	return begun, nil
}
