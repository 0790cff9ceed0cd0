package cluster_test

import (
	"fmt"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/testserver"
)

// measured is one build, and its workers once they have been stopped.
type measured struct {
	took        time.Duration
	coordinator *process
	workers     []*process
}

// measure builds some days on workers that share a folder, with the ledger in PostgreSQL.
func measure(b *testing.B, s *servers, tasks, workers, slots int, job string, flags ...string) (m measured) {
	p := s.newSite(b, days(tasks, "path: out/{year}/{date}.txt", "run: "+job+`echo > "$PARTITA_OUT"`))
	p.patience = time.Hour
	for range workers {
		m.workers = append(m.workers, p.worker("-j", strconv.Itoa(slots)))
	}
	began := time.Now()
	m.coordinator = p.run(0, append([]string{"build", "--json"}, flags...)...)
	if m.took = time.Since(began); m.coordinator.count("built") != tasks {
		b.Fatalf("it did not build all %d", tasks)
	}
	for _, w := range m.workers {
		w.signal(syscall.SIGTERM)
		w.exits(0)
	}
	return m
}

func benchServers(b *testing.B) *servers {
	return &servers{temporal: testserver.StartTemporal(b), postgres: testserver.StartPostgres(b)}
}

func millisEach(total time.Duration, tasks int) float64 {
	return 1000 * total.Seconds() / float64(tasks)
}

func cpu(processes ...*process) (total time.Duration) {
	for _, p := range processes {
		total += p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
	}
	return total
}

func (p *process) peakMegabytes() float64 {
	peak := float64(p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // it counts bytes, and Linux kilobytes
		peak /= 1 << 10
	}
	return peak / (1 << 10)
}

// BenchmarkScaling gives the same jobs of one second to one worker and to four, each with one slot.
func BenchmarkScaling(b *testing.B) {
	const tasks = 120
	s := benchServers(b)
	for b.Loop() {
		one, four := measure(b, s, tasks, 1, 1, "sleep 1; "), measure(b, s, tasks, 4, 1, "sleep 1; ")
		b.ReportMetric(tasks/one.took.Seconds(), "tasks/s-of-1")
		b.ReportMetric(tasks/four.took.Seconds(), "tasks/s-of-4")
		b.ReportMetric(one.took.Seconds()/four.took.Seconds(), "speed-up")
		b.ReportMetric(millisEach(one.took, tasks)-1000, "ms-overhead/task")
	}
}

// BenchmarkRoundTrip has one task in flight, so that nothing overlaps.
func BenchmarkRoundTrip(b *testing.B) {
	const tasks = 100
	s := benchServers(b)
	for b.Loop() {
		b.ReportMetric(millisEach(measure(b, s, tasks, 1, 1, "", "-j", "1").took, tasks), "ms/task")
	}
}

// BenchmarkTrivialTasks shows what a task costs, and whether the coordinator's memory grows with their number.
func BenchmarkTrivialTasks(b *testing.B) {
	for _, tasks := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			s := benchServers(b)
			for b.Loop() {
				m := measure(b, s, tasks, 2, 4, "")
				b.ReportMetric(millisEach(m.took, tasks), "ms/task")
				b.ReportMetric(millisEach(cpu(m.coordinator), tasks), "coordinator-cpu-ms/task")
				b.ReportMetric(millisEach(cpu(m.workers...), tasks), "worker-cpu-ms/task")
				b.ReportMetric(m.coordinator.peakMegabytes(), "coordinator-peak-MB")
			}
		})
	}
}
