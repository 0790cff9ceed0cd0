package testserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// PgBouncer is a pooler in transaction mode. It hands out its sessions in turn, so that whatever counts on
// keeping one from one transaction to the next soon fails.
type PgBouncer struct {
	*Server
	// URL stands in for that of the Postgres server.
	URL string
}

const pgBouncerSettings = `[databases]
* = host=%[1]s port=%[2]s
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
server_round_robin = 1
min_pool_size = 3
`

// StartPgBouncer starts a pooler in front of a server.
func StartPgBouncer(t testing.TB, behind *Postgres) *PgBouncer {
	t.Helper()
	program := find(t, "pgbouncer", "apt-get install pgbouncer", "/usr/sbin")
	s, port := newServer(t), freePorts(t, 1)[0]
	settings := fmt.Appendf(nil, pgBouncerSettings, loopback, behind.port, port)
	err := errors.Join(
		os.WriteFile(filepath.Join(s.dir, "users"), fmt.Appendf(nil, "%q %q\n", "partita", PostgresPassword), 0o644),
		os.WriteFile(filepath.Join(s.dir, "settings"), settings, 0o644),
		s.dropRoot(),
	)
	if err != nil {
		t.Fatal(err)
	}
	pooler := &PgBouncer{s, strings.Replace(behind.URL, ":"+behind.port+"/", ":"+port+"/", 1)}
	s.command = []string{program, "settings"}
	s.ready = func(ctx context.Context) error { return execute(ctx, pooler.URL, "SELECT 1") }
	s.Restart()
	return pooler
}
