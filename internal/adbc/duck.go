package adbc

// #include "abi.h"
import "C"

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/partita-dev/partita/internal/duck"
)

// withHandle lends a session's connection as DuckDB's C functions take it. Its Go package keeps that to itself.
func withHandle(s *duck.Session, f func(connection unsafe.Pointer) error) error {
	return s.Raw(func(raw any) error {
		return f(reflect.ValueOf(raw).Elem().FieldByName("conn").FieldByName("Ptr").UnsafePointer())
	})
}

// Fetch copies a query's result into a new table of the embedded DuckDB, a batch at a time.
// It makes none of a result with no rows, whose columns not every driver tells.
func Fetch(ctx context.Context, on *sql.Conn, query string, into *duck.Session, table duck.Table) (count int64, err error) {
	err = on.Raw(func(raw any) error {
		s, err := raw.(*conn).execute(ctx, query, true)
		if err != nil {
			return err
		}
		defer s.close()
		for {
			more, err := s.next(ctx)
			if err != nil || !more {
				return err
			}
			if s.batch.length == 0 {
				continue
			}
			statement := "INSERT INTO " + table.String()
			if count == 0 {
				statement = "CREATE TABLE " + table.String() + " AS"
			}
			if err := s.selectInto(ctx, into, statement); err != nil {
				return err
			}
			count = s.received
		}
	})
	return count, err
}

// selectInto runs a statement that ends where a SELECT of the batch belongs.
func (s *statement) selectInto(ctx context.Context, into *duck.Session, statement string) error {
	view := string(into.NewTable())
	name := C.CString(view)
	defer free(name)
	var scan unsafe.Pointer
	defer func() { C.duck_end_view(scan) }()
	err := withHandle(into, func(connection unsafe.Pointer) error {
		if C.duck_view(connection, name, &s.schema, &s.batch, &scan) != 0 {
			return errors.New("DuckDB has no type for one of the columns that the driver sent")
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = into.Exec(ctx, fmt.Sprintf("%s FROM %s", statement, view))
	return errors.Join(err, into.Exec(context.WithoutCancel(ctx), "DROP VIEW "+view))
}

// Append adds the result of a query in the embedded DuckDB to a table, whose name has up to three parts.
func Append(ctx context.Context, on *sql.Conn, table []string, from *duck.Session, query string) error {
	options := [][2]string{{"adbc.ingest.mode", "adbc.ingest.mode.append"}}
	for i, part := range []string{"target_table", "target_db_schema", "target_catalog"}[:len(table)] {
		options = append(options, [2]string{"adbc.ingest." + part, table[len(table)-1-i]})
	}
	return on.Raw(func(raw any) error {
		c := raw.(*conn)
		s, err := c.newStatement(ctx, c.prepare(ctx, "", false).Hints)
		if err != nil {
			return err
		}
		defer s.close()
		if err := s.streamFrom(from, query); err != nil {
			return err
		}
		return c.await(ctx, s.cancel, func() error {
			for _, option := range options {
				if err := c.library.callWithText(statementSetOption, &s.handle, option[0], option[1]); err != nil {
					return err
				}
			}
			if err := c.library.call(statementBind, &s.handle, unsafe.Pointer(&s.stream)); err != nil {
				return err
			}
			return c.library.call(statementExecute, &s.handle, nil, unsafe.Pointer(&s.count))
		})
	})
}

func (s *statement) streamFrom(from *duck.Session, query string) error {
	text := C.CString(query)
	defer free(text)
	return withHandle(from, func(connection unsafe.Pointer) error {
		message := C.duck_stream(connection, text, &s.stream)
		if message == nil {
			return nil
		}
		defer free(message)
		return errors.New(C.GoString(message))
	})
}
