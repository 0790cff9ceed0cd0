package reader

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/tabular"
)

// describeParquet asks DuckDB once for each schema, since that costs far more than reading a footer.
func (r *Reader) describeParquet(ctx context.Context, s *duck.Session, f *File) ([]duck.Column, error) {
	schema, err := parquetSchema(f)
	if err != nil {
		return nil, err
	}
	if known, ok := r.schemas.Load(string(schema)); ok {
		return known.([]duck.Column), nil
	}
	columns, err := duck.Describe(ctx, s.Conn, "FROM "+ReadParquet(f.Path))
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("%s: %s", f.Name, cause)
	}
	r.schemas.Store(string(schema), columns)
	return columns, nil
}

// ParquetPart describes a Parquet file's columns, with their declared types, and leaves From to be filled in.
func (r *Reader) ParquetPart(f *File) Part {
	part := Part{Name: f.Name}
	for _, c := range f.Columns {
		part.Columns = append(part.Columns, c)
		part.Values = append(part.Values, duck.Name(c.Name))
	}
	for _, declared := range r.Schema {
		i, found := tabular.Find(duck.NamesOf(f.Columns), declared.Name)
		to := declared.Type.SQL()
		if found && f.Columns[i].Type != to {
			part.Columns[i].Type = to
			part.Values[i] = declare(part.Values[i], f.Columns[i], to, r.Zone.Name(), f.Name)
		}
	}
	return part
}

// parquetSchema returns the bytes that encode a Parquet file's schema, or failing
// that its whole footer. Two files for which they are equal have the same columns.
func parquetSchema(f *File) ([]byte, error) {
	const trailer, firstRead = 8, 4 << 10
	info, err := os.Stat(f.Path)
	if err != nil {
		return nil, err
	}
	size := info.Size()
	tail, err := readAt(f.Path, max(0, size-firstRead), firstRead)
	if err != nil {
		return nil, err
	}
	end := len(tail) - trailer
	if end < 0 || !bytes.HasSuffix(tail, []byte("PAR1")) || int64(binary.LittleEndian.Uint32(tail[end:])) > size-trailer {
		return nil, fault.Storagef("%s is not a whole Parquet file", f.Name).
			WithFix("if it is still being written, give it another name until it is whole, or give a path: a marker:")
	}
	length := int(binary.LittleEndian.Uint32(tail[end:]))
	footer := tail[max(0, end-length):end]
	if length > end {
		footer, err = readAt(f.Path, size-trailer-int64(length), length)
		if err != nil {
			return nil, err
		}
	}
	// The footer is a struct whose field 1 is a number, and whose field 2 is the schema, a list.
	const nextField = 1 << 4
	r := thrift{rest: footer}
	for _, kind := range []byte{thriftInt32, thriftList} {
		if r.next() != nextField|kind {
			return footer, nil
		}
		r.skip(kind, 0)
	}
	if r.failed {
		return footer, nil
	}
	return footer[:len(footer)-len(r.rest)], nil
}
