// Package fake is a runner for tests, whose jobs are Go functions over a store in memory.
package fake

import (
	"context"
	"io"
	"sync"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/memory"
)

// Read is one partition that a task has read.
type Read struct {
	Alias, Dataset string
	Keys           []string
	Ordinal        int64
	Content        string
}

// Runner runs every dataset's job as Job. It is safe for concurrent use if Job and Published are.
type Runner struct {
	Stores memory.Stores
	// Job returns what each partition of a task is to hold, in all of its outputs.
	Job func(ctx context.Context, task job.Task, reads []Read) (string, error)
	// Passes is each check of a project that has any.
	Passes func(c check.Check, content string) bool
	// Published, if set, is called for each output, once a task's partitions of it have been written.
	Published func(task job.Task)

	staged sync.Map // by attempt
}

// Run reads the task's inputs, and stages what Job makes of them.
func (r *Runner) Run(ctx context.Context, task job.Task, _ io.Writer) (job.Staged, error) {
	content, err := r.Job(ctx, task, r.ReadAll(task.Inputs))
	if err != nil {
		return job.Staged{}, err
	}
	// What fails a check stays staged, so that a build which published it would be found out.
	r.staged.Store(task.Attempt, content)
	var reports []check.Report
	for _, own := range r.outputsOf(task) {
		reports = append(reports, r.check(own, func(int64) string { return content }))
	}
	return job.Staged{Checked: reports[0], Others: reports[1:]}, nil
}

// ReadAll returns each partition of some inputs.
func (r *Runner) ReadAll(inputs []job.Input) (reads []Read) {
	for _, input := range inputs {
		for _, read := range input.Reads {
			for _, slice := range read.Slices {
				for ordinal := range slice.Periods.Set().Values() {
					content, _ := r.Stores.Disk.Get(r.placeOf(read.Dataset, read.Borrowed), slice.Keys, ordinal)
					reads = append(reads, Read{input.Alias, read.Dataset, slice.Keys, ordinal, content})
				}
			}
		}
	}
	return reads
}

// outputsOf returns a task once for each dataset that it writes.
func (r *Runner) outputsOf(task job.Task) (tasks []job.Task) {
	for _, d := range r.Stores.Project.OutputsOf(task.Dataset) {
		task.Dataset = d.Name
		tasks = append(tasks, task)
	}
	return tasks
}

// Check checks what the store holds.
func (r *Runner) Check(_ context.Context, task job.Task) (check.Report, error) {
	return r.check(task, func(ordinal int64) string {
		content, _ := r.Stores.Disk.Get(r.placeOf(task.Dataset, task.Borrowed), task.Keys, ordinal)
		return content
	}), nil
}

// Count takes each byte for a row.
func (r *Runner) Count(_ context.Context, task job.Task) (int64, error) {
	content, _ := r.Stores.Disk.Get(r.placeOf(task.Dataset, task.Borrowed), task.Keys, task.Periods.Lo)
	return int64(len(content)), nil
}

func (r *Runner) check(task job.Task, contentOf func(ordinal int64) string) (report check.Report) {
	suite := r.Stores.Project.Datasets[task.Dataset].Checks
	for i, p := range task.Partitions {
		ordinal := task.Periods.Lo + int64(i)
		if suite.Has(check.Rows) {
			report.Rows = append(report.Rows, int64(len(contentOf(ordinal))))
		}
		for _, c := range suite.Checks {
			if c.Kind != check.Rows && !r.Passes(c, contentOf(ordinal)) {
				f := c.Failed("it is wrong")
				f.Dataset, f.Partition, f.Ordinal = task.Dataset, p.ID, ordinal
				report.Findings = append(report.Findings, f)
			}
		}
	}
	return report
}

func (r *Runner) placeOf(dataset string, borrowed bool) string {
	p := r.Stores.Project
	return p.StoreDataset(p.StoreName(dataset, borrowed)).Store.Location
}

// Publish writes what was staged.
func (r *Runner) Publish(ctx context.Context, task job.Task, _ job.Staged, stillHeld func() error) ([]store.Written, error) {
	content, _ := r.staged.LoadAndDelete(task.Attempt)
	if err := stillHeld(); err != nil {
		return nil, err
	}
	var written []store.Written
	for _, own := range r.outputsOf(task) {
		more, err := r.publish(ctx, own, content.(string))
		if err != nil {
			return nil, err
		}
		written = append(written, more...)
	}
	return written, nil
}

func (r *Runner) publish(ctx context.Context, task job.Task, content string) ([]store.Written, error) {
	place, err := r.Stores.Store(task.Dataset)
	if place == nil {
		return make([]store.Written, task.Periods.Len()), err
	}
	if err := r.Stores.Disk.Reach(r.placeOf(task.Dataset, task.Borrowed)); err != nil {
		return nil, err
	}
	for ordinal := range task.Periods.Set().Values() {
		r.Stores.Disk.Put(r.placeOf(task.Dataset, task.Borrowed), task.Keys, ordinal, content)
	}
	if r.Published != nil {
		r.Published(task)
	}
	groups, err := place.Scan(ctx, task.Query())
	written := task.Written(groups)
	digester, digests := place.(store.Digester)
	for i := 0; i < len(written) && digests && err == nil; i++ {
		written[i].Digest, _, err = digester.Digest(ctx, task.Keys, task.Periods.Lo+int64(i))
		written[i].Content = written[i].Digest
	}
	return written, err
}

// Discard forgets what was staged.
func (r *Runner) Discard(_ context.Context, task job.Task, _ job.Staged) error {
	r.staged.Delete(task.Attempt)
	return nil
}

// ClearUp has nothing to do, since Discard never fails.
func (r *Runner) ClearUp(context.Context) []job.Task { return nil }
