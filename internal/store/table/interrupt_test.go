package table_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/store/table"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestMain(m *testing.M) {
	testserver.Confine()
	os.Exit(m.Run())
}

// mishap is what befalls one process as it replaces a partition of a table of its own.
type mishap struct {
	Connection, Table, Scratch string
	// Step counts statements from 1. Before that one the process is killed, or
	// if there is a Server, that gets the statement and the connection drops before its reply.
	Step   int
	Server string
}

const mishapVariable = "PARTITA_TEST_MISHAP"

func (m mishap) open(f *storetest.Fixture) (store.TableWriter, store.Target) {
	f.Declare("grain: day, table: "+m.Table+", connection: c, time_column: day, sql: select 1", m.Connection)
	_, s := f.Open()
	return s.(store.TableWriter), store.Target{Slice: store.Slice{Periods: f.March(2, 2)}, Attempt: store.Attempt{Owner: m.Table}}
}

// replace turns the amounts 10 and 20 of March 2 into 300 and 400.
func replace(f *storetest.Fixture, w store.TableWriter, target store.Target) error {
	rows := func(store.RowsFunc) (string, error) { return "SELECT 300 AS amount UNION ALL SELECT 400", nil }
	if _, err := w.StageQuery(f.Context(), target, rows); err != nil {
		return err
	}
	_, err := w.Publish(f.Context(), target, func() error { return nil })
	return err
}

// TestMishap is the process that TestAReplacementIsWholeOrNothing starts.
func TestMishap(t *testing.T) {
	var m mishap
	if json.Unmarshal([]byte(os.Getenv(mishapVariable)), &m) != nil {
		t.Skip("it is only for another test to start")
	}
	f := storetest.New(t)
	strike := func() { f.Must(syscall.Kill(os.Getpid(), syscall.SIGKILL)) }
	if m.Server != "" {
		relay := testserver.StartRelay(t, m.Server)
		m.Connection, strike = strings.Replace(m.Connection, m.Server, relay.Address, 1), relay.CutAtReply
	}
	steps := 0
	table.BeforeEachStatement(func(string) {
		if steps++; steps == m.Step {
			strike()
		}
	})
	w, target := m.open(f)
	err := replace(f, w, target)
	if m.Step == 0 {
		f.Must(err)
		fmt.Printf("%d steps\n", steps)
	} else if err == nil || fault.KindOf(err) != fault.Storage {
		t.Errorf("a dropped connection gave %v", err)
	}
	if !t.Failed() {
		syscall.Exit(0) // without waiting to say goodbye to a server that is gone
	}
}

func (m mishap) run() (steps int, err error) {
	text, err := json.Marshal(m)
	if err != nil {
		return 0, err
	}
	child := exec.Command(os.Args[0], "-test.run=^TestMishap$")
	child.Env = append(os.Environ(), mishapVariable+"="+string(text), "TMPDIR="+m.Scratch)
	out, err := child.CombinedOutput()
	isKilled := child.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	switch {
	case m.Step > 0 && m.Server == "" && isKilled:
		return 0, nil
	case m.Step > 0 && m.Server == "":
		err = errors.New("it was not killed")
	case m.Step == 0 && err == nil:
		_, err = fmt.Sscanf(string(out), "%d steps", &steps)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", m.Table, err, out)
	}
	return steps, nil
}

func TestAReplacementIsWholeOrNothing(t *testing.T) {
	for _, dialect := range table.Dialects {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			f := storetest.New(t)
			var connection, server string
			var warehouse *testserver.Warehouse
			switch dialect {
			case "sqlite":
				connection = fmt.Sprintf("{adbc: %q, url: %q}", testserver.Driver(t, "sqlite"), f.Dir+"/shop.db")
			case "postgres":
				address, err := url.Parse(testserver.StartPostgres(t).URL)
				f.Must(err)
				connection, server = fmt.Sprintf("{adbc: %q, url: %q}", testserver.Driver(t, "postgresql"), address), address.Host
			default:
				warehouse = testserver.StartWarehouse(t, dialect)
				connection, server = warehouse.Connection, warehouse.Address
			}
			db := f.Connect(connection)
			prepare := func(name string, step int, server string) mishap {
				db.Exec(fmt.Sprintf("CREATE TABLE %s AS SELECT CAST('2024-03-01' AS %s) AS day, 1 AS amount "+
					"UNION ALL SELECT CAST('2024-03-02' AS %[2]s), 10 UNION ALL SELECT CAST('2024-03-02' AS %[2]s), 20",
					name, map[bool]string{true: "TEXT", false: "DATE"}[dialect == "sqlite"]))
				return mishap{strings.Replace(connection, "tester:", "victim:", 1), name, f.Dir, step, server}
			}
			steps, err := prepare("unharmed", 0, "").run()
			f.Must(err)
			var mishaps []mishap
			for step := 1; step <= steps; step++ {
				mishaps = append(mishaps, prepare(fmt.Sprint("killed_", step), step, ""))
				if server != "" {
					mishaps = append(mishaps, prepare(fmt.Sprint("dropped_", step), step, server))
				}
			}
			var running errgroup.Group
			running.SetLimit(map[bool]int{true: 1, false: 6}[dialect == "sqlite"])
			for _, m := range mishaps {
				running.Go(func() error {
					_, err := m.run()
					return err
				})
			}
			f.Must(running.Wait())
			if warehouse != nil {
				warehouse.Expire("victim")
			}

			outcomes := map[string]int{}
			for _, m := range mishaps {
				m.Connection = connection
				w, target := m.open(f)
				amounts := func() string { return strings.Join(db.Ask("SELECT amount FROM "+m.Table), " ") }
				outcomes[amounts()]++
				f.Must(w.Recover(t.Context(), m.Table))
				f.Must(replace(f, w, target))
				if got := amounts(); got != "1 300 400" {
					t.Errorf("%s then holds %s", m.Table, got)
				}
			}
			t.Logf("%d steps left %v", steps, outcomes)
			if outcomes["1 10 20"] == 0 || outcomes["1 10 20"]+outcomes["1 300 400"] != len(mishaps) {
				t.Errorf("the tables were left with %v", outcomes)
			}
			if left := db.Tables("partita_staged"); len(left) > 0 {
				t.Errorf("%q is left behind", left)
			}
		})
	}
}
