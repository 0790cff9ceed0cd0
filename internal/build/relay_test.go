package build

import (
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/job"
)

func TestTheRelayServesChattyTasksInTurnAndLeavesOthersAlone(t *testing.T) {
	r := relay{tasks: map[*task]*relayed{}}
	add := func(dataset string, age time.Duration, printed int) {
		running := &task{Task: job.Task{Dataset: dataset}, log: job.Tail{Limit: logLimit}}
		_, _ = running.log.Write(make([]byte, printed))
		r.noteAttempt(running, 1)
		r.tasks[running].Task.Started = time.Now().Add(-age)
	}
	add("silent", time.Hour, 0)
	add("young", -time.Hour, 100)
	for range 256 {
		add("chatty", time.Hour, 2*relayedLimit)
	}
	served := map[int64]bool{}
	for range 256 * relayedLimit / relayBudget {
		outputs, _, _ := r.news()
		size := 0
		for _, o := range outputs {
			size += len(o.Task.Log)
			served[o.Serial] = true
			if o.Task.Dataset != "chatty" {
				t.Fatalf("the %s task was relayed", o.Task.Dataset)
			}
		}
		if size > relayBudget+relayedLimit {
			t.Fatalf("one write carries %d bytes", size)
		}
	}
	if len(served) != 256 {
		t.Errorf("%d tasks had their turn", len(served))
	}
}
