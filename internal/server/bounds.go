package server

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
)

// Limits on the requests that read the stores and the ledger.
const (
	maxQueries = 4
	queryLimit = time.Minute
	maxSlices  = 200_000
)

// queries keeps many clients from costing much more than one.
type queries struct {
	slots  *semaphore.Weighted
	shared singleflight.Group
}

func newQueries() *queries { return &queries{slots: semaphore.NewWeighted(maxQueries)} }

// bounded runs work in one of the slots, within the time limit.
func bounded[T any](ctx context.Context, q *queries, work func(context.Context) (T, error)) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	if err := q.slots.Acquire(ctx, 1); err != nil {
		return answer, err
	}
	defer q.slots.Release(1)
	return work(ctx)
}

// shared is bounded for a question. Those who ask it at the same time get one answer,
// but no one is given an answer that was begun before a change that the server has shown them.
func shared[T any](ctx context.Context, a *api, question any, work func(context.Context) (T, error)) (T, error) {
	answer, err, _ := a.queries.shared.Do(fmt.Sprintf("%d %T %#v", a.scheduler.State().Version, work, question), func() (any, error) {
		return bounded(context.WithoutCancel(ctx), a.queries, work)
	})
	typed, _ := answer.(T)
	return typed, err
}

// checkSize refuses an answer whose JSON would be huge. Sets are small in memory, so this comes before the cost.
func checkSize(answer any) error {
	if size := sizeOf(answer); size > maxSlices {
		return fault.Usagef("the answer has %d slices, and the limit is %d", size, maxSlices).
			WithFix("narrow it with target, spec or where; the command has no such limit")
	}
	return nil
}

func sizeOf(parts ...any) (slices int64) {
	for _, part := range parts {
		switch part := part.(type) {
		case engine.Set:
			for _, band := range part.Set {
				slices += band.Keys.Len() * int64(len(band.Time))
			}
		case engine.Sets:
			for _, set := range part {
				slices += sizeOf(set)
			}
		case *engine.Status:
			for _, d := range part.Order {
				slices += sizeOf(d.Fresh, d.Stale, d.Kept, d.Missing, d.Late)
			}
		case *engine.Plan:
			slices += sizeOf(part.Build, part.Blocked, part.Waiting, part.Absent, part.Rejected)
		case *engine.Built:
			slices += sizeOf(part.Built, part.Failed, part.Blocked, part.Waiting, part.Absent, part.Rejected)
		case *engine.Deps:
			slices += sizeOf(engine.Sets(part.Inputs), part.Partitions)
		case *engine.Impact:
			slices += sizeOf(part.Datasets)
		case *engine.Runs:
			for _, run := range part.Runs {
				slices += sizeOf(run.Writes)
				for _, ticks := range run.Upstream {
					slices += int64(len(ticks))
				}
			}
		}
	}
	return slices
}
