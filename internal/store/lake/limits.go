package lake

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partita-dev/partita/internal/fault"
)

const (
	// largestFile bounds what is held whole: a commit, a manifest, a file of metadata, a deletion vector.
	largestFile = 1 << 30
	// deepestSchema is in levels of JSON, of which a struct takes three.
	deepestSchema = 300
)

func tooLarge(limit int64) error {
	return fault.Storagef("it is larger than the limit of %d MiB", limit>>20)
}

// boundedBuffer refuses a write that would take it past its limit.
type boundedBuffer struct {
	data  bytes.Buffer
	limit int64
}

func (b *boundedBuffer) Write(more []byte) (int, error) {
	if int64(b.data.Len()+len(more)) > b.limit {
		return 0, tooLarge(b.limit)
	}
	return b.data.Write(more)
}

// ReadUpTo is io.ReadAll that fails past a limit.
func ReadUpTo(from io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

// CheckNesting refuses a schema, in JSON, that is too deep. It leaves other faults to whoever decodes it.
func CheckNesting(schema []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(schema), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for decoder.StackDepth() <= deepestSchema {
		if _, err := decoder.ReadToken(); err != nil {
			return nil
		}
	}
	return fault.Storagef("its schema is nested deeper than the limit of %d levels of JSON", deepestSchema).
		WithFix("use probe: with a command that asks the table")
}
