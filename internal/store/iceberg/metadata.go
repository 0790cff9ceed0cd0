package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/store/lake"
)

const newestFormat = 3

// metadata is what we need of a table's metadata file.
type metadata struct {
	FormatVersion   int               `json:"format-version"`
	UUID            string            `json:"table-uuid"`
	Location        string            `json:"location"`
	Updated         int64             `json:"last-updated-ms"`
	LastColumnID    int               `json:"last-column-id"`
	Schemas         []schema          `json:"schemas"`
	CurrentSchemaID int               `json:"current-schema-id"`
	Specs           []spec            `json:"partition-specs"`
	Properties      map[string]string `json:"properties"`
	Versions        []*version        `json:"snapshots"`
	CurrentID       *int64            `json:"current-snapshot-id"`
	Refs            struct {
		Main struct {
			ID *int64 `json:"snapshot-id"`
		} `json:"main"`
	} `json:"refs"`

	// Format 1 may have only these.
	OnlySchema *schema     `json:"schema"`
	OnlySpec   []specField `json:"partition-spec"`

	schema  schema
	byID    map[int64]*version
	current *version // nil in an empty table
}

// version is what Iceberg calls a snapshot: the files after one commit.
type version struct {
	ID           int64  `json:"snapshot-id"`
	ParentID     *int64 `json:"parent-snapshot-id"`
	Time         int64  `json:"timestamp-ms"`
	ManifestList string `json:"manifest-list"`
	// Manifests stands in for the list in format 1.
	Manifests []string `json:"manifests"`
	KeyID     string   `json:"key-id"`
	Summary   struct {
		Operation string `json:"operation"`
		DataFiles string `json:"total-data-files"`
	} `json:"summary"`
}

func (v *version) isHousekeeping() bool { return v.Summary.Operation == "replace" }

// spec is one of the ways in which the table has been partitioned.
type spec struct {
	ID     int         `json:"spec-id"`
	Fields []specField `json:"fields"`
}

type specField struct {
	ID        int    `json:"field-id"`
	Source    int    `json:"source-id"`
	Transform string `json:"transform"`
}

func (s spec) isUnpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f specField) bool { return f.Transform != "void" })
}

// parseMetadata takes JSON, which may be gzipped. The caller names the file in its errors.
func parseMetadata(data []byte) (*metadata, error) {
	data, err := gunzip(data)
	if err != nil {
		return nil, err
	}
	m := &metadata{}
	err = json.Unmarshal(data, m)
	if m.FormatVersion > newestFormat { // its fields may well have other types
		return nil, unsupported("format version %d", m.FormatVersion)
	}
	if err == nil {
		err = m.link()
	}
	return m, err
}

func gunzip(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return lake.ReadUpTo(reader, largestMetadata)
}

// link fills in what format 1 leaves out, and finds the current schema and version.
func (m *metadata) link() error {
	if m.FormatVersion < 1 || m.Location == "" {
		return errors.New("it has no format-version or no location")
	}
	if m.Schemas == nil && m.OnlySchema != nil {
		m.Schemas, m.CurrentSchemaID = []schema{*m.OnlySchema}, m.OnlySchema.ID
	}
	if m.Specs == nil {
		m.Specs = []spec{{Fields: m.OnlySpec}}
	}
	for _, s := range m.Specs {
		for i := range s.Fields {
			if s.Fields[i].ID == 0 {
				s.Fields[i].ID = 1000 + i
			}
		}
	}

	at := slices.IndexFunc(m.Schemas, func(s schema) bool { return s.ID == m.CurrentSchemaID })
	if at < 0 {
		return fmt.Errorf("it lacks its current schema, %d", m.CurrentSchemaID)
	}
	m.schema = m.Schemas[at]

	m.byID = make(map[int64]*version, len(m.Versions))
	for _, v := range m.Versions {
		if v == nil || v.ManifestList == "" && v.Manifests == nil {
			return errors.New("a snapshot has no manifest-list")
		}
		m.byID[v.ID] = v
	}
	current := cmp.Or(m.CurrentID, m.Refs.Main.ID)
	if current == nil || *current == -1 {
		return nil
	}
	m.current = m.byID[*current]
	if m.current == nil {
		return fmt.Errorf("it lacks its current snapshot, %d", *current)
	}
	return nil
}

// ancestry returns a version and those before it, newest first, as far as they have not expired.
func (m *metadata) ancestry(v *version) (line []*version) {
	for v != nil && len(line) < len(m.Versions) { // damage could make a loop
		line = append(line, v)
		if v.ParentID == nil {
			break
		}
		v = m.byID[*v.ParentID]
	}
	return line
}

func (m *metadata) spec(id int) (spec, error) {
	at := slices.IndexFunc(m.Specs, func(s spec) bool { return s.ID == id })
	if at < 0 {
		return spec{}, damaged(fmt.Errorf("the table has no partition spec %d", id))
	}
	return m.Specs[at], nil
}
