package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// sharedProject has its ledger and a table on PostgreSQL, and files in S3 and in a folder.
func sharedProject(environments, folder string, factor int) string {
	return fmt.Sprintf(`start: 2024-01-01
ledger: ${DATABASE}
environments: %s
connections: {db: {url: "${DATABASE}"}}
datasets:
  raw: {grain: day, path: "s3://lake/raw/{date}.csv"}
  scaled: {grain: day, path: "s3://lake/scaled/dt={date}", sql: "select n * %d as n from raw"}
  loaded: {grain: day, connection: db, table: loaded, time_column: day, sql: "select n from scaled"}
  total: {grain: day, path: "%s/{date}.csv", format: csv, sql: "select sum(n)::int as total from loaded"}
`, environments, factor, folder)
}

func TestEnvironmentsOnServers(t *testing.T) {
	t.Parallel()
	database, lake := testserver.StartPostgres(t), testserver.StartS3(t)
	lake.Put("raw/2024-01-01.csv", "n\n1\n")
	lake.Put("raw/2024-01-02.csv", "n\n20\n")
	settings := append(testserver.S3Env(lake.Endpoint), "DATABASE="+database.URL)
	db := connect(t, "pgx", database.URL)

	t.Run("another checkout promotes", func(t *testing.T) {
		checkout := func(factor int) func(int, ...string) string {
			project := sharedProject(`{path: "s3://lake/envs/{env}"}`, "s3://lake/total", factor)
			return commandIn(t, projectWith(t, project), settings, "--now", "2024-01-03")
		}
		main, branch, merged := checkout(2), checkout(3), checkout(3)
		expect(t, main(0, "build"), "built 6 partitions")
		expect(t, branch(0, "build", "--env", "dev"), "built 6 partitions")
		expect(t, lake.Get("total/2024-01-02.csv"), "40")
		expect(t, merged(0, "diff", "total", "--env", "dev"), "40", "60")

		merged(0, "promote", "dev")
		expect(t, lake.Get("total/2024-01-02.csv"), "60")
		expect(t, merged(0, "build"), "nothing to build")
		main(0, "promote", "dev")
		expect(t, lake.Get("total/2024-01-02.csv"), "40")
		expect(t, main(0, "build"), "nothing to build")

		expect(t, main(0, "env", "list"), "dev")
		main(0, "env", "remove", "dev")
		if left := lake.Keys("envs/"); len(left) > 0 || countOf(t, db, "pg_namespace WHERE nspname LIKE 'partita%dev'") > 0 {
			t.Errorf("%q or a schema is left", left)
		}
		if countOf(t, db, "loaded WHERE n IN (2, 40)") != 2 {
			t.Error("production's table is not as it was")
		}
	})

	t.Run("the right to read is enough", func(t *testing.T) {
		top, err := os.MkdirTemp("", "partita") // unlike a test's own folder, others can reach it
		noError(t, err)
		defer shell(t, top, `chmod -R u+w . && rm -r "$PWD"`)
		dir := filepath.Join(top, "project")
		shell(t, top, `mkdir project envs; cp "$(command -v partita)" .`)
		declare := func(factor int) {
			project := sharedProject(fmt.Sprintf(`{path: "%s/envs/{env}"}`, top), "total", factor) +
				`  kept: {grain: day, connection: "duckdb:kept.duckdb", table: kept, time_column: day, sql: "select total from total"}
  lite: {grain: day, connection: "sqlite:lite.db", table: lite, time_column: day, sql: "select total from kept"}
  again: {grain: day, connection: "sqlite:lite.db", table: again, time_column: day, sql: "select total from lite"}
`
			project = strings.NewReplacer(`connection: "duckdb:kept.duckdb"`, "connection: duck", `connection: "sqlite:lite.db"`, "connection: lite",
				"connections: {", `connections: {duck: "duckdb:kept.duckdb", lite: "sqlite:lite.db", `).Replace(project)
			noError(t, os.WriteFile(filepath.Join(dir, "partita.yaml"), []byte(project), 0o666))
		}
		declare(2)
		commandIn(t, dir, settings, "--now", "2024-01-03")(0, "build")
		declare(5)
		shell(t, top, "chmod -R a+rX,a-w .; chmod a+w envs")
		database.Exec(fmt.Sprintf(`CREATE ROLE reader LOGIN PASSWORD '%s'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
			REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE SCHEMA partita_try AUTHORIZATION reader`, testserver.PostgresPassword))
		asReader := slices.Concat(os.Environ(), settings, []string{
			"DATABASE=" + strings.Replace(database.URL, "//partita:", "//reader:", 1), "AWS_ACCESS_KEY_ID=" + testserver.S3ReaderKey,
			"HOME=" + filepath.Join(top, "envs"), "TMPDIR=" + filepath.Join(top, "envs"),
		})
		run := func(wantCode int, args ...string) string {
			t.Helper()
			command := exec.Command(filepath.Join(top, "partita"), append(args, "-C", dir, "--now", "2024-01-03")...)
			command.Env = asReader
			if os.Geteuid() == 0 { // root can write anywhere
				command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			}
			out, _ := command.CombinedOutput()
			if code := command.ProcessState.ExitCode(); code != wantCode {
				t.Fatalf("%v: exit %d, want %d:\n%s", args, code, wantCode, out)
			}
			return squeeze(string(out))
		}
		run(3, "build")
		expect(t, run(0, "build", "again", "2024-01-02", "--env", "try"), "built 6 partitions")
		expect(t, run(0, "diff", "--env", "try"), "40", "100")
		expect(t, run(0, "query", "select sum(total) from again", "--env", "try"), "102")
		expect(t, run(0, "query", "select sum(n) from loaded", "--env", "try"), "102")
		expect(t, run(3, "build", "loaded", "--env", "nowhere"), "have the schema partita_nowhere made for this role")
		run(0, "env", "remove", "try")
		if countOf(t, db, "pg_tables WHERE schemaname = 'partita_try'") != 0 || countOf(t, db, "pg_namespace WHERE nspname = 'partita_try'") != 1 {
			t.Error("the schema that was made for the role is gone, or is not empty")
		}
	})
}

