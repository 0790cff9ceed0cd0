package table_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/store/table"
)

var wholeTable = store.Selection{Slices: []store.Slice{{Periods: span.Range{Hi: 1}}}}

func TestStepsThatShareAnOpenFileKeepTheirOwnClocks(t *testing.T) {
	f := storetest.New(t)
	f.Declare("table: d, connection: c", "duckdb:shop.duckdb")
	f.Duck("ATTACH './shop.duckdb'; CREATE TABLE shop.d (wanted TEXT, got TEXT)")
	set, _ := f.Open()
	var group errgroup.Group
	for _, name := range []string{"UTC", "UTC", "Asia/Tokyo", "Asia/Tokyo"} {
		zone, err := calendar.LoadZone(name)
		f.Must(err)
		group.Go(func() error {
			for range 20 {
				insert := fmt.Sprintf("INSERT INTO d VALUES ('%s', current_setting('TimeZone'))", name)
				if err := table.Commit(t.Context(), set, "shop.duckdb", zone, insert); err != nil {
					return err
				}
				if table.Commit(t.Context(), set, "shop.duckdb", zone, "SELECT error('no')") == nil {
					return fmt.Errorf("a step's failure was lost")
				}
			}
			return nil
		})
	}
	f.Must(group.Wait())
	if got := f.Query(wholeTable, "count_if(wanted = got)"); got != "80" {
		t.Errorf("%s of 80 rows are there and right", got)
	}
}

func TestBusyStepsLetAnotherBuildIn(t *testing.T) {
	f := storetest.New(t)
	f.Declare("table: d, connection: c", "duckdb:shop.duckdb")
	f.Duck("ATTACH './shop.duckdb'; CREATE TABLE shop.d (n INT)")
	busy, _ := f.Open()
	other, _ := f.Open()
	ctx, stop := context.WithCancel(t.Context())
	var steps atomic.Int64
	underWay := make(chan struct{})
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			for ctx.Err() == nil {
				_ = table.Commit(ctx, busy, "shop.duckdb", f.Project.Zone, "SELECT 1")
				if steps.Add(1) == 20 {
					close(underWay)
				}
			}
			return nil
		})
	}
	<-underWay
	f.Must(table.Commit(t.Context(), other, "shop.duckdb", f.Project.Zone, "INSERT INTO d VALUES (1)"))
	stop()
	f.Must(group.Wait())
	// The steps that were cancelled as they waited have left the file closed.
	if got := f.Query(wholeTable, "count(*)"); got != "1" {
		t.Errorf("the table has %s rows", got)
	}
}
