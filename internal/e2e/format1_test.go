package e2e

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/partita-dev/partita/internal/cli"
	"github.com/partita-dev/partita/internal/testserver"
)

// These tests open ledgers that the first release lived in, and expect its answers.
// scripts/freeze-ledger made them, and scripts/freeze-ledger.yaml says what state each dataset is in.

const (
	frozenNow   = "2024-01-06T12:00:00Z"
	frozenLater = "2024-01-07T12:00:00Z"
)

// thawed is a working copy of one snapshot: "lived-in" or "settled".
type thawed struct {
	t        *testing.T
	snapshot string
	kind     string // "sqlite" or "postgres"
	dir      string
	ledger   string // its file or its URL
	// command runs partita in the project.
	command func(args ...string) (stdout, stderr string, code int)
}

// thawer makes copies of the snapshots of one kind of ledger.
type thawer struct {
	kind      string
	server    *testserver.Postgres
	databases int
}

func onBothLedgers(t *testing.T, test func(t *testing.T, from *thawer)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, &thawer{kind: "sqlite"}) })
	t.Run("postgres", func(t *testing.T) { test(t, &thawer{kind: "postgres", server: testserver.StartPostgres(t)}) })
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (from *thawer) newDatabase() (url string) {
	from.databases++
	name := fmt.Sprint("ledger", from.databases)
	from.server.Exec("CREATE DATABASE " + name)
	return strings.Replace(from.server.URL, "/postgres?", "/"+name+"?", 1)
}

func (from *thawer) thaw(t *testing.T, snapshot string) *thawed {
	t.Helper()
	dir, err := os.MkdirTemp("", "partita") // unlike a test's own folder, others can reach it
	noError(t, err)
	t.Cleanup(func() { shell(t, dir, `chmod -R u+w . && rm -r "$PWD"`) })
	p := &thawed{t: t, snapshot: snapshot, kind: from.kind, dir: dir, ledger: filepath.Join(dir, ".partita/ledger.db")}
	p.command = func(args ...string) (string, string, int) {
		var stdout, stderr strings.Builder
		code := cli.Run(t.Context(), append(args, "-C", dir), strings.NewReader(""), &stdout, &stderr)
		return stdout.String(), stderr.String(), code
	}
	unpack(t, p.frozenFile(from.kind+".tar.gz"), dir)
	if from.kind == "postgres" {
		dump, err := os.ReadFile(p.frozenFile("postgres.sql"))
		noError(t, err)
		p.useDatabase(from.newDatabase())
		p.sql(string(dump))
	}
	return p
}

// unpack keeps each file's time to the nanosecond, because signatures hold it.
func unpack(t *testing.T, archive, dir string) {
	t.Helper()
	file, err := os.Open(archive)
	noError(t, err)
	defer file.Close() //nolint:errcheck // only read
	unzipped, err := gzip.NewReader(file)
	noError(t, err)
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		noError(t, err)
		path := filepath.Join(dir, entry.Name)
		if entry.Typeflag == tar.TypeDir {
			noError(t, os.MkdirAll(path, 0o755))
			continue
		}
		data, err := io.ReadAll(entries)
		noError(t, err)
		noError(t, os.WriteFile(path, data, 0o644))
		noError(t, os.Chtimes(path, entry.ModTime, entry.ModTime))
	}
}

func (p *thawed) frozenFile(name string) string {
	return filepath.Join("testdata/format1", p.snapshot, name)
}

// useDatabase sets the project's `ledger:`, or with "" removes it.
func (p *thawed) useDatabase(url string) {
	path := filepath.Join(p.dir, "partita.yaml")
	old, err := os.ReadFile(path)
	noError(p.t, err)
	text, _, _ := strings.Cut(string(old), "\nledger: ")
	if url != "" {
		text += "\nledger: " + url + "\n"
	}
	noError(p.t, os.WriteFile(path, []byte(text), 0o644))
	p.ledger = url
}

// sql runs statements on a PostgreSQL ledger, and returns the last one's rows.
func (p *thawed) sql(statements string) [][][]byte {
	p.t.Helper()
	conn, err := pgconn.Connect(p.t.Context(), p.ledger)
	noError(p.t, err)
	results, err := conn.Exec(p.t.Context(), statements).ReadAll()
	noError(p.t, errors.Join(err, conn.Close(p.t.Context())))
	return results[len(results)-1].Rows
}

