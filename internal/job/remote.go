package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// Premise is one thing that a task takes for granted about the copy of the project in which it runs.
type Premise struct {
	What string // such as "the job of daily"
	Hash uint64
}

// Premises returns all that two copies of a project must agree on for a task to
// give the same result in both. No secret goes into a hash. A dataset that this
// copy lacks has no premises.
func (r *Runner) Premises(ctx context.Context, task Task) ([]Premise, error) {
	var premises []Premise
	add := func(what string, values ...any) {
		p := Premise{what, xxh3.HashString(fmt.Sprintf("%#v", values))}
		if !slices.Contains(premises, p) {
			premises = append(premises, p)
		}
	}
	addDataset := func(d *project.Dataset) {
		s := d.Store
		add("the calendar or keys of "+d.Name, d.Shape(d.Calendar), r.project.ZoneOf(d).Name())
		add("the location or format of "+d.Name, s.Identity, s.Marker, s.Reading(), s.TimeColumn, s.EmptyOK)
	}
	for _, d := range r.project.OutputsOf(task.Dataset) {
		// A worker that knows no environments lacks this, and so does not write production.
		if env := r.project.Environment; env != nil {
			add("the place of the environment "+env.Name, r.project.Environments.Path, env.Schema)
		}
		if d.Outputs != nil {
			add("the outputs of the job of "+task.Dataset, d.Outputs)
		}
		add("the job of "+d.Name, d.Job.Hash, d.Job.Direct, d.Job.Timeout)
		if !d.Checks.Empty() {
			add("the checks of "+d.Name, d.Checks.Hash)
		}
		if d.Job.Assets != "" && d.LegacyZone() != nil && d.LegacyZone() != r.project.ZoneOf(d) {
			add("the location of the window of "+d.Name, d.LegacyZone().Name())
		}
		addDataset(d)
	}
	for _, input := range task.Inputs {
		for _, read := range input.Reads {
			d := r.project.Datasets[read.Dataset]
			if d == nil {
				continue
			}
			addDataset(d)
			// Such a file tends to be copied along with the project, and not shared.
			if d.Store.Kind.DigestsRows && d.Job == nil {
				digest, err := r.digestRows(ctx, task, read)
				if err != nil {
					return nil, err
				}
				add("the rows that it reads of "+d.Name, digest)
			}
		}
	}
	return premises, nil
}

// digestRows hashes the partitions that a task reads of a `file:`, whose signatures are digests of their rows.
func (r *Runner) digestRows(ctx context.Context, task Task, read Read) (uint64, error) {
	file, err := r.stores.Store(read.Dataset)
	if err != nil || len(read.Slices) == 0 {
		return 0, err
	}
	query := store.Query{Keys: make([][]string, len(read.Slices[0].Keys))}
	var periods span.Builder
	for _, s := range read.Slices {
		periods.Add(s.Periods.Lo, s.Periods.Hi)
		for i, value := range s.Keys {
			query.Keys[i] = append(query.Keys[i], value)
		}
	}
	query.Periods = periods.Set()
	for _, values := range query.Keys {
		slices.Sort(values)
	}
	// A query reads its owner's snapshot, and a command the files as they are.
	reader := r.project.Datasets[task.Dataset]
	if reader != nil && reader.Job != nil && reader.Job.SQL != "" {
		query.Owner = task.Attempt.Owner
	}
	groups, err := file.Scan(ctx, query)
	if err != nil {
		return 0, err
	}
	digest := xxh3.New()
	for _, s := range read.Slices {
		var entries []string
		for _, e := range s.Entries(groups) {
			entries = append(entries, fmt.Sprintf("{%d %d}", e.Ordinal, e.Signature))
		}
		_, _ = fmt.Fprint(digest, entries) // a hash takes any write
	}
	return digest.Sum64(), nil
}

// Inspect returns a signature of what a task's attempt has staged. It is 0 if
// nothing is there, as for a job that stages nothing.
func (r *Runner) Inspect(ctx context.Context, task Task) (uint64, error) {
	a, err := r.attempt(task)
	if err != nil {
		return 0, err
	}
	var sum uint64
	for _, out := range a.outputs() {
		if out.writer() == nil {
			continue
		}
		signature, err := out.writer().Inspect(ctx, out.target())
		if err != nil {
			return 0, err
		}
		sum += signature
	}
	return sum, nil
}
