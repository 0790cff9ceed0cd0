package delta

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

// filesOf describes added files, in blocks side by side.
func (s *snapshot) filesOf(adds []*fileAction, bounded []lake.Column) ([]lake.File, error) {
	const blockSize = 4096
	files := make([]lake.File, len(adds))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < len(adds); first += blockSize {
		group.Go(func() (err error) {
			stats := s.newStatsReader(bounded)
			for i := first; i < min(first+blockSize, len(adds)) && err == nil; i++ {
				files[i], err = s.fileOf(adds[i])
				files[i].Rows, files[i].Bounds = stats.read(adds[i])
			}
			return err
		})
	}
	return files, group.Wait()
}

// removedFile describes a file so that it can be read, if the action says enough for that.
func (s *snapshot) removedFile(a *fileAction) lake.File {
	f, err := s.fileOf(a)
	if err != nil || a.Size == 0 || a.PartitionValues == nil && len(s.Metadata.PartitionColumns) > 0 {
		return lake.File{ID: f.ID}
	}
	return f
}

func (s *snapshot) fileOf(a *fileAction) (f lake.File, err error) {
	f = lake.File{ID: store.HashTexts(a.Path, a.Vector.id()), Location: resolve(s.root, a.Path), Size: a.Size}
	f.Stamp = store.HashTexts(s.Metadata.ID, a.Path, strconv.FormatInt(a.Size, 10), strconv.FormatInt(a.ModificationTime, 10))
	for _, c := range s.columns {
		text, isPartitioned := a.PartitionValues[c.physical]
		if !isPartitioned {
			continue
		}
		value, err := s.partitionValue(c.Column, text)
		if err != nil {
			return f, s.damaged(s.folder(), fmt.Errorf("%s has %q for its %s, which is no %s", a.Path, text, c.Name, c.Type))
		}
		f.Stamp += store.HashTexts(a.Path, c.physical, text)
		f.Constants = append(f.Constants, lake.Constant{Column: c.Name, Value: value})
	}
	if a.Vector != nil {
		f.Vector, err = a.Vector.locate(s.root)
	}
	if err != nil {
		return f, fault.Storagef("the deletion vector of %s cannot be read: %w", a.Path, err)
	}
	return f, nil
}

func (s *snapshot) partitionValue(c lake.Column, text string) (lake.Value, error) {
	if text == "" {
		return nil, nil
	}
	switch c.Type {
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT":
		return strconv.ParseInt(text, 10, 64)
	case "BOOLEAN":
		return strconv.ParseBool(text)
	case "BLOB":
		return []byte(text), nil
	case "DATE", "TIMESTAMP", "TIMESTAMPTZ":
		at, hasOffset, err := parseTime(text)
		if c.Type == "TIMESTAMPTZ" && !hasOffset && s.base.Dataset.Zone.Name() != "UTC" {
			s.base.Warn("partition zone", "its log gives partition values of %s with no zone, and they are taken to be in UTC; "+
				"that is right for the deltalake library, and for Spark only if its session was in UTC", c.Name)
		}
		return at, err
	}
	return text, nil
}

// parseTime reads a date or a timestamp as writers spell them. One with no offset is in UTC.
func parseTime(text string) (at time.Time, hasOffset bool, err error) {
	if len(text) <= len(time.DateOnly) {
		at, err = time.Parse(time.DateOnly, text)
		return at, false, err
	}
	text = strings.Replace(text, " ", "T", 1)
	clock := text[len(time.DateOnly):]
	if strings.HasSuffix(clock, "+00") { // as DuckDB spells a checkpoint's
		text += ":00"
	}
	hasOffset = strings.ContainsAny(clock, "Z+-")
	if !hasOffset {
		text += "Z"
	}
	at, err = time.Parse(time.RFC3339, text)
	return at.UTC(), hasOffset, err
}
