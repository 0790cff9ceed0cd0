package build

import (
	"testing"

	"github.com/partita-dev/partita/internal/job"
)

func TestAnUrgentTaskOvertakesAFullQueueOfBackfill(t *testing.T) {
	pool := NewPool(2).WithOvertaking()
	for i, step := range []struct {
		urgency job.Urgency
		limit   int
		granted bool
	}{
		{job.Backfill, 0, true}, {job.Backfill, 0, true}, {job.Backfill, 0, false},
		{job.Asked, 2, false}, // its dataset's concurrency still holds
		{job.Asked, 0, true}, {job.Asked, 0, true}, {job.Asked, 0, false},
		{job.JustDue, 0, true}, {job.JustDue, 0, true}, {job.JustDue, 0, false},
	} {
		granted := false
		select {
		case <-pool.enqueue("daily", step.limit, priority{urgency: step.urgency}).granted:
			granted = true
		default:
		}
		if granted != step.granted {
			t.Errorf("task %d: granted is %v", i, granted)
		}
	}
}
