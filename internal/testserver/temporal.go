package testserver

import (
	"context"
	"fmt"
	"testing"
)

// Temporal is Temporal's development server, with the namespace default. Its state is in a file, and so outlasts Restart.
type Temporal struct {
	*Server
	// Address is HOST:PORT.
	Address string
}

// StartTemporal starts a server with no workflows. Each setting is NAME=VALUE, for its dynamic configuration.
func StartTemporal(t testing.TB, settings ...string) *Temporal {
	t.Helper()
	temporal := find(t, "temporal", "micromamba install -c conda-forge temporalio-cli")
	s, port := newServer(t), freePorts(t, 1)[0]
	server := &Temporal{s, loopback + ":" + port}
	// The web page, which is left out, is the only part that calls home.
	s.command = []string{temporal, "server", "start-dev", "--headless", "--ip", loopback, "--port", port, "--db-filename", "temporal.db", "--log-level", "warn"}
	for _, setting := range settings {
		s.command = append(s.command, "--dynamic-config-value", setting)
	}
	s.ready = func(ctx context.Context) error {
		if output, err := s.prepare(ctx, temporal, "workflow", "list", "--address", server.Address, "--limit", "1").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	s.Restart()
	return server
}
