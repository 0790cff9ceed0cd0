package delta

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partita-dev/partita/internal/store/lake"
)

// statsReader picks a few columns out of files' statistics, which may have dozens. It serves one goroutine.
type statsReader struct {
	// bounded has the columns wanted. The statistics of a partition column are not.
	bounded  []column
	wantsAny bool
	decoder  jsontext.Decoder
	text     bytes.Buffer
	// unquoted is room for the name or the text that was last read.
	unquoted []byte
	isTyped  bool
}

func (s *snapshot) newStatsReader(bounded []lake.Column) *statsReader {
	r := &statsReader{}
	for _, wanted := range bounded {
		i := slices.IndexFunc(s.columns, func(c column) bool { return c.Name == wanted.Name })
		r.bounded = append(r.bounded, s.columns[i])
		r.wantsAny = r.wantsAny || !slices.Contains(s.Metadata.PartitionColumns, wanted.Name)
	}
	return r
}

// read returns a file's count of rows and its bounds. Statistics are optional, so what cannot be read is unknown.
func (r *statsReader) read(a *fileAction) (rows int64, bounds []lake.Bounds) {
	r.text.Reset()
	r.text.WriteString(a.Stats)
	r.isTyped = a.hasTypedStats
	r.decoder.Reset(&r.text, jsontext.AllowDuplicateNames(true))
	rows = -1
	if r.wantsAny {
		bounds = make([]lake.Bounds, len(r.bounded))
	}
	err := r.eachMember(func(name []byte) (err error) {
		switch string(name) {
		case "numRecords":
			count, err := r.decoder.ReadValue()
			if n, notNumber := strconv.ParseInt(string(count), 10, 64); notNumber == nil {
				rows = n
			}
			if err == nil && !r.wantsAny {
				return errEnough
			}
			return err
		case "minValues":
			return r.eachBounded(func(i int, v jsontext.Value) { bounds[i].Low = r.bound(i, v) })
		case "maxValues":
			return r.eachBounded(func(i int, v jsontext.Value) { bounds[i].High = r.bound(i, v) })
		case "nullCount":
			return r.eachBounded(func(i int, v jsontext.Value) { bounds[i].NoNulls = string(v) == "0" })
		}
		return r.decoder.SkipValue()
	})
	if err != nil && !errors.Is(err, errEnough) {
		return -1, nil
	}
	return rows, bounds
}

var errEnough = errors.New("the rest is not wanted")

// eachMember calls visit with the decoder at each value of an object, which it must read. Anything else has none.
func (r *statsReader) eachMember(visit func(name []byte) error) error {
	if r.decoder.PeekKind() != '{' {
		return r.decoder.SkipValue()
	}
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != '}' {
		var quoted jsontext.Value
		quoted, err = r.decoder.ReadValue()
		if err == nil {
			r.unquoted, err = jsontext.AppendUnquote(r.unquoted[:0], quoted)
		}
		if err == nil {
			err = visit(r.unquoted)
		}
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

func (r *statsReader) eachBounded(visit func(position int, v jsontext.Value)) error {
	if !r.wantsAny {
		return r.decoder.SkipValue()
	}
	return r.eachMember(func(name []byte) error {
		i := slices.IndexFunc(r.bounded, func(c column) bool { return c.physical == string(name) })
		value, err := r.decoder.ReadValue()
		if i >= 0 && err == nil {
			visit(i, value)
		}
		return err
	})
}

// shortestCut is the length from which a writer may have cut a text's bounds short.
const shortestCut = 32

// bound reads a least or a greatest value, or returns nil. A timestamp's is cut to milliseconds, which leaves it in its period.
func (r *statsReader) bound(position int, v jsontext.Value) lake.Value {
	text, notText := jsontext.AppendUnquote(r.unquoted[:0], v)
	r.unquoted = text
	switch columnType := r.bounded[position].Type; columnType {
	case "VARCHAR":
		if notText == nil && len(text) < shortestCut {
			return string(text)
		}
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT":
		n, err := strconv.ParseInt(string(v), 10, 64)
		if err == nil {
			return n
		}
	case "DATE", "TIMESTAMP", "TIMESTAMPTZ":
		at, hasOffset, err := parseTime(string(text))
		// A checkpoint's own timestamps count from 1970 in UTC, whatever they are marked as. Text may be on any clock.
		isClear := r.isTyped || hasOffset == (columnType == "TIMESTAMPTZ") || bytes.HasSuffix(text, []byte("Z"))
		if err == nil && isClear {
			return at
		}
	}
	return nil
}