// ask returns a command's JSON answer.
func (p *thawed) ask(wantCode int, args ...string) (answer map[string]any) {
	p.t.Helper()
	stdout, stderr, code := p.command(append(args, "--json")...)
	if code != wantCode {
		p.t.Fatalf("%v: exit %d, want %d:\n%s", args, code, wantCode, stderr)
	}
	noError(p.t, json.Unmarshal([]byte(stdout), &answer))
	return answer
}

// frozen returns one of the release's answers.
func (p *thawed) frozen(name string) (answer map[string]any) {
	p.t.Helper()
	text, err := os.ReadFile(p.frozenFile(name + ".json"))
	noError(p.t, err)
	noError(p.t, json.Unmarshal(text, &answer))
	return answer
}

func fieldsOf(object any) map[string]any {
	fields, _ := object.(map[string]any)
	return fields
}

func (p *thawed) same(what string, got, want any) {
	p.t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		p.t.Errorf("%s, %s:\n got %s\nwant %s", p.snapshot, what, gotText, wantText)
	}
}

// sameFields compares only the fields that the release gave, as later versions add more.
func (p *thawed) sameFields(what string, got, want any) {
	p.t.Helper()
	for field, value := range fieldsOf(want) {
		p.same(what+" "+field, fieldsOf(got)[field], value)
	}
}

func (p *thawed) sameStatus(name string, got map[string]any) {
	p.t.Helper()
	for dataset, want := range fieldsOf(p.frozen(name)["datasets"]) {
		p.sameFields(name+" of "+dataset, fieldsOf(got["datasets"])[dataset], want)
	}
}

// sameSets compares a plan or a build, one dataset at a time.
func (p *thawed) sameSets(name string, got map[string]any) {
	p.t.Helper()
	for field, want := range p.frozen(name) {
		datasets := maps.Clone(fieldsOf(want))
		if datasets == nil {
			p.same(name+" "+field, got[field], want)
			continue
		}
		maps.Copy(datasets, fieldsOf(got[field]))
		for dataset := range datasets {
			p.same(name+" "+field+" of "+dataset, fieldsOf(got[field])[dataset], fieldsOf(want)[dataset])
		}
	}
}

func (p *thawed) checkHistory() {
	p.t.Helper()
	builds := map[any]any{}
	for _, build := range p.ask(0, "history")["builds"].([]any) {
		builds[fieldsOf(build)["id"]] = build
	}
	for _, want := range p.frozen("history-" + p.kind)["builds"].([]any) {
		id := fieldsOf(want)["id"]
		p.sameFields(fmt.Sprint("build ", id), builds[id], want)
	}
}

// checkAnswers expects the release's status, plan and history.
func (p *thawed) checkAnswers() {
	p.t.Helper()
	p.sameStatus("status", p.ask(0, "status", "--now", frozenNow))
	p.sameSets("plan", p.ask(0, "plan", "--now", frozenNow))
	p.checkHistory()
	if p.t.Failed() {
		p.t.FailNow() // what follows would only say the same again
	}
}

// checkLaterAnswers moves the clock on, which shows what was early, marked or unsettled.
func (p *thawed) checkLaterAnswers() {
	p.t.Helper()
	p.sameStatus("status-later", p.ask(0, "status", "--now", frozenLater))
	p.sameSets("plan-later", p.ask(0, "plan", "--now", frozenLater))
}

// files returns the content of each file in a folder of the project, but for hidden ones.
func (p *thawed) files(folder string) map[string]string {
	p.t.Helper()
	files, root := map[string]string{}, os.DirFS(filepath.Join(p.dir, folder))
	noError(p.t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains("/"+path, "/.") {
			return err
		}
		data, err := fs.ReadFile(root, path)
		files[path] = string(data)
		return err
	}))
	return files
}

// checkSettles mends the failing jobs and builds, as the release did to make the settled snapshot.
func (p *thawed) checkSettles(settled *thawed) {
	p.t.Helper()
	noError(p.t, os.RemoveAll(filepath.Join(p.dir, "broken")))
	p.ask(1, "build", "--now", frozenNow) // one source never came
	settled.sameStatus("status", p.ask(0, "status", "--now", frozenNow))
	got, want := p.files("out"), settled.files("out")
	p.same("outputs", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	for path := range want {
		if filepath.Ext(path) != ".parquet" { // its bytes hold DuckDB's version
			p.same(path, got[path], want[path])
		}
	}
}

func TestTheUpgradeIsToldOnce(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		p := from.thaw(t, "settled")
		_, first, _ := p.command("status", "--now", frozenNow)
		_, second, _ := p.command("status", "--now", frozenNow)
		if strings.Count(first+second, "upgraded the ledger to format") != 1 {
			t.Errorf("status said %q, and then %q", first, second)
		}
	})
}

