package adbc

// #include "abi.h"
import "C"

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unsafe"
)

// statement is one that has been started, with its result. It is in C's memory, which a call that was left behind may still write.
type statement struct {
	conn *conn
	*state
	received int64
}

type state struct {
	handle C.handle
	stream C.stream
	schema C.schema
	batch  C.array
	// count is how many rows the driver says there are, or -1.
	count C.int64_t
}

func (c *conn) newStatement(ctx context.Context, hints map[string]string) (*statement, error) {
	s := &statement{conn: c, state: allocate[state]()}
	err := c.await(ctx, nil, func() error {
		if err := c.library.call(statementNew, c.connection, unsafe.Pointer(&s.handle)); err != nil {
			return err
		}
		for name, value := range hints {
			c.library.hint(&s.handle, name, value)
		}
		return nil
	})
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (c *conn) prepare(ctx context.Context, text string, wantsRows bool) Request {
	if c.connector.Prepare == nil {
		return Request{Text: text}
	}
	return c.connector.Prepare(ctx, text, wantsRows)
}

// execute runs a statement as far as its first rows. The caller closes it, unless there is an error.
func (c *conn) execute(ctx context.Context, text string, wantsRows bool) (*statement, error) {
	request := c.prepare(ctx, text, wantsRows)
	s, err := c.newStatement(ctx, request.Hints)
	if err != nil {
		return nil, err
	}
	err = c.await(ctx, s.cancel, func() error {
		if err := c.library.callWithText(statementSetQuery, &s.handle, request.Text); err != nil {
			return err
		}
		if !wantsRows && !c.connector.WaitsOnlyForRows {
			return c.library.call(statementExecute, &s.handle, nil, unsafe.Pointer(&s.count))
		}
		if err := c.library.call(statementExecute, &s.handle, unsafe.Pointer(&s.stream), unsafe.Pointer(&s.count)); err != nil {
			return err
		}
		return s.streamError(C.stream_schema(&s.stream, &s.schema))
	})
	if err == nil {
		return s, nil
	}
	s.close()
	if ctx.Err() != nil && request.Cancel != nil {
		request.Cancel()
	}
	return nil, err
}

func (s *statement) cancel() {
	if s.conn.library.call(statementCancel, &s.handle) != nil {
		_ = s.conn.library.call(connectionCancel, s.conn.connection) // some drivers can do neither
	}
}

func (s *statement) streamError(code C.int) error {
	if code == 0 {
		return nil
	}
	message := strings.TrimSpace(C.GoString(C.stream_error(&s.stream)))
	failure := &Error{Message: cmp.Or(message, fmt.Sprint("the driver's rows ended with error ", code))}
	if explain := s.conn.library.table[explainStream]; explain != nil {
		if cause := C.call_explain(explain, &s.stream); cause != nil {
			failure.SQLState = stateOf(cause)
		}
	}
	return failure
}

// next replaces the batch, and reports whether there was another.
func (s *statement) next(ctx context.Context) (bool, error) {
	err := s.conn.await(ctx, s.cancel, func() error {
		C.release_array(&s.batch)
		return s.streamError(C.stream_next(&s.stream, &s.batch))
	})
	if err != nil {
		return false, err
	}
	if s.batch.release != nil {
		s.received += int64(s.batch.length)
		return true, nil
	}
	if s.conn.connector.WaitsOnlyForRows && s.received < int64(s.count) {
		return false, &Error{Message: fmt.Sprintf("only %d of %d rows arrived", s.received, s.count), Outage: true}
	}
	return false, nil
}

func (s *statement) close() {
	s.conn.release(func() {
		C.release_array(&s.batch)
		C.release_schema(&s.schema)
		C.release_stream(&s.stream)
		if s.handle.owner != nil {
			_ = s.conn.library.call(statementRelease, &s.handle) // its outcome is already known
		}
		free(s.state)
	})
}
