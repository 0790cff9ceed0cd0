package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

// manifest is a record of a manifest list.
type manifest struct {
	Path     string `avro:"manifest_path"`
	Length   int64  `avro:"manifest_length"`
	SpecID   *int   `avro:"partition_spec_id"`
	Content  int    `avro:"content"`
	Sequence int64  `avro:"sequence_number"`
	AddedBy  int64  `avro:"added_snapshot_id"`
	Key      []byte `avro:"key_metadata"`
	Added    *int   `avro:"added_files_count"`
	Existing *int   `avro:"existing_files_count"`
}

// live returns how many files it lists, or -1 if that is unknown.
func (m manifest) live() int {
	if m.Added == nil || m.Existing == nil {
		return -1
	}
	return *m.Added + *m.Existing
}

// What a manifest or a file holds.
const (
	rows            = 0
	positionDeletes = 1
	equalityDeletes = 2
)

// What an entry says of its file.
const (
	existing = 0
	added    = 1
	deleted  = 2
)

// entry is a record of a manifest. What is nil comes from the manifest list.
type entry struct {
	Status   int      `avro:"status"`
	AddedBy  *int64   `avro:"snapshot_id"`
	Sequence *int64   `avro:"sequence_number"`
	File     dataFile `avro:"data_file"`
}

type dataFile struct {
	Content   int              `avro:"content"`
	Path      string           `avro:"file_path"`
	Format    string           `avro:"file_format"`
	Partition avro.ArrayRecord `avro:"partition"`
	Rows      int64            `avro:"record_count"`
	Size      int64            `avro:"file_size_in_bytes"`
	Nulls     byColumn[int64]  `avro:"null_value_counts"`
	Lower     byColumn[[]byte] `avro:"lower_bounds"`
	Upper     byColumn[[]byte] `avro:"upper_bounds"`
	Key       []byte           `avro:"key_metadata"`

	EqualityIDs  []int  `avro:"equality_ids"`
	Referenced   string `avro:"referenced_data_file"`
	VectorOffset int64  `avro:"content_offset"`
	VectorSize   int64  `avro:"content_size_in_bytes"`
}

type byColumn[T any] []struct {
	ID    int `avro:"key"`
	Value T   `avro:"value"`
}

func (b byColumn[T]) get(id int) (value T, found bool) {
	for _, pair := range b {
		if pair.ID == id {
			return pair.Value, true
		}
	}
	return value, false
}

// listed is a live file of a manifest.
type listed struct {
	// File has no ID and no deletes yet.
	lake.File
	sequence int64
	// partition is equal for the files of one spec and tuple.
	partition string
	// deletion is nil for a file of rows.
	deletion *deletion
}

// readList returns those of a version's manifests that may list a live file.
func (s *snapshot) readList(ctx context.Context, v *version) (manifests []manifest, err error) {
	if v == nil {
		return nil, nil
	}
	if v.ManifestList == "" {
		for _, location := range v.Manifests {
			manifests = append(manifests, manifest{Path: location})
		}
		return manifests, nil
	}
	location := s.locate(v.ManifestList)
	data, err := s.storage.Read(ctx, location)
	if err != nil {
		return nil, err
	}
	manifests, err = decodeList(data, v)
	if err != nil {
		return nil, inFile(s.storage.Name(location), err)
	}
	return manifests, nil
}

func decodeList(data []byte, v *version) (manifests []manifest, err error) {
	reader, err := openAvro(data)
	if err != nil {
		return nil, err
	}
	isEmpty := true
	err = eachRecord(reader, func(m *manifest) error {
		switch {
		case m.Path == "":
			return errors.New("it is not a manifest list")
		case len(m.Key) > 0:
			return unsupported("encryption")
		case m.live() != 0:
			manifests = append(manifests, *m)
		}
		isEmpty = false
		return nil
	})
	if err == nil && isEmpty && cmp.Or(v.Summary.DataFiles, "0") != "0" {
		err = fmt.Errorf("it is empty, though its snapshot has %s files", v.Summary.DataFiles)
	}
	return manifests, err
}

// readManifest returns a manifest's live files.
func (s *snapshot) readManifest(ctx context.Context, m manifest, bounded []lake.Column) ([]listed, error) {
	location := s.locate(m.Path)
	data, err := s.storage.Read(ctx, location)
	if err != nil {
		return nil, err
	}
	files, err := s.decodeManifest(data, m, bounded)
	// Avro has no end mark, and some writers get one of these two figures wrong.
	if err == nil && int64(len(data)) < m.Length && (len(files) < m.live() || m.live() < 0) {
		err = errors.New("it is cut short")
	}
	if err != nil {
		return nil, inFile(s.storage.Name(location), err)
	}
	return files, nil
}

func (s *snapshot) decodeManifest(data []byte, m manifest, bounded []lake.Column) (files []listed, err error) {
	reader, err := openAvro(data)
	if err != nil {
		return nil, err
	}
	specID, _ := strconv.Atoi(string(reader.Metadata()["partition-spec-id"])) // the oldest have only spec 0
	if m.SpecID != nil {
		specID = *m.SpecID
	}
	layout, err := s.layoutOf(specID, fieldsAt(reader.Schema().Root().Fields, "data_file", "partition"))
	if err != nil {
		return nil, err
	}
	err = eachRecord(reader, func(e *entry) error {
		if e.Status == deleted {
			return nil
		}
		if err := e.check(m); err != nil {
			return err
		}
		file, err := s.describe(e, m, layout, bounded)
		files = append(files, file)
		return err
	})
	return files, err
}

func (e *entry) check(m manifest) error {
	f := &e.File
	switch {
	case f.Path == "" || e.Status != existing && e.Status != added:
		return errors.New("it is not a manifest")
	case f.Content < rows || f.Content > equalityDeletes:
		return unsupported("files of content type %d", f.Content)
	case (f.Content == rows) != (m.Content == rows):
		return errors.New("it mixes files of rows with files of deletes")
	case len(f.Key) > 0:
		return unsupported("encryption")
	case !strings.EqualFold(f.Format, "parquet") && !f.isVector():
		return unsupported("%s files (such as %s)", strings.ToUpper(f.Format), path.Base(f.Path)).WithFix("rewrite them as Parquet")
	}
	return nil
}

func (f *dataFile) isVector() bool {
	return f.Content == positionDeletes && strings.EqualFold(f.Format, "puffin")
}

func (s *snapshot) describe(e *entry, m manifest, layout *layout, bounded []lake.Column) (file listed, err error) {
	f := &e.File
	file.Location, file.Listed, file.Size, file.Rows = s.locate(f.Path), f.Path, f.Size, f.Rows
	file.sequence = *cmp.Or(e.Sequence, &m.Sequence)
	// The recorded path stays as it is when a table is moved. It may be added again later, with other content.
	addedBy := *cmp.Or(e.AddedBy, &m.AddedBy)
	file.Stamp = store.HashTexts(f.Path, decimal(addedBy), decimal(f.Size), decimal(f.VectorOffset))

	tuple, err := layout.tuple(f.Partition)
	if err != nil {
		return file, err
	}
	file.partition = layout.key(tuple)
	if f.Content != rows {
		file.deletion, err = s.deletionOf(f, layout.spec)
		return file, err
	}
	file.Constants = layout.constants(tuple)
	for _, c := range bounded {
		file.Bounds = append(file.Bounds, layout.narrow(f.bounds(c), c, tuple))
	}
	return file, nil
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
