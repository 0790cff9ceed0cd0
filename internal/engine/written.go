package engine

import (
	"context"
	"errors"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/store"
)

// lookAtWritten looks once more at the files and lake tables that a build's commands have written for themselves.
// That brings their memos up to date, and finds a job that overwrites more than its own partition.
// built goes by Dataset.Index.
func (s *session) lookAtWritten(ctx context.Context, built []partition.Set) error {
	var troubles []error
	for i, d := range s.graph.Datasets {
		declared := s.Project.Datasets[d.Name]
		if built[i].Empty() || !declared.Job.Direct || !declared.Store.Kind.KeepsMemo {
			continue
		}
		groups, err := s.scan(ctx, declared, store.QueryOf(d.Grid.Space, built[i]))
		if err != nil {
			return err
		}
		record := s.world.Record(d)
		kept := built[i].From(d.RetainedFrom()).Subtract(record.Empty).Subtract(record.Claimed(""))
		if gone := kept.Subtract(setOf(d.Grid.Space, groups)); !gone.Empty() {
			troubles = append(troubles, fault.New(fault.Unmet, "%s %s was built, and has gone again since", d.Name, Describe(d, gone)).
				WithFix("see that its job replaces only the rows of its own partition, and not the whole table"))
		}
	}
	s.saveMemos(ctx)
	return errors.Join(troubles...)
}
