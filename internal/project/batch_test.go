package project

import (
	"fmt"
	"strings"
	"testing"
)

func TestBatchesThatMayChangeAQuerysRows(t *testing.T) {
	const path, table = `path: "o/{date}", time_column: day, `, "table: o, connection: db, time_column: day, "
	for _, c := range []struct {
		settings, warning string
		batch             int
	}{
		{path + `sql: select day from s`, "", 9},
		{`sql: select day from s`, "", 1},
		{`path: "o/{date}", sql: select day from s`, "no time_column", 1},
		{path + `sql: select v from s`, "gives no column day", 1},
		{path + `sql: "select {{start}} as day from s"`, "has no effect", 1},
		{table + `sql: "select {{start}} as day from s"`, "does not suit", 9},
		{path + `inputs: {s: {time: as_of}}, sql: select day from s`, "holds the versions", 9},
		{table + `inputs: {s: {time: as_of}}, sql: select a.day from s a asof join s b on a.day >= b.day`, "", 9},
		{table + `inputs: {s: {time: {from: 1d}}}, sql: select day from s`, "holds the windows", 9},
		{path + `inputs: {s: {time: {from: 1d}}}, sql: "select day from s where day >= {{start}}"`, "", 9},
	} {
		p := load(t, "start: 2024-01-01\nconnections: {db: a.duckdb}\ndatasets:\n"+
			"  s: {grain: day, path: \"s/{date}\"}\n  o: {grain: day, batch: 9, "+c.settings+"}", nil)
		warnings := fmt.Sprint(p.Warnings())
		if strings.Contains(warnings, "batch") != (c.warning != "") || !strings.Contains(warnings, c.warning) {
			t.Errorf("%s: got %s, want %q", c.settings, warnings, c.warning)
		}
		if got := p.Datasets["o"].Job.Batch; got != c.batch {
			t.Errorf("%s: the batch is %d, want %d", c.settings, got, c.batch)
		}
	}
}
