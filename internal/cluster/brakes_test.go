package cluster_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/partita-dev/partita/internal/testserver"
)

func TestBrakes(t *testing.T) {
	s := &servers{temporal: testserver.StartTemporal(t)}
	t.Run("pause", func(t *testing.T) { testPause(t, s) })
	together(t, s, map[string]func(*testing.T, *servers){
		"pause without a slot": testPauseOfATaskThatAwaitsASlot,
		"a typo":               testTypo,
		"a slow job":           testSlowJobFillsTheWorkers,
		"fail fast":            testFailFast,
	})
}

func TestOrder(t *testing.T) {
	together(t, nil, map[string]func(*testing.T, *servers){
		"in a queue of one partition": func(t *testing.T, _ *servers) {
			order := orderOn(t, 7, "matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1")
			if order != "out out due asked asked asked out" {
				t.Errorf("the order was %s", order)
			}
		},
		// Each task is first in one of four partitions, which a worker draws from at random.
		"by default": func(t *testing.T, _ *servers) {
			order := orderOn(t, 50)
			if t.Log(order); strings.Count(order, "out") != 46 {
				t.Error("a task was left behind the backfill")
			}
		},
	})
}

// turnJob notes that it has started, and ends once the file turns has as many lines as started has up to that note.
const turnJob = `note="$PARTITA_DATASET $PARTITA_PARTITION"
echo "$note" >> started
turn=$(grep -n -x -F "$note" started | tail -n 1 | cut -d : -f 1)
while test -e job.sh && test "$(wc -l < turns)" -lt "$turn"; do sleep 0.1; done
`

func (s *site) allowTurns(n int) { s.write("turns", strings.Repeat("\n", n)) }

func (s *servers) newTurnSite(t *testing.T, project string, turns int) *site {
	p := s.newSite(t, project)
	p.write("job.sh", turnJob)
	p.allowTurns(turns)
	return p
}

func (s *site) serve(args ...string) *process {
	return s.start(append([]string{"serve", "--listen", "127.0.0.1:0", "--poll", "200ms"}, args...)...)
}

// untilQueued waits until a queue has n tasks whose activities have been scheduled, be they running or not.
func (s *servers) untilQueued(p *site, queue string, n int) {
	p.t.Helper()
	s.untilQueuedBetween(p, queue, n, n)
}

func (s *servers) untilQueuedBetween(p *site, queue string, least, most int) {
	p.t.Helper()
	temporal, err := client.DialContext(p.t.Context(), client.Options{HostPort: s.temporal.Address})
	p.check(err)
	defer temporal.Close()
	query := fmt.Sprintf("TaskQueue = '%s' AND ExecutionStatus = 'Running' AND WorkflowType = 'partita.task'", queue)
	scheduled := map[string]bool{}
	p.until(fmt.Sprintf("%d to %d tasks are queued", least, most), func() bool {
		time.Sleep(200 * time.Millisecond)
		count, err := countQueued(p.t.Context(), temporal, query, scheduled)
		if err != nil { // a busy server may not answer in time
			p.t.Log(err)
		}
		return err == nil && least <= count && count <= most
	})
}

// countQueued asks only about the runs that it has not yet found scheduled.
func countQueued(ctx context.Context, temporal client.Client, query string, scheduled map[string]bool) (count int, err error) {
	runs, err := temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query})
	for _, run := range runs.GetExecutions() {
		id := run.GetExecution().GetRunId()
		if !scheduled[id] {
			described, err := temporal.WorkflowService().DescribeWorkflowExecution(ctx,
				&workflowservice.DescribeWorkflowExecutionRequest{Namespace: "default", Execution: run.GetExecution()})
			if err != nil {
				return 0, err
			}
			scheduled[id] = len(described.GetPendingActivities()) > 0
		}
		if scheduled[id] {
			count++
		}
	}
	return count, err
}

func (s *site) wantLines(name string, n int) {
	s.t.Helper()
	if got := s.lines(name); got != n {
		s.t.Errorf("%s has %d lines, want %d:\n%s", name, got, n, s.read(name))
	}
}

// untilBuildEnds returns how many tasks the first build has on record, and how many of them have not succeeded.
func (s *site) untilBuildEnds() (tasks, unsuccessful int) {
	s.t.Helper()
	s.until("the build ends", func() bool { return s.run(0, "history", "--json").said(`"ended"`) })
	history := s.run(0, "history", "1", "-n", "1000", "--json").stdout.String()
	return strings.Count(history, `"attempts"`), strings.Count(history, `"error"`)
}

