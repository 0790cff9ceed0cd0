// Package job runs users' code: shell commands, queries and dependency functions.
package job

import (
	"slices"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// Task is one run of a job: one partition, or a batch of adjacent ones. It is
// a plain value, which travels to workers as JSON.
type Task struct {
	Dataset string
	store.Slice
	Attempt store.Attempt
	// Partitions describes each ordinal of the slice, in order.
	Partitions []Partition
	// Inputs is what the whole task reads, in declared order.
	Inputs []Input
	// Basis is equal between two builds only if the job's definition is the same and
	// no input has changed between them, so that one may take over the other's work.
	// It is "" for a task that must run afresh.
	Basis string
	// Environment is "" for production. Borrowed is set to check a partition that an environment takes from production.
	Environment string `json:",omitempty"`
	Borrowed    bool   `json:",omitempty"`
	Start       Start  `json:"-"`
}

// Partition is one partition of a task. Its times are instants. A dataset
// without time has now for all of them.
type Partition struct {
	ID     string     // the full id
	Span   span.Range // start and end
	Window span.Range // dstart and dend
	// RunAt is the time of the run that writes it, or its end where there is no schedule.
	RunAt int64
}

// Input is what a task reads under one name.
type Input struct {
	Alias string
	// Reads has one entry for a plain dataset, even when no partition of it is
	// needed, and for a composite one or more for each member, at any depth.
	Reads []Read
}

// Read is the needed partitions of one dataset that exist.
type Read struct {
	Dataset string
	Slices  []store.Slice // by key values, then time
	// Clip is the instants to which rows are cut, by `clip` or a composite. It is nil for no cut.
	Clip span.Set
	// Borrowed is set for those that an environment takes from production. Its own, if any, are the Read before.
	Borrowed bool `json:",omitempty"`
	// Set is the slices as the coordinator numbers them. It does not travel.
	Set partition.Set `json:"-"`
}

// Staged is a finished job's output that is not yet published. It is a plain value, like Task.
type Staged struct {
	// Content has, for each partition, a digest of a query's rows; it is empty for a shell job.
	Content []uint64
	// Checked is what the dataset's checks made of it. Whoever publishes it must heed that.
	Checked check.Report
	// Others is the same as Checked for each further output of the job.
	Others []check.Report
	// Attempt is the name under which a worker staged it. It is zero for a task that ran here.
	Attempt store.Attempt
}

// Report returns what checks made of one of the job's outputs.
func (s Staged) Report(output int) check.Report {
	if output == 0 {
		return s.Checked
	}
	return s.Others[output-1]
}

// Stopped reports whether a check keeps the outputs from being published.
func (s Staged) Stopped() bool {
	stops := func(r check.Report) bool { return check.AnyStops(r.Findings) }
	return stops(s.Checked) || slices.ContainsFunc(s.Others, stops)
}
