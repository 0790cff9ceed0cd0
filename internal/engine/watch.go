package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
)

// This file holds what only a process that keeps running needs.

// Readable returns an engine for the part of the project that can be asked about now,
// and an error that names what was left out: each dataset that cannot be, as when its dependency function fails, and its readers.
func (e *Engine) Readable(ctx context.Context, now int64) (*Engine, error) {
	part := *e.Project
	part.Datasets = map[string]*project.Dataset{}
	var definitions []*graph.Definition
	var faults []error
	var readers []string
	for _, names := range e.Project.Model.Components() {
		lacks := func(in string) bool { return part.Datasets[in] == nil && !slices.Contains(names, in) }
		needsLacking := func(name string) bool { return slices.ContainsFunc(e.Project.Datasets[name].Upstream(), lacks) }
		if slices.ContainsFunc(names, needsLacking) {
			readers = append(readers, names...)
			continue
		}
		if _, err := e.Status(ctx, Request{Datasets: names, Now: now}); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", strings.Join(names, ", "), err))
			continue
		}
		for _, name := range names {
			part.Datasets[name] = e.Project.Datasets[name]
			definitions = append(definitions, part.Datasets[name].Definition)
		}
	}
	if readers != nil {
		faults = append(faults, fmt.Errorf("held back with it: %s", strings.Join(readers, ", ")))
	}
	part.Model, _ = graph.Compile(definitions) // a sound project's part that holds all its own inputs is sound
	readable := *e
	readable.Project = &part
	return &readable, errors.Join(faults...)
}

// BuildLog returns some finished tasks of a build with their output, failures first.
func (e *Engine) BuildLog(ctx context.Context, id, now int64, limit int) (tasks []ledger.Task, err error) {
	if tasks, err = e.ledger.TasksOfBuild(ctx, id, limit); err != nil || len(tasks) == 0 {
		return tasks, err
	}
	s := e.newSession(Request{Now: now})
	defer s.close(&err)
	if err := s.bind(ctx, nil); err != nil {
		return nil, err
	}
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	for i := range tasks {
		if tasks[i].Log, err = s.outputOf(ctx, tasks[i]); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// outputOf finds a task's output among the recent ones of its partition. It is "" once the project has no such partition.
func (s *session) outputOf(ctx context.Context, task ledger.Task) (string, error) {
	const recent = 20
	d := s.graph.Dataset(task.Dataset)
	if d == nil {
		return "", nil
	}
	selection, _ := d.Grid.Select(task.Partitions, d.Frame, s.graph.Now)
	if selection.Named.Empty() {
		return "", nil
	}
	tuple, ordinal := selection.Named.First()
	known, err := s.book.TasksOf(ctx, d, tuple, ordinal, recent)
	if i := slices.IndexFunc(known, func(t ledger.Task) bool { return t.Build == task.Build && t.Seq == task.Seq }); i >= 0 {
		return known[i].Log, nil
	}
	return "", err
}