func testPause(t *testing.T, s *servers) {
	p := s.newTurnSite(t, days(400, "run: exec sh job.sh"), 2)
	p.worker("-j", "2")
	p.serve()
	p.untilLines("started", 4)
	s.untilQueued(p, p.queue, 256)
	began := time.Now()
	p.run(0, "pause", "out")
	t.Logf("the pause took %s", time.Since(began))
	s.untilQueued(p, p.queue, 2)
	p.allowTurns(400)
	if tasks, unsuccessful := p.untilBuildEnds(); tasks != 4 || unsuccessful != 0 {
		t.Errorf("%d tasks are on record, and %d did not succeed", tasks, unsuccessful)
	}
	p.wantLines("started", 4)
	p.run(0, "resume", "out")
	p.untilLines("started", 8)
}

func testPauseOfATaskThatAwaitsASlot(t *testing.T, s *servers) {
	p := s.newTurnSite(t, "", 0)
	other := p.queue + "-other"
	first := "datasets:\n  hog: {run: exec sh job.sh}\n"
	p.define(first)
	worker := p.worker("-j", "1", "--queue", p.queue+","+other)
	p.serve()
	p.untilLines("started", 1)
	p.define(first + "  late: {run: exec sh job.sh, queue: " + other + "}\n")
	s.untilQueued(p, other, 1)
	p.run(0, "pause", "late")
	p.allowTurns(9)
	p.run(0, "wait", "hog", "NP", "--timeout", "5m") // until it is on record, a forced build would take that one for its own
	p.run(0, "build", "hog", "--force")              // it is behind the withdrawn task in the wait for the slot
	if p.wantLines("started", 2); worker.said("late") {
		t.Error("the worker went on with the withdrawn task")
	}
	p.run(1, "log", "late").untilSaid("no such task")
}

func testTypo(t *testing.T, s *servers) {
	p := s.newSite(t, days(400, "run: echo >> started; pyhton job.py"))
	p.worker("-j", "4")
	p.serve()
	tasks, _ := p.untilBuildEnds()
	t.Logf("%d tasks ran", p.lines("started"))
	if p.wantLines("started", tasks); tasks < 10 || tasks > 14 {
		t.Errorf("%d tasks ran", tasks)
	}
}

func testSlowJobFillsTheWorkers(t *testing.T, s *servers) {
	p := s.newSite(t, days(14, "run: echo >> started; exec sleep 600"))
	p.worker("-j", "14")
	p.serve()
	p.untilLines("started", 14)
}

func testFailFast(t *testing.T, s *servers) {
	p := s.newTurnSite(t, days(40, "run: sh job.sh; false"), 0)
	p.worker("-j", "1")
	build := p.start("build", "--fail-fast", "--json")
	s.untilQueuedBetween(p, p.queue, 10, 12) // two more once one is seen to run
	p.allowTurns(1)
	p.until("at most one task is left", func() bool { return build.ended() || p.lines("started") > 1 })
	time.Sleep(time.Second)
	p.allowTurns(40)
	if build.exits(1); p.lines("started") > 3 || !build.said(`"untried"`) {
		t.Errorf("%d tasks ran, and the answer is %s", p.lines("started"), &build.stdout)
	}
}

// orderOn returns the datasets of the first tasks to run in one slot, for which a backfill, then a person's build,
// and last a new partition have come to wait.
func orderOn(t *testing.T, tasks int, settings ...string) string {
	s := &servers{temporal: testserver.StartTemporal(t, settings...)}
	p := s.newTurnSite(t, days(80, "run: exec sh job.sh")+`  asked: {grain: day, run: exec sh job.sh}
  raw: {path: raw.txt}
  due: {inputs: [raw], run: exec sh job.sh}
`, 1)
	p.run(0, "pause", "asked")
	p.worker("-j", "1")
	p.serve("--grace", "0s")
	p.untilLines("started", 2)
	s.untilQueued(p, p.queue, 79)
	p.start("build", "asked", "1990-01-01/1990-01-03")
	s.untilQueued(p, p.queue, 82)
	p.write("raw.txt", "new")
	s.untilQueued(p, p.queue, 83)
	time.Sleep(2 * time.Second) // for Temporal to move what it has scheduled into its queue
	p.allowTurns(tasks - 1)
	p.untilLines("started", tasks)
	var order []string
	for line := range strings.Lines(p.read("started")) {
		order = append(order, strings.Fields(line)[0])
	}
	return strings.Join(order, " ")
}
