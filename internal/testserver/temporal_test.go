package testserver

import "testing"

// The other servers are stopped and restarted by the stores' own tests.
func TestTemporalStopsAndRestarts(t *testing.T) {
	server := StartTemporal(t)
	server.Stop()
	if server.ready(t.Context()) == nil {
		t.Fatal("it still answers")
	}
	server.Restart()
}
