package job

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/project"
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
		add("the calendar or keys of "+d.Name, d.Shape(d.Calendar), store.Zone(r.project, d).Name())
		add("the location or format of "+d.Name, s.Identity, s.Marker, s.Format, s.TimeColumn, s.TimeFormat, s.EmptyOK)
	}
	if d := r.project.Datasets[task.Dataset]; d != nil && d.Job != nil {
		add("the job of "+d.Name, d.Job.Hash, d.Job.Direct, d.Job.Timeout)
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
			if d.Store.Kind == project.FileStore && d.Job == nil {
				digest, err := r.digestRows(ctx, d, read.Slices)
				if err != nil {
					return nil, err
				}
				add("the rows that it reads of "+d.Name, digest)
			}
		}
	}
	return premises, nil
}

// digestRows hashes some partitions of a `file:`, whose signatures are digests of their rows.
func (r *Runner) digestRows(ctx context.Context, d *project.Dataset, read []store.Slice) (uint64, error) {
	file, err := r.stores.Store(d.Name)
	if err != nil || len(read) == 0 {
		return 0, err
	}
	periods := read[0].Periods
	for _, s := range read {
		periods.Lo, periods.Hi = min(periods.Lo, s.Periods.Lo), max(periods.Hi, s.Periods.Hi)
	}
	groups, err := file.Scan(ctx, store.Query{Periods: periods.Set(), Keys: make([][]string, len(d.Keys))})
	if err != nil {
		return 0, err
	}
	byKeys := make(map[string][]store.Entry, len(groups))
	for _, g := range groups {
		byKeys[fmt.Sprintf("%q", g.Keys)] = g.Entries
	}
	digest := xxh3.New()
	for _, s := range read {
		entries := byKeys[fmt.Sprintf("%q", s.Keys)]
		from := func(ordinal int64) int {
			return sort.Search(len(entries), func(i int) bool { return entries[i].Ordinal >= ordinal })
		}
		_, _ = fmt.Fprint(digest, entries[from(s.Periods.Lo):from(s.Periods.Hi)]) // a hash takes any write
	}
	return digest.Sum64(), nil
}

// Inspect returns a signature of what a task's attempt has staged. It is 0 if
// nothing is there, as for a job that stages nothing.
func (r *Runner) Inspect(ctx context.Context, task Task) (uint64, error) {
	a, err := r.attempt(task)
	if err != nil || a.writer() == nil {
		return 0, err
	}
	return a.writer().Inspect(ctx, a.target())
}

// Sweep removes all that the owner of a task's attempt has staged for its dataset, even if ctx has ended.
func (r *Runner) Sweep(ctx context.Context, task Task) error {
	a, err := r.attempt(task)
	if err != nil || a.writer() == nil {
		return err
	}
	return a.writer().Recover(context.WithoutCancel(ctx), a.Attempt.Owner)
}
