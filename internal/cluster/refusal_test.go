package cluster_test

import (
	"errors"
	"io"
	"os"
	"sync"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/cluster"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/testserver"
)

// Each worker has the right rows for one day, and neither has them for the third.
func TestARefusalFailsOnlyItsTask(t *testing.T) {
	s := &servers{temporal: testserver.StartTemporal(t)}
	p := s.newSite(t, days(3, "sql: from sales")+"  sales: {grain: day, file: sales.csv, time_column: day}\n")
	for _, row := range []string{"1990-01-01", "1990-01-02"} {
		p.write("sales.csv", "day\n"+row+"\n")
		p.clone().worker()
	}
	p.write("sales.csv", "day\n1990-01-01\n1990-01-02\n1990-01-03\n")
	loaded, err := project.Load(p.dir, os.LookupEnv)
	p.check(err)
	stores := store.NewSet(loaded, nil)
	local := job.NewRunner(loaded, stores)
	runner, err := cluster.Dial(t.Context(), loaded, local, nil)
	p.check(err)
	defer func() { p.check(errors.Join(runner.Close(), local.Close(), stores.Close())) }()

	run := func(day int) error {
		cal := loaded.Datasets["out"].Calendar
		ordinal := cal.AtWall(calendar.Date(1990, 1, day))
		slice := store.Slice{Periods: span.Range{Lo: ordinal, Hi: ordinal + 1}}
		task := job.Task{Dataset: "out", Slice: slice, Partitions: []job.Partition{{ID: cal.ID(ordinal)}}}
		task.Inputs = []job.Input{{Alias: "sales", Reads: []job.Read{{Dataset: "sales", Slices: []store.Slice{slice}}}}}
		_, err := runner.Run(t.Context(), task, io.Discard)
		return err
	}
	var running sync.WaitGroup
	running.Go(func() {
		err := run(3)
		if err == nil || fault.KindOf(err) != fault.Storage {
			t.Errorf("the task that all refuse gave %v", err)
		}
	})
	for day := 1; day <= 2; day++ {
		running.Go(func() {
			for range 3 { // which worker is asked first is chance
				if err := run(day); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
}
