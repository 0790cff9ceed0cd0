package cluster_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

// gatedJob writes half of its output, and the rest once its own gate or the common one opens. It logs its start and its end.
const gatedJob = `version=$(cat "$(cat "$PARTITA_INPUT_VERSION")")
echo "$version" > "$PARTITA_OUT/first"
echo >> started
while test ! -e gate && test ! -e "gate-$PARTITA_PARTITION" && test -e job.sh; do sleep 0.1; done
mkdir -p "$PARTITA_OUT"
echo "$version" > "$PARTITA_OUT/second"
echo >> finished
`

func gated(t *testing.T, s *servers, n int) *site {
	const run = "run: exec sh job.sh" // with exec, it dies with its worker
	p := s.newSite(t, days(n, "path: out/{date}", "inputs: [version]", run)+"  version: {path: version.txt}\n")
	p.write("job.sh", gatedJob)
	p.write("version.txt", "one")
	return p
}

// wantWhole checks that each of n partitions has both halves of one version.
func (s *site) wantWhole(n int, version string) {
	s.t.Helper()
	for day := 1; day <= n; day++ {
		folder := fmt.Sprintf("out/1990-01-%02d/", day)
		if got := strings.Fields(s.read(folder+"first") + s.read(folder+"second")); len(got) != 2 || got[0] != version || got[1] != version {
			s.t.Errorf("%s holds %q, want %s twice", folder, got, version)
		}
	}
	s.wantSettled()
}

func testKilledWorker(t *testing.T, s *servers) {
	p := gated(t, s, 4)
	doomed := p.worker("-j", "2")
	build := p.start("build")
	p.untilLines("started", 2)
	doomed.kill()
	p.worker("-j", "2")
	p.write("gate", "")
	build.exits(0)
	p.wantWhole(4, "one")
}

// testLostTask takes a task off the queue and drops it, while the only worker is busy with one that must be left alone.
func testLostTask(t *testing.T, s *servers) {
	p := gated(t, s, 2)
	p.worker("-j", "1")
	build := p.start("build")
	p.untilLines("started", 1)
	thief, err := client.DialContext(t.Context(), client.Options{HostPort: s.temporal.Address})
	p.check(err)
	defer thief.Close()
	take := func(try int32) {
		p.until("the task is offered", func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			task, _ := thief.WorkflowService().PollActivityTaskQueue(ctx, &workflowservice.PollActivityTaskQueueRequest{
				Namespace: client.DefaultNamespace, TaskQueue: &taskqueue.TaskQueue{Name: p.queue}, Identity: "nobody",
			})
			return task.GetAttempt() >= try
		})
	}
	take(1)
	take(2)
	p.write("gate", "")
	if build.exits(0); p.lines("started") != 2 {
		t.Errorf("2 partitions took %d jobs", p.lines("started"))
	}
	p.wantWhole(2, "one")
}

func testStoppedWorker(t *testing.T, s *servers) {
	p := gated(t, s, 1)
	leaving := p.worker()
	build := p.start("build")
	p.untilLines("started", 1)
	leaving.signal(syscall.SIGTERM)
	leaving.exits(0)
	build.untilSaid("no worker answers")
	p.write("gate", "")
	p.worker()
	build.exits(0)
	p.run(0, "log", "out", "1990-01-01").untilSaid("lost its worker")
	p.wantWhole(1, "one")
}

func testFrozenWorker(t *testing.T, s *servers) {
	p := gated(t, s, 1)
	frozen := p.worker()
	build := p.start("build")
	p.untilLines("started", 1)
	frozen.signal(syscall.SIGSTOP)
	p.write("gate", "") // its job is not frozen, and succeeds
	p.worker()
	build.exits(0)
	p.write("version.txt", "two")
	p.run(0, "build")

	frozen.signal(syscall.SIGCONT)
	frozen.untilSaid("let go of out")
	p.wantWhole(1, "two")
}

// testKilledCoordinator leaves two tasks that finish while no build runs, and two that are still running.
func testKilledCoordinator(t *testing.T, s *servers) {
	p := gated(t, s, 4)
	worker := p.worker("-j", "4")
	doomed := p.start("build")
	p.untilLines("started", 4)
	doomed.kill()
	for _, day := range []string{"1990-01-01", "1990-01-02"} {
		p.write("gate-"+day, "")
		worker.untilSaid("ran out " + day)
	}
	build := p.start("build")
	p.until("the finished tasks are published", func() bool { return len(p.glob("out/1990-*")) == 2 || build.ended() })
	p.write("gate", "")
	if build.exits(0); p.lines("started") != 4 {
		t.Errorf("4 partitions took %d jobs", p.lines("started"))
	}
	p.wantWhole(4, "one")

	if p.run(0, "build", "--force"); p.lines("started") != 8 {
		t.Error("a forced build made do with results that had been published")
	}
}

