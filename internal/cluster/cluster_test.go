package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/partita-dev/partita/internal/testserver"
)

func TestCluster(t *testing.T) {
	s := &servers{temporal: testserver.StartTemporal(t), postgres: testserver.StartPostgres(t), s3: testserver.StartS3(t)}
	t.Run("weather", func(t *testing.T) { testWeather(t, s) })
	together(t, s, map[string]func(*testing.T, *servers){
		"retries, timeouts and logs": testFailures,
		"cancellation":               testCancellation,
		"queues":                     testQueues,
		"another job":                testAnotherJob,
		"another source file":        testAnotherSourceFile,
		"unshared storage":           testUnsharedStorage,
		"a table":                    testTable,
		"an environment":             testEnvironment,
		"several outputs":            testSeveralOutputs,
		"checks":                     testChecks,
		"secrets":                    testSecrets,
		"TLS":                        testTLS,
		"two builds":                 testTwoBuilds,
		"moving the ledger":          testMovingTheLedger,
	})
	together(t, s, map[string]func(*testing.T, *servers){
		"killed worker":                 testKilledWorker,
		"lost task":                     testLostTask,
		"stopped worker":                testStoppedWorker,
		"frozen worker":                 testFrozenWorker,
		"killed coordinator":            testKilledCoordinator,
		"killed coordinator, new input": testKilledCoordinatorAndNewInput,
		"killed while publishing":       testHalfPublishedOutput,
		"frozen coordinator":            testFrozenCoordinator,
	})
	t.Run("PostgreSQL restarts", func(t *testing.T) { testPostgresRestart(t, s) })
	t.Run("Temporal is away", func(t *testing.T) { testTemporalOutage(t, s) })
	t.Run("Temporal restarts", func(t *testing.T) { testTemporalRestart(t, s) })
}

// testWeather builds the example's first five weeks, which have partitions of every dataset.
func testWeather(t *testing.T, s *servers) {
	remote := s.newSite(t, "")
	example := &site{t: t, dir: "../../examples/weather"}
	project := strings.Replace(example.read("partita.yaml"), "end: 2013-12-30", "end: 2013-02-04", 1)
	remote.write("data/weather.csv", example.read("data/weather.csv"))
	remote.patience *= 4
	local := remote.clone()
	local.write("partita.yaml", project)
	remote.define(strings.ReplaceAll(project, "path: out/", "path: s3://"+testserver.S3Bucket+"/weather/"))
	workers := []*process{remote.clone().worker("-j", "2"), remote.clone().worker("-j", "2")}

	built := remote.run(0, "build", "--json").count("built")
	if want := local.run(0, "build", "--json").count("built"); built != want {
		t.Fatalf("built %d partitions, and locally %d", built, want)
	}
	keys := s.s3.Keys("weather/")
	if len(keys) != built {
		t.Errorf("%d partitions left %d objects", built, len(keys))
	}
	for _, key := range keys {
		if s.s3.Get(key) != local.read("out/"+strings.TrimPrefix(key, "weather/")) {
			t.Fatalf("%s differs from the local build's", key)
		}
	}
	for _, w := range workers {
		w.untilSaid("ran daily")
	}
	remote.wantSettled()
}

func testFailures(t *testing.T, s *servers) {
	p := s.newSite(t, days(3, "path: out/{date}.txt", "retries: 1", "timeout: 3s", "run: sh job.sh"))
	p.write("job.sh", `echo "working on $PARTITA_PARTITION" >&2; echo >> "tries-$PARTITA_PARTITION"
case $PARTITA_PARTITION in
*1) head -c 3000000 /dev/zero | tr '\0' x; echo the end; exit 7;;
*2) sleep 600;;
*3) test "$(wc -l < "tries-$PARTITA_PARTITION")" -eq 2 || exit 1;;
esac
echo done > "$PARTITA_OUT"`)
	p.worker("-j", "3")
	build := p.run(1, "build", "--json").untilSaid("exited with status 7").untilSaid("timed out after 3s")
	if build.count("built") != 1 || build.count("failed") != 2 || p.lines("tries-1990-01-01") != 2 {
		t.Errorf("the failing job was tried %d times, and the answer is %s", p.lines("tries-1990-01-01"), &build.stdout)
	}
	p.run(0, "log", "out", "1990-01-01").untilSaid("xxxthe end").untilSaid("bytes are not kept")
	p.run(0, "log", "out", "1990-01-02").untilSaid("working on 1990-01-02")
	p.run(0, "log", "out", "1990-01-03").untilSaid("attempt 1 failed")
}

func testCancellation(t *testing.T, s *servers) {
	p := s.newSite(t, days(5, "path: out/{date}", `run: echo begun; echo half > "$PARTITA_OUT/data"; echo $$ >> jobs; exec sleep 600`))
	p.worker("-j", "1")
	build := p.start("build")
	p.untilLines("jobs", 1)
	build.signal(syscall.SIGINT)
	build.exits(1)
	for pid := range strings.FieldsSeq(p.read("jobs")) {
		n, err := strconv.Atoi(pid)
		p.check(err)
		p.until("the job ends", func() bool { return syscall.Kill(n, 0) != nil })
	}
	p.until("nothing is staged or published", func() bool { return p.glob("out/*") == nil })
}

