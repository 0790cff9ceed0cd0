// Package testserver starts real servers on loopback for tests, and stops them
// when the test ends. A test is skipped when a server's program is missing, or
// fails if PARTITA_TEST_SERVERS is "required".
package testserver

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/proc"
)

const (
	loopback     = "127.0.0.1"
	startupLimit = 90 * time.Second
)

// Server is a running program that keeps its data and its ports when it is restarted.
type Server struct {
	t       testing.TB
	dir     string
	command []string
	user    *syscall.Credential
	// stopSignal ends the server with no orderly shutdown.
	stopSignal syscall.Signal
	ready      func(context.Context) error
	// volatile, if set, is a folder in dir that is removed before each start.
	volatile string

	cmd    *exec.Cmd
	exited chan struct{}
}

func newServer(t testing.TB) *Server {
	t.Helper()
	// Not t.TempDir, whose parent another user could not enter.
	dir, err := os.MkdirTemp("", "partita-server-")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, dir: dir, stopSignal: syscall.SIGKILL}
	t.Cleanup(func() {
		s.Stop()
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return s
}

// find looks for a program on PATH, and then by some patterns.
func find(t testing.TB, program, install string, patterns ...string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(filepath.Join(pattern, program)); len(paths) > 0 {
			return paths[len(paths)-1]
		}
	}
	lack(t, fmt.Sprintf("%s is not on PATH; install it with: %s", program, install))
	return ""
}

// lack ends a test for want of a program.
func lack(t testing.TB, message string) {
	t.Helper()
	if os.Getenv("PARTITA_TEST_SERVERS") == "required" {
		t.Fatal(message)
	}
	t.Skip(message)
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(t testing.TB, n int) []string {
	t.Helper()
	// These lie below the ports that the kernel hands out, one of which any connection could take before the server does.
	const lowest, count, mostTries = 10_000, 20_000, 1000
	var ports []string
	for tries := 0; len(ports) < n; tries++ {
		port := strconv.Itoa(lowest + rand.IntN(count))
		listener, err := net.Listen("tcp", loopback+":"+port)
		if err == nil {
			defer listener.Close() //nolint:errcheck // nothing connected
			ports = append(ports, port)
		} else if tries > mostTries {
			t.Fatal(err)
		}
	}
	return ports
}

func (s *Server) prepare(ctx context.Context, command ...string) *exec.Cmd {
	cmd := proc.Command(ctx, s.dir, command[0], command[1:]...)
	cmd.SysProcAttr.Credential = s.user
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + s.dir, "LC_ALL=C"}
	return cmd
}

// Log returns all that the server has printed.
func (s *Server) Log() string {
	text, err := os.ReadFile(filepath.Join(s.dir, "server.log"))
	if err != nil {
		s.t.Fatal(err)
	}
	return string(text)
}

// Stop ends the server abruptly, if it is running.
func (s *Server) Stop() {
	if s.cmd == nil {
		return
	}
	_ = s.cmd.Process.Signal(s.stopSignal) // it may have died already
	<-s.exited
	s.cmd = nil
}

// Freeze suspends the server's first process, which keeps its connections and answers none. Thaw resumes it.
// PostgreSQL's sessions have processes of their own, so to silence those, freeze a PgBouncer in front of it.
func (s *Server) Freeze() { s.signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (s *Server) Thaw() { s.signal(syscall.SIGCONT) }

func (s *Server) signal(signal syscall.Signal) {
	if err := s.cmd.Process.Signal(signal); err != nil {
		s.t.Error(err)
	}
}

// Restart stops the server if it is running, starts it, and waits until it answers.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	if s.volatile != "" {
		if err := os.RemoveAll(filepath.Join(s.dir, s.volatile)); err != nil {
			s.t.Fatal(err)
		}
	}
	log, err := os.OpenFile(filepath.Join(s.dir, "server.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o666)
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // only the server writes to it
	cmd, exited := s.prepare(context.Background(), s.command...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = proc.Wait(cmd) // servers end only by signals
		close(exited)
	}()
	for deadline := time.Now().Add(startupLimit); ; {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		err := s.ready(ctx)
		cancel()
		if err == nil {
			return
		}
		select {
		case <-exited:
			s.t.Fatalf("%s ended as it started:\n%s", s.command[0], s.Log())
		case <-time.After(100 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s does not answer: %v\n%s", s.command[0], err, s.Log())
		}
	}
}
