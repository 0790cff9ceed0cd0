package lake

import (
	"bytes"
	"cmp"
	"context"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/partita-dev/partita/internal/duck"
)

// findDeleted fills a table with the file and position of each deleted row, some more than once. It returns "" if none is.
func (s *source) findDeleted(ctx context.Context) (duck.Table, error) {
	if !slices.ContainsFunc(s.files, func(f File) bool { return f.Vector != nil || len(f.Deletes) > 0 }) {
		return "", nil
	}
	deleted := s.session.TemporaryTable()
	if err := s.loadVectors(ctx, deleted); err != nil {
		return "", err
	}
	for _, batch := range s.deleteBatches() {
		query, err := s.selectDeleted(ctx, batch)
		if err != nil {
			return "", err
		}
		if err := s.session.Exec(ctx, "INSERT INTO "+deleted.String()+" "+query); err != nil {
			return "", s.explain(err)
		}
	}
	return deleted, nil
}

func (s *source) loadVectors(ctx context.Context, into duck.Table) error {
	bitmaps := make([]*roaring64.Bitmap, len(s.files))
	err := inParallel(ctx, len(s.files), func(ctx context.Context, i int) (err error) {
		if s.files[i].Vector != nil {
			bitmaps[i], err = s.readVector(ctx, s.files[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	columns := []duck.Column{{Name: fileColumn, Type: "INTEGER"}, {Name: rowColumn, Type: "BIGINT"}}
	return s.session.Load(ctx, into, columns, func(add func([]driver.Value) error) error {
		for file, bitmap := range bitmaps {
			if bitmap == nil {
				continue
			}
			for positions := bitmap.Iterator(); positions.HasNext(); {
				if err := add([]driver.Value{int32(file), int64(positions.Next())}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s *source) readVector(ctx context.Context, f File) (*roaring64.Bitmap, error) {
	storage, v := s.snapshot.Storage(), f.Vector
	body := v.Inline
	if v.Location != "" {
		frame, err := storage.readPart(ctx, v.Location, v.Offset, v.Size)
		if err != nil {
			return nil, err
		}
		body = unframe(frame)
	}
	bitmap, err := decodeVector(body)
	if err == nil && bitmap.GetCardinality() != uint64(v.Count) {
		err = fmt.Errorf("it deletes %d rows, where the table says %d", bitmap.GetCardinality(), v.Count)
	}
	if err != nil {
		return nil, storage.failed(cmp.Or(v.Location, f.Location), fmt.Errorf("a deletion vector is damaged: %w", err))
	}
	return bitmap, nil
}

// unframe returns what lies between a vector's length and its checksum, or nil if either is wrong.
func unframe(frame []byte) []byte {
	const word = 4
	if len(frame) < 2*word {
		return nil
	}
	body, checksum := frame[word:len(frame)-word], frame[len(frame)-word:]
	if int(binary.BigEndian.Uint32(frame)) != len(body) || binary.BigEndian.Uint32(checksum) != crc32.ChecksumIEEE(body) {
		return nil
	}
	return body
}

func decodeVector(body []byte) (*roaring64.Bitmap, error) {
	const magic = "\xd1\xd3\x39\x64"
	serialized, isVector := bytes.CutPrefix(body, []byte(magic))
	// The count of its parts is checked here, since the library would allocate for any.
	if !isVector || len(serialized) < 8 || binary.LittleEndian.Uint64(serialized) > uint64(len(serialized)) {
		return nil, errors.New("its length, its checksum or its first bytes are wrong")
	}
	bitmap := roaring64.New()
	_, err := bitmap.ReadFrom(bytes.NewReader(serialized))
	return bitmap, err
}

// deleteBatch is delete files that name rows in the same way, and have the same columns.
type deleteBatch struct {
	equal []Column
	files []*parquetFile
	// applies pairs the position of a delete file here with that of a file in the source.
	applies [][2]int
}

func (s *source) deleteBatches() (batches []*deleteBatch) {
	byShape := map[string]*deleteBatch{}
	batchOf, positionOf := map[*DeleteFile]*deleteBatch{}, map[*DeleteFile]int{}
	for file, f := range s.files {
		for _, d := range f.Deletes {
			if batchOf[d] == nil {
				opened := s.deleteFiles[d.Location]
				shape := fmt.Sprint(opened.shape, outlineOf(Schema{Columns: d.Equal, ByID: true}))
				if byShape[shape] == nil {
					byShape[shape] = &deleteBatch{equal: d.Equal}
					batches = append(batches, byShape[shape])
				}
				batchOf[d], positionOf[d] = byShape[shape], len(byShape[shape].files)
				batchOf[d].files = append(batchOf[d].files, opened)
			}
			batchOf[d].applies = append(batchOf[d].applies, [2]int{positionOf[d], file})
		}
	}
	return batches
}

// selectDeleted returns a SELECT of the file and position of each row that a batch deletes.
func (s *source) selectDeleted(ctx context.Context, batch *deleteBatch) (string, error) {
	applies := s.session.TemporaryTable()
	columns := []duck.Column{{Name: "deleter", Type: "INTEGER"}, {Name: fileColumn, Type: "INTEGER"}, {Name: "listed", Type: "VARCHAR"}}
	var files []int
	err := s.session.Load(ctx, applies, columns, func(add func([]driver.Value) error) error {
		for _, pair := range batch.applies {
			f := s.files[pair[1]]
			files = append(files, pair[1])
			if err := add([]driver.Value{int32(pair[0]), int32(pair[1]), cmp.Or(f.Listed, f.Location)}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if len(batch.equal) == 0 {
		return s.selectByPosition(batch, applies)
	}
	return s.selectByEquality(batch, applies, slices.Compact(files))
}

func (s *source) selectByPosition(batch *deleteBatch, applies duck.Table) (string, error) {
	first := batch.files[0]
	path := matcher{}.find(Column{Stored: []string{"file_path"}}, first.columns)
	position := matcher{}.find(Column{Stored: []string{"pos"}}, first.columns)
	if path < 0 || position < 0 {
		return "", s.snapshot.Storage().failed(first.location, errors.New("it is a file of position deletes, but lacks file_path or pos"))
	}
	return fmt.Sprintf("SELECT %s, position FROM (SELECT file_index AS deleter, %s AS listed, %s AS position FROM %s) "+
		"JOIN %s USING (deleter, listed)", fileColumn, storedColumn(path), storedColumn(position), readParquet(batch.files...), applies), nil
}

func (s *source) selectByEquality(batch *deleteBatch, applies duck.Table, files []int) (string, error) {
	first := batch.files[0]
	m, err := s.matcherFor(first)
	for _, c := range batch.equal {
		if err == nil && m.find(c, first.columns) < 0 {
			err = fmt.Errorf("it deletes rows by %s, but lacks that column", c.Name)
		}
	}
	if err != nil {
		return "", s.snapshot.Storage().failed(first.location, err)
	}
	values, err := s.project(first, batch.equal)
	if err != nil {
		return "", err
	}
	matches := make([]string, len(values))
	for i := range values {
		values[i] += " AS " + valueColumn(i)
		matches[i] = fmt.Sprintf("stored.%[1]s IS NOT DISTINCT FROM named.%[1]s", valueColumn(i))
	}
	rows, err := s.selectFrom(files, batch.equal)
	named := fmt.Sprintf("SELECT file_index AS deleter, %s FROM %s", strings.Join(values, ", "), readParquet(batch.files...))
	return fmt.Sprintf("SELECT stored.%[1]s, stored.%[2]s FROM (%[3]s) stored JOIN (%[4]s) named ON %[5]s "+
		"SEMI JOIN %[6]s applies ON applies.deleter = named.deleter AND applies.%[1]s = stored.%[1]s",
		fileColumn, rowColumn, rows, named, strings.Join(matches, " AND "), applies), err
}
