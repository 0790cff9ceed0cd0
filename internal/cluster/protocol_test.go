package cluster

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// taskReading reads ten years of hours for each of some customers.
func taskReading(customers int) job.Task {
	read := job.Read{Dataset: "orders", Clip: span.Set{}} // an empty cut is not the same as none
	for i := range customers {
		read.Slices = append(read.Slices, store.Slice{Keys: []string{fmt.Sprint("customer-", i)}, Periods: span.Range{Hi: 87_600}})
	}
	return job.Task{Dataset: "total", Partitions: []job.Partition{{ID: "NP"}}, Inputs: []job.Input{{Alias: "orders", Reads: []job.Read{read}}}}
}

func TestAnOrderCarriesItsTaskWithinTemporalsLimit(t *testing.T) {
	for _, customers := range []int{1, 300_000} {
		task := taskReading(customers)
		sent, err := newOrder(task, nil)
		if err != nil {
			t.Fatal(err)
		}
		payload, err := json.Marshal(sent)
		if err != nil || len(payload) > 2_000_000 {
			t.Fatalf("%d customers take %d bytes: %v", customers, len(payload), err)
		}
		var received order
		if err := json.Unmarshal(payload, &received); err != nil {
			t.Fatal(err)
		}
		if got, err := received.task(); err != nil || !reflect.DeepEqual(got, task) {
			t.Errorf("the task of %d customers changed on its way: %v", customers, err)
		}
	}
}

func TestATaskThatCannotTravelIsRefused(t *testing.T) {
	garbled, huge := taskReading(1), taskReading(1)
	garbled.Inputs[0].Reads[0].Slices[0].Keys[0] = "caf\xe9"
	huge.Partitions = make([]job.Partition, batchLimit+1)
	for words, task := range map[string]job.Task{"not UTF-8": garbled, "too large": huge} {
		if _, err := newOrder(task, nil); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got the error %v, want %q", err, words)
		}
	}
}

func TestAnAPIKeyCrossesNoNetworkInTheClear(t *testing.T) {
	for executor, want := range map[project.Executor]bool{
		{Temporal: "temporal.example:7233"}:                false,
		{Temporal: "temporal.example:7233", APIKey: "key"}: true,
		{Temporal: "127.0.0.1:7233", APIKey: "key"}:        false,
		{Temporal: "localhost:7233", TLS: true}:            true,
	} {
		if got := usesTLS(&executor); got != want {
			t.Errorf("TLS is %t for %+v", got, executor)
		}
	}
}

func TestAnOutcomeIsMadeToFit(t *testing.T) {
	outcomeWith := func(findings int) outcome {
		f := check.Finding{Message: "1 row has no id", Sample: &check.Sample{Columns: []string{strings.Repeat("x", 6000)}}}
		return outcome{Worker: "w", Try: 1, Checked: check.Report{Findings: slices.Repeat([]check.Finding{f}, findings)}}
	}
	few := outcomeWith(100)
	if few.fit() != nil || !reflect.DeepEqual(few, outcomeWith(100)) {
		t.Error("an outcome that fits was changed")
	}
	many := outcomeWith(1000)
	err := many.fit()
	if findings := many.Checked.Findings; err != nil || len(findings) != 1000 || findings[0].Sample == nil || many.size() > outcomeLimit {
		t.Errorf("%d findings take %d bytes: %v", len(findings), many.size(), err)
	}
	huge := outcome{Content: slices.Repeat([]uint64{1 << 63}, 100_000)}
	if err := huge.fit(); err == nil || huge.size() > outcomeLimit {
		t.Errorf("%d bytes are left: %v", huge.size(), err)
	}
}
