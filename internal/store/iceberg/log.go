// Package iceberg reads the metadata of Iceberg tables, in a folder or through a REST catalog, for package lake.
package iceberg

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

// snapshot is a table as one metadata file has it.
type snapshot struct {
	*metadata
	storage *lake.Storage
	// root is where the files below the table's recorded location are now, or "" if they are where it says.
	root  string
	names mapping
	head  lake.Head
	known *cursor // nil at the first look
}

// cursor is kept in the ledger.
type cursor struct {
	Snapshot int64 `json:"snapshot"`
	Time     int64 `json:"time"`
	// List is a hash of the manifest list's path, which tools that migrate a table rewrite. It is 0 in an empty table.
	List uint64 `json:"list"`
	// Schema is a hash, since a schema's id may be given out again.
	Schema uint64 `json:"schema"`
}

func cursorAt(v *version) cursor {
	if v == nil {
		return cursor{}
	}
	list := store.HashTexts(append([]string{v.ManifestList}, v.Manifests...)...)
	return cursor{Snapshot: v.ID, Time: v.Time, List: store.NonZero(list)}
}

func newSnapshot(m *metadata, storage *lake.Storage, known []byte) (*snapshot, error) {
	if m.Properties["encryption.key-id"] != "" || m.current != nil && m.current.KeyID != "" {
		return nil, unsupported("encryption")
	}
	names, err := m.mapping()
	if err != nil {
		return nil, err
	}
	all, err := columns(m.schema.Fields, names)
	if err != nil {
		return nil, err
	}
	spelled, err := json.Marshal(all)
	if err != nil {
		return nil, err
	}
	now := cursorAt(m.current)
	now.Schema = store.HashTexts(string(spelled))

	s := &snapshot{metadata: m, storage: storage, names: names}
	s.head = lake.Head{Table: m.UUID, Schema: lake.Schema{Columns: all, ByID: true, LastID: m.LastColumnID}}
	s.head.Cursor, err = json.Marshal(now)
	if json.Unmarshal(known, &s.known) != nil {
		s.known = nil
	}
	return s, err
}

func (s *snapshot) Head() lake.Head { return s.head }

func (s *snapshot) Storage() *lake.Storage { return s.storage }

func (s *snapshot) Files(ctx context.Context, bounded []lake.Column) ([]lake.File, error) {
	return s.newLister(bounded).all(ctx, s.current)
}

// locate returns where a file is now, given the path that the table records.
func (s *snapshot) locate(recorded string) string {
	if s.root == "" {
		return recorded
	}
	rest, isBelow := below(s.Location, recorded)
	if !isBelow {
		return recorded
	}
	return s.root + rest
}

// below returns the rest of a path after a folder, starting with its slash.
func below(folder, path string) (rest string, isBelow bool) {
	rest, isBelow = strings.CutPrefix(withoutScheme(path), strings.TrimRight(withoutScheme(folder), "/"))
	return rest, isBelow && strings.HasPrefix(rest, "/")
}

// withoutScheme drops what writers of one table spell differently.
func withoutScheme(location string) string {
	for _, scheme := range []string{"s3:", "s3a:", "s3n:", "file://", "file:"} {
		rest, found := strings.CutPrefix(location, scheme)
		if found {
			return rest
		}
	}
	return location
}