func testKilledCoordinatorAndNewInput(t *testing.T, s *servers) {
	p := gated(t, s, 2)
	worker := p.worker("-j", "2")
	doomed := p.start("build")
	p.untilLines("started", 2)
	doomed.kill()
	p.write("gate-1990-01-01", "")
	worker.untilSaid("ran out 1990-01-01")
	p.write("version.txt", "two")
	build := p.start("build")
	p.until("both start again", func() bool { return p.lines("started") == 4 || build.ended() })
	p.write("gate", "")
	build.exits(0)
	p.wantWhole(2, "two")
}

// testHalfPublishedOutput leaves a staged output as a coordinator would that died while moving it.
func testHalfPublishedOutput(t *testing.T, s *servers) {
	p := gated(t, s, 1)
	worker := p.worker()
	doomed := p.start("build")
	p.untilLines("started", 1)
	doomed.kill()
	p.write("gate", "")
	worker.untilSaid("ran out")
	p.check(os.Remove(p.glob("out/*/first")[0]))
	p.run(0, "build")
	p.wantWhole(1, "one")
}

func testFrozenCoordinator(t *testing.T, s *servers) {
	p := gated(t, s, 2)
	p.worker("-j", "2")
	frozen := p.start("build")
	p.untilLines("started", 2)
	frozen.signal(syscall.SIGSTOP)
	p.write("gate", "")
	p.write("version.txt", "two")
	p.run(0, "build").untilSaid("waiting for another build")

	frozen.signal(syscall.SIGCONT)
	frozen.exits(3).untilSaid("lost its lease")
	p.wantWhole(2, "two")
}

func testPostgresRestart(t *testing.T, s *servers) {
	p := gated(t, s, 6)
	p.worker("-j", "2")
	build := p.start("build", "-j", "2")
	p.untilLines("started", 2)
	s.postgres.Stop()
	p.write("gate", "")
	p.untilLines("finished", 2)
	s.postgres.Restart()
	if build.wait() != 0 { // it depends on whether a commit fell within the outage
		build.exits(3).untilSaid("the ledger")
		p.run(0, "build")
	}
	p.wantWhole(6, "one")
}

// testTemporalOutage is away for longer than a dead worker is waited for, and than the SDK tries to deliver a result.
// One job ends meanwhile, one outlives it, and one loses its worker.
func testTemporalOutage(t *testing.T, s *servers) {
	p := gated(t, s, 3)
	p.worker("-j", "2")
	first := p.start("build", "out", "1990-01-01/1990-01-02")
	p.untilLines("started", 2)
	doomed := p.worker("-j", "1")
	build := p.start("build")
	p.untilLines("started", 3)
	time.Sleep(5 * time.Second) // for the build to learn of that worker
	s.temporal.Stop()
	doomed.kill()
	p.write("gate-1990-01-01", "")
	time.Sleep(15 * time.Second)
	s.temporal.Restart()

	p.worker()
	p.untilLines("started", 4) // sooner than heartbeats could time out
	p.write("gate", "")
	first.exits(0)
	build.exits(0)
	if p.lines("started") != 4 || p.lines("finished") != 3 {
		t.Errorf("%d jobs started and %d finished, want 4 and 3", p.lines("started"), p.lines("finished"))
	}
	p.wantWhole(3, "one")
}

func testTemporalRestart(t *testing.T, s *servers) {
	p := gated(t, s, 6)
	p.worker("-j", "2")
	build := p.start("build")
	p.untilLines("started", 2)
	s.temporal.Stop()
	p.write("gate", "")
	build.untilSaid("does not answer")

	other := gated(t, s, 1)
	other.run(3, "build").untilSaid("cannot reach Temporal at " + s.temporal.Address)
	other.run(3, "worker").untilSaid("cannot reach Temporal at " + s.temporal.Address)

	s.temporal.Restart()
	build.exits(0)
	p.wantWhole(6, "one")
}
