package e2e

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/partita-dev/partita/internal/cli"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// TestMain puts this test binary on PATH as partita.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "partita" { // which inherits it where it matters
		testserver.Confine()
	}
	testscript.Main(m, map[string]func(){"partita": func() {
		ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM) //nolint:govet // the process ends here
		os.Exit(cli.Main(ctx))
	}})
}

type druidKey struct{}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Values[druidKey{}] = sync.OnceValue(func() *storetest.Druid { return storetest.StartDruid(t) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// druid RECORDING has the server at $DRUID answer as a real one did.
			"druid": func(ts *testscript.TestScript, _ bool, args []string) {
				server := ts.Value(druidKey{}).(func() *storetest.Druid)()
				server.Replay(args[0])
				ts.Setenv("DRUID", server.URL)
			},
			// exits CODE ARGS… runs partita and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, failed := ts.Exec("partita", args[1:]...).(interface{ ExitCode() int }); failed {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit %d, want %s", code, args[0])
				}
			},
			// await FILE waits for a background command to write it.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
					if found, _ := filepath.Glob(ts.MkAbs(args[0])); found != nil {
						return
					}
				}
				ts.Fatalf("%s never appeared", args[0])
			},
		},
	})
}