func TestFormat1GivesTheReleasedAnswers(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		for _, snapshot := range []string{"lived-in", "settled"} {
			p := from.thaw(t, snapshot)
			p.checkAnswers()
			p.checkAnswers()
			p.checkLaterAnswers()

			// Only the text tells of a pause. The dataset's name begins a line, and its state does not.
			if text, _, _ := p.command("status", "paused", "--now", frozenNow); !strings.Contains(text, "  paused  ") {
				t.Errorf("%s: the pause is lost:\n%s", snapshot, text)
			}
			from.thaw(t, snapshot).checkLaterAnswers()
		}
	})
}

func TestFormat1AnswersReadOnly(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		for _, snapshot := range []string{"lived-in", "settled"} {
			p := from.thaw(t, snapshot)
			var contents func() any
			if from.kind == "sqlite" {
				contents = p.lockFolder()
			} else {
				contents = p.lockDatabase()
			}
			before := contents()
			p.checkAnswers()
			p.checkLaterAnswers()
			if _, stderr, code := p.command("build", "--now", frozenNow); code != 3 {
				t.Errorf("%s: build: exit %d, want 3:\n%s", snapshot, code, stderr)
			}
			if !reflect.DeepEqual(contents(), before) {
				t.Errorf("%s: the ledger changed", snapshot)
			}
		}
	})
}

// lockFolder makes the project read-only, and returns a way to read the whole ledger.
func (p *thawed) lockFolder() (contents func() any) {
	shell(p.t, p.dir, `cp "$(command -v partita)" .; chmod -R a+rX,a-w .`)
	p.command = func(args ...string) (string, string, int) {
		var stdout, stderr strings.Builder
		command := exec.Command(filepath.Join(p.dir, "partita"), append(args, "-C", p.dir)...)
		command.Stdout, command.Stderr = &stdout, &stderr
		if os.Geteuid() == 0 { // root can write anywhere
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		noError(p.t, command.Start())
		_ = command.Wait() // the exit code says it
		return stdout.String(), stderr.String(), command.ProcessState.ExitCode()
	}
	return func() any { return p.files(".partita") }
}

// lockDatabase gives the project a role that may only select, and returns a way to read the whole ledger.
func (p *thawed) lockDatabase() (contents func() any) {
	role := "reader_" + strings.ReplaceAll(p.snapshot, "-", "_")
	p.sql(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", role, testserver.PostgresPassword))
	p.sql("GRANT SELECT ON ALL TABLES IN SCHEMA public TO " + role)
	p.useDatabase(strings.Replace(p.ledger, "//partita:", "//"+role+":", 1))
	return func() any {
		tables := map[string]any{}
		for _, row := range p.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") {
			tables[string(row[0])] = p.sql(fmt.Sprintf("SELECT t::text FROM %s t ORDER BY 1", row[0]))
		}
		return tables
	}
}

// A question about one dataset reads and writes only a part of the ledger. The rest must lose nothing by it.
func TestFormat1AnswersOneDatasetAtATime(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		for _, order := range []string{"forwards", "backwards", "shuffled"} {
			t.Run(order, func(t *testing.T) {
				p := from.thaw(t, "lived-in")
				want := fieldsOf(p.frozen("status")["datasets"])
				names := slices.Sorted(maps.Keys(want))
				switch order {
				case "backwards":
					slices.Reverse(names)
				case "shuffled":
					random := rand.New(rand.NewPCG(1, 2))
					random.Shuffle(len(names), reflect.Swapper(names))
					// Questions about one day leave even a dataset's own record half seen.
					for _, name := range names {
						p.command("status", name, fmt.Sprint("2024-01-0", 1+random.IntN(4)), "--now", frozenNow)
					}
				}
				for _, name := range names {
					got := fieldsOf(p.ask(0, "status", name, "--now", frozenNow)["datasets"])
					p.sameFields("status of just "+name, got[name], want[name])
				}
				p.checkAnswers()
				p.checkLaterAnswers()
			})
		}
	})
}

