package project

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// compile has graph check the rules. A value that could not be read has left
// a hole in its definition, so what follows from the hole is not reported.
func (l *loader) compile() {
	definitions := make([]*graph.Definition, len(l.entries))
	for i, e := range l.entries {
		definitions[i] = e.dataset.Definition
		timing, _ := graph.NewTiming(e.dataset.Name, e.dataset.TimeSpec) // Compile reports its problems
		if timing == nil {
			e.noCalendar = true
		} else {
			e.dataset.Calendar = timing.Calendar
		}
	}
	var problems []graph.Problem
	l.project.Model, problems = graph.Compile(definitions)
	for _, p := range problems {
		if !l.followsFromError(p) && !l.isMakersToo(p) {
			l.errors = append(l.errors, l.place(p))
		}
	}
}

func (l *loader) followsFromError(p graph.Problem) bool {
	e := l.byName[p.Dataset]
	if e == nil || len(l.errors) == 0 {
		return false
	}
	if p.Involves != nil {
		return slices.ContainsFunc(p.Involves, func(name string) bool { return l.byName[name].badShape || l.byName[name].badEdges != nil })
	}
	if len(p.Path) < 2 || p.Path[0] != "inputs" && p.Path[0] != "members" {
		return e.badShape
	}
	other := p.Path[1]
	if i := slices.IndexFunc(e.dataset.Inputs, func(in graph.Input) bool { return in.Alias == other }); i >= 0 {
		other = e.dataset.Inputs[i].Dataset
	}
	return e.badShape || slices.Contains(e.badEdges, p.Path[1]) || l.byName[other] != nil && l.byName[other].badShape
}

// isMakersToo reports whether a problem of a dataset with `made_by` is told of its maker as well. A cycle may not be.
func (l *loader) isMakersToo(p graph.Problem) bool {
	e := l.byName[p.Dataset]
	return e != nil && e.dataset.MadeBy != "" && p.Involves == nil
}

// place finds the line of a problem that graph found.
func (l *loader) place(p graph.Problem) finding {
	e := l.byName[p.Dataset]
	if e == nil {
		return finding{FileName, 0, yamldoc.Problem{Line: 1, Column: 1, Message: p.Message, Fix: p.Fix}}
	}
	if e.dataset.MadeBy != "" {
		e = l.byName[e.dataset.MadeBy]
	}
	at, node := e.key, e.node
	for i, step := range p.Path {
		key, value := child(node, step)
		if key == nil {
			if query := e.query.key; query != nil && i < 2 && p.Path[0] == "inputs" {
				at = query // the input was found in the query
			}
			break
		}
		at, node = key, value
		if value.Kind == yaml.ScalarNode && value.Value != "" {
			at = value
		}
	}
	return finding{e.file, e.rank, yamldoc.Problem{Line: at.Line, Column: at.Column, Message: p.Message, Fix: p.Fix}}
}

// child finds a name among a mapping's keys or a list's items.
func child(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node.Kind != yaml.SequenceNode {
		return yamldoc.Lookup(node, name)
	}
	for _, item := range node.Content {
		if item.Value == name {
			return item, item
		}
		key, value = yamldoc.Lookup(item, name)
		if key != nil {
			break
		}
	}
	return key, value
}

func (l *loader) findWarnings() []*fault.Error {
	l.warnOfUnknownTables()
	l.warnOfUnwatchedFiles()
	l.warnOfUnknownOwners()
	for _, warning := range l.project.Model.Warnings() {
		if !l.isMakersToo(warning) {
			l.warnings = append(l.warnings, l.place(warning))
		}
	}
	return l.warnings.sorted()
}
