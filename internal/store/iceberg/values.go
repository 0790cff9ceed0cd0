package iceberg

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/store/lake"
)

const secondsInDay = 24 * 60 * 60

// avroValue converts a value of a partition tuple.
func avroValue(value any) (lake.Value, error) {
	switch v := value.(type) {
	case nil, bool, int64, string, []byte, time.Time:
		return v, nil
	case int32:
		return int64(v), nil
	case float32: // its column may be a double by now
		return avroValue(float64(v))
	case float64:
		return strconv.FormatFloat(v, 'g', -1, 64), nil
	case time.Duration:
		return time.Time{}.Add(v).Format("15:04:05.999999"), nil
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:]), nil
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return v.FloatString(digits), nil
	}
	return nil, unsupported("partition values such as %v", value)
}

// numberValue converts an integer of a column. One of 32 bits is a date, though the column may have been promoted since.
func numberValue(n int64, isNarrow bool, columnType string) lake.Value {
	switch {
	case columnType != "DATE" && !strings.HasPrefix(columnType, "TIMESTAMP"):
		return n
	case isNarrow || columnType == "DATE":
		return time.Unix(n*secondsInDay, 0).UTC()
	case strings.HasSuffix(columnType, "_NS"):
		return time.Unix(0, n).UTC()
	}
	return time.UnixMicro(n).UTC()
}

// bounds returns what a file's statistics say of a column.
func (f *dataFile) bounds(c lake.Column) (b lake.Bounds) {
	nulls, isCounted := f.Nulls.get(c.ID)
	b.NoNulls = isCounted && nulls == 0
	low, hasLow := f.Lower.get(c.ID)
	high, hasHigh := f.Upper.get(c.ID)
	if !hasLow || !hasHigh {
		return b
	}
	b.Low, b.High = boundValue(low, c.Type), boundValue(high, c.Type)
	if b.Low == nil || b.High == nil {
		b.Low, b.High = nil, nil
	}
	return b
}

// boundValue decodes a bound, if it is of a type that times and keys have.
func boundValue(data []byte, columnType string) lake.Value {
	switch columnType {
	case "VARCHAR":
		if utf8.Valid(data) {
			return string(data)
		}
	case "BOOLEAN":
		if len(data) == 1 {
			return data[0] != 0
		}
	case "INTEGER", "BIGINT", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS", "TIMESTAMPTZ_NS":
		switch len(data) {
		case 4:
			return numberValue(int64(int32(binary.LittleEndian.Uint32(data))), true, columnType)
		case 8:
			return numberValue(int64(binary.LittleEndian.Uint64(data)), false, columnType)
		}
	}
	return nil
}
