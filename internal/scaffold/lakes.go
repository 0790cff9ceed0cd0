package scaffold

import (
	"context"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store/lake"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// versionedTable is a folder whose files do not say what it holds.
type versionedTable struct {
	folder string
	format string // as localfs.TableFormat has it
}

// lakeSources describes the Delta and Iceberg tables.
func (s *surveyor) lakeSources(ctx context.Context) (sources []*source) {
	for _, table := range s.versioned {
		location := s.inProject(table.folder)
		key := localfs.TableKey(table.format)
		if key == "" {
			s.note("%s is %s table, which cannot be judged from its files; declare it with probe:", location, table.format)
			continue
		}
		found, err := s.describeLake(ctx, &source{store: key, location: location, stem: table.folder, seen: newPartitionSet(nil)})
		if err != nil {
			s.note("%s is %s table: %v", location, table.format, err)
			continue
		}
		sources = append(sources, found)
	}
	return sources
}

func (s *surveyor) describeLake(ctx context.Context, found *source) (*source, error) {
	rows, err := s.contents.sampleLake(ctx, found)
	if err != nil {
		return nil, err
	}
	if len(rows.Rows) == 0 {
		found.doubt("it has no rows yet; if it is to be partitioned by time, write a time_column, a grain and a start")
		return found, nil
	}
	return s.chooseTime(ctx, found, rows)
}

// sampleLake reads some rows of a source's table, and counts its files.
func (c *contents) sampleLake(ctx context.Context, s *source) (sample, error) {
	trial, name, err := c.open(s, nil)
	if err != nil {
		return sample{}, err
	}
	session, err := c.stores.Duck().Session(ctx, "UTC")
	if err != nil {
		return sample{}, err
	}
	defer session.Release()
	looked, err := lake.SampleOf(ctx, session, trial)
	if err != nil {
		return sample{}, withoutName(err, name)
	}
	s.files = looked.Files
	columns, err := duck.Describe(ctx, session.Conn, looked.Rows)
	if err != nil {
		return sample{}, err
	}
	rows, err := readSample(ctx, session, s.location, looked.Rows, columns)
	rows.partitionedBy = looked.PartitionedBy
	return rows, err
}
