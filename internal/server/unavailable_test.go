package server_test

import (
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestARestartingReplica(t *testing.T) {
	t.Parallel()
	druid := storetest.StartDruid(t)
	druid.Replay("historical-stopped")
	s := newSite(t, march3, `timezone: UTC
start: 2024-03-01
connections: {druid: {url: "`+druid.URL+`"}}
datasets:
  sales: {grain: day, druid: sales, connection: druid, run: echo ingested >> journal}
  report: {grain: day, inputs: [sales], run: echo reported >> journal}
`).start()
	s.rounds()
	// This renews the picture from the ledger alone.
	s.ask("/api/v1/datasets/sales/resume", "")
	expectIn(t, s.ask("/api/v1/place?target=sales&spec=2024-03-01"), `"state":"unavailable"`)
	expectIn(t, s.ask("/api/v1/place?target=report&spec=2024-03-01"), `"state":"waiting"`)
	expectIn(t, s.ask("/api/v1/status?target=sales"), `"unavailable":{"count":2,`)
	expectIn(t, s.ask("/metrics"), `partita_partitions{dataset="sales",state="unavailable"} 2`)
	expect(t, "tasks meanwhile", len(s.journal()), 0)

	druid.Replay("historical-back")
	s.awaitJournal(2)
	expect(t, "tasks", strings.Join(s.journal(), " "), "reported reported")
}