func testQueues(t *testing.T, s *servers) {
	p := s.newSite(t, "")
	special := p.queue + "-gpu"
	p.define(days(1, "path: out/{date}.txt", "queue: "+special, `run: echo "$MACHINE" > "$PARTITA_OUT"`))
	p.worker()
	build := p.start("build").untilSaid("no worker answers on the queue " + special)
	p.env = append(p.env, "MACHINE=gpu")
	p.worker("--queue", special)
	if build.exits(0); p.read("out/1990-01-01.txt") != "gpu\n" {
		t.Errorf("it was built by %q", p.read("out/1990-01-01.txt"))
	}
}

func testAnotherJob(t *testing.T, s *servers) {
	shared := t.TempDir()
	p := s.newSite(t, days(3, "path: "+shared+"/{date}.txt", "watch: [job.sh]", "run: sh job.sh"))
	p.write("job.sh", `echo old > "$PARTITA_OUT"`)
	behind := p.clone()
	stale := behind.worker()
	p.write("job.sh", `echo new > "$PARTITA_OUT"`)
	const refusal = "differs from the coordinator's in the job of out"
	p.run(3, "build").untilSaid(refusal)
	stale.untilSaid(refusal)

	current := p.clone().worker("-j", "1")
	p.run(0, "build")
	if stale.said("ran out") {
		t.Error("the worker with the old job ran it")
	}
	current.signal(syscall.SIGTERM)
	current.exits(0)

	behind.write("job.sh", p.read("job.sh"))
	p.run(0, "build", "--force")
	stale.untilSaid("ran out")
	if got, _ := os.ReadFile(filepath.Join(shared, "1990-01-03.txt")); string(got) != "new\n" {
		t.Errorf("the partition holds %q", got)
	}
}

func testAnotherSourceFile(t *testing.T, s *servers) {
	shared := &site{t: t, dir: t.TempDir()}
	p := s.newSite(t, days(1, "path: "+shared.dir+"/{date}.csv", "format: csv", "sql: select n from sales")+"  sales: {grain: day, file: sales.csv, time_column: day}\n")
	p.write("sales.csv", "day,n\n1990-01-01,1\n")
	elsewhere := p.clone()
	elsewhere.worker()
	p.run(0, "build")
	p.write("sales.csv", "day,n\n1990-01-01,2\n")
	p.run(3, "build").untilSaid("the rows that it reads of sales")
	elsewhere.write("sales.csv", p.read("sales.csv"))
	if p.run(0, "build"); shared.read("1990-01-01.csv") != "n\n2\n" {
		t.Errorf("the partition holds %q", shared.read("1990-01-01.csv"))
	}
}

func testUnsharedStorage(t *testing.T, s *servers) {
	p := s.newSite(t, days(1, "path: out/{date}.txt", `run: date > "$PARTITA_OUT"`))
	p.clone().worker()
	p.run(3, "build").untilSaid("must share this machine's storage")
}

func testTable(t *testing.T, s *servers) {
	p := s.newSite(t, "connections: {db: {url: '${DATABASE_URL}'}}\n"+
		days(4, "table: totals", "connection: db", "time_column: day", "sql: select 1 as n"))
	p.clone().worker()
	p.run(0, "build")
	p.run(0, "build", "--force")
	p.wantSettled()
	s.postgres.Exec(fmt.Sprintf(`DO $$ BEGIN
		ASSERT (SELECT sum(n) FROM %s.totals) = 4;
		ASSERT NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = '%[1]s' AND tablename LIKE 'partita_staged%%');
	END $$`, p.queue))
}

// testEnvironment has one worker build production and an environment, from a source that production then changes.
func testEnvironment(t *testing.T, s *servers) {
	p := s.newSite(t, "")
	folder := "s3://lake/" + p.queue
	p.define(fmt.Sprintf(`start: 2024-01-01
end: 2024-01-02
environments: {path: "%s-envs/{env}"}
connections: {db: {url: "${DATABASE_URL}"}}
datasets:
  raw: {path: "%[1]s/raw.csv"}
  file: {grain: day, path: "%[1]s/file/{date}.csv", format: csv, sql: select n from raw}
  totals: {grain: day, table: totals, connection: db, time_column: day, sql: select n from file}
`, folder))
	holds := func(table string, want int) {
		s.postgres.Exec(fmt.Sprintf("DO $$ BEGIN ASSERT (SELECT sum(n) FROM %s) = %d; END $$", table, want))
	}
	s.s3.Put(p.queue+"/raw.csv", "n\n1\n")
	p.clone().worker()
	p.run(0, "build")
	s.s3.Put(p.queue+"/raw.csv", "n\n20\n")
	p.run(0, "build", "--env", "dev")
	holds("partita_dev."+p.queue+"__totals", 40)
	holds(p.queue+".totals", 2)
	p.run(0, "promote", "dev")
	holds(p.queue+".totals", 40)
	p.wantSettled()
	p.run(0, "env", "remove", "dev")
}

