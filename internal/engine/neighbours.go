package engine

import (
	"context"
	"strings"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
)

// neighbours returns the other datasets that may have partitions in a dataset's place.
func (s *session) neighbours(ctx context.Context, d *project.Dataset) (neighbours []*project.Dataset, err error) {
	for _, other := range s.Project.Datasets {
		if other == d || !other.Stored {
			continue
		}
		shares, err := s.sharesPlace(ctx, d, other)
		if err != nil {
			return nil, err
		}
		if shares {
			neighbours = append(neighbours, other)
		}
	}
	return neighbours, nil
}

func (s *session) sharesPlace(ctx context.Context, d, other *project.Dataset) (bool, error) {
	relative := func(d *project.Dataset) string { return strings.TrimPrefix(d.Store.Location, s.Project.Root+"/") }
	// Loading has refused such an overlap unless the job writes directly.
	writesToPaths := d.Job != nil && d.Job.Direct && d.Store.Kind.Form == store.Template
	if d.Store.Place == other.Store.Place || writesToPaths && layout.Overlap(relative(d), relative(other)) {
		return true, nil
	}
	own, err := s.backend.Store(d.Name)
	sharer, mayShare := own.(store.Sharer)
	if err != nil || !mayShare || d.Store.Kind != other.Store.Kind {
		return false, err
	}
	theirs, err := s.backend.Store(other.Name)
	if err != nil {
		return false, err
	}
	return sharer.SharesPlace(ctx, theirs)
}