func TestFormat1BuildsWhatTheReleaseBuilt(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		p := from.thaw(t, "lived-in")
		p.sameSets("build", p.ask(1, "build", "--now", frozenNow))
		p.checkSettles(from.thaw(t, "settled"))
		p.checkHistory()
	})
}

func TestFormat1RebuildsJustTheReadersOfAChange(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		p := from.thaw(t, "settled")
		expectBuilt := func(change string, want ...string) {
			t.Helper()
			shell(t, p.dir, change)
			var built []string
			for dataset, set := range fieldsOf(p.ask(1, "build", "--now", frozenNow)["built"]) {
				for _, slice := range fieldsOf(set)["slices"].([]any) {
					run := fieldsOf(slice)
					built = append(built, fmt.Sprint(dataset, " ", run["first"], "/", run["last"]))
				}
			}
			slices.Sort(built)
			p.same("built after "+change, built, want)
		}
		expectBuilt("true")
		expectBuilt("echo corrected > in/plain/2024-01-02.txt",
			"plain_copy 2024-01-02/2024-01-02", "plain_pair 2024-01-02/2024-01-03")
		p.same("the reader", p.files("out/plain_pair")["2024-01-03.txt"], "corrected\nin/plain 3\n")

		// The release's digests still count: what is rebuilt the same, or only touched, changes nothing downstream.
		expectBuilt("touch in/plain/* out/plain_copy/*")
		expectBuilt("rm out/plain_copy/2024-01-04.txt", "plain_copy 2024-01-04/2024-01-04")
		expectBuilt("rm -r out/as_parquet/dt=2024-01-01", "as_parquet 2024-01-01/2024-01-01")
	})
}

// killAtRandom starts a command on a new copy, and kills it within the time that it takes to finish.
func killAtRandom(t *testing.T, from *thawer, args []string, check func(p *thawed)) {
	start := func(p *thawed) *exec.Cmd {
		command := exec.Command("partita", append(args, "-C", p.dir, "--now", frozenNow)...)
		noError(t, command.Start())
		return command
	}
	command := start(from.thaw(t, "lived-in"))
	began := time.Now()
	_ = command.Wait() // only its time matters
	whole := time.Since(began)

	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline) && !t.Failed(); {
		p, delay := from.thaw(t, "lived-in"), rand.N(whole)
		t.Logf("killing %v after %v of %v", args, delay, whole)
		command := start(p)
		time.Sleep(delay)
		_, _ = command.Process.Kill(), command.Wait() // it may have finished
		if from.kind == "postgres" {
			// Its sessions may still be committing, and its lease would take seconds to run out.
			p.sql(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
				WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'`)
			p.sql("UPDATE partita_leases SET expires = 0")
		}
		check(p)
	}
}

func TestFormat1LosesNothingWhenItsFirstCommandIsKilled(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		killAtRandom(t, from, []string{"status"}, (*thawed).checkAnswers)
		// This build has nothing to do, so it changes no answer.
		killAtRandom(t, from, []string{"build", "plain_pair"}, (*thawed).checkAnswers)
		settled := from.thaw(t, "settled")
		killAtRandom(t, from, []string{"build"}, func(p *thawed) { p.checkSettles(settled) })
	})
}

func TestFormat1CanBeCopied(t *testing.T) {
	onBothLedgers(t, func(t *testing.T, from *thawer) {
		p := from.thaw(t, "lived-in")
		p.ask(0, "ledger", "copy", p.ledger, "copy.db")
		p.checkAnswers()

		p.useDatabase("")
		shell(t, p.dir, "rm -rf .partita; mkdir .partita; mv copy.db .partita/ledger.db")
		p.checkAnswers()
		p.checkLaterAnswers()
	})
}

func TestFormat1CanBeCopiedToPostgres(t *testing.T) {
	t.Parallel()
	server := testserver.StartPostgres(t)
	p := (&thawer{kind: "sqlite"}).thaw(t, "lived-in")
	p.ask(0, "ledger", "copy", p.ledger, server.URL)
	noError(t, os.RemoveAll(filepath.Join(p.dir, ".partita")))
	p.useDatabase(server.URL)
	p.checkAnswers()
	p.checkLaterAnswers()
}
