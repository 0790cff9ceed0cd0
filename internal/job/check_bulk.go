package job

import (
	"context"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
)

// ChecksInBulk reports whether Check is quicker with many partitions to a task. Where they are groups of one
// table's rows, what passes a check on columns as a whole passes it in each part, and the store knows their counts.
func ChecksInBulk(d *project.Dataset) bool {
	return d.Store.Kind.HoldsRows && !d.Checks.Has(check.Query, check.Command)
}

func (c *checking) inBulk(ctx context.Context) error {
	if err := c.halve(ctx, c.Periods); err != nil {
		return err
	}
	var err error
	c.report.Rows, err = c.countByScan(ctx)
	return err
}

// halve checks some periods together, and if they do not pass, each half of them.
func (c *checking) halve(ctx context.Context, periods span.Range) error {
	if !c.dataset.Checks.Has(check.NotNull, check.Unique, check.Values) {
		return nil
	}
	// A few are checked singly, as halving would cost more where most of them fail.
	const few = 8
	if periods.Len() <= few {
		for ordinal := periods.Lo; ordinal < periods.Hi; ordinal++ {
			if err := c.one(ctx, ordinal); err != nil {
				return err
			}
		}
		return nil
	}
	passes, err := c.passTogether(ctx, periods)
	if passes || err != nil {
		return err
	}
	middle := periods.Lo + periods.Len()/2
	if err := c.halve(ctx, span.Range{Lo: periods.Lo, Hi: middle}); err != nil {
		return err
	}
	return c.halve(ctx, span.Range{Lo: middle, Hi: periods.Hi})
}

func (c *checking) passTogether(ctx context.Context, periods span.Range) (bool, error) {
	s := &subject{attempt: c.part(periods)}
	defer s.close()
	err := s.open(ctx)
	if err != nil && fault.KindOf(err) != fault.Unmet {
		return false, err
	}
	return err == nil && s.screen(ctx), nil
}

// Count returns the number of rows in a stored partition.
func (r *Runner) Count(ctx context.Context, task Task) (int64, error) {
	a, err := r.about(task)
	if err != nil {
		return 0, err
	}
	if a.dataset.Store.Kind.HoldsRows {
		counts, err := a.countByScan(ctx)
		return counts[0], err
	}
	s := &subject{attempt: a}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return 0, err
	}
	err = s.countRows(ctx)
	return s.count, err
}

// countByScan returns the number of rows in each of the task's partitions.
func (a *attempt) countByScan(ctx context.Context) ([]int64, error) {
	query := a.Query()
	query.Owner = a.Attempt.Owner
	groups, err := a.output.Scan(ctx, query)
	counts := make([]int64, a.Periods.Len())
	for _, entry := range a.Entries(groups) {
		counts[entry.Ordinal-a.Periods.Lo] = entry.Rows
	}
	return counts, err
}
