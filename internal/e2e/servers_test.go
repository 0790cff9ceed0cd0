package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/partita-dev/partita/internal/testserver"
)

// commandIn returns a way to run partita in a project, which checks the exit code and returns all that was printed.
func commandIn(t *testing.T, dir string, settings []string, flags ...string) func(wantCode int, args ...string) string {
	return func(wantCode int, args ...string) string {
		t.Helper()
		command := exec.Command("partita", slices.Concat(args, flags, []string{"-C", dir})...)
		command.Env = append(os.Environ(), settings...)
		out, _ := command.CombinedOutput()
		code := command.ProcessState.ExitCode()
		if code != wantCode || strings.Contains(string(out), testserver.PostgresPassword) {
			t.Fatalf("%v: exit %d, want %d and no password:\n%s", args, code, wantCode, out)
		}
		return squeeze(string(out))
	}
}

func TestFromS3ThroughPostgresAndBack(t *testing.T) {
	t.Parallel()
	database, lake := testserver.StartPostgres(t), testserver.StartS3(t)
	dir := projectWith(t, `start: 2024-01-01
connections: {warehouse: {url: "${WAREHOUSE}"}}
datasets:
  raw: {grain: day, path: "s3://lake/raw/dt={date}"}
  loaded: {grain: day, connection: warehouse, table: loaded, time_column: day, sql: "select amount::int as amount from raw where amount > 0"}
  total: {grain: day, path: "s3://lake/total/{date}.csv", format: csv, sql: "select count(*) as n, sum(amount)::int as total from loaded"}
`)
	settings := append(testserver.S3Env(lake.Endpoint), "WAREHOUSE="+database.URL, "PARTITA_STORE_TIMEOUT=10s")
	run := commandIn(t, dir, settings, "--now", "2024-01-04")
	lake.Put("raw/dt=2024-01-01/a.csv", "amount\n1\n2\n")
	lake.Put("raw/dt=2024-01-02/a.csv", "amount\n30\n")
	lake.Put("raw/dt=2024-01-03/a.csv", "amount\n-1\n") // built empty, and there all the same
	expect(t, run(0, "build"), "built 6 partitions")
	expect(t, run(0, "build"), "nothing to build")

	lake.Put("raw/dt=2024-01-01/b.csv", "amount\n-5\n")
	lake.Put("raw/dt=2024-01-02/b.csv", "amount\n400\n")
	expect(t, run(0, "build"), "loaded 2024-01-01/2024-01-02", "total 2024-01-02 1 partition")
	run(0, "build", "--force")
	expect(t, lake.Get("total/2024-01-02.csv"), "2,430\n")
	if keys := lake.Keys(""); len(keys) != 8 {
		t.Fatalf("stray objects among %v", keys)
	}

	database.Stop()
	run(3, "build")
	database.Restart()
	expect(t, run(0, "build"), "nothing to build")
	lake.Stop()
	run(3, "status")
}

func TestQuestionsWorkInAReadOnlyFolder(t *testing.T) {
	for name, first := range map[string]string{"with a ledger": "partita build; echo 2 > raw.txt", "without one": "echo 1 > out.txt"} {
		t.Run(name, func(t *testing.T) {
			dir, err := os.MkdirTemp("", "partita") // unlike a test's own folder, others can reach it
			if err != nil {
				t.Fatal(err)
			}
			defer shell(t, dir, `chmod -R u+w . && rm -r "$PWD"`)
			shell(t, dir, `echo 'datasets: {raw: {path: raw.txt}, out: {path: out.txt, inputs: [raw], run: cp raw.txt $PARTITA_OUT}}' > partita.yaml
				echo 1 > raw.txt; `+first+`; cp "$(command -v partita)" .; chmod -R a+rX,a-w .`)
			run := func(verb string) (string, int) {
				command := exec.Command(filepath.Join(dir, "partita"), verb, "-C", dir)
				if os.Geteuid() == 0 { // root can write anywhere
					command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
				}
				out, _ := command.CombinedOutput()
				return squeeze(string(out)), command.ProcessState.ExitCode()
			}
			want := map[string]string{"with a ledger": "out stale", "without one": "out fresh"}[name]
			if out, code := run("status"); code != 0 || !strings.Contains(out, want) {
				t.Errorf("status: exit %d: %s", code, out)
			}
			if out, code := run("build"); code != 3 || !strings.Contains(out, "cannot write the ledger") {
				t.Errorf("build: exit %d: %s", code, out)
			}
		})
	}
}

func TestWhatAnOutageLeftStagedIsClearedUp(t *testing.T) {
	t.Parallel()
	lake := testserver.StartS3(t)
	var failing, down atomic.Bool
	proxy := lake.Proxy(func(w http.ResponseWriter, r *http.Request) bool {
		if failing.Load() && r.Header.Get("X-Amz-Copy-Source") != "" {
			down.Store(true)
		}
		return down.Load() && testserver.RefuseS3(w, http.StatusBadGateway, "BadGateway")
	})
	dir := projectWith(t, `datasets: {out: {path: "s3://lake/out/total.csv", run: "echo 1 > $PARTITA_OUT"}}`)
	run := commandIn(t, dir, append(testserver.S3Env(proxy.URL), "AWS_MAX_ATTEMPTS=1"))

	failing.Store(true)
	expect(t, run(3, "build"), "BadGateway")
	run(3, "build")
	if keys := lake.Keys("out/.partita"); len(keys) != 1 {
		t.Fatalf("the outage left %v", keys)
	}
	failing.Store(false)
	down.Store(false)
	expect(t, run(0, "build"), "built 1 partition")
	if keys := lake.Keys(""); !slices.Equal(keys, []string{"out/total.csv"}) {
		t.Fatalf("stray objects among %v", keys)
	}
	expect(t, run(0, "build"), "nothing to build")
}
