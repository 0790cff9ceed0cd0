package cluster_test

import (
	"database/sql"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/testserver"
)

// stepJob runs the files step1, step2 and so on as they appear, until one exits.
const stepJob = `echo >> started
for n in 1 2 3 4 5; do
  while test ! -e step$n && test -e job.sh; do sleep 0.05; done
  . ./step$n
done
`

func TestLogsOfRunningTasks(t *testing.T) {
	temporal, postgres := testserver.StartTemporal(t), testserver.StartPostgres(t)
	s := &servers{temporal: temporal, postgres: postgres}
	tests := map[string]func(*testing.T, *servers){"a lost worker": testLogOfALostWorker}
	for _, place := range []string{"here", "on a worker"} {
		for _, ledger := range []string{"SQLite", "PostgreSQL"} {
			newSite := func(t *testing.T) *site { return s.newStepSite(t, place != "here", ledger == "PostgreSQL") }
			tests["followed "+place+" with "+ledger] = func(t *testing.T, _ *servers) { testFollowing(newSite(t)) }
			if place == "here" {
				tests["a killed build with "+ledger] = func(t *testing.T, _ *servers) { testLogOfAKilledBuild(newSite(t)) }
			}
		}
	}
	together(t, s, tests)
}

const stepProject = "run: exec sh job.sh\n    env: {TOKEN: '${VAULT}'}"

func (s *servers) newStepSite(t *testing.T, remote, onPostgres bool) *site {
	p := s.newSite(t, "")
	executor, ledger, _ := strings.Cut(p.settings, "\n")
	p.settings = ""
	if remote {
		p.settings += executor + "\n"
	}
	if onPostgres {
		p.settings += ledger
	}
	p.env = append(p.env, "VAULT=open-sesame")
	p.define(days(1, stepProject))
	p.write("job.sh", stepJob)
	if remote {
		p.worker()
	}
	return p
}

// runningNotes counts what the ledger holds of running tasks.
func (s *site) runningNotes() (n int) {
	s.t.Helper()
	driver, location := "sqlite3", filepath.Join(s.dir, ".partita", "ledger.db")
	if strings.Contains(s.settings, "ledger:") {
		driver, location = "pgx", strings.TrimPrefix(s.env[0], "DATABASE_URL=")
	}
	db, err := sql.Open(driver, location)
	s.check(err)
	s.check(db.QueryRowContext(s.t.Context(), "SELECT count(*) FROM partita_notes WHERE name LIKE 'running/%'").Scan(&n))
	s.check(db.Close())
	return n
}

func testFollowing(p *site) {
	build := p.start("build")
	p.untilLines("started", 1)
	p.run(0, "log", "out", "1990-01-01").untilSaid("out 1990-01-01 is running or queued in build 1")
	follower := p.start("log", "-f", "out", "1990-01-01").untilSaid("no output yet")
	if n := p.runningNotes(); n != 0 {
		p.t.Errorf("a silent task has %d notes", n)
	}

	p.write("step1", "printf 'one open-'")
	follower.untilSaid("one ")
	p.run(0, "log").untilSaid("out 1990-01-01 is running in build 1").untilSaid("one ")
	p.run(0, "log", "out", "--json").untilSaid(`"log":"one ","running":true`)
	p.write("step2", "echo 'sesame two'")
	follower.untilSaid("two")
	if got := follower.stdout.String(); got != "one *** two\n" {
		p.t.Errorf("the follower printed %q", got)
	}

	const flood = 1_000_000
	p.write("step3", "head -c "+strconv.Itoa(flood)+" /dev/zero | tr '\\0' x; echo three")
	follower.untilSaid("three")
	p.write("step4", "echo four; exit 7")
	build.exits(1)
	follower.exits(0).untilSaid("out 1990-01-01 failed in build 1").untilSaid("xxxthree\nfour\n")
	accounted := strings.Count(follower.stdout.String(), "x")
	for _, missed := range regexp.MustCompile(`missed ([\d,]+) bytes`).FindAllStringSubmatch(follower.stderr.String(), -1) {
		n, err := strconv.Atoi(strings.ReplaceAll(missed[1], ",", ""))
		p.check(err)
		accounted += n
	}
	// The line that names a worker may have the letter too.
	_, trailer, _ := strings.Cut(follower.stdout.String(), "four")
	if accounted -= strings.Count(trailer, "x"); accounted != flood {
		p.t.Errorf("the follower accounts for %d bytes of %d", accounted, flood)
	}

	if n := p.runningNotes(); n != 0 {
		p.t.Errorf("the build left %d notes", n)
	}
	if last, followed := p.run(0, "log"), p.run(0, "log", "-f"); followed.stdout.String() != last.stdout.String() || !followed.said("four") {
		p.t.Error("with nothing running, -f does not print the last task")
	}
}

func testLogOfAKilledBuild(p *site) {
	p.write("step1", "echo one")
	build := p.start("build")
	p.untilLines("started", 1)
	follower := p.start("log", "-f").untilSaid("one\n")
	if p.runningNotes() == 0 {
		p.t.Error("the output is not where the test looks for it")
	}
	build.kill()
	follower.exits(1).untilSaid("has died")
	p.run(1, "log", "out", "1990-01-01").untilSaid("no such task")
	p.run(0, "status")
	if n := p.runningNotes(); n != 0 {
		p.t.Errorf("the build left %d notes", n)
	}
}

func testLogOfALostWorker(t *testing.T, s *servers) {
	p := s.newSite(t, days(1, "run: exec sh job.sh"))
	p.write("job.sh", stepJob)
	// The job prints a password of the worker's connections, in two pieces.
	password := testserver.PostgresPassword
	p.write("step1", "printf 'one "+password[:8]+"'")
	doomed := p.worker()
	build := p.start("build")
	p.untilLines("started", 1)
	follower := p.start("log", "-f", "out").untilSaid("one ")
	p.write("step2", "echo "+password[8:])
	follower.untilSaid("one ***\n")
	doomed.kill()
	p.write("step3", "echo three; exit")
	p.worker()
	build.exits(0)
	want := regexp.MustCompile(`^one \*\*\*\npartita: the task lost its worker, and this is its try \d, on \S+\none \*\*\*\nthree\n$`)
	for _, reader := range []*process{follower.exits(0), p.run(0, "log")} {
		if got := reader.stdout.String(); !want.MatchString(got) {
			t.Errorf("the log is %q", got)
		}
	}
}
