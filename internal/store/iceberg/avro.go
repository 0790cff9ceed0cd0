package iceberg

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// openAvro returns a reader that passes over the fields which its target lacks.
func openAvro(data []byte) (*ocf.Reader, error) {
	return ocf.NewReader(bytes.NewReader(data),
		ocf.WithCodec(&inflater{Codec: ocf.DeflateCodec(flate.DefaultCompression)}),
		ocf.WithSchemaOpts(avro.WithLaxNames(nil)),
		ocf.WithDecodeOpts(avro.SkipUnknown()))
}

// eachRecord visits the records of a file, and closes it.
func eachRecord[T any](reader *ocf.Reader, visit func(*T) error) (err error) {
	for err == nil {
		var record T
		err = reader.Decode(&record)
		if errors.Is(err, io.EOF) {
			return reader.Close()
		}
		if err == nil {
			err = visit(&record)
		}
	}
	_ = reader.Close() // the first error says more
	return err
}

// inflater keeps its tables from block to block, since PyIceberg writes a block for each record.
type inflater struct {
	ocf.Codec
	reader io.ReadCloser
}

func (c *inflater) Decompress(block []byte) ([]byte, error) {
	if c.reader == nil {
		c.reader = flate.NewReader(nil)
	}
	if err := c.reader.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
		return nil, err
	}
	return io.ReadAll(c.reader)
}

// fieldsAt returns the fields of the record that some names lead to, or none.
func fieldsAt(fields []avro.SchemaField, names ...string) []avro.SchemaField {
	for _, name := range names {
		at := slices.IndexFunc(fields, func(f avro.SchemaField) bool { return f.Name == name })
		if at < 0 {
			return nil
		}
		fields = fields[at].Type.Fields
	}
	return fields
}
