package server_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/testserver"
)

// launch starts the real program on a site's project, and points the site at it.
func (s *site) launch(binary, logName string) *exec.Cmd {
	s.Helper()
	log := must(os.Create(filepath.Join(s.dir, logName)))
	cmd := exec.CommandContext(s.Context(), binary, "-C", s.dir, "serve", "--listen", "127.0.0.1:0", "--poll", "100ms")
	cmd.Stderr = log
	s.check(cmd.Start())
	s.check(log.Close())
	s.Cleanup(func() {
		_ = cmd.Wait() // the end of the test has killed it, unless it had ended before
		s.Log(s.read(logName))
	})
	address := regexp.MustCompile(`http://\S+\n`)
	s.eventually("the server listens", func() bool {
		s.url = strings.TrimSpace(address.FindString(s.read(logName)))
		return s.url != ""
	})
	return cmd
}

func TestTheRealBinary(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "partita")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../cmd/partita").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	day := func(ago int) string { return time.Now().UTC().AddDate(0, 0, -ago).Format(time.DateOnly) }
	first, second := day(2), day(1)
	project := strings.Replace(chain, "2024-03-01", first, 1)

	t.Run("builds a dropped file through the graph", func(t *testing.T) {
		s := newSite(t, march3, project)
		cmd := s.launch(binary, "log")
		s.write("raw/"+second+".txt", "dropped")
		s.awaitFile("loud/"+second+".txt", "DROPPED")
		s.write("raw/"+second+".txt", "corrected")
		s.awaitFile("loud/"+second+".txt", "CORRECTED")
		s.check(cmd.Process.Signal(syscall.SIGTERM))
		s.check(cmd.Wait())
	})

	takesOver := func(t *testing.T, project string) {
		s := newSite(t, march3, project)
		leader := s.launch(binary, "leader.log")
		s.launch(binary, "standby.log")
		expectIn(t, s.ask("/healthz"), "standby")
		s.write("raw/"+first+".txt", "one")
		s.awaitAnswer("/api/v1/builds", `"ended"`)
		s.check(leader.Process.Kill())
		s.write("raw/"+second+".txt", "two")
		s.awaitFile("loud/"+second+".txt", "TWO")
		expectIn(t, s.ask("/healthz"), "scheduling")
		expect(t, "tasks", strings.Join(s.journal(), ", "), "clean "+first+", clean "+second)
	}
	t.Run("takes over from a killed server on SQLite", func(t *testing.T) { takesOver(t, project) })
	t.Run("takes over from a killed server on PostgreSQL", func(t *testing.T) {
		takesOver(t, "ledger: "+testserver.StartPostgres(t).URL+project)
	})
}
