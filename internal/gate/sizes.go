package gate

import (
	"context"
	"slices"
	"sync"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// sizes is what one command has learnt of the partitions with which later ones are compared.
type sizes struct {
	mu     sync.Mutex
	series map[seriesKey]*series
}

type seriesKey struct {
	dataset int
	tuple   int64
}

// series is one tuple's periods.
type series struct {
	counts map[int64]int64 // by ordinal
	// These are the command's own verdicts, which go before what the ledger says.
	accepted, refused span.Set
}

// with calls use under the lock.
func (z *sizes) with(d *graph.Dataset, tuple int64, use func(*series)) {
	z.mu.Lock()
	defer z.mu.Unlock()
	key := seriesKey{d.Index, tuple}
	if z.series == nil {
		z.series = map[seriesKey]*series{}
	}
	if z.series[key] == nil {
		z.series[key] = &series{counts: map[int64]int64{}}
	}
	use(z.series[key])
}

// Accept notes that a partition has passed, with so many rows. With check.Uncounted, it is no measure for others.
func (g *Gate) Accept(d *graph.Dataset, tuple, ordinal, rows int64) {
	if g.suite(d).LooksBack() == 0 {
		return
	}
	g.sizes.with(d, tuple, func(s *series) {
		if rows == check.Uncounted {
			s.refused = s.refused.Union(span.One(ordinal))
			return
		}
		s.counts[ordinal] = rows
		s.accepted = s.accepted.Union(span.One(ordinal))
	})
}

// JudgeSizes returns what the Rows checks find of a task's partitions, given their counts.
// accepted is the periods of its keys that the ledger holds to be sound.
func (g *Gate) JudgeSizes(
	ctx context.Context, d *graph.Dataset, task job.Task, counts []int64, accepted span.Set,
) (findings []check.Finding, err error) {
	earlier, err := g.earlier(ctx, d, task.Slice, accepted)
	if err != nil {
		return nil, err
	}
	for i, rows := range counts {
		if rows == check.Uncounted { // which has had a finding of its own
			continue
		}
		for _, f := range g.suite(d).JudgeSize(rows, earlier) {
			f.Dataset, f.Partition, f.Ordinal = d.Name, task.Partitions[i].ID, task.Periods.Lo+int64(i)
			findings = append(findings, f)
		}
		earlier = append(earlier, rows)
	}
	return findings, nil
}

// earlier returns the counts of the last accepted partitions before a slice, oldest first.
func (g *Gate) earlier(ctx context.Context, d *graph.Dataset, slice store.Slice, accepted span.Set) (counts []int64, err error) {
	wanted := g.suite(d).LooksBack()
	if wanted == 0 {
		return nil, nil
	}
	tuple, _ := d.Grid.Space.Index(slice.Keys)
	g.sizes.with(d, tuple, func(s *series) { accepted = accepted.Union(s.accepted).Subtract(s.refused) })
	for _, run := range slices.Backward(accepted) {
		for ordinal := min(run.Hi, slice.Periods.Lo) - 1; ordinal >= run.Lo && wanted > 0; ordinal-- {
			wanted--
			rows, err := g.count(ctx, d, tuple, ordinal)
			if err == nil {
				counts = append(counts, rows)
			} else if fault.KindOf(err) != fault.Unmet { // one that cannot be read is no measure
				return nil, err
			}
		}
	}
	slices.Reverse(counts)
	return counts, nil
}

func (g *Gate) count(ctx context.Context, d *graph.Dataset, tuple, ordinal int64) (rows int64, err error) {
	known := false
	g.sizes.with(d, tuple, func(s *series) { rows, known = s.counts[ordinal] })
	if known {
		return rows, nil
	}
	task := job.Task{Dataset: d.Name, Slice: store.Single(d.Grid.Space.Tuple(tuple), ordinal), Attempt: store.Attempt{Owner: g.Owner}}
	if rows, err = g.Checker.Count(ctx, task); err == nil {
		g.sizes.with(d, tuple, func(s *series) { s.counts[ordinal] = rows })
	}
	return rows, err
}
