package testserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresPassword is the password in a Postgres server's URL, for tests that look for leaks.
const PostgresPassword = "test-password-7f3a"

// Postgres is a PostgreSQL server. Its own time zone is far from UTC, and it logs every statement.
type Postgres struct {
	*Server
	// URL names the database postgres, with a user and password.
	URL  string
	port string
}

// StartPostgres starts an empty server.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(find(t, "initdb", "apt-get install postgresql", "/usr/lib/postgresql/*/bin"))
	if err != nil {
		t.Fatal(err)
	}
	s, port := newServer(t), freePorts(t, 1)[0]
	passwordFile := filepath.Join(s.dir, "password")
	if err := errors.Join(os.WriteFile(passwordFile, []byte(PostgresPassword), 0o644), s.dropRoot()); err != nil {
		t.Fatal(err)
	}
	setUp := s.prepare(t.Context(), initdb, "-D", "data", "-U", "partita", "--pwfile", passwordFile, "--auth", "scram-sha-256", "--encoding", "UTF8", "--no-sync")
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	url := fmt.Sprintf("postgres://partita:%s@%s:%s/postgres?sslmode=disable", PostgresPassword, loopback, port)
	p := &Postgres{s, url, port}
	s.command = []string{filepath.Join(filepath.Dir(initdb), "postgres"), "-D", "data", "-h", loopback, "-p", port, "-k", "",
		"-c", "fsync=off", "-c", "timezone=Pacific/Auckland", "-c", "log_statement=all"}
	s.stopSignal = syscall.SIGQUIT // unlike SIGKILL, it also ends the sessions' processes
	s.ready = func(ctx context.Context) error { return execute(ctx, p.URL, "") }
	s.Restart()
	return p
}

// dropRoot gives the server to another user if the test runs as root, which PostgreSQL refuses.
func (s *Server) dropRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return err
		}
	}
	uid, errUser := strconv.Atoi(account.Uid)
	gid, errGroup := strconv.Atoi(account.Gid)
	if err := errors.Join(errUser, errGroup); err != nil {
		return err
	}
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

// Exec runs statements, and fails the test if they fail.
func (p *Postgres) Exec(statements string) {
	p.t.Helper()
	if err := execute(p.t.Context(), p.URL, statements); err != nil {
		p.t.Fatal(err)
	}
}

func execute(ctx context.Context, url, statements string) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, statements).Close(), conn.Close(ctx))
}