func TestDirectOutputsInAnEnvironment(t *testing.T) {
	t.Parallel()
	lake, f := storetest.StartLake(t), storetest.New(t)
	for _, format := range []string{"delta", "iceberg"} {
		lake.Create(format, filepath.Join(f.Dir, "made", format), "day")
		lake.Add(1, "a", 7)
	}
	f.Write("partita.yaml", `start: 2024-03-01
x-direct: &direct {grain: day, time_column: day, in_environments: true}
x-copy: &copy mkdir -p "$(dirname "$PARTITA_OUT")"; cp -R "made/$(basename "$PARTITA_OUT")" "$PARTITA_OUT"
datasets:
  delta: {<<: *direct, delta: out/delta, run: *copy}
  iceberg: {<<: *direct, iceberg: out/iceberg, run: *copy}
  file: {<<: *direct, file: out/rows.csv, writes: direct, run: 'mkdir -p "$(dirname "$PARTITA_OUT")"; printf "day,amount\n2024-03-01,7\n" > "$PARTITA_OUT"'}
  probed:
    grain: day
    in_environments: true
    probe: cat "probed-$PARTITA_ENV" 2>/dev/null || true
    run: echo "$PARTITA_PARTITION" > "probed-$PARTITA_ENV"
  total: {grain: day, path: "out/{date}.csv", inputs: [probed], sql: "select d.amount + i.amount + f.amount as n from delta d, iceberg i, file f"}
`)
	run := commandIn(t, f.Dir, nil, "--now", "2024-03-02")
	expect(t, run(0, "build", "--env", "dev"), "built 5 partitions")
	expect(t, run(0, "build", "--env", "dev"), "nothing to build")
	expect(t, run(0, "query", "select n from total", "--env", "dev"), "21")
	run(0, "diff", "--env", "dev")
	expect(t, run(0, "promote", "dev"), "delta cannot be promoted")
	shell(t, f.Dir, "test ! -e out; test ! -e probed-")
}
