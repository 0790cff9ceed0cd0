package adbc

// #include "abi.h"
import "C"

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"io"
	"math/big"
	"strings"
	"unsafe"
)

// rows reads the plain values that catalogs and counts have.
type rows struct {
	ctx       context.Context
	statement *statement
	formats   []string
	at        int64 // in the batch
}

func (s *statement) fields() []*C.schema { return unsafe.Slice(s.schema.children, s.schema.width) }

// Columns implements driver.Rows.
func (r *rows) Columns() (names []string) {
	for _, field := range r.statement.fields() {
		names = append(names, C.GoString(field.name))
	}
	return names
}

// Close implements driver.Rows.
func (r *rows) Close() error {
	r.statement.close()
	return nil
}

// Next implements driver.Rows.
func (r *rows) Next(values []driver.Value) error {
	batch := &r.statement.batch
	for r.at >= int64(batch.length) {
		more, err := r.statement.next(r.ctx)
		if err != nil {
			return err
		}
		if !more {
			return io.EOF
		}
		r.at = 0
	}
	if r.formats == nil {
		for _, field := range r.statement.fields() {
			r.formats = append(r.formats, formatOf(field))
		}
	}
	for i, column := range unsafe.Slice(batch.children, batch.width) {
		values[i] = valueAt(column, r.formats[i], int64(batch.offset+column.offset)+r.at)
	}
	r.at++
	return nil
}

func formatOf(field *C.schema) string {
	if field.dictionary != nil {
		return "dictionary"
	}
	return C.GoString(field.format)
}

// unread stands for a value of some other format. It fails to scan into anything but an `any`.
type unread struct{ format string }

func valueAt(column *C.array, format string, i int64) driver.Value {
	buffers := unsafe.Slice(column.buffers, column.buffer_count)
	if format == "n" || len(buffers) > 0 && buffers[0] != nil && !bitAt(buffers[0], i) {
		return nil
	}
	switch format {
	case "b":
		return bitAt(buffers[1], i)
	case "c":
		return int64(itemAt[int8](buffers[1], i))
	case "s":
		return int64(itemAt[int16](buffers[1], i))
	case "i":
		return int64(itemAt[int32](buffers[1], i))
	case "l":
		return itemAt[int64](buffers[1], i)
	case "g":
		return itemAt[float64](buffers[1], i)
	case "u":
		return string(bytesAt[int32](buffers, i))
	case "U":
		return string(bytesAt[int64](buffers, i))
	}
	// A whole decimal of 128 bits is how Snowflake counts.
	if strings.HasPrefix(format, "d:") && strings.HasSuffix(strings.TrimSuffix(format, ",128"), ",0") {
		number := big.NewInt(itemAt[int64](buffers[1], 2*i+1))
		number.Lsh(number, 64)
		return number.Add(number, new(big.Int).SetUint64(itemAt[uint64](buffers[1], 2*i))).String()
	}
	return unread{format}
}

func itemAt[T any](buffer unsafe.Pointer, i int64) T { return unsafe.Slice((*T)(buffer), i+1)[i] }

func bitAt(buffer unsafe.Pointer, i int64) bool { return itemAt[byte](buffer, i/8)>>(i%8)&1 == 1 }

func bytesAt[Offset int32 | int64](buffers []unsafe.Pointer, i int64) []byte {
	start, end := itemAt[Offset](buffers[1], i), itemAt[Offset](buffers[1], i+1)
	return unsafe.Slice((*byte)(buffers[2]), end)[start:]
}

// Field is a column of a result.
type Field struct {
	Name string
	// Format is its type, as Arrow's C data interface spells it.
	Format   string
	Metadata map[string]string
}

// Fields runs a query, which should have no rows, and returns its columns.
func Fields(ctx context.Context, on *sql.Conn, query string) (fields []Field, err error) {
	err = on.Raw(func(raw any) error {
		s, err := raw.(*conn).execute(ctx, query, true)
		if err != nil {
			return err
		}
		defer s.close()
		for _, field := range s.fields() {
			fields = append(fields, Field{C.GoString(field.name), formatOf(field), readMetadata(unsafe.Pointer(field.metadata))})
		}
		for more := true; more && err == nil; {
			more, err = s.next(ctx)
		}
		return err
	})
	return fields, err
}

// readMetadata reads a count of pairs, and then each text after its length.
func readMetadata(at unsafe.Pointer) map[string]string {
	if at == nil {
		return nil
	}
	take := func(n uint32) []byte {
		taken := unsafe.Slice((*byte)(at), n)
		at = unsafe.Add(at, n)
		return taken
	}
	number := func() uint32 { return binary.NativeEndian.Uint32(take(4)) }
	metadata := map[string]string{}
	for range number() {
		name := string(take(number()))
		metadata[name] = string(take(number()))
	}
	return metadata
}
