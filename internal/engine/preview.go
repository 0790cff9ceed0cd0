package engine

import (
	"context"
	"io"
	"slices"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/gate"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
)

// Sink takes the rows of an answer as they come.
type Sink = duck.Sink

// CheckResult is what one check made of a preview.
type CheckResult struct {
	Passed bool `json:"passed"`
	Finding
}

// PreviewOptions say what a preview is to show, and where.
type PreviewOptions struct {
	// Check, if set, is the number or name of a check. Only the rows that fail it are then shown.
	Check string
	Rows  Sink
	// Log takes what a command prints, and Tell what the checks of the inputs find.
	Log  io.Writer
	Tell func(Finding)
}

// Preview runs the job of one partition on the inputs that are there, and its checks. It publishes and records nothing.
func (e *Engine) Preview(ctx context.Context, req Request, o PreviewOptions) (results []CheckResult, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.looksBack, s.leavesNoTrace = true, true
	if err := e.one(req.Target); err != nil {
		return nil, err
	}
	declared := e.Project.Datasets[req.Target]
	if err := e.refusePreview(declared); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(e.Project.OutputsOf(req.Target), stagesForChecks) {
		if err := CreateEnvironment(ctx, e.Project); err != nil {
			return nil, err
		}
	}
	var only *check.Check
	if o.Check != "" {
		if only, err = findCheck(declared, o.Check); err != nil {
			return nil, err
		}
	}
	target, err := s.aimAtPartition(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.observe(ctx); err != nil {
		return nil, err
	}
	g := s.newGate(false, true)
	if err := s.requireInputs(ctx, g, target, o.Tell); err != nil {
		return nil, err
	}
	d := target.Dataset
	tuple, ordinal := target.Selected.First()
	task := g.Task(d, tuple, span.Range{Lo: ordinal, Hi: ordinal + 1})
	task.Borrowed = false // it is written, and not read
	report, err := s.backend.Local().Preview(ctx, task, only, o.Log, o.Rows)
	if err != nil {
		return nil, err
	}
	ofSize, err := g.JudgeSizes(ctx, d, task, report.Rows, s.world.Exists(d, partition.Run(tuple, span.All)).Time())
	return resultsOf(declared, task.Partitions[0].ID, append(report.Findings, ofSize...)), err
}

func (e *Engine) refusePreview(d *project.Dataset) error {
	if d.Job == nil {
		return fault.Usagef("%s has no job to preview", d.Name).WithFix("to see its rows, use `partita query`; to check them, `partita audit`")
	}
	for _, out := range e.Project.OutputsOf(d.Name) {
		if out.Job.Direct {
			return fault.Usagef("the job of %s writes to its store directly, so it cannot be run without publishing", out.Name)
		}
		if !out.Stored {
			return fault.Usagef("%s has no store, so whatever its job does would be done for good", out.Name)
		}
	}
	return nil
}

// requireInputs fails unless a build could run a partition's job now, with no other. It warns of inputs that are stale.
func (s *session) requireInputs(ctx context.Context, g *gate.Gate, t plan.Target, tell func(Finding)) error {
	d := t.Dataset
	t.Named, t.Unlocked = t.Selected, t.Selected
	alone := func() *plan.Plan { return plan.New(s.world, []plan.Target{t}, s.reach, plan.Options{Only: true}) }
	p := alone()
	read := make([]partition.Set, len(p.Steps))
	for i, in := range s.graph.Datasets {
		read[i] = p.Read(in)
		if stale := read[i].Intersect(p.Health[i].Stale); !stale.Empty() && !in.Composite() {
			s.warn("it reads " + in.Name + " " + Describe(in, stale) + ", which is stale")
		}
	}
	_, unsteady, err := s.admit(ctx, g, read, tell)
	if err != nil {
		return err
	}
	cannot := func(why string) error {
		return fault.New(fault.Unmet, "cannot preview %s %s: %s", d.Name, Describe(d, t.Selected), why).
			WithFix("a preview builds no input; `partita why` follows the cause to its source")
	}
	for name := range unsteady {
		return cannot(name + " changed while it was being checked")
	}
	p = alone()
	if !p.Steps[d.Index].Build.Empty() {
		return nil
	}
	for _, reason := range p.Reasons(d) {
		return cannot(p.Say(reason))
	}
	return cannot("an input that it read is gone")
}

func resultsOf(d *project.Dataset, id string, findings []Finding) []CheckResult {
	results := []CheckResult{}
	for _, c := range d.Checks.Checks {
		result := CheckResult{Passed: true, Finding: c.Failed("")}
		if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Number == c.Number }); i >= 0 {
			result = CheckResult{Finding: findings[i]}
		}
		result.Dataset, result.Partition = d.Name, id
		results = append(results, result)
	}
	return results
}

// stagesForChecks reports whether a preview may stage a dataset's rows beside its table.
func stagesForChecks(d *project.Dataset) bool { return d.Store.Kind.IsTable() && !d.Checks.Empty() }
