package lake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
)

// Sample is a first look at a table.
type Sample struct {
	// Rows is a SELECT from a few of its files, good until the session is released.
	Rows  string
	Files int
	// PartitionedBy names the columns that have one value in each of those files, by the table's own partitioning.
	PartitionedBy []string
}

// SampleOf looks at the table of a store that one of this package's kinds has opened. It places no file.
func SampleOf(ctx context.Context, session *duck.Session, s store.Store) (Sample, error) {
	const mostSampled = 20
	t := s.(*table)
	snapshot, err := t.log.Latest(ctx, nil)
	if err != nil {
		return Sample{}, t.failed(err)
	}
	files, err := snapshot.Files(ctx, nil)
	if err != nil {
		return Sample{}, t.failed(err)
	}
	sample := Sample{Files: len(files)}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Location, b.Location) })
	var few []File
	for i := 0; i < len(files); i += len(files)/mostSampled + 1 {
		few = append(few, files[i])
	}
	l := &layout{table: t, snapshot: snapshot, schema: snapshot.Head().Schema}
	var values []string
	for i, c := range l.schema.Columns {
		values = append(values, valueColumn(i)+" AS "+duck.Name(c.Name))
		varies := slices.ContainsFunc(few, func(f File) bool { return f.constant(c.Name) < 0 })
		if len(few) > 0 && !varies {
			sample.PartitionedBy = append(sample.PartitionedBy, c.Name)
		}
	}
	rows, err := l.liveRows(ctx, session, few)
	sample.Rows = fmt.Sprintf("SELECT %s FROM (%s)", strings.Join(values, ", "), rows)
	return sample, t.failed(err)
}
