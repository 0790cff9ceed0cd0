package server_test

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/server"
	"github.com/partita-dev/partita/internal/server/alert"
	"github.com/partita-dev/partita/internal/server/guard"
	"github.com/partita-dev/partita/internal/server/scheduler"
)

const patience = time.Minute

// site is a project in a temporary folder, and a server on it whose clock the test sets.
type site struct {
	testing.TB
	dir     string
	now     *atomic.Int64
	options scheduler.Options
	policy  guard.Policy

	url       string
	scheduler *scheduler.Scheduler
	stop      func()
}

func newSite(t testing.TB, now, yaml string) *site {
	t.Helper()
	s := &site{TB: t, dir: filepath.Join(t.TempDir(), "shop"), now: new(atomic.Int64)}
	s.setNow(now)
	s.write("partita.yaml", yaml)
	s.options = scheduler.Options{
		Load: func() (*project.Project, error) { return project.Load(s.dir, os.LookupEnv) },
		Poll: 50 * time.Millisecond, Grace: patience, AlertInterval: time.Millisecond, AlertDelay: 250 * time.Millisecond,
		Log: log.New(t.Output(), "", 0),
		Now: func() time.Time { return time.Unix(s.now.Load(), 0) }, After: time.After,
	}
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) setNow(text string) { s.now.Store(must(time.Parse(time.RFC3339, text)).Unix()) }

func (s *site) start() *site {
	s.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	listener, policy, err := server.Listen(ctx, "127.0.0.1:0", s.policy)
	s.check(err)
	options := s.options
	if options.Pool == nil {
		options.Pool = build.NewPool(2).WithSpare(2)
	}
	opened := must(scheduler.Open(ctx, must(options.Load()), options))
	s.url, s.scheduler = "http://"+listener.Addr().String(), opened
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener, policy, opened) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		s.check(<-served)
		s.check(opened.Close())
	})
	s.Cleanup(s.stop)
	return s
}

// write puts a file in place whole, as a careful producer would.
func (s *site) write(name, text string) {
	s.Helper()
	path := filepath.Join(s.dir, name)
	draft := filepath.Join(filepath.Dir(s.dir), "draft")
	s.check(os.MkdirAll(filepath.Dir(path), 0o777))
	s.check(os.WriteFile(draft, []byte(text), 0o666))
	s.check(os.Rename(draft, path))
}

// read returns a file's text, or "" if it is not there.
func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

// journal returns the lines that the jobs have appended to the file of that name.
func (s *site) journal() []string {
	return strings.FieldsFunc(s.read("journal"), func(r rune) bool { return r == '\n' })
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s; the journal is %q", what, s.journal())
		}
	}
}

func (s *site) awaitFile(name, text string) {
	s.Helper()
	s.eventually(name+" reads "+text, func() bool { return strings.TrimSpace(s.read(name)) == text })
}

// rounds waits until the scheduler has had several chances to act, to show that it does not.
func (s *site) rounds() {
	s.Helper()
	for range 4 {
		now := s.now.Add(1)
		s.eventually("another round has run", func() bool { return s.scheduler.State().Survey.Now >= now })
	}
}

// call makes a request, decodes the JSON answer into answer unless that is nil, and returns the status.
func (s *site) call(method, path, body string, answer any, header ...string) int {
	s.Helper()
	request := must(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response := must(http.DefaultClient.Do(request))
	text := must(io.ReadAll(response.Body))
	s.check(response.Body.Close())
	if raw, ok := answer.(*string); ok {
		*raw = string(text)
	} else if answer != nil {
		s.check(json.Unmarshal(text, answer))
	}
	return response.StatusCode
}

// ask makes a request that must succeed: a POST if it has a body. It returns the answer's text.
func (s *site) ask(path string, body ...string) (answer string) {
	s.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	if status := s.call(method, path, strings.Join(body, ""), &answer); status != http.StatusOK {
		s.Fatalf("%s %s: status %d: %s", method, path, status, answer)
	}
	return answer
}

func decode[T any](text string) (value T) {
	err := json.Unmarshal([]byte(text), &value)
	return must(value, err)
}

// progress is the part of a build that the tests read.
type progress struct {
	ID, State              string
	Planned, Built, Failed int
	Result                 map[string]any
}

func (s *site) awaitBuild(id string) (b progress) {
	s.Helper()
	s.eventually("build "+id+" ends", func() bool {
		b = decode[progress](s.ask("/api/v1/builds/" + id))
		return b.State != "running"
	})
	return b
}

func (s *site) build(request string) progress {
	s.Helper()
	return s.awaitBuild(decode[progress](s.ask("/api/v1/builds", request)).ID)
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
}

// webhook records the alerts that it is sent, unless it is down.
type webhook struct {
	*httptest.Server
	down     atomic.Bool
	mu       sync.Mutex
	messages []alert.Message
}

func newWebhook(t testing.TB) *webhook {
	w := &webhook{}
	w.Server = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if w.down.Load() {
			response.WriteHeader(http.StatusBadGateway)
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.messages = append(w.messages, decode[alert.Message](string(must(io.ReadAll(r.Body)))))
	}))
	t.Cleanup(w.Close)
	return w
}

// texts returns the text of each message so far, one a line.
func (w *webhook) texts() (texts string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.messages {
		texts += m.Text + "\n"
	}
	return texts
}

// events returns the event of each message so far.
func (w *webhook) events() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	events := make([]string, len(w.messages))
	for i, m := range w.messages {
		events[i] = string(m.Event)
	}
	return strings.Join(events, " ")
}
