package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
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
