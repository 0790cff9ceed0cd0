package iceberg

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/partita-dev/partita/internal/store/lake"
)

// openAvro returns a reader that passes over the fields which its target lacks.
func openAvro(data []byte) (*ocf.Reader, error) {
	return ocf.NewReader(bytes.NewReader(data),
		ocf.WithCodec(&inflater{Codec: ocf.DeflateCodec(flate.DefaultCompression)}),
		ocf.WithMaxBlockBytes(largestBlock),
		ocf.WithMaxDecompressedBlockBytes(largestBlock),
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

// DecompressBounded implements ocf.BoundedDecompressor, without which a block could unpack to any size.
func (c *inflater) DecompressBounded(block []byte, limit int64) ([]byte, error) {
	if c.reader == nil {
		c.reader = flate.NewReader(nil)
	}
	if err := c.reader.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
		return nil, err
	}
	return lake.ReadUpTo(c.reader, limit)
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