// testChecks has a worker check outputs in S3 and in a table. The second day fails there, and the third on the coordinator.
func testChecks(t *testing.T, s *servers) {
	const query = `sql: "select case when d = 2 then 1 else i end as id ` +
		`from generate_series(1, 10) r(i), (select extract(day from {{start}}) as d) t where d <> 3 or i < 3"`
	const checks = `checks: [{unique: [id]}, {rows: {min: 50%}}, {run: 'echo $PARTITA_OUT >> checked'}]`
	for _, store := range [][]string{
		{"path: s3://" + testserver.S3Bucket + "/checked/{date}.parquet"},
		{"table: checked", "connection: db", "time_column: day"},
	} {
		project := "connections: {db: {url: '${DATABASE_URL}'}}\n" + days(4, append(store, query, checks, "retries: 2")...)
		p := s.newSite(t, project)
		elsewhere := p.clone()
		elsewhere.worker()
		build := p.run(1, "build", "--json").untilSaid("10 rows share their id").untilSaid("fewer than 50% of 10")
		if build.count("built") != 2 || build.count("failed") != 2 || elsewhere.lines("checked") != 4 || p.lines("checked") != 0 {
			t.Errorf("%s: built %d, and the worker checked:\n%s", store[0], build.count("built"), elsewhere.read("checked"))
		}
		p.run(0, "query", "from out").untilSaid("1990-01-02/1990-01-03 is missing")
		p.run(0, "audit")

		// A worker with other checks would let through what the coordinator's stop.
		p.define(strings.Replace(project, "unique", "not_null", 1))
		p.run(3, "build").untilSaid("the checks of out")
		s.postgres.Exec(fmt.Sprintf(`DO $$ BEGIN
			ASSERT NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = '%s' AND tablename LIKE 'partita_staged%%');
		END $$`, p.queue))
	}
	if keys := s.s3.Keys("checked/"); len(keys) != 2 {
		t.Errorf("two partitions left %v", keys)
	}
}

// testSeveralOutputs stages two outputs under one prefix. The second fails its check on the second day.
func testSeveralOutputs(t *testing.T, s *servers) {
	const prefix = "s3://" + testserver.S3Bucket + "/outputs/"
	p := s.newSite(t, days(2, "path: "+prefix+"{date}.first.txt", `run: echo first > "$PARTITA_OUT"; echo $PARTITA_PARTITION > "$PARTITA_OUT_SECOND"`)+
		`  second: {made_by: out, path: "`+prefix+`{date}.second.txt", checks: [{run: 'grep 01-01 "$PARTITA_OUT"'}]}`+"\n")
	p.clone().worker()
	build := p.run(1, "build", "--json")
	if keys := s.s3.Keys("outputs/"); len(keys) != 2 || build.count("built") != 2 || build.count("failed") != 2 {
		t.Errorf("%s left %v", &build.stdout, keys)
	}
	if first, second := s.s3.Get("outputs/1990-01-01.first.txt"), s.s3.Get("outputs/1990-01-01.second.txt"); first != "first\n" || second != "1990-01-01\n" {
		t.Errorf("they hold %q and %q", first, second)
	}
}

func testTwoBuilds(t *testing.T, s *servers) {
	p := s.newSite(t, days(12, "path: out/{date}.txt", `run: echo >> runs; sleep 0.2; date > "$PARTITA_OUT"`))
	p.worker("-j", "4")
	first, second := p.start("build", "-j", "2"), p.start("build", "-j", "2")
	first.exits(0)
	if second.exits(0); p.lines("runs") != 12 {
		t.Errorf("12 partitions took %d jobs", p.lines("runs"))
	}
	p.wantSettled()
}

func testMovingTheLedger(t *testing.T, s *servers) {
	project := days(3, "run: echo built at home") // with no store, only the ledger knows
	p := s.newSite(t, project)
	url := s.postgres.URL + "&search_path=" + p.queue
	p.write("partita.yaml", project)
	p.run(0, "build")
	p.run(0, "ledger", "copy", ".partita/ledger.db", url).untilSaid("1 build and 3 tasks")
	p.define(project)
	p.wantSettled()
	p.run(0, "log", "out", "1990-01-02").untilSaid("built at home")

	p.run(0, "restate", "out", "1990-01-02")
	p.run(2, "ledger", "copy", url, ".")
	p.run(0, "ledger", "copy", url, ".", "--replace")
	p.write("partita.yaml", project)
	if n := p.run(0, "plan", "--json").count("build"); n != 1 {
		t.Errorf("%d partitions are stale, want the one that was restated", n)
	}
}
