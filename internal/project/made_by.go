package project

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/graph"
)

// ownKeys are the settings in which a dataset may differ from the one that it is `made_by`.
var ownKeys = slices.Concat([]string{
	"made_by", "for_each", "description", "owner", "labels", "checks", "retention", "deadline", "protect", "on_altered", "writes",
}, storeKeys, storeOptions)

// OutVariable is the variable that tells a command where to write a dataset that is `made_by` its own.
func OutVariable(name string) string { return "PARTITA_OUT_" + EnvironmentName(name) }

// OutputsOf returns the datasets that a dataset's job writes, the job's own first. It is nil if there is no such job.
func (p *Project) OutputsOf(name string) (outputs []*Dataset) {
	d := p.Datasets[name]
	switch {
	case d == nil || d.Job == nil:
		return nil
	case d.Outputs == nil:
		return []*Dataset{d}
	}
	for _, output := range d.Outputs {
		outputs = append(outputs, p.Datasets[output])
	}
	return outputs
}

func (e *entry) isMadeByAnother() bool { return !e.settings.get("made_by").absent() }

// readOtherOutput reads a dataset that has `made_by`. All that have none must have been read.
func (e *entry) readOtherOutput() {
	e.readDescription()
	e.readStore()
	maker := e.findMaker()
	if maker == nil {
		e.badShape = true
		return
	}
	e.refuseDifferences(maker)
	e.inherit(maker)
	e.readOwnPolicies()
	e.readAltered()
	e.readChecks()

	d, made := e.dataset, maker.dataset
	if made.Outputs == nil {
		made.Outputs = []string{made.Name}
	}
	if len(made.Outputs) > graph.MaxComponent { // Compile refuses those that it has already
		return
	}
	for _, other := range made.Outputs[1:] {
		if OutVariable(other) == OutVariable(d.Name) {
			e.failf(e.key, "rename one", "%s and %s would both reach the command as %s", other, d.Name, OutVariable(other))
		}
	}
	made.Outputs = append(made.Outputs, d.Name)
}

// findMaker returns nil after reporting why the dataset that is named cannot make this one.
func (e *entry) findMaker() *entry {
	f := e.settings.get("made_by")
	name, ok := e.text(f)
	if !ok || !e.isDataset("made_by", f.node) {
		return nil
	}
	switch maker := e.byName[name]; {
	case maker == e:
		e.fail(f.node, "made_by names the dataset itself", "name the dataset whose run: writes this one too")
	case maker.isMadeByAnother():
		e.failf(f.node, "name the dataset that has the run:", "%s is itself made by another dataset's job", name)
	case maker.dataset.Job == nil:
		e.failf(f.node, "name the dataset whose run: writes this one too", "%s has no job", name)
	case !maker.query.absent():
		e.failf(f.node, "give "+e.dataset.Name+" a query of its own, or use run:", "%s is built by a query, which has one result", name)
	default:
		return maker
	}
	return nil
}

// refuseDifferences lets a dataset repeat what it takes from its maker, but not contradict it.
func (e *entry) refuseDifferences(maker *entry) {
	for _, f := range e.settings {
		shared := slices.Contains(datasetKeys, f.name()) && !slices.Contains(ownKeys, f.name())
		if shared && !sameValue(f.node, maker.settings.get(f.name()).node) {
			e.failf(f.key, "remove it, or state it there", "it has the partitions and the job of %s, so it cannot have another %s",
				maker.dataset.Name, f.name())
		}
	}
}

func sameValue(a, b *yaml.Node) bool {
	return a != nil && b != nil && a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameValue)
}

func (e *entry) inherit(maker *entry) {
	d, made := e.dataset, maker.dataset
	own := *d.Definition
	*d.Definition = *made.Definition
	d.Name, d.MadeBy = own.Name, made.Name
	d.Stored, d.HasMarker, d.HoldsRows = own.Stored, own.HasMarker, own.HoldsRows
	d.Vars, d.env, d.shortSecrets = made.Vars, made.env, made.shortSecrets
	d.Owner = cmp.Or(d.Owner, made.Owner)
	d.Checks.Timeout = made.Checks.Timeout
	e.badShape, e.badEdges = maker.badShape, maker.badEdges

	job := *made.Job
	job.Direct = maker.settings.get("writes").word() == "direct"
	if writes := e.choice(e.settings.get("writes"), "direct", "staged"); writes != "" {
		job.Direct = writes == "direct"
	}
	e.checkWrites(e.settings.get("made_by"), &job)
	d.Job = &job
}

// shareJobs gives each further output its maker's job as it finally is.
func (l *loader) shareJobs() {
	for _, e := range l.entries {
		d := e.dataset
		if d.MadeBy == "" {
			continue
		}
		made := l.project.Datasets[d.MadeBy]
		direct := d.Job.Direct
		*d.Job = *made.Job
		d.Job.Direct, d.Outputs = direct, made.Outputs
	}
}
