package delta

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store/lake"
)

const lastReaderVersion = 3

// readerFeatures are those that a table may ask of its readers. Writers turn on the variant ones whether or not any
// column is a variant, and it is such a column that is refused.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint",
	"vacuumProtocolCheck", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

func unsupported(format string, args ...any) error {
	return fault.Storagef(format+", which Partita cannot read", args...).WithFix("use probe: with a command that asks the table")
}

func checkReadable(p protocol, m metadata) error {
	if p.MinReaderVersion > lastReaderVersion {
		return unsupported("it has reader version %d", p.MinReaderVersion)
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return unsupported("it uses the reader feature %s", feature)
		}
	}
	if m.Configuration.Coordinator != "" { // its log may lag
		return unsupported("it uses coordinated commits")
	}
	if provider := m.Format.Provider; provider != "" && provider != "parquet" {
		return unsupported("its files are %s", provider)
	}
	return nil
}

// column is a top-level one, with its name in partition values and statistics.
type column struct {
	lake.Column
	physical string
}

// dataType is a type as the log spells it: by a name alone, or by an object.
type dataType struct {
	Name    string    `json:"type"`
	Fields  []field   `json:"fields"`
	Element *dataType `json:"elementType"`
	Key     *dataType `json:"keyType"`
	Value   *dataType `json:"valueType"`
	// Stored is what a user-defined type is kept as.
	Stored *dataType `json:"sqlType"`
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *dataType) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &t.Name)
	}
	type object dataType
	return json.UnmarshalDecode(decoder, (*object)(t))
}

type field struct {
	Name     string   `json:"name"`
	Type     dataType `json:"type"`
	Metadata struct {
		ID           int    `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	} `json:"metadata"`
}

var plainTypes = map[string]string{
	"string": "VARCHAR", "binary": "BLOB", "boolean": "BOOLEAN", "void": "INTEGER",
	"byte": "TINYINT", "short": "SMALLINT", "integer": "INTEGER", "long": "BIGINT", "float": "FLOAT", "double": "DOUBLE",
	"date": "DATE", "timestamp": "TIMESTAMPTZ", "timestamp_ntz": "TIMESTAMP",
}

// mapping is how columns are found in files: none, name or id.
type mapping string

func mappingOf(p protocol, m metadata) mapping {
	if p.MinReaderVersion != 2 && !slices.Contains(p.ReaderFeatures, "columnMapping") {
		return "none"
	}
	return mapping(strings.ToLower(cmp.Or(m.Configuration.MappingMode, "none")))
}

func schemaOf(p protocol, m metadata) (schema lake.Schema, columns []column, err error) {
	if err := lake.CheckNesting([]byte(m.SchemaString)); err != nil {
		return schema, nil, err
	}
	var root dataType
	if err := json.Unmarshal([]byte(m.SchemaString), &root); err != nil {
		return schema, nil, fault.Storagef("the schema in its log is damaged: %s", err)
	}
	mode := mappingOf(p, m)
	if mode != "none" && mode != "name" && mode != "id" {
		return schema, nil, unsupported("it maps columns by %s", mode)
	}
	schema.ByID = mode == "id"
	schema.LastID, _ = strconv.Atoi(m.Configuration.MaxColumnID) // without mapping there is none
	for _, f := range root.Fields {
		c, err := mode.column(f)
		if err != nil {
			return schema, nil, err
		}
		schema.Columns = append(schema.Columns, c)
		columns = append(columns, column{c, mode.physicalName(f)})
	}
	if len(columns) == 0 {
		return schema, nil, unsupported("it has no columns")
	}
	return schema, columns, nil
}

func (mode mapping) physicalName(f field) string {
	if mode == "none" {
		return f.Name
	}
	return f.Metadata.PhysicalName
}

func (mode mapping) column(f field) (lake.Column, error) {
	c, err := mode.typed(f.Name, &f.Type)
	if mode != "none" {
		c.ID = f.Metadata.ID
	}
	if mode != "id" {
		c.Stored = []string{mode.physicalName(f)}
	}
	if err == nil && mode.physicalName(f) == "" {
		err = fault.Storagef("the schema in its log is damaged: the column %q has no physical name", f.Name)
	}
	return c, err
}

// typed returns a column of some type. The parts of a list or a map go by its name, and are found by their places.
func (mode mapping) typed(name string, t *dataType) (c lake.Column, err error) {
	c.Name = name
	if t == nil {
		return c, fault.Storagef("the schema in its log is damaged: the type of %s is not whole", name)
	}
	var precision, scale int
	_, notDecimal := fmt.Sscanf(strings.ReplaceAll(t.Name, " ", ""), "decimal(%d,%d)", &precision, &scale)
	switch {
	case t.Name == "struct" && len(t.Fields) > 0:
		c.Type, c.Fields = lake.Struct, make([]lake.Column, len(t.Fields))
		for i := 0; i < len(t.Fields) && err == nil; i++ {
			c.Fields[i], err = mode.column(t.Fields[i])
		}
	case t.Name == "array":
		c.Type = lake.List
		c.Fields, err = mode.parts(name, t.Element)
	case t.Name == "map":
		c.Type = lake.Map
		c.Fields, err = mode.parts(name, t.Key, t.Value)
	case t.Name == "udt":
		return mode.typed(name, t.Stored)
	case notDecimal == nil:
		c.Type = fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	case plainTypes[t.Name] != "":
		c.Type = plainTypes[t.Name]
	default:
		err = unsupported("its column %s has the type %s", name, t.Name)
	}
	return c, err
}

func (mode mapping) parts(name string, types ...*dataType) (parts []lake.Column, err error) {
	parts = make([]lake.Column, len(types))
	for i := 0; i < len(types) && err == nil; i++ {
		parts[i], err = mode.typed(name, types[i])
		parts[i].Name = strconv.Itoa(i)
	}
	return parts, err
}
