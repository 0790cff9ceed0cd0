package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/testserver"
)

// patience bounds every wait. No test passes or fails by being quick.
const patience = 150 * time.Second

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "partita-cluster-")
	if err == nil {
		binary = filepath.Join(dir, "partita")
		build := exec.Command("go", "build", "-o", binary, "../../cmd/partita")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir) // at worst a stray folder
	os.Exit(code)
}

// servers is what the tests share. Each has a queue and a schema of its own.
type servers struct {
	temporal *testserver.Temporal
	postgres *testserver.Postgres // nil for SQLite ledgers
	s3       *testserver.S3
	sites    atomic.Int64
}

// site is one copy of a project.
type site struct {
	t        testing.TB
	dir      string
	env      []string
	queue    string
	settings string
	patience time.Duration
}

func (s *servers) newSite(t testing.TB, project string) *site {
	name := fmt.Sprint("site", s.sites.Add(1))
	p := &site{t: t, dir: t.TempDir(), queue: name, patience: patience}
	p.settings = fmt.Sprintf("executor: {temporal: %q, queue: %s}\n", s.temporal.Address, name)
	if s.postgres != nil {
		s.postgres.Exec("CREATE SCHEMA " + name)
		p.settings += "ledger: ${DATABASE_URL}\n"
		p.env = append(p.env, "DATABASE_URL="+s.postgres.URL+"&search_path="+name)
	}
	if s.s3 != nil {
		p.env = append(p.env, testserver.S3Env(s.s3.Endpoint)...)
	}
	p.define(project)
	return p
}

// days is a project of one dataset, out, with n days and some more settings, one a line.
func days(n int, settings ...string) string {
	end := time.Date(1990, 1, n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	return "start: 1990-01-01\nend: " + end + "\ndatasets:\n  out:\n    grain: day\n    " + strings.Join(settings, "\n    ") + "\n"
}

func (s *site) define(project string) { s.write("partita.yaml", s.settings+project) }

// clone returns another machine's copy of the project.
func (s *site) clone() *site {
	other := *s
	other.dir = s.t.TempDir()
	s.check(os.CopyFS(other.dir, os.DirFS(s.dir)))
	return &other
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o777))
	s.check(os.WriteFile(path+".new", []byte(content), 0o666))
	s.check(os.Rename(path+".new", path))
}

// read returns "" for a file that is not there.
func (s *site) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

func (s *site) lines(name string) int { return strings.Count(s.read(name), "\n") }

func (s *site) glob(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.dir, pattern))
	s.check(err)
	return paths
}

func (s *site) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(s.patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (s *site) untilLines(name string, n int) {
	s.t.Helper()
	s.until(fmt.Sprintf("%s has %d lines", name, n), func() bool { return s.lines(name) >= n })
}

// output is what a process has printed so far.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a running partita.
type process struct {
	site           *site
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

func (s *site) start(args ...string) *process {
	s.t.Helper()
	p := &process{site: s, cmd: proc.Command(s.t.Context(), s.dir, binary, args...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), s.env...), &p.stdout, &p.stderr
	s.check(p.cmd.Start())
	go func() {
		_ = proc.Wait(p.cmd) // the exit code is looked at apart
		close(p.exited)
	}()
	s.t.Cleanup(func() {
		if <-p.exited; s.t.Failed() {
			s.t.Logf("partita %s:\n%.3000s%.3000s", strings.Join(args, " "), &p.stdout, &p.stderr)
		}
		for _, secret := range []string{testserver.PostgresPassword, testserver.S3SecretKey} {
			if strings.Contains(p.stdout.String()+p.stderr.String(), secret) {
				s.t.Errorf("partita %s printed a secret", args[0])
			}
		}
	})
	return p
}

func (s *site) worker(args ...string) *process {
	s.t.Helper()
	p := s.start(append([]string{"worker"}, args...)...)
	p.untilSaid("takes tasks from")
	return p
}

func (s *site) run(code int, args ...string) *process {
	s.t.Helper()
	return s.start(args...).exits(code)
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) wait() int {
	p.site.t.Helper()
	p.site.until("partita "+p.cmd.Args[1]+" ends", p.ended)
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) exits(code int) *process {
	p.site.t.Helper()
	if got := p.wait(); got != code {
		p.site.t.Fatalf("partita %s exited with %d, want %d", p.cmd.Args[1], got, code)
	}
	return p
}

func (p *process) signal(s syscall.Signal) { p.site.check(p.cmd.Process.Signal(s)) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	p.wait()
}

func (p *process) said(words string) bool {
	return strings.Contains(p.stdout.String()+p.stderr.String(), words)
}

func (p *process) untilSaid(words string) *process {
	p.site.t.Helper()
	p.site.until("it says "+words, func() bool { return p.said(words) || p.ended() })
	if !p.said(words) {
		p.site.t.Fatalf("partita %s ended without saying %q", p.cmd.Args[1], words)
	}
	return p
}

// count returns how many partitions a build's JSON has under a heading.
func (p *process) count(heading string) (n int) {
	p.site.t.Helper()
	var answer map[string]json.RawMessage
	var sets map[string]struct{ Count int }
	p.site.check(json.Unmarshal([]byte(p.stdout.String()), &answer))
	p.site.check(json.Unmarshal(answer[heading], &sets))
	for _, set := range sets {
		n += set.Count
	}
	return n
}

// wantSettled checks that nothing is left to build, and nothing staged in the folder out.
func (s *site) wantSettled() {
	s.t.Helper()
	if left := s.run(0, "plan", "--json").count("build"); left > 0 {
		s.t.Errorf("%d partitions are left to build", left)
	}
	if litter := s.glob("out/[._]*"); litter != nil {
		s.t.Errorf("left behind: %q", litter)
	}
}

// together runs tests that mostly wait, all at once whatever -parallel says.
func together(t *testing.T, s *servers, tests map[string]func(*testing.T, *servers)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, s) }) })
	}
	running.Wait()
}
