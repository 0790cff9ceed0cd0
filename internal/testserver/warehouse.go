package testserver

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// WarehousePassword is the password in a Warehouse's connection, for tests that look for leaks.
const WarehousePassword = "test-password-91c4"

// noDetection keeps Snowflake's driver from asking the clouds' metadata addresses where it runs.
const noDetection = "SNOWFLAKE_DISABLE_PLATFORM_DETECTION"

var isConfined = os.Getenv(noDetection) == "true"

// Confine must begin the TestMain of a package that starts a Warehouse. It starts the process again
// with noDetection set, since the driver sees only the environment that the process began with.
func Confine() {
	if isConfined {
		return
	}
	self, err := os.Executable()
	if err == nil {
		err = os.Setenv(noDetection, "true")
	}
	if err == nil {
		err = syscall.Exec(self, os.Args, os.Environ())
	}
	panic(err)
}

// Driver returns the path of one of Apache's ADBC drivers.
func Driver(t testing.TB, name string) string {
	t.Helper()
	environment := filepath.Dir(filepath.Dir(Python(t)))
	paths, _ := filepath.Glob(fmt.Sprintf("%s/lib/python*/site-packages/adbc_driver_%s/libadbc_driver_%[2]s.so", environment, name))
	if len(paths) == 0 {
		lack(t, "the environment of PARTITA_TEST_PYTHON lacks adbc-driver-"+name+"; install .ci/requirements.txt")
	}
	return paths[0]
}

//go:embed warehouse.py
var warehouseScript []byte

// Warehouse is fakesnow, which Apache's driver for Snowflake talks to in either dialect. warehouse.py says what is added to it.
type Warehouse struct {
	*Server
	// Connection is an entry for `connections`, whose user is tester. It names the schema SHOP.PUBLIC.
	Connection string
	// Address is the host and port in it.
	Address string
}

// StartWarehouse starts an empty one, for the dialect snowflake or bigquery.
func StartWarehouse(t testing.TB, dialect string) *Warehouse {
	t.Helper()
	if !isConfined {
		t.Fatal("call testserver.Confine in TestMain")
	}
	driver := Driver(t, "snowflake")
	s, port := newServer(t), freePorts(t, 1)[0]
	w := &Warehouse{Server: s, Address: loopback + ":" + port}
	if err := os.WriteFile(filepath.Join(s.dir, "warehouse.py"), warehouseScript, 0o644); err != nil {
		t.Fatal(err)
	}
	url := fmt.Sprintf("tester:%s@%s/shop/public?account=test&protocol=http&maxRetryCount=1&disableOCSPChecks=true", WarehousePassword, w.Address)
	const quiet = "adbc.snowflake.sql.client_option.disable_telemetry: true"
	w.Connection = fmt.Sprintf("{adbc: %q, url: %q, options: {%s}}", driver, url, quiet)
	if dialect == "bigquery" {
		w.Connection = fmt.Sprintf("{adbc: %q, dialect: bigquery, url: bigquery://shop/public, options: {uri: %q, %s}}", driver, url, quiet)
	}
	s.command = []string{Python(t), "warehouse.py", dialect, port}
	s.ready = func(ctx context.Context) error { return w.get(ctx, "running", new(any)) }
	s.Restart()
	return w
}

func (w *Warehouse) get(ctx context.Context, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+w.Address+"/test/"+path, nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	return json.NewDecoder(response.Body).Decode(answer)
}

func (w *Warehouse) ask(path string, answer any) {
	w.t.Helper()
	if err := w.get(w.t.Context(), path, answer); err != nil {
		w.t.Errorf("%v\n%s", err, w.Log())
	}
}

// Statement is one that a Warehouse was sent.
type Statement struct{ Text, Tag string }

// Statements returns those that have come since the last call.
func (w *Warehouse) Statements() (statements []Statement) {
	w.ask("statements", &statements)
	return statements
}

// Running returns the statements that have not ended.
func (w *Warehouse) Running() (texts []string) {
	w.ask("running", &texts)
	return texts
}

// Expire ends a user's sessions, and so undoes their open transactions, as Snowflake does after some minutes.
func (w *Warehouse) Expire(user string) { w.ask("expire?user="+user, new(any)) }
