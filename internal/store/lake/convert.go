package lake

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// matcher finds a table's columns among a file's, which may be older: renamed, narrower, or not there.
type matcher struct{ byID bool }

// find returns the position of a column among some stored ones, or -1.
func (m matcher) find(c Column, among []stored) int {
	if m.byID {
		return slices.IndexFunc(among, func(s stored) bool { return s.id == c.ID })
	}
	exact := slices.IndexFunc(among, func(s stored) bool { return slices.Contains(c.Stored, s.name) })
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(among, func(s stored) bool {
		return slices.ContainsFunc(c.Stored, func(name string) bool { return strings.EqualFold(name, s.name) })
	})
}

// field returns an expression for a column, given one for each stored column. depth counts the lists that it is in.
func (m matcher) field(c Column, among []stored, valueOf func(int) string, depth int) (string, error) {
	i := m.find(c, among)
	if i < 0 {
		return fmt.Sprintf("CAST(%s AS %s)", literal(c.Default), c.sql()), nil
	}
	return m.convert(c, among[i], valueOf(i), depth)
}

// convert returns an expression that makes a column of a stored value.
func (m matcher) convert(c Column, s stored, value string, depth int) (string, error) {
	isNested := len(c.Fields) > 0 || len(s.fields) > 0
	if isNested && (c.Type != s.kind || c.Type != Struct && len(c.Fields) != len(s.fields)) {
		return "", fmt.Errorf("its column %s is a %s, where the table has a %s", s.name, s.kind, c.Type)
	}
	item := fmt.Sprint("item_", depth)
	switch c.Type {
	case Struct:
		return m.convertStruct(c, s, value, depth)
	case List:
		element, err := m.convert(c.Fields[0], s.fields[0], item, depth+1)
		if element == item {
			return value, err
		}
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", value, item, element), err
	case Map:
		key, err := m.convert(c.Fields[0], s.fields[0], item+".key", depth+1)
		if err != nil {
			return "", err
		}
		mapped, err := m.convert(c.Fields[1], s.fields[1], item+".value", depth+1)
		return fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: {'key': %s, 'value': %s}))",
			value, item, key, mapped), err
	}
	return cast(value, s.kind, c.Type), nil
}

func (m matcher) convertStruct(c Column, s stored, value string, depth int) (string, error) {
	fieldAt := func(i int) string { return fmt.Sprintf("struct_extract_at(%s, %d)", value, i+1) }
	fields := make([]string, len(c.Fields))
	for i, f := range c.Fields {
		converted, err := m.field(f, s.fields, fieldAt, depth)
		if err != nil {
			return "", err
		}
		fields[i] = duck.Name(f.Name) + " := " + converted
	}
	return fmt.Sprintf("(CASE WHEN %s IS NOT NULL THEN struct_pack(%s) END)", value, strings.Join(fields, ", ")), nil
}

// cast converts a plain value. Whether a timestamp has a zone is for the table to say: the file holds only a count from 1970.
func cast(value, from, to string) string {
	isTimestamp := strings.HasPrefix(from, "TIMESTAMP") || from == "DATE"
	switch {
	case from == to:
		return value
	case isTimestamp && to == "TIMESTAMPTZ":
		return "make_timestamptz(epoch_us(" + rowstore.InMicroseconds(value, from) + "))"
	case isTimestamp && to == "TIMESTAMP":
		return "make_timestamp(epoch_us(" + rowstore.InMicroseconds(value, from) + "))"
	case isTimestamp && to == "TIMESTAMP_NS":
		return "make_timestamp_ns(epoch_ns(" + value + "))"
	case isTimestamp && to == "TIMESTAMPTZ_NS":
		return "CAST(make_timestamp_ns(epoch_ns(" + value + ")) || '+00' AS TIMESTAMPTZ_NS)"
	case from == "BLOB" && to == "VARCHAR":
		return "decode(" + value + ")"
	case from == "VARCHAR" && to == "BLOB":
		return "encode(" + value + ")"
	}
	return "CAST(" + value + " AS " + to + ")"
}

// literal spells a Value, for DuckDB to cast.
func literal(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case []byte:
		return "unhex('" + hex.EncodeToString(v) + "')"
	case time.Time:
		return duck.Text(v.UTC().Format("2006-01-02 15:04:05.999999999+00"))
	}
	return duck.Literal(fmt.Sprint(v))
}
