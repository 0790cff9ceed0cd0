package iceberg

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/avro"

	"github.com/partita-dev/partita/internal/store/lake"
)

// layout reads the partition tuples of one manifest.
type layout struct {
	spec   spec
	fields []layoutField
}

type layoutField struct {
	specField
	// position is its place in the manifest's tuples.
	position int
	// source is the column that it is made from, if that is a top-level one. The table may have dropped it.
	source     field
	sourceType string
	isCurrent  bool
}

func (m *metadata) layoutOf(specID int, stored []avro.SchemaField) (*layout, error) {
	spec, err := m.spec(specID)
	if err != nil {
		return nil, err
	}
	l := &layout{spec: spec}
	for _, f := range spec.Fields {
		if f.Transform == "void" {
			continue
		}
		position := slices.IndexFunc(stored, func(s avro.SchemaField) bool {
			return fmt.Sprint(s.Props["field-id"]) == strconv.Itoa(f.ID)
		})
		if position < 0 {
			return nil, fmt.Errorf("it lacks the partition field %d", f.ID)
		}
		source, isCurrent := m.topField(f.Source)
		l.fields = append(l.fields, layoutField{f, position, source, duckType(source.Type.name), isCurrent})
	}
	return l, nil
}

// tuple returns a value for each of the layout's fields, the same whichever library wrote it.
func (l *layout) tuple(stored []any) ([]lake.Value, error) {
	tuple := make([]lake.Value, len(l.fields))
	for i, f := range l.fields {
		value, err := avroValue(stored[f.position])
		if err != nil {
			return nil, err
		}
		switch v := value.(type) {
		case time.Time:
			if f.Transform == "day" {
				value = v.Unix() / secondsInDay
			}
		case int64:
			if f.Transform == "identity" {
				_, isNarrow := stored[f.position].(int32)
				value = numberValue(v, isNarrow, f.sourceType)
			}
		}
		tuple[i] = value
	}
	return tuple, nil
}

// key is equal for the files of one spec and tuple.
func (l *layout) key(tuple []lake.Value) string {
	key := strconv.AppendInt(nil, int64(l.spec.ID), 10)
	for _, value := range tuple {
		key = append(key, ' ')
		switch v := value.(type) {
		case int64:
			key = strconv.AppendInt(key, v, 10)
		case string:
			key = strconv.AppendQuote(key, v)
		case time.Time:
			key = v.AppendFormat(key, time.RFC3339Nano)
		default:
			key = fmt.Append(key, v)
		}
	}
	return string(key)
}

func (l *layout) constants(tuple []lake.Value) (constants []lake.Constant) {
	for i, f := range l.fields {
		if f.Transform == "identity" && f.isCurrent {
			constants = append(constants, lake.Constant{Column: f.source.Name, Value: tuple[i]})
		}
	}
	return constants
}

// narrow adds what a file's partition says of a column to what its statistics say.
func (l *layout) narrow(b lake.Bounds, c lake.Column, tuple []lake.Value) lake.Bounds {
	for i, f := range l.fields {
		if f.Source != c.ID {
			continue
		}
		if f.Transform == "identity" {
			return lake.Bounds{Low: tuple[i], High: tuple[i], NoNulls: tuple[i] != nil}
		}
		first, last, ok := period(f.Transform, tuple[i], c.Type)
		if !ok {
			continue
		}
		low, hasLow := b.Low.(time.Time)
		high, hasHigh := b.High.(time.Time)
		if hasLow && low.After(last) || hasHigh && high.Before(first) {
			return lake.Bounds{} // one of them is wrong, and the rows will tell
		}
		if !hasLow || low.Before(first) {
			b.Low = first
		}
		if !hasHigh || high.After(last) {
			b.High = last
		}
		b.NoNulls = true
	}
	return b
}

// period returns the first and the last time that a transform turns into a value.
func period(transform string, value lake.Value, columnType string) (first, last time.Time, ok bool) {
	count, ok := value.(int64)
	// Old writers rounded times before 1970 upwards.
	if !ok || count <= 0 {
		return first, last, false
	}
	start := func(n int) time.Time {
		switch transform {
		case "year":
			return time.Date(1970+n, 1, 1, 0, 0, 0, 0, time.UTC)
		case "month":
			return time.Date(1970, time.Month(1+n), 1, 0, 0, 0, 0, time.UTC)
		case "day":
			return time.Date(1970, 1, 1+n, 0, 0, 0, 0, time.UTC)
		case "hour":
			return time.Date(1970, 1, 1, n, 0, 0, 0, time.UTC)
		}
		return time.Time{}
	}
	step := time.Microsecond
	switch columnType {
	case "DATE":
		step = secondsInDay * time.Second
	case "TIMESTAMP_NS", "TIMESTAMPTZ_NS":
		step = time.Nanosecond
	}
	first = start(int(count))
	return first, start(int(count) + 1).Add(-step), !first.IsZero()
}
