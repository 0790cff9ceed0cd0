package cluster

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
)

func TestAWorkerFailsATaskWhoseWatchedFileChanges(t *testing.T) {
	for command, fails := range map[string]bool{
		"cat a.sh":                          false,
		"echo more >> a.sh":                 true,
		"cp a.sh b; echo > a.sh; mv b a.sh": true,
	} {
		dir := t.TempDir()
		err := os.CopyFS(dir, fstest.MapFS{
			"a.sh":           {Data: []byte("true")},
			project.FileName: {Data: []byte("datasets: {d: {watch: a.sh, run: 'sleep 0.05; " + command + "'}}")},
		})
		p, loading := project.Load(dir, os.LookupEnv)
		if err := errors.Join(err, loading); err != nil {
			t.Fatal(err)
		}
		e := new(checkout).open(p)
		task := job.Task{Dataset: "d", Partitions: []job.Partition{{ID: "NP"}}}
		task.Periods = span.Range{Hi: 1}
		_, err = e.run(t.Context(), task, io.Discard)
		if err := e.close(); err != nil {
			t.Fatal(err)
		}
		failure, failed := errors.AsType[*fault.Error](err)
		if failed != fails || failed && (failure.Kind != fault.Unmet || !strings.Contains(failure.Message, "changed")) {
			t.Errorf("%s: got %v", command, err)
		}
	}
}
