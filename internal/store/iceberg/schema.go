package iceberg

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/store/lake"
)

type schema struct {
	ID     int     `json:"schema-id"`
	Fields []field `json:"fields"`
}

// UnmarshalJSON checks the depth first, since each nested type reads all that is in it again.
func (s *schema) UnmarshalJSON(data []byte) error {
	if err := lake.CheckNesting(data); err != nil {
		return err
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(s))
}

type field struct {
	ID      int             `json:"id"`
	Name    string          `json:"name"`
	Type    fieldType       `json:"type"`
	Default json.RawMessage `json:"initial-default"`
}

// fieldType is a plain type, or a nested one with its parts.
type fieldType struct {
	name  string
	parts []field
}

func (t *fieldType) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &t.name)
	}
	var nested struct {
		Type                string
		Fields              []field
		Element, Key, Value fieldType
		ElementID           int `json:"element-id"`
		KeyID               int `json:"key-id"`
		ValueID             int `json:"value-id"`
	}
	err := json.Unmarshal(data, &nested)
	t.name, t.parts = nested.Type, nested.Fields
	switch t.name {
	case "list":
		t.parts = []field{{ID: nested.ElementID, Name: "element", Type: nested.Element}}
	case "map":
		t.parts = []field{{ID: nested.KeyID, Name: "key", Type: nested.Key}, {ID: nested.ValueID, Name: "value", Type: nested.Value}}
	}
	return err
}

var duckTypes = map[string]string{
	"boolean": "BOOLEAN", "int": "INTEGER", "long": "BIGINT", "float": "FLOAT", "double": "DOUBLE",
	"date": "DATE", "time": "TIME", "timestamp": "TIMESTAMP", "timestamptz": "TIMESTAMPTZ",
	"timestamp_ns": "TIMESTAMP_NS", "timestamptz_ns": "TIMESTAMPTZ_NS",
	"string": "VARCHAR", "uuid": "UUID", "binary": "BLOB", "struct": lake.Struct, "list": lake.List, "map": lake.Map,
	"unknown": "INTEGER", // always null
}

// duckType returns "" for a type that has no match.
func duckType(name string) string {
	if plain, found := duckTypes[name]; found {
		return plain
	}
	if strings.HasPrefix(name, "fixed[") {
		return "BLOB"
	}
	var precision, scale int
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &precision, &scale)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
}

// mapping gives ids to the columns of files that have none, such as those imported from Hive.
type mapping []struct {
	ID     int      `json:"field-id"`
	Names  []string `json:"names"`
	Fields mapping  `json:"fields"`
}

const mappingProperty = "schema.name-mapping.default"

func (m mapping) find(id int) (names []string, parts mapping) {
	for _, mapped := range m {
		if mapped.ID == id {
			return mapped.Names, mapped.Fields
		}
	}
	return nil, nil
}

func (m *metadata) mapping() (names mapping, err error) {
	text := m.Properties[mappingProperty]
	if text == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &names); err != nil {
		return nil, damaged(fmt.Errorf("%s: %w", mappingProperty, err))
	}
	return names, nil
}

// columns describes fields to package lake.
func columns(fields []field, names mapping) ([]lake.Column, error) {
	var all []lake.Column
	for _, f := range fields {
		stored, partNames := names.find(f.ID)
		c := lake.Column{Name: f.Name, ID: f.ID, Stored: stored, Type: duckType(f.Type.name)}
		if c.Type == "" {
			return nil, unsupported("the type %s (in %s)", f.Type.name, f.Name)
		}
		var err error
		c.Fields, err = columns(f.Type.parts, partNames)
		if err != nil {
			return nil, err
		}
		c.Default, err = f.initialValue()
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

// initialValue is the field's value in the rows from before it was added.
func (f field) initialValue() (lake.Value, error) {
	text := string(f.Default)
	switch {
	case text == "" || text == "null":
		return nil, nil
	case f.Type.parts != nil:
		return nil, unsupported("a default for a whole %s (in %s)", f.Type.name, f.Name)
	case !strings.HasPrefix(text, `"`):
		return text, nil
	}
	if err := json.Unmarshal(f.Default, &text); err != nil {
		return nil, err
	}
	if duckType(f.Type.name) == "BLOB" {
		return hex.DecodeString(text)
	}
	return text, nil
}

// topField finds a top-level field as the current schema has it, or else the last one that had it.
func (m *metadata) topField(id int) (found field, isCurrent bool) {
	hasID := func(f field) bool { return f.ID == id }
	if at := slices.IndexFunc(m.schema.Fields, hasID); at >= 0 {
		return m.schema.Fields[at], true
	}
	for _, s := range slices.Backward(m.Schemas) {
		if at := slices.IndexFunc(s.Fields, hasID); at >= 0 {
			return s.Fields[at], false
		}
	}
	return field{}, false
}
